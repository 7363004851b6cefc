//! Warnings about access that a plan may take away without showing it.

use std::collections::BTreeSet;

use steadyiam_catalog::{Grant, Link, ObjectId, Relation, Style};

use super::facts::{FILTER, Listing, SELF_CONTAINED};
use super::{Fate, Inventory, Moment, Record};

fn grants(record: &Record, moment: Moment) -> impl Iterator<Item = &Grant> {
    let own = record.listings(moment).iter().filter(|listing| !listing.is_mirror);
    own.flat_map(|listing| listing.members.iter().flatten()).map(|(grant, _)| grant)
}

impl Inventory {
    /// The objects that a source describes, or of which it lists a whole set of grants.
    fn described(&self) -> BTreeSet<ObjectId> {
        let facts =
            self.records.iter().flat_map(|record| [Moment::Before, Moment::After].map(|moment| record.at(moment)));
        let mut known =
            BTreeSet::from_iter(facts.flatten().filter_map(|facts| Some(facts.declared.as_ref()?.id.clone())));
        let listed = self.records.iter().flat_map(|record| record.listings(Moment::Before));
        known.extend(listed.filter(|had| had.is_whole()).map(|had| had.set.owner_id()));
        known
    }

    /// The whole sets that new resources write on objects that no source describes and the plan does not create.
    fn first_writes(&self) -> impl Iterator<Item = (&Record, &Listing)> {
        let known = self.described();
        let new = self.records.iter().filter(|record| record.fate == Fate::Created);
        let listings = new.flat_map(|record| record.listings(Moment::After).iter().map(move |has| (record, has)));
        listings.filter(move |(_, has)| has.members.is_some() && has.is_whole() && !known.contains(&has.set.owner_id()))
    }

    /// The principals from which a new exclusive resource removes grants that are not in view, each with that resource
    /// and its argument.
    pub(crate) fn emptied_unseen(&self) -> Vec<(ObjectId, &Record, &'static str)> {
        let whole = self.first_writes().filter(|(_, has)| matches!(has.style, Style::Exclusive | Style::Allowlist));
        whole.map(|(record, has)| (has.set.owner_id(), record, has.attribute)).collect()
    }

    /// Each caveat's text, with the addresses of the resources that it is about.
    pub fn caveats(&self) -> Vec<(&'static str, Vec<String>)> {
        let of = |fate: Fate| self.records.iter().filter(move |record| record.fate == fate && !record.is_by_steadyiam);
        let dropped = BTreeSet::from_iter(of(Fate::Deleted).flat_map(|record| grants(record, Moment::Before)));
        let raced =
            of(Fate::Created).filter(|record| grants(record, Moment::After).any(|grant| dropped.contains(grant)));
        let is_document = |has: &Listing| {
            has.members
                .iter()
                .flatten()
                .any(|(grant, _)| matches!(&grant.link, Link::Document { on } if !on.kind.is_native()))
        };
        let overwriting = self
            .first_writes()
            .filter(|(_, has)| {
                is_document(has)
                    && ![SELF_CONTAINED, FILTER].contains(&has.set.relation.owner_kind())
                    && !has.set.owner.as_str().contains('<')
            })
            .map(|(record, _)| record);
        let described = self.described();
        let is_among_unseen = |one: &Listing| {
            matches!(one.set.relation, Relation::Statements(_)) && !described.contains(&one.set.owner_id())
        };
        let among_unseen = self.records.iter().filter(|record| {
            record.fate != Fate::Kept
                && [Moment::Before, Moment::After].into_iter().flat_map(|at| record.listings(at)).any(is_among_unseen)
        });
        let addresses = |records: &mut dyn Iterator<Item = &Record>| {
            Vec::from_iter(records.map(|record| record.address.to_string()))
        };
        let all = [
            (
                "These take over a grant from a resource that is destroyed. Stock can do that in the wrong order and lose it, so add a moved block, or plan and apply through `steadyiam run`",
                addresses(&mut { raced }),
            ),
            (
                "These replace any policy that their resource has now, which no source shows",
                addresses(&mut { overwriting }),
            ),
            (
                "These change part of a policy whose other statements no source shows, so a Deny that goes may free more than is reported. Add the stack that has the object with --with",
                addresses(&mut { among_unseen }),
            ),
        ];
        all.into_iter().filter(|(_, addresses)| !addresses.is_empty()).collect()
    }
}
