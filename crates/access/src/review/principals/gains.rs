//! What a principal gains and loses, short of becoming an administrator.

use std::collections::BTreeSet;
use std::rc::Rc;

use steadyiam_catalog::is_stand_in_account;
use steadyiam_policy::Arn;
use steadyiam_policy::access::Answer;
use steadyiam_policy::access::layered::{Naming, Term};

use super::Review;
use crate::document::{HeldPolicy, beyond, documents};
use crate::powers::{Powers, unnamed_action};
use crate::review::comparison::{NEW, OLD};
use crate::review::finding::{Finding, Kind, Severity};
use crate::rules::Reading;

impl Review<'_, '_> {
    /// A finding on the services that the principal newly has whole, and the requests that this finding covers.
    pub(super) fn whole_services(
        &self,
        new: &Powers<'_>,
        old: Option<&Powers<'_>>,
    ) -> (Option<Finding>, Term<'static>) {
        let (services, requests): (Vec<_>, Vec<_>) = new.whole_services_beyond(old).into_iter().unzip();
        if services.is_empty() {
            return (None, Term::NEVER);
        }
        let is_secret = self.held(NEW).iter().any(|held| held.document.is_sensitive.get());
        let named = Vec::from_iter(services.iter().flatten().map(|service| format!("{service}:*")));
        let (what, covered) = match services.contains(&None) {
            true => ("the actions of nearly every service".to_owned(), Term::ALWAYS),
            false if is_secret => ("all of a service's actions".to_owned(), Term::Actions(named)),
            false => (named.join(", "), Term::Actions(named)),
        };
        let example = self.difference(NEW, Term::Any(requests), &[]).witness().cloned();
        (
            Some(Finding {
                example,
                ..Finding::new(Severity::High, Kind::Gain, format!("will have {what} on every resource"))
            }),
            covered,
        )
    }

    /// A finding for a principal that is an administrator already, but under conditions that the plan loosens, such as
    /// a source address or a date. It comes with the requests that it covers.
    pub(super) fn loosened_administrator(&self) -> (Option<Finding>, Term<'static>) {
        let Answer::Yes(request) = self.difference(NEW, unnamed_action(self.latest()), &[]) else {
            return (None, Term::NEVER);
        };
        let finding =
            Finding::new(Severity::High, Kind::Guardrail, "will have administrator access under looser conditions");
        (Some(finding.showing(&request)), Term::ALWAYS)
    }

    /// A finding for each new policy that grants something beyond `shown` and the examples of the `graver` findings.
    pub(super) fn gains(&self, shown: &Term<'static>, graver: &[Finding]) -> Vec<Finding> {
        let [old, new] = self.lists(|one| &one.identity);
        let reported = graver.iter().filter(|finding| {
            finding.kind == Kind::Path || (finding.kind == Kind::Guardrail && finding.unbarred.is_none())
        });
        let reported =
            Term::Actions(reported.filter_map(|finding| Some(finding.example.as_ref()?.action.clone())).collect());
        let gain = |held: &HeldPolicy| {
            let within = Reading::PLAIN.grants([held], Naming::Any) & !shown.clone() & !reported.clone();
            let finding = match self.difference(NEW, within.clone(), &[held]) {
                Answer::No => return None,
                Answer::Yes(request) => Finding {
                    names_action: true,
                    actions: self.new_actions(within),
                    ..Finding::new(Severity::Medium, Kind::Gain, "will gain access").showing(&request)
                },
                Answer::Unknown(why) => Finding::unknown("a change to a policy", &why),
            };
            Some(Finding { about: Some(Rc::as_ptr(&held.document)), ..finding })
        };
        beyond(new, old)
            .into_iter()
            .filter(|held| held.document.read().is_ok_and(|read| read.allows))
            .filter_map(gain)
            .collect()
    }

    /// A note for a gain by a role whose trust names other accounts than its own and the trusted ones.
    pub(super) fn note_on_trust(&self) -> Option<String> {
        let role = self.latest();
        let trust = self.comparison.estates[NEW].resources.get(&role.arn)?.policies.iter();
        let named = trust.filter(|held| !held.document.is_sensitive.get()).flat_map(|held| held.document.names());
        let accounts = named.map(|name| Arn::parse(name).map_or(name, |arn| arn.account));
        let is_foreign = |account: &&str| {
            *account != role.account() && !self.comparison.rulebook.trusted_accounts.iter().any(|one| one == account)
        };
        let is_id = |account: &&str| account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
        let foreign = Vec::from_iter(BTreeSet::from_iter(accounts.filter(is_id).filter(is_foreign)));
        (!foreign.is_empty() && !is_stand_in_account(role.account()))
            .then(|| format!("The trust of {} names another account: {}.", role.label, foreign.join(", ")))
    }

    pub(super) fn loss(&self) -> Option<Finding> {
        self.pair[OLD].as_ref()?;
        let [old, new] = [OLD, NEW].map(|at| self.held(at));
        let (came, went) = (beyond(&new, &old), beyond(&old, &new));
        let [had, has] = self.lists(|one| &one.boundary);
        let is_limited = documents(had) != documents(has)
            || came.iter().any(|held| held.document.read().is_ok_and(|read| read.denies));
        let lost = Finding::new(Severity::Low, Kind::Loss, "will lose access");
        let answer = match is_limited || !went.is_empty() {
            true => self.difference(OLD, Term::ALWAYS, &came),
            false => Answer::No,
        };
        match if answer == Answer::No && is_limited { self.difference_by_grant(OLD, Term::ALWAYS) } else { answer } {
            Answer::Yes(request) => Some(Finding { names_action: true, ..lost.showing(&request) }),
            _ => (self.pair[NEW].is_none() && went.iter().any(|held| held.document.read().is_err())).then_some(lost),
        }
    }
}
