//! What is predicted for a plan is what its apply writes.

use steadyiam_testkit::predictions::{Tally, hold_against_apply};
use steadyiam_testkit::{Cli, Cloud, Minio, Source};

use crate::support::{STEADYIAM, stack, standing_in};

under_both!(every_construct_of_the_language_is_followed);

#[track_caller]
fn assert_all_right(tally: &Tally, predicted: usize) {
    let faults = [&tally.wrong, &tally.not_evaluated, &tally.unlisted];
    assert!(faults.iter().all(|all| all.is_empty()) && tally.predicted == predicted, "{tally:#?}");
}

fn every_construct_of_the_language_is_followed(cli: Cli) {
    let cloud = Cloud::start(Default::default());
    let stack = stack(cli, &cloud, Source::Ours, "");
    stack.write("main.tf", include_str!("constructs.tf"));
    let policy = |name: &str, action: &str| {
        format!(
            "resource \"aws_iam_policy\" \"{name}\" {{\r\n  policy = jsonencode({{ Version = \"2012-10-17\", Statement = [merge(local.statement, {{ Action = \"{action}\" }})] }})\r\n}}\r\n"
        )
    };
    stack.write("team/source.tf", &stack.read("source.tf"));
    stack.write("team/main.tf", include_str!("team.tf"));
    stack.write("team/policy.tpl", r#"{"Version": "2012-10-17", "Statement": [%{ for at, arn in arns }%{ if at > 0 },%{ endif }{"Effect": "Allow", "Action": "iam:GetRole", "Resource": ["${arn}", "arn:aws:s3:::$${aws:username}"]}%{ endfor }]}"#);
    stack.write("either.tf", &format!("\u{feff}{}", policy("either", "s3:Terraform")));
    stack.write("either.tofu", &policy("either", "s3:Tofu"));
    stack.write("base.tf", &policy("overridden", "s3:Base"));
    stack.write("a_override.tf", &policy("overridden", "s3:Override"));
    stack.write(
        "more.tf.json",
        r#"{"data": {"aws_iam_policy_document": {"json": {"//": "a comment", "statement": {"actions": ["s3:${local.verb}"], "resources": "${aws_iam_user.u[*].arn}"}}}},
            "locals": {"verb": "Json"}, "resource": {"aws_iam_policy": {"json": {"policy": "${data.aws_iam_policy_document.json.json}"}}}}"#,
    );
    stack.run(&["init"]).success();
    assert_all_right(&hold_against_apply(&stack, cli, STEADYIAM.as_ref()), 12);

    // In the second plan most ARNs are known, but a changed tag still defers a document.
    stack
        .write("terraform.tfvars", "tag = \"b\"\nteams = { red = [\"s3:GetObject\", \"s3:PutObject\"], green = [] }\n");
    assert_all_right(&hold_against_apply(&stack, cli, STEADYIAM.as_ref()), 3);
}

#[test]
fn the_arns_and_ids_that_follow_from_arguments_are_those_that_stock_stores() {
    let cloud = Cloud::start(Default::default());
    let mut stack = standing_in(Cli::Terraform, &cloud, include_str!("arns.tf"));
    stack.set("TF_CLI_ARGS_apply", "-parallelism=30");
    let mut tally = hold_against_apply(&stack, Cli::Terraform, STEADYIAM.as_ref());
    // The key and the topic get their service's default policy.
    assert_eq!(std::mem::take(&mut tally.unlisted), ["aws_kms_key.a", "aws_sns_topic.a"]);
    assert_all_right(&tally, 1);
    let review = super::review(&stack, Cli::Terraform, &["--format", "json"]);
    let document = super::policy_of(&review, "aws_iam_policy.naming")["document"].as_str().unwrap().to_owned();
    let symbols = regex::Regex::new("<aws_([^>]+)>").unwrap();
    let left = std::collections::BTreeSet::from_iter(symbols.captures_iter(&document).map(|found| found[1].to_owned()));
    assert_eq!(Vec::from_iter(left).join(" "), "cloudtrail.a.id sqs_queue.a.id");
}

#[test]
fn a_minio_policy_is_predicted_too() {
    let minio = Minio::start();
    let config = r#"
resource "minio_s3_bucket" "b" { bucket = "predicted" }
data "minio_iam_policy_document" "d" {
  statement {
    actions   = ["s3:GetObject"]
    resources = ["${minio_s3_bucket.b.arn}/*", "arn:aws:s3:::${minio_s3_bucket.b.id}"]
  }
}
resource "minio_iam_policy" "p" {
  name   = "predicted"
  policy = data.minio_iam_policy_document.d.json
}
"#;
    let stack = crate::minio::stack(Cli::Tofu, &minio, config);
    assert_all_right(&hold_against_apply(&stack, Cli::Tofu, STEADYIAM.as_ref()), 1);
}
