//! `cargo xtask corpus FOLDER`: compares `access`, on a stack's first plan, with the labels in its `principals.tsv`.
//! It is given steadyiam's path first.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::Value;
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack};

fn main() -> ExitCode {
    let [steadyiam, folder] = [1, 2].map(|at| PathBuf::from(std::env::args_os().nth(at).expect("two paths")));
    let cloud = Cloud::start(Faults::default());
    let stack = Stack::copy_of(&folder, &cloud);
    stack.run(&["plan", "-out=saved"]).success();
    let mut access = stack.command(&steadyiam);
    access.args(["access", "saved", "--lookup", "--format", "json", "--cli"]).arg(Cli::Terraform.program());
    let report: Value = serde_json::from_str(&Output::of(&mut access).success().stdout).expect("JSON");
    let principals = report["principals"].as_array().expect("a list");
    let labels = std::fs::read_to_string(folder.join("principals.tsv")).expect("the labels");
    let (mut counts, mut wrong) = (BTreeMap::<_, usize>::new(), 0);
    for line in labels.lines().skip(1) {
        let [name, kind, _, label, ..] = Vec::from_iter(line.split('\t'))[..] else { panic!("a short row: {line}") };
        let found = principals.iter().find(|one| one["name"] == name && one["kind"] == kind);
        let standing = found.and_then(|one| one["standing"].as_str()).unwrap_or("missing");
        let accepted: &[&str] = match label {
            // The label also covers a principal with `iam:*`. Our `admin` can do anything already, so that one is a
            // step away.
            "is-admin" => &["admin", "reaches-admin"],
            "reaches-admin" => &["reaches-admin"],
            "none" => &["ordinary"],
            _ => &["latent"],
        };
        if !accepted.contains(&standing) {
            eprintln!("{name} is labelled {label}, and is {standing}: {}", found.unwrap_or(&Value::Null));
            wrong += 1;
        }
        *counts.entry((label, standing)).or_default() += 1;
    }
    println!("| Label | Standing | Principals |\n|---|---|---|");
    counts.iter().for_each(|((label, standing), count)| println!("| {label} | {standing} | {count} |"));
    ExitCode::from(u8::from(wrong > 0 || counts.is_empty()))
}
