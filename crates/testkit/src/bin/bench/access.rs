//! What `access` costs: beside two other tools, and as an estate grows.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack, tools};

use crate::measure::{measure, measure_any_ending};
use crate::race;

const ACCOUNT: &str = "arn:aws:iam::111122223333";

/// Times `access` beside tfprivesc and iamprover. All three read the JSON of the stack's first plan.
pub(crate) fn beside_others(steadyiam: &Path, folder: &Path) {
    let cloud = Cloud::start(Faults::default());
    let stack = Stack::copy_of(folder, &cloud);
    stack.run(&["plan", "-out=saved"]).success();
    stack.write("plan.json", &stack.run(&["show", "-json", "saved"]).success().stdout);
    let [tfprivesc, iamprover] = ["tfprivesc", "iamprover"].map(|name| tools::path("venv/bin").join(name));
    let cli = Cli::Terraform.program().display().to_string();
    let all: [(&str, &Path, &[&str]); 4] = [
        ("steadyiam", steadyiam, &["access", "plan.json"]),
        ("tfprivesc", &tfprivesc, &["plan.json"]),
        ("iamprover", &iamprover, &["verify", "--tf-plan", "plan.json", "--privesc", "--closure", "all"]),
        ("steadyiam, from the saved plan", steadyiam, &["access", "saved", "--cli", &cli]),
    ];
    let command = |contender: usize| {
        let mut command = stack.command(all[contender].1);
        command.args(all[contender].2);
        command
    };
    race("Find the paths in a first plan", &all.map(|(name, ..)| name), |contender| {
        measure_any_ending(&mut command(contender))
    });
    // The other tools exit with a failure when they find something, so only their output shows that they ran.
    for (contender, (name, ..)) in all.iter().enumerate() {
        assert!(Output::of(&mut command(contender)).stdout.contains("privesc"), "{name} names no principal");
    }
}

fn allow(actions: Value, resource: &str) -> Value {
    json!({"Effect": "Allow", "Action": actions, "Resource": resource})
}

/// The `n`th role. Each team of ten has an administrator, a chain of roles that leads to it, a role that can pass it to
/// Lambda, and a latent role.
///
/// With wildcards, every role may also assume any role, pass any role of its team, and call all of EC2, S3 and SSM.
fn role(n: usize, has_wildcards: bool) -> Value {
    let (team, place) = (n / 10, n % 10);
    let arn = |place: usize| format!("{ACCOUNT}:role/team-{team}-{place}");
    let own = match place {
        0 => allow(json!("*"), "*"),
        4 => allow(json!(["iam:PassRole", "lambda:CreateFunction", "lambda:InvokeFunction"]), "*"),
        5 => allow(json!("iam:AttachUserPolicy"), "*"),
        _ => allow(json!("s3:GetObject"), &format!("arn:aws:s3:::bucket-{n}/*")),
    };
    let wildcards = [
        allow(json!(["sts:Assume*", "ec2:*", "s3:*", "ssm:*"]), "*"),
        allow(json!("iam:Pass*"), &format!("arn:aws:iam::*:role/team-{team}-*")),
        allow(json!("iam:Put*"), &format!("arn:aws:iam::*:user/*-{n}")),
    ];
    let trusted = match place {
        0 => json!({"AWS": arn(1), "Service": "lambda.amazonaws.com"}),
        1 | 2 => json!({"AWS": arn(place + 1)}),
        9 => json!({"AWS": format!("{ACCOUNT}:root")}),
        _ => json!({"Service": "ec2.amazonaws.com"}),
    };
    let statements = Vec::from_iter([own].into_iter().chain(wildcards.into_iter().filter(|_| has_wildcards)));
    json!({
        "Arn": arn(place),
        "AssumeRolePolicyDocument": {"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": trusted}]},
        "RolePolicyList": [{"PolicyName": "own", "PolicyDocument": {"Version": "2012-10-17", "Statement": statements}}],
    })
}

pub(crate) fn growing(steadyiam: &Path) {
    let folder = tempfile::tempdir().expect("a folder");
    let path = folder.path().join("details.json");
    for (has_wildcards, size) in [(false, 1_000), (false, 10_000), (true, 1_000), (true, 10_000)] {
        let roles = Value::from_iter((0..size).map(|n| role(n, has_wildcards)));
        std::fs::write(&path, json!({"RoleDetailList": roles}).to_string()).expect("a file");
        let access = || {
            let mut access = Command::new(steadyiam);
            access.arg("access").arg(&path);
            access
        };
        let wildcards = if has_wildcards { ", all with wildcards" } else { "" };
        race(&format!("Assess {size} principals{wildcards}"), &["steadyiam"], |_| measure(&mut access()));
        let latent = if has_wildcards { size / 2 } else { size / 10 };
        let counts = format!("Principals: {} admin, {} reaches-admin, {latent} latent", size / 10, size / 10 * 4);
        let said = Output::of(&mut access()).stdout;
        assert!(said.starts_with(&counts), "{}", said.lines().next().unwrap_or_default());
    }
}
