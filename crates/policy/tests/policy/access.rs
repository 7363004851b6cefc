//! The rules of evaluation that are easy to get wrong.

use serde_json::{Value, json};
use steadyiam_policy::access::{Access, Answer, Callers, ContextValue, Request, allows, compare, gained_by};
use steadyiam_policy::{Service, split};

use crate::{document, parse, with};

fn access(old: Value, new: Value, service: Service) -> Access {
    compare(&parse(&with(old)), &parse(&with(new)), service).access()
}

fn when(operator: &str, key: &str, value: impl Into<Value>) -> Value {
    json!({"Condition": {operator: {key: value.into()}}})
}

#[test]
fn each_rule_gives_its_verdict() {
    let on = |resource: &str| json!({"Resource": resource});
    let cases = [
        (json!({"Action": ["s3:Get*", "s3:GetObject"]}), json!({"Action": "S3:GET*"}), Access::Same),
        (json!({}), json!({"Action": "s3:GetObject*"}), Access::More),
        (json!({}), json!({"Action": "s3: GetObject"}), Access::Mixed),
        (on("arn:aws:s3:::a/*"), on("arn:aws:s3:::A/*"), Access::Mixed),
        (on("arn:*:*:*:*:*"), on("*"), Access::More),
        (on("arn:aws:s3:::h/*"), on("arn:aws:s3:::h/${aws:username}/*"), Access::Less),
        (on("arn:aws:s3:::h/${aws:username}"), on("arn:aws:s3:::h/${aws:userid}"), Access::Mixed),
        (on("arn:aws:s3:::h/${aws:username}/*"), on("arn:aws:s3:::h/${aws:username}/docs/*"), Access::Less),
        (on("arn:aws:iam::*:user/${aws:username}"), on("arn:aws:iam::111122223333:user/${aws:username}"), Access::Less),
        (when("StringLike", "k:a", "${k:v}/*"), when("StringLike", "k:a", json!(["${k:v}/*", "${k:v}"])), Access::More),
        (on("arn:aws:s3:::h/${*}"), on("arn:aws:s3:::h/*"), Access::More),
        (when("StringEquals", "k:a", "*"), when("StringLike", "k:a", "*"), Access::More),
        (when("ArnEquals", "k:a", "arn:aws:sns:*:1:t*"), when("ArnLike", "K:A", "arn:aws:sns:*:1:t*"), Access::Same),
        (when("ForAnyValue:StringEquals", "k:a", "x"), when("ForAllValues:StringEquals", "k:a", "x"), Access::Mixed),
        (when("DateLessThan", "k:a", "1970-01-02T00:00:00Z"), when("DateLessThan", "k:a", 86400), Access::Same),
        (
            when("NumericLessThan", "k:a", "9007199254740992"),
            when("NumericLessThan", "k:a", "9007199254740993"),
            Access::More,
        ),
        (when("BinaryEquals", "k:a", "YQ=="), when("BinaryEqualsIfExists", "k:a", "YQ=="), Access::More),
        (when("Novel", "k:a", "x"), when("Novel", "k:a", "y"), Access::Unknown),
    ];
    for (old, new, expected) in cases {
        assert_eq!(access(old.clone(), new.clone(), Service::Identity), expected, "{old} to {new}");
    }
}

#[test]
fn keys_that_follow_from_the_principal_are_tied_to_it() {
    let by = |principal: Value, condition: Value| json!({"Principal": principal, "Condition": condition["Condition"]});
    let (account, role) = (json!({"AWS": "111122223333"}), json!({"AWS": "arn:aws:iam::111122223333:role/a"}));
    let cases = [
        (account.clone(), by(json!("*"), when("StringEquals", "aws:PrincipalAccount", "111122223333")), Access::Same),
        (role, by(account, when("ArnLike", "aws:PrincipalArn", "arn:aws:iam::111122223333:role/*")), Access::More),
        (
            json!({"Service": "a.amazonaws.com"}),
            json!({"Principal": {"Federated": "a.amazonaws.com"}}),
            Access::Unknown,
        ),
    ];
    for (old, new, expected) in cases {
        assert_eq!(access(json!({"Principal": old}), new.clone(), Service::S3), expected, "{new}");
    }
}

#[test]
fn a_version_decides_whether_variables_are_text() {
    let new = with(json!({"Resource": "arn:aws:s3:::h/${aws:username}"}));
    let found = compare(&parse(&new.replace("2012", "2008")), &parse(&new), Service::Identity);
    assert!(found.gained.witness().unwrap().context.contains_key("aws:username"));
}

#[test]
fn a_weakened_deny_is_reported_apart() {
    let deny = |actions: Value| parse(&with(json!({"Effect": "Deny", "Action": actions})));
    let found = compare(&deny(json!(["s3:A", "s3:B"])), &deny(json!("s3:A")), Service::Identity);
    assert_eq!((found.access(), &*found.undenied.witness().unwrap().action), (Access::Same, "s3:B"));
}

#[test]
fn public_means_no_proof_of_who_or_where() {
    let is_public = |condition: Value| {
        let policy = parse(&with(json!({"Principal": "*", "Condition": condition})));
        gained_by(&parse(&document(json!([]))), &policy, Service::S3, Callers::Public) != Answer::No
    };
    assert!(is_public(json!({"Bool": {"aws:SecureTransport": true}})));
    assert!(is_public(json!({"StringEqualsIfExists": {"aws:PrincipalOrgID": "o-1"}})));
    assert!(is_public(json!({"IpAddress": {"aws:SourceIp": "0.0.0.0/0"}})));
    assert!(is_public(json!({"StringLike": {"aws:PrincipalArn": "*"}})));
    assert!(is_public(json!({"IpAddress": {"aws:SourceIp": "0.0.0.0/1"}})));
    assert!(is_public(json!({"StringEquals": {"aws:username": "alice"}})));
    assert!(is_public(json!({"StringEquals": {"aws:PrincipalTag/team": "data"}})));
    assert!(is_public(json!({"StringLike": {"aws:SourceVpc": "vpc-*"}})));
    assert!(is_public(json!({"StringLike": {"aws:PrincipalOrgID": "o-*"}})));
    assert!(is_public(json!({"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/deploy"}})));
    assert!(!is_public(json!({"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::111122223333:role/*"}})));
    assert!(!is_public(json!({"StringEquals": {"aws:SourceVpc": "vpc-0abc"}})));
    assert!(!is_public(json!({"IpAddress": {"aws:SourceIp": "10.0.0.0/8"}})));
    assert!(!is_public(json!({"IpAddress": {"aws:SourceIp": "192.0.2.0/24"}})));
    assert!(!is_public(json!({"StringEquals": {"aws:PrincipalOrgID": "o-1"}})));
}

#[test]
fn a_service_that_calls_for_the_own_account_is_not_another_account() {
    let is_foreign = |account: &str| {
        let topic = when("ArnEquals", "aws:SourceArn", format!("arn:aws:sns:us-east-1:{account}:t"));
        let policy = parse(&with(json!({"Principal": "*", "Condition": topic["Condition"]})));
        gained_by(&parse(&document(json!([]))), &policy, Service::Sqs, Callers::Outside(&["111122223333".to_owned()]))
            != Answer::No
    };
    assert_eq!(["111122223333", "444455556666"].map(is_foreign), [false, true]);
}

#[test]
fn a_search_that_would_not_end_is_unknown() {
    // Eleven pigeons in ten holes: the new policy's one statement is covered, but no short proof says so.
    let key = |pigeon: usize| format!("k:{pigeon}");
    let holes: Vec<String> = (0..10).map(|hole| hole.to_string()).collect();
    let allow = |tests: Value| json!({"Effect": "Allow", "Action": "s3:A", "Resource": "*", "Condition": {"StringEquals": tests}});
    let pairs = (0..11).flat_map(|a| (0..a).map(move |b| (a, b)));
    let old = pairs.flat_map(|(a, b)| holes.iter().map(move |hole| allow(json!({key(a): hole, key(b): hole}))));
    let new = allow((0..11).map(|pigeon| (key(pigeon), json!(holes))).collect());
    let found =
        gained_by(&parse(&document(old.collect())), &parse(&document(json!([new]))), Service::Identity, Callers::All);
    assert!(matches!(found, Answer::Unknown(why) if why.contains("budget")));
}

#[test]
fn a_negated_list_is_never_split() {
    let names: Vec<String> = (0..30).map(|n| format!("s3:Action{n}")).collect();
    assert!(split(&parse(&with(json!({"Action": names}))), 200).unwrap().len() > 2);
    let error = split(&parse(&with(json!({"Action": null, "NotAction": names}))), 200).unwrap_err();
    assert!(error.contains("statement 1 does not fit in 200"), "{error}");
}

#[test]
fn a_public_identity_provider_needs_a_claim_that_only_the_owner_has() {
    const GITHUB: &str = "token.actions.githubusercontent.com";
    let is_public = |issuer: &str, claim: &str, value: &str| {
        let principal = json!({"Federated": format!("arn:aws:iam::111122223333:oidc-provider/{issuer}")});
        let condition = json!({"StringLike": {format!("{issuer}:{claim}"): value}});
        let trust = json!({"Effect": "Allow", "Action": "sts:*", "Principal": principal, "Condition": condition});
        gained_by(&parse(&document(json!([]))), &parse(&document(trust)), Service::Trust, Callers::Public) != Answer::No
    };
    for (claim, value) in
        [("aud", "sts.amazonaws.com"), ("sub", "repo:*"), ("sub", "repo:acme*"), ("sub", "repo:*/app:*")]
    {
        assert!(is_public(GITHUB, claim, value), "{value}");
    }
    for (claim, value) in [("sub", "repo:acme/*"), ("sub", "repo:acme/app:*"), ("repository_owner", "acme")] {
        assert!(!is_public(GITHUB, claim, value), "{value}");
    }
    assert!(!is_public("oidc.eks.us-east-1.amazonaws.com/id/A", "aud", "sts.amazonaws.com"));
}

#[test]
fn not_principal_spares_a_root_alone() {
    let sparing = |names: &[&str]| {
        let arns = Vec::from_iter(names.iter().map(|name| format!("arn:aws:iam::111122223333:{name}")));
        parse(&with(json!({"Effect": "Deny", "NotPrincipal": {"AWS": arns}})))
    };
    let found = compare(&sparing(&["root", "user/bob"]), &sparing(&["root", "user/bob", "user/temp"]), Service::S3);
    assert_eq!(found.undenied.witness().unwrap().principal.as_deref(), Some("arn:aws:iam::111122223333:user/temp"));
}

#[test]
fn a_key_that_names_a_role_beside_its_root_grants_more() {
    let (root, role) = ("arn:aws:iam::111122223333:root", "arn:aws:iam::111122223333:role/app");
    let key = |action: &str, names: Value| json!({"Action": action, "Resource": "*", "Principal": {"AWS": names}});
    assert_eq!(access(key("kms:*", json!(root)), key("kms:*", json!([root, role])), Service::Kms), Access::More);
    // Another account's role still needs a policy of its own.
    assert_eq!(access(key("kms:Decrypt", json!(root)), key("kms:Decrypt", json!(role)), Service::Kms), Access::Less);
}

#[test]
fn requests_are_judged_as_the_simulator_does() {
    const ALIAS: &str = "arn:aws:lambda:us-east-1:111122223333:function:pay:live";
    let on = |pattern: &str| json!({"Resource": pattern});
    for (statement, values, expected) in [
        (on("arn:aws:lambda:*:function:pay:live"), &[][..], true),
        (on("arn:aws:lambda:us-east-1?111122223333:function:*"), &[], true),
        (on("arn:aws:lambda:*:*:pay:*"), &[], true),
        (on("arn:aws:lambda:*:live"), &[], true),
        (on("arn:aws:lambda"), &[], true),
        (on("arn:aws:lambda:*:*:layer:*"), &[], false),
        (when("ArnLike", "k:a", "arn:aws:lambda:*:function:pay:live"), &[ALIAS], false),
        (when("ForAnyValue:StringEqualsIfExists", "k:a", "x"), &[], false),
        (when("ForAllValues:Null", "k:a", "false"), &[], true),
        (when("ForAnyValue:Null", "k:a", "true"), &[], false),
        (when("StringEquals", "k:a", "x"), &["x", "y"], false),
        (when("StringNotEquals", "k:a", "x"), &["y", "z"], false),
        (when("DateGreaterThan", "k:a", "2031-05"), &["2031-05-01T00:00:01Z"], true),
        (when("DateGreaterThan", "k:a", "2031-05-02T07:30"), &["2031-05-02T07:29:59Z"], false),
        (when("DateGreaterThan", "k:a", "2031"), &["1999-01-01T00:00:00Z"], true),
        (when("Bool", "k:a", "${k:a}"), &["true"], true),
        (when("Bool", "k:a", "${k:b}"), &["true"], false),
    ] {
        let mut whole = json!({"Resource": "*"});
        whole.as_object_mut().unwrap().extend(statement.as_object().unwrap().clone());
        let values = ContextValue::Many(values.iter().map(|value| (*value).to_owned()).collect());
        let (action, context) = ("s3:GetObject".to_owned(), [("k:a".to_owned(), values)].into());
        let request = Request { action, resource: ALIAS.to_owned(), principal: None, context };
        assert_eq!(allows(&parse(&with(whole)), &request, Service::Identity), Ok(expected), "{statement}");
    }
    let skipping = on("arn:aws:logs:*:*:log-stream:*");
    assert_eq!(access(on("arn:aws:logs:*:*:log-group:a:log-stream:b"), skipping, Service::Identity), Access::More);
}

#[test]
fn an_example_has_several_values_only_if_it_must() {
    let [any, all] = ["ForAnyValue:StringEquals", "ForAllValues:StringEquals"];
    let gained =
        |old: Value, new: Value| compare(&parse(&document(old)), &parse(&document(new)), Service::Identity).gained;
    let allow = |action: &str, operator: &str, key: &str| json!({"Effect": "Allow", "Action": action, "Resource": "*", "Condition": {operator: {key: "x"}}});
    let region = "aws:RequestedRegion";
    assert_eq!(gained(allow("s3:A", all, region), allow("s3:A", any, region)), Answer::No);
    let found = gained(allow("s3:A", all, "k:a"), json!([allow("s3:A", any, "k:a"), allow("s3:B", any, "k:a")]));
    assert_eq!(found.witness().unwrap().action, "s3:B");
    assert!(gained(allow("s3:A", all, "k:a"), allow("s3:A", any, "k:a")).witness().is_some());
}

#[test]
fn thousands_of_principals_and_patterns_that_multiply_get_an_answer() {
    let naming = |count: usize| {
        let arns = Vec::from_iter((0..count).map(|n| format!("arn:aws:iam::111122223333:user/{n}")));
        json!({"Principal": {"AWS": arns}})
    };
    assert_eq!(access(naming(20_000), naming(20_001), Service::S3), Access::More);
    let counting = |letters: &str| {
        let patterns = letters.chars().flat_map(|c| (15..25).map(move |n| format!("*{c}{}", "?".repeat(n))));
        json!({"Resource": Vec::from_iter(patterns)})
    };
    assert_ne!(access(counting("abcd"), counting("abce"), Service::Identity), Access::Same);
}
