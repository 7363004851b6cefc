//! The grants that a replacement has taken away, and the order in which they go back. Pure.
//!
//! Nothing that grants goes back while a guardrail of the same user, group or role is missing.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Grant, Name, ObjectId, ObjectKind};

/// The order in which grants are put back, so that access is never wider in between than before or after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Denies,
    /// A policy with both a Deny and an Allow, or one that cannot be read.
    DeniesAndAllows,
    /// A membership through which a Deny may reach the user.
    Joins,
    Allows,
    /// A place in an instance profile, which hands out credentials.
    Runs,
}

/// Who brings a grant back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Restore {
    ByUs,
    /// We do, once its resource turns out to keep it.
    IfKept,
    /// Its own resource does, if that still wants it.
    ByItsResource,
    /// Nobody does: its resource is not in the plan.
    Unplanned,
}

/// What is needed to put one grant back.
#[derive(Clone, Debug)]
pub(crate) struct QueuedGrant {
    pub(crate) rank: Rank,
    pub(crate) restore: Restore,
    /// Empty for a grant that has none. `None` if it is not known.
    pub(crate) document: Option<String>,
    /// Why the last attempt failed.
    pub(crate) error: Option<String>,
}

#[derive(Default)]
pub(crate) struct PutBackQueue {
    /// The grants that are still in place, on an object whose deletion has begun.
    in_place: BTreeMap<Grant, QueuedGrant>,
    /// The grants that have been taken away, and are not back yet.
    missing: BTreeMap<Grant, QueuedGrant>,
    /// What stock is writing now, to an object that is still to be replaced.
    pub(crate) with_stock: BTreeMap<Grant, QueuedGrant>,
    /// The objects whose deletion has begun and has not failed.
    pub(crate) deleting: BTreeSet<ObjectId>,
}

impl Rank {
    pub(crate) fn is_guardrail(self) -> bool {
        self <= Self::Joins
    }
}

impl PutBackQueue {
    pub(crate) fn knows(&self, grant: &Grant) -> bool {
        self.in_place.contains_key(grant) || self.missing.contains_key(grant)
    }

    /// Who brings `grant` back, or already has. `None` if it is not queued.
    pub(crate) fn restore_of(&self, grant: &Grant) -> Option<Restore> {
        Some(self.missing.get(grant).or(self.in_place.get(grant))?.restore)
    }

    pub(crate) fn missing(&self) -> &BTreeMap<Grant, QueuedGrant> {
        &self.missing
    }

    pub(crate) fn expect(&mut self, grant: Grant, queued: QueuedGrant) {
        if !self.knows(&grant) {
            self.in_place.insert(grant, queued);
        }
    }

    /// A resource has just written `grant`, to an object that is still to be replaced.
    pub(crate) fn set_in_place(&mut self, grant: &Grant, queued: QueuedGrant) {
        self.missing.remove(grant);
        self.in_place.insert(grant.clone(), queued);
    }

    /// A resource wants `grant`, and has left the write to us.
    pub(crate) fn set_missing(&mut self, grant: &Grant, queued: QueuedGrant) {
        self.in_place.remove(grant);
        self.missing.insert(grant.clone(), queued);
    }

    /// Once a deletion has begun, nothing shows which of the two objects got the write. To repeat it does no harm.
    pub(crate) fn added_by_stock(&mut self, grant: &Grant) {
        let Some(queued) = self.with_stock.remove(grant) else { return };
        if grant.objects().any(|end| self.deleting.contains(&end)) {
            self.set_missing(grant, queued);
        } else {
            self.set_in_place(grant, queued);
        }
    }

    pub(crate) fn removed(&mut self, grant: &Grant) {
        self.missing.extend(self.in_place.remove_entry(grant));
    }

    pub(crate) fn added(&mut self, grant: &Grant) {
        self.in_place.extend(self.missing.remove_entry(grant));
    }

    pub(crate) fn deleted(&mut self, object: &ObjectId) {
        self.missing.extend(self.in_place.extract_if(.., |grant, _| grant.involves(object)));
        // A profile that comes back gets its role from its own create.
        if object.entity.kind == ObjectKind::InstanceProfile {
            self.missing.retain(|grant, _| !grant.involves(object));
        }
    }

    pub(crate) fn renamed(&mut self, object: &ObjectId, name: &Name) {
        for all in [&mut self.in_place, &mut self.missing] {
            *all = std::mem::take(all).into_iter().map(|(grant, one)| (grant.renamed(object, name), one)).collect();
        }
    }

    pub(crate) fn get_mut(&mut self, grant: &Grant) -> Option<&mut QueuedGrant> {
        self.missing.get_mut(grant).or(self.in_place.get_mut(grant))
    }

    /// Prepares the last attempt, at the end of the apply. If the apply `succeeded`, a grant that no resource has asked
    /// for is no longer configured, and is dropped.
    pub(crate) fn prepare_last_attempt(&mut self, succeeded: bool) {
        self.missing.retain(|_, one| !succeeded || matches!(one.restore, Restore::ByUs | Restore::Unplanned));
        self.missing.values_mut().for_each(|one| one.error = None);
    }

    /// The missing guardrail that keeps `grant` from going back.
    pub(crate) fn guardrail_before(&self, grant: &Grant, rank: Rank) -> Option<&Grant> {
        let is_before = |(other, queued): &(&Grant, &QueuedGrant)| {
            let guards_it = other.scope == grant.scope && grant.link.ends().any(|end| end == other.link.subject());
            queued.rank.is_guardrail() && queued.rank < rank && guards_it && *other != grant
        };
        self.missing.iter().find(is_before).map(|(other, _)| other)
    }

    /// The next to put back, of those that are `within_reach`.
    pub(crate) fn next(&self, within_reach: impl Fn(&Grant, Rank) -> bool) -> Option<(Grant, QueuedGrant)> {
        let mut due = Vec::from_iter(self.missing.iter().filter(|(grant, one)| {
            one.restore == Restore::ByUs && one.error.is_none() && within_reach(grant, one.rank)
        }));
        due.sort_by_key(|(_, one)| one.rank);
        let (grant, queued) = due.into_iter().find(|(grant, one)| self.guardrail_before(grant, one.rank).is_none())?;
        Some((grant.clone(), queued.clone()))
    }
}

#[cfg(test)]
mod tests {
    use steadyiam_catalog::{Relation, Scope};

    use super::*;

    #[test]
    fn a_missing_guardrail_holds_back_only_what_its_own_role_is_granted() {
        let inline = |role, name| Relation::InlinePolicies(ObjectKind::Role).of(role, Scope::GLOBAL).grant(name);
        let mut all = PutBackQueue::default();
        for (grant, rank, restore) in [
            (inline("a", "allow"), Rank::Allows, Restore::ByUs),
            (inline("a", "deny"), Rank::Denies, Restore::ByUs),
            (inline("b", "allow"), Rank::Allows, Restore::ByUs),
            (inline("b", "deny"), Rank::Denies, Restore::ByItsResource),
        ] {
            all.expect(grant.clone(), QueuedGrant { rank, restore, document: None, error: None });
            all.removed(&grant);
        }
        let drain = |all: &mut PutBackQueue| {
            Vec::from_iter(std::iter::from_fn(|| {
                all.next(|_, _| true).map(|(grant, _)| grant).inspect(|one| all.added(one))
            }))
        };
        assert_eq!(drain(&mut all), [inline("a", "deny"), inline("a", "allow")]);
        all.prepare_last_attempt(false);
        assert_eq!(drain(&mut all), []);
        all.prepare_last_attempt(true);
        assert_eq!(drain(&mut all), [inline("b", "allow")]);
    }
}
