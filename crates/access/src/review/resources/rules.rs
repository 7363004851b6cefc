//! The team's rules that a resource's policy newly lets someone break.

use steadyiam_policy::Arn;
use steadyiam_policy::access::layered::Term;
use steadyiam_policy::access::{Answer, Callers, Request};

use super::callers::account_of;
use super::{Review, caller_of};
use crate::estate::{Principal, PrincipalKind, ResourceKind};
use crate::review::comparison::{NEW, OLD, Pair};
use crate::review::finding::Finding;
use crate::rulebook::{Rule, not_excepted};
use crate::rules::{Reading, Side, Unseen};

/// The most callers of one policy that are checked against one rule.
const MOST_NAMED: usize = 500;

impl Review<'_, '_> {
    pub(super) fn broken_rules(&self) -> Vec<Finding> {
        let is_granting = self.pair[NEW].is_some() && !self.is_filter() && self.has_change();
        let rules = self.comparison.rulebook.rules.iter().filter(|_| is_granting);
        rules.flat_map(|rule| self.broken(rule).unwrap_or_else(|why| vec![Finding::unproved(rule, &why)])).collect()
    }

    fn requests(&self, rule: &Rule) -> Term<'static> {
        rule.requests(self.latest().kind == ResourceKind::MinioBucket)
    }

    /// The new breaches of one rule. The error says why the rule cannot be proved to hold.
    fn broken(&self, rule: &Rule) -> Result<Vec<Finding>, String> {
        if self.found(self.requests(rule), Callers::All)?.is_none() {
            return Ok(Vec::new());
        } else if let Some(why) = self.changed(NEW).iter().find_map(|held| held.document.read().err()) {
            return Err(why.to_owned());
        }
        let mut found = self.by_grant(rule)?;
        let depends_on_callers = self.difference_in_own_account(NEW, Reading::PLAIN) & self.requests(rule);
        if self.latest().kind != ResourceKind::MinioBucket && self.found(depends_on_callers, Callers::All)?.is_some() {
            // Only existing principals are asked. A new one's own review has put its requests to this resource.
            let is_near = |one: &Principal| one.kind == PrincipalKind::Caller && one.account() == self.latest().owner;
            for (id, _) in self.comparison.estates[OLD].principals.iter().filter(|(_, one)| is_near(one)) {
                let id = self.comparison.latest_id(id);
                found.extend(self.by_principal(rule, &self.comparison.principal(id))?);
            }
        }
        Ok(found)
    }

    /// Breaches by callers that the resource's policy admits by itself, or whose own policies are not in view.
    fn by_grant(&self, rule: &Rule) -> Result<Vec<Finding>, String> {
        let own = || Term::InAccounts(self.own_accounts());
        let direct = |at: usize| match &self.targets[at] {
            Some(target) => {
                Side::unseen(Unseen::Unprivileged).allowed_on(target, &target.resource.owner, Reading::PLAIN)
            }
            None => Term::NEVER,
        };
        let exceptions = rule.exceptions();
        let gained = (self.difference(NEW, Reading::PLAIN) & !own()) | (direct(NEW) & !direct(OLD) & own());
        let breaking = gained & self.requests(rule) & not_excepted(exceptions.as_ref());
        let (mut settled, mut accounts, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let others =
            |names: &[String], accounts: &[String]| !Term::Named(names.into()) & !Term::InAccounts(accounts.into());
        while let Some(request) = self.found(breaking.clone() & others(&settled, &accounts), Callers::All)? {
            let name = caller_of(&request).to_owned();
            let is_own =
                |pair: &Pair<'_, Principal>| pair.iter().flatten().all(|one| one.account() == self.latest().owner);
            match self.comparison.in_view(&name).filter(is_own) {
                _ if settled.len() >= MOST_NAMED => return Err(format!("it turns on more than {MOST_NAMED} callers")),
                Some(pair) => found.extend(self.by_principal(rule, &pair)?),
                None if self.excepts(rule, &name) => {}
                None if self.excepts_account_of(rule, &name) => accounts.extend(account_of(&name).map(str::to_owned)),
                None => {
                    found.push(self.breach(rule, &request, None));
                    let account = account_of(&name).filter(|_| self.is_made_up(&name));
                    // A policy that admits one caller that it does not name admits any, so one finding is enough.
                    if !self.mentions(account.unwrap_or(&name)) {
                        break;
                    }
                    accounts.extend(account.map(str::to_owned));
                }
            }
            settled.push(name);
        }
        Ok(found)
    }

    /// Whether the rule excepts the caller. A session counts as its role.
    fn excepts(&self, rule: &Rule, name: &str) -> bool {
        rule.excepts(name) || crate::decision::role_of(name).is_some_and(|role| rule.excepts(&role))
    }

    /// Whether the rule excepts the root of the caller's account, which stands for that whole account, as in a policy.
    /// The root of the resource's own account stands only for itself.
    fn excepts_account_of(&self, rule: &Rule, name: &str) -> bool {
        let other = Arn::parse(name).filter(|arn| account_of(name).is_some() && arn.account != self.latest().owner);
        other
            .is_some_and(|Arn { partition, account, .. }| rule.excepts(&format!("arn:{partition}:iam::{account}:root")))
    }

    fn by_principal(&self, rule: &Rule, pair: &Pair<'_, Principal>) -> Result<Option<Finding>, String> {
        let is_open = |one: &&Principal| !rule.excepts(&one.arn) && !self.comparison.has_breach(rule, &one.arn);
        let Some(principal) = pair[NEW].as_deref().filter(is_open) else { return Ok(None) };
        self.comparison.spend_on_rules()?;
        match self.comparison.difference(pair, self.key, NEW, self.requests(rule)) {
            Answer::Yes(request) => {
                self.comparison.note_breach(rule, &principal.arn);
                Ok(Some(self.breach(rule, &request, Some(&principal.label))))
            }
            Answer::Unknown(why) => Err(why),
            Answer::No => Ok(None),
        }
    }

    fn breach(&self, rule: &Rule, request: &Request, label: Option<&str>) -> Finding {
        let whom = match (label, caller_of(request)) {
            (Some(label), _) => label.to_owned(),
            (None, name) if self.is_made_up(name) => match account_of(name).filter(|id| self.mentions(id)) {
                Some(id) => format!("principals of account {id}"),
                None => "principals that it does not name".to_owned(),
            },
            (None, name) => format!("{name:?}"),
        };
        Finding::against(rule, &self.admitting(&self.unless_sensitive(whom, "a caller"))).showing(request)
    }
}
