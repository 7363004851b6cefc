//! One apply is enough on MinIO too: a replacement gets its grants back, and a delete releases what the plan removes.

use steadyiam_testkit::{Cli, Minio};

use super::{apply_with, drift};
use crate::minio::{declared, policies_of};
use crate::steps::declare;

const STACK: &str = r#"
    minio_iam_user.ana: name = "ana"
    minio_iam_group.team: name = "team"
    data "minio_iam_policy_document" "it" { source_json = local.read }
    minio_iam_policy.it: name = "old"; policy = data.minio_iam_policy_document.it.json
    minio_s3_bucket.logs: bucket = "logs"
    minio_iam_user_policy_attachments_exclusive.ana: user_name = minio_iam_user.ana.name; policy_names = [minio_iam_policy.it.name]
    minio_iam_group_policy_attachment.team: group_name = minio_iam_group.team.name; policy_name = "readonly"
    minio_iam_user_group_membership.ana: user = minio_iam_user.ana.name; groups = [minio_iam_group.team.name]
    minio_s3_bucket_anonymous_access.logs: bucket = minio_s3_bucket.logs.bucket; access_type = "public-read"
"#;

#[test]
fn a_replaced_user_group_and_bucket_get_their_grants_back() {
    let minio = Minio::start();
    let key = r#"minio_iam_service_account.ana: target_user = minio_iam_user.ana.name"#;
    let stack = declared(Cli::Terraform, &minio, &format!("{STACK}{key}"));
    stack.apply().success();
    drift(&stack).success();
    let all =
        ["minio_iam_user.ana", "minio_iam_group.team", "minio_s3_bucket.logs"].map(|one| format!("-replace={one}"));
    let plan = [&["plan", "-no-color", "-out=plan"][..], &all.each_ref().map(String::as_str)].concat();
    stack.run(&plan).success().says("will put back the policy of MinIO bucket").says("A credential is never put back");
    stack.run(&["apply", "plan"]).success();
    assert_eq!(policies_of(&minio, "ana"), ["old"]);
    let group = minio.admin("GET", "group?group=team", "");
    assert!(group.contains("readonly") && group.contains("ana"), "{group}");
    stack
        .plan()
        .exits(2)
        .says("1 to add, 0 to change, 0 to destroy")
        .says("minio_iam_service_account.ana will be created");
}

#[test]
fn the_acl_of_a_replaced_bucket_does_not_take_the_place_of_its_policy() {
    let minio = Minio::start();
    let policy = |effect, bucket| {
        let statement = format!(
            r#"Effect = "{effect}", Principal = "*", Action = ["s3:GetObject"], Resource = ["{bucket}/pub/*"]"#
        );
        format!(r#"jsonencode({{ Version = "2012-10-17", Statement = [{{ {statement} }}] }})"#)
    };
    let known = policy("Deny", "arn:aws:s3:::one");
    let late = policy("Allow", "${minio_s3_bucket.two.arn}");
    let lines = format!(
        r#"
        minio_s3_bucket.one: bucket = "one"; acl = "public-read"
        minio_s3_bucket.two: bucket = "two"; acl = "public-read"
        minio_s3_bucket_policy.one: bucket = minio_s3_bucket.one.bucket; policy = {known}
        minio_s3_bucket_policy.two: bucket = minio_s3_bucket.two.bucket; policy = {late}
    "#
    );
    let stack = declared(Cli::Terraform, &minio, &lines);
    stack.apply().success();
    let both = ["-replace=minio_s3_bucket.one", "-replace=minio_s3_bucket.two"];
    apply_with(&stack, &both).success();
    stack.plan().success();
    stack.run(&["plan", "-out=plan", both[0], both[1]]).success();
    stack.run(&["apply", "plan"]).success();
    stack.plan().success();
}

#[test]
fn a_delete_releases_what_the_plan_removes_and_names_what_it_does_not() {
    let minio = Minio::start();
    let stack = declared(Cli::Tofu, &minio, STACK);
    stack.apply().success();
    let without_group = STACK.replace("minio_iam_group.team.name]", "]").replace("minio_iam_group.team:", "#");
    let edited = without_group.replace("minio_iam_group_policy_attachment.team:", "#").replace("old", "new");
    declare(&stack, "main.tf", &edited);
    stack.apply().success().never_says("Warning");
    assert_eq!(policies_of(&minio, "ana"), ["new"]);
    assert!(
        !minio.admin("GET", "groups", "").contains("team")
            && !minio.admin("GET", "list-canned-policies", "").contains("\"old\"")
    );

    minio.admin("PUT", "update-group-members", r#"{"group": "outsiders", "members": [], "isRemove": false}"#);
    minio.admin("PUT", "set-user-or-group-policy?policyName=new&userOrGroup=outsiders&isGroup=true", "");
    stack.edit(r#""new""#, r#""third""#);
    stack.apply().exits(1).says("The apply cannot delete MinIO policy").says(r#"MinIO group "outsiders""#);
    assert_eq!(policies_of(&minio, "ana"), ["new"]);
}

#[test]
fn a_disabled_user_is_enabled_and_loses_a_policy_in_one_apply() {
    let minio = Minio::start();
    let user = r#"minio_iam_user.ana: name = "ana"; disable_user = false"#;
    let attachment =
        r#"minio_iam_user_policy_attachment.ana: user_name = minio_iam_user.ana.name; policy_name = "readwrite""#;
    let stack = declared(Cli::Terraform, &minio, &format!("{user}\n{attachment}"));
    stack.apply().success();
    stack.edit("false", "true");
    stack.apply().success();
    let replace = ["plan", "-no-color", "-replace=minio_iam_user.ana"];
    stack.run(&replace).success().says("MinIO attaches nothing to a disabled user");

    declare(&stack, "main.tf", user);
    apply_with(&stack, &[]).success();
    assert_eq!(policies_of(&minio, "ana"), [""; 0]);
    stack.plan().success();
}
