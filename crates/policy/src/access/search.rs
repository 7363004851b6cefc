//! The search for a request that is inside some statements and outside others.
//!
//! Each dimension is solved alone. If a statement that must be avoided matches the result, the search branches on which
//! of that statement's tests fails. Each branch rules the statement out, so the search ends.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;

use super::callers::Callers;
use super::formula::Formula;
use super::glob::{Budget, Spent};
use super::model::{Dimension, Matcher, Model, Pattern, Point, Statement, Test, Texts};
use super::solve::Solver;

const BUDGET: usize = 400_000;
/// The deepest recursion. No policy that fits a quota comes near it, and the stack would not hold much more.
const DEEPEST: usize = 400;

/// Called with each request that is found. It returns `Break` to accept the request and end the search.
pub(super) type Judge<'j> = &'j mut dyn FnMut(&Point) -> ControlFlow<()>;
/// One of these statements must apply.
type Choice<'f> = Vec<&'f Statement>;

struct Search<'m, 'j> {
    solver: Solver<'m>,
    judge: Judge<'j>,
    /// Tests from the question and not from the policies, each with the result that it must have.
    given: Vec<(Test, bool)>,
    /// The result that the current branch assumes for each of the model's tests.
    assumed: BTreeMap<usize, bool>,
    /// Whether any request was found, whatever the judge made of it.
    found: bool,
}

enum Halt {
    Answered,
    Spent,
}

impl From<Spent> for Halt {
    fn from(Spent: Spent) -> Self {
        Self::Spent
    }
}

/// Passes each request that is found to `judge`, and returns whether there was any. False proves that none exists.
pub(super) fn search<'m>(
    model: &'m Model<'m>,
    formula: &Formula,
    callers: Callers<'_>,
    judge: Judge<'_>,
) -> Result<bool, Spent> {
    let solver = Solver { model, budget: Budget(BUDGET) };
    let mut given = callers.tests(model);
    given.extend(model.compiler.fixed_tests().map(|test| (test, true)));
    let mut search = Search { solver, judge, given, assumed: BTreeMap::new(), found: false };
    match search.expand(vec![formula], Vec::new(), model.impossible.iter().collect()) {
        Err(Halt::Spent) => Err(Spent),
        _ => Ok(search.found),
    }
}

impl Search<'_, '_> {
    /// Tries each way in which all of `pending` can hold.
    fn expand<'f>(
        &mut self,
        mut pending: Vec<&'f Formula>,
        mut choices: Vec<Choice<'f>>,
        mut avoided: Vec<&'f Statement>,
    ) -> Result<(), Halt> {
        let model = self.solver.model;
        let action = model.compiler.fixed_action();
        let can_apply = |one: &&Statement| action.is_none() || model.tests[one.action].passes(action.as_slice());
        let mut branching = Vec::new();
        while let Some(formula) = pending.pop() {
            match formula {
                Formula::In(statements) => choices.push(statements.iter().filter(can_apply).collect()),
                Formula::Out(statements) => avoided.extend(statements.iter().filter(can_apply)),
                Formula::All(parts) => pending.extend(parts.iter().rev()),
                Formula::Any(_) => branching.push(formula),
            }
        }
        self.solver.budget.spend(1 + avoided.len() / 4)?;
        // A statement that is both wanted and avoided cannot help. That settles most of what an edit leaves unchanged.
        let barred: HashSet<&Statement> = avoided.iter().copied().collect();
        choices.iter_mut().for_each(|choice| choice.retain(|statement| !barred.contains(statement)));
        if choices.iter().any(Vec::is_empty) {
            return Ok(());
        }
        let Some(Formula::Any(options)) = branching.pop() else { return self.among(choices, &avoided) };
        for option in options {
            self.expand([&branching[..], &[option]].concat(), choices.clone(), avoided.clone())?;
        }
        Ok(())
    }

    fn among(&mut self, mut choices: Vec<Choice<'_>>, avoided: &[&Statement]) -> Result<(), Halt> {
        let model = self.solver.model;
        let lists_actions = |choice: &Choice<'_>| choice.iter().all(|one| one.action != model.any_action);
        let lead = choices.iter().position(lists_actions).filter(|_| model.compiler.given.action.is_none());
        let lead = lead.map(|at| choices.remove(at));
        choices.sort_by_key(Vec::len);
        self.assumed.clear();
        match lead {
            Some(lead) => lead.iter().try_for_each(|statement| self.by_action(statement, &choices, avoided)),
            None => self.outside(&choices, avoided, 0),
        }
    }

    /// Searches inside `statement` one action pattern at a time, since an edit leaves most patterns unchanged.
    fn by_action(&mut self, statement: &Statement, choices: &[Choice<'_>], avoided: &[&Statement]) -> Result<(), Halt> {
        let tests = &self.solver.model.tests;
        let listed = |statement: &Statement| match &tests[statement.action] {
            Test { matcher: Matcher::Texts(texts), negated: false, .. } => Some(texts),
            _ => None,
        };
        let Some(actions) = listed(statement) else {
            self.assumed = statement.tests().map(|test| (test, true)).collect();
            return self.outside(choices, avoided, 0);
        };
        self.solver.budget.spend(avoided.len() / 16)?;
        let is_no_narrower = |other: &&&Statement| other.rest.iter().all(|test| statement.rest.contains(test));
        let covering: Vec<&Texts> = avoided.iter().filter(is_no_narrower).filter_map(|other| listed(other)).collect();
        let known: HashSet<_> = covering.iter().flat_map(|texts| &texts.globs).collect();
        let mut tried = HashSet::new();
        for pattern in &actions.patterns {
            match pattern {
                Pattern::Literal(name) if covering.iter().any(|texts| texts.matches(name)) => continue,
                Pattern::Glob(index) if known.contains(&actions.globs[*index]) => continue,
                _ => {}
            }
            let (mut only, mut choices, mut avoided) = (Texts::default(), choices.to_vec(), avoided.to_vec());
            match pattern {
                Pattern::Glob(index) => only.add(actions.globs[*index].clone()),
                Pattern::Literal(name) => {
                    let mut met = Vec::new();
                    for list in choices.iter_mut().chain([&mut avoided]) {
                        self.solver.budget.spend(1 + list.len() / 16)?;
                        list.retain(|other| tests[other.action].passes(std::slice::from_ref(name)));
                        met.extend(list.iter().map(|other| std::ptr::from_ref(*other)));
                    }
                    // Two actions that match the same statements have the same answer, so only the first is tried.
                    if choices.iter().any(Vec::is_empty) || !tried.insert(met) {
                        continue;
                    }
                    only.add_plain(name.clone());
                }
            }
            self.assumed = statement.rest.iter().map(|test| (*test, true)).collect();
            self.given.push((Test::on(Dimension::Action, Matcher::Texts(only), false), true));
            let outcome = self.outside(&choices, &avoided, 0);
            self.given.pop();
            outcome?;
        }
        Ok(())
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
        point.keys.extend(model.fixed_keys());
        Ok(Some(point))
    }

    /// Assumes each statement of the first choice in turn, and goes on with the other choices.
    fn choose(&mut self, choices: &[Choice<'_>], avoided: &[&Statement], depth: usize) -> Result<(), Halt> {
        for statement in &choices[0] {
            if statement.tests().all(|test| self.assumed.get(&test) != Some(&false)) {
                let open = self.open_tests(statement);
                self.assumed.extend(open.iter().map(|test| (*test, true)));
                self.outside(&choices[1..], avoided, depth + 1)?;
                open.iter().for_each(|test| _ = self.assumed.remove(test));
            }
        }
        Ok(())
    }

    fn open_tests(&self, statement: &Statement) -> Vec<usize> {
        statement.tests().filter(|index| !self.assumed.contains_key(index)).collect()
    }

    /// Completes the assumptions to a request that meets every choice and none of `avoided`.
    fn outside(&mut self, choices: &[Choice<'_>], avoided: &[&Statement], depth: usize) -> Result<(), Halt> {
        self.solver.budget.spend(if depth > DEEPEST { usize::MAX } else { 1 + avoided.len() / 16 })?;
        if choices.first().is_some_and(|choice| choice.len() == 1) {
            return self.choose(choices, avoided, depth);
        }
        let Some(point) = self.solve()? else { return Ok(()) };
        if !choices.is_empty() {
            return self.choose(choices, avoided, depth);
        }
        let tests = &self.solver.model.tests;
        // A test with a variable may pass for any request, so the search has to branch on it.
        let may_pass = |test: &Test| test.has_variable() || test.passes(point.values(&test.dimension));
        let holds = |index: usize| self.assumed.get(&index).copied().unwrap_or_else(|| may_pass(&tests[index]));
        let holding = avoided.iter().filter(|statement| statement.tests().all(holds));
        let Some(open) = holding.map(|statement| self.open_tests(statement)).min_by_key(Vec::len) else {
            self.found = true;
            return if (self.judge)(&point).is_break() { Err(Halt::Answered) } else { Ok(()) };
        };
        for test in &open {
            self.assumed.insert(*test, false);
            self.outside(choices, avoided, depth + 1)?;
            self.assumed.insert(*test, true);
        }
        open.iter().for_each(|test| _ = self.assumed.remove(test));
        Ok(())
    }
}
