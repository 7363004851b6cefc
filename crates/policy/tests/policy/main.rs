mod access;
mod brute_force;
mod catalogue;
mod checks;
mod parsing;
mod properties;
mod respelling;
mod spelling;

use serde_json::{Value, json};
use steadyiam_policy::Policy;

fn parse(text: &str) -> Policy {
    Policy::parse(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// A document of one statement: an Allow of one action on all resources, with `members` laid over it. Null removes one.
fn with(members: Value) -> String {
    let mut statement = json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"});
    let fields = statement.as_object_mut().unwrap();
    fields.extend(members.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    document(json!([statement]))
}

fn document(statements: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}
