//! The bucket policies that MinIO's `acl` and `access_type` stand for.

use serde_json::{Value as Json, json};
use steadyiam_policy::{Policy, Service, same};

pub const PUBLIC_LEVELS: &[&str] = &["public-read", "public-write", "public", "public-read-write"];

/// What a refresh stores as `acl` for an open policy that no level stands for. It cannot be configured.
pub const CUSTOM: &str = "custom";

const READ: &[&str] = &["GetObject"];
const WRITE: &[&str] = &["AbortMultipartUpload", "DeleteObject", "ListMultipartUploadParts", "PutObject"];
const LIST: &[&str] = &["GetBucketLocation", "ListBucket", "ListBucketMultipartUploads"];

fn allow(sid: &str, actions: &[&[&str]], resources: &[&str]) -> Json {
    let actions: Vec<String> = actions.concat().iter().map(|action| format!("s3:{action}")).collect();
    let resources: Vec<String> = resources.iter().map(|resource| format!("arn:aws:s3:::{resource}")).collect();
    json!({"Sid": sid, "Effect": "Allow", "Principal": {"AWS": ["*"]}, "Action": actions, "Resource": resources})
}

fn text(statements: &[Json]) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

/// The policy that `level` stands for on `bucket`. `None` for `private`.
pub fn document(level: &str, bucket: &str) -> Option<String> {
    let (listing, sid, objects): (&[&str], _, &[&[&str]]) = match level {
        "public-read" => (&["GetBucketLocation", "ListBucket"], "ReadObjectActions", &[READ]),
        "public-write" => (&["GetBucketLocation", "ListBucketMultipartUploads"], "WriteObjectActions", &[WRITE]),
        "public" | "public-read-write" => (LIST, "AllObjectActions", &[READ, WRITE]),
        _ => return None,
    };
    Some(text(&[allow("ListBucketActions", &[listing], &[bucket]), allow(sid, objects, &[&format!("{bucket}/*")])]))
}

/// The policy that stock wrote for `level` up to version 3.40.0.
fn older_document(level: &str, bucket: &str) -> Option<String> {
    let objects = &format!("{bucket}/*");
    let administer: &[&str] = &[
        "CreateBucket",
        "DeleteBucket",
        "GetBucketPolicy",
        "PutBucketPolicy",
        "DeleteBucketPolicy",
        "GetBucketNotification",
        "PutBucketNotification",
        "ListenBucketNotification",
        "HeadBucket",
        "ListAllMyBuckets",
    ];
    Some(text(&match level {
        "public-read" => vec![
            allow("ListAllBucket", &[&["ListBucket", "ListAllMyBuckets"]], &["*"]),
            allow("AllObjectActionsMyBuckets", &[&["ListBucket"], READ], &[bucket, objects]),
        ],
        "public-write" => vec![
            allow("ListBucketAction", &[&["ListBucket"]], &[bucket]),
            allow("AllObjectActionsMyBuckets", &[WRITE], &[objects]),
        ],
        "public-read-write" => vec![
            allow("ListObjectsInBucket", &[&["ListBucket"]], &[bucket]),
            allow("UploadObjectActions", &[&["PutObject"]], &[objects]),
        ],
        "public" => vec![allow("AllowAllS3Actions", &[LIST, READ, WRITE, administer], &[bucket, objects])],
        _ => return None,
    }))
}

fn is_same_policy(policy: &str, document: Option<String>) -> bool {
    let both = Policy::parse(policy).ok().zip(document.and_then(|text| Policy::parse(&text).ok()));
    both.is_some_and(|(a, b)| same(&a, &b, Service::MinioBucket))
}

/// Whether any version of stock would have written `policy` for `level`. An older policy counts, since replacing it
/// with the current one could grant more.
pub fn stands_for(policy: &str, level: &str, bucket: &str) -> bool {
    is_same_policy(policy, document(level, bucket)) || is_same_policy(policy, older_document(level, bucket))
}

/// The level that stands for `policy`, if any. An import uses it to fill in `acl`.
pub fn level_of(policy: &str, bucket: &str) -> Option<&'static str> {
    PUBLIC_LEVELS.iter().copied().find(|level| is_same_policy(policy, document(level, bucket)))
}

/// Whether `policy`, as the server prints it, lets anyone in: with no condition, and no Deny that may take it back.
pub fn is_open(policy: &str) -> bool {
    let policy: Json = serde_json::from_str(policy).unwrap_or_default();
    let statements = policy["Statement"].as_array().map_or(&[][..], Vec::as_slice);
    let is_for_anyone = |statement: &Json| {
        let (principal, star) = (&statement["Principal"], json!("*"));
        let listed = &principal["AWS"];
        *principal == star || *listed == star || listed.as_array().is_some_and(|all| all.contains(&star))
    };
    let for_anyone = || statements.iter().filter(|statement| is_for_anyone(statement));
    for_anyone().all(|statement| statement["Effect"] == "Allow") && for_anyone().any(|one| one["Condition"].is_null())
}
