//! A removal that was put off for another holder's sake is carried out if that holder never comes, and only then.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack};

use crate::steps::{
    ADMIN, GATE, NOTHING, at_the_gate, declare, declared, dismiss_leftovers, faultless, from_another_checkout, grants,
    leftovers_in_review, stop_at_the_gate, try_to_stop_apply,
};
use crate::support::{STEADYIAM, allow, removals, trust_ec2};

const PRINCIPALS: &str = r#"
    aws_iam_role.it: name = "worker"; assume_role_policy = local.trust
    aws_iam_user.it: name = "ci"
    aws_iam_group.it: name = "dev"
"#;

const ATTACHMENT: &str = "aws_iam_role_policy_attachment.HOLDER: role = aws_iam_role.it.name; policy_arn = local.admin";
const ATTACHED: [&str; 1] = ["worker has AdministratorAccess"];

const EACH_SORT: &str = r#"
    aws_iam_role_policy_attachment.HOLDER: role = aws_iam_role.it.name; policy_arn = local.admin
    aws_iam_policy_attachment.HOLDER: name = "read"; groups = [aws_iam_group.it.name]; policy_arn = local.read
    aws_iam_user_policy.HOLDER: user = aws_iam_user.it.name; name = "own"; policy = local.allow
    aws_iam_user_group_membership.HOLDER: user = aws_iam_user.it.name; groups = [aws_iam_group.it.name]
"#;

/// Gives each of `links` a resource for each of `holders`, behind a gate that is replaced whenever they change.
fn hold(stack: &Stack, links: &str, holders: &[&str]) {
    let gated: String =
        links.trim().lines().map(|link| format!("{link}; depends_on = [terraform_data.gate]\n")).collect();
    let resources: String = holders.iter().map(|holder| gated.replace("HOLDER", holder)).collect();
    declare(stack, "links.tf", &format!("{resources}{GATE}; triggers_replace = {holders:?}"));
}

fn applied(cli: Cli, links: &str, holders: &[&str]) -> (Cloud, Stack) {
    let cloud = faultless();
    let stack = declared(cli, &cloud, PRINCIPALS);
    hold(&stack, links, holders);
    stack.apply().success();
    (cloud, stack)
}

/// A stack whose `links` are about to change address, without `moved`.
fn readdressed(cli: Cli, links: &str) -> (Cloud, Stack) {
    let (cloud, stack) = applied(cli, links, &["old"]);
    hold(&stack, links, &["new"]);
    (cloud, stack)
}

/// Whether steadyiam itself, and not the CLI, names the attachment.
fn names_the_debt(output: &Output) -> bool {
    output.stderr.contains("worker") && output.stderr.contains("AdministratorAccess")
}

under_both!(
    a_grant_whose_next_holder_never_comes_goes_when_the_apply_fails,
    a_holder_that_is_forgotten_keeps_the_grant
);

fn a_grant_whose_next_holder_never_comes_goes_when_the_apply_fails(cli: Cli) {
    let (cloud, stack) = readdressed(cli, EACH_SORT);
    at_the_gate(&stack, "exit 1", || stack.apply().exits(1));
    assert_eq!(grants(&cloud), NOTHING);
    hold(&stack, EACH_SORT, &[]);
    stack.apply().success();
    stack.destroy().success();
    assert_eq!(cloud.inventory(), NOTHING);
}

#[test]
fn a_grant_whose_next_holder_never_comes_goes_when_a_saved_plan_fails() {
    let (cloud, stack) = readdressed(Cli::Tofu, EACH_SORT);
    stack.run(&["plan", "-out=plan"]).success();
    at_the_gate(&stack, "exit 1", || stack.run(&["apply", "plan"]).exits(1));
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn a_grant_whose_next_holder_never_comes_goes_when_the_apply_is_interrupted() {
    let (cloud, stack) = readdressed(Cli::Terraform, EACH_SORT);
    stop_at_the_gate(&stack, Signal::INT);
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn a_grant_whose_next_holder_comes_is_never_removed_and_leaves_no_debt() {
    let (cloud, stack) = readdressed(Cli::Tofu, EACH_SORT);
    stack.apply().success();
    assert_eq!((removals(&cloud), grants(&cloud).len()), (vec![], 4));
    assert_eq!(stack.plan().success().stderr, "");
}

#[test]
fn a_grant_whose_next_holder_is_known_late_is_not_lost_unnamed_to_an_interrupt() {
    let role = r#"aws_iam_role.it: name = "worker"; assume_role_policy = local.trust"#;
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, &format!("{role}\n{ATTACHMENT}\nterraform_data.late: input = 1"));
    stack.apply().success();
    let listed = r#"managed_policy_arns = distinct([terraform_data.late.output == 0 ? "" : local.admin])"#;
    declare(&stack, "main.tf", &format!("{role}; {listed}\nterraform_data.late: input = 2"));
    // If the policy is detached and put back, these failures make the interrupt come between two attempts to attach it.
    cloud.set_faults(Faults { fail_once: vec!["AttachRolePolicy"; 3], ..Faults::default() });
    cloud.take_calls();
    let is_putting_back = || cloud.take_writes().iter().any(|action| action == "AttachRolePolicy");
    let (Ok(output) | Err(output)) = try_to_stop_apply(&stack, Signal::INT, is_putting_back);
    assert!(grants(&cloud) == ATTACHED || names_the_debt(&output), "{output}");
}

const GUARDRAILS: &str = r#"
    aws_iam_role_policy.HOLDER: role = aws_iam_role.it.name; name = "fence"; policy = local.deny
    aws_iam_role_policy_attachment.HOLDER_deny: role = aws_iam_role.it.name; policy_arn = aws_iam_policy.deny.arn
    aws_iam_role_policy_attachment.HOLDER: role = aws_iam_role.it.name; policy_arn = local.admin
"#;

/// A stack whose apply failed after it destroyed the old holders of two Denies and an Allow, and before it created the
/// new ones.
fn guardrails_without_holders() -> (Cloud, Stack) {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, PRINCIPALS);
    declare(&stack, "deny.tf", r#"aws_iam_policy.deny: name = "no-iam"; policy = local.deny"#);
    hold(&stack, GUARDRAILS, &["old"]);
    stack.apply().success();
    hold(&stack, GUARDRAILS, &["new"]);
    at_the_gate(&stack, "exit 1", || stack.apply().exits(1));
    (cloud, stack)
}

#[test]
fn a_guardrail_that_is_still_configured_outlasts_a_failed_apply() {
    let (cloud, stack) = guardrails_without_holders();
    assert_eq!(grants(&cloud), ["worker has no-iam", "worker inlines fence"]);
    at_the_gate(&stack, "exit 1", || stack.apply().exits(1));
    stack.apply().success();
    assert_eq!(removals(&cloud), ["DetachRolePolicy worker"]);
    assert_eq!(grants(&cloud).len(), 3);
    assert_eq!(stack.plan().success().stderr, "");
}

#[test]
fn a_guardrail_that_outlasted_a_failed_apply_goes_once_it_is_dropped() {
    let (cloud, stack) = guardrails_without_holders();
    hold(&stack, GUARDRAILS, &[]);
    stack.plan().exits(2).says("fence");
    stack.apply().success();
    assert_eq!(grants(&cloud), NOTHING);
}

fn forget(stack: &Stack, holder: &str) {
    let from = format!("from = aws_iam_role_policy_attachment.{holder}");
    stack.write("removed.tf", &format!("removed {{\n{from}\nlifecycle {{ destroy = false }}\n}}\n"));
}

fn a_holder_that_is_forgotten_keeps_the_grant(cli: Cli) {
    let (cloud, stack) = applied(cli, ATTACHMENT, &["destroyed", "forgotten"]);
    hold(&stack, ATTACHMENT, &[]);
    forget(&stack, "forgotten");
    stack.run(&["plan", "-out=plan"]).success();
    let arguments: &[&str] = if cli == Cli::Tofu { &["apply", "plan"] } else { &["apply", "-auto-approve"] };
    stack.run(arguments).success();
    assert_eq!(grants(&cloud), ATTACHED);
    assert_eq!(stack.apply().success().stderr, "");
    assert_eq!(grants(&cloud), ATTACHED);
}

/// Applies through a wrapper that runs `script` when the CLI's apply has ended, and before steadyiam sees that it has.
fn apply_and_then(stack: &Stack, script: &str) -> Output {
    let cli = Cli::Terraform.program();
    let wrapper =
        format!("#!/bin/sh\ncli={cli:?}\n\"$cli\" \"$@\"\ncode=$?\n[ \"$1\" = apply ] && {script}\nexit $code\n");
    stack.write("terraform", &wrapper);
    fs::set_permissions(stack.folder().join("terraform"), fs::Permissions::from_mode(0o755)).unwrap();
    Output::of(stack.command(STEADYIAM.as_ref()).args([
        "run",
        "--",
        "./terraform",
        "apply",
        "-auto-approve",
        "-no-color",
    ]))
}

const SPOIL_THE_STATE: &str = "cp -p terraform.tfstate intact && echo spoilt > terraform.tfstate";

#[test]
fn a_debt_is_printed_and_kept_while_the_state_cannot_be_read() {
    let (cloud, stack) = readdressed(Cli::Terraform, ATTACHMENT);
    let failed = at_the_gate(&stack, "exit 1", || apply_and_then(&stack, SPOIL_THE_STATE));
    assert_eq!(grants(&cloud), ATTACHED);
    assert!(failed.code != 0 && names_the_debt(&failed), "{failed}");

    fs::rename(stack.folder().join("intact"), stack.folder().join("terraform.tfstate")).unwrap();
    hold(&stack, ATTACHMENT, &[]);
    let plan = stack.plan();
    assert!(names_the_debt(&plan), "{plan}");
}

#[test]
fn a_debt_that_cannot_be_settled_fails_a_run_whose_apply_succeeded() {
    let (cloud, stack) = readdressed(Cli::Terraform, ATTACHMENT);
    hold(&stack, ATTACHMENT, &["old", "other"]);
    stack.apply().success();
    hold(&stack, ATTACHMENT, &["other"]);
    let failed = apply_and_then(&stack, SPOIL_THE_STATE).says("Apply complete");
    assert_eq!(grants(&cloud), ATTACHED);
    assert!(failed.code != 0 && names_the_debt(&failed), "{failed}");
}

#[test]
fn a_debt_is_not_settled_against_a_state_that_another_writer_has_changed() {
    let (cloud, stack) = readdressed(Cli::Terraform, ATTACHMENT);
    // The new holder is handed to another state, where it still wants its grant.
    let failed = apply_and_then(&stack, r#""$cli" state rm aws_iam_role_policy_attachment.new"#).says("Apply complete");
    assert_eq!(grants(&cloud), ATTACHED);
    assert!(failed.code != 0 && names_the_debt(&failed), "{failed}");

    hold(&stack, ATTACHMENT, &[]);
    let next = stack.apply();
    assert_eq!(grants(&cloud), ATTACHED);
    assert!(names_the_debt(&next), "{next}");
}

/// A stack whose apply was killed after it destroyed the attachment's old holder, and before it created the new one.
/// Terraform saves a local state after each step, so the state has neither.
fn killed_in_debt() -> (Cloud, Stack) {
    let (cloud, stack) = readdressed(Cli::Terraform, ATTACHMENT);
    stop_at_the_gate(&stack, Signal::KILL);
    assert_eq!(grants(&cloud), ATTACHED);
    (cloud, stack)
}

#[test]
fn a_dead_runs_debt_is_named_by_a_plan_and_its_review_and_settled_by_its_apply() {
    let (cloud, stack) = killed_in_debt();
    hold(&stack, ATTACHMENT, &[]);
    cloud.take_calls();
    let plan = stack.run(&["plan", "-no-color", "-out=plan"]).success();
    assert!(names_the_debt(&plan) && plan.stdout.contains("Warning"), "{plan}");
    let leftovers = leftovers_in_review(&stack, "plan");
    assert!(leftovers.contains("worker") && leftovers.contains("AdministratorAccess"), "{leftovers}");
    assert_eq!(cloud.take_writes(), NOTHING);

    stack.run(&["apply", "plan"]).success();
    assert_eq!(grants(&cloud), NOTHING);
    assert_eq!(stack.plan().success().stderr, "");
}

#[test]
fn a_dead_runs_debt_is_not_settled_by_a_plan_or_by_an_apply_that_is_not_approved() {
    let (cloud, stack) = killed_in_debt();
    hold(&stack, ATTACHMENT, &[]);
    cloud.take_calls();
    for option in ["-refresh-only", "-destroy"] {
        stack.run(&["plan", option]).success();
    }
    stack.run(&["apply"]).exits(1);
    assert_eq!(cloud.take_writes(), NOTHING);
    stack.apply().success();
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn a_dead_runs_debt_lapses_when_the_next_holder_comes() {
    let (cloud, stack) = killed_in_debt();
    stack.apply().success();
    assert_eq!(removals(&cloud), NOTHING);
    assert_eq!(stack.plan().success().stderr, "");
}

#[test]
fn a_dead_runs_debt_outlasts_a_targeted_apply_and_can_be_dismissed() {
    let (cloud, stack) = killed_in_debt();
    hold(&stack, ATTACHMENT, &[]);
    stack.run(&["apply", "-auto-approve", "-target=aws_iam_role.it"]).success();
    assert_eq!(grants(&cloud), ATTACHED);
    let plan = stack.plan();
    assert!(names_the_debt(&plan), "{plan}");

    dismiss_leftovers(&stack, plan);
    assert_eq!(stack.apply().success().stderr, "");
    assert_eq!(grants(&cloud), ATTACHED);
}

#[test]
fn a_dead_runs_debt_is_not_settled_by_a_plan_that_did_not_name_it() {
    let (cloud, stack) = killed_in_debt();
    hold(&stack, ATTACHMENT, &[]);
    from_another_checkout(&stack, || stack.run(&["plan", "-out=plan"]).success());
    stack.run(&["apply", "plan"]).success();
    assert_eq!(grants(&cloud), ATTACHED);
    let plan = stack.plan();
    assert!(names_the_debt(&plan), "{plan}");
}

#[test]
fn a_dead_runs_debt_is_not_settled_once_another_writer_has_had_the_state() {
    let (cloud, stack) = killed_in_debt();
    from_another_checkout(&stack, || {
        stack.apply().success();
        stack.plain(&["state", "rm", "aws_iam_role_policy_attachment.new"]).success()
    });
    hold(&stack, ATTACHMENT, &[]);
    for _ in 0..2 {
        let applied = stack.apply().success();
        assert_eq!(grants(&cloud), ATTACHED);
        assert!(names_the_debt(&applied), "{applied}");
    }
}

#[test]
fn a_dead_runs_debt_is_cancelled_when_the_other_holder_is_forgotten() {
    let (cloud, stack) = applied(Cli::Terraform, ATTACHMENT, &["destroyed", "forgotten"]);
    hold(&stack, ATTACHMENT, &["forgotten"]);
    stop_at_the_gate(&stack, Signal::KILL);
    hold(&stack, ATTACHMENT, &[]);
    forget(&stack, "forgotten");
    stack.apply().success();
    assert_eq!(stack.apply().success().stderr, "");
    assert_eq!(grants(&cloud), ATTACHED);
}

#[test]
fn a_dead_runs_debt_waits_for_an_apply_that_is_approved() {
    let (cloud, stack) = killed_in_debt();
    declare(&stack, "links.tf", "");
    stack.run(&["apply", "-auto-approve", "-target=terraform_data.gate"]).success();
    stack.run(&["apply", "-no-color"]).success().says("No changes").says("asked for no approval");
    assert_eq!(grants(&cloud), ATTACHED);
    stack.apply().success();
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn a_dead_runs_debt_takes_nothing_that_somebody_has_replaced() {
    let links = r#"
        aws_iam_role_policy_attachment.HOLDER: role = "theirs"; policy_arn = local.admin
        aws_iam_user_policy.HOLDER: user = aws_iam_user.it.name; name = "edited"; policy = local.allow
        aws_iam_user_policy.HOLDER_2: user = aws_iam_user.it.name; name = "untouched"; policy = local.allow
        aws_s3_bucket_policy.HOLDER: bucket = aws_s3_bucket.it[0].id; policy = local.open
        aws_s3_bucket_policy.HOLDER_2: bucket = aws_s3_bucket.it[1].id; policy = local.open
    "#;
    let statement = |effect: &str| {
        format!(
            r#"{{"Version":"2012-10-17","Statement":[{{"Effect":"{effect}","Principal":"*","Action":"s3:GetObject","Resource":"*"}}]}}"#
        )
    };
    let cloud = faultless();
    let make_role = || cloud.iam("CreateRole", &[("RoleName", "theirs"), ("AssumeRolePolicyDocument", &trust_ec2())]);
    let of_role = [("RoleName", "theirs"), ("PolicyArn", ADMIN)];
    make_role();
    let buckets = r#"aws_s3_bucket.it: count = 2; bucket = "${terraform_data.prefix.input}-${count.index}""#;
    let prefix = format!("terraform_data.prefix: input = \"replaced-{}\"", cloud.account);
    let stack = declared(
        Cli::Terraform,
        &cloud,
        &format!("{PRINCIPALS}\n{buckets}\n{prefix}\nlocals {{ open = {:?} }}", statement("Allow")),
    );
    hold(&stack, links, &["old"]);
    stack.apply().success();
    hold(&stack, links, &["new"]);
    stop_at_the_gate(&stack, Signal::KILL);

    steadyiam_testkit::wait_for_a_later_date();
    cloud.iam("DetachRolePolicy", &of_role);
    cloud.iam("DeleteRole", &of_role[..1]);
    make_role();
    cloud.iam("AttachRolePolicy", &of_role);
    cloud.iam(
        "PutUserPolicy",
        &[("UserName", "ci"), ("PolicyName", "edited"), ("PolicyDocument", &allow("iam:GetUser"))],
    );
    let theirs =
        format!("aws_s3_bucket_policy.it: bucket = \"replaced-{}-0\"; policy = {:?}", cloud.account, statement("Deny"));
    let theirs = declared(Cli::Tofu, &cloud, &theirs);
    theirs.apply().success();

    hold(&stack, links, &[]);
    cloud.take_calls();
    let applied = stack.apply().success().says("have been changed since");
    assert_eq!(grants(&cloud), ["ci inlines edited", "theirs has AdministratorAccess"]);
    theirs.run(&["plan", "-detailed-exitcode"]).success();
    let deleted = applied.stderr.split("deleted what").nth(1).unwrap().split("steadyiam:").next().unwrap();
    assert!(deleted.contains(&format!("replaced-{}-1", cloud.account)), "{applied}");
    assert_eq!(stack.plan().success().stderr, "");
}

#[test]
fn a_holder_that_the_same_plan_imports_keeps_the_grant() {
    let (cloud, stack) = readdressed(Cli::Terraform, ATTACHMENT);
    stack.write(
        "import.tf",
        &format!("import {{\n to = aws_iam_role_policy_attachment.new\n id = \"worker/{ADMIN}\"\n}}\n"),
    );
    stack.apply().success().says("1 imported");
    assert_eq!(grants(&cloud), ATTACHED);
}

#[test]
fn a_forgotten_holder_does_not_keep_a_grant_from_the_owner_of_the_whole_set() {
    let (cloud, stack) = applied(Cli::Terraform, ATTACHMENT, &["old"]);
    let forgotten = "removed {\n from = aws_iam_role_policy_attachment.old\n lifecycle { destroy = false }\n}";
    let owner = "aws_iam_role_policy_attachments_exclusive.it: role_name = aws_iam_role.it.name; policy_arns = []";
    declare(&stack, "links.tf", &format!("{forgotten}\n{owner}"));
    stack.apply().success().says("will remove what it does not list");
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn a_forgotten_exclusive_set_keeps_no_more_than_a_destroyed_one() {
    let owner = "aws_iam_role_policy_attachments_exclusive.HOLDER: role_name = aws_iam_role.it.name; policy_arns = [local.admin]";
    let (cloud, stack) = applied(Cli::Terraform, &format!("{ATTACHMENT}\n{owner}"), &["old"]);
    let forgotten =
        "removed {\n from = aws_iam_role_policy_attachments_exclusive.old\n lifecycle { destroy = false }\n}";
    declare(&stack, "links.tf", forgotten);
    stack.apply().success();
    assert_eq!(grants(&cloud), NOTHING);
}
