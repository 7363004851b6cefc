//! Sensitive values, generated configuration, and signals.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use steadyiam_testkit::{Cli, Cloud, Faults, Minio, Output, Source, Stack};

use crate::support::{STEADYIAM, stack, standing_in};
use crate::{every_type, minio};

const SECRET: &str = r#"
variable "secret" {
  default   = "hush-hush"
  sensitive = true
}
locals {
  statement = { Sid = var.secret, Effect = "Allow", Action = ["s3:GetObject", var.secret], Resource = var.secret,
  Condition = { "ForAllValues:StringEquals" = { (var.secret) = [], "aws:UserAgent" = var.secret } } }
  identity = jsonencode({ Version = "2012-10-17", Statement = [local.statement] })
  resource = jsonencode({ Version = "2012-10-17", Statement = [merge(local.statement, { Principal = { AWS = var.secret } })] })
}
"#;
const NATIVE: &str = r#"
resource "aws_iam_policy" "named" {
  count  = 2
  name   = "${var.secret}-${count.index}"
  policy = local.identity
}
resource "aws_iam_role" "app" {
  name               = "app"
  assume_role_policy = local.resource
  inline_policy {
    name   = var.secret
    policy = local.identity
  }
}
resource "aws_iam_user_policy" "open" {
  name   = "open"
  user   = "ana"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Sid = "Open", Effect = "Allow", Action = "s3:Get", Resource = "plain" }] })
}
"#;
const PASSED: &str = r#"
resource "aws_ecr_repository_policy" "app" {
  repository = var.secret
  policy     = local.resource
}
"#;
const MISTAKES: &str = r#"
resource "aws_iam_group_policy" "wrong" {
  group  = "dev"
  policy = jsonencode({ Statement = [{ Effect = var.secret, (var.secret) = 1, Condition = { (var.secret) = {} } }] })
}
resource "aws_iam_role_policy_attachment" "wrong" {
  role       = "app"
  policy_arn = var.secret
}
data "aws_iam_policy_document" "wrong" {
  statement { sid = var.secret }
  statement { sid = var.secret }
}
output "wrong" {
  value     = provider::aws::arn_parse(var.secret)
  sensitive = true
}
"#;

#[test]
fn a_sensitive_value_is_in_no_diagnostic_and_no_log() {
    let cloud = Cloud::start(Faults::default());
    let mut under_run = standing_in(Cli::Terraform, &cloud, &[SECRET, NATIVE, PASSED].concat());
    under_run.plain(&["plan", "-no-color"]).success().never_says("hush");
    under_run.through(STEADYIAM.as_ref(), &["--explain"]);
    let alone = stack(Cli::Tofu, &cloud, Source::Ours, &[SECRET, NATIVE].concat());
    for (mut stack, explains) in [(under_run, true), (alone, false)] {
        let planned = stack.plan().exits(2).never_says("hush").never_says("more similar warning");
        let planned = planned.says("In statement 1, at line 1").says("(not shown) does not look like an ARN");
        // What no sensitive value reaches is quoted.
        let planned = planned.says(r#"In statement 1 ("Open")"#).says(r#""plain" does not look like an ARN"#);
        if explains {
            planned.says("grants more").says("It differs in statement 1").says(r#"for example: "s3:Get" on "plain""#);
        }
        stack.write("mistakes.tf", MISTAKES);
        stack.set("TF_LOG", "trace");
        stack.set("TF_LOG_PATH", "log");
        let failed = stack.plan().exits(1).never_says("hush").says("unknown Effect").says("must be an ARN");
        failed.says("Duplicate Sid").says("is not an ARN");
        assert_eq!(stack.read("log").lines().find(|line| line.contains("hush")), None);
    }
}

#[test]
fn stocks_log_has_no_sensitive_policy() {
    let config = r#"
resource "aws_ecr_repository" "app" { name = "app" }
resource "aws_ecr_repository_policy" "app" {
  repository = aws_ecr_repository.app.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "ecr:*", Principal = "*",
  Condition = { StringEquals = { "aws:UserAgent" = var.secret } } }] })
}
"#;
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Tofu, &cloud, &[SECRET, config].concat());
    stack.set("TF_LOG", "debug");
    stack.apply().success().says("set_repository_policy").never_says("hush");
    stack.through(crate::support::STEADYIAM.as_ref(), &["--stock", "aws_ecr_repository_policy"]);
    stack.edit("ecr:*", "ecr:Get*");
    stack.apply().success().says("SetRepositoryPolicy").never_says("hush");
    stack.plain(&["plan"]).success().says("hush");
}

#[test]
fn on_minio_not_even_the_servers_refusal_repeats_a_sensitive_value() {
    let config = r#"
resource "minio_iam_policy" "app" {
  name   = "app"
  policy = local.identity
}
"#;
    let server = Minio::start();
    let config = [SECRET, config].concat().replace("(var.secret) = [], ", "");
    for mut stack in [minio::stack(Cli::Tofu, &server, &config), minio::under_run(Cli::Terraform, &server, &config)] {
        stack.set("TF_LOG", "trace");
        stack.apply().exits(1).says("does not look like an action").says("Cannot write policy").never_says("hush");
    }
}

/// An `import` block for each resource of `stack` whose address is `wanted`.
fn import_blocks(stack: &Stack, id: fn(&str, &Value) -> String, wanted: impl Fn(&str) -> bool) -> String {
    let instances = stack.instances().into_iter().filter(|(address, _)| wanted(address));
    let block = |(address, instance): (String, Value)| {
        format!("import {{\n  to = {address}\n  id = {:?}\n}}\n", id(&address, &instance["attributes"]))
    };
    instances.map(block).collect()
}

/// Generates configuration through `run`. Gives each type with each of its arguments and blocks, but for those that are
/// null or false.
fn generate(stack: &Stack, run: fn(&Stack, &[&str]) -> Output) -> BTreeSet<(String, String)> {
    let _ = std::fs::remove_file(stack.folder().join("generated.tf"));
    // Under some CLIs, stock refuses what it has generated. The file is written all the same.
    run(stack, &["plan", "-no-color", "-generate-config-out=generated.tf"]).says("0 to add, 0 to change");
    let mut arguments = BTreeSet::new();
    for block in hcl_edit::parser::parse_body(&stack.read("generated.tf")).unwrap().blocks() {
        let given = block
            .body
            .attributes()
            .filter(|one| !one.value.is_null() && one.value.as_bool() != Some(false))
            .map(|one| one.key.as_str());
        let names = given.chain(block.body.blocks().map(|inner| inner.ident.as_str()));
        arguments.extend(names.map(|name| (block.labels[0].as_str().to_owned(), name.to_owned())));
    }
    arguments
}

#[test]
fn a_generated_configuration_owns_no_more_than_stocks() {
    let cloud = Cloud::start(Faults::default());
    // Stock's configuration for a generated name has both `name` and `name_prefix`, and fails.
    let named = every_type::RESOURCES
        .replace(r#"name_prefix          = "app-""#, r#"name = "app""#)
        .replace(r#"name_prefix = "dev-""#, r#"name = "dev""#);
    let made = stack(Cli::Tofu, &cloud, Source::Ours, &named);
    made.apply().success();
    let has_generated_name = |address: &str| {
        ["policy.generated", "policy.audit", "role.bare", "instance_profile.app", "user_policy.ana"]
            .iter()
            .any(|end| address == format!("aws_iam_{end}"))
    };
    let stock_imports = |address: &str| {
        !["aws_iam_policy_attachment.", "aws_iam_group_membership."].iter().any(|start| address.starts_with(start))
    };
    let provider = "provider \"aws\" {}\n";
    let imports =
        |wanted: &dyn Fn(&str) -> bool| provider.to_owned() + &import_blocks(&made, every_type::import_id, wanted);
    for cli in [Cli::Terraform, Cli::Tofu, Cli::OldTerraform] {
        let under_run = standing_in(cli, &cloud, &imports(&|one| stock_imports(one) && !has_generated_name(one)));
        let stocks = generate(&under_run, Stack::plain);
        under_run.write("main.tf", &imports(&|_| true));
        // By itself, the provider can leave out `name_prefix` only if the CLI asks it what to write.
        let alone =
            stack(cli, &cloud, Source::Ours, &imports(&|one| cli == Cli::Terraform || !has_generated_name(one)));
        for stack in [under_run, alone] {
            let ours = generate(&stack, Stack::run);
            let is_comparable = |type_name: &String| stocks.iter().any(|(other, _)| other == type_name);
            let more = Vec::from_iter(ours.difference(&stocks).filter(|(type_name, _)| is_comparable(type_name)));
            assert!(more.is_empty() && ours.len() > 40, "{cli:?}: {more:?} of {}", ours.len());
            stack.plan().exits(2).never_says("Warning").says("0 to add, 0 to change");
        }
    }
}

#[test]
fn a_generated_configuration_for_minio_plans_no_change() {
    let server = Minio::start();
    let made = minio::stack(Cli::Tofu, &server, minio::every_type::RESOURCES);
    made.apply().success();
    let imports = import_blocks(&made, minio::every_type::import_id, |_| true);
    for cli in [Cli::Terraform, Cli::Tofu] {
        let stack = minio::stack(cli, &server, &format!("provider \"minio\" {{}}\n{imports}"));
        assert!(generate(&stack, Stack::run).contains(&("minio_iam_policy".to_owned(), "policy".to_owned())));
        stack.plan().exits(2).says("0 to add, 0 to change");
    }
}

/// After the wait, stock makes a topic and we make a user.
const WAITING: &str = r#"
resource "aws_sns_topic" "first" { name = "first" }
resource "terraform_data" "wait" {
  input = aws_sns_topic.first.arn
  provisioner "local-exec" { command = "echo under way; until [ -e go -o ! -e main.tf ]; do sleep 0.1; done" }
}
resource "aws_sns_topic" "last" { name = "last-${terraform_data.wait.id}" }
resource "aws_iam_user" "last" { name = "last-${terraform_data.wait.id}" }
"#;

/// Starts an apply in a process group of its own, from a shell that has run `first`, and returns once it waits.
fn waiting_apply(stack: &Stack, cli: &Command, first: &str) -> Child {
    // A shell cannot undo the ignored hangup that it inherits if the tests run under nohup.
    let mut command = stack.command("/usr/bin/env".as_ref());
    command.args(["--default-signal", "/bin/sh", "-c", &format!("{first}; exec \"$@\""), "sh"]);
    command.arg(cli.get_program()).args(cli.get_args());
    command
        .args(["apply", "-auto-approve", "-no-color"])
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("): under way")));
    child
}

#[test]
fn signals_do_what_they_do_to_the_cli_alone() {
    for is_under_run in [false, true] {
        let cloud = Cloud::start(Faults::default());
        let stack = standing_in(Cli::Tofu, &cloud, WAITING);
        let cli = if is_under_run { stack.cli() } else { stack.command(&Cli::Tofu.program()) };

        // A hangup ends the apply, and the caller sees which signal did.
        let mut child = waiting_apply(&stack, &cli, ":");
        kill_process_group(Pid::from_child(&child), Signal::HUP).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::HUP.as_raw()), "under run: {is_under_run}");
        stack.write("terraform.tfstate", "");

        // A reader that goes away ends it too, with SIGPIPE.
        let mut child = waiting_apply(&stack, &cli, ":");
        drop(child.stdout.take());
        stack.write("go", "");
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::PIPE.as_raw()), "under run: {is_under_run}");
        std::fs::remove_file(stack.folder().join("go")).unwrap();
        stack.write("terraform.tfstate", "");

        // With hangups ignored, as under nohup, and with standard input closed, the apply finishes.
        let child = waiting_apply(&stack, &cli, "trap '' HUP; exec <&-");
        kill_process_group(Pid::from_child(&child), Signal::HUP).unwrap();
        for signal in [Signal::HUP, Signal::USR1, Signal::CONT] {
            kill_process(Pid::from_child(&child), signal).unwrap();
        }
        kill_process_group(Pid::from_child(&child), Signal::STOP).unwrap();
        kill_process_group(Pid::from_child(&child), Signal::CONT).unwrap();
        stack.write("go", "");
        Output::from(child.wait_with_output().unwrap()).success().says("4 added");
    }
}
