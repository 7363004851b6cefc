//! Findings, `can` and `who-can`. Most plans here are written by hand; those of `pull_requests` are real.

mod brute_force;
mod made_elsewhere;
mod output;
mod paths;
mod principals;
mod pull_requests;
mod questions;
mod resources;
mod rules;
mod saved_files;
mod sources;
mod statements;
mod steps;

use serde_json::{Value, json};
use steadyiam_testkit::Output;

use crate::commands::steadyiam;
use crate::support::{and, trust_ec2};

const OWN: &str = "111122223333";
const OTHER: &str = "444455556666";
const ADMIN: &str = "arn:aws:iam::aws:policy/AdministratorAccess";
const NONE: Value = Value::Null;

fn iam(path: &str) -> String {
    format!("arn:aws:iam::{OWN}:{path}")
}

fn document(statements: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

fn may(action: &str, resource: &str) -> Value {
    json!({"Effect": "Allow", "Action": action, "Resource": resource})
}

fn may_not(action: &str, resource: &str) -> Value {
    json!({"Effect": "Deny", "Action": action, "Resource": resource})
}

fn to(principal: Value, statement: Value) -> Value {
    and(&statement, json!({"Principal": principal}))
}

fn when(statement: Value, operator: &str, key: &str, value: &str) -> Value {
    and(&statement, json!({"Condition": {operator: {key: value}}}))
}

fn change(address: &str, before: Value, after: Value) -> Value {
    let actions =
        [(before == after, "no-op"), (before.is_null(), "create"), (after.is_null(), "delete"), (true, "update")];
    let change = json!({"actions": [actions.iter().find(|one| one.0).unwrap().1], "before": before, "after": after});
    json!({"address": address, "mode": "managed", "type": address.split('.').next(), "change": change})
}

fn kept(address: &str, values: Value) -> Value {
    change(address, values.clone(), values)
}

fn created(address: &str, values: Value) -> Value {
    change(address, NONE, values)
}

fn deleted(address: &str, values: Value) -> Value {
    change(address, values, NONE)
}

fn role(name: &str) -> Value {
    json!({"name": name, "arn": iam(&format!("role/{name}")), "assume_role_policy": trust_ec2()})
}

fn named(kind: &str, name: &str) -> Value {
    json!({"name": name, "arn": iam(&format!("{kind}/{name}"))})
}

fn policy(name: &str, statements: Value) -> Value {
    and(&named("policy", name), json!({"policy": document(statements), "attachment_count": 1}))
}

fn attachment(kind: &str, holder: &str, policy: &str) -> Value {
    let arn = if policy.starts_with("arn:") { policy.to_owned() } else { iam(&format!("policy/{policy}")) };
    json!({kind: holder, "policy_arn": arn})
}

fn inline(role: &str, statements: Value) -> Value {
    json!({"role": role, "name": "own", "policy": document(statements)})
}

/// A plan's JSON with `changes`. It always has the role `app`, whose ARN tells the reviewer the account.
fn plan(changes: &[Value]) -> Value {
    let has_app = changes.iter().any(|one| one["address"] == "aws_iam_role.app");
    let app = (!has_app).then(|| kept("aws_iam_role.app", role("app")));
    json!({"format_version": "1.2", "planned_values": {}, "resource_changes": Value::from_iter(changes.iter().cloned().chain(app))})
}

fn review(plan: &Value, options: &[&str]) -> Output {
    steadyiam(&[("plan", plan.to_string().as_bytes())], &[&["review", "plan"], options].concat())
}

fn parsed(output: Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr))
}

fn report(plan: &Value) -> Value {
    parsed(review(plan, &["--format", "json"]))
}

/// The severity and kind of each finding, such as `high guardrail, low loss`.
fn ratings(findings: &Value) -> String {
    let rating = |one: &Value| format!("{} {}", one["severity"].as_str().unwrap(), one["kind"].as_str().unwrap());
    Vec::from_iter(findings.as_array().unwrap().iter().map(rating)).join(", ")
}

#[track_caller]
fn rated(changes: &[Value], expected: &str) -> Value {
    let findings = report(&plan(changes))["findings"].take();
    assert_eq!(ratings(&findings), expected, "{findings:#}");
    findings
}

/// The exit codes of the gates `critical`, `high`, `medium` and `more`.
fn gates(plan: &Value) -> [i32; 4] {
    ["critical", "high", "medium", "more"].map(|gate| review(plan, &["--fail-on", gate]).code)
}
