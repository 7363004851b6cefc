//! IAM's sets of grants, for the reconciler.

use steadyiam_converge::ownership::{Refusal, Set};
use steadyiam_plugin::{Result, async_trait};

use crate::iam::{Holding, Iam, Kind};

#[derive(Clone, Copy)]
pub(super) enum Relation {
    InlinePolicies(Kind),
    AttachedPolicies(Kind),
    GroupsOfUser,
    UsersOfGroup,
}

/// The set that `relation` gives for `owner`.
pub(super) struct Grants<'a> {
    pub(super) iam: &'a Iam,
    pub(super) relation: Relation,
    pub(super) owner: String,
}

impl Relation {
    pub(super) fn of(self, owner: impl Into<String>, iam: &Iam) -> Grants<'_> {
        Grants { iam, relation: self, owner: owner.into() }
    }
}

#[async_trait]
impl Set for Grants<'_> {
    async fn put(&self, name: &str, content: &str) -> std::result::Result<(), Refusal> {
        let Self { iam, owner, .. } = self;
        Ok(match self.relation {
            Relation::InlinePolicies(kind) => iam.put_inline_policy(kind, owner, name, content).await,
            Relation::AttachedPolicies(kind) => iam.attach(kind, owner, name).await,
            Relation::GroupsOfUser => iam.join(owner, name).await,
            Relation::UsersOfGroup => iam.join(name, owner).await,
        }?)
    }

    async fn remove(&self, name: &str) -> Result<()> {
        let name = name.to_owned();
        let (kind, holding) = match self.relation {
            Relation::InlinePolicies(kind) => (kind, Holding::Inline(name)),
            Relation::AttachedPolicies(kind) => (kind, Holding::Attached(name)),
            Relation::GroupsOfUser => (Kind::User, Holding::InGroup(name)),
            Relation::UsersOfGroup => (Kind::Group, Holding::Member(name)),
        };
        Ok(self.iam.release(kind.named(&self.owner), &holding).await?)
    }
}
