//! The policy of a secret in Secrets Manager.

use serde_json::json;
use steadyiam_converge::StoredPolicy;
use steadyiam_terraform::{Declaration, Field, Object};

use super::api::{Api, Location, attributes, global, is_arn_of, new_object, new_principal, text_of};
use crate::arn::must_be_arn;
use crate::call::{Reply, Request, RetryRule, Service, When};

const SECRET_ARN: Field<String> = Field::new("secret_arn");
const BLOCK_PUBLIC: Field<bool> = Field::new("block_public_policy");
const PROTOCOL: (&str, &str) = ("secretsmanager", "1.1");
const MISSING: &str = "ResourceNotFoundException";
const RULES: &[RetryRule] =
    &[new_principal("MalformedPolicyDocumentException", "unsupported principal"), new_object(MISSING, When::Briefly)];

pub(super) struct Secret;

impl Api for Secret {
    fn service(&self) -> Service {
        Service::SecretsManager
    }

    fn declaration(&self) -> Declaration {
        let own = [
            SECRET_ARN.required("The secret's ARN.").replaces().each_text(must_be_arn),
            BLOCK_PUBLIC.optional("Have the service refuse a policy that opens the secret to anyone.").only_in_state(),
        ];
        Declaration::new(
            "aws_secretsmanager_secret_policy",
            "A secret's whole policy.",
            attributes("The secret's ARN.", own),
        )
        .named_by(&[SECRET_ARN.name])
        .imported_by("ARN")
        .identified_by(global(SECRET_ARN.name))
    }

    fn has(&self, name: &str) -> bool {
        is_arn_of(Service::SecretsManager, name)
    }

    fn parse_id(&self, id: &str) -> Option<Object> {
        self.has(id).then(|| Object::default().with(SECRET_ARN, id))
    }

    fn get(&self, location: &Location) -> Request {
        Request::json("get_resource_policy", PROTOCOL, json!({"SecretId": location.name}))
    }

    fn put(&self, location: &Location, text: &str, _: Option<&str>) -> Request {
        let body = json!({"SecretId": location.name, "ResourcePolicy": text, "BlockPublicPolicy": location.resource.present(BLOCK_PUBLIC)});
        Request::json("put_resource_policy", PROTOCOL, body)
    }

    fn delete(&self, location: &Location, _: Option<&str>) -> Request {
        Request::json("delete_resource_policy", PROTOCOL, json!({"SecretId": location.name}))
    }

    fn stored(&self, reply: &Reply) -> Option<StoredPolicy> {
        Some(StoredPolicy { text: text_of(&reply.json()?["ResourcePolicy"]), ..StoredPolicy::default() })
    }

    fn gone(&self) -> &'static [(&'static str, &'static str)] {
        &[
            (MISSING, ""),
            ("InvalidRequestException", "marked for deletion"),
            ("InvalidRequestException", "it was deleted"),
        ]
    }

    fn retry_rules(&self) -> &'static [RetryRule] {
        RULES
    }
}
