//! Evaluating expressions in the modules of one plan.

mod blocks;
mod calls;
mod constraints;
mod deferral;
mod expression;
mod files;
mod loops;
mod memory;
mod modules;
mod operators;
mod planned;
mod providers;
mod repetition;
mod resources;
mod scope;
mod symbolic;
mod template;
#[cfg(test)]
mod tests;
mod traversal;

use std::collections::HashMap;
use std::rc::Rc;

use super::data::{Datum, to_json};
use super::limits::Budget;
use super::outcome::{Gap, Outcome, Place, Stop, unknown};
use super::source::{Body, Module};
use super::symbols::Symbols;
use crate::configuration::Configuration;
use crate::plan::Plan;
pub use calls::function_names;
pub use files::Files;
use files::OpenFile;
use memory::Memory;
use planned::{Planned, ROOT};
pub use providers::{Instance, Providers};

const ABSENT: &str = "the plan does not have this resource";

/// What evaluating needs beside a plan's JSON.
pub struct Source {
    pub configuration: Configuration,
    pub workspace: Option<String>,
    pub files: Box<dyn Files>,
    /// Whether the saved plan has an entry that the CLI did not write.
    pub has_note: bool,
}

pub struct Evaluator<'p> {
    plan: &'p Plan,
    source: &'p Source,
    providers: &'p dyn Providers,
    planned: Planned<'p>,
    /// The path and text of each module's files, by the module's address without keys.
    texts: HashMap<&'p str, Vec<(&'p str, &'p str)>>,
    parsed: HashMap<Rc<str>, Result<Rc<Module>, Gap>>,
    opened: HashMap<String, Option<Rc<OpenFile>>>,
    memory: Memory,
    /// A second cache, of values as the plan knew them. It is swapped with `memory` to evaluate a file's path, and is
    /// `None` meanwhile, which stops unknown attributes from being worked out.
    memory_of_plan: Option<Memory>,
    symbols: Symbols,
    budget: Budget,
}

/// An argument as the apply will see it.
pub struct Evaluated {
    /// Null if the argument is not set. Nested blocks are a list of objects. Parts of the value can be unknown.
    pub value: Result<Datum, Gap>,
    /// Where the argument is written.
    pub place: Option<Place>,
    /// Some of the changing resources and modules that the value waits for.
    pub deferred_by: Vec<String>,
}

impl<'p> Evaluator<'p> {
    /// The evaluator must run on a thread with [`super::STACK_BYTES`] of stack.
    pub fn new(plan: &'p Plan, source: &'p Source, providers: &'p dyn Providers) -> Self {
        let mut texts: HashMap<_, Vec<_>> = HashMap::new();
        for (module, path, text) in source.configuration.files() {
            texts.entry(module).or_default().push((path, text));
        }
        Self {
            plan,
            source,
            providers,
            planned: Planned::of(plan),
            texts,
            parsed: HashMap::new(),
            opened: HashMap::new(),
            memory: Memory::default(),
            memory_of_plan: Some(Memory::default()),
            symbols: Symbols::default(),
            budget: Budget::for_plan(plan.resource_changes.len()),
        }
    }

    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// An argument, or the blocks of one type, of the resource instance at `address`.
    pub fn evaluate_argument(&mut self, address: &str, name: &str) -> Evaluated {
        self.budget.begin_question();
        let id = self.planned.at(address);
        let value = id.map_or_else(|| unknown(ABSENT), |id| self.configured(id, name));
        let place = id.and_then(|id| self.place_of(id, name));
        let located = |stop: Stop| Gap { place: stop.clone().into_gap().place.or(place.clone()), ..stop.into_gap() };
        Evaluated { value: value.map_err(located), place, deferred_by: self.memory.take_causes() }
    }

    /// An attribute of the resource instance at `address`, as a reference to it would see it.
    pub fn attribute_at(&mut self, address: &str, name: &str) -> Outcome<Datum> {
        self.budget.begin_question();
        let value = self.planned.at(address).map_or_else(|| unknown(ABSENT), |id| self.attribute(id, name));
        self.memory.take_causes();
        value
    }

    /// Where an argument of the resource instance at `address` is written, or else where its block begins.
    pub fn place_at(&mut self, address: &str, name: &str) -> Option<Place> {
        self.budget.begin_question();
        let id = self.planned.at(address)?;
        let block = self.planned.instance(id).block.clone();
        let start = |_: &mut Self, body: &Body| Ok(body.start.clone().or_else(|| body.first_place()));
        self.place_of(id, name).or_else(|| self.with_block(&block, start).ok()?)
    }

    /// What `jsonencode` makes of a local of the root module.
    pub fn local_as_json(&mut self, name: &str) -> Outcome<super::Text> {
        self.budget.begin_question();
        to_json(&self.local(ROOT, name)?)
    }
}
