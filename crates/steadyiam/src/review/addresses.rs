//! Addresses and references, as a plan writes them.

use std::collections::BTreeSet;

use serde_json::Value as Json;

/// Cuts an address at the dots that are outside brackets, into names and their keys.
pub(super) fn steps(address: &str) -> Vec<(&str, &str)> {
    let (mut steps, mut start, mut bracket, mut quoted, mut escaped) = (Vec::new(), 0, None, false, false);
    for (at, c) in address.char_indices().chain([(address.len(), '.')]) {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => quoted = !quoted,
            '[' if !quoted => bracket = bracket.or(Some(at)),
            '.' if !quoted && at > start => {
                steps.push((&address[start..bracket.unwrap_or(at)], &address[bracket.unwrap_or(at)..at]));
                (start, bracket) = (at + 1, None);
            }
            _ => {}
        }
    }
    steps
}

pub(super) fn without_key(address: &str) -> &str {
    &address[..address.len() - steps(address).last().map_or(0, |(_, key)| key.len())]
}

pub(super) fn within(module: &str, address: &str) -> String {
    if module.is_empty() { address.to_owned() } else { format!("{module}.{address}") }
}

/// The longest form of each reference, from an expression or from the blocks below it.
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
