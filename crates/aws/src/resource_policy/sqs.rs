//! A queue's policy, which is one of its attributes.

use serde_json::json;
use steadyiam_converge::StoredPolicy;
use steadyiam_terraform::{Declaration, Field, Identity, Object};

use super::api::{Api, Location, attributes, global, new_object, new_principal, text_of};
use crate::call::{Reply, Request, RetryRule, Service, When};

const QUEUE_URL: Field<String> = Field::new("queue_url");
const PROTOCOL: (&str, &str) = ("AmazonSQS", "1.0");
const MISSING: &str = "QueueDoesNotExist";
const LEGACY_MISSING: &str = "AWS.SimpleQueueService.NonExistentQueue";

const RULES: &[RetryRule] = &[
    new_principal("InvalidAttributeValue", "Invalid value for the parameter Policy"),
    new_object(MISSING, When::Briefly),
    new_object(LEGACY_MISSING, When::Briefly),
];

pub(super) struct Queue;

impl Api for Queue {
    fn service(&self) -> Service {
        Service::Sqs
    }

    fn declaration(&self) -> Declaration {
        let attributes = attributes("The queue's URL.", [QUEUE_URL.required("The queue's URL.").replaces()]);
        let mut declaration = Declaration::new("aws_sqs_queue_policy", "A queue's whole policy.", attributes)
            .named_by(&[QUEUE_URL.name])
            .imported_by("QUEUE_URL")
            .identified_by(global(QUEUE_URL.name).map(|identity| Identity { version: 1, ..identity }));
        declaration.version = 1;
        declaration
    }

    fn has(&self, name: &str) -> bool {
        !name.starts_with("arn:")
    }

    fn parse_id(&self, id: &str) -> Option<Object> {
        self.has(id).then(|| Object::default().with(QUEUE_URL, id))
    }

    fn get(&self, location: &Location) -> Request {
        Request::json(
            "get_queue_attributes",
            PROTOCOL,
            json!({"QueueUrl": location.name, "AttributeNames": ["Policy"]}),
        )
    }

    fn put(&self, location: &Location, text: &str, _: Option<&str>) -> Request {
        Request::json(
            "set_queue_attributes",
            PROTOCOL,
            json!({"QueueUrl": location.name, "Attributes": {"Policy": text}}),
        )
    }

    /// The body is empty if the queue has none of the attributes.
    fn stored(&self, reply: &Reply) -> Option<StoredPolicy> {
        let body = if reply.0.is_empty() { json!({}) } else { reply.json()? };
        Some(StoredPolicy { text: text_of(&body["Attributes"]["Policy"]), ..StoredPolicy::default() })
    }

    fn gone(&self) -> &'static [(&'static str, &'static str)] {
        &[(MISSING, ""), (LEGACY_MISSING, "")]
    }

    fn retry_rules(&self) -> &'static [RetryRule] {
        RULES
    }
}
