//! The principals that a statement lists, and whether a caller is among them.

use std::collections::HashSet;

pub(super) const ANONYMOUS: &str = "anonymous";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Who {
    Anyone,
    AnyOfAws,
    Account(String),
    Named(String),
}

/// How an Allow names its caller, which decides what else has to allow a request within one account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// In any way, including by its account, which only delegates to the caller's own policies.
    Any,
    /// By its own ARN, or with `*`.
    Direct,
    /// Like `Direct`, but not by a role's ARN. No permissions boundary limits such a grant.
    PastBoundary,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Principals {
    /// In the author's order.
    pub(super) listed: Vec<Who>,
    anyone: bool,
    any_of_aws: bool,
    accounts: HashSet<String>,
    names: HashSet<String>,
    /// Each listed role's account and name. A role stands for its sessions, whose ARNs lack its path.
    roles: HashSet<(String, String)>,
}

pub(super) fn account_of(arn: &str) -> Option<&str> {
    crate::Arn::parse(arn)?.account_id()
}

pub(super) fn is_of_aws(principal: &str) -> bool {
    principal.starts_with("arn:") && !principal.contains("-provider/")
}

impl FromIterator<Who> for Principals {
    fn from_iter<I: IntoIterator<Item = Who>>(listed: I) -> Self {
        let mut all = Self::default();
        for who in listed {
            match &who {
                Who::Anyone => all.anyone = true,
                Who::AnyOfAws => all.any_of_aws = true,
                Who::Account(id) => drop(all.accounts.insert(id.clone())),
                Who::Named(name) => {
                    let role = account_of(name).zip(name.rsplit('/').next()).filter(|_| name.contains(":role/"));
                    all.roles.extend(role.map(|(account, name)| (account.to_owned(), name.to_owned())));
                    all.names.insert(name.clone());
                }
            }
            all.listed.push(who);
        }
        all
    }
}

impl Principals {
    pub(super) fn names(&self, principal: &str) -> bool {
        self.names.contains(principal)
    }

    pub(super) fn has_account(&self, id: &str) -> bool {
        self.accounts.contains(id)
    }

    pub(super) fn covers(&self, principal: &str) -> bool {
        let account = account_of(principal).filter(|_| is_of_aws(principal));
        let session = principal.split_once(":assumed-role/").and_then(|(_, rest)| rest.split_once('/'));
        self.anyone
            || (self.any_of_aws && is_of_aws(principal))
            || self.names(principal)
            || account.is_some_and(|id| self.has_account(id))
            || account
                .zip(session)
                .is_some_and(|(id, (role, _))| self.roles.contains(&(id.to_owned(), role.to_owned())))
    }

    /// The listed principals that count under `naming`.
    pub(super) fn named(&self, naming: Naming) -> Self {
        let counts = |who: &&Who| match who {
            Who::Account(_) => naming == Naming::Any,
            Who::Named(name) => naming != Naming::PastBoundary || !name.contains(":role/"),
            Who::Anyone | Who::AnyOfAws => true,
        };
        self.listed.iter().filter(counts).cloned().collect()
    }
}
