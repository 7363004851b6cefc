//! Reads the references of an expression in a plan's JSON.

use std::collections::BTreeSet;

use serde_json::Value as Json;

/// The references in an expression, or in the blocks below it. A plan lists `a.b.c` and also `a.b`, and only the
/// longest form is kept.
pub(super) fn references(expression: &Json) -> Vec<&str> {
    let all: Vec<&str> = match (expression.get("references").and_then(Json::as_array), expression) {
        (Some(listed), _) => listed.iter().filter_map(Json::as_str).collect(),
        (None, Json::Array(blocks)) => blocks.iter().flat_map(references).collect(),
        (None, Json::Object(members)) => members
            .iter()
            .filter(|(key, _)| *key != "constant_value")
            .flat_map(|(_, inner)| references(inner))
            .collect(),
        _ => Vec::new(),
    };
    let is_start_of =
        |short: &str, long: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with(['.', '[']));
    let mut seen = BTreeSet::new();
    all.iter()
        .copied()
        .filter(|short| !all.iter().any(|long| is_start_of(short, long)) && seen.insert(*short))
        .collect()
}
