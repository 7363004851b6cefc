//! `minio_iam_group`.

use steadyiam_catalog::ObjectKind::{MinioGroup, MinioUser};
use steadyiam_catalog::{Grant, Link, Relation, Tie};
use steadyiam_converge::proof::unaccounted_grants;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Field, Object, Refresh, Result};

use crate::Client;
use crate::fields::{self, FORCE_DESTROY, GROUP_NAME, ID, NAME};

const DISABLE_GROUP: Field<bool> = Field::new("disable_group");

pub(super) struct Group;

#[async_trait]
impl Resource<Client> for Group {
    fn declaration(&self) -> Declaration {
        let attributes = vec![
            fields::id("The name."),
            NAME.required("The name. MinIO cannot rename a group, so a change replaces it.")
                .replaces()
                .each_text(fields::name_rule),
            GROUP_NAME.computed("The name."),
            DISABLE_GROUP.defaulting(false, "Its policies then give its members nothing."),
            FORCE_DESTROY.defaulting(false, "On destroy, take its members out first.").only_in_state(),
        ];
        Declaration::new("minio_iam_group", "A group.", attributes).named_by(&[NAME.name]).imported_by("NAME")
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let name = apply.planned().get(NAME);
        // Adding a member creates a group, so one that is there may be this stack's own doing.
        let is_coming =
            |grant: &Grant| matches!(grant.link, Link::Member { .. }) && client.connection.is_being_added(grant);
        if !unaccounted_grants(client, &client.connection.object(MinioGroup, &name)).await?.iter().all(is_coming) {
            return Err(super::already_exists(&format!("group {name:?}")));
        }
        server.create_group(&name).await?;
        apply.created();
        apply.fill(ID, &name);
        apply.fill(GROUP_NAME, &name);
        self.update(client, apply).await
    }

    /// Reads by the id and not by `name`, since stock stores a new name without renaming anything.
    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let name = refresh.prior.get(ID);
        let group = client.server()?.group(&name).await?;
        Ok(group.map(|group| {
            Object::default().with(NAME, &name).with(GROUP_NAME, name).with(DISABLE_GROUP, group.is_disabled())
        }))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        if apply.changes(DISABLE_GROUP) {
            client.server()?.disable_group(&apply.planned().get(ID), apply.planned().get(DISABLE_GROUP)).await?;
        }
        Ok(())
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let name = apply.prior().get(ID);
        let set = Relation::UsersOfGroup(MinioGroup, MinioUser).of(&name, client.connection.site().scope());
        let members = server.group(&name).await?.and_then(|group| group.members).unwrap_or_default();
        let may_take = |member: &str| client.connection.may_take(&Tie::Grant(set.grant(member)), &set.owner_id());
        let stays = |member: &&String| !apply.prior().get(FORCE_DESTROY) && !may_take(member);
        if let Some(member) = members.iter().find(stays) {
            let detail = format!(
                "It still has members, such as {member:?}. Take them out, or apply force_destroy = true first."
            );
            return Err(Diagnostic::error(format!("Cannot delete group {name:?}"), detail));
        }
        for member in &members {
            server.leave(member, &name).await?;
            client.connection.removed(&set.grant(member));
        }
        Ok(server.remove_group(&name).await?)
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        fields::imported(NAME, id)
    }
}
