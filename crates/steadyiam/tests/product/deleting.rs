//! A destroy takes along only what the plan showed or a force flag allows.

use serde_json::json;

use crate::support::{S3_READ, account, allow, and, trust_ec2};

#[test]
fn a_user_with_credentials_needs_force_destroy_and_loses_nothing_without_it() {
    let (cloud, driver) = account();
    let user = driver.create("aws_iam_user", &json!({"name": "u"})).ok();
    let by_hand = |action: &str, params: &[(&str, &str)]| cloud.iam(action, &[&[("UserName", "u")], params].concat());
    cloud.iam("CreateGroup", &[("GroupName", "g")]);
    by_hand("AddUserToGroup", &[("GroupName", "g")]);
    by_hand("CreateAccessKey", &[]);
    by_hand("CreateAccessKey", &[]);
    by_hand("CreateLoginProfile", &[("Password", "pw")]);
    by_hand("UploadSSHPublicKey", &[("SSHPublicKeyBody", "ssh-rsa AAAA")]);
    by_hand(
        "EnableMFADevice",
        &[("SerialNumber", "123456789"), ("AuthenticationCode1", "111111"), ("AuthenticationCode2", "222222")],
    );
    by_hand("AttachUserPolicy", &[("PolicyArn", S3_READ)]);
    by_hand("PutUserPolicy", &[("PolicyName", "i"), ("PolicyDocument", &allow("s3:*"))]);
    cloud.take_calls();

    driver.destroy(&user).fails(&[
        "Cannot delete user \"u\"",
        "the access key",
        "a console password",
        S3_READ,
        "force_destroy",
    ]);
    assert_eq!(cloud.take_writes(), [""; 0]);
    driver.destroy(&driver.apply(&user, &json!({"name": "u", "force_destroy": true})).ok()).ok();
    let writes = cloud.take_writes();
    assert!(
        ["DeleteSSHPublicKey", "DeactivateMFADevice"].iter().all(|action| writes.contains(&(*action).to_owned())),
        "{writes:?}"
    );
    assert_eq!(cloud.inventory(), ["Group g"]);
}

#[test]
fn a_role_takes_unseen_policies_only_with_force_detach_policies() {
    let (cloud, driver) = account();
    cloud.iam("CreateInstanceProfile", &[("InstanceProfileName", "p")]);
    for (name, refreshed, forced) in [("seen", true, false), ("forced", false, true), ("unseen", false, false)] {
        let config =
            and(&json!({"name": name, "assume_role_policy": trust_ec2()}), json!({"force_detach_policies": forced}));
        let role = driver.create("aws_iam_role", &config).ok();
        cloud.iam("AttachRolePolicy", &[("RoleName", name), ("PolicyArn", S3_READ)]);
        cloud.iam("PutRolePolicy", &[("RoleName", name), ("PolicyName", "i"), ("PolicyDocument", &allow("s3:*"))]);
        cloud.iam("AddRoleToInstanceProfile", &[("RoleName", name), ("InstanceProfileName", "p")]);
        let outcome = driver.destroy(&if refreshed { driver.refresh(&role).ok() } else { role });
        if refreshed || forced {
            outcome.ok()
        } else {
            outcome.fails(&[S3_READ, "force_detach_policies"])
        };
    }
    assert_eq!(cloud.inventory(), ["Role unseen", "InstanceProfile p"]);
    assert_eq!(cloud.list("GetInstanceProfile", &[("InstanceProfileName", "p")], "RoleName"), ["unseen"]);
}

#[test]
fn a_policy_in_use_keeps_its_versions_and_a_group_its_members() {
    let (cloud, driver) = account();
    let policy = driver.create("aws_iam_policy", &json!({"name": "p", "policy": allow("s3:A")})).ok();
    let policy = driver.apply(&policy, &json!({"name": "p", "policy": allow("s3:B")})).ok();
    let group = driver.create("aws_iam_group", &json!({"name": "g"})).ok();
    cloud.iam("CreateUser", &[("UserName", "u")]);
    cloud.iam("AddUserToGroup", &[("UserName", "u"), ("GroupName", "g")]);
    cloud.iam("AttachUserPolicy", &[("UserName", "u"), ("PolicyArn", policy.text("arn"))]);
    driver.destroy(&policy).fails(&["user \"u\"", "Detach it first"]);
    driver.destroy(&group).fails(&["the member \"u\""]);
    assert_eq!(cloud.list("ListPolicyVersions", &[("PolicyArn", policy.text("arn"))], "VersionId"), ["v1", "v2"]);
}
