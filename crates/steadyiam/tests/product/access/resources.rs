//! Findings on the side of resources and trust.

use super::*;

const OBJECTS: &str = "arn:aws:s3:::logs/*";
const COGNITO: &str = "cognito-identity.amazonaws.com";
const GITHUB: &str = "token.actions.githubusercontent.com";

fn trust_change(old: Value, new: Value) -> [Value; 1] {
    let with = |statement| and(&role("app"), json!({"assume_role_policy": document(statement)}));
    [change("aws_iam_role.app", with(old), with(new))]
}

fn bucket_policy(statements: Value) -> Value {
    json!({"bucket": "logs", "policy": document(statements)})
}

fn block(is_on: bool) -> Value {
    json!({"bucket": "logs", "block_public_acls": is_on, "block_public_policy": is_on, "ignore_public_acls": is_on, "restrict_public_buckets": is_on})
}

#[test]
fn a_trust_is_rated_by_whom_it_admits() {
    let assume = |principal: Value| json!({"Effect": "Allow", "Action": "sts:AssumeRole*", "Principal": principal});
    let github = assume(json!({"Federated": iam(&format!("oidc-provider/{GITHUB}"))}));
    let from = |subject: &str| when(github.clone(), "StringLike", &format!("{GITHUB}:sub"), subject);
    let vendor = |id: &str| when(assume(json!({"AWS": OTHER})), "StringEquals", "sts:ExternalId", id);
    let pool = |amr: &str| {
        let tests = json!({"StringEquals": {format!("{COGNITO}:aud"): "pool"}, "ForAnyValue:StringLike": {format!("{COGNITO}:amr"): amr}});
        and(&assume(json!({"Federated": COGNITO})), json!({"Condition": tests}))
    };
    let own = assume(json!({"AWS": OWN}));
    let mfa = |operator: &str| when(own.clone(), operator, "aws:MultiFactorAuthPresent", "true");
    for (old, new, expected) in [
        (from("repo:acme/app:ref:main"), github.clone(), "critical public"),
        (from("repo:acme/app:ref:main"), from("repo:acme/app:*"), "medium gain"),
        (from("repo:acme/app:*"), json!([from("repo:acme/app:*"), from("repo:evil/x:*")]), "high cross-account"),
        (pool("authenticated"), pool("unauthenticated"), "critical public, low loss"),
        (vendor("a"), vendor("b"), ""),
        (vendor("a"), json!([vendor("a"), vendor("b")]), "medium gain"),
        (vendor("a"), assume(json!({"AWS": OTHER})), "high guardrail"),
        (own.clone(), json!([own, vendor("a")]), "high cross-account"),
        (own.clone(), assume(json!({"AWS": "*"})), "critical public"),
        (mfa("Bool"), mfa("BoolIfExists"), "high guardrail"),
        (own.clone(), mfa("Bool"), "low loss"),
    ] {
        rated(&trust_change(old, new), expected);
    }
    let [second_id] = trust_change(vendor("a"), json!([vendor("a"), vendor("b")]));
    rated(&[second_id, kept("aws_iam_role_policy_attachment.a", attachment("role", "app", ADMIN))], "medium gain");
    assert_eq!(gates(&plan(&trust_change(vendor("a"), vendor("b"))))[..3], [0, 0, 0]);
}

#[test]
fn a_bucket_is_public_unless_a_condition_fixes_who_or_where() {
    let anyone = to(json!("*"), may("s3:GetObject", OBJECTS));
    for (operator, key, value, expected) in [
        ("StringEquals", "aws:username", "ann", "critical public"),
        ("StringEquals", "aws:PrincipalTag/team", "data", "critical public"),
        ("StringLike", "aws:SourceVpc", "vpc-*", "critical public"),
        ("StringEquals", "aws:PrincipalAccount", OTHER, "high cross-account"),
        ("StringEquals", "aws:PrincipalAccount", "999988887777", "high cross-account"),
        ("StringEquals", "aws:PrincipalAccount", OWN, "medium gain"),
    ] {
        let new = created("aws_s3_bucket_policy.p", bucket_policy(when(anyone.clone(), operator, key, value)));
        rated(std::slice::from_ref(&new), expected);
        let is_public = report(&plan(&[new]))["policies"][0]["exposure"] == "public";
        assert_eq!(is_public, expected == "critical public");
    }
}

#[test]
fn a_block_holds_a_public_grant_back_and_may_not_go() {
    let (address, public) =
        ("aws_s3_bucket_public_access_block.b", bucket_policy(to(json!("*"), may("s3:GetObject", OBJECTS))));
    let new = created("aws_s3_bucket_policy.p", public.clone());
    assert_eq!(rated(&[kept(address, block(true)), new.clone()], "high public, medium gain")[0]["example"], NONE);
    rated(&[created("aws_s3_bucket.b", json!({"bucket": "logs"})), new], "high public, medium gain");
    let off = [change(address, block(true), block(false))];
    rated(&off, "high guardrail");
    assert_eq!(gates(&plan(&off)), [0, 1, 1, 1]);
    rated(&[off[0].clone(), kept("aws_s3_bucket_policy.p", public)], "critical public, high guardrail");
    rated(&[deleted(address, block(true)), deleted("aws_s3_bucket.b", json!({"bucket": "logs"}))], "");
    rated(&[kept(address, block(true)), deleted(&format!("{address}2"), block(true))], "high guardrail");
    rated(&[created(&format!("{address}2"), block(false)), kept(address, block(true))], "high guardrail");
    rated(&[deleted("aws_s3_account_public_access_block.a", block(true))], "high guardrail");
}

#[test]
fn grants_without_a_document_count() {
    let function = |more: Value| {
        and(&json!({"function_name": "f", "region": "eu-west-1", "action": "lambda:InvokeFunction"}), more)
    };
    let key = json!({"key_id": "k", "region": "eu-west-1", "operations": ["Decrypt"], "grantee_principal": format!("arn:aws:iam::{OTHER}:role/r")});
    for (kind, values, expected) in [
        ("lambda_function_url", function(json!({"authorization_type": "NONE"})), "critical public"),
        ("lambda_function_url", function(json!({"authorization_type": "AWS_IAM"})), ""),
        ("lambda_permission", function(json!({"principal": "*"})), "critical public"),
        ("lambda_permission", function(json!({"principal": OTHER})), "high cross-account"),
        ("lambda_permission", function(json!({"principal": "s3.amazonaws.com", "source_account": OWN})), "medium gain"),
        (
            "lambda_permission",
            function(json!({"principal": "s3.amazonaws.com", "source_account": OTHER})),
            "high cross-account",
        ),
        (
            "s3_bucket_policy",
            bucket_policy(to(json!({"AWS": "127311923021"}), may("s3:PutObject", OBJECTS))),
            "medium gain",
        ),
        (
            "s3_bucket_policy",
            bucket_policy(to(json!({"AWS": "127311923021"}), may("s3:GetObject", OBJECTS))),
            "high cross-account",
        ),
        ("ami_launch_permission", json!({"image_id": "ami-1", "group": "all"}), "critical public"),
        (
            "snapshot_create_volume_permission",
            json!({"snapshot_id": "snap-1", "account_id": OTHER}),
            "high cross-account",
        ),
        ("db_snapshot", json!({"db_snapshot_identifier": "s", "shared_accounts": ["all"]}), "critical public"),
        (
            "ssm_document",
            json!({"name": "d", "permissions": {"type": "Share", "account_ids": "All"}}),
            "critical public",
        ),
        ("cloudwatch_event_permission", json!({"principal": OTHER}), "high cross-account"),
        ("kms_grant", key, "high cross-account"),
        ("s3_bucket_acl", json!({"bucket": "logs", "acl": "public-read"}), "critical public"),
        ("s3_object", json!({"bucket": "logs", "key": "k", "acl": "authenticated-read"}), "critical public"),
        ("s3_object", json!({"bucket": "logs", "key": "k", "acl": "private"}), ""),
        ("eks_access_entry", json!({"principal_arn": iam("role/app")}), "medium gain"),
    ] {
        let changes = [created(&format!("aws_{kind}.new"), values)];
        rated(&changes, expected);
        if expected == "critical public" {
            review(&plan(&changes), &["--fail-on", "more"]).exits(1).says("open to anyone");
        }
    }
    let on_version = |version: &str| function(json!({"principal": "*", "qualifier": version}));
    rated(&[change("aws_lambda_permission.p", on_version("1"), on_version("2"))], "");
    let controls = kept(
        "aws_s3_bucket_ownership_controls.c",
        json!({"bucket": "logs", "rule": [{"object_ownership": "BucketOwnerEnforced"}]}),
    );
    rated(&[controls, created("aws_s3_bucket_acl.a", json!({"bucket": "logs", "acl": "public-read"}))], "high public");
}

#[test]
fn a_key_grants_to_whom_it_names_and_must_keep_an_administrator() {
    let key = |action: &str, names: Value| {
        let policy = document(to(json!({"AWS": names}), may(action, "*")));
        json!({"id": "k", "arn": format!("arn:aws:kms:eu-west-1:{OWN}:key/k"), "policy": policy})
    };
    let from_root = |new: Value| [change("aws_kms_key.k", key("kms:*", json!(OWN)), new)];
    let findings = rated(&from_root(key("kms:*", json!([OWN, iam("role/example")]))), "medium gain");
    assert_eq!(findings[0]["principal"], iam("role/example"));
    rated(&from_root(key("kms:Decrypt", json!(OWN))), "high lockout, low loss");
}

#[test]
fn one_more_exception_weakens_a_deny() {
    let sparing = |names: &[&str]| {
        bucket_policy(and(
            &may_not("s3:*", OBJECTS),
            json!({"NotPrincipal": {"AWS": Vec::from_iter(names.iter().map(|name| iam(name)))}}),
        ))
    };
    let wider =
        change("aws_s3_bucket_policy.p", sparing(&["root", "user/bob"]), sparing(&["root", "user/bob", "user/temp"]));
    assert_eq!(rated(&[wider], "high guardrail, medium gain")[0]["undenied"]["principal"], iam("user/temp"));
}

#[test]
fn an_endpoints_policy_makes_nothing_public() {
    let endpoint = |statement: Value| json!({"id": "vpce-1", "policy": document(to(json!("*"), statement))});
    rated(&[created("aws_vpc_endpoint.e", endpoint(may("*", "*")))], "");
    rated(&[change("aws_vpc_endpoint.e", endpoint(may("s3:Get*", "*")), endpoint(may("*", "*")))], "medium gain");
}

#[test]
fn a_trust_that_is_narrowed_by_a_pattern_of_arns_is_decided() {
    let of =
        |account: &str| format!("arn:aws:iam::{account}:role/aws-reserved/sso.amazonaws.com/*/AWSReservedSSO_Read_*");
    for (principal, account, expected) in [
        (OWN, OWN, "medium gain"),
        ("*", OWN, "medium gain"),
        (OTHER, OTHER, "high cross-account"),
        ("*", OTHER, "high cross-account"),
    ] {
        let assuming = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": principal}});
        let trust = document(when(assuming, "ArnLike", "aws:PrincipalArn", &of(account)));
        rated(&[created("aws_iam_role.new", and(&role("new"), json!({"assume_role_policy": trust})))], expected);
    }
}

#[test]
fn digits_in_a_buckets_name_are_not_its_account() {
    let name = format!("logs-{OTHER}");
    let bucket = |reader: &str| {
        let statement = to(json!({"AWS": reader}), may("s3:GetObject", &format!("arn:aws:s3:::{name}/*")));
        json!({"bucket": name, "arn": format!("arn:aws:s3:::{name}"), "policy": document(statement)})
    };
    let opened = plan(&[change("aws_s3_bucket.logs", bucket(OWN), bucket(OTHER))]);
    assert_eq!(report(&opened)["policies"][0]["exposure"], "cross-account");
}
