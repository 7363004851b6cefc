//! Findings on a change to a principal's own tags, name or path, which conditions can test.
//!
//! One search cannot give a key both its old and its new value. So a finding here has no example, and only names a
//! policy that tests the changed key.

use steadyiam_policy::access::layered::fits;

use super::Review;
use crate::document::HeldPolicy;
use crate::review::comparison::NEW;
use crate::review::finding::{Finding, Kind, Severity};

impl Review<'_, '_> {
    pub(super) fn changed_identity(&self) -> Option<Finding> {
        let tags = Vec::from_iter(self.changed_tags().into_iter().map(|key| format!("aws:PrincipalTag/{key}")));
        let names = self.changed_arn().into_iter().flat_map(|[old, new]| {
            [("aws:principalarn", [&old.arn, &new.arn]), ("aws:username", [&old.name, &new.name])]
        });
        let names = Vec::from_iter(names);
        if tags.is_empty() && names.is_empty() {
            return None;
        }
        let tells_apart = |held: &&HeldPolicy| {
            let differs = |(key, [old, new]): &(&str, [&String; 2])| {
                held.document.values_of(key).iter().any(|pattern| fits(pattern, old) != fits(pattern, new))
            };
            tags.iter().any(|key| held.document.mentions(key)) || names.iter().any(differs)
        };
        let (held, controls) = (self.held(NEW), self.controls(NEW));
        let testing = Vec::from_iter(
            held.iter().chain(&controls).chain(self.context.conditional.iter().copied()).filter(tells_apart),
        );
        let what = if tags.is_empty() { "a changed name or path" } else { "a changed tag" };
        let finding = match testing.iter().find(|held| held.document.read().is_ok_and(|read| read.denies)) {
            Some(held) => Finding::unknown(what, &format!("{} tests it, and has a Deny", held.label)),
            None => Finding::new(
                Severity::Medium,
                Kind::Gain,
                format!("may gain access by {what}, which {} tests", testing.first()?.label),
            ),
        };
        Some(Finding { origins: Vec::from_iter(self.latest().origin.clone()), ..finding })
    }
}
