//! Values as text, in a form that never changes, since digests of it are stored in states, journals and plans.

use crate::Value;

pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

pub fn value(value: &Value) -> String {
    match value {
        Value::Null => "Null".to_owned(),
        Value::Unknown => "Unknown".to_owned(),
        Value::Bool(flag) => format!("Bool({flag})"),
        Value::Number(digits) => format!("Number({})", quoted(digits)),
        Value::String(text) => format!("String({})", quoted(text)),
        Value::Bytes(bytes) => format!("Bytes({})", list(bytes.iter().map(u8::to_string))),
        Value::List(items) => format!("List({})", list(items.iter().map(self::value))),
        Value::Map(entries) => format!("Map({})", map(entries.iter().map(|(key, entry)| (key, self::value(entry))))),
    }
}

pub fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

pub fn map(entries: impl Iterator<Item = (impl AsRef<str>, String)>) -> String {
    let entries = entries.map(|(key, entry)| format!("{}: {entry}", quoted(key.as_ref())));
    format!("{{{}}}", Vec::from_iter(entries).join(", "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_form_is_fixed() {
        let value = json!({"a": [1, true, null], "b": "it's \"é\"\\\n\u{1b}"}).into();
        let text = r#"Map({"a": List([Number("1"), Bool(true), Null]), "b": String("it's \"é\"\\\n\u{1b}")})"#;
        assert_eq!(super::value(&value), text);
    }
}
