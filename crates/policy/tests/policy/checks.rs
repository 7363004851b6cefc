use serde_json::json;
use steadyiam_policy::Service::*;
use steadyiam_policy::{Quota, Service, Severity, check, check_on_a_guess, check_without_values};

use crate::{document, parse, with};

fn found(text: &str, service: Service, quota: Option<Quota>, severity: Severity) -> String {
    check(&parse(text), service, quota)
        .iter()
        .filter(|finding| finding.severity == severity)
        .map(|finding| format!("{finding}\n"))
        .collect()
}

#[test]
fn what_is_known_to_fail_is_an_error_with_a_hint() {
    let anyone = json!({"AWS": "*"});
    let repeat = |text: String, member: &str, again: &str| text.replace(member, &format!("{member},{again}"));
    let rows = [
        (
            Identity,
            with(json!({"Sid": "S", "Conditions": {}})),
            r#"In statement 1 ("S"), at line 1, column 105: unknown key "Conditions". Did you mean "Condition"?"#,
        ),
        (Identity, with(json!({})).replace("Statement", "Statements"), r#"Did you mean "Statement"?"#),
        (Identity, with(json!({"Effect": null, "effect": "Allow"})), r#"Did you mean "Effect"?"#),
        (
            Identity,
            repeat(with(json!({})), r#""Resource":"*""#, r#""Resource":[]"#),
            r#"the key "Resource" is repeated"#,
        ),
        (
            Identity,
            repeat(with(json!({"Condition": {"Bool": {"k": true}}})), r#""Bool":{"k":true}"#, r#""Bool":{"j":true}"#),
            r#"the key "Bool" is repeated"#,
        ),
        (Identity, with(json!({"Condition": {"Bool": {"k": true, "K": true}}})), r#"the key "K" is repeated"#),
        (Identity, with(json!({"Effect": "allow"})), r#"unknown Effect "allow". Did you mean "Allow"?"#),
        (Identity, with(json!({"Condition": {"StringEqual": {"k": "v"}}})), r#"Did you mean "StringEquals"?"#),
        (
            Identity,
            with(json!({"Condition": {"ForAllValue:StringLike": {"k": "v"}}})),
            r#"Did you mean "ForAllValues:StringLike"?"#,
        ),
        (Identity, with(json!({"Condition": {"NullIfExists": {"k": true}}})), "unknown condition operator"),
        (Identity, with(json!({"Action": null})), "there is no Action"),
        (Identity, with(json!({"NotAction": "s3:*"})), "both Action and NotAction"),
        (Identity, with(json!({"Resource": null})), "there is no Resource"),
        (Identity, with(json!({"Resource": [["*"]]})), "a list stands among the resources"),
        (Identity, with(json!({"Principal": anyone})), "an identity policy has no Principal"),
        (Identity, with(json!({})).replace("2012", "2013"), "does not know this Version"),
        (Identity, "{}".to_owned(), "there is no Statement"),
        (S3, with(json!({"Principal": anyone, "Resource": null})), "there is no Resource"),
        (
            S3,
            with(json!({"Principal": "arn:aws:iam::111122223333:root"})),
            r#"Write {"AWS": "arn:aws:iam::111122223333:root"}"#,
        ),
        (Trust, with(json!({"Principal": "ec2.amazonaws.com"})), r#"Write {"Service": "ec2.amazonaws.com"}"#),
        (Trust, with(json!({"Principal": "*"})), r#"refuses the bare principal "*""#),
        (Trust, with(json!({"Principal": {"Services": "x"}})), r#"Did you mean "Service"?"#),
    ];
    for (service, text, words) in rows {
        let errors = found(&text, service, None, Severity::Error);
        assert!(errors.contains(words), "{text}\n{errors}");
    }
}

#[test]
fn what_is_uncertain_only_warns() {
    let rows = [
        (Identity, with(json!({"Sid": "has spaces"})), "letters and digits"),
        (Identity, with(json!({"Action": "s3: Get"})), "does not look like an action"),
        (Identity, with(json!({"Condition": {"stringequals": {"k": "v"}}})), r#"Did you mean "StringEquals"?"#),
        (
            Identity,
            with(json!({"Resource": "arn:aws:s3:::b/${aws:username}"})).replace("2012", "2008"),
            "variables are plain text",
        ),
        (Identity, document(json!([])), "the Statement list is empty"),
        (Sqs, with(json!({})), "there is no Principal"),
        (Sqs, with(json!({"Principal": "111122223333"})), "has no type"),
        (Sns, with(json!({"Principal": "*"})).replacen('{', r#"{"Note":1,"#, 1), "unknown key"),
        (Kms, with(json!({"Principal": "*", "Resource": null})), "Adding Resource would put it into force"),
        (Kms, with(json!({"Principal": "*", "Action": null})), "there is no Action, so the statement has no effect"),
        (Trust, with(json!({"Principal": {"AWS": "*"}, "Effect": "allow"})), r#"Did you mean "Allow"?"#),
        (Trust, with(json!({"Principal": {"AWS": []}})), "the list of AWS principals is empty"),
        (Identity, with(json!({"NotResource": []})), "Leave the empty one out"),
        (Identity, with(json!({"Condition": 0})).replace(":0", ":null"), "Condition is null"),
        (Identity, with(json!({})).replace(r#""Effect""#, r#""Effect":"Allow","Effect""#), "is repeated"),
    ];
    for (service, text, words) in rows {
        assert_eq!(found(&text, service, None, Severity::Error), "");
        assert!(found(&text, service, None, Severity::Warning).contains(words), "{text}");
    }
}

#[test]
fn valid_policies_pass_in_silence() {
    let without_resource =
        with(json!({"Principal": {"AWS": "*", "Service": ["a"], "Federated": []}, "Resource": null}));
    let rows = [Trust, Ecr, Sqs, Sns, Resource].map(|service| (service, without_resource.clone())).into_iter().chain([
        (S3, with(json!({"Principal": "*", "Sid": "has spaces"}))),
        (
            Identity,
            with(
                json!({"Action": null, "NotAction": ["iam:*"], "Resource": null, "NotResource": "*", "Condition": {}}),
            ),
        ),
        (
            Identity,
            with(json!({"Condition": {"ForAnyValue:StringNotLikeIfExists": {"k": ["", 1]}, "Null": {"k": false}}})),
        ),
        (MinioIdentity, with(json!({"Action": "admin:*", "Resource": null})).replace("Effect", "effect")),
    ]);
    for (service, text) in rows {
        assert_eq!(check(&parse(&text), service, Quota::of(service)), [], "{text}");
    }
}

#[test]
fn a_size_is_an_error_only_past_a_fixed_quota() {
    let sized = |size: usize, filler: &str| with(json!({"Sid": filler.repeat(size - with(json!({"Sid": ""})).len())}));
    for (quota, limit) in [
        (Quota::MANAGED_POLICY, 6144),
        (Quota::USER_INLINE, 2048),
        (Quota::GROUP_INLINE, 5120),
        (Quota::ROLE_INLINE, 10_240),
    ] {
        let errors = |text: &str| found(text, Identity, Some(quota), Severity::Error);
        assert_eq!(errors(&sized(limit, "a").replace(',', " ,\n")), "");
        assert!(
            errors(&sized(limit + 1, "a")).contains(&format!("{} characters, over the quota of {limit}", limit + 1))
        );
        assert_eq!(errors(&sized(limit + 1, " ")), "");
    }
    let trust = with(json!({"Sid": "a".repeat(3000), "Principal": {"AWS": "*"}, "Resource": null}));
    assert_eq!(found(&trust, Trust, Quota::of(Trust), Severity::Error), "");
    assert!(found(&trust, Trust, Quota::of(Trust), Severity::Warning).contains("over the quota of 2048"));
}

#[test]
fn what_minio_would_break_on_or_widen_is_an_error() {
    let bucket = |members| with(members).replace(r#""Effect""#, r#""Principal":"*","Effect""#);
    let prefixes = |values| json!({"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::b", "Condition": {"StringEquals": {"s3:prefix": values}}});
    let rows = [
        (MinioIdentity, with(json!({"Action": null, "NotAction": "s3:Get*"})), "cannot read or list any policy"),
        (MinioIdentity, with(json!({"Conditions": {}})), "unknown key"),
        (MinioIdentity, with(json!({"Condition": {"NotIpAddress": {"aws:SourceIp": "2001:db8::1"}}})), "Add /128"),
        (MinioIdentity, with(json!({"Condition": {}})), "empty Condition"),
        (MinioIdentity, document(json!([prefixes(json!(["a b"])), prefixes(json!(["a", "b"]))])), "for a repeat"),
        (MinioBucket, bucket(json!({"NotPrincipal": {"AWS": "a"}})), "drops NotPrincipal"),
        (MinioBucket, with(json!({"Principal": {"AWS": "*", "Service": "x"}})), r#""Service" principals"#),
    ];
    for (service, text, words) in rows {
        assert!(found(&text, service, None, Severity::Error).contains(words), "{text}");
    }
    let fine = with(json!({"Condition": {"IpAddress": {"aws:SourceIp": ["2001:db8::1/128", "192.0.2.1"]}}}));
    assert_eq!(found(&fine, MinioIdentity, None, Severity::Error), "");
}

#[test]
fn a_guess_gives_an_error_only_for_what_no_service_would_take() {
    for (text, is_error) in [
        (with(json!({"Sid": "a".repeat(7900)})), false),
        (with(json!({"Action": "admin:*", "Resource": null})), false),
        (with(json!({})).replace("Effect", "effect"), false),
        (with(json!({"Principal": "*", "Action": null})), false),
        (with(json!({"Conditions": {}})), true),
        (with(json!({"Effect": "Permit", "Principal": "*"})), true),
        (with(json!({})).replace("Statement", "Statements"), true),
    ] {
        let policy = parse(&text);
        let findings = check_on_a_guess(&policy, Service::guess(&[&policy]), Some(Quota::MANAGED_POLICY));
        assert!(!findings.is_empty(), "{text}");
        assert_eq!(findings.iter().any(|finding| finding.severity == Severity::Error), is_error, "{text}");
    }
}

#[test]
fn without_values_the_same_findings_quote_nothing() {
    let secret = "hush hush";
    let tests = json!({secret: {secret: []}, "IpAddress": {secret: ["2001:db8::5ec", secret, secret], "HUSH HUSH": [[]]}, "hushArn": 1});
    let statement =
        json!({"Sid": secret, "Effect": secret, "Action": secret, "Resource": secret, "Condition": tests, secret: 1});
    let with_principal = |principal| {
        let mut statement = statement.clone();
        statement["Principal"] = principal;
        statement
    };
    let policy = parse(&document(json!([with_principal(json!(secret)), with_principal(json!({secret: secret}))])));
    for service in Service::ALL {
        let [full, bare] = [check, check_without_values].map(|check| check(&policy, *service, None));
        let places = |all: &[steadyiam_policy::Finding]| Vec::from_iter(all.iter().map(|f| (f.severity, f.position)));
        assert_eq!(places(&full), places(&bare));
        let said = format!("{bare:?}").to_lowercase();
        assert!(said.contains("statement 2") && !said.contains("hush") && !said.contains("5ec"), "{said}");
    }
}
