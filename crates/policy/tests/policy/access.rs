//! The rules of evaluation that are easy to get wrong.

use serde_json::{Value, json};
use steadyiam_policy::access::{Access, Answer, Callers, compare, gained_by};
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
