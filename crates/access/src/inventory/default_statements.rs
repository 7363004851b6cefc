//! A key whose statements have resources of their own has the default statement for as long as no other lets anyone manage it.

use std::collections::BTreeMap;

use serde_json::json;
use steadyiam_catalog::{ObjectId, Relation, Statements, kinds};
use steadyiam_policy::Service;

use super::holdings::Holding;
use super::{Fate, Holdings, Inventory, Moment, Record, account_in};

const SID: &str = "Enable IAM User Permissions";

/// `None` if a document cannot be read.
fn in_view(holdings: &Holdings, key: &ObjectId) -> Option<Statements> {
    let mut all = Statements::default();
    for document in
        holdings.iter().filter(|(grant, _)| grant.involves(key)).filter_map(|(_, one)| one.document.as_ref())
    {
        all.list.extend(Statements::parse(&document.text)?.list);
    }
    Some(all)
}

fn is_locked_out(holdings: &Holdings, key: &ObjectId) -> bool {
    in_view(holdings, key).is_some_and(|all| all.locks_key_out())
}

impl Inventory {
    /// Each with the index of a resource that owns a statement of it, and whether the plan takes one away.
    fn keys_with_statements(&self) -> BTreeMap<ObjectId, (usize, bool)> {
        let mut keys = BTreeMap::new();
        for (index, record) in self.records.iter().enumerate() {
            let [before, after] = [Moment::Before, Moment::After].map(|moment| record.listings(moment));
            let is_of_key = |relation| relation == Relation::Statements(kinds::KEY);
            for listing in before.iter().chain(after).filter(|listing| is_of_key(listing.set.relation)) {
                let is_changed = !before.is_empty() && record.fate != Fate::Kept;
                let known = keys.entry(listing.set.owner_id()).or_insert((index, false));
                *known = if is_changed { (index, true) } else { *known };
            }
        }
        keys
    }

    /// `before` gives the holdings before the plan, as the sources have them.
    pub(super) fn add_default_statements(
        &self,
        holdings: &mut Holdings,
        moment: Moment,
        before: impl Fn() -> Holdings,
    ) {
        let keys = self.keys_with_statements();
        let before = if keys.is_empty() { return } else { before() };
        for (key, (index, is_changed)) in keys {
            let creates_it = |record: &Record| {
                record.fate == Fate::Created
                    && record
                        .at(Moment::After)
                        .and_then(|facts| facts.declared.as_ref())
                        .is_some_and(|one| one.id == key)
            };
            let is_new = self.records.iter().any(creates_it);
            let had_it = !before.contains_key(&key.document()) && !is_new && is_locked_out(&before, &key);
            let gets_it =
                (is_new && !holdings.contains_key(&key.document())) || (is_changed && is_locked_out(holdings, &key));
            if had_it || (moment == Moment::After && gets_it) {
                let record = &self.records[index];
                let owner = Some(account_in(&key.scope.home)).filter(|id| !id.is_empty()).unwrap_or(record.account());
                let statement = json!({"Sid": SID, "Effect": "Allow", "Principal": {"AWS": owner}, "Action": "kms:*", "Resource": "*"});
                let document = self.library.document(&json!({"Statement": [statement]}).to_string(), Service::Kms);
                let grant = Relation::Statements(kinds::KEY).of(key.entity.name.as_str(), key.scope.clone()).grant(SID);
                let holding = Holding {
                    document: Some(document),
                    origins: vec![record.origin("policy")],
                    record: index,
                    is_mirror: true,
                };
                holdings.entry(grant).or_insert(holding);
            }
        }
    }
}
