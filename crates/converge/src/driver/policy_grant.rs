//! Reads and writes an object's policy, or one statement of it, outside the apply of a policy resource: for example, to
//! put it back after a replacement.

use steadyiam_catalog::{Grant, Link, Statements};
use steadyiam_terraform::{Diagnostic, Object, Result};

use crate::resource_policy::{Edit, Request, Target, WriteOutcome, rewritten};
use crate::{Backend, PolicyStore};

pub struct PolicyGrant<'a> {
    backend: &'a dyn Backend,
    grant: &'a Grant,
    store: Box<dyn PolicyStore + 'a>,
}

/// The result of [`PolicyGrant::write`].
#[derive(Default)]
#[must_use = "the user has to be shown the warnings"]
pub struct PolicyWrite {
    /// The whole policy as it was read back. `None` if it was not read back, or there is none.
    pub stored: Option<String>,
    /// For example, that the write may have undone another writer's statement.
    pub warnings: Vec<Diagnostic>,
}

impl From<WriteOutcome> for PolicyWrite {
    fn from(outcome: WriteOutcome) -> Self {
        Self { stored: outcome.after, warnings: outcome.warnings }
    }
}

impl<'a> PolicyGrant<'a> {
    /// `None` unless `grant` is a policy or a statement that `backend` has a store for. `resource` is the state of a
    /// resource that holds it, and is empty if there is none.
    pub fn of(backend: &'a dyn Backend, grant: &'a Grant, resource: &Object) -> Result<Option<Self>> {
        if !matches!(grant.link, Link::Document { .. } | Link::Statement { .. }) {
            return Ok(None);
        }
        Ok(backend.policy_store(&grant.set().owner_id(), resource)?.map(|store| Self { backend, grant, store }))
    }

    fn sid(&self) -> Option<&str> {
        if let Link::Statement { sid, .. } = &self.grant.link { Some(sid.as_str()) } else { None }
    }

    /// The policy, or a policy of just the statement. `None` if it is not there.
    pub async fn document(&self) -> Result<Option<String>> {
        let whole = self.store.text().await?;
        let Some(sid) = self.sid() else { return Ok(whole) };
        Ok(whole.as_deref().and_then(Statements::parse).and_then(|all| all.by_sid().remove(sid)))
    }

    /// The digest of what its document means.
    pub(crate) async fn content(&self) -> Result<Option<String>> {
        Ok(self.document().await?.map(|text| self.store.digest(&text)))
    }

    /// Writes the policy or the statement. `None` removes it.
    pub async fn write(&self, document: Option<&str>) -> Result<PolicyWrite> {
        let connection = self.backend.connection();
        let (object, policies) = (self.grant.set().owner_id(), connection.policies());
        let target = Target { object: &object, store: &*self.store };
        let edit = match (self.sid().map(str::to_owned), document) {
            (None, Some(text)) => return Ok(policies.put(target, text, None, false).await?.into()),
            (None, None) => {
                let before = self.store.text().await.ok().flatten();
                return policies.reset(target, before.as_deref()).await.map(|()| PolicyWrite::default());
            }
            (Some(sid), Some(text)) => Edit { puts: [(sid, text.to_owned())].into(), ..Edit::default() },
            (Some(sid), None) => Edit { removals: [sid].into(), ..Edit::default() },
        };
        Ok(policies.edit(target, Request { edit, connection: connection.number, ..Request::default() }).await?.into())
    }

    /// A warning that names each value in which `stored` is not `sent`.
    pub fn rewritten(&self, sent: &str, stored: &str) -> Option<Diagnostic> {
        rewritten(self.grant, &*self.store, [sent, stored])
    }
}
