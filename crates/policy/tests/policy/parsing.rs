use serde_json::json;
use steadyiam_policy::{MAX_BYTES, Policy, Service, changes, check, respell};

use crate::{document, parse};

#[test]
fn bad_input_is_refused_with_its_cause() {
    let nested = |depth: usize| format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    for (text, cause) in [
        (String::new(), "it is empty"),
        (" \n".to_owned(), "it is empty"),
        ("Version: 1".to_owned(), "it is not JSON: expected value at line 1, column 1"),
        ("{\n  \"é\": 1,\n  \"é\": x\n}".to_owned(), "expected value at line 3, column 8"),
        ("{\"a\": [1,".to_owned(), "it is truncated"),
        ("{\"a\": \"b".to_owned(), "it is truncated"),
        ("{} {}".to_owned(), "trailing characters at line 1, column 4"),
        ("{\n\"a\": \"\\ud800\"}".to_owned(), "line 2"),
        ("[]".to_owned(), "it is a JSON list, not an object"),
        (format!("{{}}{}", " ".repeat(MAX_BYTES)), "larger than the limit of 1 MiB"),
        (nested(33), "deeper than the limit of 32 levels, at line 1, column 37"),
        (nested(400_000), "deeper than the limit of 32"),
    ] {
        let error = Policy::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Policy::parse(&nested(32)).is_ok());
}

#[test]
fn what_is_sent_keeps_order_digits_and_escapes() {
    let written = r#" { "Statement": { "Resource": ["b", "a\u20ac"], "N": [1.50, 12345678901234567890123, 1e3] }, "Version": "2012-10-17" } "#;
    let sent =
        r#"{"Version":"2012-10-17","Statement":[{"Resource":["b","a\u20ac"],"N":[1.50,12345678901234567890123,1e3]}]}"#;
    assert_eq!(parse(written).for_sending(), sent);
}

#[test]
fn the_largest_documents_are_compared_respelled_and_checked() {
    let many = |verb: &str| {
        parse(&document(
            (0..12_000).map(|n| json!({"Effect": "allow", "Action": format!("s3:{verb}{n}"), "X": 1})).collect(),
        ))
    };
    let (a, b) = (many("Get"), many("Put"));
    assert_eq!(changes(&a, &b, Service::Identity).len(), 24_000);
    assert_ne!(respell(&a, &b, Service::Identity), b.text());
    assert_eq!(check(&a, Service::Identity, None).len(), 50, "25 errors and 25 warnings");
}
