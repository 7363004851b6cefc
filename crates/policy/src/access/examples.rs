//! Finds the real actions in a set of requests: the gravest one as an example, and all of them for a summary.

use std::collections::{HashMap, HashSet};

use super::actions::{self, Action, Level};
use super::callers::Callers;
use super::formula::Formula;
use super::model::{Dimension, Matcher, Model, Pattern, Statement, Test};
use super::term::Term;
use super::{Answer, Request, witness};
use crate::Arn;

/// These actions give another principal's access, so they rank first whatever level AWS files them under.
const GRAVEST: [&str; 14] = [
    "iam:attachrolepolicy",
    "iam:attachuserpolicy",
    "iam:putrolepolicy",
    "iam:putuserpolicy",
    "iam:createpolicyversion",
    "iam:updateassumerolepolicy",
    "iam:createaccesskey",
    "iam:passrole",
    "iam:createloginprofile",
    "iam:updateloginprofile",
    "iam:addusertogroup",
    "sts:assumerole",
    "sts:assumerolewithwebidentity",
    "sts:assumerolewithsaml",
];
/// Actions that a reader knows well, and that are preferred within their level.
const FAMILIAR: [&str; 14] = [
    "s3:putbucketpolicy",
    "s3:putobjectacl",
    "s3:putobject",
    "s3:deleteobject",
    "s3:getobject",
    "s3:getobjectversion",
    "s3:listbucket",
    "ec2:runinstances",
    "kms:putkeypolicy",
    "kms:decrypt",
    "lambda:updatefunctioncode",
    "secretsmanager:getsecretvalue",
    "sns:publish",
    "sqs:sendmessage",
];
/// The most searches for one example, or for one summary.
const MOST_SEARCHES: usize = 32;

fn gravity(action: &Action) -> (usize, Level) {
    (GRAVEST.iter().position(|name| *name == action.folded).unwrap_or(GRAVEST.len()), action.level)
}

fn patterns_of<'m>(model: &'m Model<'_>, statement: &Statement) -> Option<Vec<String>> {
    let Test { matcher: Matcher::Texts(texts), negated: false, .. } = &model.tests[statement.action] else {
        return None;
    };
    let text = |pattern: &'m Pattern| match pattern {
        Pattern::Literal(name) => name.clone(),
        Pattern::Glob(at) => texts.globs[*at].filled('?', |_| "*".to_owned()),
    };
    Some(texts.patterns.iter().map(text).collect())
}

/// Patterns that cover all the formula's actions outside the statements in `avoided`. `None` if the actions are not
/// limited to named services, as with `*` or `NotAction`.
fn bound(model: &Model<'_>, formula: &Formula, avoided: &[&Statement]) -> Option<Vec<String>> {
    match formula {
        Formula::Out(_) => None,
        Formula::In(statements) => {
            let mut all = Vec::new();
            for statement in statements.iter().filter(|statement| !avoided.contains(statement)) {
                let covering = avoided.iter().filter(|other| other.rest.iter().all(|at| statement.rest.contains(at)));
                let covered: HashSet<String> = covering.flat_map(|other| patterns_of(model, other)).flatten().collect();
                all.extend(patterns_of(model, statement)?.into_iter().filter(|pattern| !covered.contains(pattern)));
            }
            let has_service = |pattern: &String| !pattern.split(':').next().unwrap_or_default().contains(['*', '?']);
            all.iter().all(has_service).then_some(all)
        }
        Formula::Any(parts) => {
            Some(parts.iter().map(|part| bound(model, part, avoided)).collect::<Option<Vec<_>>>()?.concat())
        }
        Formula::All(parts) => {
            let more = parts.iter().filter_map(|part| if let Formula::Out(all) = part { Some(all) } else { None });
            let avoided = Vec::from_iter(avoided.iter().copied().chain(more.flatten()));
            let size = |patterns: &Vec<String>| (patterns.iter().any(|one| one.ends_with(":*")), patterns.len());
            parts.iter().filter_map(|part| bound(model, part, &avoided)).min_by_key(size)
        }
    }
}

/// The catalogue's actions that match any of the patterns, each once.
fn expanded(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<&'static Action> {
    let all = patterns.into_iter().flat_map(|pattern| actions::matching(pattern.as_ref())).flatten();
    let mut seen = HashSet::new();
    all.filter(|action| seen.insert(action.folded.as_str())).collect()
}

/// Which of the action tests among the model's first `tests` the action passes. Two actions with one signature have the
/// same answer.
fn signature(model: &Model<'_>, tests: usize, action: &str) -> Vec<bool> {
    let (of_actions, action) =
        (model.tests[..tests].iter().filter(|test| test.dimension == Dimension::Action), [action.to_owned()]);
    of_actions.map(|test| test.passes(&action)).collect()
}

fn with_action(model: &mut Model<'_>, term: Term<'_>, action: &Action, callers: Callers<'_>) -> Answer {
    match witness::decide(model, &(Term::Actions(vec![action.name.clone()]) & term), callers) {
        Answer::Yes(request) => Answer::Yes(Box::new(Request { action: action.name.clone(), ..*request })),
        other => other,
    }
}

/// Improves the example in `found`, which is a request in `term`. If `term` has a request with a graver action, or with
/// a real action in place of a made-up one, that takes its place.
pub(super) fn gravest(model: &mut Model<'_>, term: &Term<'_>, callers: Callers<'_>, found: Answer) -> Answer {
    let is_free = model.compiler.given.action.is_none() && !model.compiler.is_minio();
    let Some(request) = found.witness().filter(|_| is_free) else { return found };
    let (formula, folded) = (model.formula(term), request.action.to_ascii_lowercase());
    let mut candidates = expanded(bound(model, &formula, &[]).unwrap_or_else(|| {
        let services = [folded.split(':').next(), request.resource.split(':').nth(2)].into_iter().flatten();
        let usual = GRAVEST.iter().chain(&FAMILIAR).map(|name| (*name).to_owned());
        usual.chain(services.map(|service| format!("{service}:*"))).collect()
    }));
    let familiarity = |action: &Action| FAMILIAR.iter().position(|name| *name == action.folded).unwrap_or(usize::MAX);
    candidates.sort_by_cached_key(|action| (gravity(action), action.folded != folded, familiarity(action)));
    let tests = model.tests.len();
    let start = format!("arn:{}:", Arn::parse(&request.resource).map_or("aws", |arn| arn.partition));
    // First try each action on a resource of a type that it takes, and only then on any.
    for must_fit in [true, false] {
        let mut tried = HashSet::new();
        for action in &candidates {
            if action.folded == folded && (!must_fit || action.arns.is_empty() || action.takes(&request.resource)) {
                return found;
            }
            let arns = if must_fit { &action.arns[..] } else { &[] };
            if tried.len() == MOST_SEARCHES || !tried.insert((signature(model, tests, &action.folded), arns)) {
                continue;
            }
            // The shortest form of ARN is the usual one, such as an object's own and not its ARN through an access
            // point.
            let mut forms = Vec::from_iter(arns.iter().map(|arn| arn.replacen("arn:*:", &start, 1)));
            forms.sort_by_key(String::len);
            let within = if forms.is_empty() { Term::ALWAYS } else { Term::ResourceTypes(forms) };
            let mut answer = with_action(model, term.clone() & within, action, callers);
            if let Answer::Yes(other) = &mut answer
                && must_fit
                && arns.is_empty()
            {
                other.resource = "*".to_owned();
                answer = if holds(model, term, other) { answer } else { Answer::No };
            }
            if answer.witness().is_some_and(|other| !must_fit || action.takes(&other.resource)) {
                return answer;
            }
        }
    }
    found
}

fn holds(model: &Model<'_>, term: &Term<'_>, request: &Request) -> bool {
    let point = model.compiler.point(request);
    let mut concrete = model.compiler.model(Some(&point.keys));
    let formula = concrete.formula(term);
    concrete.holds(&formula, &point) == Ok(true)
}

/// Every action of the catalogue that some request in `term` has. `None` if they cannot all be listed.
pub(super) fn all_actions(
    model: &mut Model<'_>,
    term: &Term<'_>,
    callers: Callers<'_>,
) -> Option<Vec<&'static Action>> {
    let formula = model.formula(term);
    let candidates = expanded(bound(model, &formula, &[]).filter(|_| !model.compiler.is_minio())?);
    let (tests, mut known, mut all) = (model.tests.len(), HashMap::new(), Vec::new());
    for action in candidates {
        let signature = signature(model, tests, &action.folded);
        if !known.contains_key(&signature) {
            (known.len() < MOST_SEARCHES).then_some(())?;
            match with_action(model, term.clone(), action, callers) {
                Answer::Unknown(_) => return None,
                answer => known.insert(signature.clone(), answer != Answer::No),
            };
        }
        all.extend(known[&signature].then_some(action));
    }
    Some(all)
}
