use serde_json::{Value, json};
use steadyiam_policy::Service::*;
use steadyiam_policy::{Dialect, Service, changes, respell, same};

use crate::{document, parse, with};

#[track_caller]
fn judge(name: &str, service: Service, a: &str, b: &str, expected: bool) {
    let (a, b) = (parse(a), parse(b));
    for (x, y) in [(&a, &b), (&b, &a)] {
        assert_eq!(same(x, y, service), expected, "{name} on {service}");
        assert_eq!(changes(x, y, service).is_empty(), expected, "{name} on {service}");
        let respelled = respell(x, y, service);
        assert_eq!(respelled == y.text(), expected, "{name} on {service}");
        assert!(same(&parse(&respelled), x, service), "{name} on {service}");
    }
}

/// The rows are model-labelled, except that those whose source is `measured` were read back from a real MinIO.
#[test]
fn every_labelled_pair() {
    let rows: Vec<Value> =
        include_str!("spelling.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows.len(), 121);
    for row in rows {
        let text = |key: &str| row[key].as_str().unwrap();
        judge(text("id"), Service::named(text("service")).unwrap(), text("a"), text("b"), row["same"] == true);
    }
}

#[test]
fn each_rule_holds_only_on_its_services() {
    let aws = &[Identity, Trust, S3, Kms, Ecr, Sqs, Sns, Resource][..];
    let minio = &[MinioIdentity, MinioBucket][..];
    let test = |operator: &str, value: Value| with(json!({"Condition": {operator: {"k": value}}}));
    let principal = |effect: &str, who: Value| with(json!({"Effect": effect, "Principal": who}));
    let origin = |name: &str| principal("Allow", json!({"AWS": format!("arn:aws:iam::cloudfront:user/{name}")}));
    let plain = with(json!({}));
    let top = |member: &str| plain.replacen('{', &format!("{{{member},"), 1);
    let sids = |sids: &[&str]| document(sids.iter().map(|sid| json!({"Sid": sid, "Effect": "Allow"})).collect());
    let with_identity = |services: &[Service]| [services, &[MinioIdentity]].concat();
    let rows: Vec<(&str, String, String, Vec<Service>)> = vec![
        ("action case", with(json!({"Action": "S3:getobject"})), plain.clone(), aws.to_vec()),
        (
            "condition key case",
            with(json!({"Condition": {"Bool": {"K": "true"}}})),
            test("Bool", json!(true)),
            aws.to_vec(),
        ),
        ("operator case", test("bool", json!(true)), test("Bool", json!(true)), vec![]),
        ("boolean case", test("Bool", json!("True")), test("Bool", json!(true)), vec![]),
        ("empty condition", with(json!({"Condition": {}})), plain.clone(), Service::ALL.to_vec()),
        ("operator without keys", with(json!({"Condition": {"Bool": {}}})), plain.clone(), minio.to_vec()),
        (
            "star in an Allow",
            principal("Allow", json!("*")),
            principal("Allow", json!({"AWS": "*"})),
            with_identity(&[S3, Kms, MinioBucket]),
        ),
        ("star in a Deny", principal("Deny", json!("*")), principal("Deny", json!({"AWS": "*"})), minio.to_vec()),
        ("star as a type", principal("Deny", json!("*")), principal("Deny", json!({"*": ["*"]})), with_identity(&[S3])),
        (
            "star as a type, with a name",
            principal("Allow", json!("*")),
            principal("Allow", json!({"*": ["*", "a"]})),
            with_identity(&[]),
        ),
        (
            "star in NotPrincipal",
            with(json!({"NotPrincipal": "*"})),
            with(json!({"NotPrincipal": {"AWS": "*"}})),
            vec![],
        ),
        (
            "string principal",
            principal("Allow", json!("*")),
            principal("Allow", json!("arn:aws:iam::111122223333:root")),
            with_identity(&[]),
        ),
        (
            "account in China",
            principal("Allow", json!({"AWS": 111122223333_u64})),
            principal("Allow", json!({"AWS": "arn:aws-cn:iam::111122223333:root"})),
            with_identity(aws),
        ),
        (
            "account under another type",
            principal("Allow", json!({"Federated": "111122223333"})),
            principal("Allow", json!({"Federated": "arn:aws:iam::111122223333:root"})),
            with_identity(&[]),
        ),
        (
            "CloudFront",
            origin("CloudFront Origin Access Identity E1"),
            origin("CloudFront_Origin_Access_Identity_E1"),
            with_identity(aws),
        ),
        ("other underscores", origin("a b"), origin("a_b"), with_identity(&[])),
        ("empty Id", top(r#""Id":"""#), plain.clone(), Service::ALL.to_vec()),
        ("effect case", with(json!({"Effect": "ALLOW"})), plain.clone(), aws.to_vec()),
        ("key case", plain.replace("Resource", "resource"), plain.clone(), minio.to_vec()),
        (
            "a copy of a member",
            plain.replace(r#""Effect""#, r#""Effect":"Allow","Effect""#),
            plain.clone(),
            Service::ALL.to_vec(),
        ),
        ("no statements", document(json!([])), r#"{"Version":"2012-10-17"}"#.to_owned(), aws.to_vec()),
        ("null condition", with(json!({"Condition": 0})).replace(":0", ":null"), plain.clone(), aws.to_vec()),
        (
            "an empty type of principal",
            principal("Deny", json!({"AWS": [], "Service": "s"})),
            principal("Deny", json!({"Service": "s"})),
            with_identity(aws),
        ),
        (
            "an empty type of exception",
            with(json!({"NotPrincipal": {"AWS": "a", "Service": []}})),
            with(json!({"NotPrincipal": {"AWS": "a"}})),
            aws.to_vec(),
        ),
        (
            "nobody in two ways",
            principal("Allow", json!({"AWS": []})),
            principal("Allow", json!({})),
            with_identity(aws),
        ),
        (
            "nobody and no principal",
            principal("Allow", json!({"AWS": []})),
            plain.clone(),
            with_identity(&[Trust, S3, Kms, Ecr, Sqs, Sns]),
        ),
        ("anyone and no principal", principal("Allow", json!("*")), plain.clone(), with_identity(&[])),
        ("anyone and nobody", principal("Allow", json!("*")), principal("Allow", json!({})), with_identity(&[])),
        ("all but nobody", with(json!({"NotPrincipal": {"AWS": []}})), plain.clone(), vec![]),
        ("all but no action", with(json!({"Action": null, "NotAction": []})), with(json!({"Action": null})), vec![]),
        (
            "all but no resource",
            with(json!({"Resource": null, "NotResource": []})),
            with(json!({"Resource": null})),
            vec![],
        ),
        ("no exception to a list", with(json!({"NotAction": [], "NotResource": []})), plain.clone(), aws.to_vec()),
        (
            "no action beside exceptions",
            with(json!({"Action": [], "NotAction": "a:B"})),
            with(json!({"Action": null, "NotAction": "a:B"})),
            vec![],
        ),
        ("no action", with(json!({"Action": []})), with(json!({"Action": null})), aws.to_vec()),
        ("no resource", with(json!({"Resource": []})), with(json!({"Resource": null})), [minio, &[Kms]].concat()),
        ("no values", test("StringEquals", json!([])), plain.clone(), vec![]),
        (
            "an account without a type",
            principal("Allow", json!("111122223333")),
            principal("Allow", json!("arn:aws:iam::111122223333:root")),
            with_identity(aws),
        ),
        (
            "exponent",
            test("NumericEquals", json!(["1.50e2", "25E-3", "-2.0"])),
            test("NumericEquals", json!([150, "0.025", -2])),
            aws.to_vec(),
        ),
        ("zeros that count", test("NumericEquals", json!("100")), test("NumericEquals", json!("1")), vec![]),
        ("exponent in a string", test("StringEquals", json!("1e2")), test("StringEquals", json!(100)), vec![]),
        ("unknown top-level key", top(r#""Note":1"#), plain.clone(), minio.to_vec()),
        ("repeated key", plain.replace(r#""Effect""#, r#""Effect":"Deny","Effect""#), plain.clone(), minio.to_vec()),
        ("order inside an unknown key", with(json!({"X": [1, 2]})), with(json!({"X": [2, 1]})), vec![]),
        ("repeat under another Sid", sids(&["A", "B"]), sids(&["A"]), minio.to_vec()),
        ("the surviving Sid", sids(&["A", "B"]), sids(&["B"]), vec![]),
        ("leading zero", test("NumericEquals", json!("010")), test("NumericEquals", json!(10)), minio.to_vec()),
        ("leading zero in a string", test("StringEquals", json!("010")), test("StringEquals", json!("10")), vec![]),
        (
            "one host",
            test("NotIpAddress", json!("192.0.2.7")),
            test("NotIpAddress", json!("192.0.2.7/32")),
            minio.to_vec(),
        ),
        (
            "address in a string",
            test("StringLike", json!("192.0.2.7")),
            test("StringLike", json!("192.0.2.7/32")),
            vec![],
        ),
        (
            "fraction of a second",
            test("DateLessThan", json!("2030-01-01T00:00:00.5+00:00")),
            test("DateLessThan", json!("2030-01-01T00:00:00Z")),
            minio.to_vec(),
        ),
        (
            "another offset",
            test("DateLessThan", json!("2030-01-01T01:00:00+01:00")),
            test("DateLessThan", json!("2030-01-01T00:00:00Z")),
            vec![],
        ),
        ("nested list", with(json!({"Action": [["s3:GetObject"]]})), plain.clone(), vec![]),
    ];
    for (name, a, b, spelling_on) in rows {
        for service in Service::ALL {
            judge(name, *service, &a, &b, spelling_on.contains(service));
        }
    }
}

#[test]
fn an_account_is_its_root_only_in_the_providers_partition() {
    let [id, root] = ["111122223333", "arn:aws-cn:iam::111122223333:root"]
        .map(|who| parse(&with(json!({"Principal": {"AWS": who}}))));
    assert!(same(&id, &root, Dialect::new(Trust, Some("aws-cn"))));
    assert!(!same(&id, &root, Dialect::new(Trust, Some("aws"))));
}

#[test]
fn an_empty_member_that_repeats_a_key_is_a_change() {
    let once = r#"{"Version":"2012-10-17","Statement":[{"Sid":"A","Condition":{"Bool":{"k":"true"}}}]}"#;
    for (key, nothing) in [("Version", r#""2008-10-17""#), ("Sid", r#""""#), ("Condition", "{}")] {
        let twice = once.replace(&format!(r#""{key}""#), &format!(r#""{key}":{nothing},"{key}""#));
        judge(key, Trust, once, &twice, false);
    }
}

#[test]
fn the_plain_spelling_is_what_a_service_gives_back() {
    let written = r#"{"Statement":[{"Action":["a:B","a:b"],"Condition":{}}, {"Condition":{"N":{"k":[12345678901234567890,true]}}}]}"#;
    let quoted = r#"{"Condition":{"N":{"k":["12345678901234567890","true"]}}}]}"#;
    let plain = |text: &str, service| steadyiam_policy::plain(&parse(text), service);
    assert_eq!(
        plain(written, Service::Kms),
        format!(r#"{{"Version":"2008-10-17","Statement":[{{"Action":["a:B"]}},{quoted}"#)
    );
    assert_eq!(
        plain(written, Service::S3),
        format!(r#"{{"Statement":[{{"Action":["a:B","a:b"],"Condition":{{}}}},{quoted}"#)
    );
    assert_eq!(plain("{ \"Statement\": [] }", Service::S3), "{ \"Statement\": [] }");
}

#[test]
fn a_principal_that_names_nobody_grants_nothing() {
    use steadyiam_policy::access::{Access, compare};
    let [nobody, anyone, absent] =
        [json!({"AWS": []}), json!("*"), json!(null)].map(|who| parse(&with(json!({"Principal": who}))));
    assert_eq!(compare(&nobody, &anyone, S3).access(), Access::More);
    assert_eq!(compare(&nobody, &absent, S3).access(), Access::Same);
    assert_eq!(compare(&nobody, &absent, Resource).access(), Access::More);
}

#[test]
fn a_copy_of_a_member_is_sent_once() {
    assert_eq!(parse(r#"{"Id":"a","Id":"b","Id":"a"}"#).for_sending(), r#"{"Id":"b","Id":"a"}"#);
}

#[test]
fn the_statements_of_a_new_or_removed_policy_are_listed_one_by_one() {
    let (none, one) = (steadyiam_policy::Policy::empty(), parse(&with(json!({}))));
    for listed in [changes(&none, &one, Identity), changes(&one, &none, Identity)] {
        assert!(listed.iter().any(|change| change.statement.as_deref() == Some("statement 1")));
    }
}

#[test]
fn the_short_form_of_an_apis_arn_is_spelling_only_on_that_api() {
    const API: &str = "arn:aws:execute-api:us-east-1:111122223333:a1";
    let on = |resource: &str| parse(&with(json!({"Resource": resource})));
    let (short, dialect) = (on("execute-api:/prod/*"), Dialect::from(Resource).on_api(API));
    assert!(same(&short, &on(&format!("{API}/prod/*")), dialect));
    assert!(!same(&short, &on(&format!("{API}/prod/*")), Resource));
    for other in [format!("{API}/*"), format!("{API}2/prod/*"), format!("{API}/prod/*").replace("east", "west")] {
        assert!(!same(&short, &on(&other), dialect), "{other}");
    }
}
