//! An apply that would fail is named in the plan, before anything is detached. One that does fail says what it changed.

use steadyiam_testkit::{Cli, Cloud, Source};

use super::{apply_with, by_stock};
use crate::steps::{LOCALS, NOTHING, declare, declared, faultless, grants, hcl};
use crate::support::{attach, stack, trust_ec2};

under_both!(the_plan_names_an_outside_holder);

const SHARED: &str = r#"
    aws_iam_policy.it: name = "shared"; description = "old"; policy = local.allow
    aws_iam_role.app: name = "app"; assume_role_policy = local.trust
    aws_iam_role_policy_attachment.it: role = aws_iam_role.app.name; policy_arn = aws_iam_policy.it.arn
"#;

fn attach_to_an_outsider(cloud: &Cloud) {
    cloud.iam("CreateRole", &[("RoleName", "outsider"), ("AssumeRolePolicyDocument", &trust_ec2())]);
    attach(cloud, "Role", "outsider", &format!("arn:aws:iam::{}:policy/shared", cloud.account));
}

fn the_plan_names_an_outside_holder(cli: Cli) {
    let cloud = faultless();
    let mut stack = declared(cli, &cloud, SHARED);
    stack.apply().success();
    attach_to_an_outsider(&cloud);
    cloud.take_calls();
    let refuses = |options: &[&str]| {
        apply_with(&stack, options).exits(1).says("The apply cannot delete policy").says(r#"of role "outsider""#);
    };
    refuses(&["-replace=aws_iam_policy.it"]);
    refuses(&["-destroy"]);
    stack.edit(r#""old""#, r#""new""#);
    refuses(&[]);
    assert_eq!(cloud.take_writes(), NOTHING);

    if cli == Cli::Terraform {
        by_stock(&stack, &[]).exits(1).says("DeleteConflict");
    } else {
        stack.set("STEADYIAM_CHECKS", "warn");
        let failed = stack.apply().exits(1).says("This apply has removed these already").says(r#"of role "app""#);
        failed.never_says("Nothing was removed");
    }
    assert_eq!(grants(&cloud), ["outsider has shared"]);
}

#[test]
fn a_link_by_hand_blocks_unless_the_plan_removes_it() {
    let cloud = faultless();
    let others = r#"
        aws_iam_role.mirror: name = "mirror"; assume_role_policy = local.trust
        aws_iam_role.owner: name = "owner"; assume_role_policy = local.trust; managed_policy_arns = []
    "#;
    let stack = declared(Cli::Terraform, &cloud, &format!("{SHARED}{others}"));
    stack.apply().success();
    for role in ["mirror", "owner"] {
        attach(&cloud, "Role", role, &stack.attribute("aws_iam_policy.it", "arn"));
    }
    stack.let_time_pass();
    stack.edit(r#""old""#, r#""new""#);
    stack.plan().exits(1).says(r#"of role "mirror""#).never_says(r#"of role "owner""#);

    declare(&stack, "main.tf", &(SHARED.replace("old", "new") + others.lines().nth(2).unwrap()));
    stack.apply().success();
    assert_eq!(grants(&cloud), ["app has shared"]);
}

#[test]
fn the_plan_names_what_else_would_stop_a_replacement() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_policy.fence: name = "fence"; description = "old"; policy = local.allow
        aws_iam_user.ana: name = "ana"; permissions_boundary = aws_iam_policy.fence.arn
        aws_iam_access_key.ana: user = aws_iam_user.ana.name
        aws_iam_user.bo: name = "bo"
        aws_iam_group.team: name = "team"; lifecycle { create_before_destroy = true }
    "#;
    let stack = declared(Cli::Terraform, &cloud, lines);
    stack.apply().success();
    cloud.iam("CreateLoginProfile", &[("UserName", "bo"), ("Password", "pw")]);
    let plan = |address: &str| stack.run(&["plan", "-no-color", &format!("-replace={address}")]).exits(1);
    plan("aws_iam_policy.fence").says(r#"the permissions boundary"#).says("would widen access");
    plan("aws_iam_user.ana")
        .says(r#"an access key of user "ana""#)
        .says("replace_triggered_by")
        .never_says("- an access");
    plan("aws_iam_user.bo").says(r#"the console password of user "bo""#).says("force_destroy");
    plan("aws_iam_group.team").says("With create_before_destroy");
    apply_with(&stack, &["-replace=aws_iam_user.ana", "-replace=aws_iam_access_key.ana"])
        .success()
        .never_says("Warning");
}

#[test]
fn create_before_destroy_is_inherited_from_a_dependent() {
    let cloud = faultless();
    let setting = "; lifecycle { create_before_destroy = true }";
    let lines = format!(
        r#"
        aws_iam_role.app: name = "app"; path = "/old/"; assume_role_policy = local.trust
        aws_iam_instance_profile.app: name_prefix = "app"; role = aws_iam_role.app.name{setting}
        aws_iam_group.other: name = "other"; lifecycle {{ create_before_destroy = true  }}
    "#
    );
    let stack = declared(Cli::Terraform, &cloud, &lines);
    stack.apply().success();
    stack.edit("/old/", "/new/");
    stack.plan().exits(1).says("inherits that from aws_iam_instance_profile.app").says("the apply will succeed");
    stack.write("main.tf", &hcl(&lines.replace("/old/", "/new/").replace(setting, "")));
    stack.apply().success().says("had that at the last apply");
}

#[test]
fn without_run_the_plan_lists_the_holders_that_it_cannot_tell_apart() {
    let cloud = faultless();
    let owner = r#"aws_iam_user.ana: name = "ana"; managed_policy_arns = [aws_iam_policy.it.arn]"#;
    let stack = stack(Cli::Terraform, &cloud, Source::Ours, &(hcl(&format!("{SHARED}{owner}")) + LOCALS));
    stack.apply().success();
    attach_to_an_outsider(&cloud);
    stack.edit(r#""old""#, r#""new""#);
    stack.plan().exits(2).says(r#"of role "outsider""#);
    stack.edit(r#""shared""#, r#""other""#);
    stack.plan().exits(2).says("before the update that removes").says(r#"of user "ana""#);
}
