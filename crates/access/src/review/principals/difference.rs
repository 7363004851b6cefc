//! The search for a request of one principal that is allowed at one moment and denied at the other.

use steadyiam_policy::access::layered::{Action, Term, find_actions};
use steadyiam_policy::access::{Answer, Callers, Request};

use super::{MOST_RESOURCES, Review};
use crate::document::HeldPolicy;
use crate::estate::PrincipalKind;
use crate::review::comparison::NEW;
use crate::rules::{Reading, Target, always_allowed};

impl Review<'_, '_> {
    /// The requests that the principal's own policies allow at `to`, and not at the other moment.
    fn own_difference(&self, to: usize) -> Term<'_> {
        self.allowed(to, Reading::PLAIN) & !self.allowed(1 - to, Reading::PLAIN) & !always_allowed()
    }

    /// The actions in `within` that the principal's own policies newly allow on some resource. Empty if the search
    /// cannot list them all.
    pub(super) fn new_actions<'a>(&'a self, within: Term<'a>) -> Vec<&'static Action> {
        find_actions(&(within & self.own_difference(NEW)), &self.given, Callers::All).unwrap_or_default()
    }

    /// A request in `within` that is allowed at `to`, and not at the other moment. If one lands on a resource in view,
    /// that resource's policy must agree; otherwise the search goes on without that resource.
    pub(super) fn difference<'a>(&'a self, to: usize, within: Term<'a>, changed: &[&HeldPolicy]) -> Answer {
        let term = within.clone() & self.own_difference(to);
        let mut settled = Vec::new();
        while settled.len() < MOST_RESOURCES {
            let answer =
                self.comparison.ask(&(term.clone() & !Term::Any(settled.clone())), &self.given, Callers::All, changed);
            let is_caller = self.latest().kind == PrincipalKind::Caller && !self.latest().is_minio();
            let in_view = |request: &Request| {
                [to, 1 - to].into_iter().find_map(|at| {
                    Some((at, self.comparison.estates[at].resource_at(&request.action, &request.resource)?))
                })
            };
            let Some((at, (key, resource))) = answer.witness().filter(|_| is_caller).and_then(in_view) else {
                return answer;
            };
            self.met_resource.set(true);
            match self.comparison.difference(self.pair, key, to, within.clone()) {
                Answer::No => settled.push(Target::of(resource, self.comparison.estates[at]).scope()),
                found => return found,
            }
        }
        Answer::Unknown(format!("it turns on more than {MOST_RESOURCES} resources"))
    }

    /// A request that only a resource's policy grants, and that the principal's Denies or boundary stop at the other
    /// moment but not at `to`.
    pub(super) fn difference_by_grant(&self, to: usize, within: Term<'_>) -> Answer {
        let keys =
            [self.latest().arn.as_str(), "*"].into_iter().filter_map(|name| self.context.naming.get(name)).flatten();
        let mut answers = keys
            .filter(|_| self.latest().kind == PrincipalKind::Caller && !self.latest().is_minio())
            .take(MOST_RESOURCES)
            .map(|key| {
                self.met_resource.set(true);
                self.comparison.difference(self.pair, key, to, within.clone())
            });
        answers.find(|answer| answer.witness().is_some()).unwrap_or(Answer::No)
    }
}
