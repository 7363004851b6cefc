//! A user's or a group's own resource does not list its policies, as a role's does. This finds those for which no other
//! source lists them all either.

use std::collections::BTreeSet;

use steadyiam_catalog::ObjectKind::{Group, MinioGroup, MinioUser, User};
use steadyiam_catalog::{GrantSet, ObjectId, Relation};

use super::{Fate, Inventory, Moment, Record};

impl Record {
    /// Only authorisation details have no address.
    fn is_from_details(&self) -> bool {
        self.address.is_empty()
    }
}

impl Inventory {
    /// The users and groups that exist before the plan and may hold more than is in view, each with its resource.
    pub(crate) fn partly_listed(&self) -> Vec<(&ObjectId, &Record)> {
        let mut complete = BTreeSet::<&GrantSet>::new();
        for record in &self.records {
            let listed = record.listings(Moment::After).iter().filter(|listing| listing.members.is_some());
            complete.extend(listed.filter(|one| one.is_whole() || record.is_from_details()).map(|one| &one.set));
        }
        let is_complete = |id: &ObjectId| {
            let mut held = Relation::all_of(id.entity.kind);
            held.retain(|relation| !matches!(relation, Relation::UsersOfGroup(..)));
            held.into_iter().all(|relation| complete.contains(&relation.of(id.entity.name.as_str(), id.scope.clone())))
        };
        let existing = self.records.iter().filter(|record| record.fate != Fate::Created);
        let declared = existing.filter_map(|record| Some((&record.at(Moment::After)?.declared.as_ref()?.id, record)));
        declared
            .filter(|(id, _)| [User, Group, MinioUser, MinioGroup].contains(&id.entity.kind) && !is_complete(id))
            .collect()
    }
}
