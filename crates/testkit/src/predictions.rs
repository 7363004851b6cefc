//! Compares what `review` predicts for a plan with what its apply writes. It shares no code with the product.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{Cli, Output, Stack};

#[derive(Debug, Default)]
pub struct Tally {
    /// The policies that the plan creates or changes.
    pub policies: usize,
    /// The policies whose text the plan lacks, and that the review evaluated.
    pub predicted: usize,
    pub not_evaluated: Vec<String>,
    pub wrong: Vec<String>,
    /// The resources that have a new policy after the apply which the review did not list, such as a service's default.
    pub unlisted: Vec<String>,
}

/// Plans, reviews and applies an initialised stack.
pub fn hold_against_apply(stack: &Stack, cli: Cli, steadyiam: &Path) -> Tally {
    let state = || {
        let mut resources = BTreeMap::new();
        gather(&printed(stack.run(&["show", "-json"]))["values"]["root_module"], &mut resources);
        resources
    };
    let before = state();
    stack.run(&["plan", "-out=saved"]).success();
    let mut review = stack.command(steadyiam);
    review.args(["review", "saved", "--format", "json", "--cli"]).arg(cli.program());
    let review = printed(Output::of(&mut review));
    stack.run(&["apply", "saved"]).success();
    let mut applied = state();

    let (mut tally, mut listed) = (Tally::default(), BTreeSet::new());
    let is_written = |one: &&Value| one["event"] == "created" || one["event"] == "changed";
    for one in review["policies"].as_array().expect("policies").iter().filter(is_written) {
        let [address, attribute] = ["address", "attribute"].map(|key| one[key].as_str().expect("a string"));
        let written = policies_in(&applied[address][attribute.split(['.', '[']).next().unwrap_or_default()]);
        tally.policies += 1;
        tally.predicted += usize::from(one["predicted"] == true);
        match one["document"].as_str() {
            Some(document) => {
                let predicted = unspelled(&filled(&serde_json::from_str(document).expect("JSON"), &applied, cli));
                if !written.contains(&predicted) {
                    tally.wrong.push(format!("{address} {attribute}: {predicted}, and written: {written:?}"));
                }
            }
            None if one["evaluated"] == true => {}
            None => tally.not_evaluated.push(format!("{address} {attribute}: {}", one["reason"])),
        }
        listed.extend(written);
    }
    let is_data = |address: &str| address.starts_with("data.") || address.contains(".data.");
    listed.extend(before.iter().filter(|(address, _)| !is_data(address)).flat_map(|(_, values)| policies_in(values)));
    applied.retain(|address, values| !is_data(address) && !policies_in(values).is_subset(&listed));
    Tally { unlisted: applied.into_keys().collect(), ..tally }
}

fn printed(output: Output) -> Value {
    serde_json::from_str(&output.success().stdout).expect("JSON")
}

fn gather(module: &Value, applied: &mut BTreeMap<String, Value>) {
    for resource in module["resources"].as_array().into_iter().flatten() {
        applied.insert(resource["address"].as_str().expect("an address").to_owned(), resource["values"].clone());
    }
    module["child_modules"].as_array().into_iter().flatten().for_each(|child| gather(child, applied));
}

fn policies_in(value: &Value) -> BTreeSet<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(policies_in).collect(),
        Value::Object(members) => members.values().flat_map(policies_in).collect(),
        Value::String(text) if text.contains("\"Statement\"") => {
            serde_json::from_str(text).iter().map(unspelled).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// A canonical text of a policy: without order, repeats, lists of one, an empty Sid, or quotes around a number or a
/// boolean.
fn unspelled(value: &Value) -> String {
    match value {
        Value::Array(items) => match BTreeSet::from_iter(items.iter().map(unspelled)) {
            only if only.len() == 1 => String::from_iter(only),
            all => format!("[{}]", Vec::from_iter(all).join(", ")),
        },
        Value::Object(members) => {
            let members = members.iter().filter(|(key, one)| *key != "Sid" || **one != "");
            let members = BTreeSet::from_iter(members.map(|(key, one)| format!("{key}: {}", unspelled(one))));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        other => format!("'{}'", other.as_str().map_or_else(|| other.to_string(), str::to_owned)),
    }
}

/// A predicted policy, with each symbol replaced by its value from the applied state.
fn filled(value: &Value, applied: &BTreeMap<String, Value>, cli: Cli) -> Value {
    let symbol = Regex::new(r"<([a-z][a-z0-9_]*[.(][^<>]+)>").expect("a pattern");
    let fill =
        |text: &str| symbol.replace_all(text, |found: &Captures<'_>| evaluated(&found[1], applied, cli)).into_owned();
    match value {
        Value::Array(items) => items.iter().map(|item| filled(item, applied, cli)).collect(),
        Value::Object(members) => members.iter().map(|(key, one)| (fill(key), filled(one, applied, cli))).collect(),
        Value::String(text) => fill(text).into(),
        other => other.clone(),
    }
}

/// The value of a symbol, which is an expression over resources. The CLI's console evaluates it on their applied
/// values.
fn evaluated(symbol: &str, applied: &BTreeMap<String, Value>, cli: Cli) -> String {
    let mut named = Vec::from_iter(applied.iter().filter(|(address, _)| symbol.contains(&format!("{address}."))));
    named.sort_by_key(|(address, _)| std::cmp::Reverse(address.len()));
    let (mut expression, mut values) = (symbol.to_owned(), Vec::new());
    for (address, attributes) in named {
        expression = expression.replace(&format!("{address}."), &format!("local.all[{}].", values.len()));
        values.push(attributes.clone());
    }
    let console = Stack::new(cli, &crate::tools::path("current/plugins"), Vec::new());
    console.write("values.json", &Value::from(values).to_string());
    console.write("main.tf", "locals { all = jsondecode(file(\"values.json\")) }");
    console.write("input", &format!("tostring({expression})\n"));
    let input = File::open(console.folder().join("input")).expect("a file");
    printed(Output::of(console.cli().arg("console").stdin(input))).as_str().expect("a string").to_owned()
}
