//! `aws_iam_group_membership`: all the members of one group.

use steadyiam_converge::ownership::{reconcile_names, spelled_like};
use steadyiam_plugin::{Apply, Declaration, Field, Object, Refresh, Resource, Result, StringSet, async_trait};

use super::sets::Relation;
use crate::Client;
use crate::fields::{self, ID, NAME};
use crate::iam::Tolerant;

const GROUP: Field<String> = Field::new("group");
const USERS: Field<StringSet> = Field::new("users");

pub(super) struct GroupMembership;

#[async_trait]
impl Resource<Client> for GroupMembership {
    fn declaration(&self) -> Declaration {
        let attributes = vec![
            fields::id("The same as name.").follows(NAME),
            // Stock replaces the resource for a new name, which takes every member out for a moment.
            NAME.required("A label. IAM does not store it."),
            GROUP.required("The name of the group.").replaces(),
            USERS.required("The names of the members. Any other member shows as drift, and is removed."),
        ];
        Declaration::new("aws_iam_group_membership", "Owns the members of a group.", attributes)
            .named_by(&[GROUP.name])
            .imported_by("GROUP or GROUP/NAME")
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        // It is not recorded on failure: replacing a tainted one would first remove the members that it did add.
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let members = client.iam()?.members(&refresh.prior.get(GROUP)).await.found()?;
        let names =
            members.map(|members| spelled_like(members.into_iter().map(|user| user.name), &refresh.prior.get(USERS)));
        Ok(names.map(|names| Object::default().with(USERS, names)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, apply.planned().get(NAME));
        apply.wrote(NAME);
        reconcile_names(&Relation::UsersOfGroup.of(apply.planned().get(GROUP), client.iam()?), apply, USERS).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        reconcile_names(&Relation::UsersOfGroup.of(apply.prior().get(GROUP), client.iam()?), apply, USERS).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (group, name) = id.split_once('/').unwrap_or((id, id));
        (!group.is_empty() && !name.is_empty())
            .then(|| Object::default().with(GROUP, group).with(NAME, name).with(ID, name))
    }
}
