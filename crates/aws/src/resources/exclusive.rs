//! The `_exclusive` resources: the whole of one set of a user, group or role. Destroying one leaves the set as it is.

use steadyiam_converge::ownership::{Refusal, Set, Task, named, reconcile, spelled_like};
use steadyiam_plugin::{
    Apply, Declaration, Diagnostic, Field, Object, Refresh, Resource, Result, StringSet, async_trait,
};

use crate::arn::must_be_arn;
use crate::fields::{GROUP_NAMES, POLICY_ARNS, POLICY_NAMES};
use crate::iam::Kind;
use crate::ownership::{Grants, Relation};
use crate::{Client, names};

pub(super) struct Exclusive {
    kind: Kind,
    relation: Relation,
    members: Field<StringSet>,
    /// As the type's name has it.
    what: &'static str,
}

impl Exclusive {
    pub(super) fn inline_policies(kind: Kind) -> Self {
        Self { kind, relation: Relation::InlinePolicies(kind), members: POLICY_NAMES, what: "policies" }
    }

    pub(super) fn attachments(kind: Kind) -> Self {
        Self { kind, relation: Relation::AttachedPolicies(kind), members: POLICY_ARNS, what: "policy_attachments" }
    }

    pub(super) fn groups() -> Self {
        Self { kind: Kind::User, relation: Relation::GroupsOfUser, members: GROUP_NAMES, what: "group_memberships" }
    }

    async fn write(&self, client: &Client, apply: &mut Apply, is_first: bool) -> Result<()> {
        let (owner, wanted) = (apply.planned().get(self.kind.name_field()), named(apply.planned().get(self.members)));
        let grants = self.relation.of(&owner, client, apply);
        let held = if is_first {
            grants.starting_point(&wanted, &mut apply.warnings).await?
        } else {
            named(apply.prior().get(self.members))
        };
        apply.passed(self.members, held.keys().cloned().collect());
        let by_name = ByName { grants: &grants, client, kind: self.kind, owner: &owner };
        let set: &dyn Set = if self.relation.meaning().is_some() { &by_name } else { &grants };
        let mut task = [Task { set, held, wanted }];
        let result = reconcile(&mut task, &mut apply.warnings).await;
        apply.passed(self.members, task[0].held.keys().cloned().collect());
        result
    }
}

#[async_trait]
impl Resource<Client> for Exclusive {
    fn declaration(&self) -> Declaration {
        let (word, owner) = (self.kind.word(), self.kind.name_field());
        let members = self.members.required("The whole set. Anything else shows as drift, and is removed.");
        let members = if self.members.name == POLICY_ARNS.name { members.each_text(must_be_arn) } else { members };
        let what =
            if self.relation.meaning().is_some() { "inline policies".to_owned() } else { self.what.replace('_', " ") };
        let attributes = vec![owner.required(format!("The name of the {word}.")).replaces(), members];
        Declaration::new(
            format!("aws_iam_{word}_{}_exclusive", self.what),
            format!("Owns all {what} of a {word}."),
            attributes,
        )
        .named_by(&[owner.name])
        .imported_by(word.to_uppercase())
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.write(client, apply, true).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let found = self.relation.list(client.iam()?, &refresh.prior.get(self.kind.name_field())).await?;
        Ok(found
            .map(|found| Object::default().with(self.members, spelled_like(found, &refresh.prior.get(self.members)))))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.write(client, apply, false).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.relation
            .of(apply.prior().get(self.kind.name_field()), client, apply)
            .leave(apply.prior().get(self.members))
            .await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        names::importable(id).map(|_| Object::default().with(self.kind.name_field(), id))
    }
}

/// Inline policies that are only listed. Their documents belong to other resources, so a missing one cannot be put.
struct ByName<'a> {
    grants: &'a Grants<'a>,
    client: &'a Client,
    kind: Kind,
    owner: &'a str,
}

#[async_trait]
impl Set for ByName<'_> {
    async fn put(&self, name: &str, _: &str) -> std::result::Result<(), Refusal> {
        let (iam, grant) =
            (self.client.iam().map_err(Refusal::Other)?, Relation::InlinePolicies(self.kind).grant(self.owner, name));
        if self.client.ledger.is_added(&grant) || iam.inline_policy(self.kind, self.owner, name).await?.is_some() {
            return Ok(());
        }
        let detail = format!(
            "policy_names can only list it. Create it with aws_iam_{}_policy and refer to that resource's name, or take it off the list.",
            self.kind.word()
        );
        Err(Refusal::Other(Diagnostic::error(format!("Cannot find {grant}"), detail)))
    }

    async fn remove(&self, name: &str) -> Result<Option<Diagnostic>> {
        self.grants.remove(name).await
    }
}
