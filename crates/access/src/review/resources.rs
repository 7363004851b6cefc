//! What changes on each resource's side: who gets in, and what keeps them out.

use std::collections::HashSet;
use std::rc::Rc;

use steadyiam_catalog::implied::{Acl, BlockFlags};
use steadyiam_catalog::{is_anybodys_account, is_stand_in_account};
use steadyiam_policy::Arn;
use steadyiam_policy::access::layered::{Given, Naming, Term};
use steadyiam_policy::access::{Answer, Callers, Request};

use super::comparison::{Comparison, NEW, OLD, Pair, lacking, unreadable};
use super::finding::{Finding, Kind, Severity};
use crate::document::{Held, Origin, Proof, beyond};
use crate::estate::{Block, Nature, Resource};
use crate::rules::{ANONYMOUS, Reading, Side, Target};

/// The callers that are listed for one resource. A finding that stands for any others follows.
const MOST_CALLERS: usize = 50;
/// The start of the accounts that the search makes up.
const STRANGE_ACCOUNT: &str = "9999888877";

struct Review<'c, 'e> {
    comparison: &'c Comparison<'e>,
    key: &'c str,
    pair: &'c Pair<'e, Resource>,
    targets: [Option<Target<'c>>; 2],
    grants: [Vec<Held>; 2],
    given: Given,
    /// The principals and resources for which a principal's own finding has an example.
    told: &'c HashSet<(&'c str, &'c str, bool)>,
}

fn account_of(principal: &str) -> Option<&str> {
    Arn::parse(principal).filter(|_| !principal.contains("-provider/"))?.account_id()
}

fn caller_of(request: &Request) -> &str {
    request.principal.as_deref().unwrap_or_default()
}

/// The search makes up a role where any principal of an account would do.
fn is_made_up(principal: &str) -> bool {
    principal.contains(":role/example")
}

/// What a block that was on, or that may have been, no longer has on.
fn lifted(old: Option<&Block>, new: Option<&Block>) -> Option<Finding> {
    let [had, has] =
        [old.map_or([new.is_some(); 4], |old| old.flags.all()), new.map_or([false; 4], |new| new.flags.all())];
    let off = Vec::from_iter((0..4).filter(|flag| had[*flag] && !has[*flag]).map(|flag| BlockFlags::NAMES[flag]));
    let finding = Finding::new(Severity::High, Kind::Guardrail, format!("will have {} off", off.join(", ")));
    let origins = new.into_iter().chain(old).map(|block| block.origin.clone()).collect();
    (!off.is_empty()).then_some(Finding { origins, ..finding })
}

pub(super) fn review(comparison: &Comparison<'_>, of_principals: &[Finding]) -> Vec<Finding> {
    let [old, new] = comparison.estates;
    let examples =
        of_principals.iter().filter_map(|finding| Some((finding.example.as_ref()?, finding.kind == Kind::Loss)));
    let told = examples.filter_map(|(request, is_loss)| {
        Some((caller_of(request), new.resource_at(&request.action, &request.resource)?.0.as_str(), is_loss))
    });
    let (told, mut all) = (told.collect(), Vec::new());
    for account in new.blocks.keys().chain(old.blocks.keys().filter(|id| !new.blocks.contains_key(*id))) {
        let finding = lifted(old.blocks.get(account), new.blocks.get(account));
        all.extend(finding.map(|finding| Finding { subjects: vec![format!("account {account}")], ..finding }));
    }
    for key in new.resources.keys().chain(old.resources.keys().filter(|key| !new.resources.contains_key(*key))) {
        let pair = comparison.resource(key);
        let targets =
            [OLD, NEW].map(|at| pair[at].as_deref().map(|resource| Target::of(resource, comparison.estates[at])));
        let grants = [OLD, NEW].map(|at| pair[at].as_deref().map_or(Vec::new(), Resource::all_grants));
        let mut given = Given::default();
        targets.iter().flatten().for_each(|target| target.add_context(&mut given));
        let review = Review { comparison, key, pair: &pair, targets, grants, given, told: &told };
        all.extend(review.findings().into_iter().map(|finding| review.attributed(finding)));
    }
    all
}

impl<'c> Review<'c, '_> {
    fn latest(&self) -> &Resource {
        self.pair.iter().flatten().next_back().expect("it exists before or after")
    }

    fn changed(&self, at: usize) -> Vec<&Held> {
        beyond(&self.grants[at], &self.grants[1 - at])
    }

    /// All that turns its grants on or off.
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
            finding = finding.citing(went.iter().copied(), &request, false);
        }
        if let Some(request) = finding.example.clone() {
            let at = if is_loss { OLD } else { NEW };
            finding = if is_loss { finding.citing(came.iter().copied(), &request, false) } else { finding };
            finding = finding.citing(self.changed(at).into_iter().chain(&self.grants[at]), &request, true);
            finding.principals.extend(request.principal.filter(|name| !is_made_up(name)));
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

    /// `name` if no policy here is sensitive, and otherwise `instead`.
    fn discreetly(&self, name: String, instead: &str) -> String {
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
            // Its policy may name it in a way that we cannot match yet.
            Answer::No if !resource.has_certain_arn() && resource.nature != Nature::Role => {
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

    fn findings(&self) -> Vec<Finding> {
        let in_force = |at: usize| {
            let target = self.targets[at].as_ref();
            target.map(|target| (Vec::from_iter(target.grants().map(|held| Rc::as_ptr(&held.document))), target.blocks))
        };
        let blocks = [OLD, NEW].map(|at| self.pair[at].as_ref().and_then(|resource| resource.block.as_ref()));
        let mut found = Vec::from_iter(lifted(blocks[OLD], blocks[NEW]).filter(|_| self.pair[NEW].is_some()));
        if in_force(OLD) == in_force(NEW) && self.changed(NEW).is_empty() {
            return found;
        }
        let stays = self.pair.iter().all(Option::is_some);
        let unknown = unreadable(&self.grants[OLD], &self.grants[NEW], stays);
        let is_legible = unknown.is_empty();
        found.extend(unknown);
        found.extend(self.weakened_deny().filter(|_| stays && is_legible));
        let names_nobody = self
            .grants
            .iter()
            .flatten()
            .any(|held| held.document.read().is_ok_and(|read| read.allows && !read.has_principals));
        if self.latest().nature == Nature::Filter || (names_nobody && self.latest().nature == Nature::Other) {
            found.extend(self.widening().filter(|_| is_legible));
            return found;
        }
        if self.pair[NEW].is_some() {
            let dropped = self.dropped_proof();
            let is_explained = dropped.is_some();
            found.extend(dropped);
            let gains = self.gains().unwrap_or_else(|why| vec![Finding::unknown("a change to its policy", &why)]);
            found.extend(gains.into_iter().filter(|finding| !is_explained || finding.severity < Severity::Medium));
            found.extend(self.lockout().filter(|_| is_legible));
        }
        found.extend(self.loss().filter(|_| is_legible));
        found
    }

    fn weakened_deny(&self) -> Option<Finding> {
        self.changed(OLD).iter().find(|held| held.document.read().is_ok_and(|read| read.denies))?;
        let [had, has] = [OLD, NEW].map(|at| Reading::PLAIN.denies(&self.grants[at]));
        let term = had & !has;
        let request = match self.ask(term.clone(), Callers::All) {
            Answer::No => return None,
            Answer::Unknown(why) => return Some(Finding::unknown("a change to a Deny", &why)),
            Answer::Yes(request) => *request,
        };
        Some(Finding {
            unbarred: Some(request),
            ..Finding::new(Severity::High, Kind::Guardrail, "will have a weaker Deny")
        })
    }

    /// For a policy that admits nobody by itself.
    fn widening(&self) -> Option<Finding> {
        let is_filter = self.latest().nature == Nature::Filter;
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

    fn dropped_proof(&self) -> Option<Finding> {
        let proofs = [
            (Proof::ExternalId, Kind::Guardrail, "will no longer ask for an external id"),
            (Proof::SecondFactor, Kind::Guardrail, "will no longer ask for MFA"),
            (Proof::Source, Kind::CrossAccount, "will admit a service on behalf of any account"),
        ];
        proofs.into_iter().find_map(|(proof, kind, predicate)| {
            self.grants[OLD].iter().find(|held| held.document.without(proof).is_some())?;
            let term = self.admits(NEW, Reading::PLAIN)
                & !self.admits(OLD, Reading::PLAIN)
                & self.admits(OLD, Reading::without(proof));
            let ask = |given: Given| self.ask_given(term.clone(), &given, Callers::All).witness().cloned();
            let request = lacking(proof, &self.given).into_iter().find_map(ask)?;
            Some(Finding::new(Severity::High, kind, predicate).showing(&request))
        })
    }

    fn own_accounts(&self) -> Vec<String> {
        vec![self.latest().owner.clone()]
    }

    /// How an external id is read. One that only takes another's place changes nothing.
    fn reading(&self) -> Reading {
        let asks = |at: usize| self.grants[at].iter().any(|held| held.document.without(Proof::ExternalId).is_some());
        let differs = |to: usize| {
            let term = self.admits(to, Reading::PLAIN) & !self.admits(1 - to, Reading::PLAIN);
            self.ask(term & self.admits(1 - to, Reading::without(Proof::ExternalId)), Callers::All).witness().is_some()
        };
        if asks(OLD) && asks(NEW) && differs(NEW) && differs(OLD) {
            Reading::without(Proof::ExternalId)
        } else {
            Reading::PLAIN
        }
    }

    fn crossing(&self, to: usize, reading: Reading) -> Term<'c> {
        let loosely = self.admits(to, reading) & !self.admits(1 - to, reading);
        // The example must hold as the policies are written.
        if reading.without.is_some() { loosely & self.admits(to, Reading::PLAIN) } else { loosely }
    }

    /// The same for callers of its own account that are not in view, whatever their own policies allow.
    fn crossing_within(&self, to: usize, reading: Reading) -> Term<'c> {
        let of = |(grants, within): (bool, bool)| {
            let allowed = |at: usize, reading| match &self.targets[at] {
                Some(target) => Side::unseen(grants, within).allowed_on(target, true, reading),
                None if matches!(self.latest().nature, Nature::Role | Nature::Key) => Term::NEVER,
                None => Side::unseen(grants, within).allowed(),
            };
            allowed(to, reading) & !allowed(1 - to, reading) & allowed(to, Reading::PLAIN)
        };
        Term::InAccounts(self.own_accounts()) & Term::Any([(false, true), (true, true), (false, false)].map(of).into())
    }

    fn found(&self, term: Term<'_>, callers: Callers<'_>) -> Result<Option<Request>, String> {
        match self.ask(term, callers) {
            Answer::Unknown(why) => Err(why),
            answer => Ok(answer.witness().cloned()),
        }
    }

    /// The error says why the search gave up.
    fn gains(&self) -> Result<Vec<Finding>, String> {
        if let Some(public) = self.public()? {
            let is_open = public.severity == Severity::Critical;
            return Ok([public]
                .into_iter()
                .chain(if is_open { Vec::new() } else { self.insiders(NEW, Reading::PLAIN)? })
                .collect());
        }
        let reading = self.reading();
        let mut found = self.outsiders(reading)?;
        found.extend(self.insiders(NEW, reading)?);
        let is_administrator = self.latest().nature == Nature::Role
            && self.pair[OLD].is_some()
            && self.comparison.is_administrator(self.key);
        for finding in found.iter_mut().filter(|finding| is_administrator && finding.kind != Kind::Unknown) {
            let is_already = |request: &Request| self.comparison.is_administrator(caller_of(request));
            if finding.example.as_ref().is_some_and(|request| {
                request.action.to_ascii_lowercase().starts_with("sts:assumerole") && !is_already(request)
            }) {
                (finding.severity, finding.kind) = (Severity::Critical, Kind::Path);
                finding.predicate += ", and has administrator access";
            }
        }
        Ok(found)
    }

    fn public(&self) -> Result<Option<Finding>, String> {
        let waiting =
            Finding::new(Severity::High, Kind::Public, "will have a public grant that only a block holds back");
        if let Some(request) = self.found(self.crossing(NEW, self.reading()), Callers::Public)? {
            let (resource, blocks) =
                (self.latest(), self.targets[NEW].as_ref().map(|target| target.blocks).unwrap_or_default());
            let is_refused =
                |held: &&Held| match resource.acls.iter().any(|(acl, other)| *acl == Acl::Public && other.is(held)) {
                    true => blocks.block_public_acls,
                    false => blocks.block_public_policy,
                };
            let written =
                self.changed(NEW).into_iter().filter(|held| held.cite(&request).iter().any(|cited| cited.allows));
            if written.clone().next().is_some() && written.clone().all(|held| is_refused(&held)) {
                return Ok(Some(waiting.citing(written, &request, true)));
            }
            let predicate = match request.principal.as_deref().and_then(|name| Some(name.split_once("-provider/")?.1)) {
                Some(issuer) => format!(
                    "will be open to anyone with a token from {}",
                    self.discreetly(issuer.to_owned(), "a public issuer")
                ),
                None => "will be open to anyone".to_owned(),
            };
            return Ok(Some(Finding::new(Severity::Critical, Kind::Public, predicate).showing(&request)));
        }
        if self.latest().nature != Nature::Bucket {
            return Ok(None);
        }
        let [had, has] = [OLD, NEW]
            .map(|at| Reading::PLAIN.grants(&self.grants[at], Naming::Any) & !Reading::PLAIN.denies(&self.grants[at]));
        Ok(self.found(has & !had, Callers::Public)?.map(|request| waiting.citing(self.changed(NEW), &request, true)))
    }

    /// Other accounts, services and identity providers.
    fn outsiders(&self, reading: Reading) -> Result<Vec<Finding>, String> {
        let (own, mut accounts, mut names, mut found) =
            (self.own_accounts(), Vec::new(), vec![ANONYMOUS.to_owned()], Vec::new());
        let rotated = || self.crossing(NEW, Reading::without(Proof::ExternalId));
        for callers in [Callers::Outside(&own), Callers::All] {
            while found.len() < MOST_CALLERS {
                let others = !Term::InAccounts([&own[..], &accounts].concat()) & !Term::Named(names.clone());
                let Some(request) = self.found(self.crossing(NEW, reading) & others, callers)? else { break };
                let name = caller_of(&request).to_owned();
                let is_stranger = name == "example.amazonaws.com"
                    || account_of(&name).is_some_and(|id| id.starts_with(STRANGE_ACCOUNT));
                let is_outside = matches!(callers, Callers::Outside(_));
                let (severity, kind, whom) = match account_of(&name) {
                    Some(id) if is_anybodys_account(id) => (
                        Severity::Unknown,
                        Kind::Unknown,
                        "a principal whose account is known only after apply".to_owned(),
                    ),
                    _ if is_stranger && is_outside => {
                        (Severity::High, Kind::CrossAccount, "other accounts that meet its conditions".to_owned())
                    }
                    _ if is_stranger => (Severity::Medium, Kind::Gain, "callers that meet its conditions".to_owned()),
                    // It was admitted before, with another external id.
                    Some(id)
                        if self.found(rotated() & Term::InAccounts(vec![id.to_owned()]), callers)?.is_none()
                            && self.pair[OLD].is_some() =>
                    {
                        (
                            Severity::Medium,
                            Kind::Gain,
                            self.discreetly(format!("account {id} with other external ids"), "more callers"),
                        )
                    }
                    Some(id) if is_outside => {
                        (Severity::High, Kind::CrossAccount, self.discreetly(self.outside(id), "another account"))
                    }
                    None if name.contains('<') && !name.starts_with("arn:") && !name.contains(".amazonaws.") => (
                        Severity::Unknown,
                        Kind::Unknown,
                        self.discreetly(
                            format!("{name}, which is known only after apply"),
                            "a caller that is not known",
                        ),
                    ),
                    None if name.len() == 64
                        || name.contains('@')
                        || (is_outside && !name.contains("::cloudfront:")) =>
                    {
                        (
                            Severity::High,
                            Kind::CrossAccount,
                            self.discreetly(format!("the account {name:?}"), "another account"),
                        )
                    }
                    _ => (Severity::Medium, Kind::Gain, self.discreetly(format!("{name:?}"), "more callers")),
                };
                found.push(Finding::new(severity, kind, format!("will give access to {whom}")).showing(&request));
                match account_of(&name) {
                    _ if is_stranger => return Ok(found),
                    Some(id) => accounts.push(id.to_owned()),
                    None => names.push(name),
                }
            }
        }
        Ok(found)
    }

    fn outside(&self, account: &str) -> String {
        match is_stand_in_account(&self.latest().owner) {
            true => format!("account {account}, which counts as another since the plan does not show its own"),
            false => format!("another account, {account}"),
        }
    }

    /// The callers of its own account that have access at `to` alone. One that is in view counts only if its own side agrees.
    fn insiders(&self, to: usize, reading: Reading) -> Result<Vec<Finding>, String> {
        let (mut names, mut found) = (Vec::new(), Vec::new());
        let finding =
            |whom: String, request: &Request| {
                let whom = self.discreetly(whom, "principals of its own account");
                match to {
                    NEW => Finding::new(Severity::Medium, Kind::Gain, format!("will give access to {whom}"))
                        .showing(request),
                    _ => Finding::new(Severity::Low, Kind::Loss, format!("will give less access to {whom}"))
                        .showing(request),
                }
            };
        while self.latest().nature != Nature::MinioBucket {
            let Some(request) =
                self.found(self.crossing_within(to, reading) & !Term::Named(names.clone()), Callers::All)?
            else {
                break;
            };
            let name = caller_of(&request).to_owned();
            if is_made_up(&name) || names.len() >= MOST_CALLERS {
                found.push(finding("principals of its own account".to_owned(), &request));
                break;
            }
            match self
                .comparison
                .estates
                .iter()
                .rev()
                .find_map(|estate| estate.id_of(&name))
                .map(|id| self.comparison.principal(id))
            {
                _ if self.told.contains(&(name.as_str(), self.key, to == OLD)) => {}
                Some(pair) => match self.comparison.crossing(&pair, self.key, to, Term::ALWAYS) {
                    Answer::Yes(request) => {
                        found.extend(pair.iter().flatten().next_back().map(|one| finding(one.label.clone(), &request)))
                    }
                    Answer::Unknown(why) => return Err(why),
                    Answer::No => {}
                },
                None => found.push(finding(format!("{name:?}"), &request)),
            }
            names.push(name);
        }
        Ok(found)
    }

    fn lockout(&self) -> Option<Finding> {
        let owner = &self.latest().owner;
        let callers = if is_stand_in_account(owner) { Term::OfAws } else { Term::InAccounts(vec![owner.clone()]) };
        let administering = |at: usize| {
            let allowed = Side::unseen(true, true).allowed_on(self.targets[at].as_ref()?, true, Reading::PLAIN);
            Some(self.ask(allowed & callers.clone() & Term::Actions(vec!["kms:PutKeyPolicy".to_owned()]), Callers::All))
        };
        let is_locked = self.latest().nature == Nature::Key
            && self.latest().policies.iter().any(|held| !held.label.starts_with("what "))
            && administering(NEW)? == Answer::No;
        let before = is_locked.then(|| administering(OLD)).filter(|before| *before != Some(Answer::No))?;
        let finding = Finding::new(Severity::High, Kind::Lockout, "will have nobody who can change its policy");
        Some(Finding { example: before.and_then(|answer| answer.witness().cloned()), ..finding })
    }

    fn loss(&self) -> Option<Finding> {
        self.pair[OLD].as_ref()?;
        let reading = self.reading();
        let outside = self.crossing(OLD, reading) & !Term::InAccounts(self.own_accounts());
        let lost =
            |request: Request| Finding::new(Severity::Low, Kind::Loss, "will give less access").showing(&request);
        self.found(outside, Callers::All)
            .ok()?
            .map(lost)
            .or_else(|| self.insiders(OLD, reading).ok()?.into_iter().next())
    }
}
