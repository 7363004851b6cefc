//! Quiet and minimal plans, as the real CLIs print them.

use std::fs;
use std::path::Path;

use steadyiam_testkit::{Cli, Minio, Source, Stack};

use super::{policies_of, stack};
use crate::support::STEADYIAM;

under_both!(plans_stay_empty_and_one_action_is_one_line, run_stands_in_and_passes_other_types_on);

const REPORTED: &str = r#"
resource "minio_s3_bucket" "logs" {
  bucket = "logs"
  acl    = "public"
}
resource "minio_iam_policy" "logs" {
  name   = "logs"
  policy = <<-JSON
    {
      "Version": "2012-10-17",
      "Statement": ${jsonencode([for n in [1, 2] : {
  Effect = "Allow", Action = ["s3:GetObject", "s3:List*", "s3:PutObject", "s3:DeleteObject"], Resource = [minio_s3_bucket.logs.arn] }])}
    }
  JSON
}

resource "minio_s3_bucket" "wiki" {
  bucket = "wiki"
  acl    = "private"
}
resource "minio_iam_user" "wiki" { name = "wiki" }
data "minio_iam_policy_document" "own" {
  statement {
    sid       = ""
    actions   = ["s3:ListBucket", "s3:PutObject", "s3:GetObject"]
    resources = [minio_s3_bucket.wiki.arn, "${minio_s3_bucket.wiki.arn}/*"]
  }
}
resource "minio_iam_policy" "wiki" {
  name   = "wiki"
  policy = data.minio_iam_policy_document.own.json
}
resource "minio_iam_user_policy_attachment" "wiki" {
  user_name   = minio_iam_user.wiki.id
  policy_name = minio_iam_policy.wiki.id
}
data "minio_iam_policy_document" "public" {
  statement {
    actions   = ["s3:ListBucket"]
    principal = "*"
    resources = [minio_s3_bucket.wiki.arn]
    condition {
      test     = "StringEquals"
      variable = "s3:prefix"
      values   = ["avatars", "public"]
    }
    condition {
      test     = "IpAddress"
      variable = "aws:SourceIp"
      values   = ["127.0.0.1", "192.0.2.7/24"]
    }
  }
  statement {
    actions   = ["s3:GetObject"]
    principal = "*"
    resources = ["${minio_s3_bucket.wiki.arn}/public*", "${minio_s3_bucket.wiki.arn}/avatars*"]
  }
}
resource "minio_s3_bucket_policy" "wiki" {
  bucket = minio_s3_bucket.wiki.bucket
  policy = data.minio_iam_policy_document.public.json
}
"#;

fn plans_stay_empty_and_one_action_is_one_line(cli: Cli) {
    let mut minio = Minio::start();
    let stack = stack(cli, &minio, REPORTED);
    stack.apply().success();
    (0..10).for_each(|_| drop(stack.plan().success()));
    minio.restart();
    stack.plan().success();

    let secret = stack.attribute("minio_iam_user.wiki", "secret");
    let user = Some(("wiki", secret.as_str()));
    let asked = [
        (user, "PUT", "/wiki/public/a"),
        (user, "PUT", "/wiki/b"),
        (user, "DELETE", "/wiki/b"),
        (None, "GET", "/wiki/public/a"),
        (None, "GET", "/wiki/b"),
    ];
    assert_eq!(asked.map(|(keys, method, path)| minio.status(keys, method, path)), [200, 200, 403, 200, 403]);

    let stored = minio.admin("GET", "info-canned-policy?name=wiki", "");
    minio.admin(
        "PUT",
        "add-canned-policy?name=wiki",
        &stored.replace(r#""s3:PutObject""#, r#""s3:DeleteObject","s3:PutObject""#),
    );
    assert_eq!(stack.apply().success().changed_lines(), [r#"- "s3:DeleteObject","#]);
    assert_eq!(minio.status(user, "DELETE", "/wiki/b"), 403);

    stack.destroy().exits(1).says("BucketNotEmpty").says("force_destroy");
    assert_eq!(minio.status(Some(Minio::ROOT), "GET", "/wiki/b"), 200);
}

fn run_stands_in_and_passes_other_types_on(cli: Cli) {
    let config = r#"
resource "minio_s3_bucket" "logs" { bucket = "logs" }
resource "minio_ilm_policy" "logs" { bucket = minio_s3_bucket.logs.id }
resource "minio_iam_user" "app" { name = "app" }
resource "minio_iam_policy" "each" {
  count  = 10
  name   = "p${count.index}"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::logs/${count.index}" }] })
}
resource "minio_iam_user_policy_attachment" "first" {
  count       = 10
  user_name   = minio_iam_user.app.id
  policy_name = minio_iam_policy.each[count.index].id
}
"#;
    let (minio, mirror) = (Minio::start(), tempfile::tempdir().unwrap());
    let host = if cli == Cli::Tofu { "registry.opentofu.org" } else { "registry.terraform.io" };
    let folder = mirror.path().join(format!("{host}/aminueza/minio/3.40.1/{}", steadyiam_plugin::upstream::platform()));
    fs::create_dir_all(&folder).unwrap();
    fs::copy(
        Path::new(STEADYIAM).with_file_name("examples/other_minio"),
        folder.join("terraform-provider-minio_v3.40.1"),
    )
    .unwrap();
    let mut stack = Stack::new(cli, mirror.path(), minio.environment());
    stack.through(STEADYIAM.as_ref(), &[]);
    stack.write("main.tf", config);
    stack.init(Source::StockMinio);
    stack.apply().success();
    assert_eq!(stack.attribute("minio_ilm_policy.logs", "id"), "made by the other provider");
    assert_eq!(policies_of(&minio, "app").len(), 10);
    stack.plain(&["plan", "-detailed-exitcode"]).success();

    stack.edit(r#""first""#, r#""second""#);
    stack.apply().success().says("10 added, 0 changed, 10 destroyed");
    assert_eq!(policies_of(&minio, "app").len(), 10);
    crate::standing_in::doctor(&stack, cli, &[])
        .success()
        .says("Native minio_iam_user ")
        .says("Passed through minio_ilm_policy");
    minio.admin("PUT", "set-user-status?accessKey=app&status=disabled", "");
    stack.run(&["plan", "-destroy", "-out=saved"]).success();
    stack.run(&["apply", "saved"]).success().says("23 destroyed");
}
