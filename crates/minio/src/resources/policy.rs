//! `minio_iam_policy` and `minio_iam_group_policy`: a canned policy. The second only names a group, and attaches nothing.

use steadyiam_converge::driver;
use steadyiam_plugin::{Change, Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Object, Refresh, Result};

use crate::Client;
use crate::admin::Grantee;
use crate::fields::{self, GROUP, ID, NAME, NAME_PREFIX, POLICY};
use crate::meanings::PolicyKind;

pub(super) struct Policy {
    pub(super) of_group: bool,
}

/// Warns that a `minio_iam_group_policy` attaches nothing. To attach it would give the group's members access that
/// stock never gave them.
pub(super) async fn warn_unless_attached(client: &Client, change: Change<'_>) -> Option<Diagnostic> {
    let planned = change.planned.filter(|planned| !planned.value(GROUP.name).is_null())?;
    if let (Some(group), Some(name), Ok(server)) = (planned.given(GROUP), planned.given(NAME), client.server())
        && server.attached(Grantee::Group, &group).await.ok().flatten().is_some_and(|policies| policies.contains(&name))
    {
        return None;
    }
    let detail = "As in aminueza/minio, this resource only writes the policy. To give it to the group, add a minio_iam_group_policy_attachment.";
    Some(Diagnostic::warning(format!("{} does not attach its policy", change.subject), detail))
}

#[async_trait]
impl Resource<Client> for Policy {
    fn declaration(&self) -> Declaration {
        let no_comma = |name: &str| name.contains(',').then(|| "must not have a comma".to_owned());
        let mut attributes = vec![
            fields::id(if self.of_group { "The group and the name, joined by a colon." } else { "The name." }),
            NAME.optional_computed("The name. If it is not set, one is generated, once.")
                .replaces()
                .conflicts_with(NAME_PREFIX)
                .each_text(no_comma),
            NAME_PREFIX.optional("The start of a generated name.").replaces().each_text(no_comma).only_in_state(),
            POLICY.required("The policy document.").means(PolicyKind::Canned),
        ];
        if !self.of_group {
            return Declaration::new("minio_iam_policy", "A canned policy.", attributes)
                .named_by(&[NAME.name])
                .imported_by("NAME");
        }
        attributes.push(GROUP.required("A group, which is only part of the id.").replaces().only_in_state());
        Declaration::new("minio_iam_group_policy", "A canned policy. It is not attached to the group.", attributes)
            .named_by(&[GROUP.name, NAME.name])
            .imported_by("GROUP:NAME")
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = apply.planned().get(NAME);
        apply.fill(ID, if self.of_group { format!("{}:{name}", apply.planned().get(GROUP)) } else { name });
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        Ok(client
            .server()?
            .policy(&refresh.prior.get(NAME))
            .await?
            .map(|document| Object::default().with(POLICY, document)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        if !self.of_group {
            return fields::imported(NAME, id);
        }
        let (group, name) = id.split_once(':').filter(|(group, name)| !group.is_empty() && !name.is_empty())?;
        Some(Object::default().with(ID, id).with(GROUP, group).with(NAME, name))
    }
}
