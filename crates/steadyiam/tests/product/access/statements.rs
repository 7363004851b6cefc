//! Resources that own single statements of a policy, which its object also shows whole.

use super::*;

const TYPE: &str = "aws_s3_bucket_policy_statement";

fn reading(sid: &str, principal: Value) -> Value {
    and(&to(principal, may("s3:GetObject", "arn:aws:s3:::logs/*")), json!({"Sid": sid}))
}

fn own(statement: &Value) -> Value {
    json!({"bucket": "logs", "policy": document(json!([statement]))})
}

fn bucket(statements: Value) -> Value {
    json!({"bucket": "logs", "arn": "arn:aws:s3:::logs", "policy": document(statements)})
}

#[test]
fn a_statement_is_rated_with_the_others_of_its_policy() {
    let (public, partner) = (reading("Read", json!("*")), reading("Read", json!({"AWS": OTHER})));
    let deny = and(&reading("No", json!("*")), json!({"Effect": "Deny"}));
    let showing = |statements| kept("aws_s3_bucket.logs", bucket(statements));
    let (read, no) = (format!("{TYPE}.read"), format!("{TYPE}.no"));
    rated(&[created(&read, own(&public))], "critical public");
    rated(&[showing(json!([partner])), change(&read, own(&partner), own(&public))], "critical public");
    rated(&[showing(json!([deny])), created(&read, own(&public))], "");
    rated(&[showing(json!([partner])), deleted(&read, own(&partner))], "low loss");
    let lifted = report(&plan(&[showing(json!([public, deny])), deleted(&no, own(&deny))]));
    assert!(ratings(&lifted["findings"]).starts_with("critical public"), "{lifted:#}");
}

#[test]
fn what_an_apply_of_statements_leaves_in_the_buckets_mirror_is_no_drift() {
    let partner = reading("Read", json!({"AWS": OTHER}));
    let gates_with = |now: Value| {
        let mut plan =
            plan(&[kept("aws_s3_bucket.logs", bucket(now.clone())), kept(&format!("{TYPE}.read"), own(&partner))]);
        plan["resource_drift"] =
            json!([change("aws_s3_bucket.logs", and(&bucket(json!([])), json!({"policy": ""})), bucket(now))]);
        gates(&plan)
    };
    assert_eq!(gates_with(json!([partner])), [0; 4]);
    assert_eq!(gates_with(json!([partner, reading("ByHand", json!("*"))])), [0, 0, 0, 1]);
}

#[test]
fn a_statement_that_is_not_known_passes_no_gate() {
    let mut unknown = created(&format!("{TYPE}.read"), json!({"bucket": "logs"}));
    unknown["change"]["after_unknown"] = json!({"policy": true});
    assert_eq!(gates(&plan(&[unknown]))[..3], [1; 3]);
}

#[test]
fn a_key_has_the_default_statement_only_while_no_other_lets_anyone_manage_it() {
    let own = |sid: &str, action: &str| {
        let statement = and(&to(json!({"AWS": iam("role/app")}), may(action, "*")), json!({"Sid": sid}));
        json!({"key_id": "k", "region": "us-east-1", "policy": document(json!([statement]))})
    };
    let (admin, user) = ("aws_kms_key_policy_statement.admin", "aws_kms_key_policy_statement.user");
    let is_for_the_account = |changes: &[Value]| {
        let findings = report(&plan(changes))["findings"].take();
        let is_gain =
            |one: &&Value| one["kind"] == "gain" && one["summary"].as_str().unwrap().contains("its own account");
        findings.as_array().unwrap().iter().any(|one| is_gain(&one))
    };
    assert!(is_for_the_account(&[deleted(admin, own("Admin", "kms:*")), kept(user, own("Use", "kms:Decrypt"))]));
    assert!(!is_for_the_account(&[kept(admin, own("Admin", "kms:*")), deleted(user, own("Use", "kms:Decrypt"))]));
    assert!(!is_for_the_account(&[created(user, own("Use", "kms:Decrypt"))]));
    review(&plan(&[deleted(user, own("Use", "kms:Decrypt"))]), &[]).says("whose other statements no source shows");
}
