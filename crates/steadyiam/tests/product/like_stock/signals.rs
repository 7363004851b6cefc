//! A signal does to `run` what it does to the CLI alone.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack};

use crate::support::standing_in;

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
