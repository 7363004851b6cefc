//! Whether to retry a write of statements that the service has refused, and how to explain the refusal.

use steadyiam_plugin::locked;
use steadyiam_terraform::Diagnostic;

use super::{Commit, by_sid};
use crate::Write;
use crate::principals::unique_ids;
use crate::settle::{Failure, GaveUp, Wait};

impl Commit<'_> {
    fn last_write<T>(&self, using: impl FnOnce(Write<'_>) -> T) -> T {
        let sent = locked(&self.progress).sent.clone().flatten();
        using(
            sent.as_deref()
                .filter(|text| Some(*text) != self.default.as_deref())
                .map_or(Write::Reset(self.default.as_deref()), Write::Put),
        )
    }

    /// The statements that name a deleted principal, for which services refuse the whole policy.
    fn with_dead_principals(&self) -> Vec<String> {
        let others = by_sid(locked(&self.progress).sent.clone().flatten().as_deref()).into_iter();
        others.filter(|(_, text)| !unique_ids(text).is_empty()).map(|(sid, _)| format!("{sid:?}")).collect()
    }

    pub(super) fn retry_rule(&self, failure: &Failure) -> Option<Wait> {
        let wait = self.last_write(|write| self.reader.store.retry_rule(write, failure))?;
        Some(if self.with_dead_principals().is_empty() {
            wait
        } else {
            Wait { limit: self.reader.steady_for(), ..wait }
        })
    }

    pub(super) fn explain(&self, gave_up: GaveUp) -> Diagnostic {
        locked(&self.progress).may_have_written |= gave_up.in_doubt;
        let mut error = self.last_write(|write| self.reader.store.explain(write, gave_up));
        if let sids @ [_, ..] = &self.with_dead_principals()[..] {
            error.detail += &format!(
                "\n\nThe statements {} name a deleted principal, by an id such as AROA..., and are sent along. Have their owner correct or remove them.",
                sids.join(", ")
            );
        }
        error
    }
}
