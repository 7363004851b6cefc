//! MinIO's grants and objects, for the ownership driver and the journal.

use std::time::Duration;

use steadyiam_catalog::{Entity, Grant, GrantSet, Link, ObjectId, ObjectKind, Relation, Tie, spec};
use steadyiam_converge::driver::{self, PolicyGrant};
use steadyiam_converge::journal::Creation;
use steadyiam_converge::ledger::Fate;
use steadyiam_converge::names::unique;
use steadyiam_converge::proof::{is_as_new_as, unaccounted_grants};
use steadyiam_converge::run::Connection;
use steadyiam_converge::{Backend, Objects, PolicyStore, Prepared, Refusal};
use steadyiam_plugin::async_trait;
use steadyiam_terraform::{Apply, Diagnostic, Field, Object, Result};

use crate::admin::Grantee;
use crate::fields::{ACCESS_KEY, BUCKET, BUCKET_PREFIX, NAME, NAME_PREFIX, SECRET};
use crate::meanings::{OTHER_SERVER, PolicyKind};
use crate::policy_store::BucketStore;
use crate::server::Tolerant;
use crate::{Client, secret};

/// How long a policy's deletion waits for its holders to go. Core does not order the two deletions, and without `run`
/// neither knows of the other.
const HOLDERS_DELETION: Duration = Duration::from_secs(10);

fn holder(kind: ObjectKind) -> Grantee {
    if kind == ObjectKind::MinioUser { Grantee::User } else { Grantee::Group }
}

/// The user whose key `object` is, under either type's name for it.
fn key_owner(object: &Object) -> String {
    ["target_user", "user"].into_iter().find_map(|name| object.given(Field::new(name))).unwrap_or_default()
}

impl Client {
    async fn detach(&self, from: &Entity, policy: &str) -> Result<()> {
        let server = self.server()?;
        let name = from.name.as_str();
        let user = self.connection.object(from.kind, name);
        // MinIO cannot detach from a disabled user, nor delete a policy that one has. So the user goes first.
        let goes_too = from.kind == ObjectKind::MinioUser && self.connection.fate(&user) == Some(Fate::ToDelete);
        if goes_too && server.user(name).await?.is_some_and(|user| user.is_disabled()) {
            driver::before_delete(self, &user).await;
            server.remove_user(name).await?;
            self.connection.deleted(&user);
            return Ok(());
        }
        server.detach(holder(from.kind), name, policy).await
    }

    async fn remove_policy(&self, policy: &Entity) -> Result<()> {
        let server = self.server()?;
        let name = policy.name.as_str();
        let (object, mut pauses) = (self.connection.object(policy.kind, name), server.settle.pauses());
        let attached = loop {
            if server.remove_policy(name).await.unless(&["IAMPolicyInUse"])?.is_some() {
                return Ok(());
            }
            let attached = self.grants_of(&object).await?;
            let blocking =
                attached.iter().filter(|grant| !self.connection.may_take(&Tie::Grant((*grant).clone()), &object));
            let blocking = String::from_iter(blocking.map(|grant| format!("- {}\n", grant.link.subject())));
            if blocking.is_empty() {
                break attached;
            } else if !pauses.within(HOLDERS_DELETION).await {
                let detail = format!("It is in use by:\n{blocking}\nDetach it first.");
                return Err(Diagnostic::error(format!("Cannot delete {policy}"), detail));
            }
        };
        for grant in attached {
            self.detach(grant.link.subject(), name).await?;
            self.connection.removed(&grant);
        }
        Ok(server.remove_policy(name).await?)
    }

    /// `document` is `None` for a removal.
    async fn write(&self, link: &Link, document: Option<&str>) -> Result<()> {
        let server = self.server()?;
        match (link, document) {
            (Link::Attached { to, policy }, None) => self.detach(to, policy.name.as_str()).await,
            (Link::Attached { to, policy }, Some(_)) => {
                server.attach(holder(to.kind), to.name.as_str(), policy.name.as_str()).await
            }
            (Link::Member { user, group }, None) => Ok(server.leave(user.name.as_str(), group.name.as_str()).await?),
            (Link::Member { user, group }, Some(_)) => Ok(server.join(user.name.as_str(), group.name.as_str()).await?),
            (Link::Statement { .. }, _) => {
                let grant = Grant { link: link.clone(), scope: self.connection.site().scope() };
                let Some(statement) = PolicyGrant::of(self, &grant, &Object::default())? else { return Ok(()) };
                self.connection.warn_later(statement.write(document).await?.warnings);
                Ok(())
            }
            (Link::Document { on } | Link::Inline { on, .. }, _) if on.kind == ObjectKind::MinioBucket => {
                let _lock = server.locks.buckets.lock(on.name.as_str().to_owned()).await;
                Ok(server.set_bucket_policy(on.name.as_str(), document).await?)
            }
            (Link::Document { on } | Link::Inline { on, .. }, None) => self.remove_policy(on).await,
            (Link::Document { on } | Link::Inline { on, .. }, Some(text)) => {
                Ok(server.put_policy(on.name.as_str(), text).await?)
            }
        }
    }

    /// Whether the user or key has the secret that `creation` sent. If the server cannot say, it is enough that it
    /// confirmed the create.
    async fn has_secret(&self, creation: &Creation, planned: Option<&Object>) -> Result<bool> {
        let server = self.server()?;
        let names = ["secret", "secret_wo", "secret_key", "secret_key_wo"];
        let given = || names.into_iter().find_map(|name| planned?.given(Field::<String>::new(name)));
        let receipt = creation.receipt.clone().or_else(|| server.receipt(&creation.name, given()?.trim()));
        let verdict = match receipt {
            Some(receipt) => server.accepts_receipt(&receipt).await,
            None => None,
        };
        Ok(verdict.unwrap_or(creation.is_made))
    }
}

#[async_trait]
impl Backend for Client {
    fn connection(&self) -> &Connection {
        &self.connection
    }

    async fn list(&self, set: &GrantSet) -> Result<Option<Vec<String>>> {
        let server = self.server()?;
        let owner = set.owner.as_str();
        Ok(match set.relation {
            Relation::AttachedPolicies(kind, _) => server.attached(holder(kind), owner).await?,
            Relation::UsersOfGroup(..) => server.group(owner).await?.map(|group| group.members.unwrap_or_default()),
            Relation::GroupsOfUser(..) => server.user(owner).await?.map(|user| user.member_of.unwrap_or_default()),
            Relation::Grantees(_, kind) => {
                let all = server.holders_of(owner).await?.into_iter();
                Some(all.filter(|(grantee, _)| *grantee == holder(kind)).map(|(_, name)| name).collect())
            }
            Relation::InlinePolicies(_) | Relation::Document(_) | Relation::Statements(_) => None,
        })
    }

    fn policy_store(&self, object: &ObjectId, _: &Object) -> Result<Option<Box<dyn PolicyStore + '_>>> {
        if object.entity.kind != ObjectKind::MinioBucket {
            return Ok(None);
        }
        let (bucket, meaning) =
            (object.entity.name.as_str().to_owned(), PolicyKind::Bucket.on(self.compatible.then_some(OTHER_SERVER)));
        Ok(Some(Box::new(BucketStore { server: self.server()?, bucket, meaning })))
    }

    async fn document(&self, grant: &Grant) -> Result<Option<String>> {
        if let Some(policy) = PolicyGrant::of(self, grant, &Object::default())? {
            return policy.document().await;
        }
        Ok(match &grant.link {
            Link::Document { on } => self.server()?.policy(on.name.as_str()).await?,
            _ => None,
        })
    }

    async fn add(&self, grant: &Grant, document: &str) -> std::result::Result<(), Refusal> {
        self.write(&grant.link, Some(document)).await.map_err(Refusal::Other)
    }

    async fn is_removed_too_early(&self, grant: &Grant) -> bool {
        let Link::Attached { to, .. } = &grant.link else { return false };
        let is_disabled =
            async || self.server().ok()?.user(to.name.as_str()).await.ok()?.map(|user| user.is_disabled());
        self.connection.is_to_be_enabled(&self.connection.object(to.kind, to.name.as_str()))
            && is_disabled().await == Some(true)
    }

    async fn date(&self, object: &Entity) -> Result<Option<i64>> {
        Ok(if object.kind == ObjectKind::MinioBucket {
            self.server()?.bucket_date(object.name.as_str()).await?
        } else {
            None
        })
    }

    async fn remove(&self, grant: &Grant) -> Result<()> {
        self.write(&grant.link, None).await
    }
}

#[async_trait]
impl Objects for Client {
    async fn prepare(&self, apply: &mut Apply) -> Result<Prepared> {
        let mut prepared = Prepared::default();
        match spec(&apply.type_name).and_then(|spec| spec.object).map(|object| object.kind) {
            Some(ObjectKind::MinioPolicy) => apply.fill(NAME, unique(apply.planned().given(NAME_PREFIX).as_deref())),
            Some(ObjectKind::MinioBucket) => {
                apply.fill(BUCKET, unique(apply.planned().given(BUCKET_PREFIX).as_deref()))
            }
            Some(ObjectKind::MinioKey) => {
                // Made here, not by the server, so that a request whose reply is lost leaves no unknown key behind.
                apply.fill(ACCESS_KEY, secret::generate_id());
                prepared.label = Some(format!("a key of MinIO user {:?}", key_owner(apply.planned())));
            }
            Some(ObjectKind::MinioUser) if !apply.planned().is_known(SECRET) => {
                apply.fill(SECRET, secret::generate::<40>());
                prepared.receipt = self.server()?.receipt(&apply.planned().get(NAME), &apply.planned().get(SECRET));
            }
            _ => {}
        }
        Ok(prepared)
    }

    async fn is_from(&self, creation: &Creation, _: &Object, planned: Option<&Object>, skew: i64) -> Result<bool> {
        match creation.kind() {
            _ if creation.generated_for.is_some() => Ok(true),
            Some(ObjectKind::MinioBucket) => {
                Ok(is_as_new_as(creation, self.server()?.bucket_date(&creation.name).await?, skew))
            }
            Some(ObjectKind::MinioUser | ObjectKind::MinioKey) => self.has_secret(creation, planned).await,
            _ => Ok(creation.is_made),
        }
    }

    /// Only keys and buckets have generated names. The server refuses to delete a bucket that has objects.
    async fn delete(&self, creation: &Creation, found: &Object) -> Result<()> {
        if creation.kind() == Some(ObjectKind::MinioKey) {
            return Ok(self.server()?.remove_key(&creation.name, &key_owner(found)).await?);
        }
        if !unaccounted_grants(self, &self.connection.object(ObjectKind::MinioBucket, &creation.name)).await?.is_empty()
        {
            let detail = "Something has given it a policy. Import it, or delete it by hand.";
            return Err(Diagnostic::error(format!("Cannot delete bucket {:?}", creation.name), detail));
        }
        Ok(self.server()?.remove_bucket(&creation.name).await?)
    }
}
