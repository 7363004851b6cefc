//! Solves one dimension of a request alone: finds values that pass some tests and fail others.
//!
//! Finding none is always a proof. A solution can be wrong where a pattern has a variable, or one key is tested as two
//! types. Replaying the request finds that out.

mod ordered;
mod texts;

use std::mem::discriminant;

use super::glob::{Budget, Spent};
use super::model::{Dimension, Matcher, Model, Test, Texts};
use super::principals::{ANONYMOUS, Who};
use crate::Service;
pub(super) use texts::COMMON_ACTIONS;

/// A matcher, and whether a value must match it or must not.
pub(super) type Demand<'m> = (&'m Matcher, bool);

pub(super) struct Solver<'m> {
    pub(super) model: &'m Model<'m>,
    pub(super) budget: Budget,
}

fn meets(demands: &[Demand<'_>], value: &str) -> bool {
    demands.iter().all(|(matcher, wanted)| matcher.matches(value) == *wanted)
}

/// Sorts the tests' demands into those on every value of a key, and those that some value must meet.
fn demands<'a, 'm: 'a>(tests: impl Iterator<Item = &'a (&'m Test, bool)>) -> [Vec<Demand<'m>>; 2] {
    let mut demands = [Vec::new(), Vec::new()];
    for (test, wanted) in tests {
        let holds = *wanted != test.negated;
        demands[usize::from(test.of_all != holds)].push((&test.matcher, holds != test.inverted));
    }
    demands
}

impl Solver<'_> {
    /// Values that give each test its wanted result. An empty list means that the key is absent. `action` is the
    /// request's action, so that the values can be made to look like those of a real request for it.
    pub(super) fn dimension(
        &mut self,
        dimension: &Dimension,
        tests: &[(&Test, bool)],
        action: &str,
    ) -> Result<Option<Vec<String>>, Spent> {
        self.budget.spend(1)?;
        let passes = |values: &[String]| tests.iter().all(|(test, wanted)| test.passes(values) == *wanted);
        let name = match dimension {
            // Tests that are not understood are independent of each other, and the search never assumes one both ways.
            Dimension::Free(_) => return Ok(Some(Vec::new())),
            Dimension::Key(name) => Some(name),
            _ => None,
        };
        let given = self.model.compiler.given;
        let principal = given.principal.as_ref().filter(|_| *dimension == Dimension::Principal);
        if let Some(fixed) = principal.map(std::slice::from_ref).or(name.and_then(|name| given.values(name))) {
            let may_pass = tests.iter().all(|(test, wanted)| test.has_variable() || test.passes(fixed) == *wanted);
            return Ok(may_pass.then(|| fixed.to_vec()));
        }
        if let Some(pinned) = name
            .filter(|name| self.model.variables.contains(name))
            .and_then(|name| Some(self.model.pinned.as_ref()?.get(name)))
        {
            return Ok(Some(pinned.cloned().unwrap_or_default()).filter(|values| passes(values)));
        }
        if name.is_some() && passes(&[]) {
            return Ok(Some(Vec::new()));
        }
        let one = self.value(dimension, &demands(tests.iter()).concat(), action)?;
        if one.is_some()
            || name.is_none_or(|name| !self.model.sets.contains(name))
            || tests.iter().any(|(test, wanted)| test.needs_one && *wanted)
        {
            return Ok(one.map(|value| vec![value]));
        }
        self.several(dimension, demands(tests.iter().filter(|(test, _)| !test.needs_one)), action)
    }

    /// At least two values, so that every test that needs a single value fails.
    fn several(
        &mut self,
        dimension: &Dimension,
        [of_every, of_some]: [Vec<Demand<'_>>; 2],
        action: &str,
    ) -> Result<Option<Vec<String>>, Spent> {
        let mut members = Vec::new();
        for demand in of_some {
            let Some(member) = self.value(dimension, &[&of_every[..], &[demand]].concat(), action)? else {
                return Ok(None);
            };
            members.extend((!members.contains(&member)).then_some(member));
        }
        while members.len() < 2 {
            let mut taken = Texts::default();
            members.iter().for_each(|member| taken.add_literal(member.clone()));
            let taken = Matcher::Texts(taken);
            let Some(member) = self.value(dimension, &[&of_every[..], &[(&taken, false)]].concat(), action)? else {
                return Ok(None);
            };
            members.push(member);
        }
        Ok(Some(members))
    }

    fn value(&mut self, dimension: &Dimension, demands: &[Demand<'_>], action: &str) -> Result<Option<String>, Spent> {
        if demands.iter().any(|(matcher, wanted)| matches!(matcher, Matcher::Anything) && !wanted) {
            return Ok(None);
        }
        let mut groups: Vec<Vec<Demand<'_>>> = Vec::new();
        for demand in demands.iter().filter(|(matcher, _)| !matches!(matcher, Matcher::Anything)) {
            match groups.iter_mut().find(|group| discriminant(group[0].0) == discriminant(demand.0)) {
                Some(group) => group.push(*demand),
                None => groups.push(vec![*demand]),
            }
        }
        if groups.is_empty() {
            return if *dimension == Dimension::Principal {
                self.principal(&[])
            } else {
                self.text(dimension, &[], action)
            };
        }
        let (mut found, is_mixed) = (Vec::new(), groups.len() > 1);
        for group in &groups {
            let first = |candidates: Vec<String>| {
                candidates
                    .iter()
                    .find(|value| meets(demands, value))
                    .or(candidates.iter().find(|value| meets(group, value)))
                    .cloned()
            };
            let value = match group[0].0 {
                Matcher::Texts(_) => self.text(dimension, group, action)?,
                Matcher::Principals(_) => self.principal(group)?,
                Matcher::Flags(_) => first(vec!["true".to_owned(), "false".to_owned()]),
                _ => first(ordered::candidates(group)),
            };
            // A value of another type fails every test of this type, and failing may be all that is asked.
            match value {
                None if is_mixed && group.iter().all(|(_, wanted)| !wanted) => {}
                None => return Ok(None),
                Some(value) => found.push(value),
            }
        }
        found.sort_by_key(|value| !meets(demands, value));
        Ok(found.into_iter().next().or(Some("example".to_owned())))
    }

    /// A principal that meets the demands. Few need trying, since any principal acts like a named one, a new one in a
    /// named account, or a stranger.
    fn principal(&mut self, demands: &[Demand<'_>]) -> Result<Option<String>, Spent> {
        let lists = demands
            .iter()
            .filter_map(|(matcher, _)| if let Matcher::Principals(listed) = matcher { Some(listed) } else { None });
        self.budget.spend(lists.clone().map(|list| list.listed.len()).sum::<usize>() / 4)?;
        let anonymous = (self.model.service() != Service::Trust).then(|| ANONYMOUS.to_owned());
        if self.model.compiler.is_minio() {
            return Ok(anonymous.filter(|name| meets(demands, name)));
        }
        let new_in = |account: &str| {
            let mut arns = (0..).map(|n| format!("arn:aws:iam::{account}:role/example{}", "2".repeat(n)));
            arns.find(|arn| !lists.clone().any(|list| list.names(arn)))
        };
        let mut strangers = (0..).map(|n| (999_988_887_777_u64 - n).to_string());
        let stranger = strangers.find(|account| !lists.clone().any(|list| list.has_account(account)));
        let listed = lists.clone().flat_map(|list| &list.listed).filter_map(|who| match who {
            Who::Account(account) => new_in(account),
            Who::Named(name) => Some(name.clone()),
            Who::Anyone | Who::AnyOfAws => None,
        });
        let known = anonymous.into_iter().chain(stranger.and_then(|account| new_in(&account))).chain(listed);
        Ok(known.chain(["example.amazonaws.com".to_owned()]).find(|name| meets(demands, name)))
    }
}
