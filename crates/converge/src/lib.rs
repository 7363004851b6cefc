//! What the AWS and MinIO providers share: policies as attributes, waiting and retrying, and all that decides who holds a grant.
//!
//! ARCHITECTURE.md follows one plan and one apply through these modules.

pub mod audit;
mod backend;
mod causes;
mod census;
mod conflicts;
mod creation;
mod default_policy;
mod deletions;
mod digest;
pub mod driver;
pub mod explain;
pub mod functions;
mod guardrail;
pub mod inventory;
pub mod journal;
mod knocked_out;
pub mod ledger;
mod locks;
pub mod names;
pub mod plan_note;
mod policy_text;
mod principals;
pub mod proof;
pub mod run;
pub mod settle;
pub mod settlement;
pub mod verdict;

pub use backend::{Backend, Objects, Prepared, Refusal};
pub use causes::{causes, chain};
pub use creation::Journalled;
pub use digest::digest;
pub use locks::Locks;
use policy_text::denies;
pub use policy_text::{PolicyText, as_go_writes, for_sending, policy_texts};
