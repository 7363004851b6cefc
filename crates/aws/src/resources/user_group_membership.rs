//! `aws_iam_user_group_membership`: some of the groups of one user.

use steadyiam_converge::ownership::{reconcile_names, spelled_like};
use steadyiam_plugin::{Apply, Declaration, Field, Object, Refresh, Resource, Result, StringSet, async_trait};

use crate::fields::{self, ID};
use crate::iam::Tolerant;
use crate::ownership::Relation;
use crate::{Client, names};

const USER: Field<String> = Field::new("user");
const GROUPS: Field<StringSet> = Field::new("groups");

pub(super) struct UserGroupMembership;

#[async_trait]
impl Resource<Client> for UserGroupMembership {
    fn declaration(&self) -> Declaration {
        let attributes = vec![
            fields::id("A generated id."),
            USER.required("The name of the user.").replaces(),
            GROUPS.required("The names of the groups. The user's other groups are left alone."),
        ];
        Declaration::new("aws_iam_user_group_membership", "Puts a user into groups.", attributes)
            .named_by(&[USER.name])
            .imported_by("USER/GROUP1/GROUP2")
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, names::unique(None));
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let (ours, all) = (refresh.prior.get(GROUPS), client.iam()?.groups_of(&refresh.prior.get(USER)).await.found()?);
        Ok(all.map(|all| Object::default().with(GROUPS, &spelled_like(all, &ours) & &ours)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        reconcile_names(&[(&Relation::GroupsOfUser.of(apply.planned().get(USER), client, apply), GROUPS)], apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        reconcile_names(&[(&Relation::GroupsOfUser.of(apply.prior().get(USER), client, apply), GROUPS)], apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (user, groups) = id.split_once('/').filter(|_| !id.split('/').any(str::is_empty))?;
        let groups: StringSet = groups.split('/').map(str::to_owned).collect();
        Some(Object::default().with(ID, names::unique(None)).with(USER, user).with(GROUPS, groups))
    }
}
