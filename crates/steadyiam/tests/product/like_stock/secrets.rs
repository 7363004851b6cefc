//! A sensitive value is in no message and no log.

use steadyiam_testkit::{Cli, Cloud, Faults, Minio, Source};

use crate::minio;
use crate::support::{STEADYIAM, stack, standing_in};

const SECRET: &str = r#"
variable "secret" {
  default   = "hush-hush"
  sensitive = true
}
locals {
  statement = { Sid = var.secret, Effect = "Allow", Action = ["s3:GetObject", var.secret], Resource = var.secret,
  Condition = { "ForAllValues:StringEquals" = { (var.secret) = [], "aws:UserAgent" = var.secret } } }
  identity = jsonencode({ Version = "2012-10-17", Statement = [local.statement] })
  resource = jsonencode({ Version = "2012-10-17", Statement = [merge(local.statement, { Principal = { AWS = var.secret } })] })
}
"#;
const NATIVE: &str = r#"
resource "aws_iam_policy" "named" {
  count  = 2
  name   = "${var.secret}-${count.index}"
  policy = local.identity
}
resource "aws_iam_role" "app" {
  name               = "app"
  assume_role_policy = local.resource
  inline_policy {
    name   = var.secret
    policy = local.identity
  }
}
resource "aws_iam_user_policy" "open" {
  name   = "open"
  user   = "ana"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Sid = "Open", Effect = "Allow", Action = "s3:Get", Resource = "plain" }] })
}
"#;
const PASSED: &str = r#"
resource "aws_ecr_repository_policy" "app" {
  repository = var.secret
  policy     = local.resource
}
"#;
const MISTAKES: &str = r#"
resource "aws_iam_group_policy" "wrong" {
  group  = "dev"
  policy = jsonencode({ Statement = [{ Effect = var.secret, (var.secret) = 1, Condition = { (var.secret) = {} } }] })
}
resource "aws_iam_role_policy_attachment" "wrong" {
  role       = "app"
  policy_arn = var.secret
}
data "aws_iam_policy_document" "wrong" {
  statement { sid = var.secret }
  statement { sid = var.secret }
}
output "wrong" {
  value     = provider::aws::arn_parse(var.secret)
  sensitive = true
}
"#;

#[test]
fn a_sensitive_value_is_in_no_diagnostic_and_no_log() {
    let cloud = Cloud::start(Faults::default());
    let mut under_run = standing_in(Cli::Terraform, &cloud, &[SECRET, NATIVE, PASSED].concat());
    under_run.plain(&["plan", "-no-color"]).success().never_says("hush");
    under_run.through(STEADYIAM.as_ref(), &["--explain"]);
    let alone = stack(Cli::Tofu, &cloud, Source::Ours, &[SECRET, NATIVE].concat());
    for (mut stack, explains) in [(under_run, true), (alone, false)] {
        let planned = stack.plan().exits(2).never_says("hush").never_says("more similar warning");
        let planned = planned.says("In statement 1, at line 1").says("(not shown) does not look like an ARN");
        // What no sensitive value reaches is quoted.
        let planned = planned.says(r#"In statement 1 ("Open")"#).says(r#""plain" does not look like an ARN"#);
        if explains {
            planned.says("grants more").says("It differs in statement 1").says(r#"for example: "s3:Get" on "plain""#);
        }
        stack.write("mistakes.tf", MISTAKES);
        stack.set("TF_LOG", "trace");
        stack.set("TF_LOG_PATH", "log");
        let failed = stack.plan().exits(1).never_says("hush").says("unknown Effect").says("must be an ARN");
        failed.says("Duplicate Sid").says("is not an ARN");
        assert_eq!(stack.read("log").lines().find(|line| line.contains("hush")), None);
    }
}

#[test]
fn stocks_log_has_no_sensitive_policy() {
    let config = r#"
resource "aws_ecr_repository" "app" { name = "app" }
resource "aws_ecr_repository_policy" "app" {
  repository = aws_ecr_repository.app.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "ecr:*", Principal = "*",
  Condition = { StringEquals = { "aws:UserAgent" = var.secret } } }] })
}
"#;
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Tofu, &cloud, &[SECRET, config].concat());
    stack.set("TF_LOG", "debug");
    stack.apply().success().says("set_repository_policy").never_says("hush");
    stack.through(crate::support::STEADYIAM.as_ref(), &["--stock", "aws_ecr_repository_policy"]);
    stack.edit("ecr:*", "ecr:Get*");
    stack.apply().success().says("SetRepositoryPolicy").never_says("hush");
    stack.plain(&["plan"]).success().says("hush");
}

#[test]
fn on_minio_not_even_the_servers_refusal_repeats_a_sensitive_value() {
    let config = r#"
resource "minio_iam_policy" "app" {
  name   = "app"
  policy = local.identity
}
"#;
    let server = Minio::start();
    let config = [SECRET, config].concat().replace("(var.secret) = [], ", "");
    for mut stack in [minio::stack(Cli::Tofu, &server, &config), minio::under_run(Cli::Terraform, &server, &config)] {
        stack.set("TF_LOG", "trace");
        stack.apply().exits(1).says("does not look like an action").says("Cannot write policy").never_says("hush");
    }
}
