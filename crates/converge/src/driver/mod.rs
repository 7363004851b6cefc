//! The one ownership driver. It reads a type's row in the catalog, asks the ledger, and calls a [`crate::Backend`].
//!
//! A provider calls each hook here from its own hook of that name, and [`write()`] from each native create, update and
//! delete.

mod authority;
mod deletion_preview;
mod desired;
mod detect_deletion;
mod hooks;
mod intents;
mod limits;
mod mirrors;
mod notices;
mod passed;
mod plan;
mod policy_grant;
mod policy_write;
mod preexisting;
mod read;
mod rename;
mod replace;
mod rewrites;
mod statements;
mod steps;
mod unmanaged;
mod write;

pub use authority::{Authority, authority};
pub use hooks::{after_apply, after_read, before_apply, before_read, on_validate};
pub use limits::check_limits;
pub use mirrors::after_own_writes;
pub use passed::before_stock_apply;
pub use plan::on_plan;
pub use policy_grant::{PolicyGrant, PolicyWrite};
pub use policy_write::{own_statements, write_policy};
pub use read::{doubt_of_gains, doubt_of_losses, is_mirror, members};
pub use rename::rename;
pub use replace::before_delete;
pub(crate) use replace::{after_create, delete, put_back};
pub use write::write;
