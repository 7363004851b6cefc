//! The data source `aws_iam_policy`.

use steadyiam_plugin::{DataSource, async_trait};
use steadyiam_terraform::{Declaration, Diagnostic, Field, Object, Result};

use crate::Client;
use crate::arn::must_be_arn;
use crate::fields::{self, ARN, ATTACHMENT_COUNT, DESCRIPTION, ID, NAME, PATH, POLICY, POLICY_ID};
use crate::iam::Iam;
use crate::tags::TAGS;

const PATH_PREFIX: Field<String> = Field::new("path_prefix");

pub(super) struct PolicyLookup;

async fn search(iam: &Iam, config: &Object) -> Result<String> {
    let name = config.given(NAME);
    let all = iam.policies(config.given(PATH_PREFIX)).await?.into_iter();
    let mut arns: Vec<String> =
        all.filter(|policy| name.as_ref().is_none_or(|name| *name == policy.name)).map(|policy| policy.arn).collect();
    let sought = format!("name {:?} and path_prefix {:?}", config.get(NAME), config.get(PATH_PREFIX));
    match arns.len() {
        1 => Ok(arns.remove(0)),
        0 => Err(Diagnostic::error(format!("No policy matches {sought}"), "Check them and the provider's account.")),
        count => Err(Diagnostic::error(format!("{count} policies match {sought}"), "Narrow the search, or give arn.")),
    }
}

#[async_trait]
impl DataSource<Client> for PolicyLookup {
    fn declaration(&self) -> Declaration {
        let attributes = vec![
            fields::id("The ARN."),
            ARN.optional_computed("The ARN. Without it, every policy is listed to find the one.")
                .each_text(must_be_arn)
                .conflicts_with(NAME)
                .conflicts_with(PATH_PREFIX),
            NAME.optional_computed("The name to search for."),
            PATH_PREFIX.optional("The start of the paths to search in."),
            PATH.computed("The path."),
            DESCRIPTION.computed("The description."),
            POLICY.computed("The document of the default version."),
            POLICY_ID.computed("IAM's unique id for it."),
            ATTACHMENT_COUNT.computed("How many users, groups and roles have it attached."),
            TAGS.optional_computed("Its tags."),
        ];
        Declaration::new("aws_iam_policy", "Looks up a managed policy.", attributes)
    }

    async fn read(&self, client: &Client, config: &Object, _: &mut Vec<Diagnostic>) -> Result<Object> {
        let iam = client.iam()?;
        let arn = match config.given(ARN) {
            Some(arn) => arn,
            None => search(iam, config).await?,
        };
        let missing =
            || Diagnostic::error(format!("There is no policy {arn:?}"), "Check the ARN, with its path and partition.");
        let (policy, document) = iam.policy(&arn).await?.ok_or_else(missing)?;
        Ok(Object::default()
            .with(ID, &policy.arn)
            .with(ARN, policy.arn)
            .with(NAME, policy.name)
            .with(PATH, policy.path)
            .with(DESCRIPTION, policy.description)
            .with(POLICY, document)
            .with(POLICY_ID, policy.policy_id)
            .with(ATTACHMENT_COUNT, policy.attachment_count)
            .with(TAGS, client.tags.visible(policy.tags)))
    }
}
