//! A configured provider.

use steadyiam_converge::ledger::Account;
use steadyiam_plugin::Result;

use crate::iam::{Caller, Holding, Iam, Subject};
use crate::tags::TagRules;

pub struct Client {
    /// An error while a setting is unknown. New resources can then be planned, but nothing is read with the wrong credentials.
    pub(crate) session: Result<Session>,
    pub(crate) region: Result<String>,
    pub(crate) tags: TagRules,
    pub(crate) ledger: Account,
}

pub(crate) struct Session {
    pub(crate) iam: Iam,
    /// Known unless the configuration skips asking.
    pub(crate) account: Option<String>,
    pub(crate) caller: Option<Caller>,
    pub(crate) partition: String,
}

impl Client {
    pub(crate) fn session(&self) -> Result<&Session> {
        self.session.as_ref().map_err(Clone::clone)
    }

    /// Known unless the configuration skips asking, or is itself not known yet.
    pub fn account(&self) -> Option<&str> {
        self.session.as_ref().ok()?.account.as_deref()
    }

    /// Whether `about` still has `holding` though the plan showed a resource letting go of it.
    pub(crate) fn left_behind(&self, about: Subject<'_>, holding: &Holding) -> bool {
        self.ledger.was_left(&about.grant(holding))
    }

    pub(crate) fn iam(&self) -> Result<&Iam> {
        Ok(&self.session()?.iam)
    }

    pub fn region(&self) -> Result<&str> {
        self.region.as_deref().map_err(Clone::clone)
    }
}
