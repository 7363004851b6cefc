//! No gate of `review` passes on a guess, or on a policy that the plan lacks.

use serde_json::json;
use steadyiam_testkit::{Cli, Cloud, Output, Source};

use super::{DEFERRING, policy_of, review};
use crate::support::{STEADYIAM, stack, standing_in};

under_both!(
    a_statement_that_is_added_to_a_deferred_document_is_seen,
    a_public_bucket_fails_the_gate_whether_it_is_new_or_old,
    what_cannot_be_followed_is_located_and_what_is_sensitive_is_not_printed,
);

fn a_statement_that_is_added_to_a_deferred_document_is_seen(cli: Cli) {
    let cloud = Cloud::start(Default::default());
    let policy = "resource \"aws_iam_policy\" \"p\" {\n  policy = data.aws_iam_policy_document.d.json\n}\n";
    let stack = stack(cli, &cloud, Source::Ours, &format!("{DEFERRING}{policy}"));
    stack.apply().success();
    let from_json = |bar: &str| {
        stack.write("plan.json", &stack.run(&["show", "-json", "saved"]).success().stdout);
        Output::of(stack.command(STEADYIAM.as_ref()).args(["review", "plan.json", "--fail-on", bar]))
    };

    stack.run(&["plan", "-var=tag=b", "-out=saved"]).success();
    let report = review(&stack, cli, &["--fail-on", "change", "--format", "json"]).success();
    let found = policy_of(&report, "aws_iam_policy.p");
    assert_eq!(json!([found["basis"], found["deferred_by"]]), json!(["source", ["aws_iam_role.app"]]));
    from_json("more").success().says("predicted to be unchanged, from its references alone");
    from_json("unknown").exits(1).says("review the saved plan itself");

    stack.edit(
        "policy = data.aws_iam_policy_document.d.json",
        r#"policy = jsonencode({ Version = "2012-10-17", Statement = concat(jsondecode(data.aws_iam_policy_document.d.json).Statement, [{ Effect = "Allow", Action = "*", Resource = "*" }]) })"#,
    );
    stack.run(&["plan", "-var=tag=b", "-out=saved"]).success();
    // The review must read the configuration inside the saved plan, and not this later edit.
    stack.edit(r#"Action = "*""#, r#"Action = "s3:Other""#);
    let report = review(&stack, cli, &["--fail-on", "more", "--format", "json"]).exits(1).never_says("Other");
    let found = policy_of(&report, "aws_iam_policy.p");
    assert_eq!(json!([found["access"], found["predicted"]]), json!(["more", true]));
    assert!(found["document"].as_str().unwrap().contains(r#""Action":"*""#), "{found}");
    from_json("unknown").exits(1);
    from_json("change").exits(1);
}

const BUCKETS: &str = r#"
provider "aws" { s3_use_path_style = true }
variable "reader" { default = "arn:aws:iam::111122223333:root" }
variable "new" { default = 0 }

resource "aws_s3_bucket" "old" {
  bucket_prefix = "old"
  tags          = { open = var.reader == "*" }
}
data "aws_iam_policy_document" "old" {
  statement {
    actions   = ["s3:GetObject"]
    resources = ["${aws_s3_bucket.old.arn}/*"]
    principals {
      type        = "AWS"
      identifiers = [var.reader]
    }
  }
}
locals { policy = data.aws_iam_policy_document.old.json }
resource "aws_s3_bucket_policy" "old" {
  bucket = aws_s3_bucket.old.id
  policy = local.policy
}

resource "aws_s3_bucket" "new" {
  count  = var.new * 2
  bucket = count.index == 0 ? "named" : null
}
resource "aws_s3_bucket_policy" "encoded" {
  count  = var.new
  bucket = aws_s3_bucket.new[0].id
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Principal = "*", Resource = "${aws_s3_bucket.new[0].arn}/*" }] })
}
data "aws_iam_policy_document" "new" {
  count = var.new
  statement {
    actions   = ["s3:GetObject"]
    resources = ["${aws_s3_bucket.new[1].arn}/*"]
    principals {
      type        = "*"
      identifiers = ["*"]
    }
  }
}
resource "aws_s3_bucket_policy" "documented" {
  count  = var.new
  bucket = aws_s3_bucket.new[1].id
  policy = one(data.aws_iam_policy_document.new[*].json)
}
resource "aws_sns_topic" "unset" { count = var.new }
resource "aws_kms_key" "unset" { count = var.new }
"#;

fn a_public_bucket_fails_the_gate_whether_it_is_new_or_old(cli: Cli) {
    let cloud = Cloud::start(Default::default());
    let stack = standing_in(cli, &cloud, BUCKETS);
    stack.apply().success();

    stack.run(&["plan", "-var=new=1", "-out=saved"]).success();
    let report = review(&stack, cli, &["--fail-on", "more", "--format", "json"]).exits(1).never_says("unset");
    for (name, resource) in [("encoded", "arn:aws:s3:::named/*"), ("documented", "<aws_s3_bucket.new[1].arn>/*")] {
        let found = policy_of(&report, &format!("aws_s3_bucket_policy.{name}[0]"));
        assert_eq!(found["exposure"], "public");
        assert!(found["document"].as_str().unwrap().contains(resource), "{found}");
    }

    stack.run(&["plan", "-var=reader=*", "-out=saved"]).success().says("known after apply");
    review(&stack, cli, &["--fail-on", "more"]).exits(1).says("aws_s3_bucket_policy.old policy NEWLY PUBLIC");
}

const DOUBTFUL: &str = r#"resource "aws_iam_user" "u" { name = "u" }
resource "aws_iam_policy" "timed" { policy = local.timed }
locals {
  allow = { Effect = "Allow", Action = "s3:GetObject", Resource = aws_iam_user.u.arn }
  timed = jsonencode({ Version = "2012-10-17", Statement = [merge(local.allow, {
    Action = timestamp() == "" ? "s3:GetObject" : "*"
  })] })
}
resource "aws_iam_policy" "action" {
  policy = jsonencode({ Version = "2012-10-17", Statement = [merge(local.allow, { Action = "s3:${aws_iam_user.u.unique_id}" })] })
}
variable "secret" {
  default   = "hush"
  sensitive = true
}
data "aws_iam_policy_document" "secret" {
  statement {
    actions   = ["s3:GetObject"]
    resources = ["${aws_iam_user.u.arn}/${upper(var.secret)}/${var.secret}"]
  }
}
resource "aws_iam_policy" "secret" { policy = data.aws_iam_policy_document.secret.json }
resource "aws_iam_user_policy_attachment" "a" {
  user       = aws_iam_user.u.name
  policy_arn = aws_iam_policy.secret.arn
}
"#;

fn what_cannot_be_followed_is_located_and_what_is_sensitive_is_not_printed(cli: Cli) {
    let cloud = Cloud::start(Default::default());
    let stack = standing_in(cli, &cloud, DOUBTFUL);
    let planned = stack.run(&["plan", "-out=saved"]).success();
    assert!(
        planned.stderr.contains("(sensitive value)") && !planned.stderr.to_lowercase().contains("hush"),
        "{planned}"
    );
    for format in ["text", "markdown"] {
        review(&stack, cli, &["--format", format])
            .says("main.tf, line 6: ")
            .says("aws_iam_policy.secret.arn")
            .never_says("hush")
            .never_says("HUSH");
    }
    let report =
        review(&stack, cli, &["--format", "json"]).never_says("hush").says(r#""policy":"aws_iam_policy.secret""#);
    for (name, line, cause) in [("timed", 6, "timestamp"), ("action", 10, "more than the names")] {
        let found = policy_of(&report, &format!("aws_iam_policy.{name}"));
        assert_eq!(json!([found["evaluated"], found["document"], found["access"]]), json!([false, null, "unknown"]));
        assert_eq!(json!([found["obstacle"]["file"], found["obstacle"]["line"]]), json!(["main.tf", line]));
        assert!(found["obstacle"]["cause"].as_str().unwrap().contains(cause), "{found}");
    }
    let secret = policy_of(&report, "aws_iam_policy.secret");
    assert_eq!(json!([secret["sensitive"], secret["document"], secret["access"]]), json!([true, null, "more"]));
}
