//! `aws_iam_group_membership`: all the members of one group.

use steadyiam_converge::driver;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Field, Object, Refresh, Result, StringSet};

use crate::Client;
use crate::fields::{self, ID, NAME};

const GROUP: Field<String> = Field::new("group");
const USERS: Field<StringSet> = Field::new("users");

pub(super) struct GroupMembership;

#[async_trait]
impl Resource<Client> for GroupMembership {
    fn declaration(&self) -> Declaration {
        let attributes = vec![
            fields::id("The same as name.").follows(NAME),
            // Stock replaces the resource for a new name, which takes every member out for a moment.
            NAME.required("A label. IAM does not store it.").only_in_state(),
            GROUP.required("The name of the group.").replaces(),
            USERS.required("The names of the members. Any other shows as drift and is removed, unless another resource holds it under `run`."),
        ];
        Declaration::new("aws_iam_group_membership", "Owns the members of a group.", attributes)
            .named_by(&[GROUP.name])
            .imported_by("GROUP or GROUP/NAME")
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let users = driver::members(client, refresh, USERS.name).await?;
        Ok(users.map(|users| Object::default().with(USERS, users)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, apply.planned().get(NAME));
        apply.wrote(NAME);
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (group, name) = id.split_once('/').unwrap_or((id, id));
        (!group.is_empty() && !name.is_empty())
            .then(|| Object::default().with(GROUP, group).with(NAME, name).with(ID, name))
    }
}
