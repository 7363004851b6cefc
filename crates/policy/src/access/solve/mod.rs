//! One dimension alone: values that pass some tests and fail others.
//!
//! "None" is always a proof. A solution can be too hopeful, where a pattern has a variable or one key is tested as two
//! types, and the replay finds that out.

mod ordered;
mod texts;

use std::mem::discriminant;

use super::glob::{Budget, Spent};
use super::model::{ANONYMOUS, Dimension, Matcher, Model, Test, Who};
use crate::Service;
pub(super) use texts::COMMON_ACTIONS;

/// One value must be, or must not be, among those listed.
pub(super) type Demand<'m> = (&'m Matcher, bool);

pub(super) struct Solver<'m> {
    pub(super) model: &'m Model<'m>,
    pub(super) budget: Budget,
}

fn meets(demands: &[Demand<'_>], value: &str) -> bool {
    demands.iter().all(|(matcher, wanted)| matcher.matches(value) == *wanted)
}

impl Solver<'_> {
    /// The values, of which an absent key has none. `action` is the request's, to make the rest look like its own.
    pub(super) fn dimension(
        &mut self,
        dimension: &Dimension,
        tests: &[(&Test, bool)],
        action: &str,
    ) -> Result<Option<Vec<String>>, Spent> {
        self.budget.spend(1)?;
        let passes = |values: &[String]| tests.iter().all(|(test, wanted)| test.passes(values) == *wanted);
        let name = match dimension {
            // Such tests are independent of each other, and the search never assumes one both ways.
            Dimension::Free(_) => return Ok(Some(Vec::new())),
            Dimension::Key(name) => Some(name),
            _ => None,
        };
        if let Some(pinned) = name
            .filter(|name| self.model.variables.contains(name))
            .and_then(|name| Some(self.model.pinned.as_ref()?.get(name)))
        {
            return Ok(Some(pinned.cloned().unwrap_or_default()).filter(|values| passes(values)));
        }
        if name.is_some() && passes(&[]) {
            return Ok(Some(Vec::new()));
        }
        // Each test asks something of every value, or of at least one.
        let (mut of_every, mut of_some) = (Vec::new(), Vec::new());
        for (test, wanted) in tests {
            let holds = *wanted != test.negated;
            if test.of_all == holds { &mut of_every } else { &mut of_some }
                .push((&test.matcher, holds != test.inverted));
        }
        let one = self.value(dimension, &[of_every.clone(), of_some.clone()].concat(), action)?;
        if one.is_some() || of_some.len() < 2 || name.is_none_or(|name| !self.model.sets.contains(name)) {
            return Ok(one.map(|value| vec![value]));
        }
        let mut members = Vec::new();
        for demand in of_some {
            let Some(member) = self.value(dimension, &[of_every.clone(), vec![demand]].concat(), action)? else {
                return Ok(None);
            };
            members.extend((!members.contains(&member)).then_some(member));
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
                Ok(self.principal(&[]))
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
                Matcher::Principals(_) => self.principal(group),
                Matcher::Flags(_) => first(vec!["true".to_owned(), "false".to_owned()]),
                _ => first(ordered::candidates(group)),
            };
            // A value of another type fails every test of this one, which may be all that is asked.
            match value {
                None if is_mixed && group.iter().all(|(_, wanted)| !wanted) => {}
                None => return Ok(None),
                Some(value) => found.push(value),
            }
        }
        found.sort_by_key(|value| !meets(demands, value));
        Ok(found.into_iter().next().or(Some("example".to_owned())))
    }

    /// Every principal is alike to one of those that are named, a new one in a named account, or a stranger.
    fn principal(&self, demands: &[Demand<'_>]) -> Option<String> {
        let listed = demands
            .iter()
            .filter_map(|(matcher, _)| if let Matcher::Principals(listed) = matcher { Some(listed) } else { None })
            .flatten();
        let mut names: Vec<String> =
            Vec::from_iter((self.model.service() != Service::Trust).then(|| ANONYMOUS.to_owned()));
        if !self.model.compiler.is_minio() {
            let is_taken = |arn: &str| listed.clone().any(|who| matches!(who, Who::Named(name) if name == arn));
            let new_in = |account: &str| {
                (0..)
                    .map(|n| format!("arn:aws:iam::{account}:role/example{}", "2".repeat(n)))
                    .find(|arn| !is_taken(arn))
            };
            let mut strangers = (0..).map(|n| (999_988_887_777_u64 - n).to_string());
            names.extend(
                strangers
                    .find(|account| listed.clone().all(|who| *who != Who::Account(account.clone())))
                    .and_then(|account| new_in(&account)),
            );
            for who in listed.clone() {
                names.extend(match who {
                    Who::Account(account) => new_in(account),
                    Who::Named(name) => Some(name.clone()),
                    Who::Anyone | Who::AnyOfAws => None,
                });
            }
            names.push("example.amazonaws.com".to_owned());
        }
        names.into_iter().find(|name| meets(demands, name))
    }
}
