//! S3's access control lists as policy statements, and the public access blocks and ownership controls that limit them.

use serde_json::json;
use steadyiam_terraform::Value;

use super::grants::allow;
use super::{Acl, BlockFlags, Implied, Located, Row, row, text_of};

const BUCKET_BLOCK: &[&str] =
    &["bucket", "block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"];
/// The canonical id under which CloudFront delivers logs.
const LOG_DELIVERY: &str = "c4c1ede66af53448b93c283ce9448c4ba468c9432aa01d700d3878632f77d2d0";
const LOGGING: &str = "logging.s3.amazonaws.com";

pub(super) const ROWS: &[Row] = &[
    row("aws_s3_account_public_access_block", &BlockFlags::NAMES, |at| vec![block(at, None)]),
    row("aws_s3_bucket", &["bucket", "acl"], |at| canned(at, None)),
    Row {
        outlasts_destroy: true,
        ..row("aws_s3_bucket_acl", &["bucket", "acl", "access_control_policy"], |at| {
            [canned(at, None), listed(at)].concat()
        })
    },
    row("aws_s3_bucket_object", &["bucket", "key", "acl"], |at| canned(at, at.given("key"))),
    row("aws_s3_bucket_ownership_controls", &["bucket", "rule"], |at| {
        let is_enforced = |rule: &Value| text_of(rule.member("object_ownership")) == "BucketOwnerEnforced";
        let are_disabled = at.object.value("rule").items().iter().any(is_enforced);
        vec![Implied::AclsDisabled { bucket: at.text("bucket"), are_disabled }]
    }),
    row("aws_s3_bucket_public_access_block", BUCKET_BLOCK, |at| vec![block(at, at.given("bucket"))]),
    row("aws_s3_object", &["bucket", "key", "acl"], |at| canned(at, at.given("key"))),
    row("aws_s3_object_copy", &["bucket", "key", "acl"], |at| canned(at, at.given("key"))),
];

fn block(at: Located<'_>, bucket: Option<String>) -> Implied {
    Implied::Block { bucket, flags: BlockFlags::of(BlockFlags::NAMES.map(|name| at.flag(name))) }
}

/// The statements for one ACL permission on the bucket, or on the object with this key. Any other permission than the
/// four single ones counts as `FULL_CONTROL`.
fn grant(at: Located<'_>, key: Option<&str>, grantee: &str, permission: &str) -> Vec<Implied> {
    let bucket = format!("arn:{}:s3:::{}", at.partition, at.text("bucket"));
    let object = format!("{bucket}/{}", key.unwrap_or("*"));
    let meanings: &[(&str, &[&str], &str)] = match key {
        Some(_) => &[
            ("READ", &["s3:GetObject"], &object),
            ("READ_ACP", &["s3:GetObjectAcl"], &object),
            ("WRITE_ACP", &["s3:PutObjectAcl"], &object),
        ],
        None => &[
            ("READ", &["s3:ListBucket", "s3:ListBucketVersions", "s3:ListBucketMultipartUploads"], &bucket),
            ("WRITE", &["s3:PutObject"], &object),
            ("READ_ACP", &["s3:GetBucketAcl"], &bucket),
            ("WRITE_ACP", &["s3:PutBucketAcl"], &bucket),
        ],
    };
    let is_one = ["READ", "WRITE", "READ_ACP", "WRITE_ACP"].contains(&permission);
    let implied = |(_, actions, resource): &(&str, &[&str], &str)| {
        let mut statement = allow(grantee, *actions);
        statement["Resource"] = json!(resource);
        if grantee.len() == 64 {
            statement["Principal"] = json!({"CanonicalUser": grantee});
        }
        let acl = Some(if grantee == "*" { Acl::Public } else { Acl::Private });
        Implied::Grant { arn: bucket.clone(), statement: statement.to_string(), acl }
    };
    meanings.iter().filter(|(name, ..)| !is_one || *name == permission).map(implied).collect()
}

fn canned(at: Located<'_>, key: Option<String>) -> Vec<Implied> {
    let acl = at.text("acl");
    let (grantee, permissions): (&str, &[&str]) = match acl.as_str() {
        "" | "private" | "aws-exec-read" | "bucket-owner-read" | "bucket-owner-full-control" => ("", &[]),
        "public-read" | "authenticated-read" => ("*", &["READ"]),
        "public-read-write" => ("*", &["READ", "WRITE"]),
        "log-delivery-write" => (LOGGING, &["WRITE", "READ_ACP"]),
        not_known => (not_known, &["FULL_CONTROL"]),
    };
    permissions.iter().flat_map(|permission| grant(at, key.as_deref(), grantee, permission)).collect()
}

fn listed(at: Located<'_>) -> Vec<Implied> {
    let policy = at.object.value("access_control_policy");
    let mut all = policy.as_str().map_or(Vec::new(), |not_known| grant(at, None, not_known, "FULL_CONTROL"));
    for policy in policy.items() {
        let owner = policy.member("owner").items().first().map(|owner| text_of(owner.member("id")));
        for one in policy.member("grant").items() {
            let Some(grantee) = one.member("grantee").items().first() else { continue };
            let [uri, id, email] = ["uri", "id", "email_address"].map(|name| text_of(grantee.member(name)));
            let grantee = match uri.rsplit('/').next().unwrap_or_default() {
                "AllUsers" | "AuthenticatedUsers" => "*",
                "LogDelivery" => LOGGING,
                "" if id == LOG_DELIVERY => LOGGING,
                "" if Some(&id) == owner.as_ref() => continue,
                "" if id.is_empty() => &email,
                "" => &id,
                other => other,
            };
            all.extend(grant(at, None, grantee, &text_of(one.member("permission"))));
        }
    }
    all
}
