//! The evaluator against `terraform console` and `tofu console`. It may leave an expression unknown, but must never
//! give another value.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use steadyiam_catalog::{Computed, ProviderCode};
use steadyiam_terraform::configuration::Configuration;
use steadyiam_terraform::evaluate::{Evaluator, Files, Source, function_names};
use steadyiam_terraform::plan::Plan;
use steadyiam_testkit::{Cli, Output, Stack};

use super::random;
use crate::support::mirror;

under_both!(every_function_agrees_with_the_console, random_expressions_agree_with_the_console);

const FAILS: &str = "it fails";
const TEMPLATE: &str = "[\n%{ for at, one in actions ~}\n  %{~ if on }\"${one}\"%{ endif }${at == 0 ? \",\" : \"\"}\n%{ endfor ~}\n] $${aws:username}\n";
const VARIABLES: &str = r#"
variable "typed" {
  type = object({
    list = list(object({ flag = optional(bool, "true"), inner = optional(object({ text = optional(string, 1) }), {}), more = optional(any) }))
    set  = optional(set(string), ["b", "a", "b"])
    map  = map(object({ number = optional(number) }))
    pair = tuple([string, number])
  })
  default = { list = [{}, { flag = null, inner = { text = 2 }, extra = 1 }], map = { a = { number = "3" }, b = {} }, pair = [1, "2"] }
}
variable "not_null" {
  type     = list(any)
  nullable = false
  default  = [1, "a"]
}
variable "untyped" { default = { a = [1, "b"] } }
"#;

/// Each attribute of `thing`, as the console gets it. The plan lacks the first four, of which three are names.
const THING: [(&str, &str); 11] = [
    ("id", r#""b""#),
    ("name", r#""Name-1""#),
    ("key_id", r#""b""#),
    ("secret", r#""a""#),
    ("note", r#""x y""#),
    ("size", "2"),
    ("flag", "true"),
    ("list", r#"tolist(["b", "a"])"#),
    ("set", r#"toset(["a", "c"])"#),
    ("map", r#"tomap({ a = "1" })"#),
    ("object", r#"{ a = 1, b = tolist(["x"]) }"#),
];

fn plan() -> Plan {
    let after = json!({"note": "x y", "size": 2, "flag": true, "list": ["b", "a"], "set": ["a", "c"], "map": {"a": "1"}, "object": {"a": 1, "b": ["x"]}});
    let change = json!({"actions": ["create"], "after": after, "after_unknown": {"id": true, "name": true, "key_id": true, "secret": true}});
    let typed = json!({"list": [{}, {"flag": null, "inner": {"text": 2}, "extra": 1}], "map": {"a": {"number": "3"}, "b": {}}, "pair": [1, "2"]});
    let variables =
        json!({"typed": {"value": typed}, "not_null": {"value": null}, "untyped": {"value": {"a": [1, "b"]}}});
    let plan = json!({"variables": variables, "resource_changes": [{"address": "aws_thing.a", "type": "aws_thing", "change": change}]});
    Plan::parse(plan.to_string().as_bytes()).unwrap()
}

struct OneTemplate;

impl Files for OneTemplate {
    fn read(&self, path: &str) -> Option<String> {
        path.ends_with("policy.tpl").then(|| TEMPLATE.to_owned())
    }

    fn exists(&self, path: &str) -> Option<bool> {
        Some(self.read(path).is_some())
    }
}

/// The value of each expression, or [`FAILS`].
fn in_console(cli: Cli, expressions: &[String]) -> Vec<Value> {
    let stack = Stack::new(cli, mirror(), Vec::new());
    let literal = |one: &str| {
        THING
            .iter()
            .fold(one.to_owned(), |text, (name, value)| text.replace(&format!("thing.{name}"), &format!("({value})")))
    };
    let wrap = |one: &str| format!("try(nonsensitive(sensitive(jsonencode({}))), jsonencode({FAILS:?}))", literal(one));
    let locals: String = expressions.iter().enumerate().map(|(at, one)| format!("e{at} = {}\n", wrap(one))).collect();
    stack.write("main.tf", &format!("locals {{\n{locals}}}\n{VARIABLES}"));
    stack.write("policy.tpl", TEMPLATE);
    let all = Vec::from_iter((0..expressions.len()).map(|at| format!("local.e{at}"))).join(", ");
    stack.write("all.tf", &format!("locals {{ all = [{all}] }}"));
    stack.write("input", "base64encode(jsonencode(local.all))\n");
    let printed =
        Output::of(stack.cli().arg("console").stdin(std::fs::File::open(stack.folder().join("input")).unwrap()))
            .success()
            .stdout;
    let decoded = base64::Engine::decode(
        &base64::engine::general_purpose::STANDARD,
        printed.trim().lines().last().unwrap().trim_matches('"'),
    )
    .unwrap();
    serde_json::from_slice::<Vec<String>>(&decoded)
        .unwrap()
        .iter()
        .map(|json| serde_json::from_str(json).unwrap())
        .collect()
}

/// `value` with each array as a sorted set, and each object's keys sorted.
fn in_any_order(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            BTreeSet::from_iter(items.iter().map(|item| in_any_order(item).to_string())).into_iter().collect()
        }
        Value::Object(members) => std::collections::BTreeMap::from_iter(members)
            .into_iter()
            .map(|(key, one)| (key.clone(), in_any_order(one)))
            .collect(),
        other => other.clone(),
    }
}

/// Asserts that the evaluator agrees with the console. Gives the expressions that it leaves unknown, each with the
/// cause.
fn compare(cli: Cli, expressions: &[String]) -> Vec<String> {
    let mut configuration = Configuration::default();
    configuration.add("", "thing.tf", format!("resource \"aws_thing\" \"a\" {{}}\n{VARIABLES}").as_bytes());
    // A file takes only so many repeated keys.
    for (at, one) in expressions.iter().map(|one| one.replace("thing.", "aws_thing.a.")).enumerate() {
        let text = format!("locals {{\ntried{at} = try({one}, {FAILS:?})\nplain{at} = ({one})\n}}");
        configuration.add("", &format!("{at}.tf"), text.as_bytes());
    }
    let (plan, source) = (
        plan(),
        Source { configuration, workspace: Some("default".to_owned()), files: Box::new(OneTemplate), has_note: false },
    );
    let computed = Computed::new(&plan, ProviderCode { policy_document: |_, _| None, function: |_, _| None });
    let mut evaluator = Evaluator::new(&plan, &source, &computed);
    let (mut open, mut wrong) = (Vec::new(), Vec::new());
    for (at, expected) in in_console(cli, expressions).into_iter().enumerate() {
        // Outside `try`, an expression that fails leaves no plan to review.
        for prefix in ["tried", "plain"].into_iter().take(if expected == FAILS { 1 } else { 2 }) {
            let found = match evaluator.local_as_json(&format!("{prefix}{at}")) {
                Ok(found) => found,
                Err(stop) if prefix == "tried" => {
                    assert!(!stop.into_gap().cause.contains("cannot parse"), "{}", expressions[at]);
                    continue;
                }
                Err(stop) => {
                    open.push(format!("{} ({})", expressions[at], stop.into_gap().cause));
                    continue;
                }
            };
            let shown = evaluator.symbols().shown_in_json(found.with_symbols());
            // A function of an unknown name is shown as that call, so there is no value to compare.
            if shown.contains("(aws_thing.a.") || shown.contains("${aws_thing.a.") {
                continue;
            }
            let filled = THING.iter().fold(shown, |text, (name, value)| {
                text.replace(&format!("<aws_thing.a.{name}>"), value.trim_matches('"'))
            });
            let filled: Value = serde_json::from_str(&filled).unwrap();
            if filled != expected && !(found.is_loose() && in_any_order(&filled) == in_any_order(&expected)) {
                wrong.push(format!("{}\n    {prefix}: {filled}, and the console: {expected}", expressions[at]));
                break;
            }
        }
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong[..wrong.len().min(25)].join("\n"));
    open
}

fn every_function_agrees_with_the_console(cli: Cli) {
    let table = include_str!("expressions.txt");
    let is_called = |name: &&str| regex::Regex::new(&format!(r"\b{name}\(")).unwrap().is_match(table);
    assert_eq!(Vec::from_iter(function_names().into_iter().filter(|name| !is_called(name))), [""; 0]);
    let expressions = Vec::from_iter(table.lines().map(str::to_owned));
    assert!(!in_console(cli, &expressions).contains(&FAILS.into()));
    assert_eq!(compare(cli, &expressions), [""; 0]);
}

fn random_expressions_agree_with_the_console(cli: Cli) {
    let rounds = std::env::var("STEADYIAM_EXPRESSION_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    for seeds in (0..rounds).map(|round| round * 3000..(round + 1) * 3000) {
        let expressions = Vec::from_iter(
            seeds.map(|seed| if seed % 10 == 0 { random::heredoc(seed) } else { random::expression(seed) }),
        );
        let open = compare(cli, &expressions);
        let with_all_known = Vec::from_iter(open.iter().filter(|one| !one.contains("thing.")));
        println!(
            "{} of {} are left open, {} of them with all known",
            open.len(),
            expressions.len(),
            with_all_known.len()
        );
        assert!(open.len() < 450 && with_all_known.len() < 90, "{with_all_known:#?}");
    }
}
