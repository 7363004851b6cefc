//! A note of what our last writes replaced, so that a refresh can tell a stale answer from a real change.
//!
//! The note only ever delays an answer. When its window ends, whatever the service says is believed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use steadyiam_terraform::{Apply, Attribute, Block, Object, Private, Value};

use steadyiam_terraform::stable::quoted;

use crate::digest;

const KEY: &str = "steadyiam.written";
pub(super) const LONGEST_WINDOW: Duration = Duration::from_secs(3600);
/// The part that stands for the object's not being there.
const ABSENT: &str = "absent";

/// A stored format: for the digest of each part and of a value that it had, when we replaced it, in Unix milliseconds.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    at: i64,
    replaced: BTreeMap<String, i64>,
}

/// What is needed to compare the values of one resource type.
#[derive(Clone, Copy)]
pub struct Lens<'a> {
    pub block: &'a Block,
    pub realm: Option<&'a str>,
    pub window: Duration,
}

pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// How much of `window` is left since `at`. A time in the future, from another machine's clock, costs one window at
/// most.
pub(super) fn left(at: i64, window: Duration) -> Duration {
    window.saturating_sub(Duration::from_millis(now().saturating_sub(at).try_into().unwrap_or(0)))
}

impl Lens<'_> {
    /// A digest for each part, such as one member of a set, in which `value` differs from `other`.
    fn differing_parts(&self, attribute: &Attribute, value: &Value, other: &Value) -> Vec<String> {
        if value == other {
            return Vec::new();
        }
        let [parts, others] = [value, other].map(|value| attribute.parts(value, self.realm));
        let names: BTreeSet<&String> = parts.keys().chain(others.keys()).collect();
        let differing = names.into_iter().filter(|name| parts.get(*name) != others.get(*name));
        let stored = |part: Option<&String>| part.map_or("None".to_owned(), |part| format!("Some({})", quoted(part)));
        differing.map(|name| digest(&format!("{name}={}", stored(parts.get(name))))).collect()
    }

    /// The attributes in which `found` differs from `prior`, each with whether it has only gained members.
    pub fn changed_attributes<'o>(
        &'o self,
        prior: &'o Object,
        found: &'o Object,
    ) -> impl Iterator<Item = (&'static str, bool)> {
        self.block.attributes.iter().filter_map(|attribute| {
            let had = prior.value(attribute.name);
            let has = found.value(attribute.name);
            let [had, has] =
                (!has.is_null() && had != has).then(|| [had, has].map(|value| attribute.parts(value, self.realm)))?;
            (had != has).then(|| (attribute.name, had.iter().all(|(name, part)| has.get(name) == Some(part))))
        })
    }
}

impl Written {
    pub fn of(private: &Private) -> Self {
        private.get(KEY).unwrap_or_default()
    }

    /// For how much longer the service may not know of our last write.
    pub fn unsettled_for(&self, window: Duration) -> Duration {
        left(self.at, window)
    }

    /// Notes in private data each value that `apply` has replaced. `earlier` is the state before it, or `None` if there
    /// was no object.
    pub fn note(apply: &mut Apply, lens: Lens<'_>, earlier: Option<&Object>, was_absent: bool, succeeded: bool) {
        let Some(result) = apply.outcome(succeeded) else { return };
        let mut replaced = Self::of(&apply.private).replaced;
        replaced.retain(|_, at| !left(*at, lens.window).is_zero());
        replaced.extend(was_absent.then(|| (ABSENT.to_owned(), now())));
        for attribute in &lens.block.attributes {
            let name = attribute.name;
            // What is added to a new object in a second step was empty in between.
            let empty = (was_absent && apply.history(name).next().is_some()).then_some(&Value::Null);
            for value in earlier.map(|earlier| earlier.value(name)).into_iter().chain(empty).chain(apply.history(name))
            {
                replaced.extend(
                    lens.differing_parts(attribute, value, result.value(name)).into_iter().map(|part| (part, now())),
                );
            }
        }
        apply.private.set(KEY, &Self { at: now(), replaced });
    }

    /// For how much longer `found` could be an answer from before our writes. Zero if it can be believed.
    pub fn doubt(&self, lens: Lens<'_>, prior: &Object, found: Option<&Object>) -> Duration {
        if self.unsettled_for(lens.window).is_zero() {
            return Duration::ZERO;
        }
        let parts = found.map_or(vec![ABSENT.to_owned()], |found| {
            let reported = lens.block.attributes.iter().filter(|attribute| !found.value(attribute.name).is_null());
            reported
                .flat_map(|attribute| {
                    lens.differing_parts(attribute, found.value(attribute.name), prior.value(attribute.name))
                })
                .collect()
        });
        parts
            .iter()
            .filter_map(|part| self.replaced.get(part))
            .map(|at| left(*at, lens.window))
            .max()
            .unwrap_or_default()
    }
}
