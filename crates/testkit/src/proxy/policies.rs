//! The objects beside IAM that have one policy: which call is about which, and making and reading them by hand.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::call::{Call, Reply};
use super::xml;

/// An object, by the name that its service's calls take.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Bucket(String),
    Key(String),
    Queue(String),
    Topic(String),
    Ecr(String),
    Secret(String),
    /// A CodeArtifact domain or repository. A repository's name is `DOMAIN/REPOSITORY`.
    Artifacts(String),
}

/// What a call does to an object's policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    /// The policy's text, which is empty for a deletion.
    Write(String),
}

pub(super) fn query_of(call: &Call) -> HashMap<String, String> {
    form_urlencoded::parse(call.uri.query().unwrap_or_default().as_bytes()).into_owned().collect()
}

impl Owner {
    pub(super) fn of(call: &Call) -> Option<(Self, Access)> {
        let (body, query) = (serde_json::from_slice::<Value>(&call.body).unwrap_or_default(), query_of(call));
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (owner, written) = match (call.service.as_str(), call.action.as_str()) {
            ("s3", _) if query.contains_key("policy") => {
                let bucket = call.uri.path().trim_matches('/').to_owned();
                (Self::Bucket(bucket), String::from_utf8_lossy(&call.body).into_owned())
            }
            ("kms", "GetKeyPolicy" | "PutKeyPolicy") => {
                (Self::Key(text(&body["KeyId"]).rsplit('/').next()?.to_owned()), text(&body["Policy"]))
            }
            ("sqs", action)
                if action == "GetQueueAttributes"
                    || (action == "SetQueueAttributes" && body["Attributes"]["Policy"].is_string()) =>
            {
                (Self::Queue(text(&body["QueueUrl"])), text(&body["Attributes"]["Policy"]))
            }
            ("sns", action) if action == "GetTopicAttributes" || call.param("AttributeName") == "Policy" => {
                (Self::Topic(call.param("TopicArn").to_owned()), call.param("AttributeValue").to_owned())
            }
            ("ecr", action) if action.ends_with("RepositoryPolicy") => {
                (Self::Ecr(text(&body["repositoryName"])), text(&body["policyText"]))
            }
            ("secretsmanager", "GetResourcePolicy" | "PutResourcePolicy" | "DeleteResourcePolicy") => {
                (Self::Secret(text(&body["SecretId"])), text(&body["ResourcePolicy"]))
            }
            ("codeartifact", _) => {
                let domain = query.get("domain").cloned().unwrap_or_else(|| text(&body["domain"]));
                let name =
                    query.get("repository").map_or(domain.clone(), |repository| format!("{domain}/{repository}"));
                (Self::Artifacts(name), text(&body["policyDocument"]))
            }
            _ => return None,
        };
        Some((owner, if call.is_read() { Access::Read } else { Access::Write(written) }))
    }

    /// The call that does `access`, for `account` in `region`.
    pub(super) fn call(&self, access: &Access, account: &str, region: &str) -> Call {
        let text = if let Access::Write(text) = access { Some(text.as_str()) } else { None };
        let pick = |[read, delete, put]: [&'static str; 3]| {
            text.map_or(read, |text| if text.is_empty() { delete } else { put })
        };
        let place = (account, region);
        match self {
            Self::Bucket(name) => Call::by_hand(
                place,
                "s3",
                (pick(["GET", "DELETE", "PUT"]), &format!("/{name}?policy")),
                &[],
                text.unwrap_or_default(),
            ),
            Self::Key(id) => {
                let action = pick(["TrentService.GetKeyPolicy", "", "TrentService.PutKeyPolicy"]);
                Call::json_by_hand(place, "kms", action, &json!({"KeyId": id, "PolicyName": "default", "Policy": text}))
            }
            Self::Queue(url) => {
                let action =
                    if text.is_some() { "AmazonSQS.SetQueueAttributes" } else { "AmazonSQS.GetQueueAttributes" };
                Call::json_by_hand(
                    place,
                    "sqs",
                    action,
                    &json!({"QueueUrl": url, "AttributeNames": ["All"], "Attributes": {"Policy": text}}),
                )
            }
            Self::Topic(arn) => match text {
                Some(text) => Call::form_by_hand(
                    place,
                    "sns",
                    &[
                        ("Action", "SetTopicAttributes"),
                        ("TopicArn", arn),
                        ("AttributeName", "Policy"),
                        ("AttributeValue", text),
                    ],
                ),
                None => Call::form_by_hand(place, "sns", &[("Action", "GetTopicAttributes"), ("TopicArn", arn)]),
            },
            Self::Ecr(name) => {
                let action =
                    format!("AmazonEC2ContainerRegistry_V20150921.{}RepositoryPolicy", pick(["Get", "Delete", "Set"]));
                Call::json_by_hand(place, "ecr", &action, &json!({"repositoryName": name, "policyText": text}))
            }
            Self::Secret(arn) => {
                let action = format!("secretsmanager.{}ResourcePolicy", pick(["Get", "Delete", "Put"]));
                Call::json_by_hand(place, "secretsmanager", &action, &json!({"SecretId": arn, "ResourcePolicy": text}))
            }
            Self::Artifacts(name) => {
                let path = match name.split_once('/') {
                    Some((domain, repository)) => {
                        let end = pick(["policy", "policies", "policy"]);
                        format!("/v1/repository/permissions/{end}?domain={domain}&repository={repository}")
                    }
                    None => format!("/v1/domain/permissions/policy?domain={name}"),
                };
                Call::by_hand(
                    place,
                    "codeartifact",
                    (pick(["GET", "DELETE", "PUT"]), &path),
                    &[],
                    &json!({"policyDocument": text}).to_string(),
                )
            }
        }
    }

    /// The policy in the reply to a read.
    pub(super) fn policy_in(&self, reply: &Reply) -> Option<Value> {
        let body: Value = serde_json::from_str(&reply.body).unwrap_or_default();
        let pointer = match self {
            _ if !reply.is_ok() => return None,
            Self::Bucket(_) => return Some(body),
            Self::Topic(_) => {
                let mut values = xml::texts(&reply.body, "value").into_iter().filter(|text| text.contains("Statement"));
                return serde_json::from_str(&xml::unescape(&values.next()?)).ok();
            }
            Self::Key(_) => "/Policy",
            Self::Queue(_) => "/Attributes/Policy",
            Self::Ecr(_) => "/policyText",
            Self::Secret(_) => "/ResourcePolicy",
            Self::Artifacts(_) => "/policy/document",
        };
        serde_json::from_str(body.pointer(pointer)?.as_str()?).ok()
    }

    /// The error with which the object's service refuses an unknown principal. The wording is from users' reports.
    pub(super) fn invalid_principal(&self) -> Reply {
        let json = |code: &str, message: &str| Reply::new(400, json!({"__type": code, "message": message}).to_string());
        match self {
            Self::Bucket(_) => Reply::error(400, "MalformedPolicy", "Invalid principal in policy"),
            Self::Key(_) => json(
                "MalformedPolicyDocumentException",
                "Policy contains a statement with one or more invalid principals.",
            ),
            Self::Queue(_) => json("InvalidAttributeValue", "Invalid value for the parameter Policy."),
            Self::Topic(_) => {
                Reply::error(400, "InvalidParameter", "Invalid parameter: Policy Error: PrincipalNotFound")
            }
            Self::Ecr(_) => json("InvalidParameterException", "Invalid repository policy provided"),
            Self::Secret(_) => {
                json("MalformedPolicyDocumentException", "This resource policy contains an unsupported principal.")
            }
            Self::Artifacts(_) => json("ValidationException", "Policy document isn't valid: invalid principal"),
        }
    }
}
