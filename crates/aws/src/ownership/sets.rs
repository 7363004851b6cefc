//! IAM's sets of grants, for the reconciler. Every write to one goes through the ledger.

use steadyiam_converge::ledger::{Grant, Party, Verdict};
use steadyiam_converge::ownership::{Members, Refusal, Set, named, spelled_like};
use steadyiam_converge::{PolicyText, for_sending};
use steadyiam_plugin::{Apply, Diagnostic, Result, StringSet, async_trait};
use steadyiam_policy::Service;

use super::stakes::party;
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

    /// What a resource that shares the set reports: its own members, and those that no other resource holds.
    pub(crate) fn unless_anothers(
        self,
        client: &Client,
        owner: &str,
        mut found: StringSet,
        own: &StringSet,
    ) -> StringSet {
        found.retain(|member| own.contains(member) || !client.ledger.is_anothers(&self.grant(owner, member)));
        found
    }

    /// The set of `owner`, as the resource in `apply` changes it.
    pub(crate) fn of<'a>(self, owner: impl Into<String>, client: &'a Client, apply: &Apply) -> Grants<'a> {
        Grants {
            client,
            relation: self,
            owner: owner.into(),
            party: party(&apply.type_name, apply.prior()),
            documents: Members::new(),
        }
    }
}

pub(crate) struct Grants<'a> {
    client: &'a Client,
    relation: Relation,
    owner: String,
    party: Party,
    documents: Members,
}

impl Grants<'_> {
    /// Sends each document as the user wrote it, not as the plan re-spelled it.
    pub(crate) fn sending(self, documents: Members) -> Self {
        Self { documents, ..self }
    }

    fn grant(&self, member: &str) -> Grant {
        self.relation.grant(&self.owner, member)
    }

    async fn take_away(&self, member: &str) -> Result<()> {
        let (about, holding) = self.relation.link(&self.owner, member);
        Ok(self.client.iam()?.release(about, &holding).await?)
    }

    /// Stops owning `members`, and leaves them in place, unless another resource had to leave their removal to us.
    pub(crate) async fn leave(&self, members: impl IntoIterator<Item = String>) -> Result<()> {
        for member in members {
            let _lock = self.client.ledger.lock(&self.grant(&member)).await;
            if self.client.ledger.leave(&self.party, &self.grant(&member)) {
                self.take_away(&member).await?;
            }
        }
        Ok(())
    }

    /// Where a first apply starts from: the members that are there, without the strays that the plan did not name.
    pub(crate) async fn starting_point(&self, wanted: &Members, warnings: &mut Vec<Diagnostic>) -> Result<Members> {
        let found = self.relation.list(self.client.iam()?, &self.owner).await?.unwrap_or_default();
        let found = spelled_like(found, &wanted.keys().cloned().collect());
        let is_shown =
            |member: &String| wanted.contains_key(member) || self.client.ledger.was_announced(&self.grant(member));
        let (shown, unseen): (Vec<_>, Vec<_>) = found.into_iter().partition(is_shown);
        warnings.extend(unseen.iter().map(|member| {
            let detail = "The plan did not name it, so it was left. The next plan will show its removal.";
            Diagnostic::warning(format!("Found {}", self.grant(member)), detail)
        }));
        Ok(named(shown))
    }
}

#[async_trait]
impl Set for Grants<'_> {
    async fn put(&self, member: &str, planned: &str) -> std::result::Result<(), Refusal> {
        let (iam, owner) = (self.client.iam().map_err(Refusal::Other)?, self.owner.as_str());
        let _lock = self.client.ledger.lock(&self.grant(member)).await;
        self.client.ledger.adding(&self.grant(member));
        let ((about, holding), entry) =
            (self.relation.link(owner, member), link_entry(self.client, self.relation, owner, member));
        iam.regained(about, &holding);
        self.client.journal.record(entry.clone(), false).map_err(Refusal::Other)?;
        let result = match self.relation {
            Relation::InlinePolicies(kind) => {
                let document = for_sending(self.documents.get(member).map_or(planned, String::as_str));
                iam.put_inline_policy(kind, owner, member, &document).await
            }
            Relation::AttachedPolicies(kind) => iam.attach(kind, owner, member).await,
            Relation::HoldersOfPolicy(kind) => iam.attach(kind, member, owner).await,
            Relation::GroupsOfUser => iam.join(owner, member).await,
            Relation::UsersOfGroup => iam.join(member, owner).await,
        };
        if result.as_ref().is_err_and(ApiError::was_refused) {
            self.client.journal.void(&entry);
        }
        Ok(result?)
    }

    async fn remove(&self, member: &str) -> Result<Option<Diagnostic>> {
        let _lock = self.client.ledger.lock(&self.grant(member)).await;
        match self.client.ledger.release(&self.party, &self.grant(member))? {
            Verdict::Remove => self.take_away(member).await.map(|()| None),
            Verdict::Keep(warning) => Ok(warning),
        }
    }
}
