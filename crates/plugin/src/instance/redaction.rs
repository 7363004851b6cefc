//! Keeping sensitive values out of diagnostics and logs. Core hides them in its own output, and prints ours as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, Mutex};

use regex::{Captures, Regex};
use steadyiam_terraform::configuration::sensitivity::Sensitivity;
use steadyiam_terraform::{Diagnostic, Object, Value};

use crate::locked;
use crate::serve::{Censor, censor_log};

const NOT_SHOWN: &str = "(not shown)";
/// Shorter values are hidden only where they stand in quotes, since they would also match ordinary words.
const SHORTEST_BARE: usize = 4;

static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""((?:[^"\\\n]|\\.)*)""#).expect("a valid pattern"));

/// Our messages quote a name, and a service's need not.
static QUOTED_OR_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"{}|[\w+=@/:.-]{{3,}}\w", QUOTED.as_str())).expect("a valid pattern"));

#[derive(Default)]
pub(crate) struct Redactor {
    sensitivity: Sensitivity,
    /// The names in each argument of each type that has been planned. One resource's warning can name another.
    names: Mutex<BTreeMap<(String, String), BTreeSet<String>>>,
    /// Core folds warnings that share a summary, so each hidden name gets a number.
    numbers: Mutex<BTreeMap<String, usize>>,
}

impl Redactor {
    pub(crate) fn new(sensitivity: Sensitivity) -> Arc<Self> {
        let redactor = Arc::new(Self { sensitivity, ..Self::default() });
        censor_log(Arc::<Self>::downgrade(&redactor));
        redactor
    }

    /// Call it before a resource is planned.
    pub(crate) fn learn_names(&self, type_name: &str, config: &Object) {
        for (argument, value) in config.iter() {
            let listed = value.items().iter().flat_map(|item| [item, item.member("name")]);
            let texts = listed.chain([value]).filter_map(Value::as_str);
            for name in texts.filter(|text| !text.is_empty() && !text.trim_start().starts_with('{')) {
                let key = (type_name.to_owned(), argument.to_owned());
                locked(&self.names).entry(key).or_default().insert(as_quoted(name).to_ascii_lowercase());
            }
        }
    }

    /// For a plan or a refresh: each diagnostic in its wording without values, and without names, if those can be sensitive.
    pub(crate) fn about_resource(&self, type_name: &str, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        for diagnostic in &mut diagnostics {
            self.choose_wording(type_name, diagnostic);
            for text in [&mut diagnostic.summary, &mut diagnostic.detail] {
                *text = QUOTED_OR_WORD.replace_all(text, |found: &Captures<'_>| self.name(found)).into_owned();
            }
        }
        diagnostics
    }

    fn choose_wording(&self, type_name: &str, diagnostic: &mut Diagnostic) {
        if let Some(detail) = diagnostic.without_values.take()
            && diagnostic.attribute.as_ref().is_none_or(|argument| self.sensitivity.reaches(type_name, argument))
        {
            diagnostic.detail = detail.into();
        }
    }

    fn name(&self, found: &Captures<'_>) -> String {
        let text = found.get(1).map_or(&found[0], |quoted| quoted.as_str()).to_ascii_lowercase();
        let is_sensitive = |((type_name, argument), names): (&(String, String), &BTreeSet<String>)| {
            self.sensitivity.reaches(type_name, argument) && names.iter().any(|name| has_part(&text, name))
        };
        if !locked(&self.names).iter().any(is_sensitive) {
            return found[0].to_owned();
        }
        let mut numbers = locked(&self.numbers);
        let next = numbers.len() + 1;
        format!("(name {}, not shown)", numbers.entry(text).or_insert(next))
    }

    /// For a validation or a data source: without any text of `config` that can be sensitive.
    pub(crate) fn about_config(&self, type_name: &str, config: &Object, diagnostic: Diagnostic) -> Diagnostic {
        without(self.sensitive_texts(type_name, config), diagnostic)
    }

    /// For an apply, in which a service's message can repeat a part of a document. Names stay, as core prints the id.
    pub(crate) fn about_write(&self, type_name: &str, config: &Object, mut diagnostic: Diagnostic) -> Diagnostic {
        self.choose_wording(type_name, &mut diagnostic);
        let mut parts = Vec::new();
        for document in self.sensitive_texts(type_name, config).iter().filter_map(|text| as_document(text)) {
            collect_texts(&document, &mut parts);
        }
        without(parts, diagnostic)
    }

    /// A function's call does not show where its arguments come from, so every quoted text is hidden if anything is
    /// sensitive.
    pub(crate) fn about_function(&self, error: String) -> String {
        if self.sensitivity.reaches_anything() { QUOTED.replace_all(&error, NOT_SHOWN).into_owned() } else { error }
    }

    fn sensitive_texts(&self, type_name: &str, config: &Object) -> Vec<String> {
        let mut texts = Vec::new();
        for (_, value) in config.iter().filter(|(argument, _)| self.sensitivity.reaches(type_name, argument)) {
            collect_texts(value, &mut texts);
        }
        texts
    }
}

/// Hides sensitive names in the log. Our plan looks up objects that stock's would not, and so would log their names.
impl Censor for Redactor {
    fn censor(&self, line: &mut String) {
        let names = locked(&self.names);
        let sensitive = names.iter().filter(|((type_name, argument), _)| self.sensitivity.reaches(type_name, argument));
        let mut folded = line.to_ascii_lowercase();
        for name in sensitive.flat_map(|(_, names)| names).filter(|name| name.len() >= SHORTEST_BARE) {
            for at in Vec::from_iter(folded.rmatch_indices(name.as_str()).map(|(at, _)| at)) {
                for text in [&mut *line, &mut folded] {
                    text.replace_range(at..at + name.len(), NOT_SHOWN);
                }
            }
        }
    }
}

fn without(mut secrets: Vec<String>, mut diagnostic: Diagnostic) -> Diagnostic {
    // Longest first, so that hiding a secret inside another does not leave the rest of that one showing.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for text in [&mut diagnostic.summary, &mut diagnostic.detail] {
        for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
            *text = text.replace(&format!("{secret:?}"), NOT_SHOWN);
            if secret.len() >= SHORTEST_BARE {
                *text = text.replace(secret, NOT_SHOWN);
            }
        }
    }
    diagnostic
}

fn as_document(text: &str) -> Option<Value> {
    Value::from_json(text.as_bytes()).ok().filter(|value| matches!(value, Value::Map(_)))
}

fn as_quoted(text: &str) -> String {
    let quoted = format!("{text:?}");
    quoted[1..quoted.len() - 1].to_owned()
}

/// Whether `part` is a whole segment of `text`: `app` is one in `role/app`, and not in `application`.
fn has_part(text: &str, part: &str) -> bool {
    const MARKS: [char; 3] = ['/', ':', ' '];
    text.match_indices(part).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + part.len()..]);
        (before.is_empty() || before.ends_with(MARKS)) && (after.is_empty() || after.starts_with(MARKS))
    })
}

/// Collects every string in `value`, and in any JSON document that it holds. A key counts only if it is more than a
/// plain word.
fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => {
            texts.push(text.clone());
            as_document(text).iter().for_each(|document| collect_texts(document, texts));
        }
        Value::Map(members) => {
            texts.extend(
                members.keys().filter(|key| !key.chars().all(|c| c.is_ascii_alphabetic() || c == '_')).cloned(),
            );
            members.values().for_each(|member| collect_texts(member, texts));
        }
        other => other.items().iter().for_each(|item| collect_texts(item, texts)),
    }
}
