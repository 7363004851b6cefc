//! Grants that several resources hold.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Source, Stack};

use crate::standing_in::doctor;
use crate::steps::NOTHING;
use crate::support::{
    S3_READ, STEADYIAM, allow, attach, attached, cloud, inline, put_inline, removals, stack, standing_in, trust_ec2,
};

under_both!(
    attachments_of_one_policy_own_it_together,
    a_state_that_stock_has_muddled_heals,
    a_saved_plan_keeps_what_it_will_create_and_stock_refuses_it,
    two_accounts_are_counted_apart,
    one_holder_leaving_keeps_the_grant_for_the_other,
    different_documents_for_one_place_fail_the_plan,
    without_run_a_plan_that_takes_from_another_fails,
);

const SHARED: &str = r#"
locals { holders = { a = "a", b = "b", c = "c" } }
resource "aws_iam_role" "all" {
  for_each           = toset(["a", "b", "c", "d"])
  name               = each.key
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "*" } }] })
}
resource "aws_iam_policy" "one" {
  name   = "one"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
}
resource "aws_iam_policy_attachment" "each" {
  for_each   = local.holders
  name       = "for-${each.key}"
  roles      = [aws_iam_role.all[each.value].name]
  policy_arn = aws_iam_policy.one.arn
}
"#;
const KEYS: &str = r#"{ a = "a", b = "b", c = "c" }"#;
const NEW_KEYS: &str = r#"{ x = "a", y = "b", z = "c" }"#;

fn policy(cloud: &Cloud) -> String {
    format!("arn:aws:iam::{}:policy/one", cloud.account)
}

fn roles(cloud: &Cloud) -> Vec<String> {
    cloud.list("ListEntitiesForPolicy", &[("PolicyArn", &policy(cloud))], "RoleName")
}

fn attachments_of_one_policy_own_it_together(cli: Cli) {
    let cloud = cloud();
    let stack = standing_in(cli, &cloud, SHARED);
    stack.apply().success();
    for option in ["-lock=true", "-parallelism=1", r#"-target=aws_iam_policy_attachment.each["b"]"#] {
        stack.run(&["plan", "-detailed-exitcode", option]).success();
    }
    doctor(&stack, cli, &[]).success().says(r#"by aws_iam_policy_attachment.each["a"] and"#);

    attach(&cloud, "Role", "d", &policy(&cloud));
    assert_eq!(stack.apply().success().changed_lines(), [r#"- "d","#; 3]);
    assert!(removals(&cloud).iter().all(|call| call == "DetachRolePolicy d"));
    assert_eq!(roles(&cloud), ["a", "b", "c"]);

    stack.edit(KEYS, NEW_KEYS);
    stack.apply().success().says("3 added, 0 changed, 3 destroyed");
    stack.run(&["apply", "-auto-approve", r#"-replace=aws_iam_policy_attachment.each["x"]"#]).success();
    assert_eq!(removals(&cloud), NOTHING);
    stack.plan().success();

    stack.edit(r#"y = "b", "#, "");
    stack.apply().success();
    assert_eq!(removals(&cloud), ["DetachRolePolicy b"]);
    stack.destroy().success();
    assert_eq!(cloud.inventory(), NOTHING);
}

fn a_state_that_stock_has_muddled_heals(cli: Cli) {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(cli, &cloud, SHARED);
    stack.apply().success();
    stack.plain(&["apply", "-refresh-only", "-auto-approve"]).success();
    assert_eq!(stack.attribute(r#"aws_iam_policy_attachment.each["a"]"#, "roles"), r#"["a","b","c"]"#);
    stack.let_time_pass();
    cloud.iam("DetachRolePolicy", &[("RoleName", "c"), ("PolicyArn", &policy(&cloud))]);
    stack.apply().success();
    assert_eq!(removals(&cloud), NOTHING);
    assert_eq!(roles(&cloud), ["a", "b", "c"]);
    stack.plan().success();
}

fn a_saved_plan_keeps_what_it_will_create_and_stock_refuses_it(cli: Cli) {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(cli, &cloud, SHARED);
    assert_eq!(stack.run(&["plan", "-out=first"]).success().stderr, "");
    stack.run(&["apply", "first"]).success();

    stack.edit(KEYS, NEW_KEYS);
    stack.run(&["plan", "-out=renamed"]).success().says("alone will refuse it");
    stack.plain(&["show", "-json", "renamed"]).success();
    stack.plain(&["apply", "-no-color", "renamed"]).exits(1).says("Inconsistent dependency lock file");
    stack.run(&["apply", "-parallelism=1", "renamed"]).success();
    assert_eq!(removals(&cloud), NOTHING);
    stack.plain(&["show", "-json"]).success();

    // Stock's own plan has no note of ours, and no refresh, which would muddle it.
    stack.edit(NEW_KEYS, KEYS);
    stack.plain(&["plan", "-refresh=false", "-out=back"]).success();
    stack.run(&["apply", "-parallelism=1", "back"]).success();
    assert_eq!(removals(&cloud), NOTHING);
    stack.plan().success();
}

#[test]
fn an_encrypted_plan_is_guarded_too() {
    let encryption = r#"
variable "phrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.phrase
      iterations = 200000
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.it }
    plan { method = method.aes_gcm.it }
  }
}
"#;
    let (cloud, phrase) = (Cloud::start(Faults::default()), "-var=phrase=sixteen-characters-or-more");
    let stack = standing_in(Cli::Tofu, &cloud, SHARED);
    stack.write("encryption.tf", encryption);
    stack.run(&["apply", "-auto-approve", phrase]).success();
    stack.edit(KEYS, NEW_KEYS);
    stack.run(&["plan", "-out=renamed", phrase]).success().says("alone will refuse it");
    assert!(!stack.read("renamed").contains("policy/one"));
    stack.plain(&["apply", phrase, "renamed"]).exits(1);
    stack.run(&["apply", "-parallelism=1", phrase, "renamed"]).success();
    assert_eq!((removals(&cloud), roles(&cloud).len()), (vec![], 3));
}

/// Strips the state of all that shows a resource's account, which is how stock and OpenTofu store it.
fn forget_accounts(stack: &Stack) {
    let mut state: Value = serde_json::from_str(&stack.read("terraform.tfstate")).unwrap();
    for resource in state["resources"].as_array_mut().unwrap() {
        let instance = resource["instances"][0].as_object_mut().unwrap();
        instance.retain(|key, _| key != "private" && key != "identity");
    }
    stack.write("terraform.tfstate", &state.to_string());
}

fn two_accounts_are_counted_apart(cli: Cli) {
    let clouds = [Cloud::start(Faults::default()), Cloud::start(Faults::default())];
    let attachment = |alias: usize| {
        format!(
            "resource \"aws_iam_role_policy_attachment\" \"in{alias}\" {{\n provider = aws.p{alias}\n role = \"app\"\n policy_arn = {S3_READ:?}\n}}\n"
        )
    };
    let providers: String = (clouds.iter().enumerate())
        .map(|(alias, cloud)| {
            cloud.iam("CreateRole", &[("RoleName", "app"), ("AssumeRolePolicyDocument", &trust_ec2())]);
            format!(
                "provider \"aws\" {{\n alias = \"p{alias}\"\n access_key = {:?}\n secret_key = \"s\"\n}}\n",
                Cloud::key_for(&cloud.account)
            )
        })
        .collect();
    let both = format!("{providers}{}{}", attachment(0), attachment(1));
    let stack = standing_in(cli, &clouds[0], &both);
    let counts = || clouds.each_ref().map(|cloud| attached(cloud, "Role", "app").len());
    let destroy_one =
        || stack.run(&["destroy", "-no-color", "-auto-approve", "-target=aws_iam_role_policy_attachment.in0"]);
    stack.apply().success();
    destroy_one().success();
    assert_eq!(counts(), [0, 1]);

    stack.apply().success();
    forget_accounts(&stack);
    destroy_one().success();
    assert_eq!(counts(), [0, 1]);

    stack.apply().success();
    forget_accounts(&stack);
    stack.edit(&attachment(1), "");
    stack.apply().success();
    assert_eq!(counts(), [1, 0]);
}

/// Every kind of grant, held once for each of `local.holders`.
const TWICE: &str = r#"
provider "aws" { s3_use_path_style = true }
data "aws_caller_identity" "me" {}
locals {
  holders = toset(["one", "two"])
  actions = { one = "s3:GetObject", two = "s3:GetObject", three = "s3:GetObject" }
}
resource "aws_iam_user" "ci" { name = "ci" }
resource "aws_iam_group" "dev" { name = "dev" }
resource "aws_s3_bucket" "logs" { bucket = "logs-${data.aws_caller_identity.me.account_id}" }
resource "aws_iam_user_policy_attachment" "read" {
  for_each   = local.holders
  user       = aws_iam_user.ci.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
}
resource "aws_iam_user_group_membership" "dev" {
  for_each = local.holders
  user     = aws_iam_user.ci.name
  groups   = [aws_iam_group.dev.name]
}
resource "aws_iam_user_policy" "own" {
  for_each = local.holders
  user     = aws_iam_user.ci.name
  name     = "own"
  policy   = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = local.actions[each.key], Resource = "*" }] })
}
resource "aws_s3_bucket_policy" "logs" {
  for_each = local.holders
  bucket   = aws_s3_bucket.logs.id
  policy   = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Deny", Principal = "*", Action = local.actions[each.key], Resource = "${aws_s3_bucket.logs.arn}/*" }] })
}
"#;

fn one_holder_leaving_keeps_the_grant_for_the_other(cli: Cli) {
    let cloud = cloud();
    let stack = standing_in(cli, &cloud, TWICE);
    stack.apply().success();
    stack.edit(r#"["one", "two"]"#, r#"["two"]"#);
    stack.apply().success().says("A grant stays in place").says(r#"["two"]"#);
    stack.edit(r#"["two"]"#, r#"["three"]"#);
    stack.apply().success().says("4 added, 0 changed, 4 destroyed");
    assert_eq!(removals(&cloud), NOTHING);
    stack.plan().success();

    stack.edit(r#"["three"]"#, "[]");
    stack.apply().success();
    assert_eq!(removals(&cloud).len(), 4);
}

fn different_documents_for_one_place_fail_the_plan(cli: Cli) {
    let cloud = cloud();
    let stack = standing_in(cli, &cloud, TWICE);
    stack.apply().success();
    stack.edit(r#"two = "s3:GetObject""#, r#"two = "s3:PutObject""#);
    let failed = stack.plan().exits(1).says(r#"different documents as the inline policy "own" of user "ci""#);
    failed.says("as the policy of bucket").says(r#"aws_iam_user_policy.own["one"] or aws_iam_user_policy.own["two"]"#);
    stack.destroy().success();
    assert_eq!(cloud.inventory(), NOTHING);
}

fn without_run_a_plan_that_takes_from_another_fails(cli: Cli) {
    let cloud = cloud();
    let stack = stack(cli, &cloud, Source::Ours, &SHARED.replace(r#", c = "c""#, ""));
    stack.apply().success();
    let failed = stack.apply().exits(1).says("Two resources disagree").says("steadyiam run");
    failed.says(r#"aws_iam_policy_attachment "for-a""#).says(r#"aws_iam_policy_attachment "for-b""#);
    assert_eq!(roles(&cloud), ["a", "b"]);
    stack.run(&["destroy", "-auto-approve", "-refresh=false"]).success();
}

#[test]
fn nothing_is_removed_while_the_state_cannot_be_read() {
    let cloud = cloud();
    let stack = standing_in(Cli::Tofu, &cloud, SHARED);
    stack.apply().success();
    stack.edit(r#", c = "c""#, "");
    stack.write(
        "tofu",
        &format!(
            "#!/bin/sh\n[ \"$1\" != state ] && exec {:?} \"$@\"\necho no access >&2; exit 1\n",
            Cli::Tofu.program()
        ),
    );
    std::fs::set_permissions(stack.folder().join("tofu"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = stack.command(STEADYIAM.as_ref());
    Output::of(command.args(["run", "--", "./tofu", "apply", "-auto-approve", "-no-color"]))
        .exits(1)
        .says("Refusing to remove")
        .says("no access");
    assert_eq!(roles(&cloud), ["a", "b", "c"]);
}

#[test]
fn a_role_holds_what_it_lists_but_not_what_it_ignores_or_only_mirrors() {
    let role = |body: &str| {
        format!(
            "resource \"aws_iam_role\" \"app\" {{\n name = \"app\"\n assume_role_policy = {:?}\n {body}\n}}\n",
            trust_ec2()
        )
    };
    let attachment = format!(
        "resource \"aws_iam_role_policy_attachment\" \"read\" {{\n role = aws_iam_role.app.name\n policy_arn = {S3_READ:?}\n}}\n"
    );
    let listed = format!("managed_policy_arns = [{S3_READ:?}]");
    let cloud = cloud();
    let stack = standing_in(Cli::Terraform, &cloud, "");
    for (body, left) in [("", 0), ("lifecycle { ignore_changes = [managed_policy_arns] }", 0), (&listed, 1)] {
        stack.write("main.tf", &(role(body) + &attachment));
        stack.apply().success();
        stack.apply().success();
        stack.write("main.tf", &role(body));
        stack.run(&["plan", "-out=plan"]).success();
        stack.run(&["apply", "plan"]).success();
        assert_eq!(attached(&cloud, "Role", "app").len(), left, "{body}");
    }
    stack.write("main.tf", &(role("managed_policy_arns = []") + &attachment));
    stack
        .plan()
        .exits(1)
        .says("Two resources disagree")
        .says("aws_iam_role.app")
        .says("aws_iam_role_policy_attachment.read");
}

#[test]
fn a_replaced_inline_policy_with_a_generated_name_leaves_one_and_doctor_finds_strays() {
    let config = json!({"resource": {
        "aws_iam_user": {"ci": {"name": "ci"}},
        "aws_iam_user_policy": {"own": {"user": "${aws_iam_user.ci.name}", "policy": allow("s3:*")}},
        "aws_iam_user_policies_exclusive": {"ci": {"user_name": "ci", "policy_names": ["${aws_iam_user_policy.own.name}"]}},
    }});
    let cloud = cloud();
    let stack = standing_in(Cli::Tofu, &cloud, "");
    stack.write("main.tf.json", &config.to_string());
    stack.apply().success();
    stack.run(&["apply", "-auto-approve", "-replace=aws_iam_user_policy.own"]).success();
    assert_eq!(inline(&cloud, "User", "ci"), [stack.attribute("aws_iam_user_policy.own", "name")]);

    doctor(&stack, Cli::Tofu, &[]).success();
    put_inline(&cloud, "User", "ci", "terraform-2024");
    doctor(&stack, Cli::Tofu, &[])
        .exits(1)
        .says(r#"No resource holds the inline policy "terraform-2024" of user "ci""#);
    stack.write(
        "terraform.tfstate",
        &stack.read("terraform.tfstate").replacen(r#""policy_names":[""#, r#""policy_names":["x"#, 1),
    );
    doctor(&stack, Cli::Tofu, &[]).exits(1).says("which aws_iam_user_policies_exclusive.ci does not list");
}

#[test]
fn a_grant_whose_next_holder_is_known_late_is_put_back() {
    let config = format!(
        r#"
resource "terraform_data" "late" {{ input = "one" }}
resource "aws_iam_role" "app" {{
  name               = "app"
  assume_role_policy = {:?}
  # listed
}}
resource "aws_iam_role_policy_attachment" "read" {{
  count      = 1
  role       = aws_iam_role.app.name
  policy_arn = {S3_READ:?}
}}
"#,
        trust_ec2()
    );
    let cloud = cloud();
    let stack = standing_in(Cli::Terraform, &cloud, &config);
    stack.apply().success();
    stack.edit("= 1", "= 0");
    stack.edit(r#""one""#, r#""two""#);
    stack.edit(
        "# listed",
        &format!("managed_policy_arns = distinct([terraform_data.late.output == \"\" ? \"\" : {S3_READ:?}])"),
    );
    stack.apply().success();
    assert_eq!(attached(&cloud, "Role", "app"), [S3_READ]);
}

#[test]
fn shifts_renames_and_replacements_keep_and_remove_the_right_grants() {
    let config = format!(
        r#"
locals {{ names = ["a", "b", "c"] }}
resource "aws_iam_user" "all" {{
  for_each = toset(["a", "b", "c"])
  name     = each.key
}}
resource "aws_iam_user_policy_attachments_exclusive" "all" {{
  count       = length(local.names)
  user_name   = aws_iam_user.all[local.names[count.index]].name
  policy_arns = [{S3_READ:?}]
}}
resource "aws_iam_group" "kept" {{ name = "kept-1" }}
resource "aws_iam_group" "left" {{ name = "left-1" }}
resource "aws_iam_user_group_membership" "a" {{
  user       = aws_iam_user.all["a"].name
  groups     = [aws_iam_group.kept.name, aws_iam_group.left.name]
  depends_on = [aws_iam_group.left]
}}
resource "aws_iam_user_policy" "a" {{
  user   = aws_iam_user.all["a"].name
  name   = "own"
  policy = {:?}
  lifecycle {{
    ignore_changes        = [policy]
    create_before_destroy = true
  }}
}}
"#,
        allow("s3:Old")
    );
    let cloud = cloud();
    let stack = standing_in(Cli::Terraform, &cloud, &config);
    stack.apply().success();
    stack.edit(r#"names = ["a", "#, "names = [");
    stack.edit("t-1", "t-2");
    stack.edit(", aws_iam_group.left.name]", "]");
    stack.edit("s3:Old", "s3:New");
    stack.run(&["plan", "-out=plan", "-replace=aws_iam_user_policy.a"]).success().says("alone will refuse it");
    stack.run(&["apply", "plan"]).success();
    assert_eq!(cloud.list("ListGroupsForUser", &[("UserName", "a")], "GroupName"), ["kept-2"]);
    assert_eq!(
        (attached(&cloud, "User", "c"), inline(&cloud, "User", "a")),
        (vec![S3_READ.to_owned()], vec!["own".to_owned()])
    );

    put_inline(&cloud, "User", "a", "by-hand");
    stack.edit(r#""own""#, r#""by-hand""#);
    stack.plan().exits(2).says(r#"will overwrite the inline policy "by-hand""#);
}
