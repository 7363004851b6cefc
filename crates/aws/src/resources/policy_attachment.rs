//! `aws_iam_policy_attachment`: everyone that one managed policy is attached to.

use steadyiam_converge::driver;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Object, Plan, Refresh, Result};

use crate::Client;
use crate::arn::must_be_arn;
use crate::fields::{self, ID, NAME, POLICY_ARN};
use crate::iam::Kind;
use steadyiam_policy::Arn;

pub(super) struct PolicyAttachment;

#[async_trait]
impl Resource<Client> for PolicyAttachment {
    fn declaration(&self) -> Declaration {
        let mut attributes = vec![
            fields::id("The same as name.").follows(NAME),
            // Stock replaces the resource for a new name, which detaches everyone for a moment.
            NAME.required("A label. IAM does not store it.").only_in_state(),
            POLICY_ARN.required("The policy.").replaces().each_text(must_be_arn),
        ];
        attributes
            .extend(Kind::ALL.map(|kind| kind.plural_field().optional(format!("The names of the {}s.", kind.word()))));
        let description = "Owns all attachments of a managed policy. Under `run`, several can own them together.";
        Declaration::new("aws_iam_policy_attachment", description, attributes)
            .named_by(&[NAME.name])
            .imported_by("POLICY_ARN or NAME/POLICY_ARN")
    }

    fn plan(&self, _: &Client, plan: &mut Plan) {
        if Kind::ALL.iter().all(|kind| plan.config.value(kind.plural_field().name).is_null()) {
            plan.diagnostics.push(Diagnostic::error("Nobody to attach the policy to", "Set users, groups or roles."));
        }
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let mut result = Object::default();
        for field in Kind::ALL.map(Kind::plural_field) {
            let Some(names) = driver::members(client, refresh, field.name).await? else { return Ok(None) };
            result.set(field, names);
        }
        Ok(Some(result))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, apply.planned().get(NAME));
        apply.wrote(NAME);
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    /// An id without a name gives the resource the policy's name.
    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let named = id.find("/arn:").map(|at| (&id[..at], &id[at + 1..]));
        let (name, arn) = named.or_else(|| Some((id.rsplit_once('/')?.1, id))).filter(|(name, _)| !name.is_empty())?;
        Arn::parse(arn).map(|_| Object::default().with(ID, name).with(NAME, name).with(POLICY_ARN, arn))
    }
}
