//! A provider block that is left to stock, and one whose settings are not all known.

use steadyiam_testkit::{Cli, Cloud, Faults, Stack};

use crate::credentials::{keys, role};
use crate::support::{S3_READ, attached, standing_in};

/// Writes a line into the shared config file that stock skips, and the Rust SDK refuses.
fn spoil_shared_file(stack: &Stack) {
    stack.write("../home/.aws/config", "[profile other]\nno equals sign\n");
}

fn sharing(second: &str) -> String {
    format!(
        r#"
        resource "aws_iam_user" "it" {{
          count = 2
          name  = "user-${{count.index}}"
        }}
        resource "aws_iam_policy_attachment" "first" {{
          name       = "first"
          users      = [aws_iam_user.it[0].name]
          policy_arn = "{S3_READ}"
        }}
        resource "aws_iam_policy_attachment" "second" {{
          count      = {second}
          name       = "second"
          users      = [aws_iam_user.it[1].name]
          policy_arn = "{S3_READ}"
        }}"#
    )
}

#[test]
fn the_hand_over_is_announced_once_and_stops_where_the_stack_shares_grants() {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Terraform, &cloud, &sharing("0"));
    spoil_shared_file(&stack);
    let applied = stack.apply().success().says("on line 2");
    assert_eq!(applied.stdout.matches("is passed to hashicorp/aws").count(), 1, "{applied}");

    stack.write("../home/.aws/config", "");
    stack.write("main.tf", &sharing("1"));
    stack.apply().success();
    stack.write("main.tf", &sharing("0"));
    stack.run(&["plan", "-out=saved"]).success();
    stack.write("main.tf", &sharing("1"));
    spoil_shared_file(&stack);
    stack.apply().exits(1).says("Two resources disagree").says("this one is passed to hashicorp/aws").says("on line 2");
    stack.run(&["apply", "-no-color", "saved"]).exits(1).says("since steadyiam made the plan");
    assert_eq!([attached(&cloud, "User", "user-0"), attached(&cloud, "User", "user-1")], [[S3_READ], [S3_READ]]);
}

#[test]
fn where_stock_cannot_use_the_block_either_both_say_why() {
    let cloud = Cloud::start(Faults::default());
    let stack =
        standing_in(Cli::Tofu, &cloud, "provider \"aws\" { profile = \"absent\" }\ndata \"aws_region\" \"it\" {}");
    stack
        .plan()
        .exits(1)
        .says("There is no AWS profile")
        .says("failed to get shared config profile")
        .never_says("is passed to");
}

const USER: &str = r#"
resource "aws_iam_user" "it" { name = "it" }
resource "aws_iam_user_policy" "it" {
  user   = aws_iam_user.it.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Deny", Action = "*", Resource = "*" }] })
}
"#;

#[test]
fn a_session_name_that_is_known_only_at_apply_does_not_stop_a_refresh() {
    let cloud = Cloud::start(Faults::default());
    let block = format!(
        r#"provider "aws" {{
          assume_role {{
            role_arn     = "{}"
            session_name = "tf-${{formatdate("YYYYMMDDhhmmss", timestamp())}}"
          }}
        }}
        data "aws_caller_identity" "it" {{}}
        output "account" {{ value = data.aws_caller_identity.it.account_id }}"#,
        role("200000000021")
    );
    let stack = standing_in(Cli::Terraform, &cloud, &[USER, &block].concat());
    stack.apply().success().says("account = \"200000000021\"");
    stack.plan().success().never_says("Warning");
    stack.plain(&["plan", "-detailed-exitcode"]).success();
}

#[test]
fn with_unknown_credentials_a_refresh_goes_on_only_in_the_states_account() {
    let cloud = Cloud::start(Faults::default());
    let block = r#"provider "aws" { profile = timestamp() == "" ? "never" : "chosen" }"#;
    let mut stack = standing_in(Cli::Terraform, &cloud, &[USER, block].concat());
    stack.write("../home/.aws/credentials", &format!("[chosen]\n{}", keys(&cloud.account)));
    stack.apply().success();
    stack.plan().success();
    stack.plain(&["plan", "-detailed-exitcode"]).success();

    stack.set("AWS_ACCESS_KEY_ID", &Cloud::key_for("200000000022"));
    stack.plan().exits(1).says("profile is not known yet");
}
