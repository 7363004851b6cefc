//! The state shared by the steps that build an estate. The sibling modules each add one step.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::implied::Implied;
use steadyiam_catalog::{Entity, ObjectId, ObjectKind, Scope, Site};
use steadyiam_policy::Service;

use super::Estate;
use crate::document::HeldPolicy;
use crate::inventory::facts::{Declared, scope_of};
use crate::inventory::{Fate, Holdings, Inventory, Moment, Record};

pub(super) struct Builder<'i> {
    pub(super) inventory: &'i Inventory,
    pub(super) moment: Moment,
    pub(super) holdings: Holdings,
    pub(super) declared: BTreeMap<&'i ObjectId, (&'i Record, &'i Declared)>,
    /// The objects that the plan deletes, though another source may still list them.
    pub(super) gone: BTreeSet<&'i ObjectId>,
    pub(super) estate: Estate,
}

impl<'i> Builder<'i> {
    pub(super) fn new(inventory: &'i Inventory, moment: Moment) -> Self {
        let declared_at = |record: &'i Record, moment| record.at(moment)?.declared.as_ref();
        let changing =
            || inventory.records.iter().filter(|record| moment == Moment::After && record.fate != Fate::Kept);
        let mut gone =
            BTreeSet::from_iter(changing().filter_map(|record| Some(&declared_at(record, Moment::Before)?.id)));
        changing().filter_map(|record| declared_at(record, moment)).for_each(|one| _ = gone.remove(&one.id));
        let mut declared = BTreeMap::new();
        for record in &inventory.records {
            if let Some(one) = declared_at(record, moment).filter(|one| !gone.contains(&one.id)) {
                declared.entry(&one.id).or_insert((record, one));
            }
        }
        let renamed = changing()
            .filter_map(|record| record.renaming().or(record.regeneration()))
            .map(|(old, new)| (new.clone(), old.clone()))
            .collect();
        let estate = Estate { renamed, ..Estate::default() };
        Self { inventory, moment, holdings: inventory.holdings(moment), declared, gone, estate }
    }

    pub(super) fn implied(&self) -> impl Iterator<Item = (&'i Record, &'i Implied)> + use<'i> {
        let moment = self.moment;
        let of = move |record: &'i Record| {
            record.at(moment).into_iter().flat_map(|facts| &facts.implied).map(move |one| (record, one))
        };
        self.inventory.records.iter().flat_map(of)
    }

    /// Finds a managed or canned policy, and counts one more holder of it. If no source has the text, the result is an
    /// unknown document, and the ARN is noted for `--lookup`.
    pub(super) fn policy(&mut self, policy: &Entity, scope: &Scope) -> HeldPolicy {
        let id = ObjectId { entity: policy.clone(), scope: scope_of(policy.kind, scope.clone()) };
        self.estate.principals.entry(id.clone()).and_modify(|policy| policy.holders += 1);
        let name = policy.name.as_str();
        let arn = self.estate.principals.get(&id).map_or(name, |policy| &policy.arn).to_owned();
        let label = format!("policy {:?}", arn.rsplit('/').next().filter(|_| arn.starts_with("arn:")).unwrap_or(name));
        if let Some((holding, Some(document))) =
            self.holdings.get(&id.document()).map(|one| (one, one.document.clone()))
        {
            return HeldPolicy::new(document, label, holding.origins.clone()).managed(&arn);
        }
        let service = if policy.kind == ObjectKind::MinioPolicy { Service::MinioIdentity } else { Service::Identity };
        let (document, label) = match self.inventory.outside_text(name, service) {
            Ok((document, "")) => (document, label),
            Ok((document, source)) => (document, format!("{label} ({source})")),
            Err(unknown) => {
                let can_be_looked_up =
                    name.starts_with("arn:") && name.is_ascii() && !name.contains('<') && !self.gone.contains(&id);
                self.estate.missing_policies.extend(can_be_looked_up.then(|| name.to_owned()));
                (unknown, label)
            }
        };
        HeldPolicy::new(document, label, Vec::new()).managed(&arn)
    }

    pub(super) fn finish(mut self) -> Estate {
        for record in &self.inventory.records {
            for grant in record.at(self.moment).iter().flat_map(|facts| &facts.unevaluated) {
                // The grant's new settings cannot be evaluated either, so the change counts as a new grant.
                let is_rewritten =
                    self.moment == Moment::After && record.fate != Fate::Kept && record.at(Moment::Before).is_some();
                self.estate.unevaluated.insert(grant.clone(), record.origin(""));
                self.estate.unevaluated.extend(is_rewritten.then(|| (format!("{grant}, changed"), record.origin(""))));
            }
        }
        self.estate
    }
}

pub(super) fn id_in(record: &Record, entity: &Entity) -> ObjectId {
    ObjectId { entity: entity.clone(), scope: Site::new(record.home.clone()).scope() }
}
