//! What a resource grants, for `review`; and for `run --explain`, a warning for each planned policy that grants more.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use steadyiam_plugin::{Change, Diagnostic, Object, Value, locked};
use steadyiam_policy::access::{Answer, ContextValue, compare};
use steadyiam_policy::{Policy, Service};

use crate::{digest, verdict};

/// One policy in a resource.
pub struct Placed {
    /// Such as `policy`, or `inline_policy["name"].policy`.
    pub path: String,
    /// The top-level attribute that holds it.
    pub attribute: &'static str,
    pub service: Service,
    /// A text, null, or unknown.
    pub value: Value,
}

/// One attachment or membership in a resource, in words.
pub struct Listed {
    /// Such as `role "app"`.
    pub holder: String,
    pub grant: String,
    pub attribute: &'static str,
    /// It stays when the resource is destroyed.
    pub outlasts: bool,
    /// False if listing it only keeps it from being removed.
    pub is_added: bool,
}

/// Finds the policies in a resource of a type.
pub type Finder = fn(&str, &Object) -> Vec<Placed>;

/// Clones remember together what has been said, since core plans a resource more than once.
#[derive(Clone, Default)]
pub struct Explainer(Arc<Mutex<HashSet<String>>>);

impl Explainer {
    pub fn explain(&self, change: Change<'_>, find: Finder) -> Vec<Diagnostic> {
        let [before, after] = [change.prior, change.planned]
            .map(|object| object.map_or(Vec::new(), |object| find(change.type_name, object)));
        let text = |all: &[Placed], path: &str| {
            all.iter().find(|placed| placed.path == path).map_or(Value::Null, |placed| placed.value.clone())
        };
        let mut warnings = Vec::new();
        for Placed { path, service, .. } in after.iter().chain(&before) {
            let [old, new] = [text(&before, path), text(&after, path)];
            let parse = |value: &Value| {
                if value.is_empty() { Some(Policy::empty()) } else { Policy::parse(value.as_str()?).ok() }
            };
            let is_new = || locked(&self.0).insert(digest(&format!("{} {path} {new:?}", change.subject)));
            let Some((old, new)) = parse(&old).zip(parse(&new)).filter(|_| old != new && is_new()) else { continue };
            let mut comparison = compare(&old, &new, *service);
            // A provider is not told what is sensitive, and a condition is where a policy holds a secret.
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
            warnings.push(Diagnostic::warning(
                format!("{path} of {} {what}", change.subject),
                verdict::lines(&comparison).join("\n"),
            ));
        }
        warnings
    }
}
