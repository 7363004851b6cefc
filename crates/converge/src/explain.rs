//! For `run --explain`, a warning for each planned policy that grants more.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use steadyiam_catalog::{PolicyValue, spec};
use steadyiam_plugin::{Change, locked};
use steadyiam_policy::Policy;
use steadyiam_policy::access::{Answer, ContextValue, compare};
use steadyiam_terraform::{Diagnostic, Value};

use crate::policy_text::{Sids, where_different};
use crate::{PolicyText, digest, verdict};

/// Clones remember together what has been said, since core plans a resource more than once.
#[derive(Clone, Default)]
pub struct Explainer(Arc<Mutex<HashSet<String>>>);

impl Explainer {
    pub fn explain(&self, change: Change<'_>) -> Vec<Diagnostic> {
        let Some(spec) = spec(change.type_name) else { return Vec::new() };
        let [before, after] =
            [change.prior, change.planned].map(|object| object.map_or(Vec::new(), |object| spec.policies_in(object)));
        let text = |all: &[PolicyValue], path: &str| {
            all.iter().find(|policy| policy.path == path).map_or(Value::Null, |policy| policy.value.clone())
        };
        let mut warnings = Vec::new();
        for PolicyValue { path, attribute, service, .. } in after.iter().chain(&before) {
            let [old, new] = [text(&before, path), text(&after, path)];
            let parse = |value: &Value| {
                if value.is_empty() {
                    Some(Policy::empty())
                } else {
                    PolicyText::on(*service).parse(value.as_str()?).ok()
                }
            };
            let note_first_time = || {
                locked(&self.0).insert(digest(&format!(
                    "{} {path} {}",
                    change.subject,
                    new.as_str().unwrap_or_default()
                )))
            };
            let Some((old, new)) = parse(&old).zip(parse(&new)).filter(|_| old != new && note_first_time()) else {
                continue;
            };
            let mut comparison = compare(&old, &new, *service);
            // A condition is where a policy holds a secret, such as an external id, whether or not it is marked.
            for answer in [&mut comparison.gained, &mut comparison.lost, &mut comparison.undenied] {
                if let Answer::Yes(request) = answer {
                    request.context.values_mut().for_each(|value| *value = ContextValue::One("(not shown)".to_owned()));
                }
            }
            let what = match (comparison.gained.witness(), comparison.undenied.witness()) {
                (Some(_), _) => "grants more",
                (None, Some(_)) => "denies less",
                (None, None) if comparison.reason().is_some() => "may grant more",
                (None, None) => continue,
            };
            let warning = Diagnostic::warning(
                format!("{path} of {} {what}", change.subject),
                verdict::lines(&comparison).join("\n"),
            );
            let without_values = format!(
                "It differs in {}. No example is given, since the policy may hold a sensitive value.",
                where_different(&old, &new, *service, Sids::Hidden)
            );
            warnings.push(warning.at(attribute).or_without_values(without_values));
        }
        warnings
    }
}
