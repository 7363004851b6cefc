//! What a plan leaves in a resource, so that two different weakenings of one guardrail can be told apart.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_policy::{Service, fingerprint};

use super::{Fate, Inventory, Moment, Record};

impl Record {
    /// Its boundary and its configured policies after the plan, in a form that is the same for all spellings. A
    /// sensitive policy is left out, since even a digest of it could confirm a guess.
    fn outcome(&self) -> Vec<String> {
        let configured = self.listings(Moment::After).iter().filter(|listing| !listing.is_mirror);
        let members = configured.flat_map(|listing| listing.members.iter().flatten());
        let documents = members.filter_map(|(_, document)| document.as_ref()).filter(|one| !one.is_sensitive.get());
        let policies = documents.filter_map(|one| Some(fingerprint(&one.read().ok()?.policy, Service::Resource)));
        let boundary = self.at(Moment::After).and_then(|facts| facts.declared.as_ref()?.boundary.clone());
        policies.chain(boundary).collect()
    }
}

impl Inventory {
    /// For each of `addresses`, what the plan leaves in that resource.
    pub fn outcomes(&self, addresses: &BTreeSet<&str>) -> BTreeMap<String, Vec<String>> {
        let changed = self.records.iter().filter(|one| one.fate != Fate::Kept && addresses.contains(&*one.address));
        changed.map(|record| (record.address.to_string(), record.outcome())).collect()
    }
}
