//! Whether a principal may take a step on an object, with all its policy layers together. Answers are cached, and
//! shared by principals whose policies say the same about the step's actions.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use steadyiam_catalog::is_stand_in_account;
use steadyiam_policy::access::layered::{Given, Term, find};
use steadyiam_policy::access::{Answer, Callers};

use super::object::Object;
use super::outline::{Outline, OutlineCache, filled};
use super::steps::{Actions, Aim, Step, TABLE, WayIn, name_of};
use crate::document::{Document, HeldPolicy};
use crate::estate::{Estate, Principal, Resource};
use crate::rules::{Assume, Side, Target, is_service_linked};

/// Costs and budgets are in units of work, where a cache look-up costs one. Work is counted and not timed, so that no
/// answer depends on the machine.
const SEARCH_COST: usize = 100;
const BUDGET: usize = 5_000_000;
const BUDGET_FOR_EACH_PRINCIPAL: usize = 5_000;

/// Everything that a principal's answers about some actions depend on. Equal views get equal answers.
#[derive(PartialEq, Eq, Hash)]
struct View {
    account: String,
    traits: [bool; 3],
    /// The statements about those actions, in the identity policies and in the boundary.
    lines: [Vec<(usize, Actions)>; 2],
    caller_traits: String,
}

/// A role's trust policies, its account, and the service that is asked about.
type TrustQuestion<'e> = (Vec<*const Document>, &'e str, &'static str);

pub(super) struct Asker<'e> {
    pub(super) estate: &'e Estate,
    pub(super) survey: &'e OutlineCache,
    pub(super) assume: Assume,
    views: RefCell<HashMap<View, usize>>,
    /// By view, action and object: a resource on which the action is allowed, if there is one.
    answers: RefCell<HashMap<(usize, usize, Object), Option<String>>>,
    trusts: RefCell<HashMap<TrustQuestion<'e>, bool>>,
    budget: usize,
    spent: Cell<usize>,
    /// Some search ended without an answer.
    pub(super) has_doubt: Cell<bool>,
}

impl<'e> Asker<'e> {
    pub(super) fn new(estate: &'e Estate, survey: &'e OutlineCache, assume: Assume) -> Self {
        let (views, answers, trusts, spent, has_doubt) = Default::default();
        let budget = BUDGET + BUDGET_FOR_EACH_PRINCIPAL * estate.principals.len();
        Self { estate, survey, assume, views, answers, trusts, budget, spent, has_doubt }
    }

    pub(super) fn spend(&self, work: usize) {
        self.spent.set(self.spent.get() + work);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.spent.get() >= self.budget
    }

    pub(super) fn is_half_spent(&self) -> bool {
        self.spent.get() >= self.budget / 2
    }

    pub(super) fn outline(&self, held: &HeldPolicy) -> Rc<Outline> {
        match held.document.read() {
            Err(_) if self.assume == Assume::Widest => self.survey.widest.clone(),
            _ => self.survey.outline(&held.document),
        }
    }

    /// The actions that some Allow in the principal's identity policies has, less those that they deny outright.
    pub(super) fn granted(&self, principal: &Principal) -> Actions {
        let outlines = principal.identity.iter().map(|held| self.outline(held));
        let (granted, denied) = outlines.fold((0, 0), |all, one| (all.0 | one.granted, all.1 | one.denied_outright));
        granted & !denied
    }

    /// The principal's identity policies and boundary, and the service control policies above it.
    pub(super) fn layers<'a>(&'a self, principal: &'a Principal) -> impl Iterator<Item = &'a HeldPolicy> {
        let levels = self.estate.organisation.binding(principal.account());
        principal.policies().chain(levels.into_iter().flat_map(|level| &level.service_controls))
    }

    /// The values that conditions in the principal's layers compare `key` with.
    pub(super) fn values(&self, principal: &Principal, key: &str) -> Vec<String> {
        self.layers(principal).flat_map(|held| held.document.values_of(key)).collect()
    }

    /// Patterns that cover every resource on which the principal may be allowed one of `actions`.
    pub(super) fn patterns(&self, principal: &Principal, actions: Actions) -> Vec<String> {
        let mut all = Vec::new();
        for outline in principal.identity.iter().map(|held| self.outline(held)) {
            let lines = outline.lines.iter().filter(|line| line.allows && line.actions & actions != 0);
            all.extend(lines.flat_map(|line| &line.resources).map(|pattern| filled(pattern, principal)));
        }
        all.sort();
        all.dedup();
        all
    }

    /// What the statements of `all` about `actions` can see of the caller `of`, such as its tags. Callers with the same
    /// result are alike to those statements.
    pub(super) fn caller_traits<'a>(
        &self,
        all: impl Iterator<Item = &'a HeldPolicy>,
        actions: Actions,
        of: &Principal,
    ) -> String {
        let mut caller_traits = String::new();
        for outline in all.map(|held| self.outline(held)) {
            for line in outline.lines.iter().filter(|line| line.actions & actions != 0 && line.depends_on_caller()) {
                caller_traits += &format!(" {} ", line.body);
                line.describe(of, &mut caller_traits);
            }
        }
        caller_traits
    }

    /// A number that is the same for principals that get the same answers about `actions`.
    pub(super) fn view(&self, principal: &Principal, actions: Actions) -> usize {
        let lines = [&principal.identity, &principal.boundary].map(|all| {
            let mut lines = Vec::new();
            for outline in all.iter().map(|held| self.outline(held)) {
                lines.extend(outline.lines.iter().map(|line| (line.body, line.actions & actions)));
            }
            lines.retain(|(_, own)| *own != 0);
            lines.sort_unstable();
            lines.dedup();
            lines
        });
        let view = View {
            account: principal.account().to_owned(),
            traits: [principal.is_user(), is_service_linked(&principal.arn), principal.boundary.is_empty()],
            lines,
            caller_traits: self.caller_traits(self.layers(principal), actions, principal),
        };
        let mut views = self.views.borrow_mut();
        let count = views.len();
        *views.entry(view).or_insert(count)
    }

    /// The actions with which `actor` can take the step on `object`. `None` if it cannot.
    pub(super) fn takes(&self, actor: &Principal, step: &Step, object: &Object) -> Option<Vec<usize>> {
        let is_referred = |symbol: &String| actor.identity.iter().any(|held| held.document.text.contains(symbol));
        let referred = object.symbol.clone().filter(is_referred).map(|arn| Object { arn, ..object.clone() });
        let object = referred.as_ref().unwrap_or(object);
        let on_target = step.on_target.iter().map(|any| self.first_allowed(actor, any, object));
        Some([on_target.collect::<Option<_>>()?, self.elsewhere(actor, step)?].concat())
    }

    /// Whether the actor's own policies refuse the step's first actions on every resource, so that no target is worth a
    /// search.
    pub(super) fn takes_nowhere(&self, actor: &Principal, step: &Step) -> bool {
        let any = Object { arn: "arn:*:*:*:*:*".to_owned(), is_open: true, ..Object::default() };
        let of_iam = Object { arn: format!("arn:{}:iam::*:*", actor.partition()), ..any.clone() };
        let is_running = matches!(step.aim, Aim::Enter(WayIn::Running(..)));
        self.first_allowed(actor, &step.on_target[0], if is_running { &any } else { &of_iam }).is_none()
    }

    /// Whether the actor may have one of `actions` on some IAM resource. False only if that is ruled out.
    pub(super) fn holds_any_on_iam(&self, actor: &Principal, actions: Actions) -> bool {
        let names = (0..TABLE.actions.len())
            .filter(|action| actions & 1 << action != 0)
            .map(|action| name_of(action).to_owned());
        let any = Object { arn: format!("arn:{}:iam::*:*", actor.partition()), is_open: true, ..Object::default() };
        let side = Side::of(actor, &self.estate.organisation.binding(actor.account()), self.assume.reading());
        let term = side.allowed() & Term::Actions(names.collect()) & Term::ResourceTypes(vec![any.arn.clone()]);
        self.spend(SEARCH_COST);
        find(&term, &Given { action: None, ..any.given(actor, "") }, Callers::All) != Answer::No
    }

    /// The allowed actions for the part of the step that is not on its target, such as `ec2:RunInstances` beside
    /// `iam:PassRole`. `None` if a needed one is refused.
    pub(super) fn elsewhere(&self, actor: &Principal, step: &Step) -> Option<Vec<usize>> {
        let allowed = |(place, any): (usize, &Vec<usize>)| {
            let service = name_of(any[0]).split(':').next()?;
            let rest = match if place == 0 { step.first_type } else { "" } {
                "" => "*".to_owned(),
                "function" => "function:*".to_owned(),
                kind => format!("{kind}/*"),
            };
            let object = Object::at(&format!("arn:{}:{service}::{}:{rest}", actor.partition(), actor.account()));
            self.first_allowed(actor, any, &object)
        };
        step.elsewhere.iter().enumerate().map(allowed).collect()
    }

    fn first_allowed(&self, actor: &Principal, any: &[usize], object: &Object) -> Option<usize> {
        any.iter().copied().find(|action| self.resource(actor, *action, object).is_some())
    }

    /// A resource that fits `object`, and on which the actor may take the action.
    pub(super) fn resource(&self, actor: &Principal, action: usize, object: &Object) -> Option<String> {
        self.spend(1);
        (self.granted(actor) & 1 << action != 0).then_some(())?;
        if self.has_outright(actor, 1 << action) {
            return Some(object.arn.strip_suffix('*').map_or(object.arn.clone(), |start| format!("{start}example")));
        }
        let key = (self.view(actor, 1 << action), action, object.clone());
        self.answers.borrow_mut().entry(key).or_insert_with(|| self.search(actor, action, object, None)).clone()
    }

    /// Whether the action is allowed on `*` with no Deny, boundary or control policy to limit it. That needs no search.
    fn has_outright(&self, actor: &Principal, action: Actions) -> bool {
        let outlines = || actor.identity.iter().map(|held| self.outline(held));
        actor.boundary.is_empty()
            && self.estate.organisation.binding(actor.account()).is_empty()
            && outlines().any(|outline| outline.granted_outright & action != 0)
            && outlines().all(|outline| outline.denied & action == 0)
    }

    /// Whether the actor may assume `role`. `name` is how the trust policy names the actor, which can be as a session.
    pub(super) fn may_assume(&self, actor: &Principal, name: &str, step: &Step, role: &Resource, at: &Object) -> bool {
        self.search(actor, step.on_target[0][0], at, Some((name, role))).is_some()
    }

    fn search(
        &self,
        actor: &Principal,
        action: usize,
        object: &Object,
        trust: Option<(&str, &Resource)>,
    ) -> Option<String> {
        // Compiling a large policy takes longer than all the rest, so those that lack the action are left out.
        let identity = actor.identity.iter().filter(|held| self.outline(held).names(1 << action)).cloned();
        let actor = Principal { identity: identity.collect(), ..actor.clone() };
        let (reading, levels) = (self.assume.reading(), self.estate.organisation.binding(actor.account()));
        let (side, mut given) = (Side::of(&actor, &levels, reading), object.given(&actor, name_of(action)));
        let mut term = match trust {
            Some((name, role)) => {
                given.principal = Some(name.to_owned());
                side.allowed_on(&Target::of(role, self.estate), actor.account(), reading)
            }
            None => side.allowed(),
        };
        let mut all = self.layers(&actor).chain(trust.iter().flat_map(|(_, role)| &role.policies));
        if all.any(|held| self.outline(held).reads_time) {
            term = term & !reading.denies([&self.survey.past]);
        }
        if given.resource.is_none() {
            term = term & Term::ResourceTypes(vec![object.arn.clone()]) & !Term::Resources(object.except.clone());
        }
        self.decide(&term, &given, &object.arn)
    }

    /// The resource of a request that satisfies `term`. An undecided search counts as a yes under [`Assume::Widest`].
    fn decide(&self, term: &Term<'_>, given: &Given, resource: &str) -> Option<String> {
        self.spend(SEARCH_COST);
        match find(term, given, Callers::All) {
            Answer::Unknown(_) => {
                self.has_doubt.set(true);
                (self.assume == Assume::Widest).then(|| resource.to_owned())
            }
            answer => Some(answer.witness()?.resource.clone()),
        }
    }

    /// Whether the role trusts the service, when the service acts for the role's own account.
    pub(super) fn trusts(&self, role: Option<&'e Resource>, service: &'static str) -> bool {
        let Some(role) = role.filter(|role| role.has_document) else { return self.assume == Assume::Widest };
        let documents = Vec::from_iter(role.policies.iter().map(|held| Rc::as_ptr(&held.document)));
        let search = || {
            let name = format!("{service}.amazonaws.com");
            let may_name = |held: &HeldPolicy| held.document.read().is_err() || held.document.mentions(&name);
            let own = Some(("aws:sourceaccount", role.owner.as_str())).filter(|(_, id)| !is_stand_in_account(id));
            let keys = [("aws:principalisawsservice", "true"), ("aws:principalservicename", &name)].into_iter();
            let given = Given {
                action: Some("sts:AssumeRole".to_owned()),
                resource: role.arn.clone(),
                principal: Some(name.clone()),
                context: keys.chain(own).map(|(key, value)| (key.to_owned(), vec![value.to_owned()])).collect(),
                is_absent: Some(|key| key.starts_with("aws:principal")),
            };
            let admitted = Target::of(role, self.estate).admits(self.assume.reading());
            role.policies.iter().any(|held| may_name(held) || held.document.names().contains("*"))
                && self.decide(&admitted, &given, "").is_some()
        };
        *self.trusts.borrow_mut().entry((documents, &role.owner, service)).or_insert_with(search)
    }
}
