//! The grants that a replacement removes come back in the same apply, and nothing else does.

use std::time::Duration;

use steadyiam_testkit::proxy::Lag;
use steadyiam_testkit::{Cli, Cloud, Faults, Source, wait_until};

use super::{apply_with, by_stock, drift, in_order, writes};
use crate::steps::{ADMIN, GATE, LOCALS, NOTHING, at_the_gate, declared, faultless, grants, hcl};
use crate::support::{STEADYIAM, attach, stack};

under_both!(a_role_gets_its_grants_back_guardrails_first, a_saved_plan_puts_back_a_group_a_user_and_a_policy);

const ROLE: &str = r#"
    aws_iam_role.app: name = "app"; path = "/old/"; assume_role_policy = local.trust
    aws_iam_role_policy_attachment.admin: role = aws_iam_role.app.name; policy_arn = local.admin
    aws_iam_role_policy.guard: role = aws_iam_role.app.name; name = "guard"; policy = local.deny
    aws_iam_instance_profile.app: name = "app"; role = aws_iam_role.app.name
"#;
const HELD: [&str; 2] = ["app has AdministratorAccess", "app inlines guard"];
const REPLACE: &str = "-replace=aws_iam_role.app";

fn in_profile(cloud: &Cloud) -> Vec<String> {
    cloud.list("GetInstanceProfile", &[("InstanceProfileName", "app")], "RoleName")
}

fn a_role_gets_its_grants_back_guardrails_first(cli: Cli) {
    let cloud = faultless();
    let stack = declared(cli, &cloud, ROLE);
    stack.apply().success();
    let order =
        ["CreateRole", "PutRolePolicy guard", "AttachRolePolicy AdministratorAccess", "AddRoleToInstanceProfile"];
    let comes_back = |options: &[&str]| {
        cloud.take_calls();
        apply_with(&stack, options).success().says(r#"will put back the inline policy "guard" of role "app""#);
        in_order(&writes(&cloud), &order);
        assert_eq!((grants(&cloud), in_profile(&cloud)), (HELD.map(String::from).into(), vec!["app".to_owned()]));
    };
    stack.edit("/old/", "/new/");
    comes_back(&[]);
    comes_back(&[REPLACE]);
    stack.run(&["taint", "aws_iam_role.app"]).success();
    comes_back(&["-refresh=false"]);
    drift(&stack).success();
    stack.plan().success();

    if cli == Cli::Terraform {
        by_stock(&stack, &[REPLACE]).success().never_says("put back");
        assert_eq!((grants(&cloud), in_profile(&cloud)), (vec![], vec![]));
    }
}

fn a_saved_plan_puts_back_a_group_a_user_and_a_policy(cli: Cli) {
    let cloud = faultless();
    let lines = r#"
        aws_iam_policy.guard: name = "guard"; description = "old"; policy = local.deny
        aws_iam_group.team: name = "team"
        aws_iam_user.ana: name = "ana"
        aws_iam_role.app: name = "app"; assume_role_policy = local.trust; managed_policy_arns = [aws_iam_policy.guard.arn, local.read]
        aws_iam_group_policy.team: group = aws_iam_group.team.name; policy = local.deny; name = "fence"
        aws_iam_group_policy_attachments_exclusive.team: group_name = aws_iam_group.team.name; policy_arns = [local.read]
        aws_iam_group_membership.team: name = "m"; group = aws_iam_group.team.name; users = [aws_iam_user.ana.name]
        aws_iam_policy_attachment.admin: name = "a"; policy_arn = local.admin; users = ["ana"]; depends_on = [aws_iam_user.ana]
    "#;
    let stack = declared(cli, &cloud, lines);
    stack.apply().success();
    let before = grants(&cloud);
    stack.edit(r#""old""#, r#""new""#);
    let plan = ["plan", "-no-color", "-out=plan", "-replace=aws_iam_group.team", "-replace=aws_iam_user.ana"];
    stack.run(&plan).success().says("if its resource still lists it").says("alone will refuse it");
    cloud.take_calls();
    stack.run(&["apply", "-no-color", "plan"]).success().never_says("Apply again");
    let writes = writes(&cloud);
    in_order(&writes, &["PutGroupPolicy fence", "AttachGroupPolicy AmazonS3ReadOnlyAccess"]);
    in_order(&writes, &["PutGroupPolicy fence", "AddUserToGroup", "AttachUserPolicy AdministratorAccess"]);
    assert_eq!(grants(&cloud), before);
    stack.plan().success();
}

#[test]
fn what_is_dropped_or_held_elsewhere_is_not_put_back() {
    let cloud = faultless();
    let read = r#"aws_iam_role_policy_attachment.read: role = "app"; policy_arn = local.read; depends_on = [aws_iam_role.app]"#;
    let stack = declared(Cli::Terraform, &cloud, &format!("{ROLE}{read}"));
    stack.apply().success();
    attach(&cloud, "Role", "app", "arn:aws:iam::aws:policy/PowerUserAccess");
    stack.write("main.tf", &hcl(&ROLE.replace("local.deny", "local.allow")));
    let applied = apply_with(&stack, &[REPLACE]).success();
    let applied = applied.says("removes what no resource here holds").says("PowerUserAccess");
    applied.never_says("will put back the inline").never_says("ReadOnlyAccess\" of role");
    assert_eq!(grants(&cloud), HELD);
    assert_eq!(writes(&cloud).iter().filter(|write| *write == "PutRolePolicy guard").count(), 2);
    stack.plan().success();
}

#[test]
fn nothing_that_allows_goes_back_without_its_guardrail() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, ROLE);
    stack.apply().success();

    cloud.set_faults(Faults { denied: vec!["PutRolePolicy"], ..Faults::default() });
    apply_with(&stack, &[REPLACE]).exits(1).says("they are not back").says("AccessDenied").says("has to be back first");
    assert_eq!(grants(&cloud), NOTHING);
    cloud.set_faults(Faults::default());
    stack.let_time_pass();
    stack.apply().success();

    let targets = [REPLACE, "-target=aws_iam_role.app", "-target=aws_iam_role_policy_attachment.admin"];
    apply_with(&stack, &targets).exits(1).says("A targeted apply replaces").says("its resource was not in the plan");
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn an_allow_that_its_own_resource_writes_waits_for_the_guardrail_too() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_role.app: name = "app"; assume_role_policy = local.trust; managed_policy_arns = [local.admin]
        aws_iam_role_policy.guard: role = aws_iam_role.app.name; name = "guard"; policy = local.deny
    "#;
    let stack = declared(Cli::Terraform, &cloud, lines);
    stack.apply().success();
    apply_with(&stack, &[REPLACE, "-target=aws_iam_role.app"]).exits(1).says("has to be back first");
    assert_eq!(grants(&cloud), NOTHING);
    stack.let_time_pass();
    stack.apply().success();
    assert_eq!(grants(&cloud), HELD);

    cloud.set_faults(Faults { denied: vec!["PutRolePolicy"], ..Faults::default() });
    apply_with(&stack, &[REPLACE]).exits(1).says("has to be back first");
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn a_deny_that_nothing_orders_after_the_replacement_ends_up_on_the_new_role() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, ROLE);
    stack.apply().success();
    for (round, parallelism) in ["-parallelism=10", "-parallelism=1", "-parallelism=2"].into_iter().enumerate() {
        let added =
            format!(r#"aws_iam_role_policy.new{round}: role = "app"; name = "new{round}"; policy = local.deny"#);
        stack.write("main.tf", &hcl(&format!("{ROLE}{added}")));
        apply_with(&stack, &[REPLACE, parallelism]).success();
        assert_eq!(grants(&cloud), [HELD[0], HELD[1], &format!("app inlines new{round}")]);
    }
    stack.plan().success();
}

#[test]
fn a_deny_that_stock_attaches_too_early_ends_up_on_the_new_role() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_policy.fence: name = "fence"; policy = local.deny
        aws_iam_role.app: name = "app"; assume_role_policy = local.trust; force_detach_policies = true
        aws_iam_role_policy.own: role = aws_iam_role.app.name; name = "own"; policy = local.allow
    "#;
    let mut stack = declared(Cli::Terraform, &cloud, lines);
    stack.through(STEADYIAM.as_ref(), &["--stock", "aws_iam_role_policy_attachment"]);
    // This resource delays the role's deletion until stock has attached the policy.
    let pause = r#"
        resource "terraform_data" "pause" {
          triggers_replace = aws_iam_role.app.unique_id
          provisioner "local-exec" {
            when    = destroy
            command = "until [ -e go -o ! -e main.tf ]; do sleep 0.1; done"
          }
        }
    "#;
    stack.write("pause.tf", pause);
    stack.apply().success();
    let added = r#"aws_iam_role_policy_attachment.fence: role = "app"; policy_arn = aws_iam_policy.fence.arn"#;
    stack.write("fence.tf", &hcl(added));
    cloud.take_calls();
    std::thread::scope(|scope| {
        let applying = scope.spawn(|| apply_with(&stack, &[REPLACE]));
        wait_until(|| (cloud.calls_so_far("AttachRolePolicy") > 0 && cloud.is_idle()) || applying.is_finished());
        stack.write("go", "");
        applying.join().unwrap().success();
    });
    in_order(&writes(&cloud), &["CreateRole", "AttachRolePolicy fence", "PutRolePolicy own"]);
    assert_eq!(grants(&cloud), ["app has fence", "app inlines own"]);
}

#[test]
fn the_plan_names_what_an_ignored_list_loses() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_user.ana: name = "ana"
        aws_iam_group.team: name = "team"
        aws_iam_group_membership.m: name = "m"; group = aws_iam_group.team.name; users = []; lifecycle { ignore_changes = [users] }
        aws_iam_user_policy_attachments_exclusive.ana: user_name = aws_iam_user.ana.name; policy_arns = []; lifecycle { ignore_changes = all }
    "#;
    let stack = declared(Cli::Terraform, &cloud, lines);
    stack.apply().success();
    cloud.iam("AddUserToGroup", &[("UserName", "ana"), ("GroupName", "team")]);
    attach(&cloud, "User", "ana", ADMIN);
    let plan = stack.run(&["plan", "-no-color", "-replace=aws_iam_user.ana"]).success();
    plan.says("removes what no resource here holds")
        .says(r#"- the membership in group "team""#)
        .says("may fail to delete user");
}

#[test]
fn the_plan_names_an_outside_grant_whose_two_ends_are_both_replaced() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_policy.fence: name = "fence"; description = "old"; policy = local.deny
        aws_iam_role.app: name = "app"; path = "/old/"; assume_role_policy = local.trust
        aws_iam_user.ana: name = "ana"
        aws_iam_group.team: name = "team"
        output "fence" { value = aws_iam_policy.fence.arn }
    "#;
    let stack = declared(Cli::Terraform, &cloud, lines);
    stack.apply().success();
    let fence = stack.run(&["output", "-raw", "fence"]).success().stdout;
    attach(&cloud, "Role", "app", &fence);
    cloud.iam("AddUserToGroup", &[("UserName", "ana"), ("GroupName", "team")]);
    stack.write("main.tf", &hcl(&lines.replace("old", "new")));
    let plan = stack.run(&["plan", "-no-color", "-replace=aws_iam_user.ana", "-replace=aws_iam_group.team"]).success();
    let lost = |object| format!("Replacing {object} removes what no resource here holds");
    plan.says(&lost(r#"role "app""#)).says(&lost(r#"user "ana""#));
}

#[test]
fn an_allow_waits_for_a_guardrail_that_its_own_resource_makes_again() {
    let cloud = faultless();
    let lines = ROLE.replace(
        r#"role = aws_iam_role.app.name; name = "guard""#,
        r#"role = aws_iam_role.app.id; name = "guard"; depends_on = [terraform_data.gate]"#,
    );
    let stack =
        declared(Cli::Terraform, &cloud, &format!("{lines}{GATE}; triggers_replace = aws_iam_role.app.unique_id"));
    stack.apply().success();
    cloud.take_calls();
    apply_with(&stack, &[REPLACE]).success();
    in_order(&writes(&cloud), &["CreateRole", "PutRolePolicy guard", "AttachRolePolicy AdministratorAccess"]);

    at_the_gate(&stack, "exit 1", || apply_with(&stack, &[REPLACE])).exits(1).says("has to be back first");
    assert_eq!(grants(&cloud), NOTHING);
}

#[test]
fn a_triggered_replacement_is_announced_though_core_drops_its_warnings() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_role_policy.guard: role = "app"; name = "guard"; policy = local.deny
        terraform_data.version: input = 1; depends_on = [aws_iam_role_policy.guard]
        aws_iam_role.app: name = "app"; assume_role_policy = local.trust; lifecycle { replace_triggered_by = [terraform_data.version] }
    "#;
    let stack = declared(Cli::Terraform, &cloud, lines.lines().nth(3).unwrap().split("; lifecycle").next().unwrap());
    stack.apply().success();
    stack.write("main.tf", &hcl(&lines.replace("; lifecycle { replace_triggered_by = [terraform_data.version] }", "")));
    stack.apply().success();
    stack.write("main.tf", &hcl(&lines.replace("input = 1", "input = 2")));
    let applied = stack.apply().success().says("1 added, 1 changed, 1 destroyed");
    assert!(applied.stderr.contains(r#"steadyiam: The apply will put back the inline policy "guard""#), "{applied}");
    assert_eq!(grants(&cloud), ["app inlines guard"]);
}

#[test]
fn the_next_plan_is_empty_though_reads_lag() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, ROLE);
    cloud.set_faults(Faults { lag: Some(Lag { time: Duration::from_secs(2), rate: 1.0 }), ..Faults::default() });
    stack.apply().success();
    cloud.catch_up();
    apply_with(&stack, &[REPLACE]).success();
    stack.plan().success();
    assert_eq!(grants(&cloud), HELD);
}

#[test]
fn without_run_the_plan_names_replace_triggered_by() {
    let cloud = faultless();
    let stack = stack(Cli::Terraform, &cloud, Source::Ours, &(hcl(ROLE) + LOCALS));
    stack.apply().success();
    let warns = |options: &[&str]| {
        let plan = stack.run(&[&["plan", "-no-color"], options].concat()).success().says("replace_triggered_by");
        plan.says(&format!("takes away the attached policy {ADMIN:?}"))
            .says("takes away the place in instance profile");
    };
    warns(&[REPLACE]);
    stack.edit("/old/", "/new/");
    warns(&[]);
}
