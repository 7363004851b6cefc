//! Owning a whole set: grants made by hand are reverted, and a plan names what its apply removes.

use serde_json::json;
use steadyiam_testkit::{Cli, Source};

use crate::support::{
    S3_READ, SQS_READ, account, allow, attach, attached, cloud, configured, inline, put_inline, removals, stack,
    standing_in, trust_ec2,
};

under_both!(
    users_and_groups_own_their_policies_if_told_to,
    inline_policies_edit_as_one_line_and_can_be_dynamic,
    a_first_apply_removes_only_what_its_plan_named,
    our_arguments_leave_the_state_again,
);

const OWNERS: &str = r#"
locals {
  read = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = ["ec2:Describe*", "s3:List*"], Resource = "*" }] })
}
resource "aws_iam_user" "none" {
  name          = "none"
  inline_policy = []
}
resource "aws_iam_user" "blocks" {
  name = "blocks"
  inline_policy {
    name   = "second"
    policy = local.read
  }
  inline_policy {
    name   = "first"
    policy = replace(local.read, "s3:List*", "sqs:List*")
  }
}
resource "aws_iam_user" "managed" {
  name                = "managed"
  managed_policy_arns = ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]
}
resource "aws_iam_user" "free" { name = "free" }
resource "aws_iam_group" "both" {
  name                = "both"
  inline_policy       = [{ name = "first", policy = replace(local.read, "s3:List*", "sns:List*") }]
  managed_policy_arns = []
}
"#;

fn users_and_groups_own_their_policies_if_told_to(cli: Cli) {
    let cloud = cloud();
    let stack = standing_in(cli, &cloud, OWNERS);
    stack.apply().success();
    cloud.take_calls();
    stack.plan().success();
    let about_free: Vec<_> = cloud
        .take_calls()
        .into_iter()
        .filter(|call| call.param("UserName") == "free")
        .map(|call| call.action)
        .collect();
    assert_eq!(about_free, ["GetUser"]);

    let all = [("User", "none"), ("User", "blocks"), ("User", "managed"), ("User", "free"), ("Group", "both")];
    for (kind, name) in all {
        put_inline(&cloud, kind, name, "by-hand");
        attach(&cloud, kind, name, SQS_READ);
    }
    stack.apply().success().says("0 added, 4 changed").says("by-hand").says(SQS_READ);
    let left = all.map(|(kind, name)| (inline(&cloud, kind, name).join(" "), attached(&cloud, kind, name).join(" ")));
    let expected =
        [("", SQS_READ), ("first second", SQS_READ), ("by-hand", S3_READ), ("by-hand", SQS_READ), ("first", "")];
    assert_eq!(left, expected.map(|(inline, attached)| (inline.to_owned(), attached.to_owned())));
    stack.plan().success();
}

fn inline_policies_edit_as_one_line_and_can_be_dynamic(cli: Cli) {
    let cloud = cloud();
    let stack = stack(cli, &cloud, Source::Ours, OWNERS);
    stack.apply().success();
    stack.edit(r#""s3:List*", "sqs:List*")"#, r#""s3:List*", "sqs:List*\",\"sqs:Get*")"#);
    assert_eq!(stack.apply().success().changed_lines(), [r#"+ "sqs:Get*","#]);

    let late = r#"
resource "terraform_data" "late" { input = "one,two" }
resource "aws_iam_group" "late" {
  name = "late"
  dynamic "inline_policy" {
    for_each = toset(compact(split(",", terraform_data.late.output)))
    content {
      name   = inline_policy.key
      policy = local.read
    }
  }
}
"#;
    stack.write("main.tf", &(stack.read("main.tf") + late));
    stack.apply().success();
    stack.edit("one,two", "two,three");
    stack.apply().success();
    assert_eq!(inline(&cloud, "Group", "late"), ["three", "two"]);
    stack.plan().success();
    stack.edit("two,three", "");
    stack.apply().success().says(r#"inline_policy of group "late" is no longer owned"#);
    assert_eq!(inline(&cloud, "Group", "late"), ["three", "two"]);
    stack.plan().success().never_says("Warning");
}

fn a_first_apply_removes_only_what_its_plan_named(cli: Cli) {
    let config = format!(
        r#"
resource "aws_iam_user" "ci" {{
  name = "ci"
  # owned
}}
resource "aws_iam_group" "all" {{
  for_each = toset(["dev", "admin"])
  name     = each.key
}}
resource "aws_ecr_repository" "app" {{ name = "app" }}
resource "aws_ecr_repository_policy" "lost" {{
  repository = aws_ecr_repository.app.name
  policy     = {:?}
}}
"#,
        allow("ecr:*").replace(r#""Resource""#, r#""Sid":"Old","Principal""#)
    );
    let cloud = cloud();
    let stack = standing_in(cli, &cloud, &config);
    stack.apply().success();
    stack.run(&["state", "rm", "aws_ecr_repository_policy.lost"]).success();
    put_inline(&cloud, "User", "ci", "early");
    put_inline(&cloud, "Group", "dev", "taken");
    attach(&cloud, "Group", "dev", S3_READ);
    cloud.iam("AddUserToGroup", &[("UserName", "ci"), ("GroupName", "admin")]);

    stack.edit("# owned", "inline_policy = []");
    stack.edit("ecr:*", "ecr:Get*");
    let more = json!({"resource": {
        "aws_iam_group_policy_attachments_exclusive": {"dev": {"group_name": "dev", "policy_arns": []}},
        "aws_iam_user_group_memberships_exclusive": {"ci": {"user_name": "ci", "group_names": ["dev"]}},
        "aws_iam_group_policy": {"dev": {"group": "dev", "name": "taken", "policy": allow("s3:*")}},
    }});
    stack.write("more.tf.json", &more.to_string());
    let plan =
        stack.run(&["plan", "-no-color", "-out=plan"]).success().says(r#"- the inline policy "early""#).says(S3_READ);
    let plan = plan.says(r#"- the membership in group "admin""#).says(r#"will overwrite the inline policy "taken""#);
    plan.says(r#"will overwrite the policy of ECR repository "app in us-east-1""#).says(r#"statement 1 ("Old")"#);

    put_inline(&cloud, "User", "ci", "late");
    stack.run(&["apply", "-no-color", "plan"]).success().says("The plan did not name it");
    assert_eq!(inline(&cloud, "User", "ci"), ["late"]);
    assert_eq!(attached(&cloud, "Group", "dev"), [""; 0]);
    assert_eq!(cloud.list("ListGroupsForUser", &[("UserName", "ci")], "GroupName"), ["dev"]);

    stack.let_time_pass();
    cloud.iam("AddUserToGroup", &[("UserName", "ci"), ("GroupName", "admin")]);
    cloud.take_calls();
    stack.apply().success().says(r#"- "admin","#);
    assert_eq!(removals(&cloud).len(), 2);
    stack.plan().success();
}

fn our_arguments_leave_the_state_again(cli: Cli) {
    let role = format!(
        "resource \"aws_iam_role\" \"app\" {{\n assume_role_policy = {:?}\n managed_policy_arns = [{SQS_READ:?}]\n}}\n",
        trust_ec2()
    );
    let cloud = cloud();
    let stack =
        standing_in(cli, &cloud, &format!("{role}resource \"aws_iam_user\" \"ci\" {{\n name = \"ci\"\n # owned\n}}\n"));
    let stored = || stack.instances().pop().unwrap().1["attributes"].get("managed_policy_arns").cloned();
    stack.apply().success();
    assert_eq!(stored(), None);

    stack.edit("# owned", &format!("managed_policy_arns = [{S3_READ:?}]"));
    stack.apply().success();
    assert_eq!(stored(), Some(json!([S3_READ])));

    stack.edit("managed_policy_arns", "# ");
    stack
        .apply()
        .success()
        .says(r#"managed_policy_arns of user "ci" is no longer owned"#)
        .says("managed_policy_arns of role");
    stack.run(&["show", "-json"]).success();
    stack.apply().success().says("0 changed").never_says("no longer owned");
    assert_eq!((stored(), attached(&cloud, "User", "ci")), (None, vec![S3_READ.to_owned()]));
    stack.plain(&["show", "-json"]).success();
}

#[test]
fn an_update_adds_to_every_set_before_it_removes_from_any() {
    let (cloud, driver) = account();
    let user = |inline, arns| json!({"name": "ci", "inline_policy": inline, "managed_policy_arns": arns});
    let state = driver.create("aws_iam_user", &user(json!([{"name": "a", "policy": allow("s3:*")}]), json!([]))).ok();
    cloud.take_calls();
    configured(&cloud, json!({})).apply(&state, &user(json!([]), json!([S3_READ]))).ok();
    assert_eq!(cloud.take_writes(), ["AttachUserPolicy", "DeleteUserPolicy"]);
}

#[test]
fn a_listed_inline_policy_that_is_missing_is_an_error() {
    let (cloud, driver) = account();
    cloud.iam("CreateUser", &[("UserName", "ci")]);
    put_inline(&cloud, "User", "ci", "stray");
    let config = json!({"user_name": "ci", "policy_names": ["absent"]});
    driver.create("aws_iam_user_policies_exclusive", &config).fails(&[r#"Cannot find the inline policy "absent""#]);
    assert_eq!(inline(&cloud, "User", "ci"), ["stray"]);
}
