//! This state's own writes are not drift, and everybody else's are.

use steadyiam_testkit::Cli;

use super::drift;
use crate::steps::{ADMIN, declare, declared, faultless};
use crate::support::{S3_READ, attach, put_inline, trust_ec2};

under_both!(a_report_of_drift_shows_only_what_others_did);

const OBJECTS: &str = r#"
    data "aws_iam_policy_document" "it" { source_policy_documents = [local.allow] }
    aws_iam_policy.it: name = "it"; policy = data.aws_iam_policy_document.it.json
    aws_iam_role.app: name = "app"; assume_role_policy = local.trust
"#;
const GRANTS: &str = r#"
    aws_iam_role_policy_attachment.it: role = aws_iam_role.app.name; policy_arn = aws_iam_policy.it.arn
    aws_iam_role_policy.own: role = aws_iam_role.app.name; name = "own"; policy = local.allow
"#;

fn a_report_of_drift_shows_only_what_others_did(cli: Cli) {
    let cloud = faultless();
    let stack = declared(cli, &cloud, &format!("{OBJECTS}{GRANTS}"));
    stack.apply().success();
    drift(&stack).success();
    stack.plain(&["plan", "-refresh-only", "-detailed-exitcode"]).exits(2);
    stack.write("output.tf", "output \"new\" { value = 1 }");
    if cli == Cli::Terraform {
        drift(&stack).exits(2);
    }
    stack.write("output.tf", "");
    let arn = stack.attribute("aws_iam_policy.it", "arn");
    let undo = |action, role, (name, value)| cloud.iam(action, &[("RoleName", role), (name, value)]);

    attach(&cloud, "Role", "app", ADMIN);
    drift(&stack).exits(2).says("AdministratorAccess");
    undo("DetachRolePolicy", "app", ("PolicyArn", ADMIN));
    put_inline(&cloud, "Role", "app", "extra");
    drift(&stack).exits(2).says("extra");
    undo("DeleteRolePolicy", "app", ("PolicyName", "extra"));
    cloud.iam("CreateRole", &[("RoleName", "outsider"), ("AssumeRolePolicyDocument", &trust_ec2())]);
    attach(&cloud, "Role", "outsider", &arn);
    drift(&stack).exits(2).says("attachment_count");

    // An ordinary refresh fills the mirrors, as stock's does, and accepts what it finds.
    attach(&cloud, "Role", "app", ADMIN);
    declare(&stack, "main.tf", &format!("{OBJECTS}{}", GRANTS.replace("local.allow", "local.deny")));
    stack.apply().success();
    assert!(stack.attribute("aws_iam_role.app", "managed_policy_arns").contains(&arn));
    drift(&stack).success();
    declare(&stack, "main.tf", OBJECTS);
    stack.apply().success();
    drift(&stack).success();
    stack.plain(&["plan", "-detailed-exitcode"]).success();

    undo("DetachRolePolicy", "app", ("PolicyArn", ADMIN));
    undo("DetachRolePolicy", "outsider", ("PolicyArn", &arn));
    drift(&stack).exits(2).says("AdministratorAccess").says("attachment_count");
}

#[test]
fn a_set_under_ignore_changes_shows_only_what_others_did() {
    let cloud = faultless();
    let ignoring = r#"
        aws_iam_user.ana: name = "ana"
        aws_iam_user_policy_attachments_exclusive.ana: user_name = aws_iam_user.ana.name; policy_arns = [local.read]; lifecycle { ignore_changes = all }
    "#;
    let admin = r#"aws_iam_user_policy_attachment.ana: user = aws_iam_user_policy_attachments_exclusive.ana.user_name; policy_arn = local.admin"#;
    let stack = declared(Cli::Tofu, &cloud, ignoring);
    stack.apply().success();
    for lines in [format!("{ignoring}{admin}"), ignoring.to_owned()] {
        declare(&stack, "main.tf", &lines);
        stack.apply().success();
        drift(&stack).success();
    }
    cloud.iam("DetachUserPolicy", &[("UserName", "ana"), ("PolicyArn", S3_READ)]);
    stack.let_time_pass();
    drift(&stack).exits(2).says(S3_READ);
}
