//! The default statement of a KMS key whose statements have resources of their own.
//!
//! No resource lists that statement. A new key gets it from KMS, and an existing key must have it for as long as no
//! other statement lets anyone change its policy.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use steadyiam_catalog::{DEFAULT_KEY_SID, ObjectId, Relation, Statements, default_key_statement, kinds};
use steadyiam_policy::Service;

use super::holdings::Holding;
use super::{Fate, Holdings, Inventory, Moment, account_in};
use crate::document::Document;

/// A key that has a statement resource.
pub(super) struct Key {
    /// The index of one such resource, which a finding names as the default statement's cause.
    record: usize,
    /// The plan changes or removes one of the key's statements.
    is_changed: bool,
    /// The plan creates the key.
    is_new: bool,
    /// The key has the default statement before the plan.
    had_default: bool,
}

pub(super) type Keys = BTreeMap<ObjectId, Key>;

/// The policy texts that `holdings` has for each KMS key.
struct KeyDocuments<'h>(BTreeMap<ObjectId, Vec<&'h Document>>);

impl<'h> KeyDocuments<'h> {
    fn of(holdings: &'h Holdings) -> Self {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (grant, holding) in holdings.iter().filter(|(grant, _)| grant.link.subject().kind == kinds::KEY) {
            let key = ObjectId { entity: grant.link.subject().clone(), scope: grant.scope.clone() };
            all.entry(key).or_default().extend(holding.document.as_deref());
        }
        Self(all)
    }

    /// Whether the key's statements certainly let nobody change its policy. False if one cannot be read.
    fn is_locked_out(&self, key: &ObjectId) -> bool {
        let mut all = Statements::default();
        for document in self.0.get(key).into_iter().flatten() {
            let Some(statements) = Statements::parse(&document.text) else { return false };
            all.list.extend(statements.list);
        }
        all.locks_key_out()
    }
}

impl Inventory {
    /// `before` has the grants that the resources list before the plan.
    pub(super) fn keys_with_statements(&self, before: &Holdings) -> Keys {
        let (mut keys, mut created) = (Keys::new(), BTreeSet::new());
        for (index, record) in self.records.iter().enumerate() {
            let declared = record.at(Moment::After).and_then(|facts| facts.declared.as_ref());
            let new_key = declared.filter(|one| record.fate == Fate::Created && one.id.entity.kind == kinds::KEY);
            created.extend(new_key.map(|one| &one.id));
            let [old, new] = [Moment::Before, Moment::After].map(|moment| record.listings(moment));
            for listing in old.iter().chain(new).filter(|one| one.set.relation == Relation::Statements(kinds::KEY)) {
                let first = Key { record: index, is_changed: false, is_new: false, had_default: false };
                let key = keys.entry(listing.set.owner_id()).or_insert(first);
                if !old.is_empty() && record.fate != Fate::Kept {
                    (key.record, key.is_changed) = (index, true);
                }
            }
        }
        let documents = KeyDocuments::of(before);
        for (id, key) in &mut keys {
            key.is_new = created.contains(id);
            key.had_default = !key.is_new && !before.contains_key(&id.document()) && documents.is_locked_out(id);
        }
        keys
    }

    /// Adds the default statement to each of `keys` that has it at `moment`.
    pub(super) fn add_default_statements(&self, holdings: &mut Holdings, moment: Moment, mut keys: Keys) {
        let documents = KeyDocuments::of(holdings);
        let gets_default = |id: &ObjectId, key: &Key| {
            (key.is_new && !holdings.contains_key(&id.document())) || (key.is_changed && documents.is_locked_out(id))
        };
        keys.retain(|id, key| key.had_default || (moment == Moment::After && gets_default(id, key)));
        for (id, key) in keys {
            let record = &self.records[key.record];
            let owner = Some(account_in(&id.scope.home)).filter(|id| !id.is_empty()).unwrap_or(record.account());
            let policy = json!({"Statement": [default_key_statement(Some(DEFAULT_KEY_SID), owner)]});
            let document = Some(self.pool.document(&policy.to_string(), Service::Kms));
            let statements = Relation::Statements(kinds::KEY).of(id.entity.name.as_str(), id.scope.clone());
            let holding =
                Holding { document, origins: vec![record.origin("policy")], record: key.record, is_mirror: true };
            holdings.entry(statements.grant(DEFAULT_KEY_SID)).or_insert(holding);
        }
    }
}
