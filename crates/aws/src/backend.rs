//! IAM's grants and objects, and other services' policies, for the ownership driver and the journal.

use steadyiam_catalog::{Entity, Grant, GrantSet, Link, ObjectId, ObjectKind, Relation, Tie};
use steadyiam_converge::driver::PolicyGrant;
use steadyiam_converge::journal::Creation;
use steadyiam_converge::proof::is_as_new_as;
use steadyiam_converge::run::Connection;
use steadyiam_converge::settle::Settle;
use steadyiam_converge::{Backend, Objects, PolicyStore, Prepared, Refusal, digest, for_sending};
use steadyiam_plugin::async_trait;
use steadyiam_terraform::{Apply, Diagnostic, Object, Result};

use crate::fields::{ARN, CREATE_DATE, PATH};
use crate::iam::{Emptying, Holding, IamResult, Kind, Subject, Tolerant};
use crate::{Client, names, resource_policy};

/// The digest of an instance profile's role. `None` for any other object, since none has that argument.
fn role_of_profile(object: &Object) -> Option<String> {
    object.given(Kind::Role.field()).map(|name| digest(&name.to_ascii_lowercase()))
}

fn kind(of: ObjectKind) -> Result<Kind> {
    let not_ours =
        || Diagnostic::error(format!("IAM has no {}", of.noun()), "This is a fault in steadyiam. Please report it.");
    Kind::ALL.into_iter().find(|kind| kind.in_catalog() == of).ok_or_else(not_ours)
}

fn seconds(date: &str) -> Option<i64> {
    date.parse::<jiff::Timestamp>().ok().map(|time| time.as_second())
}

/// `link` in the terms of IAM's calls: the kind and name of the user, group or role, and what it holds.
fn as_iam_has_it(link: &Link) -> Result<(Kind, &str, Holding)> {
    let name = |entity: &Entity| entity.name.as_str().to_owned();
    let (holder, holding) = match link {
        Link::Attached { to, policy } => (to, Holding::Attached(name(policy))),
        Link::Member { user, group } if group.kind == ObjectKind::InstanceProfile => {
            (user, Holding::InProfile(name(group)))
        }
        Link::Member { user, group } => (user, Holding::InGroup(name(group))),
        Link::Inline { on, name } => (on, Holding::Inline(name.as_str().to_owned())),
        Link::Document { on } | Link::Statement { on, .. } => (on, Holding::Inline(String::new())),
    };
    Ok((kind(holder.kind)?, holder.name.as_str(), holding))
}

#[async_trait]
impl Backend for Client {
    fn connection(&self) -> &Connection {
        &self.connection
    }

    fn realm(&self) -> Option<&str> {
        self.partition()
    }

    async fn list(&self, set: &GrantSet) -> Result<Option<Vec<String>>> {
        let iam = self.iam()?;
        let owner = set.owner.as_str();
        let names = match set.relation {
            Relation::InlinePolicies(of) | Relation::Document(of) | Relation::Statements(of) => {
                iam.inline_names(kind(of)?, owner).await
            }
            Relation::AttachedPolicies(of, _) => iam.attached(kind(of)?, owner).await,
            Relation::Grantees(_, of) => {
                let kind = kind(of)?;
                iam.holders_of(owner).await.map(|all| kind.among(&all))
            }
            Relation::GroupsOfUser(..) => iam.groups_of(owner).await,
            Relation::UsersOfGroup(..) => {
                iam.members(owner).await.map(|all| all.into_iter().map(|user| user.name).collect())
            }
        };
        Ok(names.found()?)
    }

    fn policy_store(&self, object: &ObjectId, resource: &Object) -> Result<Option<Box<dyn PolicyStore + '_>>> {
        Ok(resource_policy::store(self, object, resource)?.map(|store| Box::new(store) as _))
    }

    async fn document(&self, grant: &Grant) -> Result<Option<String>> {
        if let Some(policy) = PolicyGrant::of(self, grant, &Object::default())? {
            return policy.document().await;
        }
        match &grant.link {
            Link::Inline { on, name } => {
                Ok(self.iam()?.inline_policy(kind(on.kind)?, on.name.as_str(), name.as_str()).await?)
            }
            Link::Document { on } => Ok(self.iam()?.policy(on.name.as_str()).await?.map(|(_, document)| document)),
            Link::Attached { .. } | Link::Member { .. } | Link::Statement { .. } => Ok(None),
        }
    }

    async fn add(&self, grant: &Grant, document: &str) -> std::result::Result<(), Refusal> {
        if let Some(policy) = PolicyGrant::of(self, grant, &Object::default()).map_err(Refusal::Other)? {
            self.connection.warn_later(policy.write(Some(document)).await.map_err(Refusal::Other)?.warnings);
            return Ok(());
        }
        let iam = self.iam().map_err(Refusal::Other)?;
        let (kind, holder, holding) = as_iam_has_it(&grant.link).map_err(Refusal::Other)?;
        iam.forget_release(kind.named(holder), &holding);
        let member = grant.set().relation.member_in(&grant.link);
        Ok(match holding {
            Holding::Attached(_) => iam.attach(kind, holder, member).await,
            Holding::InGroup(_) => iam.join(holder, member).await,
            Holding::InProfile(_) => iam.add_role(member, holder).await,
            _ if matches!(grant.link, Link::Document { .. }) => {
                iam.set_trust_policy(holder, &for_sending(document)).await
            }
            _ => iam.put_inline_policy(kind, holder, member, &for_sending(document)).await,
        }?)
    }

    /// Only a user, a group or a role is dated.
    async fn date(&self, object: &Entity) -> Result<Option<i64>> {
        let Ok(kind) = kind(object.kind) else { return Ok(None) };
        Ok(self.iam()?.entity(kind, object.name.as_str()).await?.and_then(|entity| seconds(&entity.created)))
    }

    async fn other_ties(&self, object: &ObjectId) -> Vec<Tie> {
        let Ok(iam) = self.iam() else { return Vec::new() };
        let name = object.entity.name.as_str();
        let (about, listings) = match object.entity.kind {
            ObjectKind::Policy => (Subject::Policy(name), vec![iam.bounded_by(name).await]),
            ObjectKind::Role => (Kind::Role.named(name), vec![iam.profiles_of(name).await]),
            ObjectKind::User => (Kind::User.named(name), iam.credentials(name).await.into()),
            _ => return Vec::new(),
        };
        listings.iter().flatten().flatten().filter_map(|holding| about.tie(holding, &object.scope)).collect()
    }

    async fn remove(&self, grant: &Grant) -> Result<()> {
        if let Some(policy) = PolicyGrant::of(self, grant, &Object::default())? {
            self.connection.warn_later(policy.write(None).await?.warnings);
            return Ok(());
        }
        if let Link::Document { on } = &grant.link {
            return self.delete_policy(on.name.as_str()).await;
        }
        let (kind, holder, holding) = as_iam_has_it(&grant.link)?;
        Ok(self.iam()?.release(kind.named(holder), &holding).await?)
    }
}

#[async_trait]
impl Objects for Client {
    async fn prepare(&self, apply: &mut Apply) -> Result<Prepared> {
        names::choose(apply);
        Ok(Prepared { receipt: role_of_profile(apply.planned()), label: None })
    }

    async fn import_id(&self, creation: &Creation, planned: Option<&Object>) -> Result<Option<String>> {
        match (creation.kind(), planned) {
            (Some(ObjectKind::Policy), Some(planned)) => self.policy_arn(&planned.get(PATH), &creation.name).await,
            (Some(ObjectKind::Policy), None) => Ok(self.iam()?.own_policy_named(&creation.name).await?),
            _ => Ok(Some(creation.name.clone())),
        }
    }

    fn lagging(&self) -> Option<&Settle> {
        Some(self.iam().ok()?.settle())
    }

    async fn is_from(&self, creation: &Creation, found: &Object, planned: Option<&Object>, skew: i64) -> Result<bool> {
        let created = seconds(&found.get(CREATE_DATE));
        // An instance profile gets its role in a second step.
        let sent = |planned| creation.receipt.clone().or_else(|| role_of_profile(planned));
        let has_other_role =
            planned.zip(role_of_profile(found)).is_some_and(|(planned, role)| Some(role) != sent(planned));
        if !is_as_new_as(creation, created, skew) || has_other_role {
            return Ok(false);
        }
        if creation.kind() != Some(ObjectKind::User) {
            return Ok(true);
        }
        // Whoever has a user's key or password would get all that this stack grants it.
        let listings = self.iam()?.credentials(&creation.name).await.into_iter().collect::<IamResult<Vec<_>>>()?;
        Ok(listings.concat().is_empty())
    }

    async fn delete(&self, creation: &Creation, found: &Object) -> Result<()> {
        let arn = found.get(ARN);
        let about = match creation.kind() {
            Some(ObjectKind::Policy) => Subject::Policy(&arn),
            Some(ObjectKind::InstanceProfile) => Subject::Profile(&creation.name),
            other => kind(other.unwrap_or(ObjectKind::Policy))?.named(&creation.name),
        };
        let is_part = |holding: &Holding| {
            matches!((about, holding), (_, Holding::Version(_)) | (Subject::Profile(_), Holding::UsedBy(..)))
        };
        let remedy = "Something has started to use it. Import it, or delete it by hand.";
        self.iam()?.delete(about, &Emptying { may_take: &is_part, taken: &|_| (), remedy }).await
    }
}
