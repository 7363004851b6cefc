//! The team's rules that one principal newly breaks.

use steadyiam_policy::access::layered::Term;
use steadyiam_policy::access::{Answer, Callers};

use super::Review;
use crate::document::beyond;
use crate::review::comparison::{NEW, OLD};
use crate::review::finding::Finding;
use crate::rulebook::Rule;
use crate::rules::{Assume, Reading};

impl Review<'_, '_> {
    pub(super) fn broken_rules(&self) -> Vec<Finding> {
        let rules = self.comparison.rulebook.rules.iter().filter(|_| self.pair[NEW].is_some());
        rules.filter(|rule| !rule.excepts(&self.latest().arn)).filter_map(|rule| self.broken(rule)).collect()
    }

    fn allowed_only_at(&self, at: usize, within: Term<'static>) -> Answer {
        match self.difference(at, within.clone(), &[]) {
            Answer::No => self.difference_by_grant(at, within),
            answer => answer,
        }
    }

    fn broken(&self, rule: &Rule) -> Option<Finding> {
        let requests = || rule.requests(self.latest().is_minio());
        let mut answer = self.allowed_only_at(NEW, requests());
        if answer == Answer::No && (self.changed_arn().is_some() || !self.changed_tags().is_empty()) {
            // One search cannot give a key two values, so each moment is asked alone.
            let alone = |at: usize| {
                let pair = [OLD, NEW].map(|own| self.pair[own].clone().filter(|_| own == at));
                Review::of(self.comparison, &pair, self.context).allowed_only_at(at, requests())
            };
            let was_excepted = self.pair[OLD].as_ref().is_some_and(|old| rule.excepts(&old.arn));
            answer = if was_excepted || alone(OLD) == Answer::No { alone(NEW) } else { answer };
        }
        match answer {
            Answer::Yes(request) => {
                self.comparison.note_breach(rule, &self.latest().arn);
                Some(Finding::against(rule, "will have access").showing(&request))
            }
            Answer::Unknown(why) => Some(Finding::unproved(rule, &why)),
            Answer::No => {
                let [old, new] = self.lists(|one| &one.identity);
                let (held, why) =
                    beyond(new, old).into_iter().find_map(|held| Some((held, held.document.read().err()?)))?;
                let possible = self.allowed(NEW, Assume::Widest.reading()) & !self.allowed(OLD, Reading::PLAIN);
                let answer = self.comparison.ask(&(possible & requests()), &self.given, Callers::All, &[]);
                (answer != Answer::No).then(|| Finding::unproved(rule, why).caused_by([held]))
            }
        }
    }
}
