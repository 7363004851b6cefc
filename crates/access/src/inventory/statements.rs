//! Keeps a statement from counting twice. A bucket or key shows its whole policy, including statements that have
//! resources of their own. Those are taken out of the whole, and count only for their own resources.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Grant, Link, Statements};

use super::{Holdings, Inventory, Moment};

/// The policy that `grant` is a statement of, and its Sid.
fn policy_and_sid(grant: &Grant) -> Option<(Grant, &str)> {
    let Link::Statement { sid, .. } = &grant.link else { return None };
    Some((grant.set().owner_id().document(), sid.as_str()))
}

impl Inventory {
    /// The grants that are in place at `moment`.
    pub(crate) fn holdings(&self, moment: Moment) -> Holdings {
        let before = self.listed(Moment::Before);
        let keys = self.keys_with_statements(&before);
        let mut holdings = self.as_changed(before, moment);
        self.take_out_owned_statements(&mut holdings, moment);
        self.add_default_statements(&mut holdings, moment, keys);
        holdings
    }

    fn take_out_owned_statements(&self, holdings: &mut Holdings, moment: Moment) {
        let listings = self.records.iter().flat_map(|record| [Moment::Before, moment].map(|at| record.listings(at)));
        let listed = listings.flatten().flat_map(|listing| listing.members.iter().flatten());
        let mut owned = BTreeMap::<Grant, BTreeSet<&str>>::new();
        for (policy, sid) in listed.filter_map(|(grant, _)| policy_and_sid(grant)) {
            owned.entry(policy).or_default().insert(sid);
        }
        let in_use = BTreeSet::from_iter(holdings.keys().filter_map(|grant| Some(policy_and_sid(grant)?.0)));
        for (policy, sids) in owned {
            let Some(whole) = holdings.get_mut(&policy).and_then(|holding| holding.document.as_mut()) else { continue };
            let Some(all) = Statements::parse(&whole.text) else { continue };
            let rest = all.filtered(|sid| sid.is_empty() || !sids.contains(sid));
            if rest.list.is_empty() && !in_use.contains(&policy) {
                holdings.remove(&policy);
            } else if rest.list.len() < all.list.len() {
                let is_sensitive = whole.is_sensitive.get();
                *whole = self.pool.document(&rest.text(), whole.service);
                is_sensitive.then(|| self.pool.mark(whole));
            }
        }
    }
}
