//! What the AWS and MinIO providers share: policies as attributes, waiting and retrying, sets of grants, and
//! who holds which.

mod digest;
pub mod journal;
pub mod ledger;
pub mod ownership;
mod policy_text;
pub mod settle;

pub use digest::digest;
pub use policy_text::{PolicyText, for_sending};
