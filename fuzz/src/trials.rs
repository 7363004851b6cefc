//! What `trial` reads from the CLI.

use serde_json::Value as Json;
use steadyiam::for_fuzzing::{disagreements, said_about};

const SECRET: &str = "added-after-the-input-is-read";

/// An object with the plans `stock` and `ours`, and one line of a `log`.
/// A plan agrees with itself, and a diagnostic's text is never repeated.
pub(crate) fn trial(input: &[u8]) {
    let Ok(Json::Object(mut parts)) = serde_json::from_slice(input) else { return };
    let mut take = |name: &str| parts.remove(name).unwrap_or_default();
    let count = |stock: &Json, ours: &Json| disagreements(stock.to_string().as_bytes(), ours.to_string().as_bytes());
    let (stock, ours) = (take("stock"), take("ours"));
    count(&stock, &ours);
    for mut plan in [stock, ours] {
        // A changed input can give one check two results, which the CLI never does.
        if let Some(Json::Array(checks)) = plan.get_mut("checks") {
            checks.truncate(1);
        }
        assert!(count(&plan, &plan).is_none_or(|count| count == 0));
    }
    let mut line = take("log");
    for pointer in ["/diagnostic/summary", "/diagnostic/detail"] {
        if let Some(Json::String(text)) = line.pointer_mut(pointer) {
            text.push_str(SECRET);
        }
    }
    assert!(said_about(line.to_string().as_bytes()).is_none_or(|said| !said.contains(SECRET)));
}
