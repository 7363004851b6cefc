//! The verdicts for MinIO's dialect, against what the server does.

use serde_json::{Value, json};
use steadyiam_policy::access::{Access, Request, compare};
use steadyiam_policy::{Policy, Service};
use steadyiam_testkit::Minio;

use super::provider;
use crate::support::and;

/// Whether the server lets the user make `request` under `policy`.
fn is_let_in(minio: &Minio, policy: &Policy, request: &Request) -> bool {
    minio.admin("PUT", "add-canned-policy?name=tried", policy.text());
    minio.admin("PUT", "set-user-or-group-policy?policyName=tried&userOrGroup=app&isGroup=false", "");
    let path = request.resource.strip_prefix("arn:aws:s3:::").unwrap();
    let query = request
        .context
        .iter()
        .flat_map(|(key, held)| held.values().iter().map(|value| format!("&{}={value}", &key["s3:".len()..])));
    let (method, target) = match request.action.as_str() {
        "s3:GetObject" => ("GET", format!("/{path}")),
        "s3:GetObjectVersion" => ("GET", format!("/{path}?versionId=null")),
        "s3:PutObject" => ("PUT", format!("/{path}")),
        "s3:DeleteObject" => ("DELETE", format!("/{path}")),
        "s3:ListBucket" => ("GET", format!("/{path}?list-type=2{}", query.collect::<String>())),
        other => panic!("no request for {other}"),
    };
    minio.status(Some(("app", "app-secret")), method, &target) != 403
}

#[test]
fn the_server_confirms_each_witness() {
    let minio = Minio::start();
    provider(&minio).create("minio_iam_user", &json!({"name": "app", "secret": "app-secret"})).ok();
    minio.by_hand("PUT", "/data", "");
    let may = |action: &str, resource: &str| json!({"Effect": "Allow", "Action": action, "Resource": format!("arn:aws:s3:::{resource}")});
    let list_if = |operator: &str, key: &str, value: Value| {
        and(&may("s3:ListBucket", "data"), json!({"Condition": {operator: {key: value}}}))
    };
    let (read, deny) = (may("s3:GetObject", "data/*"), json!({"Effect": "Deny"}));
    let cases = [
        (json!([may("s3:GetObject", "data/a/*")]), json!([read]), Access::More),
        (json!([may("s3:GetObject", "data/a?")]), json!([may("s3:GetObject", "data/?b")]), Access::Mixed),
        (json!([read]), json!([may("s3:PutObject", "data/*")]), Access::Mixed),
        (json!([read]), json!([read, and(&may("s3:GetObject", "data/secret*"), deny)]), Access::Less),
        (json!([read]), json!([read, may("s3:ListBucket", "data/*")]), Access::More),
        (
            json!([may("s3:PutObject", "data/*")]),
            json!([may("s3:PutObject", "data/*"), may("s3:GetObjectVersion", "data/*")]),
            Access::More,
        ),
        (
            json!([list_if("StringEquals", "s3:prefix", json!("a"))]),
            json!([list_if("StringLike", "s3:prefix", json!("a*"))]),
            Access::More,
        ),
        (
            json!([list_if("StringNotEquals", "s3:prefix", json!("a"))]),
            json!([list_if("ForAllValues:StringNotEquals", "s3:prefix", json!("a"))]),
            Access::Mixed,
        ),
        (
            json!([list_if("NumericLessThan", "s3:max-keys", json!(10))]),
            json!([list_if("NumericLessThanEquals", "s3:max-keys", json!(10))]),
            Access::More,
        ),
    ];
    for (old, new, expected) in cases {
        let [old, new] = [old, new]
            .map(|all| Policy::parse(&json!({"Version": "2012-10-17", "Statement": all}).to_string()).unwrap());
        let found = compare(&old, &new, Service::MinioIdentity);
        assert_eq!(found.access(), expected, "{}", new.text());
        for (answer, under_each) in [(&found.gained, [false, true]), (&found.lost, [true, false])] {
            let Some(request) = answer.witness() else { continue };
            assert_eq!(
                [&old, &new].map(|policy| is_let_in(&minio, policy, request)),
                under_each,
                "{request:?} in {}",
                new.text()
            );
        }
    }
}
