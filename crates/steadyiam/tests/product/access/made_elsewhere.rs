//! Users and groups that the stack declares, and whose policies are likely to be managed elsewhere.

use super::*;

fn imported(mut entry: Value) -> Value {
    entry["change"]["importing"] = json!({"id": "it"});
    entry
}

fn group() -> Value {
    kept("aws_iam_group.team", named("group", "team"))
}

fn user() -> Value {
    kept("aws_iam_user.ann", named("user", "ann"))
}

fn reading(kind: &str, name: &str) -> Value {
    let policy = document(may("s3:GetObject", "*"));
    kept(&format!("aws_iam_{kind}_policy.read"), json!({kind: name, "name": "read", "policy": policy}))
}

fn membership() -> Value {
    json!({"user": "ann", "groups": ["team"]})
}

fn joining() -> Value {
    created("aws_iam_user_group_membership.ann", membership())
}

#[test]
fn joining_an_imported_group_is_unknown() {
    let found = rated(&[user(), imported(group()), joining()], "unknown unknown");
    assert_eq!(found[0]["addresses"], json!(["aws_iam_user_group_membership.ann"]));
    rated(&[user(), imported(group()), reading("group", "team"), joining()], "unknown unknown, medium gain");
    rated(&[user(), group(), reading("group", "team"), joining()], "medium gain");
    rated(&[user(), created("aws_iam_group.team", named("group", "team")), joining()], "");
    rated(&[user(), imported(group()), imported(kept("aws_iam_user_group_membership.ann", membership()))], "");
}

#[test]
fn a_source_that_lists_all_of_a_groups_policies_settles_it() {
    let owning = and(&named("group", "team"), json!({"inline_policy": [], "managed_policy_arns": []}));
    rated(&[user(), imported(kept("aws_iam_group.team", owning)), joining()], "");
    let with = |attached: Value| {
        let details = json!({"GroupDetailList": [{"Arn": iam("group/team"), "AttachedManagedPolicies": attached}]});
        let (plan, details) = (plan(&[user(), imported(group()), joining()]).to_string(), details.to_string());
        let files = [("plan", plan.as_bytes()), ("account", details.as_bytes())];
        ratings(&parsed(steadyiam(&files, &["review", "plan", "--with", "account", "--format", "json"]))["findings"])
    };
    assert_eq!([json!([]), json!([{"PolicyArn": ADMIN}])].map(with), ["", "critical admin"]);
}

#[test]
fn a_key_for_an_imported_user_is_unknown() {
    let key = || created("aws_iam_access_key.ann", json!({"user": "ann"}));
    rated(&[imported(user()), reading("user", "ann"), key()], "unknown unknown");
    rated(&[user(), reading("user", "ann"), key()], "");
}

#[test]
fn a_group_or_a_user_with_no_policy_in_view_gets_a_caveat_that_meets_no_gate() {
    let caveats = |changes: &[Value]| report(&plan(changes))["caveats"][0]["addresses"].clone();
    let key = created("aws_iam_access_key.ann", json!({"user": "ann"}));
    assert_eq!(caveats(&[user(), group(), joining()]), json!(["aws_iam_user_group_membership.ann"]));
    assert_eq!(caveats(&[user(), key.clone()]), json!(["aws_iam_access_key.ann"]));
    assert_eq!(gates(&plan(&[user(), group(), joining(), key.clone()]))[..3], [0; 3]);
    assert_eq!(caveats(&[user(), group(), reading("group", "team"), joining(), key]), NONE);
}
