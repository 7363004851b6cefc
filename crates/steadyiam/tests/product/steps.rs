//! Short configurations, ways to stop an apply at an exact point, and a view of an account's grants.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack, wait_until};

use crate::support::{STEADYIAM, attached, inline, standing_in};

pub(crate) const ADMIN: &str = "arn:aws:iam::aws:policy/AdministratorAccess";
pub(crate) const NOTHING: [&str; 0] = [];

/// The values that these tests' configurations refer to.
pub(crate) const LOCALS: &str = r#"
locals {
  admin = "arn:aws:iam::aws:policy/AdministratorAccess"
  read  = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
  allow = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:*", Resource = "*" }] })
  deny  = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Deny", Action = "iam:*", Resource = "*" }] })
  trust = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
}
"#;

/// Expands each line of the form `TYPE.NAME: a = 1; b = 2` into a resource block. Other lines stay.
pub(crate) fn hcl(lines: &str) -> String {
    let expand = |line: &str| {
        let (address, body) = line.trim().split_once(": ")?;
        let (type_name, name) = address.split_once('.').filter(|_| !address.contains(' '))?;
        Some(format!("resource {type_name:?} {name:?} {{\n{}\n}}", body.trim_end_matches(';').replace("; ", "\n")))
    };
    lines.lines().map(|line| expand(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// Writes [`hcl`] to a file of the stack.
pub(crate) fn declare(stack: &Stack, file: &str, lines: &str) {
    stack.write(file, &hcl(lines));
}

pub(crate) fn faultless() -> Cloud {
    Cloud::start(Faults::default())
}

/// A stack under `run`, with [`LOCALS`], and `lines` as its `main.tf`.
pub(crate) fn declared(cli: Cli, cloud: &Cloud, lines: &str) -> Stack {
    let stack = standing_in(cli, cloud, &hcl(lines));
    stack.write("locals.tf", LOCALS);
    stack
}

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

pub(crate) fn addresses(stack: &Stack) -> Vec<String> {
    stack.instances().into_iter().map(|(address, _)| address).collect()
}

/// Every grant in the account, sorted, as `NAME has POLICY`, `NAME inlines POLICY` or `NAME is in GROUP`.
pub(crate) fn grants(cloud: &Cloud) -> Vec<String> {
    let mut all = Vec::new();
    for kind in ["User", "Group", "Role"] {
        for name in cloud.list(&format!("List{kind}s"), &[], &format!("{kind}Name")) {
            let policies = attached(cloud, kind, &name);
            all.extend(policies.iter().map(|arn| format!("{name} has {}", arn.rsplit('/').next().unwrap())));
            all.extend(inline(cloud, kind, &name).iter().map(|policy| format!("{name} inlines {policy}")));
            if kind == "User" {
                let groups = cloud.list("ListGroupsForUser", &[("UserName", &name)], "GroupName");
                all.extend(groups.iter().map(|group| format!("{name} is in {group}")));
            }
        }
    }
    all.sort();
    all
}
