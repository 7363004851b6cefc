//! What a service supplies, so that one driver can keep its grants.

use async_trait::async_trait;
use steadyiam_catalog::{Entity, Grant, GrantSet, Link, ObjectId, Relation, Tie};
use steadyiam_terraform::{Apply, Diagnostic, Object, Result};

use crate::PolicyStore;
use crate::journal::Creation;
use crate::run::Connection;
use crate::settle::Settle;

/// Why the service did not add a grant.
pub enum Refusal {
    /// A quota leaves no room, which removing another member may change.
    Full(Diagnostic),
    Other(Diagnostic),
}

impl From<Refusal> for Diagnostic {
    fn from((Refusal::Full(error) | Refusal::Other(error)): Refusal) -> Self {
        error
    }
}

/// The calls for native grants, through one provider block. They know nothing of holders, and the writes are safe to repeat.
#[async_trait]
pub trait Backend: Send + Sync {
    fn connection(&self) -> &Connection;

    /// What a policy's meaning depends on, such as AWS's partition.
    fn realm(&self) -> Option<&str> {
        None
    }

    /// The members' names. `None` if the owner is gone. Never called for a policy or its statements.
    async fn list(&self, set: &GrantSet) -> Result<Option<Vec<String>>>;

    /// The document of an inline policy, a managed policy or a bucket. `None` if it is not there.
    async fn document(&self, grant: &Grant) -> Result<Option<String>>;

    /// `document` is empty for a grant that has none.
    async fn add(&self, grant: &Grant, document: &str) -> std::result::Result<(), Refusal>;

    /// Always sends the removal, and succeeds if the grant is not there.
    async fn remove(&self, grant: &Grant) -> Result<()>;

    /// The calls for the one policy of `object`. `None` if this provider has none. `resource` is the state of a resource
    /// that writes it, for its region and options, and is empty where only the journal knows of it.
    fn policy_store(&self, object: &ObjectId, resource: &Object) -> Result<Option<Box<dyn PolicyStore + '_>>>;

    /// Whether the removal has to wait for an update that this apply is still to make. For example, MinIO detaches
    /// nothing from a user until that user has been enabled.
    async fn is_removed_too_early(&self, _grant: &Grant) -> bool {
        false
    }

    /// When the object was created, in Unix seconds, if it is there and the service says.
    async fn date(&self, _object: &Entity) -> Result<Option<i64>> {
        Ok(None)
    }

    /// The ties of `object` that are in none of its sets, such as access keys and uses as a boundary. A listing that
    /// fails adds nothing.
    async fn other_ties(&self, _object: &ObjectId) -> Vec<Tie> {
        Vec::new()
    }

    async fn grants_in(&self, set: &GrantSet) -> Result<Vec<Grant>> {
        let members = match set.relation {
            Relation::Document(_) => Vec::from_iter(self.document(&set.grant("")).await?.map(|_| String::new())),
            _ => self.list(set).await?.unwrap_or_default(),
        };
        Ok(members.iter().map(|member| set.grant(member)).collect())
    }

    /// The grants in all the sets of `object`, such as every attachment of a policy.
    async fn grants_of(&self, object: &ObjectId) -> Result<Vec<Grant>> {
        let mut grants = Vec::new();
        for relation in Relation::all_of(object.entity.kind) {
            grants.extend(self.grants_in(&relation.of(object.entity.name.as_str(), object.scope.clone())).await?);
        }
        Ok(grants)
    }

    async fn has(&self, grant: &Grant) -> Result<bool> {
        if matches!(grant.link, Link::Document { .. } | Link::Statement { .. }) {
            return Ok(self.document(grant).await?.is_some());
        }
        let set = grant.set();
        Ok(self.list(&set).await?.into_iter().flatten().any(|member| set.grant(&member) == *grant))
    }
}

/// What the journal needs to know of a create, besides its name.
#[derive(Default)]
pub struct Prepared {
    /// See [`Creation::receipt`].
    pub receipt: Option<String>,
    /// See [`Creation::label`].
    pub label: Option<String>,
}

/// The calls for objects that a create makes, and that a crash can leave outside the state.
#[async_trait]
pub trait Objects: Backend {
    /// Fills in the name, and whatever else the create would generate. Sends nothing.
    async fn prepare(&self, apply: &mut Apply) -> Result<Prepared>;

    /// The id that imports the object of `creation`. `None` if it is known not to be there.
    async fn import_id(&self, creation: &Creation, _planned: Option<&Object>) -> Result<Option<String>> {
        Ok(Some(creation.name.clone()))
    }

    /// The waiter, if the service's reads can lag behind its writes.
    fn lagging(&self) -> Option<&Settle> {
        None
    }

    /// Whether what only this service can tell, such as a date or a secret, shows that `creation` made `found`.
    /// `planned` is given for a take-over. `skew` is how many seconds the service's clock is ahead of ours.
    async fn is_from(&self, creation: &Creation, found: &Object, planned: Option<&Object>, skew: i64) -> Result<bool>;

    /// Fails if the object has anything that it was not created with.
    async fn delete(&self, creation: &Creation, found: &Object) -> Result<()>;
}
