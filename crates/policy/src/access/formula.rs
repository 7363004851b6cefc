//! A [`Term`] translated into one model's tests, with every negation moved down to a list of statements.

use super::model::{Dimension, Matcher, Model, Point, Statement, Test, Texts};
use super::principals::{Naming, Who};
use super::term::{Layer, Term};

pub(super) enum Formula {
    /// One of the statements applies.
    In(Vec<Statement>),
    /// None of the statements applies.
    Out(Vec<Statement>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

/// Joins `parts` by "or" if `is_any`, and else by "and". Neighbouring lists of statements become one list, so that the
/// search does not branch on which policy a statement is in.
fn joined(parts: Vec<Formula>, is_any: bool) -> Formula {
    let (mut statements, mut others, mut parts) = (Vec::new(), Vec::new(), parts);
    parts.reverse();
    while let Some(part) = parts.pop() {
        match (part, is_any) {
            (Formula::In(more), true) | (Formula::Out(more), false) => statements.extend(more),
            (Formula::Any(more), true) | (Formula::All(more), false) => parts.extend(more.into_iter().rev()),
            // A constant true in an "or", or a constant false in an "and", decides the whole.
            (Formula::Out(none), true) if none.is_empty() => return Formula::Out(none),
            (Formula::In(none), false) if none.is_empty() => return Formula::In(none),
            (other, _) => others.push(other),
        }
    }
    if !statements.is_empty() || others.is_empty() {
        others.push(if is_any { Formula::In(statements) } else { Formula::Out(statements) });
    }
    match (others.len(), is_any) {
        (1, _) => others.remove(0),
        (_, true) => Formula::Any(others),
        (_, false) => Formula::All(others),
    }
}

impl Model<'_> {
    pub(super) fn formula(&mut self, term: &Term<'_>) -> Formula {
        self.signed(term, true)
    }

    fn signed(&mut self, term: &Term<'_>, holds: bool) -> Formula {
        let rules = self.compiler.rules;
        let statements = match term {
            Term::Not(term) => return self.signed(term, !holds),
            Term::All(terms) | Term::Any(terms) => {
                let parts = terms.iter().map(|term| self.signed(term, holds)).collect();
                return joined(parts, matches!(term, Term::Any(_)) == holds);
            }
            Term::Allows(layer, naming) => self.allows_of(layer, *naming),
            Term::Denies(layer) => self.side_of(layer).denies.clone(),
            Term::DeniesBounded(layer) => {
                let mut denies = self.side_of(layer).denies.clone();
                let spares = |test: &Test| test.dimension == Dimension::Principal && test.negated;
                denies.iter_mut().for_each(|deny| deny.rest.retain(|at| !spares(&self.tests[*at])));
                denies
            }
            Term::Actions(listed) => {
                self.asked_actions.extend(listed.iter().cloned());
                let listed = listed.iter().map(|name| rules.value(crate::grammar::Kind::Action, name));
                self.only(Dimension::Action, Matcher::like(listed))
            }
            Term::Resources(listed) => self.only(Dimension::Resource, Matcher::like(listed.iter().cloned())),
            Term::ResourceTypes(forms) => {
                let mut texts = Texts::default();
                forms.iter().for_each(|form| texts.add_by_fields(form));
                self.only(Dimension::Resource, Matcher::Texts(texts))
            }
            Term::Named(names) => self.callers(names.iter().cloned().map(Who::Named)),
            Term::InAccounts(ids) => self.callers(ids.iter().cloned().map(Who::Account)),
            Term::OfAws => self.callers([Who::AnyOfAws]),
        };
        if holds { Formula::In(statements) } else { Formula::Out(statements) }
    }

    fn allows_of(&mut self, layer: &Layer<'_>, naming: Naming) -> Vec<Statement> {
        let mut allows = self.side_of(layer).allows.clone();
        for allow in allows.iter_mut().filter(|_| naming != Naming::Any) {
            for at in &mut allow.rest {
                if let Test { matcher: Matcher::Principals(listed), negated: false, .. } = &self.tests[*at] {
                    *at = self.add(Test::on(Dimension::Principal, Matcher::Principals(listed.named(naming)), false));
                }
            }
            allow.rest.sort_unstable();
        }
        allows
    }

    /// Equal tests get one index, so that they cancel out.
    fn add(&mut self, test: Test) -> usize {
        self.tests.iter().position(|known| *known == test).unwrap_or_else(|| {
            self.tests.push(test);
            self.tests.len() - 1
        })
    }

    fn callers(&mut self, listed: impl IntoIterator<Item = Who>) -> Vec<Statement> {
        self.only(Dimension::Principal, Matcher::Principals(listed.into_iter().collect()))
    }

    fn only(&mut self, dimension: Dimension, matcher: Matcher) -> Vec<Statement> {
        let is_action = dimension == Dimension::Action;
        let at = self.add(Test::on(dimension, matcher, false));
        let (action, rest) = if is_action { (at, Vec::new()) } else { (self.any_action, vec![at]) };
        vec![Statement { action, rest }]
    }

    /// Whether the request at `point` satisfies the formula. The error says which test is not understood, if the answer
    /// depends on one.
    pub(super) fn holds(&self, formula: &Formula, point: &Point) -> Result<bool, String> {
        let (parts, decisive) = match formula {
            Formula::In(statements) => return self.any_matches(statements, point),
            Formula::Out(statements) => return self.any_matches(statements, point).map(|matches| !matches),
            Formula::All(parts) => (parts, false),
            Formula::Any(parts) => (parts, true),
        };
        let mut answer = Ok(!decisive);
        for part in parts {
            match self.holds(part, point) {
                Ok(found) if found == decisive => return Ok(decisive),
                Ok(_) => {}
                doubt => answer = doubt,
            }
        }
        answer
    }
}
