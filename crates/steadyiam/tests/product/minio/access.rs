//! Findings and `can` by MinIO's rules, against what the server then does.

use serde_json::{Value, json};
use steadyiam_policy::{Policy, Service, same};
use steadyiam_testkit::{Cli, Minio, Output};

use super::declared;
use crate::commands::steadyiam;
use crate::steps::declare;
use crate::support::STEADYIAM;

#[test]
fn the_built_in_policies_are_the_servers() {
    let minio = Minio::start();
    let all: Value = serde_json::from_str(&minio.admin("GET", "list-canned-policies", "")).unwrap();
    assert_eq!(all.as_object().unwrap().len(), 5);
    for (name, policy) in all.as_object().unwrap() {
        let values = json!({"user_name": "app", "policy_name": name});
        let change = json!({"type": "minio_iam_user_policy_attachment", "address": "a.a", "change": {"actions": ["create"], "after": values}});
        let plan = json!({"resource_changes": [change]}).to_string();
        for statement in policy["Statement"].as_array().unwrap() {
            let action = statement["Action"][0].as_str().unwrap().replace('*', "Any");
            let resource = if action.contains("Bucket") { "arn:aws:s3:::b" } else { "arn:aws:s3:::b/k" };
            let asked = ["can", "app", &action, resource, "--in", "plan", "--format", "json"];
            let answer: Value =
                serde_json::from_str(&steadyiam(&[("plan", plan.as_bytes())], &asked).success().stdout).unwrap();
            let alone = |statement: &Value| Policy::parse(&json!({"Statement": [statement]}).to_string()).unwrap();
            assert!(
                same(&alone(&answer["because"][0]["statement"]), &alone(statement), Service::MinioIdentity),
                "{name}: {answer}"
            );
        }
    }
}

#[test]
fn users_groups_keys_and_buckets_are_reviewed() {
    let minio = Minio::start();
    let stack = declared(
        Cli::Tofu,
        &minio,
        r#"minio_s3_bucket.logs: bucket = "logs"; acl = "private"
        minio_iam_user.app: name = "app"; secret = "app-secret"
        minio_iam_user.boss: name = "boss"
        minio_iam_user_policy_attachment.boss: user_name = minio_iam_user.boss.name; policy_name = "consoleAdmin"
        minio_iam_group.readers: name = "readers"
        minio_iam_policy.read: name = "read"; policy = local.read"#,
    );
    stack.apply().success();
    let run = |arguments: &[&str]| {
        Output::of(stack.command(STEADYIAM.as_ref()).args(arguments).arg("--cli").arg(Cli::Tofu.program()))
    };
    let reads = |source: &str| run(&["can", "app", "s3:GetObject", "arn:aws:s3:::logs/a", "--in", source]).code == 0;
    let is_let_in = || minio.status(Some(("app", "app-secret")), "GET", "/logs/a") != 403;
    assert_eq!([reads("terraform.tfstate"), is_let_in()], [false; 2]);

    stack.edit("private", "public-write");
    let more = r#"minio_iam_group_policy_attachment.read: group_name = minio_iam_group.readers.name; policy_name = minio_iam_policy.read.name
        minio_iam_group_user_attachment.app: group_name = minio_iam_group.readers.name; user_name = minio_iam_user.app.name
        minio_iam_service_account.boss: target_user = minio_iam_user.boss.name
        minio_iam_service_account.narrow: target_user = minio_iam_user.boss.name; policy = local.read
        minio_iam_user.new: name = "new"
        minio_iam_user_policy_attachment.new: user_name = minio_iam_user.new.id; policy_name = "consoleAdmin""#;
    declare(&stack, "more.tf", more);
    stack.run(&["plan", "-out=saved"]).success();
    let found: Value = serde_json::from_str(&run(&["review", "saved", "--format", "json"]).stdout).unwrap();
    let found = found["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{} {}", one["kind"], one["addresses"][0]).replace('"', ""));
    let expected = [
        "admin minio_iam_user_policy_attachment.new",
        "public minio_s3_bucket.logs",
        "credentials minio_iam_service_account.boss",
        "gain minio_iam_group_policy_attachment.read",
    ];
    assert_eq!(Vec::from_iter(found), expected);
    run(&["can", "anonymous", "s3:PutObject", "arn:aws:s3:::logs/a", "--in", "saved"]).success();
    assert!(reads("saved"));
    stack.run(&["apply", "saved"]).success();
    assert_eq!([reads("terraform.tfstate"), is_let_in(), minio.status(None, "PUT", "/logs/a") == 200], [true; 3]);
}
