//! After an apply that was cut off, only what it provably made is taken over or deleted.

use std::process::Command;

use rustix::process::Signal;
use steadyiam_testkit::proxy::Moment;
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack};

use crate::steps::{
    ADMIN, GATE, NOTHING, addresses, declare, declared, dismiss_leftovers, faultless, from_another_checkout, grants,
    leftovers_in_review, stop_apply, stop_at_the_gate,
};
use crate::support::{allow, attach, put_inline, trust_ec2, trusting};

const TOOK_OVER: &str = "Took over what an interrupted apply made";

const NAMED: &str = r#"
    aws_iam_role.it: name = "worker"; assume_role_policy = local.trust; inline_policy {; name = "ours"; policy = local.allow; }
    aws_iam_policy.it: name = "storage"; policy = local.allow
    aws_iam_user.it: name = "deploy"; tags = { team = "ours" }
"#;
const CREATES: [&str; 3] = ["CreateRole", "CreatePolicy", "CreateUser"];

/// Kills an apply when one call of each of `actions` has come to `moment`.
fn kill_at(cloud: &Cloud, stack: &Stack, actions: &[&str], moment: Moment) {
    let hold = cloud.hold(actions, moment);
    stop_apply(stack, Signal::KILL, || hold.waiting() >= actions.len());
}

/// The role's trust policy, the policy's documents, the user's tags, and every grant.
fn contents(cloud: &Cloud) -> [Vec<String>; 4] {
    let policy = format!("arn:aws:iam::{}:policy/storage", cloud.account);
    [
        cloud.list("GetRole", &[("RoleName", "worker")], "AssumeRolePolicyDocument"),
        cloud.list("ListPolicyVersions", &[("PolicyArn", &policy)], "Document"),
        cloud.list("ListUserTags", &[("UserName", "deploy")], "Value"),
        grants(cloud),
    ]
}

/// Somebody else creates different objects under the names in [`NAMED`], which no later apply may touch.
fn namesakes_are_left_alone(cloud: &Cloud, stack: &Stack) {
    assert_eq!(cloud.inventory(), NOTHING);
    let trust = trusting(serde_json::json!({"Service": "lambda.amazonaws.com"}));
    cloud.iam("CreateRole", &[("RoleName", "worker"), ("AssumeRolePolicyDocument", &trust)]);
    put_inline(cloud, "Role", "worker", "theirs");
    cloud.iam("CreatePolicy", &[("PolicyName", "storage"), ("PolicyDocument", &allow("sqs:*"))]);
    let tag = [("Tags.member.1.Key", "team"), ("Tags.member.1.Value", "theirs")];
    cloud.iam("CreateUser", &[("UserName", "deploy"), tag[0], tag[1]]);
    let theirs = contents(cloud);

    let applied = stack.apply();
    assert_eq!(contents(cloud), theirs);
    applied.exits(1).says("import").never_says(TOOK_OVER);
    assert_eq!(addresses(stack), NOTHING);
    declare(stack, "main.tf", r#"aws_iam_group.other: name = "other""#);
    stack.apply().success();
    assert_eq!(contents(cloud), theirs);
}

#[test]
fn namesakes_of_what_a_killed_apply_did_not_make_are_left_alone() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, NAMED);
    kill_at(&cloud, &stack, &CREATES, Moment::BeforeEffect);
    namesakes_are_left_alone(&cloud, &stack);
}

#[test]
fn namesakes_of_what_an_interrupted_apply_did_not_make_are_left_alone() {
    let cloud = Cloud::start(Faults { fail_once: CREATES.repeat(100), ..Faults::default() });
    let stack = declared(Cli::Tofu, &cloud, NAMED);
    let mut sent = Vec::new();
    stop_apply(&stack, Signal::INT, || {
        sent.extend(cloud.take_writes());
        CREATES.iter().all(|create| sent.iter().any(|action| action == create))
    });
    cloud.set_faults(Faults::default());
    namesakes_are_left_alone(&cloud, &stack);
}

#[test]
fn namesakes_of_what_server_errors_kept_from_being_made_are_left_alone() {
    let cloud = Cloud::start(Faults { fail_once: CREATES.repeat(100), ..Faults::default() });
    let stack = declared(Cli::Terraform, &cloud, NAMED);
    stack.write("provider.tf", r#"provider "aws" { max_retries = 2 }"#);
    stack.apply().exits(1).says("ServiceUnavailable");
    cloud.set_faults(Faults::default());
    namesakes_are_left_alone(&cloud, &stack);
}

#[test]
fn what_a_killed_apply_made_is_shown_in_the_plan_and_taken_over_though_the_configuration_has_changed() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, NAMED);
    kill_at(&cloud, &stack, &CREATES, Moment::AfterEffect);
    stack.edit(r#"team = "ours""#, r#"team = "renamed""#);
    cloud.take_calls();
    let plan = stack.run(&["plan", "-no-color", "-out=plan"]).success();
    let leftovers = leftovers_in_review(&stack, "plan");
    for name in ["worker", "storage", "deploy"] {
        assert!(plan.stderr.contains(name) && leftovers.contains(name), "{name}: {leftovers}\n{plan}");
    }
    assert_eq!(cloud.take_writes(), NOTHING);

    stack.run(&["apply", "-no-color", "plan"]).success().says(TOOK_OVER);
    let [_, _, tags, grants] = contents(&cloud);
    assert_eq!([tags, grants], [["renamed"], ["worker inlines ours"]]);
    assert_eq!(stack.plan().success().stderr, "");
}

const BYSTANDER: &str = r#"aws_iam_group.bystander: name = "bystander""#;
const GENERATED: &str = r#"aws_iam_role.it: name_prefix = "job-"; assume_role_policy = local.trust"#;

fn roles(cloud: &Cloud) -> Vec<String> {
    cloud.list("ListRoles", &[], "RoleName")
}

/// A stack whose apply was killed as it created `resources`, which the configuration has since dropped.
fn orphaned(cloud: &Cloud, resources: &str, actions: &[&str]) -> Stack {
    let stack = declared(Cli::Terraform, cloud, BYSTANDER);
    stack.apply().success();
    declare(&stack, "dropped.tf", resources);
    kill_at(cloud, &stack, actions, Moment::AfterEffect);
    declare(&stack, "dropped.tf", "");
    stack
}

#[test]
fn an_orphan_with_a_generated_name_is_shown_in_the_plan_and_deleted_by_a_full_apply_alone() {
    let cloud = faultless();
    let resources = format!("{GENERATED}\naws_iam_user.it: name = \"deploy\"");
    let stack = orphaned(&cloud, &resources, &["CreateRole", "CreateUser"]);
    let role = roles(&cloud).concat();
    cloud.take_calls();
    let plan = stack.run(&["plan", "-no-color"]).success();
    assert!(plan.stderr.contains(&role) && plan.stdout.contains(&role), "{plan}");
    stack.run(&["apply", "-auto-approve", "-target=aws_iam_group.bystander"]).success();
    assert_eq!(cloud.take_writes(), NOTHING);

    stack.apply().success().says(&role).says("deploy");
    assert_eq!(cloud.inventory(), ["User deploy", "Group bystander"]);
}

#[test]
fn a_link_is_swept_only_if_the_killed_apply_added_it() {
    let cloud = faultless();
    cloud.iam("CreateRole", &[("RoleName", "worker"), ("AssumeRolePolicyDocument", &trust_ec2())]);
    attach(&cloud, "Role", "worker", ADMIN);
    let resources = r#"
        aws_iam_role_policy_attachment.there_before: role = "worker"; policy_arn = local.admin
        aws_iam_role_policy.generated: role = "worker"; policy = local.allow
    "#;
    let stack = orphaned(&cloud, resources, &["AttachRolePolicy", "PutRolePolicy"]);
    assert_eq!(grants(&cloud).len(), 2);
    stack.apply().success();
    assert_eq!(grants(&cloud), ["worker has AdministratorAccess"]);
}

#[test]
fn an_orphan_that_could_not_be_deleted_is_remembered() {
    let cloud = faultless();
    let stack = orphaned(&cloud, GENERATED, &["CreateRole"]);
    let role = roles(&cloud).concat();
    cloud.set_faults(Faults { denied: vec!["DeleteRole"], ..Faults::default() });
    stack.apply().says("AccessDenied");
    cloud.set_faults(Faults::default());
    stack.plan().says(&role);
    stack.apply().success();
    assert_eq!(roles(&cloud), NOTHING);
}

#[test]
fn an_orphan_can_be_dismissed() {
    let cloud = faultless();
    let stack = orphaned(&cloud, GENERATED, &["CreateRole"]);
    dismiss_leftovers(&stack, stack.plan());
    assert_eq!(stack.apply().success().stderr, "");
    assert_eq!(roles(&cloud).len(), 1);
}

#[test]
fn an_orphan_is_not_deleted_from_a_copy_of_the_folder() {
    let cloud = faultless();
    let original = orphaned(&cloud, GENERATED, &["CreateRole"]);
    let (role, copy) = (roles(&cloud).concat(), declared(Cli::Terraform, &cloud, ""));
    let mut command = Command::new("cp");
    command.current_dir(original.folder()).args(["-a", "main.tf", "terraform.tfstate"]).arg(copy.folder());
    Output::of(&mut command).success();
    let (from, to) = (original.folder().join(".terraform/steadyiam"), copy.folder().join(".terraform"));
    Output::of(Command::new("cp").arg("-a").arg(from).arg(to)).success();
    let applied = copy.apply().success();
    assert_eq!(roles(&cloud), [&*role]);
    applied.says(&role);
}

#[test]
fn an_object_that_has_moved_to_another_state_is_not_deleted() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, BYSTANDER);
    // The kill must find no create under way, since the other checkout has no journal to explain it.
    let gate = format!("{GATE}; depends_on = [aws_iam_role.it, aws_iam_group.bystander]");
    declare(&stack, "moved.tf", &format!("{GENERATED}\n{gate}"));
    stop_at_the_gate(&stack, Signal::KILL);
    from_another_checkout(&stack, || {
        stack.apply().success();
        stack.plain(&["state", "mv", "-state-out=other.tfstate", "aws_iam_role.it", "aws_iam_role.it"]).success()
    });
    let before = roles(&cloud);
    assert_eq!(before.len(), 1);
    declare(&stack, "moved.tf", "");
    for _ in 0..2 {
        stack.apply().success();
        assert_eq!(roles(&cloud), before);
    }
}

#[test]
fn a_namesake_that_somebody_can_sign_in_to_is_left_alone() {
    let cloud = faultless();
    let resources = r#"
        aws_iam_user.it: name = "deploy"
        aws_iam_user_policy_attachment.it: user = aws_iam_user.it.name; policy_arn = local.admin
    "#;
    let stack = declared(Cli::Terraform, &cloud, resources);
    kill_at(&cloud, &stack, &["CreateUser"], Moment::BeforeEffect);
    for action in ["CreateUser", "CreateAccessKey"] {
        cloud.iam(action, &[("UserName", "deploy")]);
    }
    stack.apply().exits(1).says("import").never_says(TOOK_OVER);
    assert_eq!(grants(&cloud), NOTHING);
}
