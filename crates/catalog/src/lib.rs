//! What each resource type does to access, for both providers and whether or not steadyiam serves it.
//!
//! A type has one row, a [`TypeSpec`]: the object that it makes, the policies in it, and the grants that it holds. The
//! ledger, the journal, the pass-through, `doctor` and the review all ask the row. No other crate tests a type's name.
//!
//! Everything here is pure.

pub mod canned_access;
mod computed;
mod default_statement;
mod entity;
mod grant;
pub mod implied;
pub mod kinds;
mod ownership;
mod partition;
mod policies;
mod rows;
mod scope;
mod spec;
mod statements;
mod stored;
mod ties;
pub mod type_names;

pub use computed::{Computed, ProviderCode, is_anybodys_account, is_stand_in_account, stand_in_account};
pub use default_statement::{DEFAULT_KEY_SID, default_key_statement};
pub use entity::{Entity, Name, ObjectId, ObjectKind};
pub use grant::{Grant, GrantSet, Link, Relation};
pub use ownership::{Grants, Listing, Members, Ownership, Presence, Style};
pub use partition::{Partition, partition_of};
pub use policies::{PolicyPurpose, PolicySlot, PolicyValue, is_blank};
pub use rows::{all, ownerships, spec};
pub use scope::{Home, Scope, Site};
pub use spec::{AccessImpact, ObjectSpec, TypeSpec};
pub use statements::{Statement, Statements};
pub use ties::{Tie, has_ties, is_destroyed_by_force};
