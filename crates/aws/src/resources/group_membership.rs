//! `aws_iam_group_membership`: all the members of one group.

use steadyiam_converge::ledger::Party;
use steadyiam_converge::ownership::{Links, reconcile_names};
use steadyiam_plugin::{Apply, Declaration, Field, Object, Refresh, Resource, Result, StringSet, async_trait};

use crate::Client;
use crate::fields::{self, ID, NAME};
use crate::ownership::Relation;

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
        let (own, set) = (
            refresh.prior.get(USERS),
            Relation::UsersOfGroup.seen_by(Party::default(), refresh.prior.get(GROUP), client),
        );
        Ok(set.links.list(&own).await?.map(|found| Object::default().with(USERS, set.unless_anothers(found, &own))))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, apply.planned().get(NAME));
        apply.wrote(NAME);
        reconcile_names(&[(&Relation::UsersOfGroup.of(apply.planned().get(GROUP), client, apply), USERS)], apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        reconcile_names(&[(&Relation::UsersOfGroup.of(apply.prior().get(GROUP), client, apply), USERS)], apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (group, name) = id.split_once('/').unwrap_or((id, id));
        (!group.is_empty() && !name.is_empty())
            .then(|| Object::default().with(GROUP, group).with(NAME, name).with(ID, name))
    }
}
