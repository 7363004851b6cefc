//! A new path of one principal to administrator access.

use steadyiam_catalog::ObjectId;
use steadyiam_policy::access::Request;
use steadyiam_policy::access::layered::Term;

use super::Review;
use crate::estate::PrincipalKind;
use crate::paths::{Path, PathStep};
use crate::review::comparison::NEW;
use crate::review::finding::{Finding, Kind, Severity, changes};

impl Review<'_, '_> {
    /// A finding on a new or possible path. The principal itself need not change: a trust policy, or a target's new
    /// policy, can open a path.
    pub(super) fn path(&self, id: &ObjectId) -> Option<Finding> {
        let (escalation, principal) = (&self.comparison.escalation, self.pair[NEW].as_deref()?);
        if principal.is_minio() || (principal.kind != PrincipalKind::Caller && !self.has_own_change()) {
            return None;
        }
        if let Some(path) = escalation.new_path(id) {
            return Some(self.certain(path));
        }
        let unknown = |predicate: String| Finding::new(Severity::Unknown, Kind::Unknown, predicate);
        // A new policy of its own that cannot be read is a finding already.
        let is_opened = |path: &Path| {
            let is_changed =
                self.has_own_change() || path.openings.iter().any(|one| changes(one, self.comparison.moment));
            is_changed && !self.gets_unreadable()
        };
        match escalation.new_doubtful_path(id).filter(is_opened) {
            Some(path) => {
                let how = if path.is_sensitive { "take a step" } else { &path.steps[0].words };
                let predicate =
                    format!("may be able to {how}, and so get administrator access, but {}", path.why_unknown());
                Some(Finding { origins: path.origins, ..unknown(predicate) })
            }
            None if self.has_own_change() => {
                let by_half = || {
                    let (held, why) =
                        principal.identity.iter().find_map(|held| Some((held, held.document.read().err()?)))?;
                    let step = (!self.gets_unreadable()).then(|| escalation.new_half(id))??;
                    let is_secret = principal.policies().any(|held| held.document.is_sensitive.get());
                    let how = if is_secret { "take a step" } else { &step };
                    Some(format!(
                        "may be able to {how}, and so get administrator access, but {} is not evaluated: {why}",
                        held.label
                    ))
                };
                let unfinished = || {
                    Some(format!(
                        "may get a path to administrator access, but {}",
                        escalation.sure(NEW).unfinished(id)?
                    ))
                };
                by_half().or_else(unfinished).map(unknown)
            }
            None => None,
        }
    }

    /// A note for a gain of a step's actions that makes no path with the targets in view.
    pub(super) fn note_on_latent(&self, id: &ObjectId) -> Option<String> {
        let why = self.comparison.escalation.newly_latent(id)?;
        Some(format!("{why} With the account's other stacks in --with, this may be a path."))
    }

    fn certain(&self, path: Path) -> Finding {
        let finding = |predicate: String| Finding {
            origins: path.origins.clone(),
            ..Finding::new(Severity::Critical, Kind::Path, predicate)
        };
        if path.is_sensitive {
            return Finding { is_sensitive: true, ..finding("will have a path to administrator access".to_owned()) };
        }
        let (first, is_own) = (&path.steps[0], path.account == self.latest().account());
        let place = if is_own { String::new() } else { format!(" to account {}", path.account) };
        let steps = if path.length == 1 { String::new() } else { format!(" in {} steps", path.length) };
        Finding {
            resources: vec![if first.is_edit { first.resource.clone() } else { first.to.arn.clone() }],
            example: self.newly_allowed(first),
            path: Some(path.clone()),
            ..finding(format!("will be able to {}, and so get administrator access{place}{steps}", first.words))
        }
    }

    /// One of the step's requests that was denied before.
    fn newly_allowed(&self, step: &PathStep) -> Option<Request> {
        let of = |action: &str| Term::Actions(vec![action.to_owned()]);
        if step.actions == ["sts:AssumeRole"] {
            return self.comparison.difference(self.pair, &step.to.arn, NEW, of(step.actions[0])).witness().cloned();
        }
        let on_target = of(step.actions[0]) & Term::ResourceTypes(vec![step.resource.clone()]);
        let mut all = [on_target].into_iter().chain(step.actions[1..].iter().map(|action| of(action)));
        all.find_map(|within| self.difference(NEW, within, &[]).witness().cloned())
    }
}
