//! The grants that are in place at one moment.
//!
//! Several resources can list one grant, and a mirror goes on listing what the plan takes away. So the grants after a
//! plan are not what the resources then list, but those before it with each resource's change made to them.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use steadyiam_catalog::{Grant, GrantSet, ObjectId, ObjectKind, Style};

use super::facts::Listing;
use super::{Fate, Inventory, Moment, Record};
use crate::document::{Document, Origin};

#[derive(Clone)]
pub(crate) struct Holding {
    pub(crate) document: Option<Rc<Document>>,
    pub(crate) origins: Vec<Rc<Origin>>,
    /// The index of the record that the document is taken from.
    pub(crate) record: usize,
    pub(super) is_mirror: bool,
}

pub(crate) type Holdings = BTreeMap<Grant, Holding>;

fn members(listing: &Listing) -> impl Iterator<Item = &(Grant, Option<Rc<Document>>)> {
    listing.members.iter().flatten()
}

fn grants(listing: Option<&Listing>) -> BTreeSet<&Grant> {
    listing.into_iter().flat_map(members).map(|(grant, _)| grant).collect()
}

impl Record {
    pub(super) fn listings(&self, moment: Moment) -> &[Listing] {
        self.at(moment).map_or(&[], |facts| &facts.listings)
    }

    fn listing(&self, moment: Moment, attribute: &str) -> Option<&Listing> {
        self.listings(moment).iter().find(|listing| listing.attribute == attribute)
    }

    /// The old and the new id of an object that is replaced, and gets a newly generated name.
    pub(crate) fn regeneration(&self) -> Option<(&ObjectId, &ObjectId)> {
        let id = |moment| Some(&self.at(moment)?.declared.as_ref()?.id);
        let is_generated =
            |new: &ObjectId| new.entity.name.as_str().contains('<') && new.entity.kind != ObjectKind::Policy;
        id(Moment::Before).zip(id(Moment::After)).filter(|(_, new)| self.fate == Fate::Created && is_generated(new))
    }

    /// The old and the new id of an object that an update renames, and that takes its grants along.
    pub(crate) fn renaming(&self) -> Option<(&ObjectId, &ObjectId)> {
        let id = |moment| Some(&self.at(moment)?.declared.as_ref()?.id);
        id(Moment::Before).zip(id(Moment::After)).filter(|(old, new)| self.fate == Fate::Updated && old != new)
    }
}

impl Inventory {
    /// The grants at `moment`, given the `holdings` that are listed before the plan. Policies that have statement
    /// resources are not taken apart yet.
    pub(super) fn as_changed(&self, mut holdings: Holdings, moment: Moment) -> Holdings {
        if moment == Moment::Stored {
            return self.listed(moment);
        }
        let removals = self.removals(&holdings);
        if moment == Moment::Before {
            for (grant, origin) in removals {
                holdings.entry(grant).and_modify(|holding| holding.origins.push(origin));
            }
            return holdings;
        }
        removals.iter().for_each(|(grant, _)| drop(holdings.remove(grant)));
        for (old, new) in self.records.iter().filter_map(Record::renaming) {
            let moved = Vec::from_iter(holdings.extract_if(.., |grant, _| grant.involves(old)));
            holdings.extend(moved.into_iter().map(|(grant, holding)| (grant.renamed(old, &new.entity.name), holding)));
        }
        self.write(&mut holdings);
        holdings
    }

    /// The grants that the resources list at `moment`. A configured argument outranks a mirror.
    pub(super) fn listed(&self, moment: Moment) -> Holdings {
        let mut holdings = Holdings::new();
        for (index, record) in self.records.iter().enumerate() {
            for listing in record.listings(moment).iter().filter(|listing| listing.style != Style::Allowlist) {
                // A mirror in the stored state still lists what the last apply took away. So only the grants that it
                // also has after the refresh count.
                let is_doubted = moment == Moment::Stored && listing.is_mirror && record.has_drifted;
                let now = is_doubted.then(|| grants(record.listing(Moment::Before, listing.attribute)));
                for (grant, document) in
                    members(listing).filter(|(grant, _)| now.as_ref().is_none_or(|now| now.contains(grant)))
                {
                    let (origins, is_mirror) = (vec![record.origin(listing.attribute)], listing.is_mirror);
                    let new = Holding { document: document.clone(), origins, record: index, is_mirror };
                    match holdings.get_mut(grant) {
                        Some(known) if known.is_mirror && !is_mirror => *known = new,
                        Some(known) if !is_mirror => known.origins.extend(new.origins),
                        Some(_) => {}
                        None => drop(holdings.insert(grant.clone(), new)),
                    }
                }
            }
        }
        holdings
    }

    /// The grants that the plan removes, each with the argument that removes it.
    fn removals(&self, before: &Holdings) -> Vec<(Grant, Rc<Origin>)> {
        let mut by_set: Option<BTreeMap<GrantSet, Vec<&Grant>>> = None;
        let held = LazyCell::new(|| {
            let listings = self.records.iter().flat_map(|record| record.listings(Moment::After));
            let holders = listings.filter(|listing| !listing.is_mirror && listing.style != Style::Allowlist);
            BTreeSet::from_iter(holders.flat_map(members).map(|(grant, _)| grant))
        });
        let mut removals = Vec::new();
        for record in self.records.iter().filter(|record| record.fate != Fate::Kept) {
            let is_renamed = record.renaming().is_some();
            for had in record.listings(Moment::Before).iter().filter(|_| !is_renamed) {
                let has = record.listing(Moment::After, had.attribute);
                let is_left = match record.fate {
                    Fate::Updated => has.is_some_and(|has| has.members.is_none()),
                    _ => had.outlasts_destroy,
                };
                let kept = grants(has);
                let dropped = members(had).filter(|(grant, _)| !is_left && !kept.contains(grant));
                let dropped = dropped.filter(|(grant, _)| !record.is_by_steadyiam || !held.contains(grant));
                removals.extend(dropped.map(|(grant, _)| (grant.clone(), record.origin(had.attribute))));
            }
            for has in record.listings(Moment::After) {
                let kept = grants(Some(has));
                let had = record.listing(Moment::Before, has.attribute).filter(|had| had.members.is_some());
                let is_written = has.members.is_some() && (had.is_none() || grants(had) != kept);
                if is_written && !is_renamed && matches!(has.style, Style::Exclusive | Style::Allowlist) {
                    let by_set = by_set.get_or_insert_with(|| {
                        let mut by_set = BTreeMap::<_, Vec<_>>::new();
                        before.keys().for_each(|grant| by_set.entry(grant.set()).or_default().push(grant));
                        by_set
                    });
                    let others = by_set.get(&has.set).into_iter().flatten().filter(|grant| !kept.contains(**grant));
                    removals.extend(others.map(|grant| ((*grant).clone(), record.origin(has.attribute))));
                }
            }
        }
        removals
    }

    /// Adds the grants that the plan creates, and the documents that it changes.
    fn write(&self, holdings: &mut Holdings) {
        for (index, record) in self.records.iter().enumerate().filter(|(_, record)| record.fate != Fate::Kept) {
            for has in record.listings(Moment::After).iter().filter(|listing| listing.style != Style::Allowlist) {
                let had = record.listing(Moment::Before, has.attribute).filter(|_| record.fate == Fate::Updated);
                let text = |document: &Option<Rc<Document>>| document.as_ref().map(Rc::as_ptr);
                let had: BTreeSet<_> =
                    had.into_iter().flat_map(members).map(|(grant, old)| (grant, text(old))).collect();
                for (grant, document) in members(has).filter(|(grant, new)| !had.contains(&(grant, text(new)))) {
                    let origins = vec![record.origin(has.attribute)];
                    let is_outranked = |known: &Holding| {
                        has.is_mirror && !known.is_mirror && self.records[known.record].fate == Fate::Created
                    };
                    if !holdings.get(grant).is_some_and(is_outranked) {
                        let holding =
                            Holding { document: document.clone(), origins, record: index, is_mirror: has.is_mirror };
                        holdings.insert(grant.clone(), holding);
                    }
                }
            }
        }
    }
}
