//! A rename that the state has missed.

use rustix::process::Signal;
use steadyiam_testkit::Cli;
use steadyiam_testkit::proxy::Moment;

use crate::steps::{declare, declared, faultless, grants, stop_apply};

under_both!(an_apply_that_is_killed_just_after_a_rename_converges);

fn an_apply_that_is_killed_just_after_a_rename_converges(cli: Cli) {
    let cloud = faultless();
    let user = r#"
        aws_iam_user.it: name = "old"
        aws_iam_user_policy.own: user = aws_iam_user.it.name; name = "own"; policy = local.allow
    "#;
    let admin =
        r#"aws_iam_policy_attachment.admin: name = "a"; policy_arn = local.admin; users = [aws_iam_user.it.name]"#;
    let stack = declared(cli, &cloud, &format!("{user}{admin}"));
    stack.apply().success();
    let unique_id = stack.attribute("aws_iam_user.it", "unique_id");
    stack.edit(r#""old""#, r#""new""#);
    let hold = cloud.hold(&["UpdateUser"], Moment::AfterEffect);
    stop_apply(&stack, Signal::KILL, || hold.waiting() > 0);
    drop(hold);

    if cli == Cli::Terraform {
        stack.plain(&["plan", "-no-color"]).success().says("aws_iam_user.it will be created");
    }
    declare(&stack, "main.tf", &user.replace("old", "new"));
    stack.apply().success().says(r#"user "old" has been renamed to "new""#);
    assert_eq!(
        (stack.attribute("aws_iam_user.it", "unique_id"), grants(&cloud)),
        (unique_id, vec!["new inlines own".into()])
    );
    stack.plan().success();
}

#[test]
fn an_instance_profile_of_a_killed_apply_is_taken_over_though_it_is_to_have_another_role() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_role.one: name = "one"; assume_role_policy = local.trust
        aws_iam_role.two: name = "two"; assume_role_policy = local.trust
    "#;
    let stack = declared(Cli::Terraform, &cloud, lines);
    stack.apply().success();
    declare(&stack, "profile.tf", r#"aws_iam_instance_profile.app: name = "app"; role = aws_iam_role.one.name"#);
    let hold = cloud.hold(&["AddRoleToInstanceProfile"], Moment::AfterEffect);
    stop_apply(&stack, Signal::KILL, || hold.waiting() > 0);
    drop(hold);

    declare(&stack, "profile.tf", r#"aws_iam_instance_profile.app: name = "app"; role = aws_iam_role.two.name"#);
    stack.apply().success().says("Took over");
    assert_eq!(cloud.list("GetInstanceProfile", &[("InstanceProfileName", "app")], "RoleName"), ["two"]);
    stack.plan().success();
}

#[test]
fn a_new_user_of_the_old_name_is_taken_over_though_the_state_has_missed_the_rename() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, r#"aws_iam_user.first: name = "app""#);
    stack.apply().success();
    let state = stack.read("terraform.tfstate");
    let lines = r#"
        aws_iam_user.first: name = "former"
        aws_iam_user.second: name = "app"; depends_on = [aws_iam_user.first]
    "#;
    declare(&stack, "main.tf", lines);
    let hold = cloud.hold(&["CreateUser"], Moment::AfterEffect);
    stop_apply(&stack, Signal::KILL, || hold.waiting() > 0);
    drop(hold);
    stack.write("terraform.tfstate", &state);
    stack.apply().success().says("Took over");
    assert_eq!(cloud.inventory(), ["User app", "User former"]);
    stack.plan().success();
}

#[test]
fn a_set_that_moves_to_a_block_that_ignores_it_keeps_nothing_from_removal() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_user.old: name = "app"; managed_policy_arns = [local.admin]
        aws_iam_user_policy_attachment.it: user = aws_iam_user.old.name; policy_arn = local.admin
    "#;
    let stack = declared(Cli::Tofu, &cloud, lines);
    stack.apply().success();
    let moved = "moved {\nfrom = aws_iam_user.old\nto = aws_iam_user.new\n}";
    let user = r#"aws_iam_user.new: name = "former"; managed_policy_arns = []; lifecycle { ignore_changes = [managed_policy_arns] }"#;
    declare(&stack, "main.tf", &format!("{moved}\n{user}"));
    stack.apply().success();
    assert_eq!(grants(&cloud), [""; 0]);
}
