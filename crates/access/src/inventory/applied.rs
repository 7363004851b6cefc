//! Another stack's plan, taken as if it had been applied.

use std::rc::Rc;

use super::{Fate, Inventory, Moment};

impl Inventory {
    /// Runs `add`, and freezes the resources that it adds at their planned values. They are then the same at every
    /// moment, and do not count as changes of the plan under review.
    pub fn add_as_applied<T>(&mut self, add: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = std::mem::take(&mut self.records);
        self.existing.take();
        let result = add(self);
        let holdings = self.holdings(Moment::After);
        for record in &mut self.records {
            let mut facts = record.at(Moment::After).cloned();
            for members in
                facts.iter_mut().flat_map(|facts| &mut facts.listings).filter_map(|listing| listing.members.as_mut())
            {
                members.retain_mut(|(grant, document)| {
                    holdings.get(grant).map(|now| document.clone_from(&now.document)).is_some()
                });
            }
            let facts = facts.map(Rc::new);
            (record.facts, record.fate, record.has_drifted) =
                ([facts.clone(), facts.clone(), facts], Fate::Kept, false);
        }
        self.records.splice(0..0, earlier);
        result
    }
}
