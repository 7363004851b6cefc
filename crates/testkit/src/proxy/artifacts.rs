//! CodeArtifact's permissions policies, which moto lacks, from AWS's API model. Every domain and repository is taken to exist.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::call::{Call, Reply};
use super::policies::{Access, Owner, query_of};

/// By ARN, each document with its revision.
#[derive(Default)]
pub(super) struct Artifacts {
    policies: HashMap<String, (String, String)>,
    revisions: usize,
}

fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::new(status, json!({"__type": code, "message": message}).to_string())
}

impl Artifacts {
    pub(super) fn answer(&mut self, call: &Call) -> Reply {
        let Some((Owner::Artifacts(name), access)) = Owner::of(call) else {
            return error(404, "UnknownOperationException", "");
        };
        let kind = if name.contains('/') { "repository" } else { "domain" };
        let end = if kind == "repository" && call.action.starts_with("DELETE") { "policies" } else { "policy" };
        if call.uri.path() != format!("/v1/{kind}/permissions/{end}") {
            return error(404, "UnknownOperationException", "");
        }
        let account = call.account.as_deref().unwrap_or_default();
        let arn = format!("arn:aws:codeartifact:{}:{account}:{kind}/{name}", call.region);
        let body: Value = serde_json::from_slice(&call.body).unwrap_or_default();
        let expected = body["policyRevision"].as_str().map(str::to_owned).or(query_of(call).remove("policy-revision"));
        let current = self.policies.get(&arn).map(|(_, revision)| revision);
        if expected.is_some_and(|expected| current != Some(&expected)) {
            return error(409, "ConflictException", "The policy revision does not match.");
        }
        let policy = match access {
            Access::Read => self.policies.get(&arn).cloned(),
            Access::Write(text) if text.is_empty() => self.policies.remove(&arn),
            Access::Write(text) => {
                self.revisions += 1;
                Some(self.policies.entry(arn.clone()).insert_entry((text, self.revisions.to_string())).get().clone())
            }
        };
        let Some((document, revision)) = policy else {
            return error(404, "ResourceNotFoundException", "No such policy");
        };
        Reply::new(200, json!({"policy": {"resourceArn": arn, "revision": revision, "document": document}}).to_string())
    }
}
