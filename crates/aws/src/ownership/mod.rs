//! Which resource owns which grant.

mod audit;
mod configured;
mod preview;
mod sets;
mod stakes;
mod stored;

pub use audit::{Audit, audit, stray_inline_policies};
pub(crate) use configured::Configured;
pub(crate) use preview::{permit, preview};
pub(crate) use sets::{Grants, Relation};
pub(crate) use stakes::inline_members;
pub(crate) use stored::{OWNED_NOTE, meet, names_in};
pub use stored::{added_by, holders, links_in};
