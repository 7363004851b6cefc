//! What the AWS and MinIO providers share: policies as attributes, waiting and retrying, and all that decides who holds a grant.
//!
//! ARCHITECTURE.md follows one plan and one apply through these modules.

mod api_policy;
pub mod audit;
mod backend;
mod causes;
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
pub mod ledger;
mod locks;
pub mod names;
pub mod plan_note;
mod policy_store;
mod policy_text;
mod principals;
pub mod proof;
mod put_back_queue;
mod quotas;
mod resource_policy;
pub mod run;
pub mod settle;
pub mod settlement;
mod state_index;
mod statement_type;
pub mod verdict;

pub use api_policy::ApiPolicy;
pub use backend::{Backend, Objects, Prepared, Refusal};
pub use causes::{causes, chain};
pub use creation::Journalled;
pub use default_policy::{default_key_policy, default_topic_policy};
pub use digest::digest;
pub use locks::Locks;
pub use policy_store::{PolicyStore, StoredPolicy, Write};
use policy_text::denies;
pub use policy_text::{PolicyText, as_go_writes, for_sending, policy_texts};
pub use principals::unique_ids;
pub use resource_policy::warn_if_rewritten_again;
pub use statement_type::StatementType;
