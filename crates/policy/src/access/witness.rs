//! Turns what the search finds into an answer. A request is shown only after the plain evaluator has confirmed it.

use std::ops::ControlFlow;

use super::callers::Callers;
use super::compile::S3;
use super::compile::condition::is_known_set;
use super::compile::derived_keys::{PRINCIPAL_ACCOUNT, PRINCIPAL_ARN, RESOURCE_ACCOUNT};
use super::formula::Formula;
use super::model::{Dimension, Keys, Model, Point, example_for};
use super::principals::{account_of, is_of_aws};
use super::search::search;
use super::solve::COMMON_ACTIONS;
use super::term::Term;
use super::{Answer, ContextValue, Request};
use crate::grammar::Kind;

/// The reason given for an answer when the search has run out of budget.
pub const TOO_INTRICATE: &str = "the policies are too intricate to search within the budget";
/// The most requests that are replayed before the search for a confirmed and plausible one ends.
const MOST_REPLAYS: usize = 40;

pub(super) fn decide(model: &mut Model<'_>, term: &Term<'_>, callers: Callers<'_>) -> Answer {
    let mut attempt = Attempt { term, callers, confirmed: None, first: None, doubt: None };
    let spent = match attempt.run(model) {
        Some(false) => return Answer::No,
        result => result.is_none(),
    };
    // So far, each pattern with a variable could match or not. Try some concrete values for the variables.
    let hinted = attempt.first.clone().unwrap_or_default();
    let values = |value: &dyn Fn(usize, &String) -> Vec<String>| -> Keys {
        model.variables.iter().enumerate().map(|(n, key)| (key.clone(), value(n, key))).collect()
    };
    let distinct = |n: usize, key: &String| vec![example_for(key, n + 1)];
    let assignments = [
        values(&|n, key| hinted.get(key).cloned().unwrap_or_else(|| distinct(n, key))),
        values(&|_, key| vec![example_for(key, 0)]),
        values(&distinct),
        values(&|_, _| vec![example_for("account", 0)]),
        values(&|_, _| vec!["true".to_owned()]),
        Keys::new(),
    ];
    for keys in assignments.iter().filter(|_| !model.variables.is_empty()) {
        // Once a budget is spent, the other values would only spend it again.
        if attempt.confirmed.is_none() && attempt.run(&mut model.compiler.model(Some(keys))).is_none() {
            break;
        }
    }
    match (attempt.confirmed, attempt.doubt) {
        (Some(request), _) => Answer::Yes(Box::new(request)),
        _ if spent => Answer::Unknown(TOO_INTRICATE.to_owned()),
        (_, Some(why)) => Answer::Unknown(why),
        _ if !model.variables.is_empty() => Answer::Unknown("it depends on the values of policy variables".to_owned()),
        _ => Answer::Unknown(
            "it depends on a key that is tested as two types, or that follows from the principal or the resource"
                .to_owned(),
        ),
    }
}

struct Attempt<'a> {
    term: &'a Term<'a>,
    callers: Callers<'a>,
    confirmed: Option<Request>,
    /// The keys of the first request that was found.
    first: Option<Keys>,
    doubt: Option<String>,
}

/// Whether the request has a resource that is no ARN, or several values for a key that may have only one.
fn is_implausible(model: &Model<'_>, point: &Point) -> bool {
    let needs_one = |key: &String| {
        model.tests.iter().any(|test| test.needs_one && matches!(&test.dimension, Dimension::Key(name) if name == key))
    };
    point.keys.iter().any(|(key, values)| values.len() > 1 && (!is_known_set(key) || needs_one(key)))
        || (point.resource != "*" && crate::Arn::parse(&point.resource).is_none())
}

impl Attempt<'_> {
    /// Whether the search found any request. `None` if its budget ran out.
    fn run(&mut self, model: &mut Model<'_>) -> Option<bool> {
        let formula = model.formula(self.term);
        let (model, callers, mut rejected) = (&*model, self.callers, 0);
        let mut judge = |found: &Point| {
            let mut point = found.clone();
            point.keys.extend(model.pinned.iter().flatten().map(|(key, values)| (key.clone(), values.clone())));
            self.first.get_or_insert_with(|| point.keys.clone());
            let found = consistent(model, &point).into_iter().find(|point| self.replays(model, &formula, point));
            let is_plain = found.as_ref().is_some_and(|point| !is_implausible(model, point));
            if is_plain || self.confirmed.is_none() {
                self.confirmed = found.map(|point| request(model, point));
            }
            rejected += 1;
            if is_plain || rejected > MOST_REPLAYS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        search(model, &formula, callers, &mut judge).ok()
    }

    fn replays(&mut self, model: &Model<'_>, formula: &Formula, point: &Point) -> bool {
        let is_current = |pinned: &Keys| model.variables.iter().all(|key| pinned.get(key) == point.keys.get(key));
        let holds = if model.variables.is_empty() || model.pinned.as_ref().is_some_and(is_current) {
            model.holds(formula, point)
        } else {
            let mut concrete = model.compiler.model(Some(&point.keys));
            let formula = concrete.formula(self.term);
            concrete.holds(&formula, point)
        };
        self.doubt = holds.clone().err().or(self.doubt.take());
        holds == Ok(true)
    }
}

/// Versions of `point` whose derived keys, such as `aws:PrincipalArn`, agree with its principal and resource. The
/// search takes those keys as free.
fn consistent(model: &Model<'_>, point: &Point) -> Vec<Point> {
    let value = |key: &str| point.keys.get(key).and_then(|values| values.first());
    let in_account =
        |arn: &String, account: &String| account_of(arn).map_or(arn.clone(), |old| arn.replacen(old, account, 1));
    let mut principals = vec![point.principal.clone()];
    let given = model.compiler.given;
    let has_free_principal = model.names_principals() && given.principal.is_none();
    if has_free_principal && [PRINCIPAL_ARN, PRINCIPAL_ACCOUNT].iter().any(|key| model.spellings.contains_key(*key)) {
        let own = value(PRINCIPAL_ACCOUNT).cloned().or(account_of(&point.principal).map(str::to_owned));
        let arn = value(PRINCIPAL_ARN).cloned().unwrap_or_else(|| example_for("arn", 0));
        principals.extend(own.map(|account| in_account(&arn, &account)).into_iter().chain([arn]));
    }
    let mut resources = vec![point.resource.clone()];
    if model.spellings.contains_key(RESOURCE_ACCOUNT) && given.resource.is_none() {
        resources.extend(
            value(RESOURCE_ACCOUNT)
                .into_iter()
                .chain([&example_for("account", 9)])
                .map(|account| in_account(&point.resource, account)),
        );
    }
    let tied = |principal: &String, resource: &String| {
        let mut tied = Point { principal: principal.clone(), resource: resource.clone(), ..point.clone() };
        let of_aws = Some(principal.as_str()).filter(|name| is_of_aws(name));
        let derived = [(PRINCIPAL_ARN, of_aws), (PRINCIPAL_ACCOUNT, of_aws.and_then(account_of))]
            .into_iter()
            .filter(|_| has_free_principal);
        let owner = account_of(resource).filter(|_| given.values(RESOURCE_ACCOUNT).is_none());
        for (key, value) in derived.chain(owner.map(|account| (RESOURCE_ACCOUNT, Some(account)))) {
            tied.keys.remove(key);
            tied.keys.extend(
                value
                    .filter(|_| model.spellings.contains_key(key))
                    .map(|value| (key.to_owned(), vec![value.to_owned()])),
            );
        }
        tied
    };
    principals.iter().flat_map(|principal| resources.iter().map(|resource| tied(principal, resource))).collect()
}

/// The request at `point`, with its action and keys spelled as the policies spell them.
fn request(model: &Model<'_>, point: Point) -> Request {
    let rules = model.compiler.rules;
    let mut action = COMMON_ACTIONS
        .map(str::to_owned)
        .into_iter()
        .chain(model.asked_actions.iter().map(|name| name.replace('*', "Example")))
        .find(|name| rules.value(Kind::Action, name) == point.action);
    action = model.compiler.given.action.clone().or(action);
    for layer in model.compiler.layers.iter().filter(|_| !model.compiler.is_minio()) {
        layer.policy.root.walk(&mut |node| {
            let Some(text) = node.string().filter(|text| action.is_none() && text.len() <= point.action.len()) else {
                return;
            };
            let filled = if text.contains('*') { &text.replace('*', "Example") } else { text };
            action = filled.eq_ignore_ascii_case(&point.action).then(|| filled.to_owned());
        });
    }
    let is_bucket =
        model.compiler.is_minio() && point.resource.starts_with(S3) && point.resource.matches('/').count() == 1;
    let entry = |(key, mut values): (String, Vec<String>)| {
        let value =
            if model.sets.contains(&key) { ContextValue::Many(values) } else { ContextValue::One(values.remove(0)) };
        (model.spellings.get(&key).cloned().unwrap_or(key), value)
    };
    Request {
        action: action.unwrap_or(point.action),
        resource: point.resource.strip_suffix('/').filter(|_| is_bucket).unwrap_or(&point.resource).to_owned(),
        principal: model.compiler.given.principal.clone().or(model.names_principals().then_some(point.principal)),
        context: point.keys.into_iter().map(entry).collect(),
    }
}
