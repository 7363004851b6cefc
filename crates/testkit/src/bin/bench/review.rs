//! What `review` costs.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Faults, Output, document};

use crate::measure::measure;
use crate::{race, stack, timed};

/// Four resources, with two policies that are known only after apply.
const SERVICE: &str = r#"
resource "aws_iam_role" "r@" {
  name               = "r@"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
}
data "aws_iam_policy_document" "d@" {
  statement {
    actions   = ["iam:GetRole", "iam:PassRole"]
    resources = [aws_iam_role.r@.arn]
  }
}
resource "aws_iam_policy" "p@" {
  name   = "p@"
  policy = data.aws_iam_policy_document.d@.json
}
resource "aws_iam_role_policy_attachment" "a@" {
  role       = aws_iam_role.r@.name
  policy_arn = aws_iam_policy.p@.arn
}
resource "aws_iam_role_policy" "i@" {
  role   = aws_iam_role.r@.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::b/${aws_iam_role.r@.unique_id}/*" }] })
}
"#;

/// Times the review of a plan in which every resource is a policy that gains an action.
pub(crate) fn changed_policies(steadyiam: &Path) {
    let folder = tempfile::tempdir().expect("a folder");
    for size in [10_000, 20_000] {
        let policy = |n: usize, actions: Value| {
            let statement = json!({"Effect": "Allow", "Action": actions, "Resource": format!("arn:aws:s3:::b{n}/*")});
            json!({"policy": document(statement)})
        };
        let change = |n: usize| {
            let change = json!({"actions": ["update"], "before": policy(n, json!("s3:Get*")), "after": policy(n, json!(["s3:Get*", "s3:PutObject"]))});
            json!({"address": format!("aws_iam_policy.p{n}"), "mode": "managed", "type": "aws_iam_policy", "change": change})
        };
        let (path, plan) =
            (folder.path().join("plan.json"), json!({"resource_changes": Value::from_iter((0..size).map(change))}));
        std::fs::write(&path, plan.to_string()).expect("a file");
        let once = |_| measure(Command::new(steadyiam).arg("review").arg(&path));
        race(&format!("Review {size} changed policies"), &["steadyiam"], once);
    }
}

/// Times the saving and the review of a large first plan. A first plan refreshes nothing, so it is the quickest to
/// make.
pub(crate) fn first_plans(steadyiam: &Path) {
    for size in [5_000, 10_000] {
        let configuration = String::from_iter((0..size / 4).map(|n| SERVICE.replace('@', &n.to_string())));
        let expected = format!("Policies: {} with more access or a weakened Deny. ", size / 4 * 3);
        first_plan(steadyiam, &format!("{size} resources"), &[("main.tf", &configuration)], &expected);
    }
}

/// Times a first plan of 10,000 principals. The policies are inside their roles, since the CLI's time for each
/// reference grows with the plan.
pub(crate) fn principals(steadyiam: &Path) {
    let teams = "module \"team\" {\nsource = \"./team\"\ncount = 100\nteam = \"team-${count.index}\"\n}\n";
    let files = [("main.tf", teams), ("team/main.tf", include_str!("team.tf"))];
    first_plan(steadyiam, "10000 principals", &files, "Findings: 1 critical, 8100 medium.");
}

fn first_plan(steadyiam: &Path, size: &str, files: &[(&str, &str)], expected: &str) {
    let cloud = Cloud::start(Faults::default());
    let stack = stack(&cloud);
    files.iter().for_each(|(name, text)| stack.write(name, text));
    stack.run(&["get"]).success();
    let review = || {
        let mut review = stack.command(steadyiam);
        review.args(["review", "saved", "--cli"]).arg(Cli::Terraform.program());
        review
    };
    let contenders = ["stock", "steadyiam, without the note", "its review", "of which `show -json`"];
    race(&format!("Save a first plan of {size}"), &contenders, |contender| match contender {
        0 => timed(&cloud, &stack, None, &["plan", "-out=by-stock"]),
        1 => {
            let mut plan = stack.command(steadyiam);
            plan.args(["run", "--no-predictions", "--"]).arg(Cli::Terraform.program());
            measure(plan.args(["plan", "-out=saved"]))
        }
        2 => measure(&mut review()),
        _ => timed(&cloud, &stack, Some(steadyiam), &["show", "-json", "saved"]),
    });
    let said = Output::of(&mut review()).stdout;
    assert!(said.contains(expected), "{}", said.lines().next().unwrap_or_default());
}

/// Times the review of a policy that is built to blow up the search. An old pattern covers the new one, but the proof
/// takes a state for each subset of the last twenty characters.
pub(crate) fn intricate(steadyiam: &Path) {
    let folder = tempfile::tempdir().expect("a folder");
    let policy = |more: Option<String>| {
        let patterns = (0..40).map(|n| format!("arn:aws:s3:::*{}{}", ["a", "b"][n % 2], "?".repeat(20 + n / 2)));
        let statement =
            json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": Vec::from_iter(patterns.chain(more))});
        json!({"arn": "arn:aws:iam::111122223333:policy/p", "name": "p", "policy": document(statement)})
    };
    let covered = format!("arn:aws:s3:::*a*a{}", "?".repeat(20));
    let resource = |kind: &str, name: usize, action: &str, before: Value, after: Value| {
        let change = json!({"actions": [action], "before": before, "after": after});
        json!({"address": format!("{kind}.r{name}"), "mode": "managed", "type": kind, "change": change})
    };
    let holders = (0..100).map(|n| {
        let link = json!({"role": format!("r{n}"), "policy_arn": "arn:aws:iam::111122223333:policy/p"});
        resource("aws_iam_role_policy_attachment", n, "no-op", link.clone(), link)
    });
    let changes = holders.chain([resource("aws_iam_policy", 0, "update", policy(None), policy(Some(covered)))]);
    let path = folder.path().join("plan.json");
    std::fs::write(&path, json!({"resource_changes": Value::from_iter(changes)}).to_string()).expect("a file");
    let review = || {
        let mut review = Command::new(steadyiam);
        review.arg("review").arg(&path);
        review
    };
    race("Review a policy built to blow up the search", &["steadyiam"], |_| measure(&mut review()));
    Output::of(&mut review()).says("Findings: 1 unknown.");
}
