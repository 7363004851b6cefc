//! What a principal gains and loses, short of becoming an administrator.

use std::rc::Rc;

use steadyiam_policy::access::layered::{Naming, Term};
use steadyiam_policy::access::{Answer, Callers};

use super::{MOST_RESOURCES, Review, documents};
use crate::document::{Held, beyond};
use crate::estate::{Nature, Role};
use crate::review::comparison::{NEW, OLD};
use crate::review::finding::{Finding, Kind, Severity};
use crate::review::standing::{Standing, unnamed_action};
use crate::rules::Reading;

impl Review<'_, '_> {
    /// With the requests that the finding covers.
    pub(super) fn whole_services(
        &self,
        new: &Standing<'_>,
        old: Option<&Standing<'_>>,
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
        let example = self.crossing(NEW, Term::Any(requests), &[]).witness().cloned();
        (
            Some(Finding {
                example,
                ..Finding::new(Severity::High, Kind::Gain, format!("will have {what} on every resource"))
            }),
            covered,
        )
    }

    /// For one that is an administrator already under some conditions, such as from an address or until a date.
    pub(super) fn unconditioned(&self) -> (Option<Finding>, Term<'static>) {
        let Answer::Yes(request) = self.crossing(NEW, unnamed_action(self.latest()), &[]) else {
            return (None, Term::NEVER);
        };
        let finding =
            Finding::new(Severity::High, Kind::Guardrail, "will have administrator access under looser conditions");
        (Some(finding.showing(&request)), Term::ALWAYS)
    }

    /// An administrator's role that it can newly assume.
    pub(super) fn path(&self) -> Option<Finding> {
        let [old, new] = self.lists(|one| &one.identity);
        let assuming = Term::Actions(vec!["sts:AssumeRole".to_owned()]);
        let may_assume = |held: &&Held| {
            held.document.read().is_ok_and(|read| !read.whole_services.is_empty()) || held.document.mentions("sts:")
        };
        beyond(new, old)
            .into_iter()
            .find(may_assume)
            .filter(|_| self.latest().role == Role::Caller && !self.latest().is_minio())?;
        self.comparison
            .ask(&(self.allowed(NEW, Reading::PLAIN) & assuming.clone()), &self.given, Callers::All, &[])
            .witness()?;
        let after = self.comparison.estates[NEW];
        let administrators = self.context.administrators.get_or_init(|| {
            let roles = after
                .resources
                .iter()
                .filter(|(key, role)| role.nature == Nature::Role && self.comparison.is_administrator(key));
            roles.map(|(key, _)| key.as_str()).collect()
        });
        self.met_resource.set(self.met_resource.get() || !administrators.is_empty());
        administrators.iter().take(MOST_RESOURCES).find_map(|key| {
            let request = self.comparison.crossing(self.pair, key, NEW, assuming.clone()).witness()?.clone();
            let predicate =
                format!("will be able to assume {}, which has administrator access", after.resources[*key].label);
            Some(
                Finding {
                    resources: vec![(*key).to_owned()],
                    ..Finding::new(Severity::Critical, Kind::Path, predicate)
                }
                .showing(&request),
            )
        })
    }

    /// One for each new policy that gives something outside `shown`, and that no graver finding is about.
    pub(super) fn gains(&self, shown: &Term<'static>, graver: &[Finding]) -> Vec<Finding> {
        let [old, new] = self.lists(|one| &one.identity);
        let told = graver.iter().filter(|finding| {
            finding.kind == Kind::Path || (finding.kind == Kind::Guardrail && finding.unbarred.is_none())
        });
        let told = Term::Actions(told.filter_map(|finding| Some(finding.example.as_ref()?.action.clone())).collect());
        let gain = |held: &Held| {
            let within = Reading::PLAIN.grants([held], Naming::Any) & !shown.clone() & !told.clone();
            let finding = match self.crossing(NEW, within.clone(), &[held]) {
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

    pub(super) fn loss(&self) -> Option<Finding> {
        self.pair[OLD].as_ref()?;
        let [old, new] = [OLD, NEW].map(|at| self.held(at));
        let (came, went) = (beyond(&new, &old), beyond(&old, &new));
        let [had, has] = self.lists(|one| &one.boundary);
        let is_limited = documents(had) != documents(has)
            || came.iter().any(|held| held.document.read().is_ok_and(|read| read.denies));
        let lost = Finding::new(Severity::Low, Kind::Loss, "will lose access");
        let answer = match is_limited || !went.is_empty() {
            true => self.crossing(OLD, Term::ALWAYS, &came),
            false => Answer::No,
        };
        match if answer == Answer::No && is_limited { self.crossing_by_grant(OLD) } else { answer } {
            Answer::Yes(request) => Some(Finding { names_action: true, ..lost.showing(&request) }),
            _ => (self.pair[NEW].is_none() && went.iter().any(|held| held.document.read().is_err())).then_some(lost),
        }
    }
}
