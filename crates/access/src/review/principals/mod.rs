//! Findings from changes on each principal's own side: its identity policies, boundary and control policies.

mod difference;
mod gains;
mod guardrails;
mod identity;
mod paths;
mod rules;

use std::cell::{Cell, LazyCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use steadyiam_catalog::ObjectKind;
use steadyiam_policy::access::layered::{Given, Term};

use super::comparison::{Comparison, NEW, OLD, Pair, unreadable};
use super::finding::{Finding, Kind, Severity};
use crate::document::{Document, HeldPolicy, beyond, documents};
use crate::estate::{Principal, PrincipalKind};
use crate::inventory::Moment;
use crate::powers::Powers;
use crate::rules::{Assume, Reading, Side, is_service_linked};

/// The most resources in view that one search puts its requests to.
const MOST_RESOURCES: usize = 500;

/// What a principal's findings depend on: its account, whether it is service-linked or undescribed, and its documents
/// before and after. Principals with one profile share their findings.
type Profile = (String, bool, [Option<[Vec<*const Document>; 2]>; 2]);

struct Review<'c, 'e> {
    comparison: &'c Comparison<'e>,
    pair: &'c Pair<'e, Principal>,
    given: LazyCell<Given, Box<dyn FnOnce() -> Given + 'c>>,
    /// Some answer depended on a resource in view, so the findings cannot be shared with other principals.
    met_resource: Cell<bool>,
    context: &'c Context<'e>,
}

/// Indexes of the resources' policies, built once for all principals.
struct Context<'e> {
    /// For each principal's ARN, and for `*`, the resources whose policies name it.
    naming: HashMap<&'e str, Vec<&'e str>>,
    /// The resources' policies that have a condition on the caller, after the plan.
    conditional: Vec<&'e HeldPolicy>,
}

impl<'e> Context<'e> {
    fn of(comparison: &Comparison<'e>) -> Self {
        let mut naming = HashMap::<_, Vec<_>>::new();
        for (key, resource) in comparison.estates.iter().flat_map(|estate| &estate.resources) {
            for held in resource
                .policies
                .iter()
                .filter(|held| held.document.mentions("\"AWS\"") || held.document.mentions("\"*\""))
            {
                held.document.names().into_iter().for_each(|name| naming.entry(name).or_default().push(key.as_str()));
            }
        }
        let of_resources = comparison.estates[NEW].resources.values().flat_map(|resource| &resource.policies);
        let conditional = of_resources
            .filter(|held| held.document.mentions("aws:principal") || held.document.mentions("aws:username"))
            .collect();
        Self { naming, conditional }
    }
}

pub(super) fn broken_rules(comparison: &Comparison<'_>) -> Vec<Finding> {
    let (context, mut all) = (LazyCell::new(|| Context::of(comparison)), Vec::new());
    for id in comparison.principal_ids().take_while(|_| !comparison.rulebook.rules.is_empty()) {
        let pair = comparison.principal(id);
        let review = Review::of(comparison, &pair, &context);
        // In an audit, a group or a policy cannot break a rule itself. Only its holders can.
        let is_idle = comparison.moment == Moment::Stored
            && !matches!(review.latest().kind, PrincipalKind::Caller | PrincipalKind::Key);
        if !is_idle && review.least_reported().is_some() && review.has_change() {
            all.extend(review.broken_rules().into_iter().map(|finding| review.attributed(finding)));
        }
    }
    all
}

pub(super) fn review(comparison: &Comparison<'_>) -> Vec<Finding> {
    let context = Context::of(comparison);
    let (mut all, mut of_unseen, mut known) = (Vec::new(), Vec::new(), BTreeMap::<Profile, Vec<Finding>>::new());
    for id in comparison.principal_ids() {
        let pair = comparison.principal(id);
        let review = Review::of(comparison, &pair, &context);
        let Some(least) = review.least_reported() else { continue };
        let path = review.path(id);
        let profile = (review.has_change() && path.is_none()).then(|| review.profile()).flatten();
        let mut found = match profile.as_ref().and_then(|profile| known.get(profile)) {
            Some(found) => found.clone(),
            None if review.has_change() => review.findings(path),
            None => Vec::from_iter(path),
        };
        known.extend(profile.filter(|_| !review.met_resource.get()).map(|profile| (profile, found.clone())));
        if let Some(gain) = found.iter_mut().find(|finding| finding.kind == Kind::Gain) {
            let notes = Vec::from_iter(review.note_on_latent(id).into_iter().chain(review.note_on_trust()));
            gain.note = (!notes.is_empty()).then(|| notes.join(" "));
        }
        let found =
            found.into_iter().filter(|finding| finding.severity <= least).map(|finding| review.attributed(finding));
        if id.entity.kind == ObjectKind::Policy || id.entity.kind == ObjectKind::MinioPolicy {
            &mut of_unseen
        } else {
            &mut all
        }
        .extend(found);
    }
    // A finding on a policy's unseen holders is dropped if the same is reported for a holder in view.
    let said = |finding: &Finding| {
        (finding.severity, finding.kind, finding.origins.first().map(|origin| origin.address.clone()))
    };
    let reported: HashSet<_> = all.iter().map(said).collect();
    all.extend(of_unseen.into_iter().filter(|finding| !reported.contains(&said(finding))));
    all
}

impl<'c, 'e> Review<'c, 'e> {
    fn of(comparison: &'c Comparison<'e>, pair: &'c Pair<'e, Principal>, context: &'c Context<'e>) -> Self {
        let given = LazyCell::new(Box::new(|| comparison.given(pair)) as Box<dyn FnOnce() -> Given>);
        Self { comparison, pair, given, met_resource: Cell::new(false), context }
    }

    fn latest(&self) -> &Principal {
        self.pair.iter().flatten().next_back().expect("it exists before or after")
    }

    fn lists(&self, of: fn(&Principal) -> &[HeldPolicy]) -> [&[HeldPolicy]; 2] {
        [OLD, NEW].map(|at| self.pair[at].as_deref().map_or(&[][..], of))
    }

    fn held(&self, at: usize) -> Vec<HeldPolicy> {
        self.pair[at].iter().flat_map(|principal| principal.policies()).cloned().collect()
    }

    fn controls(&self, at: usize) -> Vec<HeldPolicy> {
        self.comparison.levels(at, self.latest()).iter().flat_map(|level| &level.service_controls).cloned().collect()
    }

    fn has_own_change(&self) -> bool {
        let lists = [self.lists(|one| &one.identity), self.lists(|one| &one.boundary)];
        lists.iter().any(|[old, new]| documents(old) != documents(new))
    }

    fn changed_tags(&self) -> Vec<&String> {
        let [Some(old), Some(new)] = self.pair else { return Vec::new() };
        let keys = old.tags.keys().chain(new.tags.keys().filter(|key| !old.tags.contains_key(*key)));
        keys.filter(|key| old.tags.get(*key) != new.tags.get(*key) && new.kind == PrincipalKind::Caller).collect()
    }

    /// The principal before and after, if its name or its path changes.
    fn changed_arn(&self) -> Option<[&Principal; 2]> {
        let [Some(old), Some(new)] = self.pair else { return None };
        (old.arn != new.arn && new.kind == PrincipalKind::Caller && !new.arn.contains('<')).then_some([old, new])
    }

    fn has_change(&self) -> bool {
        self.has_own_change()
            || self.changed_arn().is_some()
            || !self.changed_tags().is_empty()
            || documents(&self.controls(OLD)) != documents(&self.controls(NEW))
    }

    /// The mildest severity that is reported for this principal. `None` if nothing is. A group or a policy is reported
    /// only for its holders that are not in view.
    fn least_reported(&self) -> Option<Severity> {
        let [old, new] = [OLD, NEW].map(|at| self.pair[at].as_deref());
        match self.latest().kind {
            PrincipalKind::Caller => Some(Severity::Low),
            // Only a change to the key's own policy counts. Its user's changes and new keys are reported elsewhere.
            PrincipalKind::Key => {
                let [before, after] = self.lists(|key| &key.boundary).map(documents);
                (old.is_some() && new.is_some() && before != after).then_some(Severity::Low)
            }
            _ if self.latest().holders == 0 => Some(Severity::Low),
            PrincipalKind::Group => None,
            PrincipalKind::Policy => match old.filter(|_| new.is_some())? {
                Principal { attachment_count: Some(count), holders, .. } => (count > holders).then_some(Severity::Low),
                _ => Some(Severity::Unknown),
            },
        }
    }

    fn profile(&self) -> Option<Profile> {
        let all = [self.held(OLD), self.held(NEW), self.controls(OLD), self.controls(NEW)].concat();
        let depends_on_caller = all.iter().any(|held| held.document.read().is_ok_and(|read| read.depends_on_caller));
        let latest = self.latest();
        let is_alike = !depends_on_caller
            && self.changed_arn().is_none()
            && self.changed_tags().is_empty()
            && latest.kind == PrincipalKind::Caller
            && !self.context.naming.contains_key(latest.arn.as_str());
        let is_special = latest.origin.is_none() || is_service_linked(&latest.arn);
        is_alike.then(|| {
            (
                latest.account().to_owned(),
                is_special,
                [OLD, NEW].map(|at| self.pair[at].as_deref().map(Principal::documents)),
            )
        })
    }

    /// Fills in the parts of a shared finding that belong to this principal: its name, the cited statement, and the
    /// resources that cause the change.
    fn attributed(&self, mut finding: Finding) -> Finding {
        let (principal, [old, new]) = (self.latest(), [OLD, NEW].map(|at| self.held(at)));
        let (came, went) = (beyond(&new, &old), beyond(&old, &new));
        let is_caller = matches!(principal.kind, PrincipalKind::Caller | PrincipalKind::Key);
        for request in finding.example.iter_mut().chain(&mut finding.unbarred) {
            request.principal = is_caller.then(|| principal.arn.clone());
        }
        if let Some(about) = finding.about {
            finding.origins.clear();
            let held = Vec::from_iter(old.iter().chain(&new).filter(|held| Rc::as_ptr(&held.document) == about));
            finding = finding.caused_by(held.iter().copied());
            finding = finding
                .example
                .clone()
                .into_iter()
                .fold(finding, |finding, request| finding.citing_new_allow(&held, &went, &request));
        }
        finding = match (finding.kind, finding.unbarred.clone(), finding.example.clone()) {
            (_, Some(request), _) => {
                finding.citing_deny(went.iter().copied(), &request).citing_allow(came.iter().copied(), &request)
            }
            (Kind::Loss, _, Some(request)) => finding
                .citing_deny(came.iter().copied(), &request)
                .citing_allow(went.iter().copied().chain(&old), &request),
            (_, _, Some(request)) => finding.citing_allow(came.iter().copied().chain(&new), &request),
            _ => finding,
        };
        finding.subjects = vec![match principal.kind {
            PrincipalKind::Policy if principal.holders > 0 => {
                format!("holders of {} that are not in view", principal.label)
            }
            PrincipalKind::Policy => format!("whoever holds {}", principal.label),
            PrincipalKind::Group => format!("whoever gets {}", principal.label),
            _ => principal.label.clone(),
        }];
        if principal.kind == PrincipalKind::Policy { &mut finding.resources } else { &mut finding.principals }
            .push(principal.arn.clone());
        let controls = [self.controls(OLD), self.controls(NEW)].concat();
        let others = came
            .into_iter()
            .chain(went)
            .chain(&controls)
            .flat_map(|held| &held.origins)
            .chain(&principal.origin)
            .cloned();
        finding.changed_at(self.comparison.moment, others).hidden_if(old.iter().chain(&new).chain(&controls))
    }

    fn side(&self, at: usize, reading: Reading) -> Option<Side<'_>> {
        Some(self.comparison.side(at, self.pair[at].as_deref()?, reading))
    }

    fn allowed(&self, at: usize, reading: Reading) -> Term<'_> {
        self.side(at, reading).map_or(Term::NEVER, Side::allowed)
    }

    fn powers(&self, at: usize, assume: Assume) -> Option<Powers<'_>> {
        let principal = self.pair[at].as_deref()?;
        Some(Powers::of(principal, &self.comparison.levels(at, principal), assume))
    }

    fn findings(&self, path: Option<Finding>) -> Vec<Finding> {
        let [old, new] = [OLD, NEW].map(|at| self.powers(at, Assume::Neutral));
        let was_administrator = old.as_ref().is_some_and(|old| old.as_administrator().is_some());
        let mut found = Vec::new();
        if let Some(requests) = new.as_ref().filter(|_| !was_administrator).and_then(Powers::as_administrator) {
            let shown = requests.iter().map(|request| Term::Actions(vec![request.action.clone()]));
            let example = self.difference(NEW, Term::Any(shown.collect()), &[]).witness().cloned();
            let finding = Finding::new(Severity::Critical, Kind::Admin, "will have administrator access");
            found.push(Finding {
                example: example.or(requests.into_iter().next().filter(|_| !self.has_own_change())),
                ..finding
            });
        }
        let is_administrator = !found.is_empty();
        let unknown = self.unknown(was_administrator || is_administrator);
        // A policy that cannot be read may still grant all that seems to be lost.
        let is_readable = unknown.iter().all(|finding| finding.severity != Severity::Unknown);
        found.extend(unknown);
        if self.has_own_change() && self.pair.iter().all(Option::is_some) {
            found.extend(
                self.guardrail().filter(|_| is_readable || !self.gets_unreadable()).or_else(|| self.second_factor()),
            );
        }
        found.extend(path);
        if let Some(new) = new.filter(|_| !is_administrator) {
            let (whole, shown) =
                if was_administrator { self.loosened_administrator() } else { self.whole_services(&new, old.as_ref()) };
            // A finding on a lost guardrail already says that the conditions are looser.
            let is_reported = was_administrator && found.iter().any(|finding| finding.kind == Kind::Guardrail);
            found.extend(whole.filter(|_| !is_reported));
            let doubt = new.doubt.get().filter(|_| old.as_ref().is_none_or(|old| old.doubt.get().is_none()));
            found.extend(doubt.map(|why| Finding::unknown("a change to a policy", why)));
            found.extend(self.gains(&shown, &found));
        }
        found.extend(self.changed_identity());
        if self.has_own_change() && is_readable {
            found.extend(self.loss());
        }
        found
    }

    fn gets_unreadable(&self) -> bool {
        beyond(&self.held(NEW), &self.held(OLD)).iter().any(|held| held.document.read().is_err())
    }

    fn unknown(&self, is_administrator: bool) -> Vec<Finding> {
        let [old, new] = self.lists(|one| &one.identity);
        let stays = self.pair[NEW].is_some();
        let could_be_grave = LazyCell::new(|| {
            let widest = self.powers(NEW, Assume::Widest);
            !is_administrator && widest.is_some_and(|widest| !widest.whole_services_beyond(None).is_empty())
        });
        let [mut found, went] = unreadable(old, new, stays);
        let has_lost_deny = beyond(old, new).iter().any(|held| held.document.read().is_ok_and(|read| read.denies));
        for finding in found.iter_mut().filter(|_| !has_lost_deny && !*could_be_grave) {
            (finding.severity, finding.kind) = (Severity::Medium, Kind::Gain);
        }
        found.extend(went);
        if let [old @ [_], new @ [_]] = self.lists(|one| &one.boundary) {
            found.extend(unreadable(old, new, true).concat());
        }
        found
    }
}
