//! What changes on each principal's own side.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use steadyiam_catalog::ObjectKind;
use steadyiam_policy::access::layered::{Given, Naming, Term};
use steadyiam_policy::access::{Answer, Callers, Request};

use super::comparison::{Comparison, NEW, OLD, Pair, lacking, unreadable};
use super::finding::{Finding, Kind, Severity};
use super::standing::Standing;
use crate::document::{Document, Held, Proof, beyond};
use crate::estate::{Nature, Principal, Role};
use crate::rules::{Assume, Reading, Side, always_allowed};

/// The resources in view that one question looks at, one by one.
const MOST_RESOURCES: usize = 500;

/// All that the findings of a principal follow from, unless its policies or a resource tell it from others.
type Profile = (String, bool, [Option<[Vec<*const Document>; 2]>; 2]);

struct Review<'c, 'e> {
    comparison: &'c Comparison<'e>,
    pair: &'c Pair<'e, Principal>,
    given: Given,
    /// Whether the answer turned on a resource in view.
    met_resource: Cell<bool>,
    context: &'c Context<'e>,
}

/// What is looked up for many principals.
struct Context<'e> {
    /// The resources whose policies name each ARN, or `*`.
    naming: HashMap<&'e str, Vec<&'e str>>,
    /// The roles that are administrators after the plan, by their keys as resources.
    administrators: std::cell::OnceCell<Vec<&'e str>>,
}

fn documents(all: &[Held]) -> Vec<*const Document> {
    let mut documents = Vec::from_iter(all.iter().map(|held| Rc::as_ptr(&held.document)));
    documents.sort();
    documents.dedup();
    documents
}

pub(super) fn review(comparison: &Comparison<'_>) -> Vec<Finding> {
    let mut naming = HashMap::<_, Vec<_>>::new();
    for (key, resource) in comparison.estates.iter().flat_map(|estate| &estate.resources) {
        for held in
            resource.policies.iter().filter(|held| held.document.mentions("\"AWS\"") || held.document.mentions("\"*\""))
        {
            held.document.names().into_iter().for_each(|name| naming.entry(name).or_default().push(key.as_str()));
        }
    }
    let context = Context { naming, administrators: Default::default() };
    let (mut all, mut of_unseen, mut known) = (Vec::new(), Vec::new(), BTreeMap::<Profile, Vec<Finding>>::new());
    for id in comparison.principal_ids() {
        let pair = comparison.principal(id);
        let review = Review {
            comparison,
            pair: &pair,
            given: Given::default(),
            met_resource: Cell::new(false),
            context: &context,
        };
        let Some(least) = review.least_reported().filter(|_| review.has_change()) else { continue };
        let review = Review { given: comparison.given(&pair), ..review };
        let profile = review.profile();
        let found =
            profile.as_ref().and_then(|profile| known.get(profile).cloned()).unwrap_or_else(|| review.findings());
        known.extend(profile.filter(|_| !review.met_resource.get()).map(|profile| (profile, found.clone())));
        let found =
            found.into_iter().filter(|finding| finding.severity <= least).map(|finding| review.attributed(finding));
        if id.entity.kind == ObjectKind::Policy || id.entity.kind == ObjectKind::MinioPolicy {
            &mut of_unseen
        } else {
            &mut all
        }
        .extend(found);
    }
    // Holders that are not in view add nothing to what is said of those that are.
    let said = |finding: &Finding| {
        (finding.severity, finding.kind, finding.origins.first().map(|origin| origin.address.clone()))
    };
    let told: HashSet<_> = all.iter().map(said).collect();
    all.extend(of_unseen.into_iter().filter(|finding| !told.contains(&said(finding))));
    all
}

impl<'e> Review<'_, 'e> {
    fn latest(&self) -> &Principal {
        self.pair.iter().flatten().next_back().expect("it exists before or after")
    }

    fn lists(&self, of: fn(&Principal) -> &[Held]) -> [&[Held]; 2] {
        [OLD, NEW].map(|at| self.pair[at].as_deref().map_or(&[][..], of))
    }

    fn held(&self, at: usize) -> Vec<Held> {
        self.pair[at].iter().flat_map(|principal| principal.policies()).cloned().collect()
    }

    fn controls(&self, at: usize) -> Vec<Held> {
        self.comparison.levels(at, self.latest()).iter().flat_map(|level| &level.service_controls).cloned().collect()
    }

    fn has_own_change(&self) -> bool {
        let lists = [self.lists(|one| &one.identity), self.lists(|one| &one.boundary)];
        lists.iter().any(|[old, new]| documents(old) != documents(new))
    }

    fn changed_tags(&self) -> Vec<&String> {
        let [Some(old), Some(new)] = self.pair else { return Vec::new() };
        let keys = old.tags.keys().chain(new.tags.keys().filter(|key| !old.tags.contains_key(*key)));
        keys.filter(|key| old.tags.get(*key) != new.tags.get(*key) && new.role == Role::Caller).collect()
    }

    fn has_change(&self) -> bool {
        self.has_own_change()
            || !self.changed_tags().is_empty()
            || documents(&self.controls(OLD)) != documents(&self.controls(NEW))
    }

    /// The mildest finding that is reported. A group or a policy counts only for holders that are not in view.
    fn least_reported(&self) -> Option<Severity> {
        let [old, new] = [OLD, NEW].map(|at| self.pair[at].as_deref());
        match self.latest().role {
            Role::Caller => Some(Severity::Low),
            // The rest is its user's, and a new key is a credential.
            Role::Key => {
                let [before, after] = self.lists(|key| &key.boundary).map(documents);
                (old.is_some() && new.is_some() && before != after).then_some(Severity::Low)
            }
            _ if self.latest().holders == 0 => Some(Severity::Low),
            Role::Group => None,
            Role::Policy => match old.filter(|_| new.is_some())? {
                Principal { attachment_count: Some(count), holders, .. } => (count > holders).then_some(Severity::Low),
                _ => Some(Severity::Unknown),
            },
        }
    }

    fn profile(&self) -> Option<Profile> {
        let all = [self.held(OLD), self.held(NEW), self.controls(OLD), self.controls(NEW)].concat();
        let is_personal = all.iter().any(|held| held.document.read().is_ok_and(|read| read.is_personal));
        let latest = self.latest();
        let is_alike =
            !is_personal && latest.role == Role::Caller && !self.context.naming.contains_key(latest.arn.as_str());
        let of = |one: &Principal| [documents(&one.identity), documents(&one.boundary)];
        let is_special = latest.origin.is_none() || crate::rules::is_service_linked(&latest.arn);
        is_alike
            .then(|| (latest.account().to_owned(), is_special, [OLD, NEW].map(|at| self.pair[at].as_deref().map(of))))
    }

    /// Fills in what is this principal's own: its name, the statement as it holds it, and the resources behind that.
    fn attributed(&self, mut finding: Finding) -> Finding {
        let (principal, [old, new]) = (self.latest(), [OLD, NEW].map(|at| self.held(at)));
        let (came, went) = (beyond(&new, &old), beyond(&old, &new));
        let is_caller = matches!(principal.role, Role::Caller | Role::Key);
        for request in finding.example.iter_mut().chain(&mut finding.unbarred) {
            request.principal = is_caller.then(|| principal.arn.clone());
        }
        finding = match (finding.kind, finding.unbarred.clone(), finding.example.clone()) {
            (_, Some(request), _) => {
                finding.citing(went.iter().copied(), &request, false).citing(came.iter().copied(), &request, true)
            }
            (Kind::Loss, _, Some(request)) => finding.citing(came.iter().copied(), &request, false).citing(
                went.iter().copied().chain(&old),
                &request,
                true,
            ),
            (_, _, Some(request)) => finding.citing(came.iter().copied().chain(&new), &request, true),
            _ => finding,
        };
        if let Some(about) = finding.about.take() {
            finding.origins.clear();
            finding = finding.caused_by(old.iter().chain(&new).filter(|held| Rc::as_ptr(&held.document) == about));
        }
        finding.subjects = vec![match principal.role {
            Role::Policy if principal.holders > 0 => format!("holders of {} that are not in view", principal.label),
            Role::Policy => format!("whoever holds {}", principal.label),
            Role::Group => format!("whoever gets {}", principal.label),
            _ => principal.label.clone(),
        }];
        if principal.role == Role::Policy { &mut finding.resources } else { &mut finding.principals }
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

    fn standing(&self, at: usize, assume: Assume) -> Option<Standing<'_>> {
        let principal = self.pair[at].as_deref()?;
        Some(Standing::of(principal, &self.comparison.levels(at, principal), assume))
    }

    /// A request in `within` that is allowed at `to`, and not at the other moment. The resource's side has its say.
    fn crossing<'a>(&'a self, to: usize, within: Term<'a>, changed: &[&Held]) -> Answer {
        let term = within.clone()
            & self.allowed(to, Reading::PLAIN)
            & !self.allowed(1 - to, Reading::PLAIN)
            & !always_allowed();
        let mut settled = Vec::new();
        while settled.len() < MOST_RESOURCES {
            let answer =
                self.comparison.ask(&(term.clone() & !Term::Any(settled.clone())), &self.given, Callers::All, changed);
            let is_caller = self.latest().role == Role::Caller && !self.latest().is_minio();
            let in_view = |request: &Request| {
                [to, 1 - to].into_iter().find_map(|at| {
                    Some((at, self.comparison.estates[at].resource_at(&request.action, &request.resource)?))
                })
            };
            let Some((at, (key, resource))) = answer.witness().filter(|_| is_caller).and_then(in_view) else {
                return answer;
            };
            self.met_resource.set(true);
            match self.comparison.crossing(self.pair, key, to, within.clone()) {
                Answer::No => settled.push(crate::rules::Target::of(resource, self.comparison.estates[at]).scope()),
                found => return found,
            }
        }
        Answer::Unknown(format!("it turns on more than {MOST_RESOURCES} resources"))
    }

    /// The same for what only a resource's policy grants, and a limit on the principal's side holds back.
    fn crossing_by_grant(&self, to: usize) -> Answer {
        let keys =
            [self.latest().arn.as_str(), "*"].into_iter().filter_map(|name| self.context.naming.get(name)).flatten();
        let mut answers = keys
            .filter(|_| self.latest().role == Role::Caller && !self.latest().is_minio())
            .take(MOST_RESOURCES)
            .map(|key| {
                self.met_resource.set(true);
                self.comparison.crossing(self.pair, key, to, Term::ALWAYS)
            });
        answers.find(|answer| answer.witness().is_some()).unwrap_or(Answer::No)
    }

    fn findings(&self) -> Vec<Finding> {
        let [old, new] = [OLD, NEW].map(|at| self.standing(at, Assume::Neutral));
        let was_administrator = old.as_ref().is_some_and(|old| old.as_administrator().is_some());
        let mut found = Vec::new();
        if let Some(requests) = new.as_ref().filter(|_| !was_administrator).and_then(Standing::as_administrator) {
            let shown = requests.iter().map(|request| Term::Actions(vec![request.action.clone()]));
            let example = self.crossing(NEW, Term::Any(shown.collect()), &[]).witness().cloned();
            let finding = Finding::new(Severity::Critical, Kind::Admin, "will have administrator access");
            found.push(Finding {
                example: example.or(requests.into_iter().next().filter(|_| !self.has_own_change())),
                ..finding
            });
        }
        let is_administrator = !found.is_empty();
        let unknown = self.unknown(was_administrator || is_administrator);
        // What cannot be read may have all that seems to be lost.
        let is_legible = unknown.iter().all(|finding| finding.severity != Severity::Unknown);
        found.extend(unknown);
        if self.has_own_change() && self.pair.iter().all(Option::is_some) {
            found.extend(self.guardrail().filter(|_| !self.gets_unreadable()).or_else(|| self.second_factor()));
        }
        if let Some(new) = new.filter(|_| !is_administrator) {
            let (whole, shown) = self.whole_services(&new, old.as_ref());
            found.extend(whole);
            found.extend(self.path());
            found.extend(self.gains(&shown, &found));
        }
        found.extend(self.tags());
        if self.has_own_change() && is_legible {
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
        let could_be_grave = std::cell::LazyCell::new(|| {
            let widest = self.standing(NEW, Assume::Widest);
            !is_administrator && widest.is_some_and(|widest| !widest.whole_services_beyond(None).is_empty())
        });
        let mut found = unreadable(old, new, stays);
        let has_lost_deny = beyond(old, new).iter().any(|held| held.document.read().is_ok_and(|read| read.denies));
        for finding in found
            .iter_mut()
            .filter(|finding| finding.predicate.starts_with("may") && !has_lost_deny && !*could_be_grave)
        {
            (finding.severity, finding.kind) = (Severity::Medium, Kind::Gain);
        }
        if let [old @ [_], new @ [_]] = self.lists(|one| &one.boundary) {
            found.extend(unreadable(old, new, true));
        }
        found
    }

    fn guardrail(&self) -> Option<Finding> {
        let [old, new] = [OLD, NEW].map(|at| self.held(at));
        let went = beyond(&old, &new);
        let [had, has] = self.lists(|one| &one.boundary);
        let is_rebounded = !had.is_empty() && documents(had) != documents(has);
        if !is_rebounded && !went.iter().any(|held| held.document.read().is_ok_and(|read| read.denies)) {
            return None;
        }
        let lifted = Finding::new(Severity::High, Kind::Guardrail, "will no longer have a boundary");
        let barred = Side::of(self.pair[OLD].as_deref()?, &[], Reading::PLAIN).barred();
        let term = barred & !self.side(NEW, Reading::PLAIN)?.barred() & !always_allowed();
        let request = match self.comparison.ask(&term, &self.given, Callers::All, &went) {
            Answer::No => {
                return (has.is_empty() && had.iter().any(|held| held.document.read().is_err())).then_some(lifted);
            }
            Answer::Unknown(why) => return Some(Finding::unknown("a change to a Deny or a boundary", &why)),
            Answer::Yes(request) => request,
        };
        let gained = Some(self.crossing(NEW, term, &went)).filter(|answer| answer.witness().is_some());
        let example = gained.unwrap_or_else(|| self.crossing_by_grant(NEW)).witness().cloned();
        let request = example.clone().unwrap_or(*request);
        let by_deny =
            self.lists(|one| &one.identity)[OLD].iter().flat_map(|held| held.cite(&request)).any(|cited| !cited.allows);
        let finding = match (by_deny || !is_rebounded, has.is_empty()) {
            (true, _) => Finding::new(Severity::High, Kind::Guardrail, "will be under a weaker Deny"),
            (false, true) => lifted,
            (false, false) => Finding::new(Severity::High, Kind::Guardrail, "will have a wider boundary"),
        };
        Some(Finding { example, unbarred: Some(request), ..finding })
    }

    fn second_factor(&self) -> Option<Finding> {
        let [old, new] = [OLD, NEW].map(|at| self.held(at));
        old.iter().find(|held| held.document.without(Proof::SecondFactor).is_some())?;
        let had_with_it = self.allowed(OLD, Reading::without(Proof::SecondFactor));
        let term = self.allowed(NEW, Reading::PLAIN) & !self.allowed(OLD, Reading::PLAIN) & had_with_it;
        let ask =
            |given: Given| self.comparison.ask(&term, &given, Callers::All, &beyond(&new, &old)).witness().cloned();
        let request = lacking(Proof::SecondFactor, &self.given).into_iter().find_map(ask)?;
        Some(Finding::new(Severity::High, Kind::Guardrail, "will no longer need MFA").showing(&request))
    }

    /// With the requests that the finding covers.
    fn whole_services(&self, new: &Standing<'_>, old: Option<&Standing<'_>>) -> (Option<Finding>, Term<'static>) {
        let (services, requests): (Vec<_>, Vec<_>) = new.whole_services_beyond(old).into_iter().unzip();
        if services.is_empty() {
            return (None, Term::NEVER);
        }
        let is_secret = self.held(NEW).iter().any(|held| held.document.is_sensitive.get());
        let named = Vec::from_iter(services.iter().flatten().map(|service| format!("{service}:*")));
        let (what, covered) = match services.contains(&None) {
            true => ("the actions of nearly every service".to_owned(), Term::ALWAYS),
            false if is_secret => ("all of a service's actions".to_owned(), Term::Actions(named)),
            false => (named.join(", "), Term::Actions(named)),
        };
        let example = self.crossing(NEW, Term::Any(requests), &[]).witness().cloned();
        (
            Some(Finding {
                example,
                ..Finding::new(Severity::High, Kind::Gain, format!("will have {what} on every resource"))
            }),
            covered,
        )
    }

    /// An administrator's role that it can newly assume.
    fn path(&self) -> Option<Finding> {
        let [old, new] = self.lists(|one| &one.identity);
        let assuming = Term::Actions(vec!["sts:AssumeRole".to_owned()]);
        let may_assume = |held: &&Held| {
            held.document.read().is_ok_and(|read| !read.whole_services.is_empty()) || held.document.mentions("sts:")
        };
        beyond(new, old)
            .into_iter()
            .find(may_assume)
            .filter(|_| self.latest().role == Role::Caller && !self.latest().is_minio())?;
        self.comparison
            .ask(&(self.allowed(NEW, Reading::PLAIN) & assuming.clone()), &self.given, Callers::All, &[])
            .witness()?;
        let after = self.comparison.estates[NEW];
        let administrators = self.context.administrators.get_or_init(|| {
            let roles = after
                .resources
                .iter()
                .filter(|(key, role)| role.nature == Nature::Role && self.comparison.is_administrator(key));
            roles.map(|(key, _)| key.as_str()).collect()
        });
        self.met_resource.set(self.met_resource.get() || !administrators.is_empty());
        administrators.iter().take(MOST_RESOURCES).find_map(|key| {
            let request = self.comparison.crossing(self.pair, key, NEW, assuming.clone()).witness()?.clone();
            let predicate =
                format!("will be able to assume {}, which has administrator access", after.resources[*key].label);
            Some(
                Finding {
                    resources: vec![(*key).to_owned()],
                    ..Finding::new(Severity::Critical, Kind::Path, predicate)
                }
                .showing(&request),
            )
        })
    }

    /// One for each new policy that gives something outside `shown`, and that no graver finding is about.
    fn gains(&self, shown: &Term<'static>, graver: &[Finding]) -> Vec<Finding> {
        let [old, new] = self.lists(|one| &one.identity);
        let told = graver.iter().filter(|finding| finding.kind == Kind::Path || finding.predicate.ends_with("MFA"));
        let told = Term::Actions(told.filter_map(|finding| Some(finding.example.as_ref()?.action.clone())).collect());
        let gain = |held: &Held| {
            let within = Reading::PLAIN.grants([held], Naming::Any) & !shown.clone() & !told.clone();
            let finding = match self.crossing(NEW, within, &[held]) {
                Answer::No => return None,
                Answer::Yes(request) => {
                    Finding::new(Severity::Medium, Kind::Gain, "will gain access").showing(&request)
                }
                Answer::Unknown(why) => Finding::unknown("a change to a policy", &why),
            };
            Some(Finding { about: Some(Rc::as_ptr(&held.document)), ..finding })
        };
        beyond(new, old)
            .into_iter()
            .filter(|held| held.document.read().is_ok_and(|read| read.allows))
            .filter_map(gain)
            .collect()
    }

    /// One search cannot give a tag two values, so this only says where a changed one is tested.
    fn tags(&self) -> Option<Finding> {
        let resources = self.comparison.estates[NEW].resources.values().flat_map(|resource| &resource.policies);
        let (held, controls) = (self.held(NEW), self.controls(NEW));
        let all = held.iter().chain(&controls).chain(resources).filter(|_| !self.changed_tags().is_empty());
        let keys = Vec::from_iter(self.changed_tags().into_iter().map(|key| format!("aws:PrincipalTag/{key}")));
        keys.first()?;
        self.met_resource.set(true);
        let testing = Vec::from_iter(all.filter(|held| keys.iter().any(|key| held.document.mentions(key))));
        let first = testing.first()?;
        let origins = Vec::from_iter(self.latest().origin.clone());
        let finding = match testing.iter().find(|held| held.document.read().is_ok_and(|read| read.denies)) {
            Some(held) => Finding::unknown("a changed tag", &format!("{} tests it, and has a Deny", held.label)),
            None => Finding::new(
                Severity::Medium,
                Kind::Gain,
                format!("may gain access by a changed tag, which {} tests", first.label),
            ),
        };
        Some(Finding { origins, ..finding })
    }

    fn loss(&self) -> Option<Finding> {
        self.pair[OLD].as_ref()?;
        let [old, new] = [OLD, NEW].map(|at| self.held(at));
        let (came, went) = (beyond(&new, &old), beyond(&old, &new));
        let [had, has] = self.lists(|one| &one.boundary);
        let is_limited = documents(had) != documents(has)
            || came.iter().any(|held| held.document.read().is_ok_and(|read| read.denies));
        let lost = Finding::new(Severity::Low, Kind::Loss, "will lose access");
        let answer = match is_limited || !went.is_empty() {
            true => self.crossing(OLD, Term::ALWAYS, &came),
            false => Answer::No,
        };
        match if answer == Answer::No && is_limited { self.crossing_by_grant(OLD) } else { answer } {
            Answer::Yes(request) => Some(lost.showing(&request)),
            _ => (self.pair[NEW].is_none() && went.iter().any(|held| held.document.read().is_err())).then_some(lost),
        }
    }
}
