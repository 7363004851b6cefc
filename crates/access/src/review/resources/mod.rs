//! What changes on each resource's side: who gets in, and what keeps them out.

mod callers;
mod guardrails;
mod rules;
mod tenants;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use steadyiam_policy::access::layered::{Given, Naming, Term};
use steadyiam_policy::access::{Answer, Callers, Request};

use super::comparison::{Comparison, NEW, OLD, Pair, unreadable};
use super::finding::{Finding, Kind, Severity};
use crate::document::{Document, HeldPolicy, Origin, Safeguard, beyond};
use crate::estate::{Resource, ResourceKind};
use crate::rules::{Reading, Side, Target, Unseen};
use guardrails::lifted;

struct Review<'c, 'e> {
    comparison: &'c Comparison<'e>,
    key: &'c str,
    pair: &'c Pair<'e, Resource>,
    targets: [Option<Target<'c>>; 2],
    grants: [Vec<HeldPolicy>; 2],
    given: Given,
    /// The caller and resource of each example in the principals' findings, and whether it is a loss. These are not
    /// reported again from the resource's side.
    reported: &'c HashSet<(&'c str, &'c str, bool)>,
}

fn caller_of(request: &Request) -> &str {
    request.principal.as_deref().unwrap_or_default()
}

pub(super) fn review(comparison: &Comparison<'_>, of_principals: &[Finding]) -> Vec<Finding> {
    let [old, new] = comparison.estates;
    let examples = of_principals
        .iter()
        .filter(|finding| finding.kind != Kind::Rule)
        .filter_map(|finding| Some((finding.example.as_ref()?, finding.kind == Kind::Loss)));
    let reported = examples.filter_map(|(request, is_loss)| {
        Some((caller_of(request), new.resource_at(&request.action, &request.resource)?.0.as_str(), is_loss))
    });
    let (reported, mut all, mut known) = (reported.collect(), Vec::new(), HashMap::new());
    for account in new.blocks.keys().chain(old.blocks.keys().filter(|id| !new.blocks.contains_key(*id))) {
        let finding = lifted(old.blocks.get(account), new.blocks.get(account));
        all.extend(finding.map(|finding| Finding { subjects: vec![format!("account {account}")], ..finding }));
    }
    for key in new.resources.keys().chain(old.resources.keys().filter(|key| !new.resources.contains_key(*key))) {
        let pair = comparison.resource(key);
        let review = Review::of(comparison, key, &pair, &reported);
        let found = match review.profile() {
            Some(profile) => known
                .entry(profile)
                .or_insert_with(|| review.findings())
                .iter()
                .map(|one| review.adopted(one))
                .collect(),
            None => review.findings(),
        };
        all.extend(found.into_iter().chain(review.broken_rules()).map(|finding| review.attributed(finding)));
    }
    all
}

/// What is open to the public or to other accounts, and what breaks a rule.
pub(super) fn audit(comparison: &Comparison<'_>) -> [Vec<Finding>; 2] {
    let (reported, mut all) = (HashSet::new(), [Vec::new(), Vec::new()]);
    for key in comparison.estates[NEW].resources.keys() {
        let pair = comparison.resource(key);
        let review = Review::of(comparison, key, &pair, &reported);
        for (list, found) in all.iter_mut().zip([review.exposure(), review.broken_rules()]) {
            list.extend(found.into_iter().map(|finding| review.attributed(finding)));
        }
    }
    all
}

impl<'c, 'e> Review<'c, 'e> {
    fn of(
        comparison: &'c Comparison<'e>,
        key: &'c str,
        pair: &'c Pair<'e, Resource>,
        reported: &'c HashSet<(&'c str, &'c str, bool)>,
    ) -> Self {
        let targets =
            [OLD, NEW].map(|at| pair[at].as_deref().map(|resource| Target::of(resource, comparison.estates[at])));
        let grants = [OLD, NEW].map(|at| pair[at].as_deref().map_or(Vec::new(), Resource::all_grants));
        let mut given = Given::default();
        targets.iter().flatten().for_each(|target| target.add_context(&mut given));
        Self { comparison, key, pair, targets, grants, given, reported }
    }

    fn latest(&self) -> &Resource {
        self.pair.iter().flatten().next_back().expect("it exists before or after")
    }

    /// A key for sharing findings. New roles whose trust policy names no AWS principal have the same findings, if they
    /// have the same account and trust policy.
    fn profile(&self) -> Option<(String, *const Document)> {
        let (resource, [trust]) = (self.latest(), &self.grants[NEW][..]) else { return None };
        let is_plain =
            trust.document.read().is_ok() && trust.document.names().is_empty() && !trust.document.mentions("resource");
        let is_uncontrolled = self.targets.iter().flatten().all(|target| target.controls().next().is_none());
        (resource.kind == ResourceKind::Role && self.pair[OLD].is_none() && is_plain && is_uncontrolled)
            .then(|| (resource.owner.clone(), Rc::as_ptr(&trust.document)))
    }

    /// A finding of another role with the same profile, with its example moved to this role.
    fn adopted(&self, finding: &Finding) -> Finding {
        let mut finding = finding.clone();
        finding.example.iter_mut().for_each(|request| request.resource = self.key.to_owned());
        finding
    }

    fn changed(&self, at: usize) -> Vec<&HeldPolicy> {
        beyond(&self.grants[at], &self.grants[1 - at])
    }

    /// The origins of the public access blocks and ownership controls, which turn the resource's grants on or off.
    fn switches(&self) -> impl Iterator<Item = Rc<Origin>> {
        let of = |resource: &Resource| {
            let of_account = self.comparison.estates.iter().filter_map(|estate| estate.blocks.get(&resource.owner));
            let blocks = resource.block.iter().chain(of_account).map(|block| block.origin.clone());
            Vec::from_iter(blocks.chain(resource.acls_disabled.iter().map(|(_, origin)| origin.clone())))
        };
        self.pair.iter().flatten().flat_map(move |resource| of(resource))
    }

    fn attributed(&self, mut finding: Finding) -> Finding {
        let (resource, [went, came]) = (self.latest(), [OLD, NEW].map(|at| self.changed(at)));
        let is_loss = matches!(finding.kind, Kind::Loss | Kind::Lockout);
        if let Some(request) = finding.unbarred.clone() {
            finding = finding.citing_deny(went.iter().copied(), &request);
        }
        if let Some(request) = finding.example.clone() {
            let at = if is_loss { OLD } else { NEW };
            finding = if is_loss { finding.citing_deny(came.iter().copied(), &request) } else { finding };
            finding = finding.citing_new_allow(&self.changed(at), &self.changed(1 - at), &request);
            finding = finding.citing_allow(self.changed(at).into_iter().chain(&self.grants[at]), &request);
            // A caller in view may lack the identity policy that it also needs, and then the example is dropped. The
            // finding stands, since the caller's account can add that policy at any time.
            if self.comparison.confirms(&request, self.key, at) == Some(false) {
                finding.example = None;
            }
            finding.principals.extend(request.principal.filter(|name| !self.is_made_up(name)));
        }
        finding.subjects = vec![resource.label.clone()];
        finding.resources = vec![resource.arn.clone().unwrap_or(resource.label.clone())];
        let others = came.into_iter().chain(went).flat_map(|held| &held.origins).cloned().chain(self.switches());
        let mut finding = finding.changed_at(self.comparison.moment, others).hidden_if(self.grants.iter().flatten());
        if finding.is_sensitive {
            finding.principals.clear();
        }
        finding
    }

    fn mentions(&self, word: &str) -> bool {
        self.grants.iter().flatten().any(|held| held.document.mentions(word))
    }

    /// Whether the search made this principal up, as it does where any principal of an account or of a pattern would
    /// do.
    fn is_made_up(&self, principal: &str) -> bool {
        [":role/", ":user/"].iter().any(|kind| principal.contains(kind))
            && !self.mentions(&format!("{principal}\""))
            && self.comparison.in_view(principal).is_none()
    }

    /// `name` if no policy here is sensitive, and otherwise `instead`.
    fn unless_sensitive(&self, name: String, instead: &str) -> String {
        if self.grants.iter().flatten().any(|held| held.document.is_sensitive.get()) {
            instead.to_owned()
        } else {
            name
        }
    }

    fn ask(&self, term: Term<'_>, callers: Callers<'_>) -> Answer {
        self.ask_given(term, &self.given, callers)
    }

    fn ask_given(&self, term: Term<'_>, given: &Given, callers: Callers<'_>) -> Answer {
        let (resource, changed) = (self.latest(), [self.changed(NEW), self.changed(OLD)].concat());
        let scope = self.targets.iter().flatten().next_back().map_or(Term::NEVER, Target::scope);
        match self.comparison.ask(&(term.clone() & scope), given, callers, &changed) {
            // A part of the resource's ARN is not known, so the policy's `Resource` may not match it. Ask on any
            // resource.
            Answer::No if !resource.has_certain_arn() && resource.kind != ResourceKind::Role => {
                let actions =
                    Some(resource.actions()).filter(|all| !all.is_empty()).map_or(Term::ALWAYS, Term::Actions);
                self.comparison.ask(&(term & actions), given, callers, &changed)
            }
            answer => answer,
        }
    }

    fn admits(&self, at: usize, reading: Reading) -> Term<'c> {
        self.targets[at].as_ref().map_or(Term::NEVER, |target| target.admits(reading))
    }

    fn has_change(&self) -> bool {
        let in_force = |at: usize| {
            let target = self.targets[at].as_ref();
            target.map(|target| (Vec::from_iter(target.grants().map(|held| Rc::as_ptr(&held.document))), target.blocks))
        };
        in_force(OLD) != in_force(NEW) || !self.changed(NEW).is_empty()
    }

    /// Whether the policy admits nobody by itself: it only narrows, or has no `Principal`.
    fn is_filter(&self) -> bool {
        let names_nobody =
            |held: &HeldPolicy| held.document.read().is_ok_and(|read| read.allows && !read.has_principals);
        self.latest().kind == ResourceKind::Filter
            || (self.latest().kind == ResourceKind::Other && self.grants.iter().flatten().any(names_nobody))
    }

    fn findings(&self) -> Vec<Finding> {
        let blocks = [OLD, NEW].map(|at| self.pair[at].as_ref().and_then(|resource| resource.block.as_ref()));
        let mut found = Vec::from_iter(lifted(blocks[OLD], blocks[NEW]).filter(|_| self.pair[NEW].is_some()));
        if !self.has_change() {
            return found;
        }
        let stays = self.pair.iter().all(Option::is_some);
        let unknown = unreadable(&self.grants[OLD], &self.grants[NEW], stays).concat();
        let is_readable = unknown.is_empty();
        found.extend(unknown);
        found.extend(self.weakened_deny().filter(|_| stays && is_readable));
        if self.is_filter() {
            found.extend(self.widening().filter(|_| is_readable));
            return found;
        }
        if self.pair[NEW].is_some() {
            let gains = self.gains().unwrap_or_else(|why| vec![Finding::unknown("a change to its policy", &why)]);
            // If the resource becomes public, a dropped condition on a service's source adds nothing.
            let is_public = gains.iter().any(|finding| finding.kind == Kind::Public);
            let dropped = self.dropped_safeguard().filter(|finding| !is_public || finding.kind == Kind::Guardrail);
            found.extend(gains.into_iter().filter(|finding| dropped.is_none() || finding.severity < Severity::Medium));
            found.extend(dropped);
            found.extend(self.lockout().filter(|_| is_readable));
        }
        found.extend(self.loss().filter(|_| is_readable));
        found
    }

    /// For a policy that admits nobody by itself, a finding on whether it allows more or less.
    fn widening(&self) -> Option<Finding> {
        let is_filter = self.latest().kind == ResourceKind::Filter;
        let allowed = |at: usize| match &self.grants[at][..] {
            [] if is_filter => Term::ALWAYS,
            all => Reading::PLAIN.grants(all, Naming::Any) & !Reading::PLAIN.denies(all),
        };
        self.pair[NEW].as_ref()?;
        [(NEW, Severity::Medium, Kind::Gain, "will allow more"), (OLD, Severity::Low, Kind::Loss, "will allow less")]
            .into_iter()
            .find_map(|(to, severity, kind, predicate)| match self.ask(allowed(to) & !allowed(1 - to), Callers::All) {
                Answer::No => None,
                Answer::Yes(request) => Some(Finding::new(severity, kind, predicate).showing(&request)),
                Answer::Unknown(why) => Some(Finding::unknown("a change to its policy", &why)),
            })
    }

    fn own_accounts(&self) -> Vec<String> {
        vec![self.latest().owner.clone()]
    }

    /// How to read the policies. If one external id only replaces another, conditions on external ids are ignored.
    fn reading(&self) -> Reading {
        let asks =
            |at: usize| self.grants[at].iter().any(|held| held.document.without(Safeguard::ExternalId).is_some());
        let differs = |to: usize| {
            let term = self.admits(to, Reading::PLAIN) & !self.admits(1 - to, Reading::PLAIN);
            self.ask(term & self.admits(1 - to, Reading::without(Safeguard::ExternalId)), Callers::All)
                .witness()
                .is_some()
        };
        if asks(OLD) && asks(NEW) && differs(NEW) && differs(OLD) {
            Reading::without(Safeguard::ExternalId)
        } else {
            Reading::PLAIN
        }
    }

    fn difference(&self, to: usize, reading: Reading) -> Term<'c> {
        let loosely = self.admits(to, reading) & !self.admits(1 - to, reading);
        // The example must hold as the policies are written.
        if reading.without.is_some() { loosely & self.admits(to, Reading::PLAIN) } else { loosely }
    }

    /// The requests from the resource's own account that are allowed at `to` and not at the other moment, for a caller
    /// that is not in view and may have any policies of its own.
    fn difference_in_own_account(&self, to: usize, reading: Reading) -> Term<'c> {
        let of = |caller: Unseen| {
            let allowed = |at: usize, reading| match &self.targets[at] {
                Some(target) => Side::unseen(caller).allowed_on(target, &target.resource.owner, reading),
                None if matches!(self.latest().kind, ResourceKind::Role | ResourceKind::Key) => Term::NEVER,
                None => Side::unseen(caller).allowed(),
            };
            allowed(to, reading) & !allowed(1 - to, reading) & allowed(to, Reading::PLAIN)
        };
        Term::InAccounts(self.own_accounts())
            & Term::Any([Unseen::Unprivileged, Unseen::Privileged, Unseen::Confined].map(of).into())
    }

    fn found(&self, term: Term<'_>, callers: Callers<'_>) -> Result<Option<Request>, String> {
        match self.ask(term, callers) {
            Answer::Unknown(why) => Err(why),
            answer => Ok(answer.witness().cloned()),
        }
    }

    fn loss(&self) -> Option<Finding> {
        self.pair[OLD].as_ref()?;
        let reading = self.reading();
        let outside = self.difference(OLD, reading) & !Term::InAccounts(self.own_accounts());
        let lost =
            |request: Request| Finding::new(Severity::Low, Kind::Loss, "will give less access").showing(&request);
        self.found(outside, Callers::All)
            .ok()?
            .map(lost)
            .or_else(|| self.insiders(OLD, reading).ok()?.into_iter().next())
    }
}
