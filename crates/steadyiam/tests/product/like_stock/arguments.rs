//! Odd values that stock accepts.

use steadyiam_testkit::{Cli, Cloud, Faults, Output};

use crate::support::{S3_READ, SQS_READ, STEADYIAM, account, attached, standing_in, trust_ec2};

#[test]
fn an_empty_name_in_a_set_names_nobody() {
    let config = format!(
        r#"
        locals {{ maybe = "" }}
        resource "terraform_data" "later" {{ input = local.maybe }}
        resource "aws_iam_role" "it" {{
          name                = "it"
          assume_role_policy  = {:?}
          managed_policy_arns = ["{S3_READ}", local.maybe]
        }}
        resource "aws_iam_user" "it" {{ name = "it" }}
        resource "aws_iam_group" "it" {{
          count = 2
          name  = "group-${{count.index}}"
        }}
        resource "aws_iam_group_membership" "it" {{
          name  = "it"
          group = aws_iam_group.it[0].name
          users = [aws_iam_user.it.name, terraform_data.later.output]
        }}
        resource "aws_iam_user_group_membership" "it" {{
          user   = aws_iam_user.it.name
          groups = [aws_iam_group.it[1].name, ""]
        }}
        resource "aws_iam_policy_attachment" "it" {{
          name       = "it"
          policy_arn = "{SQS_READ}"
          users      = [aws_iam_user.it.name, ""]
          groups     = [""]
          roles      = [terraform_data.later.output]
        }}"#,
        trust_ec2()
    );
    for is_begun_by_stock in [false, true] {
        let cloud = Cloud::start(Faults::default());
        let stack = standing_in(Cli::Terraform, &cloud, &config);
        if is_begun_by_stock {
            stack.plain(&["apply", "-auto-approve", "-no-color"]).success();
        } else {
            stack.apply().success();
        }
        stack.plan().success();
        if is_begun_by_stock {
            Output::of(stack.command(STEADYIAM.as_ref()).args(["trial", "--"]).arg(Cli::Terraform.program())).success();
        }
        assert_eq!([attached(&cloud, "Role", "it"), attached(&cloud, "User", "it")], [[S3_READ], [SQS_READ]]);
        stack.destroy().success();
    }
}

#[test]
fn a_name_that_is_only_deferred_replaces_nothing() {
    let config = r#"
        resource "terraform_data" "name" {
          input            = "ci"
          triggers_replace = "first"
        }
        resource "aws_iam_user" "it" { name = terraform_data.name.output }
        resource "aws_iam_access_key" "it" { user = aws_iam_user.it.id }
        resource "terraform_data" "each" { for_each = toset(var.has_user ? [aws_iam_user.it.arn] : []) }
        variable "has_user" { default = false }"#;
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Terraform, &cloud, config);
    stack.apply().success();
    let key = stack.attribute("aws_iam_access_key.it", "id");
    stack.edit("first", "second");
    stack.edit("false", "true");
    stack.plain(&["plan", "-no-color"]).success().says("2 to add, 1 to change, 1 to destroy");
    stack.apply().success().says("2 to add, 1 to change, 1 to destroy").never_says("has a new ARN");
    assert_eq!(stack.attribute("aws_iam_access_key.it", "id"), key);

    stack.edit(r#""ci""#, r#""deploy""#);
    stack.run(&["plan", "-out=saved"]).success();
    stack.run(&["apply", "-no-color", "saved"]).success().says("has a new ARN");
    assert_eq!(stack.attribute("aws_iam_user.it", "arn"), format!("arn:aws:iam::{}:user/deploy", cloud.account));
}

#[test]
fn an_empty_set_is_imported_as_stock_needs_it() {
    let (cloud, driver) = account();
    cloud.iam("CreateUser", &[("UserName", "bare")]);
    let imported = driver.import("aws_iam_user_policy_attachments_exclusive", "bare").ok();
    assert_eq!(imported.value["policy_arns"], serde_json::json!([]));
}
