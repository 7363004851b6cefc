//! The rules that every resource follows, derived from its declaration. Pure: values in, values and problems out.
//!
//! Stock's states hold what core's strict rules forbid, such as `""` for an unset argument, so we declare the legacy
//! type system, which turns those rules off. Ours takes their place: a plan departs from the configuration only by a
//! default, an empty value or a spelling, and an apply only fills unknowns.

mod apply;
mod blend;
mod conform;
mod identity;
mod parts;
mod plan;
mod refresh;
mod validate;

pub use apply::Apply;
pub use plan::Plan;
pub use refresh::Refresh;
