//! Topics, queues and keys that stock serves. Stock's waits for their policies must not hold up a run.

use serde_json::json;
use steadyiam_testkit::proxy::Owner;
use steadyiam_testkit::{Cli, Cloud, Faults};

use crate::steps::hcl;
use crate::support::standing_in;

const POLICY: &str = r#"
variable "role" { default = "a" }
locals {
  policy = { for service in ["sns", "kms", "sqs"] : service => jsonencode({ Version = "2012-10-17", Statement = [
    { Sid = "Use", Effect = "Allow", Action = "${service}:*", Resource = "*", Principal = { AWS = "arn:aws:iam::111122223333:role/${var.role}" } }
  ] }) }
}
"#;

#[test]
fn a_topic_whose_policy_names_a_deleted_principal_plans_at_once() {
    let cloud = Cloud::start(Faults::default());
    let topics = hcl(r#"
        aws_sns_topic.inline: name = "inline"; policy = local.policy.sns
        aws_sns_topic.apart: name = "apart"
        aws_sns_topic_policy.apart: arn = aws_sns_topic.apart.arn; policy = local.policy.sns
    "#);
    let stack = standing_in(Cli::Terraform, &cloud, &(topics + POLICY));
    stack.apply().success();
    let topics = ["inline", "apart"].map(|name| Owner::Topic(stack.attribute(&format!("aws_sns_topic.{name}"), "arn")));
    for topic in &topics {
        let policy = cloud.policy(topic).unwrap().to_string();
        cloud.put_policy(topic, &policy.replace("arn:aws:iam::111122223333:role/a", "AROAEXAMPLEDELETED001"));
    }
    let applied = stack.apply().success().says("0 added, 2 changed").says("has been deleted");
    applied.says("Only the policy of aws_sns_topic");
    assert!(topics.iter().all(|topic| !cloud.policy(topic).unwrap().to_string().contains("AROA")));
    stack.plan().success().never_says("Warning");
}

#[test]
fn a_rewritten_policy_of_a_key_or_a_queue_ends_the_update_and_is_named() {
    let cloud = Cloud::start(Faults::default());
    let key = cloud.json("kms", "TrentService.CreateKey", &json!({"KeyUsage": "ENCRYPT_DECRYPT", "Description": "it"}))
        ["KeyMetadata"]["KeyId"]
        .take();
    cloud.json("sqs", "AmazonSQS.CreateQueue", &json!({"QueueName": "jobs"}));
    // This URL is only the queue's id: the calls go to the pinned endpoint.
    let queue = json!(format!("https://sqs.us-east-1.amazonaws.com/{}/jobs", cloud.account));
    // Stock takes 25 s to create a queue, so both are imported.
    let config = hcl(r#"
        aws_kms_key.it: policy = local.policy.kms
        aws_sqs_queue.it: name = "jobs"; policy = local.policy.sqs; max_message_size = 1048576
    "#);
    let import = |(to, id)| format!("import {{\n  to = {to}\n  id = {id}\n}}\n");
    let imports = [("aws_kms_key.it", &key), ("aws_sqs_queue.it", &queue)].map(import).concat();
    let stack = standing_in(Cli::Terraform, &cloud, &[&config, POLICY, &imports].concat());
    cloud.set_faults(Faults { rewriting: Some(("role/a".into(), "role/kept".into())), ..Faults::default() });
    let named = r#"sent "arn:aws:iam::111122223333:role/a", stored "arn:aws:iam::111122223333:role/kept""#;
    let applied = stack.apply().success().says("2 imported, 0 added, 2 changed").says(named);
    applied.says("does not have the policy of KMS key").says("does not have the policy of resource");
    stack.run(&["apply", "-no-color", "-auto-approve", "-var=role=b"]).success().never_says("Warning");
    stack.run(&["plan", "-detailed-exitcode", "-var=role=b"]).success();

    stack.run(&["plan", "-var=role=c", "-target=aws_kms_key.it", "-out=saved"]).success();
    cloud.set_faults(Faults { denied: vec!["GetKeyPolicy"], ..Faults::default() });
    // Stock's own read of the key then fails too.
    stack.run(&["apply", "-no-color", "saved"]).exits(1).says("Cannot read back the policy of KMS key");
}

#[test]
fn a_create_that_stock_cannot_finish_says_what_to_do_while_it_waits() {
    use std::io::{BufRead, BufReader};

    let cloud = Cloud::start(Faults { rewriting: Some(("role/a".into(), "role/kept".into())), ..Faults::default() });
    let stack = standing_in(Cli::Terraform, &cloud, &(hcl("aws_kms_key.it: policy = local.policy.kms") + POLICY));
    let mut command = stack.cli();
    command.args(["apply", "-auto-approve"]).stdout(std::process::Stdio::null()).stderr(std::process::Stdio::piped());
    let mut applying = command.spawn().unwrap();
    let mut lines = BufReader::new(applying.stderr.take().unwrap()).lines().map(Result::unwrap);
    let said = lines.find(|line| line.contains("aws_kms_key is taking longer")).unwrap();
    assert!(said.contains("Move the policy to a resource of its own") && applying.try_wait().unwrap().is_none());
    cloud.set_faults(Faults::default());
    assert!(applying.wait().unwrap().success());
}
