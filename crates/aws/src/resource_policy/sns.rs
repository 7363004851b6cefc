//! A topic's policy, which is one of its attributes. A topic always has one.

use async_trait::async_trait;
use steadyiam_converge::{StoredPolicy, default_topic_policy};
use steadyiam_policy::Arn;
use steadyiam_terraform::{Declaration, Field, Object, Result};

use super::api::{Api, Ask, Location, attributes, global, is_arn_of, new_object, new_principal};
use crate::arn::must_be_arn;
use crate::call::{Reply, Request, RetryRule, Service, When};
use crate::fields::{ARN, ID};

const OWNER: Field<String> = Field::new("owner");
const VERSION: &str = "2010-03-31";
const RULES: &[RetryRule] =
    &[new_principal("InvalidParameter", "PrincipalNotFound"), new_object("NotFound", When::Briefly)];

pub(super) struct Topic;

#[async_trait]
impl Api for Topic {
    fn service(&self) -> Service {
        Service::Sns
    }

    fn declaration(&self) -> Declaration {
        let own = [
            ARN.required("The topic's ARN.").replaces().each_text(must_be_arn),
            OWNER.computed("The topic's account."),
        ];
        let description =
            "A topic's whole policy. A destroy gives the topic the default one, which leaves access to its account.";
        Declaration::new("aws_sns_topic_policy", description, attributes("The topic's ARN.", own))
            .named_by(&[ARN.name])
            .imported_by("ARN")
            .identified_by(global(ARN.name))
    }

    fn has(&self, name: &str) -> bool {
        is_arn_of(Service::Sns, name)
    }

    fn parse_id(&self, id: &str) -> Option<Object> {
        self.has(id).then(|| Object::default().with(ARN, id))
    }

    fn attributes(&self, location: &Location) -> Object {
        Object::default().with(ID, &location.name).with(OWNER, Arn::parse(&location.name).map_or("", |arn| arn.account))
    }

    fn get(&self, location: &Location) -> Request {
        Request::form("get_topic_attributes", VERSION, &[("TopicArn", &location.name)])
    }

    fn put(&self, location: &Location, text: &str, _: Option<&str>) -> Request {
        let parameters = [("TopicArn", location.name.as_str()), ("AttributeName", "Policy"), ("AttributeValue", text)];
        Request::form("set_topic_attributes", VERSION, &parameters)
    }

    fn stored(&self, reply: &Reply) -> Option<StoredPolicy> {
        let (keys, values) = reply.xml(&["key"]).zip(reply.xml(&["value"])).filter(|(keys, _)| !keys.is_empty())?;
        let text = keys.into_iter().zip(values).find(|(key, value)| key == "Policy" && !value.is_empty());
        Some(StoredPolicy { text: text.map(|(_, value)| value), ..StoredPolicy::default() })
    }

    fn gone(&self) -> &'static [(&'static str, &'static str)] {
        &[("NotFound", "")]
    }

    fn retry_rules(&self) -> &'static [RetryRule] {
        RULES
    }

    async fn default_policy(&self, location: &Location, _: &dyn Ask) -> Result<Option<String>> {
        Ok(Some(default_topic_policy(&location.name)))
    }
}
