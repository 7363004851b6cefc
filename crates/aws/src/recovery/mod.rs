//! Converging under faults: what every native resource gets, around its own four operations.

mod leftovers;
mod settled;
mod takeover;
mod unique_ids;

pub use leftovers::{Held, Swept, describe, sweep};
pub(crate) use leftovers::{entry, link_entry};
pub(crate) use settled::Settled;
pub(crate) use unique_ids::explain_unique_ids;
