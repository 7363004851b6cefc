//! The search for a request that is inside some statements and outside others.
//!
//! Each dimension is solved alone. If a statement that must be avoided holds the result, the search branches on which of
//! its tests fails. Each branch rules that statement out, so it ends.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;

use super::Callers;
use super::glob::{Budget, Spent};
use super::model::{Dimension, Matcher, Model, Pattern, Point, Statement, Test, Texts};
use super::solve::Solver;

const BUDGET: usize = 400_000;
/// No policy that fits a quota comes near this, and the stack would not hold much more.
const DEEPEST: usize = 400;

/// Is there a request that the other side allows, and side `from` does not?
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub(super) from: usize,
    /// As if both allowed everything that they do not deny.
    pub(super) denials_only: bool,
    pub(super) callers: Callers<'a>,
}

/// Told of each request that is found. It breaks if that is the answer.
pub(super) type Judge<'j> = &'j mut dyn FnMut(&Point) -> ControlFlow<()>;

struct Search<'m, 'j> {
    solver: Solver<'m>,
    judge: Judge<'j>,
    /// Tests that are not the policies'.
    given: Vec<(Test, bool)>,
    assumed: BTreeMap<usize, bool>,
    /// Whether any request was found, whatever the judge made of it.
    found: bool,
}

/// Breaks if the judge did. Otherwise says whether any request was found; if none was, that is a proof.
pub(super) fn search<'m>(
    model: &'m Model<'m>,
    question: Question<'_>,
    judge: Judge<'_>,
) -> Result<ControlFlow<(), bool>, Spent> {
    let (old, new) = (&model.sides[question.from], &model.sides[1 - question.from]);
    let given = question.callers.tests(model);
    let mut search = Search {
        solver: Solver { model, budget: Budget(BUDGET) },
        judge,
        given,
        assumed: BTreeMap::new(),
        found: false,
    };
    let everything = [Statement { action: model.any_action, rest: Vec::new() }];
    let barred: Vec<&Statement> = new.denies.iter().chain(&model.impossible).collect();
    let beyond_old: Vec<&Statement> = barred.iter().copied().chain(&old.allows).collect();
    for allow in if question.denials_only { &everything[..] } else { &new.allows } {
        if !question.denials_only
            && !old.allows.contains(allow)
            && search.beyond(allow, &old.allows, &beyond_old)?.is_break()
        {
            return Ok(ControlFlow::Break(()));
        }
        for deny in old.denies.iter().filter(|deny| !new.denies.contains(deny)) {
            search.assumed = allow.tests().chain(deny.tests()).map(|test| (test, true)).collect();
            if search.outside(&barred, 0)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    }
    Ok(ControlFlow::Continue(search.found))
}

impl<'m> Search<'m, '_> {
    /// Looks inside `allow` one action pattern at a time, since an edit leaves most of them as they were.
    fn beyond(
        &mut self,
        allow: &Statement,
        old: &[Statement],
        avoided: &[&Statement],
    ) -> Result<ControlFlow<()>, Spent> {
        let tests = &self.solver.model.tests;
        let listed = |statement: &Statement| match &tests[statement.action] {
            Test { matcher: Matcher::Texts(texts), negated: false, .. } => Some(texts),
            _ => None,
        };
        let Some(actions) = listed(allow) else {
            self.assumed = allow.tests().map(|test| (test, true)).collect();
            return self.outside(avoided, 0);
        };
        let covering: Vec<&Texts> = old
            .iter()
            .filter(|other| other.rest.iter().all(|test| allow.rest.contains(test)))
            .filter_map(listed)
            .collect();
        let known: HashSet<_> = covering.iter().flat_map(|texts| &texts.globs).collect();
        let mut tried = HashSet::new();
        for pattern in &actions.patterns {
            let (mut only, mut relevant) = (Texts::default(), avoided.to_vec());
            match pattern {
                Pattern::Literal(name) if covering.iter().any(|texts| texts.matches(name)) => continue,
                Pattern::Glob(index) if known.contains(&actions.globs[*index]) => continue,
                Pattern::Glob(index) => only.add(actions.globs[*index].clone()),
                Pattern::Literal(name) => {
                    self.solver.budget.spend(1 + avoided.len() / 16)?;
                    relevant.retain(|other| tests[other.action].passes(std::slice::from_ref(name)));
                    // Two actions that meet the same statements have the same answer.
                    if !tried.insert(relevant.iter().map(|other| std::ptr::from_ref(*other)).collect::<Vec<_>>()) {
                        continue;
                    }
                    only.add_plain(name.clone());
                }
            }
            self.assumed = allow.rest.iter().map(|test| (*test, true)).collect();
            self.given.push((Test::on(Dimension::Action, Matcher::Texts(only), false), true));
            let flow = self.outside(&relevant, 0);
            self.given.pop();
            if flow?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn solve(&mut self) -> Result<Option<Point>, Spent> {
        let (model, mut point) = (self.solver.model, Point::default());
        let mut by_dimension = BTreeMap::<&Dimension, Vec<(&Test, bool)>>::new();
        by_dimension.extend(
            [&Dimension::Action, &Dimension::Resource, &Dimension::Principal].map(|dimension| (dimension, Vec::new())),
        );
        let assumed = self.assumed.iter().map(|(index, wanted)| (&model.tests[*index], *wanted));
        for (test, wanted) in assumed.chain(self.given.iter().map(|(test, wanted)| (test, *wanted))) {
            by_dimension.entry(&test.dimension).or_default().push((test, wanted));
        }
        for (dimension, mut tests) in by_dimension {
            if *dimension == Dimension::Action && tests.iter().all(|(test, wanted)| test.negated == *wanted) {
                tests.push((&model.tests[model.any_action], true));
            }
            let Some(values) = self.solver.dimension(dimension, &tests, &point.action)? else { return Ok(None) };
            match dimension {
                Dimension::Action => point.action = values.concat(),
                Dimension::Resource => point.resource = values.concat(),
                Dimension::Principal => point.principal = values.concat(),
                Dimension::Key(name) if !values.is_empty() => drop(point.keys.insert(name.clone(), values)),
                _ => {}
            }
        }
        Ok(Some(point))
    }

    fn outside(&mut self, avoided: &[&Statement], depth: usize) -> Result<ControlFlow<()>, Spent> {
        self.solver.budget.spend(if depth > DEEPEST { usize::MAX } else { 1 + avoided.len() / 16 })?;
        let Some(point) = self.solve()? else { return Ok(ControlFlow::Continue(())) };
        let tests = &self.solver.model.tests;
        // A test with a variable may hold at any point, so the search has to branch on it.
        let may_pass = |test: &Test| {
            matches!(&test.matcher, Matcher::Texts(texts) if !texts.open.is_empty())
                || test.passes(point.values(&test.dimension))
        };
        let holds = |index: usize| self.assumed.get(&index).copied().unwrap_or_else(|| may_pass(&tests[index]));
        let open = |statement: &&Statement| {
            statement.tests().filter(|index| !self.assumed.contains_key(index)).collect::<Vec<_>>()
        };
        let Some(open) = avoided.iter().filter(|statement| statement.tests().all(holds)).map(open).min_by_key(Vec::len)
        else {
            self.found = true;
            return Ok((self.judge)(&point));
        };
        let mut flow = ControlFlow::Continue(());
        for test in &open {
            self.assumed.insert(*test, false);
            flow = self.outside(avoided, depth + 1)?;
            self.assumed.insert(*test, true);
            if flow.is_break() {
                break;
            }
        }
        open.iter().for_each(|test| _ = self.assumed.remove(test));
        Ok(flow)
    }
}
