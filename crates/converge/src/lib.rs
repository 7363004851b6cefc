//! What the AWS and MinIO providers share: policies as attributes, waiting and retrying, sets of grants, and
//! who holds which.

mod causes;
mod digest;
pub mod explain;
pub mod functions;
pub mod journal;
pub mod ledger;
pub mod names;
pub mod ownership;
mod policy_text;
pub mod settle;
pub mod verdict;

pub use causes::{causes, chain};
pub use digest::digest;
pub use policy_text::{PolicyText, as_go_writes, for_sending};
