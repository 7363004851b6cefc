//! A path to administrator as lines, as JSON and as a Mermaid diagram.

use std::collections::HashMap;

use serde_json::{Value as Json, json};
use steadyiam_access::{Party, Path, PathStep};

use crate::sources::Secrets;

/// The most characters in a diagram's label.
const LONGEST_LABEL: usize = 120;

pub(crate) fn lines(path: &Path) -> Vec<String> {
    let line = |(at, step): (usize, &PathStep)| {
        format!("Step {}: {} can {} ({})", at + 1, step.from.label, step.words, step.actions.join(", "))
    };
    let more = path.length - path.steps.len();
    path.steps.iter().enumerate().map(line).chain((more > 0).then(|| format!("And {more} more steps"))).collect()
}

pub(crate) fn json(path: Option<&Path>) -> Json {
    let step = |step: &PathStep| json!({"from": step.from.arn, "to": step.to.arn, "actions": step.actions, "resource": step.resource, "how": step.words});
    path.iter().flat_map(|path| &path.steps).map(step).collect()
}

/// Mermaid reads quotes, markup and its own directives in a label, so all but plain characters are written as codes.
fn label(text: &str) -> String {
    let code = |c: char| match c {
        _ if c.is_ascii_alphanumeric() || " -_.,".contains(c) => c.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    crate::render::escape_controls(text).chars().take(LONGEST_LABEL).map(code).collect()
}

/// The path as a Mermaid flowchart. An edit leads to a new node, since the edited principal then holds more.
pub(crate) fn diagram(path: &Path, secrets: &Secrets) -> String {
    let (mut text, mut nodes, mut count) = ("```mermaid\nflowchart LR\n".to_owned(), HashMap::new(), 0);
    let mut node = |party: &Party, is_changed: bool, text: &mut String| {
        if is_changed || !nodes.contains_key(&party.arn) {
            let suffix = if nodes.insert(party.arn.clone(), count).is_some() { ", with more" } else { "" };
            *text += &format!("  n{count}[\"{}{suffix}\"]\n", label(&secrets.hide(&party.label)));
            count += 1;
        }
        nodes[&party.arn]
    };
    let mut last = 0;
    for (at, step) in path.steps.iter().enumerate() {
        let from = node(&step.from, false, &mut text);
        last = node(&step.to, step.is_edit, &mut text);
        text += &format!("  n{from} -->|\"step {}, {}\"| n{last}\n", at + 1, label(&step.actions.join(", ")));
    }
    format!("{text}  n{last} -.-> admin([\"administrator access\"])\n```\n")
}
