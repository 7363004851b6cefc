//! The paths to administrator of both estates. Each search runs when it is first needed.

use std::cell::OnceCell;

use steadyiam_catalog::ObjectId;

use crate::estate::Estate;
use crate::paths::{OutlineCache, Path, Paths};
use crate::rules::Assume;

/// The indexes of the two moments in a pair.
pub(super) const OLD: usize = 0;
pub(super) const NEW: usize = 1;

pub(super) struct Escalation<'e> {
    /// Before and after.
    estates: [&'e Estate; 2],
    survey: &'e OutlineCache,
    sure: [OnceCell<Paths<'e>>; 2],
    possible: [OnceCell<Option<Paths<'e>>>; 2],
}

impl<'e> Escalation<'e> {
    pub(super) fn new(estates: [&'e Estate; 2], survey: &'e OutlineCache) -> Self {
        Self { estates, survey, sure: Default::default(), possible: Default::default() }
    }

    pub(super) fn sure(&self, at: usize) -> &Paths<'e> {
        self.sure[at].get_or_init(|| Paths::of(self.estates[at], self.survey, Assume::Neutral))
    }

    /// The paths that may exist, with every unknown at its widest. `None` if nothing is unknown.
    pub(super) fn possible(&self, at: usize) -> Option<&Paths<'e>> {
        let widest = || self.sure(at).has_doubt().then(|| Paths::of(self.estates[at], self.survey, Assume::Widest));
        self.possible[at].get_or_init(widest).as_ref()
    }

    fn old_id<'a>(&'a self, id: &'a ObjectId) -> &'a ObjectId {
        self.estates[NEW].renamed.get(id).unwrap_or(id)
    }

    /// For a principal with no path, the description of a role-passing step for which it newly holds half the actions.
    pub(super) fn new_half(&self, id: &ObjectId) -> Option<String> {
        let mut halves = if self.sure(NEW).accounts(id).is_empty() { self.sure(NEW).halves(id) } else { return None };
        let had = (!halves.is_empty()).then(|| self.sure(OLD).halves(self.old_id(id)))?;
        halves.retain(|half, _| !had.contains_key(half));
        halves.into_values().next()
    }

    /// For a principal with no path, why it is latent, if it was not before.
    pub(super) fn newly_latent(&self, id: &ObjectId) -> Option<String> {
        let why = self.sure(NEW).accounts(id).is_empty().then(|| self.sure(NEW).latent(id))??;
        self.sure(OLD).latent(self.old_id(id)).is_none().then_some(why)
    }

    /// The principal's shortest path to an account that it had no path to before. `paths` gives either estate's paths.
    fn newest<'a>(&'a self, id: &ObjectId, paths: impl Fn(usize) -> &'a Paths<'e>) -> Option<Path> {
        let is_new = |account: &str| paths(OLD).accounts(self.old_id(id)).iter().all(|(_, had)| *had != account);
        let (_, account) =
            paths(NEW).accounts(id).into_iter().find(|(steps, account)| *steps > 0 && is_new(account))?;
        paths(NEW).path(id, account)
    }

    pub(super) fn new_path(&self, id: &ObjectId) -> Option<Path> {
        self.newest(id, |at| self.sure(at))
    }

    /// A new path that rests on something that is not known.
    pub(super) fn new_doubtful_path(&self, id: &ObjectId) -> Option<Path> {
        self.possible(NEW)?;
        let path = self.newest(id, |at| self.possible(at).unwrap_or_else(|| self.sure(at)))?;
        self.sure(NEW).accounts(id).iter().all(|(_, account)| *account != path.account).then_some(path)
    }

    /// Whether the principal with this ARN is in view, and is or can become an administrator after the plan.
    pub(super) fn has_path(&self, arn: &str) -> bool {
        self.estates[NEW].id_of(arn).is_some_and(|id| !self.sure(NEW).accounts(id).is_empty())
    }
}
