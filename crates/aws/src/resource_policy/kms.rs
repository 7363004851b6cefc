//! A key's policy. A key always has one.

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use steadyiam_converge::{StoredPolicy, default_key_policy};
use steadyiam_policy::Arn;
use steadyiam_terraform::{Declaration, Diagnostic, Field, Meaning, Object, Plan, Result, Value};

use super::api::{Api, Ask, Location, attributes, new_object, new_principal, text_of};
use crate::call::{ApiResult, Reply, Request, RetryRule, Service, When};
use crate::fields::ID;

const KEY_ID: Field<String> = Field::new("key_id");
const BYPASS: Field<bool> = Field::new("bypass_policy_lockout_safety_check");
const PROTOCOL: (&str, &str) = ("TrentService", "1.1");
const MALFORMED: &str = "MalformedPolicyDocumentException";

const RULES: &[RetryRule] = &[
    new_principal(MALFORMED, "invalid principals"),
    new_object("NotFoundException", When::Always),
    RetryRule {
        operations: &["put_"],
        code: MALFORMED,
        message: "will not allow you to update the key policy",
        awaited: "KMS to know of a new permission that lets the caller change the policy again",
        when: When::Briefly,
    },
];

pub(super) struct Key;

/// A key's id and its ARN name the same key. Stock stores the id, whichever is configured.
struct KeyName;

impl Meaning for KeyName {
    fn respell(&self, text: &str, like: &str, _: Option<&str>) -> String {
        let is_arn_of =
            |arn: &str, id| Arn::parse(arn).is_some_and(|arn| arn.resource.strip_prefix("key/") == Some(id));
        if is_arn_of(text, like) || is_arn_of(like, text) { like } else { text }.to_owned()
    }

    fn check(&self, text: &str, subject: &str, _: Option<&str>) -> Vec<Diagnostic> {
        let is_alias = Arn::parse(text).map_or(text, |arn| arn.resource).starts_with("alias/");
        let detail = "KMS takes no alias here. Give the key's id or ARN.";
        Vec::from_iter(is_alias.then(|| Diagnostic::error(format!("Invalid {subject}"), detail)))
    }
}

fn key_id(location: &Location) -> String {
    location.resource.given(KEY_ID).unwrap_or_else(|| location.name.clone())
}

async fn metadata(location: &Location, kms: &dyn Ask) -> ApiResult<Json> {
    let reply = kms.ask(Request::json("describe_key", PROTOCOL, json!({"KeyId": key_id(location)}))).await?;
    Ok(reply.json().unwrap_or_default()["KeyMetadata"].take())
}

#[async_trait]
impl Api for Key {
    fn service(&self) -> Service {
        Service::Kms
    }

    fn declaration(&self) -> Declaration {
        let own = [
            KEY_ID.required("The key's id or ARN.").means(KeyName),
            BYPASS
                .defaulting(
                    false,
                    "Write a policy under which the caller cannot change it again. A destroy then leaves the policy.",
                )
                .only_in_state(),
        ];
        let description =
            "A key's whole policy. A destroy gives the key the default one, which leaves access to its account.";
        Declaration::new("aws_kms_key_policy", description, attributes("The key.", own))
            .named_by(&[KEY_ID.name])
            .imported_by("KEY_ID")
    }

    fn for_statements(&self, declaration: &mut Declaration) {
        for attribute in &mut declaration.block.attributes {
            attribute.replaces |= attribute.name == KEY_ID.name;
            if attribute.name == BYPASS.name {
                "Write a policy under which the caller cannot change it again. One that nobody can change is refused all the same.".clone_into(&mut attribute.description);
            }
        }
    }

    fn parse_id(&self, id: &str) -> Option<Object> {
        Some(Object::default().with(KEY_ID, id))
    }

    fn attributes(&self, location: &Location) -> Object {
        Object::default().with(ID, location.resource.given(ID).unwrap_or_else(|| key_id(location)))
    }

    /// Another key is an update with a new id. Stock plans an update too, but then writes to the old key. A replacement
    /// would give the old key the default policy, which could widen access.
    fn plan(&self, plan: &mut Plan) {
        if plan.prior.as_ref().is_some_and(|prior| prior.value(KEY_ID.name) != plan.planned.value(KEY_ID.name)) {
            plan.planned.set_value(ID.name, Value::Unknown);
        }
    }

    fn get(&self, location: &Location) -> Request {
        Request::json("get_key_policy", PROTOCOL, json!({"KeyId": key_id(location), "PolicyName": "default"}))
    }

    fn put(&self, location: &Location, text: &str, _: Option<&str>) -> Request {
        let bypass = location.resource.get(BYPASS).then_some(true);
        let body = json!({"KeyId": key_id(location), "PolicyName": "default", "Policy": text, "BypassPolicyLockoutSafetyCheck": bypass});
        Request::json("put_key_policy", PROTOCOL, body)
    }

    fn stored(&self, reply: &Reply) -> Option<StoredPolicy> {
        Some(StoredPolicy { text: Some(text_of(&reply.json()?["Policy"])?), ..StoredPolicy::default() })
    }

    fn gone(&self) -> &'static [(&'static str, &'static str)] {
        &[("NotFoundException", "")]
    }

    fn retry_rules(&self) -> &'static [RetryRule] {
        RULES
    }

    async fn is_being_deleted(&self, location: &Location, kms: &dyn Ask) -> bool {
        let states = ["PendingDeletion", "PendingReplicaDeletion"];
        metadata(location, kms).await.is_ok_and(|key| states.iter().any(|state| key["KeyState"] == *state))
    }

    async fn default_policy(&self, location: &Location, kms: &dyn Ask) -> Result<Option<String>> {
        let account = match &location.account {
            Some(account) => account.clone(),
            None => text_of(&metadata(location, kms).await?["AWSAccountId"]).unwrap_or_default(),
        };
        Ok(Some(default_key_policy(&location.partition, &account)))
    }
}
