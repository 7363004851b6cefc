//! The names that a source marks as sensitive, which no output may have.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use steadyiam_terraform::Value;

const HIDDEN: &str = "(sensitive)";

#[derive(Default)]
pub(crate) struct Secrets(BTreeSet<String>);

impl Secrets {
    /// A policy's text is hidden as a whole, by its own mark.
    pub(super) fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) if !text.is_empty() && !text.trim_start().starts_with('{') => {
                // A sentence quotes a name, and gives a policy by the end of its ARN.
                let quoted = format!("{text:?}");
                let end = text.rsplit('/').next().filter(|end| text.starts_with("arn:") && !end.is_empty());
                self.0.extend([text, &quoted[1..quoted.len() - 1]].into_iter().chain(end).map(str::to_owned));
            }
            Value::List(items) => items.iter().for_each(|item| self.add(item)),
            Value::Map(members) => members.values().for_each(|member| self.add(member)),
            _ => {}
        }
    }

    /// Also drops the mark of what is not known, and words an account that is not.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut found = Vec::from_iter(self.0.iter().filter(|secret| text.contains(secret.as_str())));
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let text = found.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
        let is_stand_in = |digits: &&str| digits.len() == 12 && steadyiam_catalog::is_stand_in_account(digits);
        let stand_ins = text.split(|c: char| !c.is_ascii_digit()).filter(is_stand_in);
        stand_ins
            .fold(text.clone(), |text, digits| text.replace(digits, "<account>"))
            .replace(steadyiam_access::LATE, "")
    }

    pub(crate) fn hide_in(&self, json: &Json) -> Json {
        match json {
            Json::String(text) => self.hide(text).into(),
            Json::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            Json::Object(members) => members.iter().map(|(key, member)| (key.clone(), self.hide_in(member))).collect(),
            other => other.clone(),
        }
    }
}
