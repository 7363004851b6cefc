//! `steadyiam trial`, with the real CLIs and the real stock. The comparison's unit tests lie beside its code.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};
use steadyiam_testkit::proxy::Moment;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Minio, Output, Source, Stack};

use crate::steps::{ADMIN, NOTHING, declare, declared, faultless, hcl};
use crate::support::{STEADYIAM, attach, respelling, shell, stack};

under_both!(noise_is_no_difference_and_a_trial_only_reads);

const SECRET: &str = "hunter2hunter2";

fn trial(stack: &Stack, cli: Cli, options: &[&str], plan_options: &[&str]) -> Command {
    let mut command = stack.command(STEADYIAM.as_ref());
    command.arg("trial").args(options).arg("--").arg(cli.program()).args(plan_options);
    command
}

fn report(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output}"))
}

/// One line for each entry of `list`, with those of its `fields` that are set.
fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |entry: &Value| Vec::from_iter(fields.iter().filter_map(|field| entry[field].as_str())).join(" ");
    list.as_array().unwrap().iter().map(row).collect()
}

fn differences(report: &Value) -> Vec<String> {
    rows(&report["differences"], &["kind", "address", "attribute", "reason"])
}

/// The modification time of everything in `folder`. A folder's time also shows a file that came and went, such as the
/// state's lock.
fn times_in(folder: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let all = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    all.map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().modified().unwrap())).collect()
}

/// Asserts that no file or folder is left in `TMPDIR`. Sockets do not count: a provider that the CLI has to kill leaves
/// its socket, as in any plan.
fn leaves_no_scratch(stack: &Stack) {
    let left = times_in(&stack.scratch()).into_keys().filter(|path| path.is_dir() || path.is_file());
    assert_eq!(Vec::from_iter(left), [stack.scratch()]);
}

const NOISY: &str = r#"
variable "tag" {}
locals {
  actions = ["s3:GetObject", "s3:PutObject", "s3:ListBucket", "sqs:SendMessage", "kms:Decrypt"]
  wide    = jsonencode({ Version = "2012-10-17", Statement = [for action in local.actions : { Effect = "Allow", Action = action, Resource = "*" }] })
}
data "aws_iam_policy_document" "about_a" {
  statement {
    actions   = ["iam:GetPolicy"]
    resources = [aws_iam_policy.a.arn]
  }
}
aws_iam_policy.a: name = "a"; policy = local.wide
aws_iam_policy.b: name = "b"; policy = data.aws_iam_policy_document.about_a.json
aws_iam_role.old: name = "r"; assume_role_policy = local.trust; inline_policy {; name = "i"; policy = local.wide; }
aws_cloudwatch_log_resource_policy.passed: policy_name = "p"; policy_document = local.wide
aws_iam_user.far: provider = aws.far; name = "far"
output "document" { value = data.aws_iam_policy_document.about_a.json }
output "policy" { value = aws_iam_policy.a.policy }
"#;

const CHANGES: &str = r#"
aws_iam_user.new: name = "new"; tags = { given = var.tag, planned = plantimestamp(), applied = timestamp(), id = uuid() }
aws_iam_policy.generated: name_prefix = "p"; policy = data.aws_iam_policy_document.about_a.json
aws_iam_group.imported: name = "imported"
import {
  to = aws_iam_group.imported
  id = "imported"
}
removed {
  from = aws_iam_group.forgotten
  lifecycle { destroy = false }
}
moved {
  from = aws_iam_role.old
  to   = aws_iam_role.moved
}
"#;

fn noise_is_no_difference_and_a_trial_only_reads(cli: Cli) {
    let cloud = faultless();
    let far = Cloud::new_account();
    let block = format!(
        "provider \"aws\" {{\nalias = \"far\"\nregion = \"eu-west-1\"\naccess_key = {:?}\nsecret_key = {SECRET:?}\n}}",
        Cloud::key_for(&far)
    );
    let stack = declared(cli, &cloud, &format!("{NOISY}{block}"));
    declare(&stack, "changes.tf", r#"aws_iam_group.forgotten: name = "forgotten""#);
    stack.plain(&["apply", "-auto-approve", "-var=tag=a"]).success();
    stack.edit(r#""old""#, r#""moved""#);
    declare(&stack, "changes.tf", CHANGES);
    cloud.iam("CreateGroup", &[("GroupName", "imported")]);
    // A wrapper that leads to a shim must not put steadyiam on stock's side.
    let name = cli.program().file_name().unwrap().to_str().unwrap().to_owned();
    stack.write(&format!("../bin/{name}"), &format!("#!/bin/sh\nexec shims/{name} \"$@\"\n"));
    cloud.set_faults(respelling(Respelling::Everything));
    cloud.take_calls();
    let before = times_in(&stack.folder());

    let script = format!(
        "cd ..; chmod +x bin/*; steadyiam install --shim shims >&2
         steadyiam trial --format json -- bin/{name} -chdir=work plan -lock=true -detailed-exitcode"
    );
    let output = Output::of(shell(&stack, &script).env("TF_CLI_ARGS_plan", "-var tag=b"));
    let output = output.success().says("planning with stock").never_says(SECRET);
    let found = report(&output);
    assert_eq!((&found["same"], &found["differences"], &found["resources"]), (&json!(true), &json!([]), &json!(9)));
    let noise = rows(&found["noise"], &["address", "cause"]);
    for expected in [
        "aws_iam_policy.a spelling",
        "aws_iam_policy.b knock-on",
        "aws_iam_policy.generated knock-on",
        "aws_cloudwatch_log_resource_policy.passed spelling",
        "data.aws_iam_policy_document.about_a knock-on",
        "output.document knock-on",
    ] {
        assert!(noise.iter().any(|row| row == expected), "{expected} is not in {noise:#?}");
    }
    let accounts = [format!("{} us-east-1", cloud.account), format!("{far} eu-west-1")];
    assert_eq!(rows(&found["accounts"], &["account", "region"]), accounts);
    let figure = |side: &str, name: &str| found[side][name].as_f64().unwrap();
    assert!(figure("stock", "lines") > figure("steadyiam", "lines") && figure("steadyiam", "lines") > 0.0, "{found}");

    assert_eq!(cloud.writes_so_far(), 0);
    // Asking stock for the accounts takes two calls for each block, and one for a block that it serves already.
    assert_eq!(cloud.take_calls().len() as f64, figure("stock", "calls") + figure("steadyiam", "calls") + 3.0);
    assert_eq!(times_in(&stack.folder()), before);
    leaves_no_scratch(&stack);
}

const DIFFERING: &str = r#"
variable "secret" { sensitive = true }
locals {
  edited = { Effect = "Allow", Action = "logs:PutLogEvents", Resource = var.secret }
}
aws_cloudwatch_log_resource_policy.edited: policy_name = "p"; policy_document = jsonencode({ Statement = [local.edited] })
aws_iam_user.renamed: for_each = toset(["```\n# <b>\u202e"]); name = "before-${var.secret}"; tags = { (var.secret) = "a" }
aws_iam_user.ci: name = "ci"
aws_iam_user_policy_attachment.one: user = aws_iam_user.ci.name; policy_arn = local.read
aws_iam_user_policy_attachment.two: count = 1; user = aws_iam_user.ci.name; policy_arn = local.read
aws_iam_group.handed: name = "handed"
"#;

#[test]
fn each_difference_has_its_reason_and_no_secret() {
    let cloud = faultless();
    let mut stack = declared(Cli::Tofu, &cloud, DIFFERING);
    stack.set("TF_VAR_secret", SECRET);
    stack.apply().success();
    stack.edit("Resource = var.secret", "Resource = var.secret, Conditions = {}");
    stack.edit("before-", "after-");
    stack.edit("count = 1", "count = 0");
    attach(&cloud, "User", "ci", ADMIN);
    let added = r#"
aws_iam_user_policy_attachments_exclusive.ci: user_name = "ci"; policy_arns = [local.read]
output "time" { value = formatdate("hh mm ss", plantimestamp()) }
"#;
    declare(&stack, "added.tf", added);
    let run = |format: &str, plan_options: &[&str]| {
        let options = ["--stock", "aws_iam_group", "--format", format];
        Output::of(&mut trial(&stack, Cli::Tofu, &options, plan_options)).exits(1).never_says(SECRET)
    };

    let found = report(&run("json", &[]));
    let renamed = "aws_iam_user.renamed[\"```\\n# <b>\\u202e\"]";
    assert_eq!(
        differences(&found),
        [
            "action aws_cloudwatch_log_resource_policy.edited hidden-edit",
            "value aws_cloudwatch_log_resource_policy.edited policy_document hidden-edit",
            &format!("value {renamed} arn renamed"),
            &format!("value {renamed} id renamed"),
            "value output.time value unsteady",
            "apply aws_iam_user_policy_attachments_exclusive.ci made-by-hand",
            "apply shared-grant",
        ]
    );
    assert!(found["notes"].to_string().contains("aws_iam_group is handed to stock: --stock names it"), "{found}");

    let markdown = run("markdown", &["-target=aws_iam_user.renamed"]).says("do not do the same: 2 differences").stdout;
    assert!(markdown.contains(&format!("\n````diff\n! {renamed} arn\n")), "{markdown}");
}

#[test]
fn one_plan_that_fails_is_a_difference_and_two_are_trouble() {
    let cloud = faultless();
    let config = r#"
variable "secret" { sensitive = true }
aws_iam_policy.a: name = var.secret; policy = jsonencode({ Statement = [{ Effect = var.secret, Action = "*", Resource = "*" }] })
"#;
    let stack = declared(Cli::Terraform, &cloud, config);
    let given = format!("-var=secret={SECRET}");
    let run =
        |plan_options: &[&str]| Output::of(&mut trial(&stack, Cli::Terraform, &[], plan_options)).never_says(SECRET);
    run(&[&given])
        .exits(1)
        .says("! aws_iam_policy.a stock: plans steadyiam: fails: at main.tf:5, a policy is invalid steadyiam refuses");
    run(&[]).exits(2).says("both plans fail").says("give -var or -var-file");

    declare(&stack, "main.tf", r#"aws_iam_user.a: name = "a"; managed_policy_arns = []"#);
    run(&[]).exits(1).says("stock: fails: at main.tf:3, an argument or a type is not supported steadyiam: plans");
    leaves_no_scratch(&stack);
}

#[test]
fn another_account_is_a_difference_though_the_plans_are_alike() {
    let cloud = faultless();
    let other = Cloud::new_account();
    let mut stack =
        declared(Cli::Tofu, &cloud, "provider \"aws\" { profile = \"fickle\" }\naws_iam_user.a: name = \"a\"");
    let keys = |account: &str| {
        format!(r#"echo '{{"Version":1,"AccessKeyId":"{}","SecretAccessKey":"{SECRET}"}}'"#, Cloud::key_for(account))
    };
    // Only stock's child processes inherit the plugin cookie, so the script gives stock another account than us.
    let script =
        format!("if [ -z \"$TF_PLUGIN_MAGIC_COOKIE\" ]; then {}; else {}; fi\n", keys(&cloud.account), keys(&other));
    stack.write("keys.sh", &script);
    stack.write("aws.config", "[profile fickle]\ncredential_process = sh keys.sh\n");
    stack.set("AWS_CONFIG_FILE", "aws.config");
    Output::of(&mut trial(&stack, Cli::Tofu, &[], &[]))
        .exits(1)
        .says(&format!("stock: account {other}, in us-east-1 steadyiam: account {}, in us-east-1", cloud.account))
        .says("1 difference.")
        .never_says(SECRET);
}

#[test]
fn what_would_write_or_cannot_be_compared_is_refused() {
    let cloud = faultless();
    let user = hcl(r#"aws_iam_user.a: name = "a""#);
    let refuses = |stack: &Stack, script: &str, words: &str| {
        let output = Output::of(&mut shell(stack, script)).exits(2).says(words).never_says("planning with");
        assert_eq!(output.stdout, "");
    };
    let stocks = stack(Cli::Tofu, &cloud, Source::Stock, &user);
    for (script, words) in [
        ("steadyiam trial -- tofu apply -auto-approve", "only plans, and will not apply"),
        ("steadyiam trial -- tofu destroy", "steadyiam trial -- tofu -destroy"),
        ("steadyiam trial -- plan", "needs the CLI's name first"),
        ("steadyiam trial -- tofu saved", "is not an option"),
        ("steadyiam trial -- tofu plan -out saved", "-out writes a file"),
        ("steadyiam trial -- tofu --format json", "Put it before --"),
        ("steadyiam trial -- tofu -var-file=<(echo)", "Give a regular file"),
        ("steadyiam trial -- tofu -chdir=..", "run `tofu init`"),
        ("steadyiam trial -- tofu -chdir=none", "Correct -chdir"),
        ("TF_CLI_ARGS_plan=-generate-config-out=a.tf steadyiam trial -- tofu", "-generate-config-out writes a file"),
        (r#"TF_REATTACH_PROVIDERS='{"hashicorp/aws":{}}' steadyiam trial -- tofu"#, "Unset it"),
        ("rm -r .terraform; steadyiam trial -- tofu", "init"),
        ("sed -i s,hashicorp/aws,hashicorp/null, .terraform.lock.hcl; steadyiam trial -- tofu", "uses neither"),
    ] {
        refuses(&stocks, script, words);
    }
    refuses(&stack(Cli::Tofu, &cloud, Source::Ours, &user), "steadyiam trial -- tofu", "already names");
    assert_eq!(cloud.take_calls().len(), 0);
}

#[test]
fn a_signal_leaves_no_plan_behind() {
    let cloud = faultless();
    let stack = declared(Cli::Tofu, &cloud, r#"aws_iam_user.a: name = "a""#);
    stack.apply().success();
    for (send, signal) in [(kill_process_group as fn(_, _) -> _, Signal::INT), (kill_process, Signal::TERM)] {
        let hold = cloud.hold(&["GetUser"], Moment::BeforeEffect);
        let mut command = trial(&stack, Cli::Tofu, &[], &[]);
        let mut child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        steadyiam_testkit::wait_until(|| {
            assert!(child.try_wait().unwrap().is_none(), "it ended first");
            hold.waiting() > 0
        });
        let folders = fs::read_dir(stack.scratch()).unwrap().map(|entry| entry.unwrap().metadata().unwrap());
        let modes =
            Vec::from_iter(folders.filter(fs::Metadata::is_dir).map(|folder| folder.permissions().mode() & 0o777));
        assert!(!modes.is_empty() && modes.iter().all(|mode| *mode == 0o700), "{modes:?}");
        send(Pid::from_child(&child), signal).unwrap();
        drop(hold);
        let output = Output::from(child.wait_with_output().unwrap()).exits(2).says("was interrupted");
        assert_eq!(output.stdout, "");
        leaves_no_scratch(&stack);
    }
}

const ON_MINIO: &str = r#"
variable "phrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.phrase
      iterations = 200000
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.it }
    plan { method = method.aes_gcm.it }
  }
}
minio_iam_user.app: name = "app"; secret = var.phrase
minio_iam_policy.read: name = "read"; policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::logs/*" }] })
minio_iam_user_policy_attachment.it: count = 2; user_name = minio_iam_user.app.id; policy_name = minio_iam_policy.read.id
minio_ilm_policy.logs: bucket = "logs"
"#;

#[test]
fn minio_stacks_are_compared_also_with_encrypted_plans() {
    let minio = Minio::start();
    let plugins = tempfile::tempdir().unwrap();
    let platform = steadyiam_plugin::upstream::platform();
    let folder = plugins.path().join(format!("registry.opentofu.org/aminueza/minio/3.40.1/{platform}"));
    fs::create_dir_all(&folder).unwrap();
    let other = Path::new(STEADYIAM).with_file_name("examples/other_minio");
    fs::copy(other, folder.join("terraform-provider-minio_v3.40.1")).unwrap();
    let mut stack = Stack::new(Cli::Tofu, plugins.path(), minio.environment());
    let phrase = format!("-var=phrase={SECRET}-and-more");
    stack.set("TF_CLI_ARGS_init", &phrase);
    declare(&stack, "main.tf", ON_MINIO);
    stack.init(Source::StockMinio);
    stack.plain(&["apply", "-auto-approve", &phrase]).success();
    let run = |option: &str| {
        Output::of(&mut trial(&stack, Cli::Tofu, &["--format=json"], &[&phrase, option])).never_says(SECRET)
    };
    for option in ["-refresh-only", "-destroy", "-replace=minio_ilm_policy.logs"] {
        let found = report(&run(option).success().says("MinIO's server was not compared"));
        assert_eq!(differences(&found), NOTHING);
        assert_eq!((&found["resources"], &found["stock"]["calls"]), (&json!(5), &Value::Null), "{option}");
    }
    stack.edit("count = 2", "count = 1");
    assert_eq!(differences(&report(&run("-refresh=true").exits(1))), ["apply shared-grant"]);
}
