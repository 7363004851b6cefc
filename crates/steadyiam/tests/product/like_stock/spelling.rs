//! Two texts that stock takes for the same policy, and that grant the same, give no diff here either.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Faults, Stack};

use crate::support::standing_in;

/// A role and a repository's policy for each text, so that a native and a passed-through type get the same.
fn write_policies<'a>(stack: &Stack, texts: impl Iterator<Item = (&'a str, &'a String)>) {
    let mut resources = json!({});
    for (name, text) in texts {
        resources["aws_iam_role"][name] = json!({"name": name, "assume_role_policy": text});
        resources["aws_ecr_repository"][name] = json!({"name": name});
        resources["aws_ecr_repository_policy"][name] =
            json!({"repository": format!("${{aws_ecr_repository.{name}.name}}"), "policy": text});
    }
    stack.write("main.tf.json", &json!({"resource": resources}).to_string());
}

/// A policy with `members` laid over its statement.
fn with(members: Value) -> String {
    let statement =
        json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ecs.amazonaws.com"}});
    json!({"Version": "2012-10-17", "Statement": [crate::support::and(&statement, members)]}).to_string()
}

#[test]
fn what_stock_finds_equal_is_quiet_unless_it_grants_otherwise() {
    let plain = with(json!({}));
    let age = |seconds: &str| {
        with(json!({"Condition": {"NumericLessThan": {"aws:MultiFactorAuthAge": 0}}})).replace(":0", seconds)
    };
    let without_principal = plain.replace(r#","Principal":{"Service":"ecs.amazonaws.com"}"#, "");
    // Each row has a name, the stored policy and the configured one.
    let rows = [
        ("unused-type", plain.clone(), with(json!({"Principal": {"AWS": [], "Service": "ecs.amazonaws.com"}}))),
        ("nobody", with(json!({"Principal": {"Federated": []}})), with(json!({"Principal": {}}))),
        ("no-principal", without_principal, with(json!({"Principal": {"AWS": []}}))),
        ("effect", plain.clone(), with(json!({"Effect": "ALLOW"}))),
        ("nulls", plain.clone(), with(json!({"Sid": null, "Condition": null, "NotPrincipal": null}))),
        ("no-exception", plain.clone(), with(json!({"NotAction": []}))),
        ("empty-id", plain.clone(), plain.replacen('{', r#"{"Id":"","#, 1)),
        ("number", age(r#":"900""#), age(":9.00e2")),
    ];
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Tofu, &cloud, "");
    write_policies(&stack, rows.iter().map(|(name, stored, _)| (*name, stored)));
    // Stock accepts a JSON list of one policy for a topic, though not for a role or a repository.
    let topic = |text: String| format!("resource \"aws_sns_topic\" \"list\" {{ policy = {text:?} }}");
    stack.write("topic.tf", &topic(plain.clone()));
    stack.plain(&["apply", "-auto-approve"]).success();
    stack.write("topic.tf", &topic(format!("[{plain}]")));
    write_policies(&stack, rows.iter().map(|(name, _, configured)| (*name, configured)));
    stack.plain(&["plan", "-no-color", "-detailed-exitcode"]).success();
    stack.plan().success().never_says("Warning");

    // Stock shows no diff for these edits either, though they open the role and the repository to anyone.
    let opened = [("no-principal", with(json!({"Principal": "*"}))), ("nobody", with(json!({"Principal": "*"})))];
    let edited = |name: &str| opened.iter().find(|(other, _)| *other == name).map(|(_, text)| text);
    write_policies(&stack, rows.iter().map(|(name, stored, _)| (*name, edited(name).unwrap_or(stored))));
    stack.plain(&["plan", "-no-color", "-detailed-exitcode"]).success();
    stack.set("STEADYIAM_CHECKS", "warn");
    stack.plan().exits(2).says("0 to add, 4 to change");
}

#[test]
fn odd_documents_are_stocks_and_an_unused_type_of_principal_is_quiet() {
    let principals = |blocks: Value| json!({"statement": [{"actions": ["sts:AssumeRole"], "principals": blocks}]});
    let of = |kind: &str, identifiers: Value| json!({"type": kind, "identifiers": identifiers});
    let test = |values: Value| json!({"test": "StringEquals", "variable": "k", "values": values});
    let source = |statement: Value| json!({"source_policy_documents": [json!({"Statement": [statement]}).to_string()]});
    let documents = json!({
        "unused": principals(json!([of("AWS", json!([])), of("Service", json!(["ecs.amazonaws.com"]))])),
        "nobody": principals(json!([of("AWS", json!([]))])),
        "no_star": principals(json!([of("*", json!([]))])),
        "star_and_more": principals(json!([of("*", json!(["*"])), of("AWS", json!([]))])),
        "half_empty": principals(json!([of("AWS", json!([])), of("AWS", json!(["a"]))])),
        "twice": principals(json!([of("AWS", json!(["a", "a"])), of("AWS", json!(["a", "b"]))])),
        "no_type": principals(json!([of("", json!(["a"]))])),
        "empty_lists": {"statement": [{"sid": "", "actions": [], "not_actions": [], "resources": [], "not_resources": []}]},
        "empty_strings": {"policy_id": "", "statement": [{"actions": [""], "resources": ["", "a"], "not_resources": [""]}]},
        "no_values": {"statement": [{"condition": [test(json!([]))]}]},
        "odd_values": {"statement": [{"condition": [test(json!([""])), test(json!(["a", "a", ""]))]}]},
        "same_test_twice": {"statement": [{"condition": [test(json!(["a"])), test(json!(["a"]))]}]},
        "blank_sources": {"source_policy_documents": ["", "{}"], "override_policy_documents": ["{}"]},
        "empty_in_source": source(json!({"Action": [], "Resource": "", "Principal": {"AWS": []}, "Condition": {"Bool": {"k": []}}})),
        "nothing_in_source": source(json!({"Sid": null, "Action": null, "Principal": {}, "Condition": {}})),
    });
    let outputs = documents
        .as_object()
        .unwrap()
        .keys()
        .map(|name| (name.clone(), json!(format!("${{data.aws_iam_policy_document.{name}.minified_json}}"))));
    let config = json!({
        "data": {"aws_iam_policy_document": documents},
        "output": {"all": {"value": Value::Object(outputs.collect())}},
        "resource": {"aws_iam_role": {"app": {"name": "app", "assume_role_policy": "${data.aws_iam_policy_document.unused.json}"}}},
    });
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Tofu, &cloud, "");
    stack.write("main.tf.json", &config.to_string());
    stack.apply().success().never_says("Warning");
    cloud.iam("UpdateAssumeRolePolicy", &[("RoleName", "app"), ("PolicyDocument", &with(json!({})))]);
    stack.let_time_pass();
    // A document that differs from ours would be a change to the output.
    stack.plain(&["plan", "-no-color", "-detailed-exitcode"]).success();
    stack.plan().success();
}
