//! Stopping an apply at an exact point, and the journal that it leaves.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use steadyiam_testkit::{Cli, Output, Stack, wait_until};

use crate::support::STEADYIAM;

/// Starts an apply in a process group of its own, and sends that group `signal` once `is_there` holds.
pub(crate) fn stop_apply(stack: &Stack, signal: Signal, is_there: impl FnMut() -> bool) {
    if let Err(output) = try_to_stop_apply(stack, signal, is_there) {
        panic!("the apply ended first: {output}");
    }
}

/// Like [`stop_apply`], for an apply that may end before `is_there` holds. Its output is then the error.
pub(crate) fn try_to_stop_apply(
    stack: &Stack,
    signal: Signal,
    mut is_there: impl FnMut() -> bool,
) -> Result<Output, Output> {
    let mut command = stack.cli();
    command.args(["apply", "-auto-approve", "-no-color"]).process_group(0);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut has_arrived = false;
    wait_until(|| {
        has_arrived = is_there();
        has_arrived || child.try_wait().unwrap().is_some()
    });
    if !has_arrived {
        return Err(child.wait_with_output().unwrap().into());
    }
    kill_process_group(Pid::from_child(&child), signal).unwrap();
    Ok(child.wait_with_output().unwrap().into())
}

/// A resource whose create runs the script of [`at_the_gate`], if there is one. Further arguments may follow.
///
/// When it is replaced, what depends on it is destroyed before that script and created after it.
pub(crate) const GATE: &str =
    r#"terraform_data.gate: provisioner "local-exec" { command = "[ ! -f gate.sh ] || . ./gate.sh" }"#;

/// Runs `commands`, during which each create of the [`GATE`] runs `script`.
pub(crate) fn at_the_gate<T>(stack: &Stack, script: &str, commands: impl FnOnce() -> T) -> T {
    stack.write("gate.sh", script);
    let result = commands();
    fs::remove_file(stack.folder().join("gate.sh")).unwrap();
    result
}

/// Starts an apply, and sends it `signal` while it creates the [`GATE`].
pub(crate) fn stop_at_the_gate(stack: &Stack, signal: Signal) {
    let script = "touch reached; while [ -f gate.sh ]; do sleep 0.1; done; exit 1";
    at_the_gate(stack, script, || {
        stop_apply(stack, signal, || fs::remove_file(stack.folder().join("reached")).is_ok())
    });
}

/// Runs `commands` as a colleague would: on the same state, and without this folder's journal.
pub(crate) fn from_another_checkout<T>(stack: &Stack, commands: impl FnOnce() -> T) -> T {
    let (ours, aside) = (stack.folder().join(".terraform/steadyiam"), stack.scratch().join("aside"));
    fs::create_dir_all(&ours).and_then(|()| fs::rename(&ours, &aside)).unwrap();
    let result = commands();
    let _ = fs::remove_dir_all(&ours);
    fs::rename(aside, ours).unwrap();
    result
}

/// Dismisses the leftovers that `output` names, by deleting the journal's files. `output` has to say where those are.
pub(crate) fn dismiss_leftovers(stack: &Stack, output: Output) {
    output.says("steadyiam/journal");
    let entries = walkdir::WalkDir::new(stack.folder().join(".terraform/steadyiam/journal")).into_iter();
    let files = entries.map(|entry| entry.unwrap().into_path());
    for journal in files.filter(|file| file.extension().is_some_and(|ending| ending == "jsonl")) {
        fs::remove_file(journal).unwrap();
    }
}

/// The `leftovers` in the review of a plan that Terraform has saved, as JSON.
pub(crate) fn leftovers_in_review(stack: &Stack, plan: &str) -> String {
    let mut review = stack.command(STEADYIAM.as_ref());
    review.args(["review", plan, "--format", "json", "--cli"]).arg(Cli::Terraform.program());
    serde_json::from_str::<Value>(&Output::of(&mut review).success().stdout).unwrap()["leftovers"].to_string()
}
