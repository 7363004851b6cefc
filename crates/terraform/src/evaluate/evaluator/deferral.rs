//! Finds the changes that a value waits for, which a review reports as "deferred by".
//!
//! The CLI reads a data source during the apply if a resource changes that it names directly, or that it or a module
//! around it has in `depends_on`. Other causes turn up as its arguments are evaluated.

use std::collections::BTreeSet;

use super::Evaluator;
use super::memory::CacheKey;
use super::planned::{BlockId, InstanceId, ModuleId};
use crate::evaluate::data::Datum;
use crate::evaluate::outcome::Outcome;

impl Evaluator<'_> {
    /// Notes why an unknown attribute of this instance has to wait: the resource itself, or what defers the data
    /// source.
    pub(super) fn note_deferral(&mut self, id: InstanceId) -> Outcome<()> {
        let instance = self.planned.instance(id);
        if instance.is_data() {
            return self.note_dependencies(&instance.block.clone());
        }
        self.memory.note_cause(instance.address.into());
        Ok(())
    }

    fn note_dependencies(&mut self, block: &BlockId) -> Outcome<()> {
        let work = |this: &mut Self| {
            let (mut named, mut listed) = (BTreeSet::new(), BTreeSet::new());
            this.with_block(block, |_, body| {
                body.arguments.get("depends_on").iter().for_each(|list| list.references(&mut listed));
                if block.1.starts_with("data.") {
                    body.references(&mut named);
                }
                Ok(())
            })?;
            named.retain(|reference| !reference.starts_with("module.") && !reference.starts_with("data."));
            named.union(&listed).try_for_each(|reference| this.note_if_changing(block.0, reference))?;
            if let Some((call, _)) = this.planned.module(block.0).call.clone() {
                this.note_dependencies(&call)?;
            }
            Ok(Datum::null())
        };
        self.remembered(CacheKey::Deferral(block.clone()), work).map(drop)
    }

    fn note_if_changing(&mut self, module: ModuleId, reference: &str) -> Outcome<()> {
        if reference.starts_with("data.") {
            return self.note_dependencies(&(module, reference.into()));
        }
        let block = (module, Vec::from_iter(reference.split('.').take(2)).join(".").into());
        if self.planned.is_changing(&block) {
            self.memory.note_cause(self.planned.address_of(&block).into());
        }
        Ok(())
    }
}
