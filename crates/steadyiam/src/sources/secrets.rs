//! Keeps what a source marks as sensitive out of every output.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use steadyiam_catalog::is_stand_in_account;
use steadyiam_catalog::type_names::policy_document_of;
use steadyiam_policy::{Policy, Service, fingerprint};
use steadyiam_terraform::Value;
use steadyiam_terraform::plan::{Plan, is_marked};

const HIDDEN: &str = "(sensitive)";
/// A value shorter than this turns up in policies by chance, so finding it there says nothing.
const SHORTEST_TELLING_VALUE: usize = 6;

/// Sensitive names, each of which is replaced by "(sensitive)" wherever it stands in the output.
#[derive(Default)]
pub(crate) struct Secrets(BTreeSet<String>);

/// Finds sensitive policies that have lost their mark. The CLI drops the mark of a sensitive value that passes through
/// a policy document's data source.
#[derive(Default)]
pub(crate) struct SensitivePolicies {
    values: Vec<String>,
    documents: BTreeSet<String>,
}

fn add_strings(json: &Json, all: &mut Vec<String>) {
    match json {
        Json::Array(items) => items.iter().for_each(|item| add_strings(item, all)),
        Json::Object(members) => members.values().for_each(|member| add_strings(member, all)),
        Json::String(text) => all.push(text.clone()),
        other => all.extend(other.as_number().map(ToString::to_string)),
    }
}

fn meaning(text: &str) -> Option<String> {
    Some(fingerprint(&Policy::parse(text).ok()?, Service::Resource))
}

impl SensitivePolicies {
    pub(super) fn of(plan: &Plan) -> Self {
        let mut sensitive_policies = Self::default();
        let declared = plan.configuration.iter().flat_map(|configuration| &configuration.root_module.variables);
        for (name, _) in declared.filter(|(_, variable)| variable["sensitive"] == true) {
            plan.variables.get(name).iter().for_each(|given| add_strings(&given.value, &mut sensitive_policies.values));
        }
        sensitive_policies.values.retain(|value| value.len() >= SHORTEST_TELLING_VALUE);
        for stored in plan.prior_state.resources().filter(|one| is_marked(&one.sensitive_values)) {
            sensitive_policies
                .add_document(&stored.type_name, || stored.attributes()["json"].as_str().map(str::to_owned));
        }
        sensitive_policies
    }

    /// Notes the policy of a resource that has a sensitive value, if the resource is a policy document.
    pub(super) fn add_document(&mut self, type_name: &str, text: impl FnOnce() -> Option<String>) {
        self.documents.extend(policy_document_of(type_name).and_then(|_| meaning(&text()?)));
    }

    /// Whether `value` is a sensitive policy, or has one in it.
    pub(crate) fn is_in(&self, value: &Value) -> bool {
        match value {
            _ if self.values.is_empty() && self.documents.is_empty() => false,
            Value::String(text) if text.trim_start().starts_with('{') => {
                self.values.iter().any(|secret| text.contains(secret))
                    || meaning(text).is_some_and(|one| self.documents.contains(&one))
            }
            Value::List(items) => items.iter().any(|item| self.is_in(item)),
            Value::Map(members) => members.values().any(|member| self.is_in(member)),
            _ => false,
        }
    }
}

impl Secrets {
    /// Notes the names in a sensitive value. Policies are skipped: each is hidden whole, by its own mark.
    pub(super) fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) if !text.is_empty() && !text.trim_start().starts_with('{') => {
                // A summary can have the name escaped in quotes, or only the last part of an ARN.
                let quoted = format!("{text:?}");
                let end = text.rsplit('/').next().filter(|end| text.starts_with("arn:") && !end.is_empty());
                self.0.extend([text, &quoted[1..quoted.len() - 1]].into_iter().chain(end).map(str::to_owned));
            }
            Value::List(items) => items.iter().for_each(|item| self.add(item)),
            Value::Map(members) => members.get("name").into_iter().for_each(|name| self.add(name)),
            _ => {}
        }
    }

    /// Replaces each secret that stands between quotes or an ARN's separators. A long one, such as an account id, is
    /// also replaced as a word by itself.
    fn hide_names(&self, text: &str) -> String {
        let mut found = Vec::from_iter(self.0.iter().filter(|secret| text.contains(secret.as_str())));
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let (mut hidden, mut rest) = (String::new(), text);
        while let Some(next) = rest.chars().next().filter(|_| !found.is_empty()) {
            let stands_here = |secret: &&&String| {
                let is_edge =
                    |c: char| "\"'/:\\".contains(c) || (secret.len() >= SHORTEST_TELLING_VALUE && !c.is_alphanumeric());
                hidden.chars().next_back().is_none_or(is_edge)
                    && rest.strip_prefix(secret.as_str()).is_some_and(|after| after.chars().next().is_none_or(is_edge))
            };
            let length = found.iter().find(stands_here).map(|secret| secret.len());
            hidden += if length.is_some() { HIDDEN } else { &rest[..next.len_utf8()] };
            rest = &rest[length.unwrap_or(next.len_utf8())..];
        }
        hidden + rest
    }

    /// Makes `text` fit to print: hides the secrets, shows stand-in accounts as `<account>`, and drops the marks of
    /// unknown values.
    pub(crate) fn hide(&self, text: &str) -> String {
        let text = self.hide_names(text);
        let is_stand_in = |digits: &&str| digits.len() == 12 && is_stand_in_account(digits);
        let stand_ins = text.split(|c: char| !c.is_ascii_digit()).filter(is_stand_in);
        stand_ins
            .fold(text.clone(), |text, digits| text.replace(digits, "<account>"))
            .replace(steadyiam_access::UNKNOWN_MARK, "")
    }

    /// [`Self::hide`] for every text in `json`, except our own words for a decision or an effect.
    pub(crate) fn hide_in(&self, json: &Json) -> Json {
        let member = |(key, value): (&String, &Json)| {
            (
                key.clone(),
                if ["decision", "effect"].contains(&key.as_str()) { value.clone() } else { self.hide_in(value) },
            )
        };
        match json {
            Json::String(text) => self.hide(text).into(),
            Json::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            Json::Object(members) => members.iter().map(member).collect(),
            other => other.clone(),
        }
    }
}
