//! The provider functions on policies, and `run --explain`.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Stack};

use crate::support::{STEADYIAM, account, allow, cloud, mirror, standing_in, trust_ec2};

under_both!(a_tag_edit_upstream_leaves_a_policy_from_functions_alone);

fn a_tag_edit_upstream_leaves_a_policy_from_functions_alone(cli: Cli) {
    let cloud = cloud();
    let mut stack = Stack::new(cli, mirror(), cloud.environment());
    stack.write("main.tf", include_str!("../../../../examples/functions/main.tf"));
    if cli == Cli::Terraform {
        stack.edit("terraform.local/steadyiam/aws", "hashicorp/aws");
        stack.through(STEADYIAM.as_ref(), &[]);
    }
    stack.run(&["init"]).success();
    stack.apply().success().says(r#"access = "more" parts = 2"#).never_says("lets the app write");
    stack.edit(r#"team = "web""#, r#"team = "api""#);
    stack.plan().exits(2).says("0 to add, 1 to change").never_says("known after apply");
}

#[test]
fn functions_keep_the_authors_order_and_pass_over_nothing() {
    let (_cloud, driver) = account();
    let document = |statement: Value| driver.function("policy_document", &[json!({"statement": [statement]})]);
    let written = document(json!({"actions": ["s3:A", "s3:C", "s3:B"], "resources": "*"})).unwrap();
    assert!(written.as_str().unwrap().contains(r#""Action":["s3:A","s3:C","s3:B"]"#), "{written}");
    assert!(
        document(json!({"actions": ["s3:A"], "conditions": []})).unwrap_err().contains("unknown key \"conditions\"")
    );
    assert!(document(json!({"effect": "allow"})).is_err());

    let labelled = |action: &str| allow(action).replace(r#"{"Effect""#, r#"{"Sid":"A","Effect""#);
    let merged =
        driver.function("policy_merge", &[json!([labelled("s3:A"), allow("s3:B"), labelled("s3:C")])]).unwrap();
    let may =
        |action: &str| driver.function("policy_allows", &[merged.clone(), json!({"action": action, "resource": "*"})]);
    assert_eq!(["s3:A", "s3:B", "s3:C"].map(|action| may(action).unwrap()), [false, true, true]);
    let inside = allow("s3:A").replace(r#"{"Effect""#, r#"{"Condition":{"NotIpAddress":{"aws:SourceIp":"10.0.0.0/8"},"StringEquals":{"aws:PrincipalAccount":"111122223333"}},"Effect""#);
    let from = |context: Value| {
        let request = json!({"action": "s3:A", "resource": "*", "principal": "arn:aws:iam::111122223333:role/r", "context": context});
        driver.function("policy_allows", &[inside.clone().into(), request]).ok()
    };
    let contexts = [json!({"aws:SourceIp": "192.0.2.1"}), json!({"aws:SourceIp": "10.0.0.1/32"}), json!("{}")];
    assert_eq!(contexts.map(from), [Some(json!(true)), None, None]);
    let undecidable = allow("s3:A").replace(r#"{"Effect""#, r#"{"Condition":{"Novel":{"k":"v"}},"Effect""#);
    let error = driver
        .function("policy_allows", &[undecidable.into(), json!({"action": "s3:A", "resource": "*"})])
        .unwrap_err();
    assert!(error.contains("\"Novel\" is not known"), "{error}");
}

#[test]
fn explain_warns_once_of_each_policy_that_grants_more() {
    let config = format!(
        "resource \"aws_iam_policy\" \"wider\" {{ policy = {:?} }}\nresource \"aws_iam_policy\" \"narrower\" {{ policy = {:?} }}\nresource \"aws_iam_role\" \"r\" {{ assume_role_policy = {:?} }}\n",
        allow("s3:GetObject"),
        allow("sqs:*"),
        trust_ec2()
    );
    let cloud = cloud();
    let mut stack = standing_in(Cli::Tofu, &cloud, &config);
    stack.apply().success().never_says("grants more");
    stack.edit(
        "s3:GetObject",
        r#"s3:PutObject\",\"Condition\":{\"StringEquals\":{\"aws:Referer\":\"hush\"}},\"Sid\":\"A"#,
    );
    stack.edit("sqs:*", "sqs:SendMessage");
    stack.through(STEADYIAM.as_ref(), &["--explain"]);
    let applied =
        stack.apply().success().says("with aws_iam_policy.wider").says(r#"Now allowed, for example: "s3:PutObject""#);
    let [_, warning] = applied.stdout.split("Warning:").collect::<Vec<_>>()[..] else { panic!("{applied}") };
    assert!(warning.contains(r#""aws:Referer" is "(not shown)""#), "{warning}");
}
