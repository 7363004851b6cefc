//! The one ownership driver. It reads a type's row in the catalog, asks the ledger, and calls a [`crate::Backend`].
//!
//! A provider calls each hook here from its own hook of that name, and [`write`] from each native create, update and delete.

mod dooms;
mod foresee;
mod hooks;
mod intents;
mod limits;
mod mirrors;
mod notices;
mod outsiders;
mod passed;
mod plan;
mod policy_grant;
mod policy_write;
mod read;
mod rename;
mod replace;
mod rewrites;
mod say;
mod statements;
mod steps;
mod unshown;
mod wish;
mod write;

pub use hooks::{after_apply, after_read, before_apply, before_read, on_validate};
pub use limits::check_limits;
pub use mirrors::after_own_writes;
pub use passed::before_stock_apply;
pub use plan::on_plan;
pub use policy_grant::{PolicyGrant, PolicyWrite};
pub use policy_write::{own_statements, write_policy};
pub use read::{is_mirror, lingering, members, returning};
pub use rename::rename;
pub use replace::before_delete;
pub(crate) use replace::{after_create, delete, put_back};
pub use say::{Say, say};
pub use write::write;
