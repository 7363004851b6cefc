//! What the AWS and MinIO providers share: policies as attributes, waiting and retrying, and sets of grants.

pub mod ownership;
mod policy_text;
pub mod settle;

pub use policy_text::{PolicyText, for_sending};
