//! The clients of one provider block, with what is known of its account.

use std::sync::Arc;

use super::{Caller, Iam};
use crate::call::Transport;

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) iam: Iam,
    /// For the services beside IAM.
    pub(crate) transport: Arc<Transport>,
    /// Known unless the configuration skips asking.
    pub(crate) account: Option<String>,
    pub(crate) caller: Option<Caller>,
    pub(crate) partition: String,
}
