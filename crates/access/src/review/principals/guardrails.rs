//! Findings on what holds a principal back: a weaker Deny, a wider or removed boundary, and a dropped need for MFA.

use steadyiam_policy::access::layered::{Given, Term};
use steadyiam_policy::access::{Answer, Callers};

use super::Review;
use crate::document::{Safeguard, beyond, documents};
use crate::review::comparison::{NEW, OLD, lacking};
use crate::review::finding::{Finding, Kind, Severity};
use crate::rules::{Reading, Side, always_allowed};

impl Review<'_, '_> {
    pub(super) fn guardrail(&self) -> Option<Finding> {
        let [old, new] = [OLD, NEW].map(|at| self.held(at));
        let went = beyond(&old, &new);
        let [had, has] = self.lists(|one| &one.boundary);
        let is_rebounded = !had.is_empty() && documents(had) != documents(has);
        if !is_rebounded && !went.iter().any(|held| held.document.read().is_ok_and(|read| read.denies)) {
            return None;
        }
        let lifted = Finding::new(Severity::High, Kind::Guardrail, "will no longer have a boundary");
        let before = Side::of(self.pair[OLD].as_deref()?, &[], Reading::PLAIN);
        let term = self.side(NEW, Reading::PLAIN)?.lifted_from(before) & !always_allowed();
        let request = match self.comparison.ask(&term, &self.given, Callers::All, &went) {
            Answer::No => {
                return (has.is_empty() && had.iter().any(|held| held.document.read().is_err())).then_some(lifted);
            }
            Answer::Unknown(why) => return Some(Finding::unknown("a change to a Deny or a boundary", &why)),
            Answer::Yes(request) => request,
        };
        let gained = Some(self.difference(NEW, term, &went)).filter(|answer| answer.witness().is_some());
        let example = gained.unwrap_or_else(|| self.difference_by_grant(NEW, Term::ALWAYS)).witness().cloned();
        let request = example.clone().unwrap_or(*request);
        let by_deny =
            self.lists(|one| &one.identity)[OLD].iter().flat_map(|held| held.cite(&request)).any(|cited| !cited.allows);
        let finding = match (by_deny || !is_rebounded, has.is_empty()) {
            (true, _) => Finding::new(Severity::High, Kind::Guardrail, "will be under a weaker Deny"),
            (false, true) => lifted,
            (false, false) => Finding::new(Severity::High, Kind::Guardrail, "will have a wider boundary"),
        };
        Some(Finding { example, unbarred: Some(request), ..finding })
    }

    pub(super) fn second_factor(&self) -> Option<Finding> {
        let [old, new] = [OLD, NEW].map(|at| self.held(at));
        old.iter().find(|held| held.document.without(Safeguard::SecondFactor).is_some())?;
        let had_with_it = self.allowed(OLD, Reading::without(Safeguard::SecondFactor));
        let term = self.allowed(NEW, Reading::PLAIN) & !self.allowed(OLD, Reading::PLAIN) & had_with_it;
        let ask =
            |given: Given| self.comparison.ask(&term, &given, Callers::All, &beyond(&new, &old)).witness().cloned();
        let request = lacking(Safeguard::SecondFactor, &self.given).into_iter().find_map(ask)?;
        Some(Finding::new(Severity::High, Kind::Guardrail, "will no longer need MFA").showing(&request))
    }
}
