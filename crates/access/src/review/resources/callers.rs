//! Who newly gets in: the public, other accounts, services, and its own account's principals.

use steadyiam_catalog::implied::Acl;
use steadyiam_catalog::kinds::LOAD_BALANCER_ACCOUNTS;
use steadyiam_catalog::{is_anybodys_account, is_stand_in_account};
use steadyiam_policy::Arn;
use steadyiam_policy::access::layered::{Given, Naming, Term};
use steadyiam_policy::access::{Answer, Callers, Request};

use super::{Review, caller_of};
use crate::document::{HeldPolicy, Safeguard};
use crate::estate::ResourceKind;
use crate::review::comparison::{NEW, OLD, unreadable};
use crate::review::finding::{Finding, Kind, Severity};
use crate::rules::{ANONYMOUS, Reading, is_made_up_account};

/// The most callers that are listed for one resource. One more finding then stands for all the others.
const MOST_CALLERS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outsiders {
    /// Principals of other accounts.
    Accounts,
    /// Those, and also services and identity providers.
    All,
}

pub(super) fn account_of(principal: &str) -> Option<&str> {
    Arn::parse(principal).filter(|_| !principal.contains("-provider/"))?.account_id()
}

impl Review<'_, '_> {
    /// A finding for each caller that newly gets in. The error says why the search gave up.
    pub(super) fn gains(&self) -> Result<Vec<Finding>, String> {
        if let Some(public) = self.public()?.or_else(|| self.guests()) {
            let is_open = public.severity == Severity::Critical;
            return Ok([public]
                .into_iter()
                .chain(if is_open { Vec::new() } else { self.insiders(NEW, Reading::PLAIN)? })
                .collect());
        }
        let reading = self.reading();
        let mut found = self.outsiders(reading, Outsiders::All)?;
        let tenants = self.tenants();
        let callers = Vec::from_iter(tenants.iter().filter_map(|one| Some(caller_of(one.example.as_ref()?))));
        found.retain(|one| one.example.as_ref().is_none_or(|request| !callers.contains(&caller_of(request))));
        found.extend(tenants);
        found.extend(self.insiders(NEW, reading)?);
        let power = self.power().filter(|_| self.pair[OLD].is_some());
        for (finding, power) in found.iter_mut().filter(|one| one.kind != Kind::Unknown).zip(power.iter().cycle()) {
            // Whether the caller could assume the role before with another external id, or has a path of its own.
            let is_already = |request: &Request| {
                let before =
                    self.admits(OLD, Reading::without(Safeguard::ExternalId)) & !self.admits(OLD, Reading::PLAIN);
                // If the caller is in view and its path is new, that is a finding on the caller.
                self.comparison.escalation.has_path(caller_of(request)) || self.holds_for(before, request)
            };
            if finding.example.as_ref().is_some_and(|request| {
                request.action.to_ascii_lowercase().starts_with("sts:assumerole") && !is_already(request)
            }) {
                (finding.severity, finding.kind) = (Severity::Critical, Kind::Path);
                finding.predicate += power;
            }
        }
        Ok(found)
    }

    /// The clause that ends a sentence about a role that is, or can become, an administrator.
    fn power(&self) -> Option<&'static str> {
        match self.latest().kind {
            ResourceKind::Role if self.comparison.is_administrator(self.key) => {
                Some(", and it has administrator access")
            }
            ResourceKind::Role => {
                self.comparison.escalation.has_path(self.key).then_some(", and it can become an administrator")
            }
            _ => None,
        }
    }

    /// For an audit: findings on whom the resource admits from the public and from other accounts.
    pub(super) fn exposure(&self) -> Vec<Finding> {
        let is_closed = |held: &HeldPolicy| {
            let is_own = |name: &str| name == self.latest().owner || account_of(name) == Some(&self.latest().owner);
            held.document.read().is_ok()
                && held.document.names().into_iter().all(is_own)
                && !["Federated", "CanonicalUser", "aws:source", "\\u"].iter().any(|word| held.document.mentions(word))
        };
        if self.is_filter() || self.grants[NEW].iter().all(is_closed) {
            return Vec::new();
        }
        let search = || match self.public()?.or_else(|| self.guests()) {
            Some(public) if public.severity == Severity::Critical => Ok(vec![public]),
            waiting => {
                Ok([Vec::from_iter(waiting), self.outsiders(Reading::PLAIN, Outsiders::Accounts)?, self.tenants()]
                    .concat())
            }
        };
        let mut found = search().unwrap_or_else(|why: String| vec![Finding::unknown("its policy", &why)]);
        found.retain(|finding| finding.kind != Kind::Gain);
        for (finding, power) in
            found.iter_mut().filter(|one| one.kind != Kind::Unknown).zip(self.power().iter().cycle())
        {
            finding.severity = Severity::Critical;
            finding.predicate += power;
        }
        [found, unreadable(&[], &self.grants[NEW], false).concat()].concat()
    }

    fn public(&self) -> Result<Option<Finding>, String> {
        let waiting =
            Finding::new(Severity::High, Kind::Public, "will have a public grant that only a block holds back");
        if let Some(request) = self.found(self.difference(NEW, self.reading()), Callers::Public)? {
            let (resource, blocks) =
                (self.latest(), self.targets[NEW].as_ref().map(|target| target.blocks).unwrap_or_default());
            let is_refused = |held: &&HeldPolicy| match resource
                .acls
                .iter()
                .any(|(acl, other)| *acl == Acl::Public && other.has_same_text(held))
            {
                true => blocks.block_public_acls,
                false => blocks.block_public_policy,
            };
            // A public access block refuses only new writes, so it stops the grant only if the plan writes it.
            let is_planned = |held: &HeldPolicy| held.origins.iter().any(|origin| origin.is_planned);
            let written =
                self.changed(NEW).into_iter().filter(|held| held.cite(&request).iter().any(|cited| cited.allows));
            if written.clone().next().is_some() && written.clone().all(|held| is_planned(held) && is_refused(&held)) {
                return Ok(Some(waiting.citing_allow(written, &request)));
            }
            let predicate = match request.principal.as_deref().and_then(|name| Some(name.split_once("-provider/")?.1)) {
                Some(issuer) => format!(
                    "will be open to anyone with a token from {}",
                    self.unless_sensitive(issuer.to_owned(), "a public issuer")
                ),
                None => "will be open to anyone".to_owned(),
            };
            return Ok(Some(Finding::new(Severity::Critical, Kind::Public, predicate).showing(&request)));
        }
        if self.latest().kind != ResourceKind::Bucket {
            return Ok(None);
        }
        let [had, has] = [OLD, NEW]
            .map(|at| Reading::PLAIN.grants(&self.grants[at], Naming::Any) & !Reading::PLAIN.denies(&self.grants[at]));
        Ok(self.found(has & !had, Callers::Public)?.map(|request| waiting.citing_allow(self.changed(NEW), &request)))
    }

    /// Findings on the callers from outside the resource's account that newly get in.
    fn outsiders(&self, reading: Reading, which: Outsiders) -> Result<Vec<Finding>, String> {
        let own = self.own_accounts();
        let (mut accounts, mut names, mut found) = (own.clone(), vec![ANONYMOUS.to_owned()], Vec::<Finding>::new());
        let logging = Term::InAccounts(LOAD_BALANCER_ACCOUNTS.map(str::to_owned).into())
            & Term::Actions(vec!["s3:PutObject".to_owned()]);
        let but_logs = if self.latest().kind == ResourceKind::Bucket { !logging } else { Term::ALWAYS };
        for (callers, among) in [(Callers::Outside(&own), but_logs)]
            .into_iter()
            .chain((which == Outsiders::All).then_some((Callers::All, Term::ALWAYS)))
        {
            let others = |accounts: &[String], names: &[String]| {
                among.clone() & !Term::InAccounts(accounts.into()) & !Term::Named(names.into())
            };
            while let Some(request) = self.found(self.difference(NEW, reading) & others(&accounts, &names), callers)? {
                let (name, is_outside) = (caller_of(&request).to_owned(), matches!(callers, Callers::Outside(_)));
                let is_stranger = name == "example.amazonaws.com"
                    || account_of(&name).is_some_and(|id| is_made_up_account(id) && !self.mentions(id));
                let is_last = is_stranger || found.len() >= MOST_CALLERS;
                let (severity, kind, whom) = match (is_last, is_outside) {
                    (true, true) => {
                        (Severity::High, Kind::CrossAccount, "other accounts that meet its conditions".to_owned())
                    }
                    (true, false) => (Severity::Medium, Kind::Gain, "callers that meet its conditions".to_owned()),
                    (false, _) => self.rating(&name, callers)?,
                };
                let before = self.admits(OLD, Reading::PLAIN) & Term::Named(vec![name.clone()]);
                let was_in = self.found(before, Callers::All)?.is_some();
                let predicate = if was_in { format!("will give more access to {whom}") } else { self.admitting(&whom) };
                found.push(Finding::new(severity, kind, predicate).showing(&request));
                match account_of(&name) {
                    _ if is_last => return Ok(found),
                    Some(id) => accounts.push(id.to_owned()),
                    None => names.push(name),
                }
            }
        }
        Ok(found)
    }

    /// The severity and kind of a gain by one caller from outside the resource's account, and words for that caller.
    fn rating(&self, name: &str, callers: Callers<'_>) -> Result<(Severity, Kind, String), String> {
        let is_outside = matches!(callers, Callers::Outside(_));
        let gain = |whom: String| (Severity::Medium, Kind::Gain, self.unless_sensitive(whom, "more callers"));
        let foreign =
            |whom: String| (Severity::High, Kind::CrossAccount, self.unless_sensitive(whom, "another account"));
        let unknown = |whom: String| {
            (Severity::Unknown, Kind::Unknown, self.unless_sensitive(whom, "a caller that is not known"))
        };
        let beyond_ids = |id: &str| {
            self.difference(NEW, Reading::without(Safeguard::ExternalId)) & Term::InAccounts(vec![id.to_owned()])
        };
        // An ACL names an account by its canonical id or its e-mail address.
        let is_account = name.len() == 64 || name.contains('@') || (is_outside && !name.contains("::cloudfront:"));
        Ok(match account_of(name) {
            Some(id) if is_anybodys_account(id) => {
                unknown("a principal whose account is known only after apply".to_owned())
            }
            Some(id) if self.found(beyond_ids(id), callers)?.is_none() => {
                gain(format!("account {id} with other external ids"))
            }
            Some(id) if self.is_trusted(id) => gain(format!("the trusted account {id}")),
            Some(id) if is_outside => foreign(self.outside(id)),
            None if name.contains('<') && !name.starts_with("arn:") && !name.contains(".amazonaws.") => {
                unknown(format!("{name}, which is known only after apply"))
            }
            None if is_account && !name.contains("-provider/") => foreign(format!("the account {name:?}")),
            _ => gain(format!("{name:?}")),
        })
    }

    pub(super) fn is_trusted(&self, account: &str) -> bool {
        self.comparison.rulebook.trusted_accounts.iter().any(|trusted| trusted == account)
    }

    fn holds_for(&self, term: Term<'_>, request: &Request) -> bool {
        let context =
            request.context.iter().map(|(key, value)| (key.to_ascii_lowercase(), value.values().to_vec())).collect();
        let (action, principal) = (Some(request.action.clone()), request.principal.clone());
        let given = Given { action, principal, context, is_absent: Some(|_| true), resource: None };
        self.ask_given(term, &given, Callers::All).witness().is_some()
    }

    pub(super) fn admitting(&self, whom: &str) -> String {
        if self.latest().kind == ResourceKind::Role {
            format!("will trust {whom}")
        } else {
            format!("will give access to {whom}")
        }
    }

    fn outside(&self, account: &str) -> String {
        match is_stand_in_account(&self.latest().owner) {
            true => format!(
                "account {account}, which counts as another since the plan does not show its own; a data source aws_caller_identity would"
            ),
            false => format!("another account, {account}"),
        }
    }

    /// Findings on the callers in the resource's own account that have access at `to` and not at the other moment. A
    /// caller in view counts only if its own policies agree.
    pub(super) fn insiders(&self, to: usize, reading: Reading) -> Result<Vec<Finding>, String> {
        let (mut names, mut found) = (Vec::new(), Vec::new());
        let finding = |whom: String, request: &Request| {
            let whom = self.unless_sensitive(whom, "principals of its own account");
            match to {
                NEW => Finding::new(Severity::Medium, Kind::Gain, self.admitting(&whom)).showing(request),
                _ => {
                    Finding::new(Severity::Low, Kind::Loss, format!("will give less access to {whom}")).showing(request)
                }
            }
        };
        while self.latest().kind != ResourceKind::MinioBucket {
            let Some(request) =
                self.found(self.difference_in_own_account(to, reading) & !Term::Named(names.clone()), Callers::All)?
            else {
                break;
            };
            let name = caller_of(&request).to_owned();
            if self.is_made_up(&name) || names.len() >= MOST_CALLERS {
                // A new key's default policy leaves access to identity policies, as any new resource does. That is no
                // gain.
                let is_default =
                    self.latest().kind == ResourceKind::Key && self.pair[OLD].is_none() && !self.latest().has_document;
                let is_reported = !is_default || names.len() >= MOST_CALLERS;
                found.extend(is_reported.then(|| finding("principals of its own account".to_owned(), &request)));
                break;
            }
            match self.comparison.in_view(&name) {
                _ if self.reported.contains(&(name.as_str(), self.key, to == OLD)) => {}
                Some(pair) => match self.comparison.difference(&pair, self.key, to, Term::ALWAYS) {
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
}
