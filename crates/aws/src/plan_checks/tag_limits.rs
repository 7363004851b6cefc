//! The limits on an IAM object's tags, which count its own and the provider's `default_tags` together.

use std::collections::BTreeMap;

use steadyiam_catalog::ObjectKind::{InstanceProfile, Policy, Role, User};
use steadyiam_catalog::TypeSpec;
use steadyiam_plugin::Change;
use steadyiam_terraform::{Cause, Diagnostic, StringMap};

use crate::tags::{TAGS, TAGS_ALL, TagRules};

const MOST_TAGS: usize = 50;
const LONGEST_KEY: usize = 128;
const LONGEST_VALUE: usize = 256;

pub(super) fn check(rules: &TagRules, spec: &TypeSpec, change: Change<'_>) -> Vec<Diagnostic> {
    let ignores_case = match spec.object.map(|object| object.kind) {
        Some(User | Role) => true,
        Some(Policy | InstanceProfile) => false,
        _ => return Vec::new(),
    };
    let all = rules.for_create(change.config);
    let all = if change.prior.is_some() { rules.visible(all) } else { all };
    let had = change.prior.map(|prior| prior.get(TAGS_ALL)).unwrap_or_default();
    // An update sends only the tags that differ.
    let sent = StringMap::from_iter(all.clone().into_iter().filter(|(key, value)| had.get(key) != Some(value)));
    let mut spellings = BTreeMap::<String, Vec<&String>>::new();
    for key in all.keys() {
        spellings.entry(if ignores_case { key.to_ascii_lowercase() } else { key.clone() }).or_default().push(key);
    }
    let subject = change.subject;
    let refusal = |summary: String, detail: String| Diagnostic::error(summary, detail).because(Cause::Predicted);
    let mut found = Vec::new();
    if spellings.len() > MOST_TAGS && sent.keys().any(|key| !had.contains_key(key)) {
        let detail = format!("With default_tags it has {}, and IAM allows {MOST_TAGS}. Remove some.", spellings.len());
        found.push(refusal(format!("{subject} has too many tags"), detail));
    }
    let is_too_long =
        |(key, value): &(&String, &String)| key.chars().count() > LONGEST_KEY || value.chars().count() > LONGEST_VALUE;
    if let Some((key, _)) = sent.iter().find(is_too_long) {
        let rule = format!("IAM allows {LONGEST_KEY} characters in a key, and {LONGEST_VALUE} in a value.");
        let error = refusal(format!("A tag of {subject} is too long"), format!("{rule} Shorten the tag {key:?}."));
        found.push(error.or_without_values(rule));
    }
    for keys in spellings.values().filter(|keys| keys.len() > 1) {
        let (is_error, outcome) = match keys.iter().filter(|key| sent.contains_key(**key)).count() {
            0 => continue,
            1 => (false, "so each apply overwrites one with the other"),
            _ => (true, "and refuses a request that has both"),
        };
        let detail =
            |keys: &str| format!("IAM takes {keys} for one key, {outcome}. Spell them alike, in default_tags too.");
        let listed = Vec::from_iter(keys.iter().map(|key| format!("{key:?}"))).join(" and ");
        let finding = refusal(format!("Tag keys of {subject} differ only in case"), detail(&listed));
        found.push(Diagnostic { is_error, ..finding.or_without_values(detail("them")) });
    }
    found.into_iter().map(|one| one.at(TAGS.name)).collect()
}
