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
