//! What stock plans and applies, we neither refuse nor ask the user to import.

use serde_json::json;
use steadyiam_testkit::{Cli, Cloud, Faults};

use crate::commands::steadyiam;
use crate::support::standing_in;

const OWNERS: &str = r#"
data "aws_caller_identity" "me" {}
resource "aws_sns_topic" "events" { name = "events" }
resource "aws_kms_key" "data" {}
locals {
  admin = { Effect = "Allow", Principal = { AWS = data.aws_caller_identity.me.account_id }, Action = "kms:*", Resource = "*" }
}
"#;
const POLICIES: &str = r#"
resource "aws_sns_topic_policy" "events" {
  arn    = aws_sns_topic.events.arn
  policy = jsonencode({ Version = "2012-10-17", Statement = [merge(local.admin, { Action = "sns:Publish" })] })
}
resource "aws_kms_key_policy" "data" {
  key_id = aws_kms_key.data.arn
  policy = jsonencode({ Version = "2012-10-17", Statement = [local.admin,
    { Effect = "Allow", Principal = { Service = "logs.amazonaws.com" }, Action = "kms:Decrypt" }] })
}
"#;

#[test]
fn a_default_policy_is_overwritten_without_a_word_and_a_dormant_statement_only_warns() {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Tofu, &cloud, &[OWNERS, POLICIES].concat());
    stack.apply().success().never_says("exists already").says("the statement has no effect").never_says("means all");

    // The topic and the key exist already, and still have their default policies.
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Tofu, &cloud, OWNERS);
    stack.apply().success();
    stack.write("policies.tf", POLICIES);
    stack.plan().exits(2).never_says("exists already");
    stack.plain(&["apply", "-no-color", "-auto-approve"]).success().never_says("Warning");

    // The policies are written, and no resource in the state holds them.
    stack.run(&["state", "rm", "aws_sns_topic_policy.events", "aws_kms_key_policy.data"]).success();
    stack.write("policies.tf", &POLICIES.replace("sns:Publish", "sns:Subscribe").replace("Decrypt", "Encrypt"));
    let planned = stack.plan().exits(2);
    assert_eq!(planned.stdout.matches("It exists already").count(), 2, "{planned}");
}

#[test]
fn check_does_not_fail_a_control_policy_on_a_guess() {
    let images = Vec::from_iter((0..220).map(|number| format!("arn:aws:ec2:*::image/ami-{number:08}")));
    let statement = json!({"Effect": "Deny", "Action": "ec2:RunInstances", "Resource": images});
    let policy = json!({"Version": "2012-10-17", "Statement": [statement]});
    let text = policy.to_string();
    assert!(text.len() > 7600);
    let check =
        |options: &[&str]| steadyiam(&[("scp.json", text.as_bytes())], &[&["check", "scp.json"], options].concat());
    check(&[]).success().says("over the quota of 6144").says("is a guess");
    check(&["--service", "identity"]).exits(1);
    check(&["--inline", "user"]).exits(1);

    let config = r#"
resource "aws_organizations_organization" "all" {}
resource "aws_organizations_policy" "limits" {
  name       = "limits"
  content    = file("scp.json")
  depends_on = [aws_organizations_organization.all]
}
"#;
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Tofu, &cloud, config);
    stack.write("scp.json", &text);
    stack.plan().exits(2).never_says("Warning");
    stack.plain(&["apply", "-no-color", "-auto-approve"]).success();
}
