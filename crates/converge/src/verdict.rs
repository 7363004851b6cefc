//! Comparisons as JSON and in words, the same in commands, functions and warnings.

use serde_json::{Map, Value as Json, json};
use steadyiam_policy::access::{Answer, Comparison, ContextValue, Request};
use steadyiam_policy::quoted;

pub fn request_json(request: &Request) -> Json {
    let value =
        |value: &ContextValue| if let ContextValue::One(text) = value { json!(text) } else { json!(value.values()) };
    let context: Map<String, Json> = request.context.iter().map(|(key, held)| (key.clone(), value(held))).collect();
    json!({"action": request.action, "resource": request.resource, "principal": request.principal, "context": context})
}

/// `deny_weakened` is null if that is not decided.
pub fn json(spelling_only: bool, comparison: &Comparison) -> Json {
    let witness = |answer: &Answer| answer.witness().map(request_json);
    let weakened =
        (!matches!(comparison.undenied, Answer::Unknown(_))).then(|| comparison.undenied.witness().is_some());
    json!({
        "spelling_only": spelling_only, "access": comparison.access().name(), "deny_weakened": weakened,
        "gained": witness(&comparison.gained), "lost": witness(&comparison.lost), "undenied": witness(&comparison.undenied),
        "reason": comparison.reason(),
    })
}

/// One line, safe to print.
pub fn in_words(request: &Request) -> String {
    let by = request.principal.as_deref().map(|name| format!(" by {}", quoted(name))).unwrap_or_default();
    let fact = |(key, value): (&String, &ContextValue)| {
        format!(
            "{} is {}",
            quoted(key),
            value.values().iter().map(|text| quoted(text)).collect::<Vec<_>>().join(" and ")
        )
    };
    let context: Vec<String> = request.context.iter().map(fact).collect();
    format!(
        "{} on {}{by}{}{}",
        quoted(&request.action),
        quoted(&request.resource),
        if context.is_empty() { "" } else { ", when " },
        context.join(", ")
    )
}

/// A line for each witness, and one for what is not decided.
pub fn lines(comparison: &Comparison) -> Vec<String> {
    let witnesses = [
        ("Now allowed", &comparison.gained),
        ("No longer allowed", &comparison.lost),
        ("No longer denied", &comparison.undenied),
    ];
    let lines = witnesses
        .into_iter()
        .filter_map(|(label, answer)| Some(format!("{label}, for example: {}", in_words(answer.witness()?))));
    lines.chain(comparison.reason().map(|why| format!("Not decided: {why}"))).collect()
}
