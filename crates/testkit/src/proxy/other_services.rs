//! The services beside IAM: their policies re-spelled on every read, and the calls that moto lacks.

use serde_json::{Value, json};

use super::call::{Call, Reply};
use super::{Proxy, xml};

impl Proxy {
    pub(super) async fn unfaulted(&self, call: &Call) -> Reply {
        match (call.service.as_str(), call.action.as_str()) {
            ("codeartifact", _) => self.state().artifacts.answer(call),
            // Stock polls this after each write to a permission set.
            ("sso", "DescribePermissionSetProvisioningStatus") => {
                Reply::new(200, json!({"PermissionSetProvisioningStatus": {"Status": "SUCCEEDED"}}).to_string())
            }
            _ => call.forward().await,
        }
    }

    pub(super) fn respelled_reply(&self, call: &Call, mut reply: Reply) -> Reply {
        if let Some((sent, stored)) = self.state().faults.rewriting.as_ref().filter(|_| reply.is_ok()) {
            reply.body = reply.body.replace(sent, stored);
        }
        if !reply.is_ok() || !reply.body.contains("Statement") {
            return reply;
        }
        reply.body = match serde_json::from_str::<Value>(&reply.body) {
            Ok(policy) if policy.get("Statement").is_some() => self.as_stored(call, &reply.body),
            Ok(mut body) => {
                self.respell_within(call, &mut body);
                if call.service == "apigateway" {
                    as_api_gateway_gives_it(call, &mut body);
                }
                body.to_string()
            }
            Err(_) => {
                xml::rewrite(&reply.body, "value", |text| xml::escape(&self.as_stored(call, &xml::unescape(text))))
            }
        };
        reply
    }

    fn respell_within(&self, call: &Call, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.as_stored(call, text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.respell_within(call, item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.respell_within(call, member)),
            _ => {}
        }
    }

    fn as_stored(&self, call: &Call, text: &str) -> String {
        let respelling = self.state().faults.respelling.is_some();
        match serde_json::from_str::<Value>(text) {
            Ok(Value::Object(mut policy)) if respelling && policy.contains_key("Statement") => {
                // KMS and SQS are reported to fill in a missing Version.
                if call.service == "kms" || call.service == "sqs" {
                    policy.entry("Version").or_insert("2008-10-17".into());
                }
                self.respelled(&Value::Object(policy).to_string())
            }
            _ => text.to_owned(),
        }
    }
}

/// API Gateway is reported to expand `execute-api:` to the API's ARN. It also escapes a policy twice, as stock expects.
fn as_api_gateway_gives_it(call: &Call, api: &mut Value) {
    let Some((id, policy)) = api["id"].as_str().zip(api["policy"].as_str()) else { return };
    let arn = format!("arn:aws:execute-api:{}:{}:{id}", call.region, call.account.as_deref().unwrap_or_default());
    let quoted = Value::from(policy.replace("\"execute-api:/", &format!("\"{arn}/"))).to_string();
    api["policy"] = quoted[1..quoted.len() - 1].into();
}
