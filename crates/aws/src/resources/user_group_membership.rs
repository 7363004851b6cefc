//! `aws_iam_user_group_membership`: some of the groups of one user.

use steadyiam_converge::driver;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Field, Object, Refresh, Result, StringSet};

use crate::fields::{self, ID};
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
        let groups = driver::members(client, refresh, GROUPS.name).await?;
        Ok(groups.map(|groups| Object::default().with(GROUPS, groups)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (user, groups) = id.split_once('/').filter(|_| !id.split('/').any(str::is_empty))?;
        let groups: StringSet = groups.split('/').map(str::to_owned).collect();
        Some(Object::default().with(ID, names::unique(None)).with(USER, user).with(GROUPS, groups))
    }
}
