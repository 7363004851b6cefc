//! The policies that a service gives to a new object. Nobody wrote one, so to overwrite it needs no warning.

use serde_json::json;
use steadyiam_catalog::{DEFAULT_KEY_SID, Grant, Home, Link, default_key_statement};
use steadyiam_policy::{Arn, Policy, Service, same};

const OWNERS_ACTIONS: [&str; 8] = [
    "SNS:GetTopicAttributes",
    "SNS:SetTopicAttributes",
    "SNS:AddPermission",
    "SNS:RemovePermission",
    "SNS:DeleteTopic",
    "SNS:Subscribe",
    "SNS:ListSubscriptionsByTopic",
    "SNS:Publish",
];

/// `root` is the account, or its root ARN. `id` is the policy's.
fn of_key(id: &str, root: &str) -> String {
    let statement = default_key_statement(Some(DEFAULT_KEY_SID), root);
    json!({"Version": "2012-10-17", "Id": id, "Statement": [statement]}).to_string()
}

fn of_topic(arn: &str, more_actions: &[&str]) -> String {
    let statement = json!({
        "Sid": "__default_statement_ID", "Effect": "Allow", "Principal": {"AWS": "*"},
        "Action": ([&OWNERS_ACTIONS[..], more_actions].concat()), "Resource": arn,
        "Condition": {"StringEquals": {"AWS:SourceOwner": Arn::parse(arn).map(|topic| topic.account)}},
    });
    json!({"Version": "2008-10-17", "Id": "__default_policy_ID", "Statement": [statement]}).to_string()
}

/// As stock's destroy writes it.
pub fn default_key_policy(partition: &str, account: &str) -> String {
    of_key("default", &format!("arn:{partition}:iam::{account}:root"))
}

/// As stock's destroy writes it. Newer topics are made without `SNS:Receive`.
pub fn default_topic_policy(arn: &str) -> String {
    of_topic(arn, &["SNS:Receive"])
}

/// Whether `text` is what the object of `grant` got when it was made, or from a destroy. From AWS's guides; seen only on moto.
pub(crate) fn is_default(service: Service, grant: &Grant, text: &str) -> bool {
    let (Link::Document { on }, Ok(policy)) = (&grant.link, Policy::parse(text)) else { return false };
    let name = on.name.as_str();
    let candidates = match (service, &grant.scope.home) {
        (Service::Kms, Home::Account(account)) => ["key-default-1", "default"].map(|id| of_key(id, account)),
        (Service::Sns, _) => [of_topic(name, &[]), default_topic_policy(name)],
        _ => return false,
    };
    candidates.iter().filter_map(|one| Policy::parse(one).ok()).any(|one| same(&one, &policy, service))
}
