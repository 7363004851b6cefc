//! `run` on stacks that name hashicorp/aws: trading places with it, aliases, accounts, and other versions.

use std::collections::BTreeSet;

use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Source, Stack};

use crate::support::{STEADYIAM, respelling, standing_in, standing_in_for};

under_both!(the_estate_passes_between_stock_and_us, each_alias_reaches_its_own_region_and_account);

const APPLY: &[&str] = &["apply", "-no-color", "-auto-approve"];
const PLAN: &[&str] = &["plan", "-no-color", "-detailed-exitcode"];

fn the_estate_passes_between_stock_and_us(cli: Cli) {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    let estate = include_str!("estate.tf")
        .replace(r#"bucket = "estate-data""#, &format!(r#"bucket = "data-{}""#, cloud.account));
    let stack = standing_in(cli, &cloud, &estate);
    let lock = stack.read(".terraform.lock.hcl");
    // Terraform starts with stock and OpenTofu with us, which halves the time that stock spends waiting on SQS.
    // moto drops the tags of a new bucket, so it takes a second apply.
    if cli == Cli::Terraform {
        stack.plain(APPLY).success();
        stack.plain(APPLY).success();
        stack.plan().success();
    } else {
        stack.apply().success();
        stack.apply().success();
        stack.plain(PLAN).success();
    }
    stack.edit("xray:PutTraceSegments", "xray:PutTelemetryRecords");
    stack.edit("ecr:BatchGetImage", "ecr:ListImages");
    stack.apply().success();
    stack.plain(PLAN).success();
    stack.plain(&["show", "-json"]).success();
    stack.plain(&["state", "show", "aws_iam_user.ci"]).success().says("estate-ci");

    stack.edit("cloudwatch:PutMetricData", "cloudwatch:ListMetrics");
    stack.edit("ecr:ListImages", "ecr:DescribeImages");
    stack.plain(APPLY).success();
    assert_eq!(stack.plan().success().stderr, "");
    assert_eq!(stack.read(".terraform.lock.hcl"), lock);
    assert!(!stack.read("terraform.tfstate").contains("terraform.local"));

    let stored: BTreeSet<String> =
        stack.instances().iter().map(|(address, _)| address.split('.').next().unwrap().to_owned()).collect();
    let report = doctor(&stack, cli, &[]).success();
    assert_eq!(stored.iter().filter(|name| name.starts_with("aws_iam_")).count(), 20, "all that stock shares with us");
    for name in stored.iter().filter(|name| name.starts_with("aws_iam_")) {
        assert!(report.stdout.contains(&format!("Native          {name}\n")), "{name}: {}", report.stdout);
    }
    report
        .says("aws_kms_key: steadyiam does not implement it")
        .says(&format!("Account {}, in us-east-1", cloud.account));
}

pub(crate) fn doctor(stack: &Stack, cli: Cli, options: &[&str]) -> Output {
    Output::of(stack.command(STEADYIAM.as_ref()).arg("doctor").args(options).arg("--").arg(cli.program()))
}

fn each_alias_reaches_its_own_region_and_account(cli: Cli) {
    let (cloud, other) = (Cloud::start(Faults::default()), Cloud::new_account());
    let places = [("eu-west-1", &cloud.account), ("us-west-2", &cloud.account), ("ap-south-1", &other)];
    let alias = |(index, (region, account)): (usize, &(&str, &String))| {
        format!(
            r#"
provider "aws" {{
  alias      = "p{index}"
  region     = "{region}"
  access_key = "{}"
  secret_key = "secret"
}}
module "m{index}" {{
  source    = "./app"
  providers = {{ aws = aws.p{index} }}
}}
output "o{index}" {{ value = module.m{index}.arns }}
"#,
            Cloud::key_for(account)
        )
    };
    let module = r#"
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
  provider_meta "aws" { user_agent = ["module/1"] }
}
data "aws_region" "here" {}
resource "aws_iam_user" "app" { name = data.aws_region.here.region }
resource "aws_sns_topic" "app" { name = "app" }
output "arns" { value = "${aws_iam_user.app.arn} ${aws_sns_topic.app.arn}" }
"#;
    let stack = standing_in(cli, &cloud, "");
    stack.write("main.tf", &places.iter().enumerate().map(alias).collect::<String>());
    stack.write("app/main.tf", module);
    stack.run(&["init"]).success();
    let mut applied = stack.apply().success();
    for (region, account) in places {
        applied = applied.says(&format!("arn:aws:iam::{account}:user/{region} arn:aws:sns:{region}:{account}:app"));
    }
    stack.plan().success();
}

const SMALL: &str = r#"
data "aws_iam_policy_document" "read" {
  statement {
    actions   = ["s3:GetObject", "s3:ListBucket"]
    resources = ["*"]
  }
}
resource "aws_iam_policy" "read" {
  name   = "read"
  policy = data.aws_iam_policy_document.read.json
}
resource "aws_iam_role" "app" {
  name               = "app"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "*" } }] })
  inline_policy {
    name   = "read"
    policy = data.aws_iam_policy_document.read.json
  }
}
resource "aws_iam_role_policy_attachment" "app" {
  role       = aws_iam_role.app.name
  policy_arn = aws_iam_policy.read.arn
}
resource "aws_sns_topic" "events" { name = "events" }
"#;

#[test]
fn an_old_cli_and_an_old_stock_work() {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    // The old stock does not read AWS_ENDPOINT_URL for every service.
    let endpoints = ["iam", "sts", "sns"].map(|service| format!("{service} = {:?}\n", cloud.url)).concat();
    let config = format!("provider \"aws\" {{\n endpoints {{\n{endpoints}}}\n}}\n{SMALL}");
    let stack = standing_in_for(Source::OldStock, Cli::OldTerraform, &cloud, &config);
    stack.apply().success();
    stack.plain(PLAN).success();
    stack.plain(&["show", "-json"]).success().never_says("attachment_count");
    stack.edit("s3:ListBucket", "s3:PutObject");
    stack.plain(APPLY).success();
    stack.plan().success();
    doctor(&stack, Cli::OldTerraform, &[])
        .success()
        .says("terraform 1.5.7")
        .says("hashicorp/aws 5.28.0")
        .says("Native aws_iam_policy ");
    stack.destroy().success();
    assert_eq!(cloud.inventory(), [""; 0]);
}

fn writers(cloud: &Cloud) -> Vec<(String, bool)> {
    let writes =
        cloud.take_calls().into_iter().filter(|call| call.service == "iam" && call.action.starts_with("Create"));
    let by_us =
        |call: &steadyiam_testkit::proxy::Call| call.headers["user-agent"].to_str().unwrap().contains("steadyiam/");
    BTreeSet::from_iter(writes.map(|call| (call.action.clone(), by_us(&call)))).into_iter().collect()
}

#[test]
fn a_type_named_with_stock_is_passed_through_and_stays_quiet() {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    let mut stack = standing_in(Cli::Tofu, &cloud, SMALL);
    stack.through(STEADYIAM.as_ref(), &["--stock", "aws_iam_role"]);
    stack.apply().success();
    assert_eq!(writers(&cloud), [("CreatePolicy".to_owned(), true), ("CreateRole".to_owned(), false)]);
    stack.edit("s3:ListBucket", "s3:PutObject");
    stack.apply().success();
    cloud.set_faults(respelling(Respelling::Everything));
    // Stock cannot read a topic's policy in every spelling.
    stack.run(&["plan", "-detailed-exitcode", "-target=aws_iam_role.app"]).success();
    cloud.set_faults(respelling(Respelling::AsAws));
    assert!(
        cloud
            .list("GetRolePolicy", &[("RoleName", "app"), ("PolicyName", "read")], "PolicyDocument")
            .concat()
            .contains("PutObject")
    );
    doctor(&stack, Cli::Tofu, &["--stock", "aws_iam_role"]).success().says("aws_iam_role: --stock names it");

    stack.through(STEADYIAM.as_ref(), &["--stock", "aws_iam_rol"]);
    stack.plan().exits(2).says(r#"--stock "aws_iam_rol" is not a type"#);
}

#[test]
fn a_setting_that_we_cannot_honour_leaves_its_block_to_stock() {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Tofu, &cloud, &format!("provider \"aws\" {{ insecure = true }}\n{SMALL}"));
    stack
        .apply()
        .success()
        .says("Every type of this provider block is passed to hashicorp/aws")
        .says("Cannot honour insecure");
    assert_eq!(writers(&cloud), [("CreatePolicy".to_owned(), false), ("CreateRole".to_owned(), false)]);
    doctor(&stack, Cli::Tofu, &[])
        .exits(1)
        .says("aws_iam_role: its provider block is left to stock")
        .never_says("Native");
}

#[test]
fn a_constraint_that_the_locked_version_does_not_meet_stops_the_plan() {
    let stack = standing_in(Cli::Terraform, &Cloud::start(Faults::default()), "");
    let source = stack.read("source.tf");
    for (constraint, code) in
        [("~> 5.0", 2), ("6.45.0", 2), (">= 5, < 6.46", 2), ("~> 6.45.0", 2), ("~> 6.45", 0), ("= 6.46", 0)]
    {
        stack.write("source.tf", &source.replace(">= 0.0.0", constraint));
        assert_eq!(stack.plan().exits(code).stderr.contains("init -upgrade"), code == 2, "{constraint}");
    }
}

#[test]
fn a_lost_link_to_another_accounts_object_is_simply_created_again() {
    let cloud = Cloud::start(Faults::default());
    let config = "resource \"aws_sns_topic\" \"a\" {}\nresource \"aws_sns_topic_subscription\" \"a\" {\n topic_arn = aws_sns_topic.a.arn\n protocol = \"sqs\"\n endpoint = \"arn:aws:sqs:us-east-1:111122223333:q\"\n}\n";
    let stack = standing_in(Cli::Tofu, &cloud, config);
    stack.apply().success();
    let arn = stack.attribute("aws_sns_topic_subscription.a", "arn");
    stack.write(
        "terraform.tfstate",
        &stack.read("terraform.tfstate").replace(&arn, &arn.replace(&cloud.account, "222222222222")),
    );
    stack.plan().exits(2).says("1 to add");
}

#[test]
fn a_state_of_another_account_stops_the_plan() {
    let (cloud, other) = (Cloud::start(Faults::default()), Cloud::new_account());
    let config = "resource \"aws_iam_user\" \"ci\" { name = \"ci\" }\nresource \"aws_ecr_repository\" \"app\" { name = \"app\" }\n";
    let mut stack = standing_in(Cli::Tofu, &cloud, config);
    stack.apply().success();
    stack.set("AWS_ACCESS_KEY_ID", &Cloud::key_for(&other));
    let words = format!("The state belongs to account {}, but the credentials to account {other}", cloud.account);
    for option in ["-target=aws_iam_user.ci", "-target=aws_ecr_repository.app", "-refresh=false"] {
        stack.run(&["plan", "-no-color", option]).exits(1).says(&words);
    }
    doctor(&stack, Cli::Tofu, &[]).exits(1).says("which no provider block reaches");
}

#[test]
fn stock_in_another_account_than_ours_stops_the_run() {
    let (cloud, other) = (Cloud::start(Faults::default()), Cloud::new_account());
    let mut stack = standing_in(
        Cli::Tofu,
        &cloud,
        "provider \"aws\" { profile = \"fickle\" }\nresource \"aws_sns_topic\" \"a\" {}\n",
    );
    let keys = |account: &str| {
        format!(r#"echo '{{"Version":1,"AccessKeyId":"{}","SecretAccessKey":"s"}}'"#, Cloud::key_for(account))
    };
    // Only stock's child processes inherit the plugin cookie, so the script gives stock another account than us.
    stack.write(
        "keys.sh",
        &format!("if [ -z \"$TF_PLUGIN_MAGIC_COOKIE\" ]; then {}; else {}; fi\n", keys(&cloud.account), keys(&other)),
    );
    stack.write("aws.config", "[profile fickle]\ncredential_process = sh keys.sh\n");
    stack.set("AWS_CONFIG_FILE", "aws.config");
    stack.apply().exits(1).says(&format!(
        "steadyiam has credentials for account {}, but hashicorp/aws 6.46.0 for account {other}",
        cloud.account
    ));
    assert_eq!(cloud.take_writes(), [""; 0]);
}
