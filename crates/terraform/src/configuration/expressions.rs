//! The source text of each expression in a file, under the name by which a reference reaches it.

use hcl_edit::Span;
use hcl_edit::structure::{Body, Structure};
use serde_json::Value as Json;

/// One argument, or one nested block, of a top-level block.
pub(super) struct Expression {
    /// The block's keyword and labels, such as `["variable", "token"]`.
    pub(super) block: Vec<String>,
    pub(super) argument: String,
    pub(super) text: String,
}

/// The expressions in a file. Each block also gives one with an empty argument name, so that an empty block is seen.
/// `None` if the file does not parse.
pub(super) fn in_file(text: &str, is_json: bool) -> Option<Vec<Expression>> {
    let mut all = Vec::new();
    if is_json {
        of_json(&[], &serde_json::from_str(text).ok()?, &mut all);
    } else {
        let parsed = crate::syntax::parse_body(text).ok()?;
        of_hcl(&parsed.text, &parsed.tree, &mut all)?;
    }
    Some(all)
}

fn of_hcl(source: &str, file: &Body, all: &mut Vec<Expression>) -> Option<()> {
    for top in file.blocks() {
        let labels = top.labels.iter().map(|label| label.as_str());
        let block = Vec::from_iter([top.ident.as_str()].into_iter().chain(labels).map(str::to_owned));
        all.push(Expression { block: block.clone(), argument: String::new(), text: String::new() });
        for part in top.body.iter() {
            let argument = match part {
                Structure::Attribute(attribute) => attribute.key.as_str(),
                Structure::Block(inner) if inner.has_ident("dynamic") => inner.labels.first()?.as_str(),
                Structure::Block(inner) => inner.ident.as_str(),
            };
            let whole = source.get(part.span()?)?;
            let text = if part.is_attribute() { whole.split_once('=')?.1 } else { whole }.trim().to_owned();
            all.push(Expression { block: block.clone(), argument: argument.to_owned(), text });
        }
    }
    Some(())
}

fn of_json(block: &[String], level: &Json, all: &mut Vec<Expression>) {
    let labels = match block.first().map(String::as_str) {
        Some("resource" | "data" | "ephemeral") => 2,
        Some("variable" | "output" | "module") => 1,
        _ => 0,
    };
    if block.len() > labels {
        all.push(Expression { block: block.to_vec(), argument: String::new(), text: String::new() });
    }
    for (key, value) in super::blocks::members(level) {
        if block.len() <= labels {
            of_json(&[block, &[key.to_owned()]].concat(), value, all);
        } else if key == "dynamic" {
            of_json(block, value, all);
        } else {
            all.push(Expression { block: block.to_vec(), argument: key.to_owned(), text: words(value) });
        }
    }
}

/// All the keys and values in `value`, as one text without JSON's escapes.
fn words(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Array(items) => Vec::from_iter(items.iter().map(words)).join(", "),
        Json::Object(members) => {
            Vec::from_iter(members.iter().map(|(key, value)| format!("{key}, {}", words(value)))).join(", ")
        }
        other => other.to_string(),
    }
}
