//! Whether one caller can do one thing, and which statements decide that.

use std::collections::BTreeMap;

use steadyiam_policy::Arn;
use steadyiam_policy::access::layered::{Given, Term, find};
use steadyiam_policy::access::{Answer, Callers, ContextValue, Request};

use crate::document::{Cited, HeldPolicy};
use crate::estate::{Level, Principal, ResourceKind};
use crate::rules::{ANONYMOUS, Assume, Side, Target, Unseen, always_allowed, given_for, is_service_linked};

/// A request to decide, as `can` and `who-can` take it.
#[derive(Clone, Default)]
pub struct Question {
    pub action: String,
    pub resource: String,
    pub context: BTreeMap<String, Vec<String>>,
    /// `context` is complete: a key that it lacks is absent from the request. Otherwise such a key can have any value.
    pub is_exact: bool,
    /// The resource's account.
    pub owner: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    Allowed,
    Depends,
    ImplicitDeny,
    ExplicitDeny,
}

/// The decision for one caller, with the statements behind it.
pub struct Ruling {
    /// An ARN, a service, `anonymous`, or a name on MinIO.
    pub principal: String,
    pub decision: Decision,
    pub because: Vec<Cited>,
    /// Remarks on what is not in view, what is assumed, and which layer lacks an Allow.
    pub notes: Vec<String>,
    /// The condition keys whose values would settle a decision of `Depends`.
    pub keys: Vec<String>,
}

impl Decision {
    pub fn name(self) -> &'static str {
        ["allowed", "depends", "implicit-deny", "explicit-deny"][self as usize]
    }
}

pub(crate) enum Caller<'e> {
    /// A principal with policies of its own, and the levels of the organisation that bind it.
    Signed(&'e Principal, Vec<&'e Level>),
    /// A service, an identity provider or an anonymous caller. Only the resource's policies count for these.
    Unsigned(&'e str),
}

pub(crate) struct Case<'e> {
    pub(crate) caller: Caller<'e>,
    pub(crate) target: Option<Target<'e>>,
    pub(crate) question: &'e Question,
}

/// The role of an `assumed-role` session ARN. A session ARN has no path, so the result has none either.
pub(crate) fn role_of(arn: &str) -> Option<String> {
    let Arn { partition, account, resource, .. } = Arn::parse(arn)?;
    let role = resource.strip_prefix("assumed-role/")?.split('/').next()?;
    Some(format!("arn:{partition}:iam::{account}:role/{role}"))
}

impl<'e> Case<'e> {
    /// The parts of the request that the question, the caller and the resource fix.
    fn given(&self, arn: &str) -> Given {
        let Question { action, resource, context, is_exact, .. } = self.question;
        let (mut given, is_minio) = match &self.caller {
            Caller::Signed(principal, _) => (given_for(principal), principal.is_minio()),
            Caller::Unsigned(name) => {
                let is_minio =
                    self.target.as_ref().is_some_and(|target| target.resource.kind == ResourceKind::MinioBucket);
                let service = Vec::from_iter(name.ends_with(".amazonaws.com").then(|| (*name).to_owned()));
                let is_service = if *name == ANONYMOUS { Vec::new() } else { vec![(!service.is_empty()).to_string()] };
                let absent = [
                    "aws:principalarn",
                    "aws:principalaccount",
                    "aws:principalorgid",
                    "aws:principalorgpaths",
                    "aws:username",
                ];
                let present = [("aws:principalservicename", service), ("aws:principalisawsservice", is_service)];
                let keys = absent.map(|key| (key, Vec::new())).into_iter().chain(present).filter(|_| !is_minio);
                (
                    Given { context: keys.map(|(key, values)| (key.to_owned(), values)).collect(), ..Given::default() },
                    is_minio,
                )
            }
        };
        if let Some(role) =
            role_of(arn).filter(|_| given.context.get("aws:principalarn").is_some_and(|own| own == &[arn]))
        {
            given.context.insert("aws:principalarn".to_owned(), vec![role]);
        }
        let mut own = BTreeMap::<String, Vec<String>>::new();
        for (key, values) in context {
            own.entry(if is_minio { key.clone() } else { key.to_ascii_lowercase() })
                .or_default()
                .extend(values.clone());
        }
        given.context.extend(own);
        self.target.iter().for_each(|target| target.add_context(&mut given));
        let is_absent = is_exact.then_some((|_| true) as fn(&str) -> bool);
        Given {
            action: Some(action.clone()),
            resource: Some(resource.clone()),
            principal: Some(arn.to_owned()),
            is_absent,
            ..given
        }
    }

    /// The requests that are allowed, and those that are explicitly denied.
    fn terms(&self, assume: Assume) -> [Term<'e>; 2] {
        let reading = assume.reading();
        let side = match &self.caller {
            Caller::Signed(principal, levels) => Side::of(principal, levels, reading),
            Caller::Unsigned(_) => Side::unseen(Unseen::Unprivileged),
        };
        let denied = side.clone().denied_on(self.target.as_ref(), reading);
        let allowed = match (&self.caller, &self.target) {
            (Caller::Unsigned(_), target) => {
                return [target.as_ref().map_or(Term::NEVER, |target| target.admits(reading)), denied];
            }
            (Caller::Signed(principal, _), Some(target)) => side.allowed_on(target, principal.account(), reading),
            (Caller::Signed(..), None) => side.allowed(),
        };
        [allowed | always_allowed(), denied]
    }

    fn policies(&self) -> Vec<&'e HeldPolicy> {
        let mut all = Vec::new();
        if let Caller::Signed(principal, levels) = &self.caller {
            all.extend(principal.policies());
            all.extend(
                levels.iter().filter(|_| !is_service_linked(&principal.arn)).flat_map(|level| &level.service_controls),
            );
        }
        self.target.iter().for_each(|target| all.extend(target.grants().chain(target.controls())));
        all
    }

    /// Decides the question. `arn` is the caller as the user named it, which can be a session's ARN.
    pub(crate) fn rule(&self, arn: &str) -> Ruling {
        let given = self.given(arn);
        let ask = |term: Term<'_>| find(&term, &given, Callers::All);
        let [[widest, denied], [narrowest, _]] = [Assume::Widest, Assume::Narrowest].map(|assume| self.terms(assume));
        let allowed = ask(widest);
        let (decision, other) = match allowed {
            Answer::No => match ask(!denied) {
                Answer::No => (Decision::ExplicitDeny, ask(self.terms(Assume::Widest)[1].clone())),
                other => (Decision::ImplicitDeny, other),
            },
            _ => match ask(!narrowest) {
                Answer::No => (Decision::Allowed, Answer::No),
                other => (Decision::Depends, other),
            },
        };
        let mut ruling =
            Ruling { principal: arn.to_owned(), decision, because: Vec::new(), notes: Vec::new(), keys: Vec::new() };
        for answer in [&allowed, &other] {
            match answer {
                Answer::Yes(request) => self.explain(&mut ruling, &whole(request, &given), &given),
                Answer::Unknown(why) if decision == Decision::Depends => ruling.notes.push(why.clone()),
                _ => {}
            }
        }
        // A Deny whose NotPrincipal names the caller still applies if the caller has a boundary. To find that
        // statement, ask again under a name that it does not list.
        if let Some(request) =
            other.witness().filter(|_| decision == Decision::ExplicitDeny && ruling.because.is_empty())
        {
            let unnamed = Request { principal: Some(format!("{arn}-with-a-boundary")), ..whole(request, &given) };
            self.explain(&mut ruling, &unnamed, &given);
        }
        ruling.keys.sort();
        ruling.keys.dedup();
        self.add_notes(&mut ruling, other.witness().map(|request| whole(request, &given)).as_ref());
        ruling
    }

    fn explain(&self, ruling: &mut Ruling, request: &Request, given: &Given) {
        for cited in self.policies().into_iter().flat_map(|held| held.cite(request)) {
            let is_deciding = match ruling.decision {
                Decision::ExplicitDeny => !cited.allows,
                Decision::ImplicitDeny => false,
                _ => true,
            };
            if is_deciding
                && !ruling
                    .because
                    .iter()
                    .any(|known| (&known.policy, known.position) == (&cited.policy, cited.position))
            {
                ruling.because.push(cited);
            }
        }
        let free = request
            .context
            .keys()
            .filter(|key| !given.context.contains_key(&key.to_ascii_lowercase()) && !given.context.contains_key(*key));
        let is_secret = self.policies().iter().any(|held| held.document.is_sensitive.get());
        ruling.keys.extend(free.filter(|_| ruling.decision == Decision::Depends && !is_secret).cloned());
    }

    fn add_notes(&self, ruling: &mut Ruling, refused: Option<&Request>) {
        let is_open = ruling.decision == Decision::Depends;
        for held in self.policies().into_iter().filter(|_| is_open) {
            ruling
                .notes
                .extend(held.document.read().err().map(|why| format!("{} is not evaluated: {why}", held.label)));
        }
        let lacks = |all: &[HeldPolicy]| {
            refused.is_some_and(|request| !all.iter().flat_map(|held| held.cite(request)).any(|one| one.allows))
        };
        let is_refused = ruling.decision == Decision::ImplicitDeny;
        let mut note = |applies: bool, text: String| ruling.notes.extend(applies.then_some(text));
        let mut needs_grant = true;
        if let Caller::Signed(principal, levels) = &self.caller {
            note(
                is_open && principal.origin.is_none(),
                format!("no source describes {}, so it may hold more", principal.label),
            );
            note(is_refused && lacks(&principal.identity), "no identity policy allows it".to_owned());
            note(
                is_refused && !principal.boundary.is_empty() && lacks(&principal.boundary),
                "the boundary does not allow it".to_owned(),
            );
            for level in levels.iter().filter(|level| lacks(&level.service_controls)) {
                note(is_refused && !level.may_allow_all, format!("no control policy on {} allows it", level.label));
                let has_allow =
                    level.service_controls.iter().any(|held| held.document.read().is_ok_and(|read| read.allows));
                note(
                    is_open && level.may_allow_all && has_allow,
                    format!("it needs FullAWSAccess on {}, which is not in view", level.label),
                );
            }
            needs_grant = self.target.as_ref().is_some_and(|Target { resource, .. }| {
                resource.owner != principal.account() || matches!(resource.kind, ResourceKind::Role | ResourceKind::Key)
            });
        }
        if let Some(target) = self.target.as_ref().filter(|_| is_refused && needs_grant) {
            let is_lacking = lacks(&target.resource.all_grants());
            note(is_lacking, format!("no policy of {} allows it", target.resource.label));
            note(!is_lacking && target.blocks != Default::default(), "a public access block is on".to_owned());
        }
    }
}

/// Adds the fixed context to a witness, which has only the keys that its term tests.
fn whole(request: &Request, given: &Given) -> Request {
    let fixed = given.context.iter().map(|(key, values)| (key.clone(), ContextValue::Many(values.clone())));
    Request { context: fixed.chain(request.context.clone()).collect(), ..request.clone() }
}
