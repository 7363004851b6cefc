//! AWS stores a principal as its unique id, so every policy that names a replaced one is written again.
//!
//! moto keeps the ARN, so these tests look at the writes.

use steadyiam_testkit::{Cli, Cloud, Faults};

use super::{apply_with, by_stock};
use crate::steps::{declared, faultless};
use crate::support::trust_ec2;

under_both!(every_policy_that_names_a_replaced_role_is_written_again);

const NAMING: &str = r#"
    data "aws_caller_identity" "it" {}
    locals {
      literal = "arn:aws:iam::${data.aws_caller_identity.it.account_id}:role/ci"
      naming  = { for how, arn in { reference = aws_iam_role.ci.arn } : how => jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = arn } }] }) }
      spelled = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "ecr:*", Principal = { AWS = local.literal } }] })
    }
    aws_iam_role.ci: name = "ci"; assume_role_policy = local.trust
    aws_iam_role.deploy: name = "deploy"; assume_role_policy = local.naming.reference
    aws_iam_role_policy.pass: role = aws_iam_role.deploy.name; name = "pass"; policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "iam:PassRole", Resource = local.literal }] })
    aws_ecr_repository.app: name = "app"
    aws_ecr_repository_policy.app: repository = aws_ecr_repository.app.name; policy = local.spelled
"#;
const REPLACE: &str = "-replace=aws_iam_role.ci";

#[test]
fn a_role_of_the_same_name_in_another_account_is_announced_too() {
    let (here, there) = (faultless(), faultless());
    let keys = format!("access_key = {:?}\nsecret_key = \"unused\"", Cloud::key_for(&there.account));
    let statement = format!(
        r#"Effect = "Allow", Action = "sts:AssumeRole", Principal = {{ AWS = "arn:aws:iam::{}:role/ci" }}"#,
        here.account
    );
    let lines = format!(
        r#"
        aws_iam_role.twin: provider = aws.there; name = "ci"; assume_role_policy = jsonencode({{ Version = "2012-10-17", Statement = [{{ {statement} }}] }})
        aws_iam_role.ci: name = "ci"; assume_role_policy = local.trust; depends_on = [aws_iam_role.twin]
    "#
    );
    let stack = declared(Cli::Terraform, &here, &lines);
    stack.write("there.tf", &format!("provider \"aws\" {{\nalias = \"there\"\n{keys}\n}}"));
    stack.apply().success();
    apply_with(&stack, &[REPLACE]).success().says("will write assume_role_policy").says("of aws_iam_role.twin");
}

/// The actions of the writes after the role's create, sorted, each with whether its policy names the role.
fn later_writes(cloud: &Cloud) -> Vec<(String, bool)> {
    let writes = cloud.take_calls().into_iter().filter(|call| !call.is_read());
    let names_it = |text: &str| text.contains(":role/ci");
    let later = writes.skip_while(|call| call.action != "CreateRole").skip(1);
    let mut later = Vec::from_iter(later.map(|call| {
        (call.action.clone(), names_it(call.param("PolicyDocument")) || names_it(&String::from_utf8_lossy(&call.body)))
    }));
    later.sort();
    later
}

fn every_policy_that_names_a_replaced_role_is_written_again(cli: Cli) {
    let cloud = faultless();
    let stack = declared(cli, &cloud, NAMING);
    stack.apply().success();
    cloud.take_calls();
    let both = ["SetRepositoryPolicy", "UpdateAssumeRolePolicy"].map(|action| (action.to_owned(), true));
    let planned = stack.run(&["plan", "-no-color", "-out=plan", REPLACE]).success();
    planned
        .says(r#"will write assume_role_policy of aws_iam_role "deploy" again"#)
        .says("will write policy of aws_ecr");
    stack.run(&["apply", "-no-color", "plan"]).success().says("so they were written again");
    assert_eq!(later_writes(&cloud), both);
    apply_with(&stack, &[REPLACE]).success();
    assert_eq!(later_writes(&cloud), both);
    stack.plan().success();

    if cli == Cli::Terraform {
        by_stock(&stack, &[REPLACE]).success();
        assert_eq!(later_writes(&cloud), []);
    } else {
        cloud.set_faults(Faults { denied: vec!["UpdateAssumeRolePolicy"], ..Faults::default() });
        apply_with(&stack, &[REPLACE]).exits(1).says("could not be written again").says("aws_iam_role.deploy");
    }
}

#[test]
fn a_policy_that_drops_the_principal_or_is_not_planned_is_not_written_again() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, NAMING);
    stack.apply().success();
    stack
        .edit("= local.naming.reference", "= aws_iam_role.ci.unique_id == \"\" ? local.naming.reference : local.trust");
    cloud.take_calls();
    apply_with(&stack, &[REPLACE, "-target=aws_iam_role.ci", "-target=aws_iam_role.deploy"]).success();
    assert_eq!(later_writes(&cloud), [("UpdateAssumeRolePolicy".to_owned(), false)]);
}

#[test]
fn a_role_that_somebody_else_recreated_is_another_identity() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, r#"aws_iam_role.ci: name = "ci"; assume_role_policy = local.trust"#);
    stack.apply().success();
    cloud.iam("DeleteRole", &[("RoleName", "ci")]);
    cloud.iam("CreateRole", &[("RoleName", "ci"), ("AssumeRolePolicyDocument", &trust_ec2())]);
    super::drift(&stack).exits(2).says(r#"role "ci" is another identity"#);
}
