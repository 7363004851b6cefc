//! A client for IAM, with what is known of its account.

use super::{Caller, Iam};

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) iam: Iam,
    /// Known unless the configuration skips asking.
    pub(crate) account: Option<String>,
    pub(crate) caller: Option<Caller>,
    pub(crate) partition: String,
}
