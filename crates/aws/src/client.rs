//! A configured provider.

use std::sync::Arc;

use steadyiam_catalog::{Home, Site, Tie};
use steadyiam_converge::run::{Connection, RunState};
use steadyiam_terraform::{Diagnostic, Refresh, Result};

use crate::iam::{Emptying, Holding, Iam, Session, Subject};
use crate::provisional::Provisional;
use crate::tags::TagRules;

pub struct Client {
    /// An error while a setting is unknown. New resources can then be planned, but nothing is read with the wrong credentials.
    pub(crate) session: Result<Session>,
    pub(crate) provisional: Option<Provisional>,
    pub(crate) region: Result<String>,
    pub(crate) tags: Arc<TagRules>,
    pub(crate) connection: Connection,
}

impl Client {
    /// A client that can only plan. `why` is the error of every call.
    pub(crate) fn unconnected(why: Diagnostic, run: &RunState) -> Self {
        Self {
            session: Err(why.clone()),
            provisional: None,
            region: Err(why),
            tags: Arc::default(),
            connection: run.connect(Site::new(Home::Unresolved(String::new()))),
        }
    }

    /// The client to refresh a stored resource with.
    pub(crate) async fn for_refresh(&self, refresh: &Refresh) -> Self {
        let provisional = match &self.provisional {
            Some(provisional) => provisional.session_for(refresh).await,
            None => None,
        };
        self.with_session(provisional.map_or_else(|| self.session.clone(), Ok))
    }

    pub(crate) fn session(&self) -> Result<&Session> {
        self.session.as_ref().map_err(Clone::clone)
    }

    /// Known unless the configuration skips asking, or is itself not known yet.
    pub fn account(&self) -> Option<&str> {
        self.session.as_ref().ok()?.account.as_deref()
    }

    /// Deletes `about`, after removing what `is_its_own` and what the plan lets go. If it holds anything else, the
    /// error names that and gives `remedy`.
    pub(crate) async fn delete(
        &self,
        about: Subject<'_>,
        is_its_own: &(dyn Fn(&Holding) -> bool + Sync),
        remedy: &str,
    ) -> Result<()> {
        let scope = self.connection.site().scope();
        let may_take = |holding: &Holding| {
            let both = about.tie(holding, &scope).zip(about.object(&scope));
            is_its_own(holding) || both.is_some_and(|(tie, object)| self.connection.may_take(&tie, &object))
        };
        let taken = |holding: &Holding| {
            about.tie(holding, &scope).and_then(Tie::into_grant).iter().for_each(|one| self.connection.removed(one));
        };
        self.iam()?.delete(about, &Emptying { may_take: &may_take, taken: &taken, remedy }).await
    }

    pub(crate) async fn delete_policy(&self, arn: &str) -> Result<()> {
        self.delete(Subject::Policy(arn), &|holding| matches!(holding, Holding::Version(_)), "Detach it first.").await
    }

    pub(crate) fn partition(&self) -> Option<&str> {
        Some(&self.session.as_ref().ok()?.partition)
    }

    /// The ARN that one of the account's own policies has or would have. Without the account's id, it has to be looked up.
    pub(crate) async fn policy_arn(&self, path: &str, name: &str) -> Result<Option<String>> {
        if let Some((partition, account)) = self.partition().zip(self.account()) {
            return Ok(Some(format!("arn:{partition}:iam::{account}:policy{path}{name}")));
        }
        self.iam()?.own_policy_named(name).await.map_err(Into::into)
    }

    /// The same client, with its calls going through `iam`.
    pub(crate) fn through(&self, iam: Iam) -> Self {
        self.with_session(self.session.clone().map(|session| Session { iam, ..session }))
    }

    fn with_session(&self, session: Result<Session>) -> Self {
        let region = self.region.clone();
        Self { session, provisional: None, region, tags: self.tags.clone(), connection: self.connection.clone() }
    }

    pub(crate) fn iam(&self) -> Result<&Iam> {
        Ok(&self.session()?.iam)
    }

    /// Where the snapshot differs from single reads, for the user, the group and the role that are all called `name`.
    pub async fn snapshot_differences(&self, name: &str) -> Result<Vec<String>> {
        self.iam()?.snapshot_differences(name).await
    }

    pub fn region(&self) -> Result<&str> {
        self.region.as_deref().map_err(Clone::clone)
    }
}
