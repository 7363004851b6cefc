//! Names what has happened to a JSON file on its way from the CLI.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

/// Why `text` did not parse, and where. It quotes nothing from the file.
pub(super) fn cause(text: &str, error: &serde_json::Error) -> String {
    let place = format!("at line {}, column {}", error.line(), error.column());
    if error.is_eof() {
        format!("it is empty or cut short, {place}")
    } else if !text.trim_start().starts_with('{') {
        "it is not JSON that starts with {. It may be in another format, or have other output before the JSON"
            .to_owned()
    } else if error.to_string().starts_with("control character") {
        format!("it is not JSON: a string is broken {place}, as when a console wraps long lines")
    } else if error.is_syntax() {
        format!("it is not JSON: {error}")
    } else {
        // serde's message for this can quote a value.
        format!("its JSON has another form, {place}")
    }
}

/// Windows PowerShell's `ConvertTo-Json` silently turns whatever lies below its depth into text. The rest is still JSON,
/// and would read as a stack that lacks those policies.
pub(super) fn refuse_if_flattened(text: &str, name: &str) -> Result<()> {
    static FLATTENED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\s"(@\{[^"=]+=.*\}|System\.Object\[\])",?\r\n"#).expect("a valid pattern"));
    ensure!(
        !FLATTENED.is_match(text),
        "{name} has lost its nested values, as PowerShell's ConvertTo-Json does to them. Give the output as the CLI printed it, or add -Depth 100."
    );
    Ok(())
}
