//! MinIO's sets of grants, for the reconciler. Writing a policy replaces any of that name, so those count as grants too.

use steadyiam_converge::PolicyText;
use steadyiam_converge::ledger::{Grant, Party};
use steadyiam_converge::ownership::{Links, Refusal, Tracked};
use steadyiam_plugin::{Apply, Result, StringSet, async_trait};

use super::{party, user};
use crate::Client;
use crate::admin::Holder;
use crate::meanings::{OTHER_SERVER, Stored};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    PoliciesOf(Holder),
    UsersOfGroup,
    GroupsOfUser,
    Canned,
    BucketPolicies,
}

pub(crate) type Grants<'a> = Tracked<'a, ServerLinks<'a>>;

pub(crate) struct ServerLinks<'a> {
    client: &'a Client,
    relation: Relation,
    owner: String,
}

impl Relation {
    pub(crate) fn grant(self, owner: &str, member: &str) -> Grant {
        Grant::new(match self {
            Self::PoliciesOf(holder) => format!("the policy {member:?} of MinIO {} {owner:?}", holder.word()),
            Self::UsersOfGroup => format!("the member {member:?} of MinIO group {owner:?}"),
            Self::GroupsOfUser => return Self::UsersOfGroup.grant(member, owner),
            Self::Canned => format!("the MinIO policy {member:?}"),
            Self::BucketPolicies => format!("the policy of MinIO bucket {member:?}"),
        })
    }

    /// The set of `owner`, as the resource in `apply` changes it.
    pub(crate) fn of<'a>(self, owner: impl Into<String>, client: &'a Client, apply: &Apply) -> Grants<'a> {
        self.seen_by(party(&apply.type_name, apply.prior()), owner, client)
    }

    pub(crate) fn seen_by(self, party: Party, owner: impl Into<String>, client: &Client) -> Grants<'_> {
        Tracked { links: ServerLinks { client, relation: self, owner: owner.into() }, ledger: &client.ledger, party }
    }
}

impl ServerLinks<'_> {
    /// `None` unless the members have documents.
    pub(super) fn meaning(&self) -> Option<PolicyText> {
        match self.relation {
            Relation::Canned => Some(Stored::Canned.on(None)),
            Relation::BucketPolicies => Some(Stored::Bucket.on(self.client.compatible.then_some(OTHER_SERVER))),
            _ => None,
        }
    }

    pub(super) async fn document(&self, member: &str) -> Result<Option<String>> {
        let server = self.client.server()?;
        Ok(if self.relation == Relation::Canned {
            server.policy(member).await
        } else {
            server.bucket_policy(member).await
        }?)
    }

    /// `content` is `None` for a removal.
    async fn write(&self, member: &str, content: Option<&str>) -> Result<()> {
        let (server, owner) = (self.client.server()?, self.owner.as_str());
        Ok(match (self.relation, content) {
            (Relation::PoliciesOf(holder), _) => {
                // MinIO cannot detach from a disabled user, nor delete a policy that one has. So the user goes first.
                let goes_too =
                    holder == Holder::User && content.is_none() && self.client.ledger.is_doomed(&user(owner));
                if goes_too && server.user(owner).await?.is_some_and(|user| user.is_disabled()) {
                    server.remove_user(owner).await?;
                    self.client.ledger.deleted_early(&user(owner));
                    return Ok(());
                }
                return server.set_attached(holder, owner, member, content.is_some()).await;
            }
            (Relation::UsersOfGroup, Some(_)) => server.join(member, owner).await,
            (Relation::UsersOfGroup, None) => server.leave(member, owner).await,
            (Relation::GroupsOfUser, Some(_)) => server.join(owner, member).await,
            (Relation::GroupsOfUser, None) => server.leave(owner, member).await,
            (Relation::Canned, Some(document)) => server.put_policy(member, document).await,
            (Relation::Canned, None) => server.remove_policy(member).await,
            (Relation::BucketPolicies, _) => {
                let _lock = self.client.lock_bucket(member).await;
                server.set_bucket_policy(member, content).await
            }
        }?)
    }
}

#[async_trait]
impl Links for ServerLinks<'_> {
    fn grant(&self, member: &str) -> Grant {
        self.relation.grant(&self.owner, member)
    }

    /// No resource owns all of a server's policies, so those are never listed.
    async fn list(&self, _: &StringSet) -> Result<Option<StringSet>> {
        let (server, owner) = (self.client.server()?, &self.owner);
        let names = match self.relation {
            Relation::PoliciesOf(holder) => server.attached(holder, owner).await?,
            Relation::UsersOfGroup => server.group(owner).await?.map(|group| group.members.unwrap_or_default()),
            Relation::GroupsOfUser => server.user(owner).await?.map(|user| user.member_of.unwrap_or_default()),
            Relation::Canned | Relation::BucketPolicies => None,
        };
        Ok(names.map(StringSet::from_iter))
    }

    async fn add(&self, member: &str, content: &str) -> std::result::Result<(), Refusal> {
        self.write(member, Some(content)).await.map_err(Refusal::Other)
    }

    async fn take_away(&self, member: &str) -> Result<()> {
        self.write(member, None).await
    }
}
