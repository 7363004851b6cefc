//! The stack that the faults are tried on, and what an account must hold once it is applied.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::proxy::texts;
use crate::{Cloud, document};

/// Type, name and arguments. A resource comes after all that it refers to.
pub(super) type Resources = Vec<(&'static str, String, Value)>;

/// 50 resources. The roles have generated names and the same arguments, so that nothing but their order tells them apart.
pub(super) fn resources() -> Resources {
    let allow = |action: String| document(json!({"Effect": "Allow", "Action": action, "Resource": "*"}));
    let trust =
        |principal: Value| document(json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal}));
    let mut all = Resources::new();
    for n in 0..4 {
        let of = |kind: &str, attribute: &str| format!("${{aws_iam_{kind}.r{n}.{attribute}}}");
        let rows = [
            ("aws_iam_policy", json!({"name_prefix": "shared-", "policy": allow(format!("s3:Get{n}"))})),
            ("aws_iam_user", json!({"name": format!("user{n}"), "tags": {"n": n.to_string()}})),
            ("aws_iam_group", json!({"name": format!("group{n}")})),
            (
                "aws_iam_role",
                json!({"name_prefix": "app-", "assume_role_policy": trust(json!({"Service": "ec2.amazonaws.com"}))}),
            ),
            ("aws_iam_instance_profile", json!({"role": of("role", "name")})),
            ("aws_iam_role_policy", json!({"role": of("role", "name"), "policy": allow(format!("sqs:Get{n}"))})),
            (
                "aws_iam_user_policy",
                json!({"user": of("user", "name"), "name_prefix": "own-", "policy": allow(format!("sns:Get{n}"))}),
            ),
            (
                "aws_iam_group_policy",
                json!({"group": of("group", "name"), "name": "own", "policy": allow(format!("ec2:Get{n}"))}),
            ),
            ("aws_iam_user_group_membership", json!({"user": of("user", "name"), "groups": [of("group", "name")]})),
            (
                "aws_iam_role_policy_attachment",
                json!({"role": of("role", "name"), "policy_arn": "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"}),
            ),
            (
                "aws_iam_policy_attachment",
                json!({"name": format!("shared{n}"), "policy_arn": of("policy", "arn"), "roles": [of("role", "name")], "users": [of("user", "name")]}),
            ),
        ];
        all.extend(rows.map(|(kind, arguments)| (kind, format!("r{n}"), arguments)));
        let trusting = trust(json!({"AWS": [of("user", "arn"), of("role", "arn")]}));
        all.push((
            "aws_iam_role",
            format!("admin{n}"),
            json!({"name": format!("admin{n}"), "assume_role_policy": trusting}),
        ));
    }
    let listed = json!({"user_name": "${aws_iam_user.r0.name}", "policy_names": ["${aws_iam_user_policy.r0.name}"]});
    all.push(("aws_iam_user_policies_exclusive", "r0".to_owned(), listed));
    all.push((
        "aws_iam_group_membership",
        "all".to_owned(),
        json!({"name": "all", "group": "${aws_iam_group.r0.name}", "users": ["${aws_iam_user.r0.name}"]}),
    ));
    // That group's members are owned by the resource above.
    all.retain(|(kind, name, _)| (*kind, name.as_str()) != ("aws_iam_user_group_membership", "r0"));
    all.push((
        "aws_iam_user_policy_attachment",
        "r1".to_owned(),
        json!({"user": "${aws_iam_user.r1.name}", "policy_arn": "arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess"}),
    ));
    all
}

/// The stack as the text of a `.tf.json` file.
pub fn configuration() -> String {
    let mut types = Value::Object(Map::new());
    resources().into_iter().for_each(|(kind, name, arguments)| types[kind][name] = arguments);
    json!({"resource": types}).to_string()
}

/// Every object and link that these resources, each a type and its attributes, stand for.
pub(super) fn expected<'a>(state: impl Iterator<Item = (&'a str, &'a Value)>) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for (kind, attributes) in state {
        let text = |name: &str| attributes[name].as_str().unwrap_or_default();
        let each = |name: &str| {
            attributes[name].as_array().into_iter().flatten().filter_map(Value::as_str).collect::<Vec<_>>()
        };
        let holder = [text("user"), text("group"), text("role")].concat();
        all.extend(match kind.trim_start_matches("aws_iam_") {
            "user" | "group" | "role" | "policy" => vec![text("name").to_owned()],
            "instance_profile" => vec![text("name").to_owned(), format!("{holder} has {}", text("name"))],
            "user_policy" | "group_policy" | "role_policy" => vec![format!("{holder} has {}", text("name"))],
            "policy_attachment" => [each("users"), each("roles")]
                .concat()
                .iter()
                .map(|holder| format!("{holder} has {}", text("policy_arn")))
                .collect(),
            "user_group_membership" => each("groups").iter().map(|group| format!("{holder} has {group}")).collect(),
            "group_membership" => each("users").iter().map(|user| format!("{user} has {holder}")).collect(),
            other if other.ends_with("_policy_attachment") => vec![format!("{holder} has {}", text("policy_arn"))],
            _ => Vec::new(),
        });
    }
    all
}

/// Every object and link in the account.
pub(super) fn actual(cloud: &Cloud) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for entry in cloud.inventory() {
        let (kind, name) = entry.split_once(' ').expect("a kind and a name");
        let lists = match kind {
            "User" => vec![("ListGroupsForUser".to_owned(), "GroupName")],
            "Role" => vec![("ListInstanceProfilesForRole".to_owned(), "InstanceProfileName")],
            _ => Vec::new(),
        };
        let policies =
            [(format!("List{kind}Policies"), "member"), (format!("ListAttached{kind}Policies"), "PolicyArn")];
        for (action, tag) in
            lists.into_iter().chain(policies.into_iter().filter(|_| ["User", "Group", "Role"].contains(&kind)))
        {
            let held = texts(&cloud.iam(&action, &[(&format!("{kind}Name"), name)]), tag);
            all.extend(held.iter().map(|held| format!("{name} has {held}")));
        }
        all.insert(name.to_owned());
    }
    all
}
