//! Several owners for one bucket's policy.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Minio, document};

use super::{declared, provider};

const TYPE: &str = "minio_s3_bucket_policy_statement";

fn statement(sid: &str, prefix: &str) -> Value {
    json!({"Sid": sid, "Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": format!("arn:aws:s3:::logs/{prefix}/*")})
}

fn sids(minio: &Minio) -> Vec<String> {
    let policy: Value = serde_json::from_str(&minio.by_hand("GET", "/logs?policy=", "")).unwrap();
    let mut all = Vec::from_iter(
        policy["Statement"].as_array().unwrap().iter().map(|one| one["Sid"].as_str().unwrap().to_owned()),
    );
    all.sort();
    all
}

#[test]
fn statements_share_a_bucket_and_come_back_with_its_replacement() {
    let minio = Minio::start();
    let line = |sid: &str| {
        format!("{TYPE}.{sid}: bucket = minio_s3_bucket.it.bucket; policy = {:?}\n", document(statement(sid, sid)))
    };
    let stack = declared(
        Cli::Tofu,
        &minio,
        &format!("minio_s3_bucket.it: bucket = \"logs\"; acl = \"private\"\n{}{}", line("a"), line("b")),
    );
    stack.apply().success();
    stack.plan().success().never_says("Warning");
    stack.run(&["apply", "-auto-approve", "-replace=minio_s3_bucket.it"]).success();
    assert_eq!(sids(&minio), ["a", "b"]);

    let create = |sid, prefix| {
        provider(&minio).create(TYPE, &json!({"bucket": "logs", "policy": document(statement(sid, prefix))}))
    };
    create("twin", "a").fails(&["MinIO would drop one"]);
    create("other", "other").ok();
    stack.plan().success();
    stack.edit(r#""private""#, r#""public-read""#);
    stack.plan().exits(1).says("writes it whole");
    stack.edit(r#""public-read""#, r#""private""#);
    stack.run(&["destroy", "-auto-approve", &format!("-target={TYPE}.a"), &format!("-target={TYPE}.b")]).success();
    assert_eq!(sids(&minio), ["other"]);
}
