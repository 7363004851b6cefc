//! `run` as a wrapper: the CLI's options, input, signals and exit codes, and what is left behind.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Source, Stack, tools, wait_until};

use crate::standing_in::doctor;
use crate::support::{STEADYIAM, mirror, standing_in, standing_in_for};

under_both!(options_workspaces_saved_plans_and_the_prompt, a_type_is_served_wherever_it_is_named);

const USER: &str = "resource \"aws_iam_user\" \"ci\" { name = \"ci-${terraform.workspace}\" }\n";
const TOPIC: &str = "resource \"aws_sns_topic\" \"events\" { name = \"events\" }\n";

/// The command lines of the processes that have this stack's environment.
fn processes(stack: &Stack) -> Vec<(Pid, String)> {
    let mark = format!("TMPDIR={}\0", stack.scratch().display());
    let process = |entry: fs::DirEntry| {
        let text = |name: &str| Some(String::from_utf8_lossy(&fs::read(entry.path().join(name)).ok()?).into_owned());
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        text("environ")?.contains(&mark).then_some((id, text("cmdline")?))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(process).collect()
}

fn scratch(stack: &Stack) -> Vec<PathBuf> {
    fs::read_dir(stack.scratch()).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn nothing_is_left(stack: &Stack) {
    assert_eq!((processes(stack), scratch(stack)), (vec![], vec![]));
}

/// Starts a command in a process group of its own, and reads its output up to `words`.
pub(crate) fn started(stack: &Stack, arguments: &[&str], words: &str) -> Child {
    let mut command = stack.cli();
    command
        .args(arguments)
        .env("TF_INPUT", "1")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    read_up_to(&mut child, words);
    child
}

fn read_up_to(child: &mut Child, words: &str) {
    let lines = BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).lines();
    if !lines.map(Result::unwrap).any(|line| line.contains(words)) {
        let mut errors = String::new();
        child.stderr.as_mut().unwrap().read_to_string(&mut errors).unwrap();
        panic!("it never said {words:?}: {errors}");
    }
}

fn approve(mut child: Child) -> Output {
    child.stdin.as_mut().unwrap().write_all(b"yes\n").unwrap();
    child.wait_with_output().unwrap().into()
}

fn options_workspaces_saved_plans_and_the_prompt(cli: Cli) {
    let cloud = Cloud::start(Faults::default());
    let mut stack = Stack::new(cli, mirror(), cloud.environment());
    stack.through(STEADYIAM.as_ref(), &[]);
    stack.write("live/main.tf", &format!("{USER}{TOPIC}"));
    stack.set("TF_DATA_DIR", "data");
    let run = |arguments: &[&str]| stack.run(&[&["-chdir=live"], arguments].concat());
    run(&["plan"]).exits(1).says("init");
    run(&["init"]).success();
    run(&["workspace", "new", "blue"]).success();
    assert_eq!(run(&["validate"]).success().stderr, "");
    assert_eq!(run(&["plan", "-out", "saved", "-detailed-exitcode"]).exits(2).stderr, "");
    run(&["show", "-json", "saved"]).success().says("ci-blue");
    run(&["apply", "saved"]).success();
    run(&["state", "show", "aws_iam_user.ci"]).success().says("ci-blue");
    assert_eq!(cloud.inventory(), ["User ci-blue"]);
    nothing_is_left(&stack);

    let waiting = started(&stack, &["-chdir=live", "destroy"], "Only 'yes' will be accepted");
    let folders = scratch(&stack);
    assert_eq!(folders.len(), 2, "ours and stock's");
    assert!(folders.iter().all(|folder| fs::metadata(folder).unwrap().permissions().mode() & 0o777 == 0o700));
    approve(waiting).success();
    assert_eq!(cloud.inventory(), [""; 0]);
    nothing_is_left(&stack);
}

fn a_type_is_served_wherever_it_is_named(cli: Cli) {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(cli, &cloud, "");
    stack.write("main.tf", "module \"outer\" { source = \"./outer\" }\n");
    stack.write("outer/main.tf", "module \"inner\" { source = \"../inner\" }\n");
    stack.write("inner/main.tf", TOPIC);
    stack.write("group.tf.json", r#"{"resource": {"aws_iam_group": {"dev": {"name": "dev"}}}}"#);
    stack.write(if cli == Cli::Tofu { "user.tofu" } else { "user.tf" }, USER);
    stack.run(&["init"]).success();
    stack.apply().success().says("3 added");
    stack.write("inner/main.tf", "");
    stack.write(
        "group.tf.json",
        r#"{"resource": {"aws_iam_gr\u006fup": {"dev": {"name": "dev"}, "ops": {"name": "ops"}}}}"#,
    );
    stack.plan().exits(2).says("1 to add, 0 to change, 1 to destroy");
    stack.write("group.tf.json", "{}");
    stack.apply().success().says("0 added, 0 changed, 2 destroyed");
    stack
        .run(&["import", "-no-color", "aws_iam_group.dev", "dev"])
        .exits(1)
        .says("does not exist in the configuration");
    stack.run(&["plan", "-no-color", "-target=aws_sqs_queue.q", "-replace=aws_sqs_queue.q"]).success();
}

#[test]
fn stock_is_started_only_when_a_call_needs_it() {
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Tofu, &cloud, USER);
    stack.plan().exits(2);
    stack.set("TF_LOG_PROVIDER", "debug");
    stack
        .apply()
        .success()
        .says("create_user for")
        .never_says("starting hashicorp/aws")
        .never_says("the-secret-access-key");
    stack.write("main.tf", &format!("{USER}{TOPIC}"));
    assert_eq!(stack.apply().success().stderr.matches("starting hashicorp/aws").count(), 1);
}

#[test]
fn each_signal_reaches_the_cli_once() {
    let config = format!(
        "{USER}resource \"terraform_data\" \"slow\" {{\n  input = aws_iam_user.ci.arn\n  provisioner \"local-exec\" {{ command = \"trap '' INT; echo under way; until [ -e go -o ! -e main.tf ]; do sleep 0.1; done\" }}\n}}\n"
    );
    for (to_group, signal) in [(true, Signal::INT), (false, Signal::INT), (false, Signal::TERM)] {
        let cloud = Cloud::start(Faults::default());
        let stack = standing_in(Cli::Tofu, &cloud, &config);
        let mut child = started(&stack, &["apply", "-auto-approve", "-no-color"], "): under way");
        let send = if to_group { kill_process_group } else { kill_process };
        send(Pid::from_child(&child), signal).unwrap();
        read_up_to(&mut child, "Interrupt received");
        stack.write("go", "");
        Output::from(child.wait_with_output().unwrap()).exits(1).never_says("Two interrupts");
        assert_eq!(stack.attribute("aws_iam_user.ci", "name"), "ci-default");
    }
}

#[test]
fn a_crash_of_stock_is_an_error_and_our_own_death_leaves_nothing() {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Tofu, &cloud, &format!("{USER}{TOPIC}"));
    let waiting = started(&stack, &["apply", "-no-color"], "Only 'yes' will be accepted");
    let (stock, _) = processes(&stack).into_iter().find(|(_, line)| line.contains("terraform-provider-aws")).unwrap();
    kill_process(stock, Signal::KILL).unwrap();
    approve(waiting).exits(1).says("hashicorp/aws 6.46.0 crashed").says("SIGKILL").says("Run the command again");
    assert_eq!(stack.attribute("aws_iam_user.ci", "name"), "ci-default");
    nothing_is_left(&stack);

    let mut waiting = started(&stack, &["apply"], "Only 'yes' will be accepted");
    waiting.kill().unwrap();
    waiting.wait().unwrap();
    wait_until(|| processes(&stack).is_empty());
    nothing_is_left(&stack);
}

#[test]
fn a_missing_or_altered_stock_is_never_started() {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Terraform, &cloud, USER);
    let folder = format!(
        ".terraform/providers/registry.terraform.io/hashicorp/aws/6.46.0/{}",
        steadyiam_plugin::upstream::platform()
    );
    fs::remove_file(stack.folder().join(&folder)).unwrap();
    stack.plan().exits(2).says("hashicorp/aws 6.46.0 is not installed").says("Run init");
    doctor(&stack, Cli::Terraform, &[]).exits(1).says("Run init");

    let program = format!("{folder}/terraform-provider-aws_v6.46.0");
    stack.write(&program, "#!/bin/sh\ntouch started\n");
    fs::set_permissions(stack.folder().join(program), fs::Permissions::from_mode(0o755)).unwrap();
    stack.plan().exits(2).says("does not match the lock file").says("Delete that folder and run init");
    assert!(!stack.folder().join("started").exists());

    fs::remove_file(stack.folder().join(".terraform.lock.hcl")).unwrap();
    doctor(&stack, Cli::Terraform, &[]).exits(1).says("terraform init");
    Output::of(stack.command(STEADYIAM.as_ref()).args(["run", "--", "no-such-cli", "plan"]))
        .exits(2)
        .says("Put terraform or tofu on the PATH");
}

#[test]
fn a_damaged_cache_is_rebuilt_even_by_two_runs_at_once() {
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Tofu, &cloud, USER);
    stack.set("XDG_CACHE_HOME", stack.folder().join("cache").to_str().unwrap());
    let entries = || -> Vec<(PathBuf, Vec<u8>)> {
        let paths = fs::read_dir(stack.folder().join("cache/steadyiam")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    };
    stack.run(&["validate"]).success();
    let whole = entries();
    assert_eq!(whole.len(), 2);
    whole.iter().for_each(|(path, content)| fs::write(path, &content[..content.len() - 1]).unwrap());
    std::thread::scope(|scope| [(); 2].map(|()| drop(scope.spawn(|| stack.run(&["validate"]).success()))));
    assert_eq!(entries().len(), 2);
    assert!(whole.iter().all(|(path, content)| fs::read(path).unwrap().len() == content.len()));
}

#[test]
fn a_run_that_never_calls_us_on_a_remote_backend_is_pointed_out() {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Terraform, &cloud, USER);
    stack.write(".terraform/terraform.tfstate", r#"{"version": 3, "backend": {"type": "cloud"}}"#);
    // `true` stands for a CLI whose plan runs on a remote server: it calls no provider.
    let mut command = stack.command(STEADYIAM.as_ref());
    Output::of(command.args(["run", "--", "true", "plan"])).success().says("steadyiam has no effect on a remote run");
}

#[test]
fn a_state_in_a_remote_backend_is_read_through_the_cli() {
    let cloud = Cloud::start(Faults::default());
    let bucket = format!("state-{}", cloud.account);
    let create = format!("import boto3; boto3.client('s3', region_name='us-east-1').create_bucket(Bucket='{bucket}')");
    let backend = format!(
        "terraform {{\n backend \"s3\" {{\n bucket = {bucket:?}\n key = \"state\"\n use_path_style = true\n }}\n}}\n"
    );
    let stack = standing_in(Cli::Terraform, &cloud, "");
    Output::of(stack.command(&tools::path("venv/bin/python")).args(["-c", &create])).success();
    stack.write("main.tf", &format!("{backend}{USER}"));
    stack.run(&["init"]).success();
    stack.apply().success();
    stack.write("main.tf", &backend);
    assert_eq!(stack.apply().success().says("1 destroyed").stderr, "");
}

#[test]
fn a_stack_that_names_our_own_provider_runs_too() {
    let cloud = Cloud::start(Faults::default());
    standing_in_for(Source::Ours, Cli::Tofu, &cloud, USER).apply().success();
    assert_eq!(cloud.inventory(), ["User ci-default"]);
}
