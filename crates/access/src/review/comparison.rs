//! Two estates, and the questions that the reviews of principals and of resources both ask.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use steadyiam_catalog::ObjectId;
use steadyiam_policy::access::layered::{Given, TOO_INTRICATE, Term, find_example};
use steadyiam_policy::access::{Answer, Callers, Request};

use super::escalation::Escalation;
pub(super) use super::escalation::{NEW, OLD};
use super::finding::{Finding, Kind, Severity};
use crate::document::{Document, HeldPolicy, Safeguard, beyond};
use crate::estate::{Estate, Level, Principal, Resource};
use crate::inventory::Moment;
use crate::paths::OutlineCache;
use crate::powers::Powers;
use crate::rulebook::{Rule, Rulebook};
use crate::rules::{Assume, Reading, Side, Target, given_for};

/// An account that no policy is likely to name.
const STRANGER: &str = "918273645546";

/// The most searches for the team's rules, each on one principal and one resource.
const MOST_RULE_SEARCHES: usize = 100_000;

/// A principal or a resource, before and after. `None` at the moment when it does not exist.
pub(super) type Pair<'e, T> = [Option<Cow<'e, T>>; 2];

pub(super) struct Comparison<'e> {
    pub(super) estates: [&'e Estate; 2],
    /// The moment that the change leads up to: `After` for a plan, and `Before` for drift. No change leads up to
    /// [`Moment::Stored`], so that stands for an audit.
    pub(super) moment: Moment,
    pub(super) rulebook: &'e Rulebook,
    pub(super) escalation: Escalation<'e>,
    /// The rule names and principals' ARNs that have been reported together, so that none is reported twice.
    breaches: RefCell<HashSet<(String, String)>>,
    rule_searches: Cell<usize>,
    new_ids: BTreeMap<&'e ObjectId, &'e ObjectId>,
    /// The policies on which a search gave up, each with the reason. It would give up again for every other holder.
    undecided: RefCell<HashMap<*const Document, String>>,
}

/// Pairs an object's two sides. One that no source describes exists at both moments, even if only one estate refers to
/// it; `emptied` gives its other side.
fn paired<'e, T: Clone>(found: [Option<&'e T>; 2], emptied: impl Fn(&T) -> Option<T>) -> Pair<'e, T> {
    [OLD, NEW].map(|at| found[at].map(Cow::Borrowed).or_else(|| Some(Cow::Owned(emptied(found[1 - at]?)?))))
}

/// `given`, once for each way of failing the condition, such as no external id and a wrong one.
pub(super) fn lacking(safeguard: Safeguard, given: &Given) -> Vec<Given> {
    let values: &[&[Option<&str>]] = match safeguard {
        Safeguard::ExternalId => &[&[None], &[Some("a-guess")]],
        Safeguard::SecondFactor => &[&[None, None], &[Some("false"), None]],
        Safeguard::Source => &[&[None, Some(STRANGER), Some(STRANGER), Some("o-stranger")]],
    };
    let with = |values: &&[Option<&str>]| {
        let mut given = given.clone();
        let pairs = safeguard.keys().iter().zip(*values);
        given.context.extend(pairs.map(|(key, value)| ((*key).to_owned(), Vec::from_iter(value.map(str::to_owned)))));
        given
    };
    values.iter().map(with).collect()
}

/// A finding for each policy that cannot be read: first those that are added, then those that are removed. A removed
/// one matters if its holder `stays`, since it may have had a Deny.
pub(super) fn unreadable(old: &[HeldPolicy], new: &[HeldPolicy], stays: bool) -> [Vec<Finding>; 2] {
    let about = |finding: Finding, held: &HeldPolicy| {
        Finding { about: Some(Rc::as_ptr(&held.document)), ..finding }.caused_by([held])
    };
    let unknown = |held: &HeldPolicy| Some(about(Finding::unknown(&held.label, held.document.read().err()?), held));
    let came = Vec::from_iter(beyond(new, old).into_iter().filter_map(unknown));
    let went = beyond(old, new)
        .into_iter()
        .filter(|held| stays && new.iter().all(|other| other.label != held.label || other.document.read().is_ok()));
    let went = went.filter_map(|held| {
        let predicate = format!("will lose {}, which may have a Deny: {}", held.label, held.document.read().err()?);
        Some(about(Finding::new(Severity::Unknown, Kind::Unknown, predicate), held))
    });
    [came, went.collect()]
}

impl<'e> Comparison<'e> {
    pub(super) fn new(
        estates: [&'e Estate; 2],
        moment: Moment,
        rulebook: &'e Rulebook,
        survey: &'e OutlineCache,
    ) -> Self {
        let new_ids = estates[NEW].renamed.iter().map(|(new, old)| (old, new)).collect();
        let (escalation, (breaches, rule_searches, undecided)) = (Escalation::new(estates, survey), Default::default());
        Self { estates, moment, rulebook, escalation, breaches, rule_searches, new_ids, undecided }
    }

    pub(super) fn latest_id(&self, old: &'e ObjectId) -> &'e ObjectId {
        self.new_ids.get(old).copied().unwrap_or(old)
    }

    pub(super) fn note_breach(&self, rule: &Rule, arn: &str) {
        self.breaches.borrow_mut().insert((rule.name.clone(), arn.to_owned()));
    }

    pub(super) fn has_breach(&self, rule: &Rule, arn: &str) -> bool {
        self.breaches.borrow().contains(&(rule.name.clone(), arn.to_owned()))
    }

    /// Counts one search for a rule. The error says that too many have run.
    pub(super) fn spend_on_rules(&self) -> Result<(), String> {
        let is_left = self.rule_searches.replace(self.rule_searches.get() + 1) < MOST_RULE_SEARCHES;
        is_left.then_some(()).ok_or_else(|| format!("the rules took more than {MOST_RULE_SEARCHES} searches"))
    }

    /// Each principal of either estate once. A renamed one has its new id.
    pub(super) fn principal_ids(&self) -> impl Iterator<Item = &'e ObjectId> {
        let [old, new] = self.estates.map(|estate| &estate.principals);
        new.keys().chain(old.keys().filter(|id| !new.contains_key(id) && !self.new_ids.contains_key(id)))
    }

    pub(super) fn principal(&self, id: &ObjectId) -> Pair<'e, Principal> {
        let old_id = self.estates[NEW].renamed.get(id).or(Some(id).filter(|id| !self.new_ids.contains_key(id)));
        let found = [old_id.and_then(|id| self.estates[OLD].principals.get(id)), self.estates[NEW].principals.get(id)];
        paired(found, |other| other.origin.is_none().then(|| other.emptied()))
    }

    pub(super) fn resource(&self, key: &str) -> Pair<'e, Resource> {
        let found = self.estates.map(|estate| estate.resources.get(key));
        paired(found, |other| other.origin.is_none().then(|| other.emptied()))
    }

    pub(super) fn levels(&self, at: usize, principal: &Principal) -> Vec<&'e Level> {
        self.estates[at].organisation.binding(principal.account())
    }

    pub(super) fn side<'a>(&self, at: usize, principal: &'a Principal, reading: Reading) -> Side<'a>
    where
        'e: 'a,
    {
        Side::of(principal, &self.levels(at, principal), reading)
    }

    /// Whether the principal with this ARN is in view, and an administrator after the plan.
    pub(super) fn is_administrator(&self, arn: &str) -> bool {
        let principal = self.estates[NEW].id_of(arn).and_then(|id| self.estates[NEW].principals.get(id));
        principal
            .is_some_and(|one| Powers::of(one, &self.levels(NEW, one), Assume::Neutral).as_administrator().is_some())
    }

    /// The fixed parts of the principal's requests. A tag that the plan changes is left free.
    pub(super) fn given(&self, pair: &Pair<'_, Principal>) -> Given {
        let mut all = pair.iter().flatten().map(|principal| given_for(principal));
        let mut given = all.next_back().unwrap_or_default();
        for old in all {
            given
                .context
                .retain(|key, values| !key.starts_with("aws:principaltag/") || old.context.get(key) == Some(values));
        }
        given
    }

    /// Searches for a request that satisfies `term`. `changed` are the policies that the question is about: if an
    /// earlier search gave up on one of them, this one is not run.
    pub(super) fn ask(&self, term: &Term<'_>, given: &Given, callers: Callers<'_>, changed: &[&HeldPolicy]) -> Answer {
        let keys = || changed.iter().map(|held| Rc::as_ptr(&held.document));
        if let Some(why) = keys().find_map(|key| self.undecided.borrow().get(&key).cloned()) {
            return Answer::Unknown(why);
        }
        let answer = find_example(term, given, callers);
        if let Answer::Unknown(why) = &answer
            && why == TOO_INTRICATE
        {
            self.undecided.borrow_mut().extend(keys().map(|key| (key, why.clone())));
        }
        answer
    }

    /// A request in `within`, by the principal on the resource at `key`, that is allowed at `to` and denied at the
    /// other moment.
    pub(super) fn difference(&self, principal: &Pair<'_, Principal>, key: &str, to: usize, within: Term<'_>) -> Answer {
        self.difference_given(principal, key, to, within, self.given(principal))
    }

    /// Whether this very request is allowed at `to` and denied at the other moment. `None` if its caller is not in
    /// view.
    pub(super) fn confirms(&self, request: &Request, key: &str, to: usize) -> Option<bool> {
        let principal = self.in_view(request.principal.as_ref()?)?;
        let (action, resource) = (Some(request.action.clone()), Some(request.resource.clone()));
        let mut given = Given { action, resource, is_absent: Some(|_| true), ..self.given(&principal) };
        for (key, value) in &request.context {
            given.context.entry(key.to_ascii_lowercase()).or_insert_with(|| value.values().to_vec());
        }
        Some(self.difference_given(&principal, key, to, Term::ALWAYS, given).witness().is_some())
    }

    pub(super) fn in_view(&self, arn: &str) -> Option<Pair<'e, Principal>> {
        self.estates.iter().rev().find_map(|estate| estate.id_of(arn)).map(|id| self.principal(id))
    }

    fn difference_given(
        &self,
        principal: &Pair<'_, Principal>,
        key: &str,
        to: usize,
        within: Term<'_>,
        mut given: Given,
    ) -> Answer {
        let resource = self.resource(key);
        // At a moment when the resource does not exist, it counts as having no policy.
        let stand_in = resource.iter().flatten().next().map(|one| one.emptied());
        let mut scope = Term::ALWAYS;
        let allowed = [OLD, NEW].map(|at| {
            let (Some(principal), Some(resource)) = (&principal[at], resource[at].as_deref().or(stand_in.as_ref()))
            else {
                return Term::NEVER;
            };
            let target = Target::of(resource, self.estates[at]);
            target.add_context(&mut given);
            scope = target.scope();
            self.side(at, principal, Reading::PLAIN).allowed_on(&target, principal.account(), Reading::PLAIN)
        });
        find_example(&(within & allowed[to].clone() & !allowed[1 - to].clone() & scope), &given, Callers::All)
    }
}
