//! The arguments that a refresh cannot simply compare with the server, and a bucket whose policy is another resource's.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Minio, Output, document};

use super::{declared, provider, stack};
use crate::steps::{declare, hcl};
use crate::support::{STEADYIAM, and};

/// Gives `bucket` a policy that lets anyone list it, with `members` laid over its statement.
fn open_by_hand(minio: &Minio, bucket: &str, members: Value) -> String {
    let resource = format!("arn:aws:s3:::{bucket}");
    let statement = json!({"Effect": "Allow", "Principal": "*", "Action": "s3:ListBucket", "Resource": resource});
    let policy = document(and(&statement, members));
    minio.by_hand("PUT", &format!("/{bucket}?policy"), &policy);
    policy
}

fn is_listable(minio: &Minio, bucket: &str) -> bool {
    minio.status(None, "GET", &format!("/{bucket}")) == 200
}

const BUCKETS: &str = r#"
    minio_s3_bucket.written: bucket = "written"; acl = "private"
    minio_s3_bucket.widened: bucket = "widened"; acl = "public-read"
    minio_s3_bucket.unset: bucket = "unset"
    minio_s3_bucket.narrow: bucket = "narrow"; acl = "private"
    minio_s3_bucket.closed: bucket = "closed"; acl = "public"
    minio_s3_bucket.ignored: bucket = "ignored"; acl = "private"; lifecycle { ignore_changes = [acl] }
"#;

#[test]
fn a_bucket_opened_by_hand_is_drift_if_its_acl_is_written_out_and_otherwise_a_warning() {
    let minio = Minio::start();
    let stack = declared(Cli::Terraform, &minio, BUCKETS);
    stack.apply().success().never_says("Warning");
    ["written", "unset", "ignored"].into_iter().for_each(|bucket| drop(open_by_hand(&minio, bucket, json!({}))));
    open_by_hand(&minio, "narrow", json!({"Condition": {"IpAddress": {"aws:SourceIp": "192.0.2.0/24"}}}));
    minio.by_hand("PUT", "/widened?policy", &minio.by_hand("GET", "/closed?policy", "").replace("closed", "widened"));
    minio.by_hand("DELETE", "/closed?policy", "");

    // Without `run` the provider cannot see who holds a policy, and so never plans to remove one.
    stack.plain(&["plan", "-no-color", "-detailed-exitcode"]).success().says(r#"Bucket "written" is not as its acl"#);

    let planned = stack.run(&["plan", "-no-color", "-out=saved"]).success().never_says(r#""ignored" is not"#);
    assert_eq!(planned.changed_lines(), [r#"~ acl = "public" -> "public-read""#, r#"~ acl = "custom" -> "private""#]);
    ["unset", "narrow", "closed"]
        .into_iter()
        .fold(planned, |plan, name| plan.says(&format!("{name:?} is not as its acl")));
    let mut review = stack.command(STEADYIAM.as_ref());
    Output::of(review.args(["review", "saved", "--cli"]).arg(Cli::Terraform.program()))
        .success()
        .says("minio_s3_bucket.written");

    stack.run(&["apply", "saved"]).success();
    let listable = ["written", "widened", "unset", "closed", "ignored"].map(|bucket| is_listable(&minio, bucket));
    assert_eq!(listable, [false, true, true, false, true]);
    assert_eq!(minio.status(None, "PUT", "/widened/object"), 403);
    stack.plan().success().never_says(r#""written" is not"#).never_says(r#""widened" is not"#);
}

#[test]
fn an_imported_open_bucket_is_closed_unless_its_policy_is_imported_too() {
    let minio = Minio::start();
    minio.by_hand("PUT", "/logs", "");
    open_by_hand(&minio, "logs", json!({}));
    let stack = declared(Cli::Tofu, &minio, r#"minio_s3_bucket.it: bucket = "logs"; acl = "private""#);
    let import = |address: &str| format!("import {{\n to = {address}\n id = \"logs\"\n}}\n");
    stack.write("import.tf", &import("minio_s3_bucket.it"));
    stack.apply().success().says("Its policy opens it to anyone");
    stack.apply().success().says("1 changed");
    assert!(!is_listable(&minio, "logs"));

    stack.write("policy.json", &open_by_hand(&minio, "logs", json!({})));
    stack.run(&["apply", "-refresh-only", "-auto-approve"]).success();
    declare(&stack, "policy.tf", r#"minio_s3_bucket_policy.it: bucket = "logs"; policy = file("policy.json")"#);
    stack.write("import.tf", &import("minio_s3_bucket_policy.it"));
    stack.run(&["plan", "-out=saved"]).success();
    stack.run(&["apply", "saved"]).success();
    assert!(is_listable(&minio, "logs"));
    stack.plan().success().never_says("Warning");
}

#[test]
fn locking_that_differs_is_read_and_warned_of_and_blocks_no_plan() {
    let minio = Minio::start();
    let (unlocked, locked) = (json!({"bucket": "vault"}), json!({"bucket": "vault", "object_locking": true}));
    let state = provider(&minio).create("minio_s3_bucket", &locked).ok();
    provider(&minio).plan(&provider(&minio).refresh(&state).ok(), &unlocked).fails(&["Cannot change object_locking"]);

    minio.by_hand("DELETE", "/vault", "");
    minio.by_hand("PUT", "/vault", "");
    let found = provider(&minio).refresh(&state).ok();
    assert_eq!(found.value["object_locking"], false);
    let planned = provider(&minio).plan(&found, &locked);
    assert!(planned.warnings.concat().contains("has no object locking"));
    assert_eq!(planned.ok().value, found.value);
    assert_eq!(provider(&minio).plan(&found, &unlocked).warnings, [""; 0]);
}

#[test]
fn a_deployer_who_may_not_read_a_buckets_policy_still_refreshes() {
    let minio = Minio::start();
    let state = provider(&minio).create("minio_s3_bucket", &json!({"bucket": "logs"})).ok();
    provider(&minio).create("minio_iam_user", &json!({"name": "deployer", "secret": "deployer-secret"})).ok();
    let policy = super::allow(&["s3:GetBucketLocation", "s3:GetBucketTagging"], "logs");
    minio.admin("PUT", "add-canned-policy?name=narrow", &policy);
    minio.admin("PUT", "set-user-or-group-policy?policyName=narrow&userOrGroup=deployer&isGroup=false", "");
    let deployer = super::unconfigured(minio.environment());
    deployer.configure(json!({"minio_user": "deployer", "minio_password": "deployer-secret"})).ok();
    let refreshed = deployer.refresh(&state);
    assert!(refreshed.warnings.concat().contains("Cannot tell whether"), "{refreshed:?}");
    assert_eq!(refreshed.ok(), state);
}

#[test]
fn a_named_principal_goes_under_aws_and_the_server_takes_it() {
    let minio = Minio::start();
    minio.by_hand("PUT", "/logs", "");
    let reader = "arn:aws:iam:::user/reader";
    let statement = json!({"principal": reader, "actions": ["s3:GetObject"], "resources": ["arn:aws:s3:::logs/*"]});
    let read = provider(&minio).read_data("minio_iam_policy_document", &json!({"statement": [statement]})).ok();
    let policy: Value = serde_json::from_str(read.text("json")).unwrap();
    assert_eq!(policy["Statement"][0]["Principal"], json!({"AWS": [reader]}));
    let config = json!({"bucket": "logs", "policy": read.text("json")});
    let state = provider(&minio).create("minio_s3_bucket_policy", &config).ok();
    assert_eq!(provider(&minio).refresh(&state).ok(), state);
}

/// A private bucket with a user of its own, and a policy that opens two prefixes. A user reported that one of this shape
/// changed in every plan: the server drops the empty Sids, and rewrites the principal and each lone value.
const PARTLY_PUBLIC: &str = r#"
minio_s3_bucket.shop: bucket = "shop"; acl = "private"
minio_iam_user.shop: name = "shop"; force_destroy = true
minio_iam_policy.shop: name = minio_s3_bucket.shop.bucket; policy = data.minio_iam_policy_document.staff.json
minio_iam_user_policy_attachment.shop: user_name = minio_iam_user.shop.id; policy_name = minio_iam_policy.shop.id
minio_s3_bucket_policy.shop: bucket = minio_s3_bucket.shop.bucket; policy = data.minio_iam_policy_document.visitors.json
locals { shop = "arn:aws:s3:::${minio_s3_bucket.shop.bucket}" }
data "minio_iam_policy_document" "staff" {
  statement {
    sid       = ""
    actions   = ["s3:PutObject", "s3:ListBucket", "s3:GetObject"]
    resources = ["${local.shop}/*", local.shop]
  }
}
data "minio_iam_policy_document" "visitors" {
  dynamic "statement" {
    for_each = [
      { action = "s3:GetBucketLocation", resources = [local.shop], prefixes = [] },
      { action = "s3:ListBucket", resources = [local.shop], prefixes = [["thumbs", "catalogue"]] },
      { action = "s3:GetObject", resources = ["${local.shop}/thumbs*", "${local.shop}/catalogue*"], prefixes = [] },
    ]
    content {
      sid       = ""
      principal = "*"
      actions   = [statement.value.action]
      resources = statement.value.resources
      dynamic "condition" {
        for_each = statement.value.prefixes
        content {
          test     = "StringEquals"
          variable = "s3:prefix"
          values   = condition.value
        }
      }
    }
  }
}
"#;

#[test]
fn a_private_bucket_with_a_partly_public_policy_stays_quiet() {
    let minio = Minio::start();
    let mut stack = stack(Cli::Terraform, &minio, &hcl(PARTLY_PUBLIC));
    stack.apply().success();
    (0..3).for_each(|_| drop(stack.plan().success()));
    stack.through(STEADYIAM.as_ref(), &[]);
    (0..3).for_each(|_| drop(stack.plan().success().never_says("Warning")));
    let asked = ["/shop?prefix=thumbs", "/shop?prefix=orders", "/shop/thumbs/absent", "/shop/orders/absent"];
    assert_eq!(asked.map(|target| minio.status(None, "GET", target)), [200, 403, 404, 403]);

    stack.edit(r#"["thumbs", "catalogue"]"#, r#"["banners", "thumbs", "catalogue"]"#);
    assert_eq!(stack.plan().exits(2).changed_lines(), [r#"+ "banners","#]);
}
