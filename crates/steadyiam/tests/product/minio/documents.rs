//! `minio_iam_policy_document`.

use serde_json::{Value, json};

use super::unconfigured;

fn document(config: Value) -> steadyiam_testkit::Outcome {
    let driver = unconfigured(Vec::new());
    driver.configure(json!({"minio_server": "127.0.0.1:1", "minio_user": "u", "minio_password": "p"})).ok();
    driver.read_data("minio_iam_policy_document", &config)
}

#[test]
fn it_has_stocks_layout_and_keeps_every_condition() {
    let condition =
        |test: &str, variable: &str, value: &str| json!({"test": test, "variable": variable, "values": [value]});
    let conditions = [
        condition("StringLike", "s3:prefix", "a&b"),
        condition("Bool", "aws:SecureTransport", "true"),
        condition("StringLike", "s3:prefix", "c"),
    ];
    let state = document(json!({
        "source_json": r#"{"Id":"i","Statement":{"NotAction":"s3:A","Effect":"Deny","Principal":{"AWS":"*"}}}"#,
        "statement": [{"actions": ["s3:A", "s3:B"], "resources": ["&{aws:username}"], "principal": "*", "condition": conditions}, {"sid": "S"}],
        "override_json": r#"{"Statement":[{"Sid":"S","Effect":"Deny"}]}"#,
    }))
    .ok();
    let expected = json!({"Version": "2012-10-17", "Id": "i", "Statement": [
        {"Sid": "", "Effect": "Deny", "NotAction": "s3:A", "Principal": {"AWS": "*"}},
        {"Sid": "", "Effect": "Allow", "Action": ["s3:B", "s3:A"], "Resource": "${aws:username}", "Principal": "*",
         "Condition": {"Bool": {"aws:SecureTransport": ["true"]}, "StringLike": {"s3:prefix": ["c", "a&b"]}}},
        {"Sid": "S", "Effect": "Deny"},
    ]});
    assert_eq!(state.text("json"), format!("{expected:#}").replace('&', "\\u0026"));
    assert_eq!(document(json!({})).ok().text("json"), "{\n  \"Version\": \"2012-10-17\",\n  \"Statement\": null\n}");
}

#[test]
fn mistakes_are_named() {
    document(json!({"statement": [{"sid": "A"}, {"sid": "A"}]})).fails(&["Duplicate Sid"]);
    document(json!({"statement": [{"resources": ["a"], "not_resources": ["b"]}]})).fails(&["conflicts with"]);
    document(json!({"version": "2008-10-17", "statement": [{"resources": ["&{a}"]}]})).fails(&["policy variable"]);
    document(json!({"source_json": "{"})).fails(&["source_json", "truncated"]);
}
