//! The policy of a repository of container images.

use serde_json::json;
use steadyiam_converge::StoredPolicy;
use steadyiam_terraform::{Declaration, Field, Object};

use super::api::{Api, Location, attributes, new_object, new_principal, regional, text_of};
use crate::call::{Reply, Request, RetryRule, Service, When};
use crate::fields::{ID, REGISTRY_ID};

const REPOSITORY: Field<String> = Field::new("repository");
const PROTOCOL: (&str, &str) = ("AmazonEC2ContainerRegistry_V20150921", "1.1");
const MISSING: &str = "RepositoryNotFoundException";
const RULES: &[RetryRule] = &[
    new_principal("InvalidParameterException", "Invalid repository policy provided"),
    new_object(MISSING, When::Briefly),
];

pub(super) struct Repository;

impl Api for Repository {
    fn service(&self) -> Service {
        Service::Ecr
    }

    fn declaration(&self) -> Declaration {
        let own = [
            REPOSITORY.required("The repository's name.").replaces(),
            REGISTRY_ID.computed("The repository's account."),
        ];
        Declaration::new(
            "aws_ecr_repository_policy",
            "An ECR repository's whole policy.",
            attributes("The repository.", own),
        )
        .named_by(&[REPOSITORY.name])
        .imported_by("REPOSITORY")
        .identified_by(regional(REPOSITORY.name))
    }

    fn parse_id(&self, id: &str) -> Option<Object> {
        Some(Object::default().with(REPOSITORY, id))
    }

    fn attributes(&self, location: &Location) -> Object {
        Object::default().with(ID, &location.name).with(REGISTRY_ID, location.account.clone().unwrap_or_default())
    }

    fn get(&self, location: &Location) -> Request {
        Request::json("get_repository_policy", PROTOCOL, json!({"repositoryName": location.name}))
    }

    fn put(&self, location: &Location, text: &str, _: Option<&str>) -> Request {
        Request::json("set_repository_policy", PROTOCOL, json!({"repositoryName": location.name, "policyText": text}))
    }

    fn delete(&self, location: &Location, _: Option<&str>) -> Request {
        Request::json("delete_repository_policy", PROTOCOL, json!({"repositoryName": location.name}))
    }

    fn stored(&self, reply: &Reply) -> Option<StoredPolicy> {
        let body = reply.json()?;
        let attributes = Object::default().with(REGISTRY_ID, text_of(&body["registryId"])?);
        Some(StoredPolicy { text: text_of(&body["policyText"]), revision: None, attributes })
    }

    fn gone(&self) -> &'static [(&'static str, &'static str)] {
        &[(MISSING, "")]
    }

    fn no_policy(&self) -> Option<&'static str> {
        Some("RepositoryPolicyNotFoundException")
    }

    fn retry_rules(&self) -> &'static [RetryRule] {
        RULES
    }
}
