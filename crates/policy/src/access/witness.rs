//! From what the search finds to an answer. A request is shown only after the evaluator has confirmed it.

use std::ops::ControlFlow;

use super::compile::S3;
use super::compile::ties::{PRINCIPAL_ACCOUNT, PRINCIPAL_ARN, RESOURCE_ACCOUNT};
use super::model::{Keys, Model, Point, account_of, example_for, is_of_aws};
use super::search::{Question, search};
use super::solve::COMMON_ACTIONS;
use super::{Answer, ContextValue, Request};
use crate::grammar::Kind;

/// How many requests that fail their replay are looked at before giving up on a better one.
const PATIENCE: usize = 40;

pub(super) fn decide(model: &Model<'_>, question: Question<'_>) -> Answer {
    let [old, new] = &model.sides;
    if let Some((_, why)) = old
        .flaws
        .iter()
        .find(|flaw| !new.flaws.contains(flaw))
        .or(new.flaws.iter().find(|flaw| !old.flaws.contains(flaw)))
    {
        return Answer::Unknown(why.clone());
    }
    let (mut attempt, mut spent) = (Attempt::default(), false);
    match attempt.run(model, question) {
        Some(false) => return Answer::No,
        result => spent |= result.is_none(),
    }
    // So far each pattern with a variable could come out either way. Now the variables get values.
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
        Keys::new(),
    ];
    for keys in assignments.iter().filter(|_| !model.variables.is_empty()) {
        if attempt.confirmed.is_none() {
            attempt.run(&model.compiler.model(Some(keys)), question);
        }
    }
    match (attempt.confirmed, attempt.doubt) {
        (Some(request), _) => Answer::Yes(Box::new(request)),
        _ if spent => Answer::Unknown("the policies are too intricate to search within the budget".to_owned()),
        (_, Some(why)) => Answer::Unknown(why),
        _ if !model.variables.is_empty() => Answer::Unknown("it depends on the values of policy variables".to_owned()),
        _ => Answer::Unknown(
            "it depends on a key that is tested as two types, or that follows from the principal or the resource"
                .to_owned(),
        ),
    }
}

#[derive(Default)]
struct Attempt {
    confirmed: Option<Request>,
    /// The keys of the first request that was found.
    first: Option<Keys>,
    doubt: Option<String>,
}

impl Attempt {
    /// Whether the search found any request. `None` if its budget ran out.
    fn run(&mut self, model: &Model<'_>, question: Question<'_>) -> Option<bool> {
        let mut rejected = 0;
        let mut judge = |found: &Point| {
            let mut point = found.clone();
            point.keys.extend(model.pinned.iter().flatten().map(|(key, values)| (key.clone(), values.clone())));
            self.first.get_or_insert_with(|| point.keys.clone());
            self.confirmed = consistent(model, &point)
                .into_iter()
                .find(|point| self.replays(model, question, point))
                .map(|point| request(model, point));
            rejected += 1;
            if self.confirmed.is_some() || rejected > PATIENCE {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        search(model, question, &mut judge).ok().map(|flow| flow.continue_value().unwrap_or(true))
    }

    fn replays(&mut self, model: &Model<'_>, question: Question<'_>, point: &Point) -> bool {
        let is_current = |pinned: &Keys| model.variables.iter().all(|key| pinned.get(key) == point.keys.get(key));
        let concrete = (!model.variables.is_empty() && !model.pinned.as_ref().is_some_and(is_current))
            .then(|| model.compiler.model(Some(&point.keys)));
        let allows = |side: usize| concrete.as_ref().unwrap_or(model).allows(side, point, question.denials_only);
        match (allows(1 - question.from), allows(question.from)) {
            (Ok(new), Ok(old)) => new && !old,
            (Err(why), _) | (_, Err(why)) => {
                self.doubt = Some(why);
                false
            }
        }
    }
}

/// The search takes the keys that follow from the principal and the resource as free. These are `point` with them tied.
fn consistent(model: &Model<'_>, point: &Point) -> Vec<Point> {
    let value = |key: &str| point.keys.get(key).and_then(|values| values.first());
    let in_account =
        |arn: &String, account: &String| account_of(arn).map_or(arn.clone(), |old| arn.replacen(old, account, 1));
    let mut principals = vec![point.principal.clone()];
    if model.names_principals()
        && [PRINCIPAL_ARN, PRINCIPAL_ACCOUNT].iter().any(|key| model.spellings.contains_key(*key))
    {
        let own = value(PRINCIPAL_ACCOUNT).cloned().or(account_of(&point.principal).map(str::to_owned));
        let arn = value(PRINCIPAL_ARN).cloned().unwrap_or_else(|| example_for("arn", 0));
        principals.extend(own.map(|account| in_account(&arn, &account)).into_iter().chain([arn]));
    }
    let mut resources = vec![point.resource.clone()];
    if model.spellings.contains_key(RESOURCE_ACCOUNT) {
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
            .filter(|_| model.names_principals());
        for (key, value) in derived.chain(account_of(resource).map(|account| (RESOURCE_ACCOUNT, Some(account)))) {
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

/// In the authors' spelling.
fn request(model: &Model<'_>, point: Point) -> Request {
    let rules = model.compiler.rules;
    let mut action = COMMON_ACTIONS
        .iter()
        .find(|name| rules.value(Kind::Action, name) == point.action)
        .map(|name| (*name).to_owned());
    for policy in model.compiler.policies.iter().filter(|_| !model.compiler.is_minio()) {
        policy.root.walk(&mut |node| {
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
        principal: model.names_principals().then_some(point.principal),
        context: point.keys.into_iter().map(entry).collect(),
    }
}
