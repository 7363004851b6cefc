//! The `_exclusive` resources: the whole of one set of a user, group or role. Destroying one leaves the set as it is.

use steadyiam_converge::driver;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Field, Object, Refresh, Result, StringSet};

use crate::arn::must_be_arn;
use crate::fields::{GROUP_NAMES, POLICY_ARNS, POLICY_NAMES};
use crate::iam::Kind;
use crate::{Client, names};

pub(super) struct Exclusive {
    kind: Kind,
    members: Field<StringSet>,
    /// As the type's name has it.
    what: &'static str,
}

impl Exclusive {
    pub(super) fn inline_policies(kind: Kind) -> Self {
        Self { kind, members: POLICY_NAMES, what: "policies" }
    }

    pub(super) fn attachments(kind: Kind) -> Self {
        Self { kind, members: POLICY_ARNS, what: "policy_attachments" }
    }

    pub(super) fn groups() -> Self {
        Self { kind: Kind::User, members: GROUP_NAMES, what: "group_memberships" }
    }
}

#[async_trait]
impl Resource<Client> for Exclusive {
    fn declaration(&self) -> Declaration {
        let word = self.kind.word();
        let owner = self.kind.name_field();
        let members = self.members.required("The whole set. Anything else shows as drift, and is removed.");
        let members = if self.members.name == POLICY_ARNS.name { members.each_text(must_be_arn) } else { members };
        let what = if self.members.name == POLICY_NAMES.name {
            "inline policies".to_owned()
        } else {
            self.what.replace('_', " ")
        };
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
        driver::write(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let found = driver::members(client, refresh, self.members.name).await?;
        Ok(found.map(|found| Object::default().with(self.members, found)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        names::importable(id).map(|_| Object::default().with(self.kind.name_field(), id))
    }
}
