//! IAM's quotas on a whole set, such as a role's inline policies, to which several resources add. Pure.
//!
//! Core plans resources in any order, and a later plan can still make room. So only what the plans so far want counts
//! towards an error. What the service has besides counts towards a warning. The figures are from AWS's guide.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::ObjectKind::{Group, Role, User};
use steadyiam_catalog::{Grant, GrantSet, Relation};
use steadyiam_policy::{Quota, Size};
use steadyiam_terraform::{Cause, Diagnostic};

#[derive(Clone, Copy)]
pub(crate) enum Limit {
    /// A limit on the size of all the documents together. It cannot be raised.
    Characters(usize),
    /// A limit on the number of members: the default, and then what it can be raised to. AWS revises these, so they
    /// only warn.
    Count(&'static [usize]),
}

impl Limit {
    pub(crate) fn of(relation: Relation) -> Option<Self> {
        Some(match relation {
            Relation::InlinePolicies(User) => Self::Characters(Quota::USER_INLINE.limit()),
            Relation::InlinePolicies(Group) => Self::Characters(Quota::GROUP_INLINE.limit()),
            Relation::InlinePolicies(Role) => Self::Characters(Quota::ROLE_INLINE.limit()),
            Relation::AttachedPolicies(User | Role, _) => Self::Count(&[10, 20]),
            Relation::AttachedPolicies(Group, _) | Relation::GroupsOfUser(User, _) => Self::Count(&[10]),
            _ => return None,
        })
    }
}

/// What tells one member from another, however often its resource is planned.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Member {
    Named(Grant),
    /// An inline policy with a generated name, by the digest of its document. A replacement's two plans share only that.
    Generated(String),
}

/// What the plans of one connection add to and drop from one set.
#[derive(Default)]
pub(crate) struct Tally {
    /// The size is zero where there is no document, or it is not known.
    pub(crate) wanted: BTreeMap<Member, Size>,
    /// How many resources add one member that is known only after apply.
    pub(crate) unknown: usize,
    /// The grants that a plan removes, or counts in `wanted` under another key.
    pub(crate) dropped: BTreeSet<Grant>,
    /// If a resource owns the whole set: the members that it lists, and how many more it does not know yet.
    pub(crate) whole: Option<(BTreeSet<Grant>, usize)>,
    /// What the service has. `None` until that is read.
    pub(crate) existing: Option<BTreeMap<Grant, Size>>,
    /// Whether a plan adds anything. What is in place already never counts against a plan by itself.
    pub(crate) grows: bool,
}

/// Inline policies that name their owner by a value such as a new role's `id`. Core plans that role before them.
#[derive(Default)]
pub(crate) struct Unnamed {
    /// How many owners the plan has created so far.
    pub(crate) owners: usize,
    /// A set, so that a replacement's two plans count once.
    documents: BTreeSet<(Member, Size)>,
    was_reported: bool,
}

impl Unnamed {
    /// Warns once, if the documents cannot fit however they are shared out among the new owners.
    pub(crate) fn add(&mut self, relation: Relation, tally: &Tally) -> Option<Diagnostic> {
        let Some(Limit::Characters(limit)) = Limit::of(relation) else { return None };
        self.documents.extend(tally.wanted.clone());
        let total: usize = self.documents.iter().map(|(_, size)| size.least).sum();
        if self.owners == 0 || total <= limit * self.owners || std::mem::replace(&mut self.was_reported, true) {
            return None;
        }
        let noun = relation.owner_kind().noun();
        let detail = format!(
            "Those whose {noun} is known only after apply have {total} characters together. The plan creates {} so far, and IAM allows {limit} on each. Refer to the {noun}'s name, so that the plan can tell. Then shorten them, or move statements to a managed policy.",
            self.owners
        );
        Some(Diagnostic::warning(format!("The inline policies of a new {noun} may be too large"), detail))
    }
}

#[derive(Default)]
pub(crate) struct Quotas {
    /// By connection, so that the plans of an apply do not add to those that the user saw.
    pub(crate) tallies: BTreeMap<(usize, GrantSet), Tally>,
    /// The sets that have been read from the service, or need not be.
    pub(crate) read: BTreeSet<GrantSet>,
    /// A read has failed. A plan without the permission, or without a network, then tries no more.
    pub(crate) cannot_read: bool,
    /// For the sets whose owner is known only after apply, by relation.
    pub(crate) unnamed: BTreeMap<Relation, Unnamed>,
    /// The sets that have had a warning (false) or an error (true).
    pub(crate) reported: BTreeSet<(GrantSet, bool)>,
}

impl Tally {
    /// The members on the service that no plan so far wants or drops.
    fn others(&self) -> impl Iterator<Item = (&Grant, &Size)> {
        self.existing.iter().flatten().filter(|(grant, _)| self.leaves_alone(grant))
    }

    pub(crate) fn leaves_alone(&self, grant: &Grant) -> bool {
        !self.wanted.contains_key(&Member::Named(grant.clone()))
            && !self.dropped.contains(grant)
            && self.whole.as_ref().is_none_or(|(listed, _)| listed.contains(grant))
    }

    /// `owner` is such as `role "deploy"`.
    pub(crate) fn verdict(&self, relation: Relation, owner: &str) -> Option<Diagnostic> {
        match Limit::of(relation).filter(|_| self.grows)? {
            Limit::Characters(limit) => self.too_large(relation, owner, limit),
            Limit::Count(steps) => self.too_many(relation, owner, steps),
        }
    }

    fn too_large(&self, relation: Relation, owner: &str, limit: usize) -> Option<Diagnostic> {
        let sizes = || self.wanted.values().chain(self.others().map(|(_, size)| size));
        let total: usize = sizes().map(|size| size.sent).sum();
        // A document that is too large by itself is for its own check to report.
        if total <= limit || self.wanted.values().any(|size| size.sent > limit) {
            return None;
        }
        let line = |grant: &Grant, size: &Size, remark: &str| {
            format!("- {:?}: {}{remark}\n", relation.member_in(&grant.link), size.sent)
        };
        let wanted = self.wanted.iter().filter(|(_, size)| size.sent > 0).map(|(member, size)| match member {
            Member::Named(grant) => line(grant, size, ""),
            Member::Generated(_) => format!("- one with a generated name: {}\n", size.sent),
        });
        let list: String = wanted.chain(self.others().map(|(grant, size)| line(grant, size, ", in IAM now"))).collect();
        let facts = format!("Together they have {total} characters, and IAM allows {limit}:\n{list}\n");
        let remedy = "Shorten them, or move statements to a managed policy.";
        if self.wanted.values().map(|size| size.least).sum::<usize>() > limit {
            let summary = format!("The inline policies of {owner} are too large");
            return Some(Diagnostic::error(summary, format!("{facts}{remedy}")).because(Cause::Predicted));
        }
        let doubt = match self.others().next() {
            Some(_) => "The apply fails, unless it first removes or shortens one that is in IAM now.",
            None => "The apply fails if IAM counts escapes, and spaces inside strings.",
        };
        let summary = format!("The inline policies of {owner} may be too large");
        Some(Diagnostic::warning(summary, format!("{facts}{doubt} {remedy}")))
    }

    fn too_many(&self, relation: Relation, owner: &str, steps: &[usize]) -> Option<Diagnostic> {
        let unknown = self.whole.as_ref().map_or(self.unknown, |(_, unknown)| *unknown);
        let total = self.wanted.len() + unknown + self.others().count();
        // Having more than the default shows that the quota has been raised.
        let now = self.existing.as_ref().map_or(0, BTreeMap::len);
        let limit = *steps.iter().find(|step| now <= **step).filter(|limit| total > **limit)?;
        let what = if matches!(relation, Relation::GroupsOfUser(..)) { "groups" } else { "attached policies" };
        let ways_out = [
            self.others().next().map(|_| "it first removes some that are in IAM now"),
            (steps.last() != Some(&limit)).then_some("this account's quota has been raised"),
        ];
        let ways_out = Vec::from_iter(ways_out.into_iter().flatten()).join(", or ");
        let unless = if ways_out.is_empty() { ways_out } else { format!(", unless {ways_out}") };
        let detail =
            format!("It would have at least {total}, and IAM's quota is {limit}. The apply fails{unless}. Merge some.");
        Some(Diagnostic::warning(format!("Too many {what} for {owner}"), detail))
    }
}
