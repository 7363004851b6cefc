//! `aws_iam_policy`: a managed policy.

use std::time::Duration;

use steadyiam_converge::{PolicyText, for_sending};
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_policy::{Quota, Service};
use steadyiam_terraform::{Apply, Declaration, Field, Identity, Object, Plan, Refresh, Result};

use crate::fields::{self, ARN, ATTACHMENT_COUNT, CREATE_DATE, DESCRIPTION, ID, NAME, PATH, POLICY, POLICY_ID};
use crate::iam::{NewPolicy, Tagged};
use crate::{Client, names, tags};
use steadyiam_policy::Arn;

const DELAY: Field<i64> = Field::new("delay_after_policy_creation_in_ms");

pub(super) struct Policy;

#[async_trait]
impl Resource<Client> for Policy {
    fn declaration(&self) -> Declaration {
        let mut attributes = vec![
            fields::id("The ARN."),
            ARN.computed("The ARN."),
            POLICY_ID.computed("IAM's unique id for the policy."),
            ATTACHMENT_COUNT.computed("How many users, groups and roles have it attached."),
            fields::path().replaces(),
            DESCRIPTION.defaulting("", "A description. IAM cannot change it.").replaces(),
            POLICY
                .required("The policy document.")
                .means(PolicyText::on(Service::Identity).within(Quota::MANAGED_POLICY)),
            DELAY
                .optional("How long a new version waits before it becomes the default.")
                .between(0, i64::MAX)
                .only_in_state(),
        ];
        attributes.extend(names::generatable(128).into_iter().chain(tags::attributes()));
        Declaration::new(
            "aws_iam_policy",
            "A managed policy. When it has five versions, an update deletes the oldest.",
            attributes,
        )
        .named_by(&[NAME.name])
        .imported_by("ARN")
        .identified_by(Some(Identity { attributes: vec![ARN.name], ..Identity::default() }))
    }

    fn plan(&self, client: &Client, plan: &mut Plan) {
        client.tags.plan(plan);
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let new = NewPolicy {
            name: names::choose(apply),
            path: apply.planned().get(PATH),
            description: apply.planned().given(DESCRIPTION),
            document: for_sending(&apply.config().get(POLICY)),
            tags: client.tags.for_create(apply.planned()),
        };
        let created = client.iam()?.create_policy(&new).await?;
        apply.fill(ID, &created.arn);
        apply.fill(ARN, created.arn);
        apply.fill(POLICY_ID, created.policy_id);
        apply.fill(ATTACHMENT_COUNT, created.attachment_count);
        Ok(())
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let Some((policy, document)) = client.iam()?.policy(&refresh.prior.get(ARN)).await? else { return Ok(None) };
        let result = names::named(&policy.name)
            .with(ID, &policy.arn)
            .with(ARN, policy.arn)
            .with(POLICY_ID, policy.policy_id)
            .with(ATTACHMENT_COUNT, policy.attachment_count)
            .with(PATH, policy.path)
            .with(DESCRIPTION, policy.description)
            .with(CREATE_DATE, policy.created)
            .with(POLICY, document);
        Ok(Some(client.tags.read(&refresh.prior, policy.tags, result)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let arn = apply.prior().get(ARN);
        if apply.changes(POLICY) {
            let delay =
                apply.planned().given(DELAY).map(|milliseconds| Duration::from_millis(milliseconds.unsigned_abs()));
            client.iam()?.publish(&arn, &for_sending(&apply.config().get(POLICY)), delay).await?;
            apply.wrote(POLICY);
        }
        tags::update(client.iam()?, &client.tags, apply, Tagged::Policy, &arn).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        client.delete_policy(&apply.prior().get(ARN)).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        Arn::parse(id).map(|_| Object::default().with(ARN, id))
    }
}
