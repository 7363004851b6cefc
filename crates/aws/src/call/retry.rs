//! How long a refusal is waited out, by a service's rules and by what this run has just written.

use std::fmt::Display;
use std::time::Duration;

use steadyiam_converge::settle::{Failure, Wait};
use steadyiam_policy::Arn;
use tokio::time::Instant;

use super::{Call, Calls};

/// How long to wait for something that this process has just created, however short the window.
const AFTER_OUR_CREATE: Duration = Duration::from_secs(120);

/// A refusal that may pass with time.
pub(crate) struct RetryRule {
    /// The operations that it applies to: whole names, or prefixes if they end in an underscore. Empty for all.
    pub(crate) operations: &'static [&'static str],
    pub(crate) code: &'static str,
    /// Part of the message, where a permanent error has the same code.
    pub(crate) message: &'static str,
    pub(crate) awaited: &'static str,
    pub(crate) when: When,
}

/// When a refusal is waited out, and for how long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum When {
    /// Every time, for as long as stock waits.
    Always,
    /// For one window, since stock does not wait at all and the cause is probably a typo. Longer if the request names
    /// something new.
    Briefly,
    /// Only if this run has just created the object. Otherwise the refusal is the answer.
    JustCreated,
    /// Only if this run has just deleted an object of that name.
    JustDeleted,
    /// Only within the window of the resource's last write. See [`Calls::after_write`].
    JustWritten,
    /// The write was built on a revision that is no longer current, and the next attempt reads it again.
    AtAnotherRevision,
}

impl Calls {
    /// How long to wait out `failure`, by the first of `rules` that applies.
    pub(crate) fn wait_for<'r>(
        &self,
        rules: impl IntoIterator<Item = &'r RetryRule>,
        call: Call<'_>,
        failure: &Failure,
    ) -> Option<Wait> {
        let is_named =
            |name: &&str| call.operation == *name || (name.ends_with('_') && call.operation.starts_with(name));
        let applies = |row: &&RetryRule| {
            row.code == failure.code
                && failure.message.contains(row.message)
                && (row.operations.is_empty() || row.operations.iter().any(is_named))
        };
        let row = rules.into_iter().find(applies)?;
        let window = self.settle.window();
        let propagation = self.settle.propagation();
        let name = call.about.1;
        let limit = match row.when {
            When::Always if self.names_something_new(call) => Some(window.max(AFTER_OUR_CREATE)),
            When::Always => Some(propagation),
            When::Briefly if self.names_something_new(call) => Some(window.max(AFTER_OUR_CREATE)),
            When::Briefly | When::AtAnotherRevision => Some(window),
            When::JustCreated => self.recent.has(&call.about.0.to_string(), propagation).then_some(propagation),
            When::JustDeleted => self.recent.has(&deleted(name), window).then_some(propagation),
            When::JustWritten => self.settled_at.is_some_and(|at| Instant::now() < at).then_some(window),
        };
        limit.map(|limit| Wait { awaited: row.awaited, limit })
    }

    fn names_something_new(&self, call: Call<'_>) -> bool {
        let texts = call.names.iter().copied().chain([call.about.1]);
        texts.flat_map(|text| text.split('"')).any(|word| self.is_new(word))
    }

    /// Whether this run has just created what has this name or ARN.
    fn is_new(&self, name: &str) -> bool {
        self.recent.has(name, AFTER_OUR_CREATE) || self.new_arns.has(name, AFTER_OUR_CREATE)
    }

    pub(crate) fn note_new(&self, (about, name): (&dyn Display, &str), arn: &str) {
        [name, arn, &about.to_string()].iter().for_each(|key| self.recent.note(key));
        if Arn::parse(arn).is_some() {
            self.new_arns.note(arn);
        }
    }

    pub(crate) fn note_deleted(&self, (about, name): (&dyn Display, &str)) {
        self.recent.forget(&about.to_string());
        self.recent.note(&deleted(name));
    }
}

/// The key for a recent deletion. It has the bare name, since a policy is deleted by its ARN and created by its name.
fn deleted(name: &str) -> String {
    format!("deleted {}", name.rsplit('/').next().unwrap_or_default())
}
