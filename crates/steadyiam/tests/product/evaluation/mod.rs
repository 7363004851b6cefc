//! Seeing through "known after apply".

mod applied;
mod console;
mod doubts;
mod gates;
mod note;
mod random;

use serde_json::Value;
use steadyiam_testkit::{Cli, Output, Stack};

use crate::support::STEADYIAM;

/// A role whose tag defers the document `d`.
const DEFERRING: &str = r#"
variable "tag" { default = "a" }
resource "aws_iam_role" "app" {
  name               = "app"
  tags               = { team = var.tag }
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
}
data "aws_iam_policy_document" "d" {
  statement {
    actions   = ["iam:PassRole"]
    resources = [aws_iam_role.app.arn]
  }
}
"#;

/// Reviews the plan in the file `saved`.
fn review(stack: &Stack, cli: Cli, options: &[&str]) -> Output {
    Output::of(stack.command(STEADYIAM.as_ref()).args(["review", "saved", "--cli"]).arg(cli.program()).args(options))
}

fn policy_of(report: &Output, address: &str) -> Value {
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    let found = report["policies"].as_array().unwrap().iter().find(|one| one["address"] == address);
    found.unwrap_or_else(|| panic!("no {address} in {report}")).clone()
}
