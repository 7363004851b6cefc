//! Quiet and minimal plans, as the real CLIs print them.

use serde_json::json;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Source, Stack};

use crate::support::{cloud, respelling, stack, trusting};

under_both!(
    plans_stay_quiet_under_respelling,
    one_change_is_one_line,
    an_import_and_one_edit_is_one_line,
    editing_an_unnamed_inline_policy_leaves_exactly_one,
    a_bad_policy_fails_the_plan_and_a_doubtful_one_warns,
    values_unknown_at_plan_time_apply_cleanly,
);

const POLICIES: &str = r#"
locals {
  read  = { Effect = "Allow", Action = ["s3:ListBucket", "s3:GetObject", "s3:DeleteObject"], Resource = "arn:aws:s3:::logs/a+b%20c" }
  write = { Effect = "Allow", Action = ["sqs:SendMessage", "sqs:GetQueueUrl"], Resource = "arn:aws:sqs:*:*:jobs",
            Condition = { Bool = { "aws:SecureTransport" = "true" }, NumericLessThan = { "aws:MultiFactorAuthAge" = "3600" } } }
  teams = [for name in ["a", "b", "c", "d", "e"] : "arn:aws:iam::111122223333:role/${name}"]
  plain = jsonencode({ Version = "2012-10-17", Statement = { Effect = "Deny", NotAction = ["iam:*", "sts:*"], Resource = ["*"] } })
}
resource "aws_iam_policy" "work" {
  name   = "work"
  policy = jsonencode({ Version = "2012-10-17", Statement = [local.read, local.write] })
}
resource "aws_iam_role" "app" {
  name = "app"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = concat(local.teams, ["444455556666"]) },
                   Condition = { Bool = { "aws:MultiFactorAuthPresent" = true } } }]
  })
  inline_policy {
    name   = "plain"
    policy = local.plain
  }
}
resource "aws_iam_user" "ci" { name = "ci" }
resource "aws_iam_group" "dev" { name = "dev" }
resource "aws_iam_user_policy" "ci" {
  user   = aws_iam_user.ci.name
  policy = local.plain
}
resource "aws_iam_group_policy" "dev" {
  group  = aws_iam_group.dev.name
  policy = local.plain
}
"#;

fn applied(cli: Cli, cloud: &Cloud) -> Stack {
    let stack = stack(cli, cloud, Source::Ours, POLICIES);
    stack.apply().success();
    stack
}

fn plans_stay_quiet_under_respelling(cli: Cli) {
    let cloud = cloud();
    let stack = applied(cli, &cloud);
    for _ in 0..3 {
        stack.plan().success().says("No changes");
        stack.run(&["plan", "-refresh-only", "-detailed-exitcode"]).success().says("No changes");
    }
}

fn one_change_is_one_line(cli: Cli) {
    let cloud = cloud();
    let stack = applied(cli, &cloud);
    let shows = |line: &str| {
        assert_eq!(stack.plan().exits(2).changed_lines(), [line]);
        stack.apply().success();
        stack.plan().success();
    };

    let roles = ["e", "c", "intruder", "a", "d", "b"].map(|name| format!("arn:aws:iam::111122223333:role/{name}"));
    let shuffled = trusting(json!({"AWS": ([&["444455556666".to_owned()], &roles[..]].concat())}));
    let shuffled =
        shuffled.replace(r#""Effect""#, r#""Condition":{"Bool":{"aws:MultiFactorAuthPresent":"true"}},"Effect""#);
    cloud.iam("UpdateAssumeRolePolicy", &[("RoleName", "app"), ("PolicyDocument", &shuffled)]);
    shows(r#"- "arn:aws:iam::111122223333:role/intruder","#);
    assert!(!cloud.list("GetRole", &[("RoleName", "app")], "AssumeRolePolicyDocument").concat().contains("intruder"));

    stack.edit(
        r#"["s3:ListBucket", "s3:GetObject", "s3:DeleteObject"]"#,
        r#"["s3:DeleteObject", "s3:GetObject", "s3:GetObjectAcl", "s3:ListBucket"]"#,
    );
    shows(r#"+ "s3:GetObjectAcl","#);

    stack.edit("[local.read, local.write]", "[local.write, local.read]");
    stack.edit("*:*:jobs", "*:*:tasks");
    shows(r#"~ Resource = "arn:aws:sqs:*:*:jobs" -> "arn:aws:sqs:*:*:tasks""#);

    let sent = cloud
        .list(
            "GetPolicyVersion",
            &[("PolicyArn", &stack.attribute("aws_iam_policy.work", "arn")), ("VersionId", "v3")],
            "Document",
        )
        .concat();
    assert!(
        sent.starts_with(r#"{"Version":"2012-10-17","Statement":[{"Action":["sqs:SendMessage""#),
        "the service gets what was written: {sent}"
    );
}

fn an_import_and_one_edit_is_one_line(cli: Cli) {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    let stack = applied(cli, &cloud);
    let arn = stack.attribute("aws_iam_policy.work", "arn");
    stack.run(&["state", "rm", "aws_iam_policy.work", "aws_iam_role.app"]).success();
    stack.run(&["import", "aws_iam_policy.work", &arn]).success();
    stack.run(&["import", "aws_iam_role.app", "app"]).success();
    stack.plan().success();
    stack.edit("3600", "900");
    assert_eq!(stack.plan().exits(2).changed_lines(), [r#"~ "aws:MultiFactorAuthAge" = "3600" -> "900""#]);
    stack.edit("900", "3600");
    stack.edit(r#""d", "e"]"#, r#""d", "e", "f"]"#);
    assert_eq!(stack.plan().exits(2).changed_lines(), [r#"+ "arn:aws:iam::111122223333:role/f","#]);
}

fn editing_an_unnamed_inline_policy_leaves_exactly_one(cli: Cli) {
    let cloud = cloud();
    let stack = applied(cli, &cloud);
    let name = stack.attribute("aws_iam_user_policy.ci", "name");
    stack.edit("sts:*", "kms:*");
    stack.apply().success().says("0 added, 3 changed, 0 destroyed");
    assert_eq!(cloud.list("ListUserPolicies", &[("UserName", "ci")], "member"), [name.as_str()]);
    assert!(
        cloud
            .list("GetUserPolicy", &[("UserName", "ci"), ("PolicyName", &name)], "PolicyDocument")
            .concat()
            .contains("kms:*")
    );
}

fn a_bad_policy_fails_the_plan_and_a_doubtful_one_warns(cli: Cli) {
    let cloud = cloud();
    let mut stack = stack(cli, &cloud, Source::Ours, &POLICIES.replace("Condition =", "Conditions ="));
    stack
        .apply()
        .exits(1)
        .says(r#"Invalid policy of aws_iam_policy "work""#)
        .says("In statement 2")
        .says(r#"Did you mean "Condition"?"#)
        .says("set STEADYIAM_CHECKS=warn");
    assert_eq!(cloud.take_writes(), [""; 0]);
    stack.set("STEADYIAM_CHECKS", "warn");
    stack.plan().exits(2).says("Warning: Invalid policy").never_says("STEADYIAM_CHECKS");
    stack.set("STEADYIAM_CHECKS", "");

    stack.edit("Conditions =", r#"Sid = "not-plain", Condition ="#);
    stack.plan().exits(2).says(r#"Warning: Check policy of aws_iam_policy "work""#);
}

fn values_unknown_at_plan_time_apply_cleanly(cli: Cli) {
    let config = r#"
resource "terraform_data" "late" { input = "one" }
resource "aws_iam_role" "late" {
  name_prefix         = terraform_data.late.output
  description         = terraform_data.late.output
  tags                = { late = terraform_data.late.output, absent = null }
  managed_policy_arns = [aws_iam_policy.late.arn]
  assume_role_policy  = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = terraform_data.late.output } }] })
  dynamic "inline_policy" {
    for_each = toset(split(",", "fixed,${terraform_data.late.output}"))
    content {
      name   = inline_policy.key
      policy = aws_iam_policy.late.policy
    }
  }
}
resource "aws_iam_policy" "late" {
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:${terraform_data.late.output}", Resource = "*" }] })
}
"#;
    let cloud = cloud();
    let stack = stack(cli, &cloud, Source::Ours, config);
    stack.apply().success();
    stack.edit("name_prefix         = terraform_data.late.output", r#"name_prefix = "one""#);
    stack.edit(r#"input = "one""#, r#"input = "two""#);
    stack.apply().success().says("0 added, 3 changed");
    stack.plan().success();
    assert_eq!(
        cloud.list("ListRolePolicies", &[("RoleName", &stack.attribute("aws_iam_role.late", "name"))], "member"),
        ["fixed", "two"]
    );
}

#[test]
fn parts_that_resolve_to_null_or_to_what_is_there_apply_cleanly() {
    let config = r#"
resource "terraform_data" "late" { input = "one" }
locals {
  known  = terraform_data.late.output != ""
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = ["s3:B", "s3:A"], Resource = "*" }] })
  trust  = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "*" } }] })
}
resource "aws_iam_role" "late_name" {
  assume_role_policy = local.trust
  tags               = { kept = "a", dropped = local.known ? null : "b" }
  inline_policy {
    name   = local.known ? "own" : "other"
    policy = local.policy
  }
}
resource "aws_iam_role" "late_policy" {
  assume_role_policy = local.trust
  inline_policy { name = "half" }
  inline_policy {
    name   = "own"
    policy = local.known ? replace(local.policy, "\"s3:C\",", "") : "{}"
  }
}
"#;
    let cloud = cloud();
    let stack = stack(Cli::Terraform, &cloud, Source::Ours, config);
    stack.apply().success().says("has no effect");
    stack.edit(r#"input = "one""#, r#"input = "two""#);
    stack.edit(r#"["s3:B", "s3:A"]"#, r#"["s3:C", "s3:A", "s3:B"]"#);
    stack.apply().success();
    stack.plan().success();
}
