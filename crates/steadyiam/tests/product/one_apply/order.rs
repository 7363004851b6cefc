//! A delete first releases the links that the same plan removes, whichever resource holds them.

use steadyiam_testkit::{Cli, Cloud, Faults};

use super::{by_stock, in_order, writes};
use crate::steps::{NOTHING, declare, declared, faultless, grants};

under_both!(a_policy_that_owned_sets_list_is_renamed_and_removed);

const LISTED: &str = r#"
    aws_iam_policy.it: name = "old"; policy = local.allow
    aws_iam_role.app: name = "app"; assume_role_policy = local.trust; managed_policy_arns = [aws_iam_policy.it.arn]
    aws_iam_group.team: name = "team"
    aws_iam_group_policy_attachments_exclusive.team: group_name = aws_iam_group.team.name; policy_arns = [aws_iam_policy.it.arn]
"#;

fn policies(cloud: &Cloud) -> Vec<String> {
    cloud.list("ListPolicies", &[("Scope", "Local")], "PolicyName")
}

fn a_policy_that_owned_sets_list_is_renamed_and_removed(cli: Cli) {
    let cloud = faultless();
    let stack = declared(cli, &cloud, LISTED);
    stack.apply().success();
    stack.edit(r#""old""#, r#""new""#);
    if cli == Cli::Terraform {
        by_stock(&stack, &[]).exits(1).says("DeleteConflict");
    }
    stack.apply().success().never_says("Warning");
    assert_eq!(
        (grants(&cloud), policies(&cloud)),
        (vec!["app has new".into(), "team has new".into()], vec!["new".into()])
    );

    let without = LISTED.replace("aws_iam_policy.it.arn", "").replace("aws_iam_policy.it:", "#");
    declare(&stack, "main.tf", &without);
    stack.run(&["plan", "-out=plan"]).success();
    stack.run(&["apply", "plan"]).success();
    assert_eq!([grants(&cloud), policies(&cloud)], [NOTHING; 2]);
    stack.plan().success();
}

#[test]
fn a_guardrail_stays_until_its_successor_is_in_place() {
    let cloud = faultless();
    let bounded = r#"
        aws_iam_policy.fence: name = "old-fence"; policy = local.allow
        aws_iam_user.ana: name = "ana"; permissions_boundary = aws_iam_policy.fence.arn
    "#;
    let stack = declared(Cli::Terraform, &cloud, &(LISTED.replace("local.allow", "local.deny") + bounded));
    stack.apply().success();
    stack.edit(r#""old"#, r#""new"#);

    cloud.set_faults(Faults { denied: vec!["CreatePolicy"], ..Faults::default() });
    stack.apply().exits(1).says("still in place");
    assert_eq!(grants(&cloud), ["app has old", "team has old"]);
    assert!(cloud.iam("GetUser", &[("UserName", "ana")]).contains("policy/old-fence"));

    cloud.set_faults(Faults::default());
    cloud.take_calls();
    stack.apply().success().says("was still to be removed");
    let writes = writes(&cloud);
    in_order(&writes, &["AttachRolePolicy new", "DetachRolePolicy old", "DeletePolicy old"]);
    in_order(&writes, &["PutUserPermissionsBoundary", "DeletePolicy old-fence"]);
    assert!(!writes.contains(&"DeleteUserPermissionsBoundary".to_owned()));
    assert_eq!(policies(&cloud), ["new", "new-fence"]);

    stack.edit(r#""new"#, r#""third"#);
    stack.apply().success();
    assert_eq!(policies(&cloud), ["third", "third-fence"]);
    stack.plan().success();
}

#[test]
fn an_object_goes_in_the_apply_in_which_the_rest_stops_naming_it() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_policy.fence: name = "fence"; policy = local.allow
        aws_iam_group.team: name = "team"
        aws_iam_user.bo: name = "bo"
        aws_iam_user.ana: name = "ana"; permissions_boundary = aws_iam_policy.fence.arn
        aws_iam_user_group_membership.ana: user = aws_iam_user.ana.name; groups = [aws_iam_group.team.name]
        aws_iam_policy_attachment.read: name = "r"; policy_arn = local.read; users = [aws_iam_user.ana.name, aws_iam_user.bo.name]
    "#;
    let stack = declared(Cli::Tofu, &cloud, lines);
    stack.apply().success();
    let lines = r#"
        aws_iam_user.ana: name = "ana"
        aws_iam_user_group_membership.ana: user = aws_iam_user.ana.name; groups = []
        aws_iam_policy_attachment.read: name = "r"; policy_arn = local.read; users = [aws_iam_user.ana.name]
    "#;
    declare(&stack, "main.tf", lines);
    stack.apply().success().never_says("Warning");
    assert_eq!(
        (cloud.inventory(), grants(&cloud)),
        (vec!["User ana".into()], vec!["ana has AmazonS3ReadOnlyAccess".into()])
    );
    stack.plan().success();
}
