//! The policies that a service gives to a new object. Nobody wrote one, so to overwrite it needs no warning.

use serde_json::json;
use steadyiam_catalog::{Grant, Home, Link};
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

/// Whether `text` is what the object of `grant` got when it was made. From AWS's guides; seen only on moto.
pub(crate) fn is_default(service: Service, grant: &Grant, text: &str) -> bool {
    let (Link::Document { on }, Ok(policy)) = (&grant.link, Policy::parse(text)) else { return false };
    let name = on.name.as_str();
    let candidates = match (service, &grant.scope.home, Arn::parse(name)) {
        (Service::Kms, Home::Account(account), _) => vec![json!({
            "Version": "2012-10-17", "Id": "key-default-1",
            "Statement": {
                "Sid": "Enable IAM User Permissions", "Effect": "Allow", "Principal": {"AWS": account},
                "Action": "kms:*", "Resource": "*",
            },
        })],
        // Older topics also have SNS:Receive.
        (Service::Sns, _, Some(topic)) => Vec::from([&[][..], &["SNS:Receive"]].map(|more| {
            let actions = [&OWNERS_ACTIONS[..], more].concat();
            json!({
                "Id": "__default_policy_ID",
                "Statement": {
                    "Sid": "__default_statement_ID", "Effect": "Allow", "Principal": {"AWS": "*"},
                    "Action": actions, "Resource": name,
                    "Condition": {"StringEquals": {"AWS:SourceOwner": topic.account}},
                },
            })
        })),
        _ => Vec::new(),
    };
    candidates.iter().filter_map(|one| Policy::parse(&one.to_string()).ok()).any(|one| same(&one, &policy, service))
}
