//! The data sources `minio_iam_user`, `minio_iam_group` and `minio_iam_policy`.

use steadyiam_plugin::{DataSource, async_trait};
use steadyiam_terraform::{Declaration, Diagnostic, Field, Object, Result, StringMap};

use crate::Client;
use crate::admin::Grantee;
use crate::fields::{self, ID, NAME, POLICY, STATUS, TAGS};

const POLICY_NAMES: Field<Vec<String>> = Field::new("policy_names");
const MEMBER_OF: Field<Vec<String>> = Field::new("member_of_groups");
const MEMBERS: Field<Vec<String>> = Field::new("members");

#[derive(Clone, Copy)]
pub(super) enum Lookup {
    User,
    Group,
    Policy,
}

impl Lookup {
    fn word(self) -> &'static str {
        ["user", "group", "policy"][self as usize]
    }
}

/// The server's order changes from read to read.
fn sorted(names: Option<Vec<String>>) -> Vec<String> {
    let mut names = names.unwrap_or_default();
    names.sort();
    names
}

#[async_trait]
impl DataSource<Client> for Lookup {
    fn declaration(&self) -> Declaration {
        let status = STATUS.computed("enabled or disabled.");
        let own = match self {
            Self::User => vec![
                status,
                POLICY_NAMES.computed("Its own policies."),
                MEMBER_OF.computed("Its groups."),
                TAGS.computed("Always empty."),
            ],
            Self::Group => vec![
                status,
                POLICY.computed("Its policies' names, joined by commas."),
                MEMBERS.computed("Its members."),
            ],
            Self::Policy => vec![POLICY.computed("The document, with its lists sorted.")],
        };
        let word = self.word();
        let shared = vec![fields::id("The name."), NAME.required("The name.")];
        Declaration::new(format!("minio_iam_{word}"), format!("Looks up a {word} by name."), [shared, own].concat())
    }

    async fn read(&self, client: &Client, config: &Object, _: &mut Vec<Diagnostic>) -> Result<Object> {
        let server = client.server()?;
        let name = config.get(NAME);
        let result = Object::default().with(ID, &name).with(TAGS, StringMap::new());
        let found = match self {
            Self::User => (server.user(&name).await?).map(|user| {
                result
                    .with(POLICY_NAMES, sorted(Some(user.policies())))
                    .with(MEMBER_OF, sorted(user.member_of))
                    .with(STATUS, user.status)
            }),
            Self::Group => (server.group(&name).await?.zip(server.attached(Grantee::Group, &name).await?)).map(
                |(group, policies)| {
                    result
                        .with(POLICY, sorted(Some(policies)).join(","))
                        .with(MEMBERS, sorted(group.members))
                        .with(STATUS, group.status)
                },
            ),
            Self::Policy => {
                server.policy(&name).await?.map(|document| result.with(POLICY, with_sorted_lists(&document)))
            }
        };
        found.ok_or_else(|| {
            Diagnostic::error(
                format!("There is no {} {name:?}", self.word()),
                "Check the name and the provider's server.",
            )
        })
    }
}

/// Sorts each list of values, so that what uses the text does not change with every read.
fn with_sorted_lists(document: &str) -> String {
    fn sort(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Array(items) if items.iter().all(|item| !item.is_object()) => {
                items.sort_by_key(ToString::to_string)
            }
            serde_json::Value::Array(items) => items.iter_mut().for_each(sort),
            serde_json::Value::Object(members) => members.values_mut().for_each(sort),
            _ => {}
        }
    }
    let Ok(mut json) = serde_json::from_str(document) else { return document.to_owned() };
    sort(&mut json);
    json.to_string()
}
