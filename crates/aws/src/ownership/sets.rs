//! IAM's sets of grants, for the reconciler.

use steadyiam_converge::ledger::{Grant, Party};
use steadyiam_converge::ownership::{Links, Members, Refusal, Tracked, spelled_like};
use steadyiam_converge::{PolicyText, for_sending};
use steadyiam_plugin::{Apply, Result, StringSet, async_trait};
use steadyiam_policy::Service;

use super::stakes::{inline_members, party};
use crate::Client;
use crate::iam::{Answer, ApiError, Holding, Iam, Kind, Subject, Tolerant};
use crate::recovery::link_entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    InlinePolicies(Kind),
    AttachedPolicies(Kind),
    /// The entities of one kind that a policy is attached to.
    HoldersOfPolicy(Kind),
    GroupsOfUser,
    UsersOfGroup,
}

impl Relation {
    /// The same link, from the side that IAM's calls take.
    pub(crate) fn as_iam_has_it<'a>(self, owner: &'a str, member: &'a str) -> (Self, &'a str, &'a str) {
        match self {
            Self::HoldersOfPolicy(kind) => (Self::AttachedPolicies(kind), member, owner),
            Self::UsersOfGroup => (Self::GroupsOfUser, member, owner),
            _ => (self, owner, member),
        }
    }

    pub(crate) fn link<'a>(self, owner: &'a str, member: &'a str) -> (Subject<'a>, Holding) {
        match self.as_iam_has_it(owner, member) {
            (Self::InlinePolicies(kind), owner, name) => (kind.named(owner), Holding::Inline(name.to_owned())),
            (Self::AttachedPolicies(kind), owner, arn) => (kind.named(owner), Holding::Attached(arn.to_owned())),
            (_, user, group) => (Kind::User.named(user), Holding::InGroup(group.to_owned())),
        }
    }

    pub(crate) fn grant(self, owner: &str, member: &str) -> Grant {
        let (about, holding) = self.link(owner, member);
        about.grant(&holding)
    }

    pub(crate) fn meaning(self) -> Option<PolicyText> {
        matches!(self, Self::InlinePolicies(_)).then(|| PolicyText::on(Service::Identity))
    }

    /// The members' names. `None` if the owner is gone.
    pub(crate) async fn list(self, iam: &Iam, owner: &str) -> Answer<Option<Vec<String>>> {
        match self {
            Self::InlinePolicies(kind) => iam.inline_names(kind, owner).await,
            Self::AttachedPolicies(kind) => iam.attached(kind, owner).await,
            Self::HoldersOfPolicy(kind) => iam.holders_of(owner).await.map(|all| kind.among(&all)),
            Self::GroupsOfUser => iam.groups_of(owner).await,
            Self::UsersOfGroup => {
                iam.members(owner).await.map(|users| users.into_iter().map(|user| user.name).collect())
            }
        }
        .found()
    }

    /// The set of `owner`, as the resource in `apply` changes it.
    pub(crate) fn of<'a>(self, owner: impl Into<String>, client: &'a Client, apply: &Apply) -> Grants<'a> {
        let mut set = self.seen_by(party(&apply.type_name, apply.prior()), owner, client);
        set.links.documents = inline_members(apply.config());
        set
    }

    pub(crate) fn seen_by(self, party: Party, owner: impl Into<String>, client: &Client) -> Grants<'_> {
        let links = IamLinks { client, relation: self, owner: owner.into(), documents: Members::new() };
        Tracked { links, ledger: &client.ledger, party }
    }
}

pub(crate) type Grants<'a> = Tracked<'a, IamLinks<'a>>;

pub(crate) struct IamLinks<'a> {
    client: &'a Client,
    relation: Relation,
    owner: String,
    /// The inline policies as the user wrote them, which are sent in place of the plan's re-spelling.
    documents: Members,
}

#[async_trait]
impl Links for IamLinks<'_> {
    fn grant(&self, member: &str) -> Grant {
        self.relation.grant(&self.owner, member)
    }

    async fn list(&self, known: &StringSet) -> Result<Option<StringSet>> {
        Ok(self.relation.list(self.client.iam()?, &self.owner).await?.map(|found| spelled_like(found, known)))
    }

    async fn add(&self, member: &str, planned: &str) -> std::result::Result<(), Refusal> {
        let (iam, journal) = (self.client.iam().map_err(Refusal::Other)?, &self.client.journal);
        let ((about, holding), entry) =
            (self.relation.link(&self.owner, member), link_entry(self.client, self.relation, &self.owner, member));
        iam.regained(about, &holding);
        journal.record(entry.clone(), false).map_err(Refusal::Other)?;
        let result = match self.relation.as_iam_has_it(&self.owner, member) {
            (Relation::InlinePolicies(kind), holder, name) => {
                let document = for_sending(self.documents.get(name).map_or(planned, String::as_str));
                iam.put_inline_policy(kind, holder, name, &document).await
            }
            (Relation::AttachedPolicies(kind), holder, arn) => iam.attach(kind, holder, arn).await,
            (_, user, group) => iam.join(user, group).await,
        };
        if result.as_ref().is_err_and(ApiError::was_refused) {
            journal.void(&entry);
        }
        Ok(result?)
    }

    /// If this apply has renamed a user or group at one end, the link now goes by the new name.
    async fn take_away(&self, member: &str) -> Result<()> {
        let (iam, (relation, owner, member)) = (self.client.iam()?, self.relation.as_iam_has_it(&self.owner, member));
        let (new_owner, new_member) = match relation {
            Relation::InlinePolicies(kind) | Relation::AttachedPolicies(kind) => {
                (iam.name_now(kind, owner), member.to_owned())
            }
            _ => (iam.name_now(Kind::User, owner), iam.name_now(Kind::Group, member)),
        };
        let (old, new) = (relation.grant(owner, member), relation.grant(&new_owner, &new_member));
        let _lock = if old.key() == new.key() { None } else { Some(self.client.ledger.lock(&new).await) };
        if old.key() != new.key() && self.client.ledger.is_added(&new) {
            return Ok(());
        }
        let (about, holding) = relation.link(&new_owner, &new_member);
        Ok(iam.release(about, &holding).await?)
    }
}
