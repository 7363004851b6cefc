//! The attributes that hold a policy in IAM's grammar. No other JSON attribute is ever touched.

use steadyiam_policy::{Quota, Service};
use steadyiam_terraform::{Object, Value};

use crate::canned_access;

const ALLOW_ALL: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}"#;
const ALLOW_ALL_ON_MINIO: &str =
    r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"arn:aws:s3:::*"}]}"#;

/// The part that a policy plays in a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyPurpose {
    Identity,
    Trust,
    Resource,
    /// The policy only narrows. Without one, all that the role, user or callers may do is allowed.
    Session,
    /// An organisation's policy. It is in IAM's grammar only for some values of `type`.
    Control,
}

#[derive(Clone, Copy)]
pub struct PolicySlot {
    /// The nested block that has the attribute, if any.
    pub block: Option<&'static str>,
    pub attribute: &'static str,
    pub purpose: PolicyPurpose,
    pub service: Service,
    pub quota: Option<Quota>,
    /// The attribute holds a level of access that stands for a policy, as a MinIO bucket's `acl` does.
    pub is_canned: bool,
    /// For the policy of a REST API, the attribute with the API's id.
    pub api_id: Option<&'static str>,
}

/// One policy in a resource.
pub struct PolicyValue {
    /// Such as `policy`, or `inline_policy["name"].policy`.
    pub path: String,
    /// The top-level attribute or block that has the policy.
    pub attribute: &'static str,
    pub purpose: PolicyPurpose,
    pub service: Service,
    /// A text, null, or unknown.
    pub value: Value,
}

/// Whether a text stands for "no policy".
pub fn is_blank(text: &str) -> bool {
    let mut marks = text.chars().filter(|c| !c.is_whitespace());
    marks.clone().next().is_none() || marks.by_ref().eq("{}".chars())
}

impl PolicySlot {
    /// `path` is `attribute` or `block.attribute`.
    pub(crate) fn new(path: &'static str, purpose: PolicyPurpose, service: Service) -> Self {
        let (block, attribute) = path.split_once('.').map_or((None, path), |(block, name)| (Some(block), name));
        Self { block, attribute, purpose, service, quota: Quota::of(service), is_canned: false, api_id: None }
    }

    pub(crate) fn within(self, quota: Quota) -> Self {
        Self { quota: Some(quota), ..self }
    }

    /// The size quota for this policy in `object`. That of an organisation's policy depends on its `type`.
    pub fn quota_in(&self, object: &Object) -> Option<Quota> {
        match (self.purpose, object.value("type").as_str()) {
            (PolicyPurpose::Control, Some("RESOURCE_CONTROL_POLICY")) => Some(Quota::RESOURCE_CONTROL),
            (PolicyPurpose::Control, _) => Some(Quota::SERVICE_CONTROL),
            _ => self.quota,
        }
    }

    pub fn top_level(&self) -> &'static str {
        self.block.unwrap_or(self.attribute)
    }

    /// Whether `object` has a policy in IAM's grammar here.
    pub fn applies_to(&self, object: &Object) -> bool {
        let kind = object.value("type");
        // The default is a service control policy.
        self.purpose != PolicyPurpose::Control
            || kind.is_null()
            || matches!(kind.as_str(), Some("SERVICE_CONTROL_POLICY" | "RESOURCE_CONTROL_POLICY"))
    }

    pub(crate) fn values(&self, object: &Object) -> Vec<PolicyValue> {
        let Self { purpose, service, attribute, .. } = *self;
        let at =
            |path: String, value: Value| PolicyValue { path, attribute: self.top_level(), purpose, service, value };
        let Some(block) = self.block else { return vec![at(attribute.to_owned(), self.effective(object))] };
        let in_item = |item: &Value| {
            let name = item.member("name").as_str().filter(|_| purpose == PolicyPurpose::Identity);
            let key = name.map(|name| format!("[{name:?}]")).unwrap_or_default();
            let value = if *item == Value::Unknown { item } else { item.member(attribute) };
            at(format!("{block}{key}.{attribute}"), value.clone())
        };
        match object.value(block) {
            Value::Unknown => vec![at(block.to_owned(), Value::Unknown)],
            blocks => blocks.items().iter().map(in_item).collect(),
        }
    }

    /// The policy that is in force. A canned level is expanded, and a missing session policy allows everything.
    fn effective(&self, object: &Object) -> Value {
        let value = object.value(self.attribute);
        let is_none = value.is_null() || value.as_str().is_some_and(is_blank);
        match value.as_str() {
            // `custom` does not parse as a policy, so any comparison with it is undecided.
            Some(canned_access::CUSTOM) if self.is_canned => value.clone(),
            Some(level) if self.is_canned => {
                let bucket = object.value("bucket").as_str().filter(|name| !name.is_empty()).unwrap_or("example");
                canned_access::document(level, bucket).map_or(Value::Null, Value::String)
            }
            _ if self.purpose != PolicyPurpose::Session => value.clone(),
            _ if is_none && self.service == Service::MinioIdentity => ALLOW_ALL_ON_MINIO.into(),
            _ if value.is_empty() => ALLOW_ALL.into(),
            _ => value.clone(),
        }
    }
}
