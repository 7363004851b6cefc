//! What each resource does, in process.

use serde_json::json;
use steadyiam_testkit::{Cloud, Faults, State};

use crate::support::{S3_READ, SQS_READ, account, allow, and, configured, trust_ec2};

#[test]
fn users_and_groups_are_renamed_in_place() {
    let (cloud, driver) = account();
    for kind in ["user", "group"] {
        let old = driver.create(&format!("aws_iam_{kind}"), &json!({"name": "old"})).ok();
        let new = driver.apply(&old, &json!({"name": "new", "path": "/a/"})).ok();
        assert_eq!(new.text("arn"), format!("arn:aws:iam::{}:{kind}/a/new", cloud.account));
        assert_eq!((new.text("id"), new.text("unique_id")), ("new", old.text("unique_id")));
        assert_eq!(driver.refresh(&new).ok().value, new.value);
    }
    assert_eq!(cloud.inventory(), ["User new", "Group new"]);
}

#[test]
fn a_boundary_is_set_changed_and_seen_when_removed_by_hand() {
    let (cloud, driver) = account();
    for (kind, config) in
        [("User", json!({"name": "a"})), ("Role", json!({"name": "a", "assume_role_policy": trust_ec2()}))]
    {
        let bounded = |arn: &str| and(&config, json!({"permissions_boundary": arn}));
        let (name, get) = (format!("{kind}Name"), format!("Get{kind}"));
        let boundary = || cloud.list(&get, &[(&name, "a")], "PermissionsBoundaryArn");
        let state = driver.create(&format!("aws_iam_{}", kind.to_lowercase()), &bounded(S3_READ)).ok();
        assert_eq!(boundary(), [S3_READ]);
        cloud.iam(&format!("Delete{kind}PermissionsBoundary"), &[(&name, "a")]);
        let state = driver.refresh(&state.an_hour_later()).ok();
        assert_eq!(state.text("permissions_boundary"), "");
        let state = driver.apply(&state, &bounded(SQS_READ)).ok();
        assert_eq!(boundary(), [SQS_READ]);
        driver.apply(&state, &config).ok();
        assert_eq!(boundary(), [""; 0]);
    }
}

#[test]
fn generated_names_have_stocks_form() {
    let (_cloud, driver) = account();
    for (config, prefix) in [(json!({}), "terraform-"), (json!({"name": "", "name_prefix": "web-"}), "web-")] {
        let state = driver.create("aws_iam_instance_profile", &config).ok();
        let suffix = state.text("name").strip_prefix(prefix).unwrap();
        assert!(
            suffix.len() == 26 && suffix.starts_with("20") && suffix.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "{suffix}"
        );
        assert_eq!(driver.import("aws_iam_instance_profile", state.text("name")).ok().text("name_prefix"), prefix);
        assert_eq!(driver.plan(&state, &json!({"name_prefix": "other-"})).replacing, ["name_prefix"]);
    }
}

#[test]
fn invalid_arguments_fail_before_any_call() {
    let (cloud, driver) = account();
    let role = |members| ("aws_iam_role", and(&json!({"assume_role_policy": trust_ec2()}), members));
    let inline = |name: &str, action: &str| json!({"name": name, "policy": allow(action)});
    for ((type_name, config), words) in [
        (role(json!({"name": "a", "name_prefix": "b"})), "name conflicts with name_prefix"),
        (role(json!({"name_prefix": "a".repeat(39)})), "at most 38"),
        (role(json!({"name": "a b"})), "letters, digits"),
        (role(json!({"path": "team"})), "begin and end with a slash"),
        (role(json!({"max_session_duration": 60})), "from 3600 to 43200"),
        (role(json!({"managed_policy_arns": ["ReadOnly"]})), "must be an ARN"),
        (role(json!({"inline_policy": [inline("a", "s3:A"), inline("a", "s3:B")]})), "two blocks named \"a\""),
        (
            role(json!({"inline_policy": [{"name": "a", "policy": "{}"}]})),
            "policy of inline_policy \"a\" of aws_iam_role",
        ),
        (role(json!({"assume_role_policy": ""})), "it is empty"),
        (("aws_iam_policy", json!({"policy": "{\"Version\""})), "truncated"),
        (
            ("aws_iam_user_policy", json!({"user": "a", "policy": allow(&format!("s3:{}", "a".repeat(2048)))})),
            "over the quota of 2048",
        ),
    ] {
        driver.create(type_name, &config).fails(&[words]);
    }
    assert_eq!(cloud.take_writes(), [""; 0]);
}

#[test]
fn a_sixth_version_replaces_the_oldest_but_a_refused_one_costs_nothing() {
    let (cloud, driver) = account();
    let mut state = State::none("aws_iam_policy");
    for version in 1..=7 {
        state = driver.apply(&state, &json!({"name": "p", "policy": allow(&format!("s3:V{version}")), "delay_after_policy_creation_in_ms": version % 2})).ok();
        assert_eq!(driver.refresh(&state).ok().value, state.value);
    }
    let versions = || cloud.list("ListPolicyVersions", &[("PolicyArn", state.text("arn"))], "VersionId");
    assert_eq!(versions(), ["v3", "v4", "v5", "v6", "v7"]);
    let kept = driver
        .apply(&state, &json!({"name": "p", "policy": allow("no colon")}))
        .fails(&["MalformedPolicyDocument", state.text("arn")]);
    assert_eq!((kept.value, versions().len()), (state.value.clone(), 5));
    driver.destroy(&state).ok();
    assert_eq!(cloud.inventory(), [""; 0]);
}

#[test]
fn a_role_owns_its_policies_only_when_told_to() {
    let (cloud, driver) = account();
    let unowned = json!({"name": "r", "assume_role_policy": trust_ec2()});
    let state = driver.create("aws_iam_role", &unowned).ok();
    for (name, arn) in [("a", S3_READ), ("b", SQS_READ)] {
        cloud.iam("PutRolePolicy", &[("RoleName", "r"), ("PolicyName", name), ("PolicyDocument", &allow("s3:*"))]);
        cloud.iam("AttachRolePolicy", &[("RoleName", "r"), ("PolicyArn", arn)]);
    }
    let state = driver.apply(&driver.refresh(&state).ok(), &and(&unowned, json!({"description": "edited"}))).ok();
    assert_eq!(state.value["managed_policy_arns"], json!([S3_READ, SQS_READ]));
    cloud.take_calls();

    let owned = and(
        &unowned,
        json!({"description": "edited", "managed_policy_arns": [SQS_READ], "inline_policy": [{"name": "c", "policy": allow("s3:*")}]}),
    );
    let state = driver.apply(&state, &owned).ok();
    assert_eq!(cloud.take_writes(), ["PutRolePolicy", "DeleteRolePolicy", "DeleteRolePolicy", "DetachRolePolicy"]);
    configured(&cloud, json!({}))
        .apply(&state, &and(&unowned, json!({"managed_policy_arns": [], "inline_policy": [{}]})))
        .ok();
    assert!(
        !(cloud.iam("ListRolePolicies", &[("RoleName", "r")])
            + &cloud.iam("ListAttachedRolePolicies", &[("RoleName", "r")]))
            .contains("<member>")
    );
}

#[test]
fn memberships_differ_in_what_they_own() {
    let (cloud, driver) = account();
    for name in ["a", "b", "c"] {
        cloud.iam("CreateUser", &[("UserName", name)]);
        cloud.iam("CreateGroup", &[("GroupName", name)]);
    }
    let of_group = driver.create("aws_iam_group_membership", &json!({"name": "m", "group": "a", "users": ["a"]})).ok();
    let of_user = driver.create("aws_iam_user_group_membership", &json!({"user": "b", "groups": ["b", "c"]})).ok();
    cloud.iam("AddUserToGroup", &[("UserName", "b"), ("GroupName", "a")]);
    cloud.iam("RemoveUserFromGroup", &[("UserName", "b"), ("GroupName", "c")]);
    assert_eq!(driver.refresh(&of_group).ok().value["users"], json!(["a", "b"]));
    assert_eq!(driver.refresh(&of_user.an_hour_later()).ok().value["groups"], json!(["b"]));
    cloud.take_calls();
    assert_eq!(
        driver.apply(&of_group, &json!({"name": "relabelled", "group": "a", "users": ["a"]})).ok().text("id"),
        "relabelled"
    );
    assert_eq!(cloud.take_writes(), [""; 0]);
    configured(&cloud, json!({})).destroy(&of_user.an_hour_later()).ok();
    assert_eq!(cloud.list("ListGroupsForUser", &[("UserName", "b")], "GroupName"), ["a"]);
}

#[test]
fn a_grant_removed_by_hand_is_gone_and_a_refused_read_is_not() {
    let (cloud, driver) = account();
    let role = driver.create("aws_iam_role", &json!({"name": "r", "assume_role_policy": trust_ec2()})).ok();
    let attachment = driver.create("aws_iam_role_policy_attachment", &json!({"role": "r", "policy_arn": S3_READ})).ok();
    let inline = driver.create("aws_iam_role_policy", &json!({"role": "r", "name": "i", "policy": allow("s3:*")})).ok();
    let profile = driver.create("aws_iam_instance_profile", &json!({"name": "p", "role": "r"})).ok();
    cloud.set_faults(Faults { denied: vec!["GetRole", "ListAttachedRolePolicies"], ..Faults::default() });
    assert_eq!(driver.refresh(&role).fails(&["GetRole failed for role \"r\"", "need the action iam:GetRole"]), role);
    assert_eq!(driver.refresh(&attachment).fails(&["iam:ListAttachedRolePolicies"]), attachment);

    cloud.set_faults(Faults::default());
    cloud.iam("DetachRolePolicy", &[("RoleName", "r"), ("PolicyArn", S3_READ)]);
    cloud.iam("DeleteRolePolicy", &[("RoleName", "r"), ("PolicyName", "i")]);
    cloud.iam("RemoveRoleFromInstanceProfile", &[("RoleName", "r"), ("InstanceProfileName", "p")]);
    assert_eq!(driver.refresh(&profile.an_hour_later()).ok().text("role"), "");
    for gone in [attachment.an_hour_later(), inline.an_hour_later()] {
        assert!(driver.refresh(&gone).ok().value.is_null());
        driver.destroy(&gone).ok();
    }
}

#[test]
fn a_policy_that_is_no_policy_never_fails_a_refresh() {
    let (cloud, driver) = account();
    let config = json!({"name": "r", "assume_role_policy": trust_ec2()});
    let state = driver.create("aws_iam_role", &config).ok();
    cloud.iam("DeleteRole", &[("RoleName", "r")]);
    cloud.iam("CreateRole", &[("RoleName", "r"), ("AssumeRolePolicyDocument", "not json")]);
    let state = driver.refresh(&state).ok();
    assert_eq!(state.text("assume_role_policy"), "not json");
    assert_eq!(driver.apply(&state, &config).ok().text("assume_role_policy"), trust_ec2());
}

#[test]
fn a_create_that_fails_half_way_keeps_what_it_made() {
    let cloud = Cloud::start(Faults { denied: vec!["AttachRolePolicy"], ..Faults::default() });
    let config = json!({"assume_role_policy": trust_ec2(), "managed_policy_arns": [S3_READ], "inline_policy": [{"name": "i", "policy": allow("s3:*")}]});
    let state = configured(&cloud, json!({})).create("aws_iam_role", &config).fails(&["iam:AttachRolePolicy"]);
    assert_eq!(cloud.inventory(), [format!("Role {}", state.text("id"))]);
    assert_eq!(
        (&state.value["managed_policy_arns"], &state.value["inline_policy"]),
        (&json!([]), &config["inline_policy"])
    );
}

#[test]
fn a_bad_import_says_what_it_wants() {
    let (_cloud, driver) = account();
    driver.import("aws_iam_role_policy", "just-a-role").fails(&["ROLE:NAME"]);
    driver.import("aws_iam_user_policy_attachment", "user/name").fails(&["USER/POLICY_ARN"]);
    driver
        .import("aws_iam_role", json!({"name": "r", "account_id": "999999999999"}))
        .fails(&["account_id is not the provider's"]);
    assert!(driver.import("aws_iam_role", "absent").ok().value.is_null());
    driver.read_data("aws_iam_role", &json!({"name": "absent"})).fails(&["There is no role \"absent\""]);
    driver.read_data("aws_iam_policy", &json!({"path_prefix": "/absent/"})).fails(&["No policy matches"]);
}

#[test]
fn other_partitions_work() {
    let cloud = crate::support::cloud();
    let driver = configured(&cloud, json!({"region": "cn-north-1"}));
    assert_eq!(driver.read_data("aws_partition", &json!({})).ok().text("reverse_dns_prefix"), "cn.com.amazonaws");
    let user = driver.create("aws_iam_user", &json!({"name": "a"})).ok();
    assert_eq!(
        driver.apply(&user, &json!({"name": "b"})).ok().text("arn"),
        format!("arn:aws-cn:iam::{}:user/b", cloud.account)
    );
}
