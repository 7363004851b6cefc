//! The data source `aws_iam_policy`.

use steadyiam_plugin::{DataSource, async_trait};
use steadyiam_terraform::{Declaration, Diagnostic, Field, Object, Result};

use crate::Client;
use crate::arn::must_be_arn;
use crate::fields::{self, ARN, ATTACHMENT_COUNT, DESCRIPTION, ID, NAME, PATH, POLICY, POLICY_ID};
use crate::iam::{Iam, ManagedPolicy};
use crate::tags::TAGS;

const PATH_PREFIX: Field<String> = Field::new("path_prefix");

pub(super) struct PolicyLookup;

/// The ARN of the one policy that `name` and `path_prefix` match. `None` if none does.
async fn search(iam: &Iam, config: &Object) -> Result<Option<String>> {
    let name = config.given(NAME);
    let all = iam.policies(config.given(PATH_PREFIX)).await?.into_iter();
    let mut arns: Vec<String> =
        all.filter(|policy| name.as_ref().is_none_or(|name| *name == policy.name)).map(|policy| policy.arn).collect();
    match arns.len() {
        0 | 1 => Ok(arns.pop()),
        count => Err(Diagnostic::error(
            format!("{count} policies match {}", sought(config)),
            "Narrow the search, or give arn.",
        )),
    }
}

fn sought(config: &Object) -> String {
    format!("name {:?} and path_prefix {:?}", config.get(NAME), config.get(PATH_PREFIX))
}

async fn find(iam: &Iam, config: &Object) -> Result<Option<(ManagedPolicy, String)>> {
    match config.given(ARN) {
        Some(arn) => iam.policy(&arn).await,
        None => match search(iam, config).await? {
            Some(arn) => iam.policy(&arn).await,
            None => Ok(None),
        },
    }
}

fn missing(config: &Object) -> Diagnostic {
    match config.given(ARN) {
        Some(arn) => {
            Diagnostic::error(format!("There is no policy {arn:?}"), "Check the ARN, with its path and partition.")
        }
        None => {
            Diagnostic::error(format!("No policy matches {}", sought(config)), "Check them and the provider's account.")
        }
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
        // As in stock, a policy that is missing may be new. AWS's own never are.
        let may_be_new = !config.get(ARN).contains(":iam::aws:policy/");
        let mut pauses = iam.settle().pauses();
        let mut found = find(iam, config).await?;
        while found.is_none() && may_be_new && pauses.within(iam.settle().propagation()).await {
            found = find(&iam.directly(), config).await?;
        }
        let (policy, document) = found.ok_or_else(|| missing(config))?;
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
