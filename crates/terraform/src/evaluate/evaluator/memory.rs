//! Caches each named value, such as a local or an attribute, with the changes that it waits for.

use std::collections::HashMap;
use std::rc::Rc;

use super::Evaluator;
use super::planned::{BlockId, InstanceId, ModuleId};
use crate::evaluate::data::Datum;
use crate::evaluate::outcome::{Gap, Outcome, Stop};

/// The most changes that are remembered for one value. A report names only a few.
const MOST_CAUSES: usize = 8;

/// The key of a cached value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum CacheKey {
    Variable(ModuleId, Rc<str>),
    Local(ModuleId, Rc<str>),
    Output(ModuleId, Rc<str>),
    /// A block's `count` or `for_each`.
    Repetition(BlockId),
    Attribute(InstanceId, Rc<str>),
    /// All the attributes of a resource instance.
    Instance(InstanceId),
    /// All the outputs of a module instance.
    Module(ModuleId),
    /// All the instances of a block.
    Block(BlockId),
    /// The changes that defer a block's read. This entry has no value of its own.
    Deferral(BlockId),
}

#[derive(Default)]
pub(super) struct Memory {
    values: HashMap<CacheKey, (Outcome<Datum>, Vec<Rc<str>>)>,
    /// The changes that the value which is being evaluated waits for.
    causes: Vec<Rc<str>>,
}

impl Memory {
    pub(super) fn note_cause(&mut self, cause: Rc<str>) {
        if self.causes.len() < MOST_CAUSES && !self.causes.contains(&cause) {
            self.causes.push(cause);
        }
    }

    pub(super) fn causes_so_far(&self) -> usize {
        self.causes.len()
    }

    pub(super) fn forget_causes_since(&mut self, earlier: usize) {
        self.causes.truncate(earlier);
    }

    pub(super) fn take_causes(&mut self) -> Vec<String> {
        let mut causes = Vec::from_iter(self.causes.drain(..).map(|cause| cause.to_string()));
        causes.sort();
        causes
    }
}

impl Evaluator<'_> {
    /// The cached value of `name`, or else the result of `work`. It fails only at a limit. Any other failure becomes an
    /// unknown value, since a `try` around a reference does not catch an error in what it refers to.
    pub(super) fn remembered(
        &mut self,
        name: CacheKey,
        work: impl FnOnce(&mut Self) -> Outcome<Datum>,
    ) -> Outcome<Datum> {
        self.recalled(&name).unwrap_or_else(|| self.work_out(name, work))
    }

    pub(super) fn recalled(&mut self, name: &CacheKey) -> Option<Outcome<Datum>> {
        let (value, causes) = self.memory.values.get(name)?.clone();
        causes.into_iter().for_each(|cause| self.memory.note_cause(cause));
        Some(value)
    }

    fn work_out(&mut self, name: CacheKey, work: impl FnOnce(&mut Self) -> Outcome<Datum>) -> Outcome<Datum> {
        self.budget.descend()?;
        let began = self.budget.spent();
        self.memory.values.insert(name.clone(), (Ok(Gap::new("it refers to itself").into()), Vec::new()));
        let outer = std::mem::take(&mut self.memory.causes);
        let value = work(self).or_else(|stop| match stop {
            Stop::Spent(_) => Err(stop),
            other => Ok(other.into_gap().into()),
        });
        self.budget.ascend();
        let causes = std::mem::replace(&mut self.memory.causes, outer);
        causes.iter().for_each(|cause| self.memory.note_cause(cause.clone()));
        // A value that hit the limit mostly through other values' work is forgotten, so that it can be tried again.
        if value.is_ok() || self.budget.was_drained_since(began) {
            self.memory.values.insert(name, (value.clone(), causes));
        } else {
            self.memory.values.remove(&name);
        }
        value
    }
}
