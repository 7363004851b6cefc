//! A grant that the configuration drops leaves the account, whatever else looks like its holder.

use serde_json::json;
use steadyiam_testkit::{Cli, Cloud, Output, Stack};

use crate::steps::{ADMIN, NOTHING, declare, declared, faultless, grants};
use crate::support::{attach, put_inline, trust_ec2};

/// Provider settings that skip the calls from which a provider block learns its account.
const ACCOUNT_UNKNOWN: &str = "skip_credentials_validation = true\nskip_requesting_account_id = true";

/// Two accounts with a role, a user and a group of the same names, behind the aliases `one` and `two`.
fn twin_accounts(cli: Cli, settings: &str) -> ([Cloud; 2], Stack) {
    let clouds = [faultless(), faultless()];
    let stack = declared(cli, &clouds[0], "");
    for (cloud, alias) in clouds.iter().zip(["one", "two"]) {
        cloud.iam("CreateRole", &[("RoleName", "app"), ("AssumeRolePolicyDocument", &trust_ec2())]);
        cloud.iam("CreateUser", &[("UserName", "ci")]);
        cloud.iam("CreateGroup", &[("GroupName", "dev")]);
        let keys = format!("access_key = {:?}\nsecret_key = \"unused\"", Cloud::key_for(&cloud.account));
        stack.write(&format!("{alias}.tf"), &format!("provider \"aws\" {{\nalias = {alias:?}\n{keys}\n{settings}\n}}"));
    }
    (clouds, stack)
}

/// One grant of each sort, in the account behind `alias`.
///
/// The document starts with `Version`, as stock spells it. Otherwise core would refuse to finish a plan of stock's.
fn granted_in(alias: &str) -> String {
    let lines = r#"
        aws_iam_role_policy_attachment.ALIAS: provider = aws.ALIAS; role = "app"; policy_arn = local.admin
        aws_iam_user_policy.ALIAS: provider = aws.ALIAS; user = "ci"; name = "own"; policy = DOCUMENT
        aws_iam_user_group_membership.ALIAS: provider = aws.ALIAS; user = "ci"; groups = ["dev"]
    "#;
    let document = r#"{"Version":"2012-10-17","Statement":[{"Action":"s3:*","Effect":"Allow","Resource":"*"}]}"#;
    lines.replace("ALIAS", alias).replace("DOCUMENT", &format!("{document:?}"))
}

const GRANTED: [&str; 3] = ["app has AdministratorAccess", "ci inlines own", "ci is in dev"];

fn one_at_a_time(stack: &Stack, arguments: &[&str]) -> Output {
    stack.run(&[&["apply", "-no-color", "-parallelism=1"], arguments].concat())
}

fn drop_the_grants_of_both_accounts(cli: Cli, settings: &str) {
    let (clouds, stack) = twin_accounts(cli, settings);
    declare(&stack, "main.tf", &(granted_in("one") + &granted_in("two")));
    stack.apply().success();
    assert_eq!(clouds.each_ref().map(grants), [GRANTED, GRANTED]);
    declare(&stack, "main.tf", "");
    one_at_a_time(&stack, &["-auto-approve"]).success().says("6 destroyed");
    assert_eq!(clouds.each_ref().map(grants), [NOTHING, NOTHING]);
}

#[test]
fn grants_of_the_same_names_go_from_both_accounts() {
    drop_the_grants_of_both_accounts(Cli::Terraform, "");
}

#[test]
fn grants_of_the_same_names_go_from_both_accounts_though_neither_is_known() {
    drop_the_grants_of_both_accounts(Cli::Tofu, ACCOUNT_UNKNOWN);
}

/// `apply` carries out a change that moves every grant from the first account to the second.
fn move_the_grants(cli: Cli, settings: &str, apply: impl Fn(&Stack) -> Output) {
    let (clouds, stack) = twin_accounts(cli, settings);
    declare(&stack, "main.tf", &granted_in("one"));
    stack.apply().success();
    declare(&stack, "main.tf", &granted_in("two"));
    apply(&stack).success().says("3 added, 0 changed, 3 destroyed");
    assert_eq!(clouds.each_ref().map(grants), [&NOTHING[..], &GRANTED]);
    stack.plan().success();
}

#[test]
fn a_plan_that_stock_saved_moves_grants_to_another_account() {
    move_the_grants(Cli::Terraform, "", |stack| {
        stack.plain(&["plan", "-out=plan"]).success();
        one_at_a_time(stack, &["plan"])
    });
}

#[test]
fn grants_move_between_accounts_that_are_not_known() {
    move_the_grants(Cli::Terraform, ACCOUNT_UNKNOWN, Stack::apply);
}

#[test]
fn a_saved_plan_moves_grants_between_accounts_that_are_not_known() {
    move_the_grants(Cli::Tofu, ACCOUNT_UNKNOWN, |stack| {
        stack.run(&["plan", "-out=plan"]).success();
        one_at_a_time(stack, &["plan"])
    });
}

/// Applies `sets`, adds `links`, lets `refresh` copy the links into the sets' states, and drops the links again.
/// Gives the grants that are left.
fn after_dropping(cli: Cli, sets: &str, links: &str, refresh: fn(&Stack, &[&str]) -> Output) -> Vec<String> {
    let cloud = faultless();
    let stack = declared(cli, &cloud, sets);
    stack.apply().success();
    let before = grants(&cloud).len();
    declare(&stack, "links.tf", links);
    stack.let_time_pass();
    stack.apply().success();
    assert_eq!(grants(&cloud).len(), before + links.trim().lines().count());
    stack.let_time_pass();
    refresh(&stack, &["apply", "-refresh-only", "-auto-approve"]).success();
    declare(&stack, "links.tf", "");
    stack.apply().success();
    stack.plan().success();
    grants(&cloud)
}

/// In each pair, `lists` has in its configuration the very value that `ignores` comes to have in its state.
const ROLES: &str = r#"
    aws_iam_role.lists: name = "lists"; assume_role_policy = local.trust; managed_policy_arns = [local.admin]; inline_policy {; name = "own"; policy = local.allow; }
    aws_iam_role.ignores: name = "ignores"; assume_role_policy = local.trust; lifecycle { ignore_changes = [managed_policy_arns, inline_policy] }
    aws_iam_role.ignores_all: name = "ignores-all"; assume_role_policy = local.trust; lifecycle { ignore_changes = all }
    aws_iam_role.mirrors: name = "mirrors"; assume_role_policy = local.trust
"#;
const LINKS_OF_ROLES: &str = r#"
    aws_iam_role_policy_attachment.ignores: role = aws_iam_role.ignores.name; policy_arn = local.admin
    aws_iam_role_policy_attachment.ignores_all: role = aws_iam_role.ignores_all.name; policy_arn = local.admin
    aws_iam_role_policy_attachment.mirrors: role = aws_iam_role.mirrors.name; policy_arn = local.admin
    aws_iam_role_policy.ignores: role = aws_iam_role.ignores.name; name = "own"; policy = local.allow
    aws_iam_role_policy.ignores_all: role = aws_iam_role.ignores_all.name; name = "own"; policy = local.allow
    aws_iam_role_policy.mirrors: role = aws_iam_role.mirrors.name; name = "own"; policy = local.allow
"#;
const LISTED: [&str; 2] = ["lists has AdministratorAccess", "lists inlines own"];

#[test]
fn a_role_does_not_hold_what_it_ignores_though_another_role_lists_the_same() {
    assert_eq!(after_dropping(Cli::Terraform, ROLES, LINKS_OF_ROLES, Stack::run), LISTED);
}

#[test]
fn a_role_does_not_hold_what_stock_has_refreshed_into_its_state() {
    assert_eq!(after_dropping(Cli::Tofu, ROLES, LINKS_OF_ROLES, Stack::plain), LISTED);
}

#[test]
fn users_and_groups_do_not_hold_what_they_ignore() {
    let sets = r#"
        aws_iam_user.lists: name = "lists"; managed_policy_arns = [local.admin]
        aws_iam_user.ignores: name = "ignores"; managed_policy_arns = []; lifecycle { ignore_changes = [managed_policy_arns] }
        aws_iam_group.lists: name = "lists"; inline_policy = [{ name = "own", policy = local.allow }]
        aws_iam_group.ignores: name = "ignores"; inline_policy = []; lifecycle { ignore_changes = [inline_policy] }
    "#;
    let links = r#"
        aws_iam_user_policy_attachment.it: user = aws_iam_user.ignores.name; policy_arn = local.admin
        aws_iam_group_policy.it: group = aws_iam_group.ignores.name; name = "own"; policy = local.allow
    "#;
    assert_eq!(after_dropping(Cli::Tofu, sets, links, Stack::run), LISTED);
}

const LINK_SETS: &str = r#"
    aws_iam_user.ci: name = "ci"
    aws_iam_user.other: name = "other"
    aws_iam_group.dev: name = "dev"
    aws_iam_user_policy_attachments_exclusive.lists: user_name = aws_iam_user.other.name; policy_arns = [local.admin]
    aws_iam_user_policy_attachments_exclusive.ignores: user_name = aws_iam_user.ci.name; policy_arns = []; lifecycle { ignore_changes = [policy_arns] }
    aws_iam_user_policies_exclusive.ignores: user_name = aws_iam_user.ci.name; policy_names = []; lifecycle { ignore_changes = all }
    aws_iam_group_membership.ignores: name = "dev"; group = aws_iam_group.dev.name; users = [aws_iam_user.other.name]; lifecycle { ignore_changes = [users] }
    aws_iam_policy_attachment.ignores: name = "read"; policy_arn = local.read; groups = [aws_iam_group.dev.name]; lifecycle { ignore_changes = [users] }
    aws_iam_user.reader: name = "reader"
"#;
const LINKS_IN_SETS: &str = r#"
    aws_iam_user_policy_attachment.admin: user = aws_iam_user.ci.name; policy_arn = local.admin
    aws_iam_user_policy.own: user = aws_iam_user.ci.name; name = "own"; policy = local.allow
    aws_iam_user_group_membership.dev: user = aws_iam_user.ci.name; groups = [aws_iam_group.dev.name]
    aws_iam_user_policy_attachment.read: user = aws_iam_user.reader.name; policy_arn = local.read
"#;
const LISTED_IN_SETS: [&str; 3] =
    ["dev has AmazonS3ReadOnlyAccess", "other has AdministratorAccess", "other is in dev"];

#[test]
fn a_set_of_links_does_not_hold_what_it_ignores() {
    assert_eq!(after_dropping(Cli::Terraform, LINK_SETS, LINKS_IN_SETS, Stack::run), LISTED_IN_SETS);
}

#[test]
fn a_set_of_links_does_not_hold_what_stock_has_refreshed_into_its_state() {
    assert_eq!(after_dropping(Cli::Tofu, LINK_SETS, LINKS_IN_SETS, Stack::plain), LISTED_IN_SETS);
}

#[test]
fn a_secret_does_not_hold_the_policy_that_it_ignores() {
    let secrets = r#"
        locals { open = jsonencode({ Statement = [{ Action = "secretsmanager:*", Effect = "Allow", Principal = { AWS = "arn:aws:iam::444455556666:root" }, Resource = "*" }], Version = "2012-10-17" }) }
        aws_secretsmanager_secret.lists: name = "lists"; policy = local.open
        aws_secretsmanager_secret.ignores: name = "ignores"; lifecycle { ignore_changes = [policy] }
    "#;
    let cloud = faultless();
    let stack = declared(Cli::Tofu, &cloud, secrets);
    let has_policy = |name: &str| {
        let reply = cloud.json("secretsmanager", "secretsmanager.GetResourcePolicy", &json!({"SecretId": name}));
        reply["ResourcePolicy"].is_string()
    };
    let link =
        "aws_secretsmanager_secret_policy.it: secret_arn = aws_secretsmanager_secret.ignores.arn; policy = local.open";
    declare(&stack, "link.tf", link);
    stack.apply().success();
    assert_eq!(["lists", "ignores"].map(has_policy), [true, true]);
    declare(&stack, "link.tf", "");
    stack.apply().success();
    assert_eq!(["lists", "ignores"].map(has_policy), [true, false]);
}

/// A grant of each sort for the user and the group at the address `holder`.
fn granted_to(holder: &str) -> String {
    let lines = r#"
        aws_iam_user_policy_attachment.HOLDER: user = aws_iam_user.HOLDER.name; policy_arn = local.admin
        aws_iam_user_policy.HOLDER: user = aws_iam_user.HOLDER.name; name = "own"; policy = local.allow
        aws_iam_user_group_membership.HOLDER: user = aws_iam_user.HOLDER.name; groups = [aws_iam_group.fixed.name]
        aws_iam_group_policy_attachment.HOLDER: group = aws_iam_group.HOLDER.name; policy_arn = local.admin
        aws_iam_group_policy.HOLDER: group = aws_iam_group.HOLDER.name; name = "own"; policy = local.allow
        aws_iam_group_membership.HOLDER: name = "all"; group = aws_iam_group.HOLDER.name; users = [aws_iam_user.fixed.name]
    "#;
    lines.replace("HOLDER", holder)
}

const PRINCIPALS: &str = r#"
    aws_iam_user.fixed: name = "fixed-user"
    aws_iam_group.fixed: name = "fixed-group"
    aws_iam_user.first: name = "deploy"
    aws_iam_group.first: name = "ops"
"#;

/// What [`granted_to`] gives a user and a group of these names.
fn grants_of(user: &str, group: &str) -> [String; 6] {
    [
        format!("{user} has AdministratorAccess"),
        format!("{user} inlines own"),
        format!("{user} is in fixed-group"),
        format!("fixed-user is in {group}"),
        format!("{group} has AdministratorAccess"),
        format!("{group} inlines own"),
    ]
}

under_both!(a_renamed_principal_loses_the_grants_that_its_successor_gets);

fn a_renamed_principal_loses_the_grants_that_its_successor_gets(cli: Cli) {
    let cloud = faultless();
    let stack = declared(cli, &cloud, PRINCIPALS);
    declare(&stack, "grants.tf", &granted_to("first"));
    stack.apply().success();
    stack.edit(r#""deploy""#, r#""deploy-retired""#);
    stack.edit(r#""ops""#, r#""ops-retired""#);
    let successors = r#"
        aws_iam_user.second: name = "deploy"; depends_on = [aws_iam_user.first]
        aws_iam_group.second: name = "ops"; depends_on = [aws_iam_group.first]
    "#;
    declare(&stack, "grants.tf", &(granted_to("second") + successors));
    if cli == Cli::Tofu {
        stack.run(&["plan", "-out=plan"]).success();
        stack.run(&["apply", "plan"]).success();
    } else {
        stack.apply().success();
    }
    assert_eq!(grants(&cloud), grants_of("deploy", "ops"));
    stack.plan().success();
}

#[test]
fn a_renamed_principal_keeps_its_grants_and_a_new_one_of_the_old_name_has_none() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, PRINCIPALS);
    declare(&stack, "grants.tf", &granted_to("first"));
    stack.apply().success();
    stack.edit(r#""deploy""#, r#""deploy-2""#);
    stack.edit(r#""ops""#, r#""ops-2""#);
    let namesakes = r#"
        aws_iam_user.second: name = "deploy"; depends_on = [aws_iam_user.first]
        aws_iam_group.second: name = "ops"; depends_on = [aws_iam_group.first]
    "#;
    declare(&stack, "namesakes.tf", namesakes);
    stack.apply().success();
    assert_eq!(grants(&cloud), grants_of("deploy-2", "ops-2"));
    stack.plan().success();
}

#[test]
fn an_exclusive_set_drops_a_member_while_its_owner_is_renamed() {
    let config = r#"
        aws_iam_user.it: name = "user-1"
        aws_iam_group.it: name = "group-1"
        aws_iam_group.admins: name = "admins"
        aws_iam_user_policy_attachments_exclusive.it: user_name = aws_iam_user.it.name; policy_arns = [local.admin, local.read]
        aws_iam_group_policy_attachments_exclusive.it: group_name = aws_iam_group.it.name; policy_arns = [local.admin, local.read]
        aws_iam_user_group_memberships_exclusive.it: user_name = aws_iam_user.it.name; group_names = [aws_iam_group.admins.name]
    "#;
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, config);
    stack.apply().success();
    assert_eq!(grants(&cloud).len(), 5);
    stack.edit("-1", "-2");
    stack.edit("local.admin, ", "");
    stack.edit("[aws_iam_group.admins.name]", "[]");
    stack.apply().success();
    assert_eq!(grants(&cloud), ["group-2 has AmazonS3ReadOnlyAccess", "user-2 has AmazonS3ReadOnlyAccess"]);
    stack.plan().success();
}

#[test]
fn an_exclusive_set_drops_a_member_while_its_owner_is_known_only_after_apply() {
    let config = r#"
        terraform_data.role: input = "app"; triggers_replace = "first"
        aws_iam_role_policy_attachments_exclusive.it: role_name = terraform_data.role.output; policy_arns = [local.admin, local.read]
        aws_iam_role_policies_exclusive.it: role_name = terraform_data.role.output; policy_names = ["dropped", "kept"]
    "#;
    let cloud = faultless();
    cloud.iam("CreateRole", &[("RoleName", "app"), ("AssumeRolePolicyDocument", &trust_ec2())]);
    attach(&cloud, "Role", "app", ADMIN);
    put_inline(&cloud, "Role", "app", "dropped");
    put_inline(&cloud, "Role", "app", "kept");
    let stack = declared(Cli::Tofu, &cloud, config);
    stack.apply().success();
    assert_eq!(grants(&cloud).len(), 4);
    stack.edit("first", "second");
    stack.edit("local.admin, ", "");
    stack.edit(r#""dropped", "#, "");
    stack.run(&["plan", "-out=plan"]).success();
    stack.run(&["apply", "plan"]).success();
    assert_eq!(grants(&cloud), ["app has AmazonS3ReadOnlyAccess", "app inlines kept"]);
    stack.plan().success();
}

#[test]
fn an_ignored_document_is_only_a_first_value() {
    let resources = r#"
        resource "aws_iam_role" "it" {
          assume_role_policy = local.trust
          name               = "app"
          inline_policy {
            name   = "own"
            policy = local.deny
          }
          lifecycle { ignore_changes = [inline_policy] }
        }
        aws_iam_role_policy.it: role = aws_iam_role.it.name; name = "own"; policy = local.allow
    "#;
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, resources);
    stack.apply().success();
    stack.run(&["plan", "-detailed-exitcode"]).success();
}

#[test]
fn a_renamed_user_whose_list_is_ignored_loses_what_its_namesake_gets() {
    let cloud = faultless();
    let before = r#"
        aws_iam_user.first: name = "deploy"; inline_policy = [{ name = "own", policy = local.allow }]; lifecycle { ignore_changes = [inline_policy] }
        aws_iam_user_policy.first: user = aws_iam_user.first.name; name = "own"; policy = local.allow
    "#;
    let after = r#"
        aws_iam_user.first: name = "retired"; inline_policy = []; lifecycle { ignore_changes = [inline_policy] }
        aws_iam_user.second: name = "deploy"; depends_on = [aws_iam_user.first]
        aws_iam_user_policy.second: user = aws_iam_user.second.name; name = "own"; policy = local.allow
    "#;
    let stack = declared(Cli::Terraform, &cloud, "");
    declare(&stack, "users.tf", before);
    stack.apply().success();
    declare(&stack, "users.tf", after);
    stack.apply().success();
    assert_eq!(grants(&cloud), ["deploy inlines own"]);
}

#[test]
fn an_update_of_a_role_does_not_put_back_what_its_ignored_list_only_mirrors() {
    let cloud = faultless();
    let role = r#"aws_iam_role.it: name = "app"; description = "first"; assume_role_policy = local.trust; managed_policy_arns = [local.read]; lifecycle { ignore_changes = [managed_policy_arns] }"#;
    let stack = declared(Cli::Tofu, &cloud, role);
    declare(
        &stack,
        "grant.tf",
        "aws_iam_role_policy_attachment.it: role = aws_iam_role.it.name; policy_arn = local.admin",
    );
    stack.apply().success();
    declare(&stack, "grant.tf", "");
    stack.edit("first", "second");
    stack.apply().success();
    assert_eq!(grants(&cloud), ["app has AmazonS3ReadOnlyAccess"]);
}

#[test]
fn a_new_exclusive_set_removes_a_stray_group_that_is_renamed_in_the_same_apply() {
    let cloud = faultless();
    let principals = r#"
        aws_iam_user.it: name = "ci"
        aws_iam_group.it: name = "admins"
    "#;
    let stack = declared(Cli::Tofu, &cloud, principals);
    stack.apply().success();
    cloud.iam("AddUserToGroup", &[("UserName", "ci"), ("GroupName", "admins")]);
    stack.edit("admins", "operators");
    let exclusive = r#"aws_iam_user_group_memberships_exclusive.it: user_name = "ci"; group_names = []; depends_on = [aws_iam_group.it]"#;
    declare(&stack, "exclusive.tf", exclusive);
    stack.apply().success();
    assert_eq!(grants(&cloud), [""; 0]);
}
