//! Odd values that stock accepts.

use steadyiam_testkit::{Cli, Cloud, Faults};

use crate::support::{S3_READ, SQS_READ, attached, standing_in, trust_ec2};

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
        assert_eq!([attached(&cloud, "Role", "it"), attached(&cloud, "User", "it")], [[S3_READ], [SQS_READ]]);
        stack.destroy().success();
    }
}
