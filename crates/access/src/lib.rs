//! Who can do what, once all the layers of policy are combined as AWS or MinIO does, and what a plan changes about
//! that.
//!
//! An [`Inventory`] takes in what the sources say, by the catalog's rows. It gives an [`Estate`] for each [`Moment`].
//! [`review`] compares two estates, [`audit`] describes one, and [`PolicyFiles::can`] asks one.
//! **What is not in view is unknown, never empty.**
//!
//! Everything here is pure.

mod decision;
mod document;
mod estate;
mod inventory;
mod paths;
mod policy_files;
mod powers;
mod queries;
mod review;
mod rulebook;
mod rules;
mod standing;

pub use decision::{Decision, Question, Ruling};
pub use document::{Cited, Origin, UNKNOWN_MARK};
pub use estate::Estate;
pub use inventory::{Entry, Inventory, Moment, Planned, accounts_in_details, reads};
pub use paths::{OutlineCache, Party, Path, PathStep};
pub use policy_files::{Files, PolicyFiles};
pub use review::{Audit, Finding, Kind, Severity, audit, caveat_on_bare, review};
pub use rulebook::{Rule, Rulebook};
pub use standing::{Assessed, Standing};
