//! `aws_iam_instance_profile`.

use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Field, Object, Plan, Refresh, Result};

use crate::fields::{self, ARN, CREATE_DATE, ID, NAME, PATH, UNIQUE_ID};
use crate::iam::{Holding, Kind, Subject, Tagged};
use crate::{Client, names, tags};

const ROLE: Field<String> = Field::new("role");

pub(super) struct InstanceProfile;

/// A profile holds one role, so the old one has to leave first.
async fn change_role(client: &Client, apply: &mut Apply, name: &str) -> Result<()> {
    let iam = client.iam()?;
    if let Some(old) = apply.prior().given(ROLE) {
        iam.release(Kind::Role.named(&old), &Holding::InProfile(name.to_owned())).await?;
    }
    apply.passed(ROLE, String::new());
    if let Some(new) = apply.planned().given(ROLE) {
        iam.add_role(name, &new).await?;
    }
    apply.wrote(ROLE);
    Ok(())
}

#[async_trait]
impl Resource<Client> for InstanceProfile {
    fn declaration(&self) -> Declaration {
        let mut attributes = vec![
            fields::id("The name."),
            ARN.computed("The ARN."),
            UNIQUE_ID.computed("IAM's unique id for the profile."),
            CREATE_DATE.computed("When it was created."),
            fields::path().replaces(),
            ROLE.optional("The name of the role in the profile."),
        ];
        attributes.extend(names::generatable(128).into_iter().chain(tags::attributes()));
        Declaration::new(
            "aws_iam_instance_profile",
            "An instance profile, which gives a role to EC2 instances.",
            attributes,
        )
        .named_by(&[NAME.name])
        .imported_by("NAME")
        .identified_by(Some(fields::in_account(&[NAME.name])))
    }

    fn plan(&self, client: &Client, plan: &mut Plan) {
        client.tags.plan(plan);
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = names::choose(apply);
        let created = client
            .iam()?
            .create_profile(&name, &apply.planned().get(PATH), &client.tags.for_create(apply.planned()))
            .await?;
        apply.created();
        apply.fill(ID, &name);
        apply.fill(ARN, created.arn);
        apply.fill(UNIQUE_ID, created.unique_id);
        apply.fill(CREATE_DATE, created.created);
        change_role(client, apply, &name).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let Some((profile, role)) = client.iam()?.profile(&refresh.prior.get(NAME)).await? else { return Ok(None) };
        let role = role.unwrap_or_default();
        let known = refresh.prior.get(ROLE);
        let result = names::named(&profile.name)
            .with(ID, &profile.name)
            .with(ARN, profile.arn)
            .with(UNIQUE_ID, profile.unique_id)
            .with(CREATE_DATE, profile.created)
            .with(PATH, profile.path)
            .with(ROLE, if role.eq_ignore_ascii_case(&known) { known } else { role });
        Ok(Some(client.tags.read(&refresh.prior, profile.tags, result)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = apply.prior().get(NAME);
        if apply.changes(ROLE) {
            change_role(client, apply, &name).await?;
        }
        tags::update(client.iam()?, &client.tags, apply, Tagged::Profile, &name).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = apply.prior().get(NAME);
        change_role(client, apply, &name).await?;
        client.delete(Subject::Profile(&name), &|_| false, "Plan again, so that the plan shows the role.").await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        names::importable(id)
    }
}
