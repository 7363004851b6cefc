//! The evaluator's questions to a provider, such as what it will compute, and what the provider can ask back.

use std::rc::Rc;

use super::Evaluator;
use super::planned::{InstanceId, ROOT};
use super::scope::Scope;
use crate::Value;
use crate::evaluate::data::Datum;
use crate::evaluate::outcome::Outcome;
use crate::evaluate::symbols::Emptiness;

pub trait Providers {
    /// Whether `name`, at any depth in a resource of this type, is a nested block. It matters only where such blocks
    /// are asked for.
    fn is_block(&self, type_name: &str, name: &str) -> bool;

    /// Whether the argument is the object's name. If so, a symbol stands in for it when it cannot be evaluated.
    fn is_name(&self, type_name: &str, argument: &str) -> bool;

    /// The value of an attribute that the plan lacks and no argument gives. `None` leaves it unknown.
    fn computed(&self, instance: &mut Instance<'_, '_>, attribute: &str) -> Outcome<Option<Datum>>;

    /// What an attribute holds after a create. A provider on the older SDK can store another value than it planned.
    fn once_created(&self, type_name: &str, attribute: &str, planned: Datum) -> Outcome<Datum>;

    /// Calls a provider's function, with a string for each leaf of its arguments. Unless `are_exact`, the arguments
    /// have symbols, or lists whose order is not known.
    fn call(&self, provider: &str, function: &str, arguments: &[Value], are_exact: bool) -> Option<Value>;
}

/// A resource or data source whose attribute is asked for.
pub struct Instance<'e, 'p> {
    evaluator: &'e mut Evaluator<'p>,
    id: InstanceId,
    pub address: &'p str,
    pub type_name: &'p str,
    pub is_data: bool,
}

impl<'e, 'p> Instance<'e, 'p> {
    pub(super) fn new(evaluator: &'e mut Evaluator<'p>, id: InstanceId) -> Self {
        let instance = evaluator.planned.instance(id);
        Self { address: instance.address, type_name: instance.type_name, is_data: instance.is_data(), evaluator, id }
    }

    pub fn attribute(&mut self, name: &str) -> Outcome<Datum> {
        self.evaluator.attribute(self.id, name)
    }

    /// What the provider will be given for an argument or a list of blocks. Null if it is not set.
    pub fn given(&mut self, name: &str) -> Outcome<Datum> {
        self.evaluator.configured_beside_plan(self.id, name)
    }

    /// The symbol for the attribute at `path`. `shape` is its form, with `{?}` for what is not known.
    pub fn symbol(&mut self, path: &str, shape: &str, emptiness: Emptiness) -> Outcome<Datum> {
        Datum::string(&self.evaluator.symbols.symbol(format!("{}.{path}", self.address), shape, emptiness)?.to_string())
    }

    /// Like [`Self::symbol`], for an ARN. `outline` has its known text and all its colons, with `{?}` for the rest.
    pub fn arn(&mut self, path: &str, shape: &str, outline: Option<String>) -> Outcome<Datum> {
        Datum::string(&self.evaluator.symbols.arn(format!("{}.{path}", self.address), shape, outline)?.to_string())
    }

    /// Whether the provider block that a plan calls `key` has one instance. False if it has `for_each`, as OpenTofu
    /// allows, or cannot be read.
    pub fn has_single_provider(&mut self, key: &str) -> bool {
        let (module, name) = key.rsplit_once(':').unwrap_or(("", key));
        let module = self.evaluator.module_at(&Rc::from(module));
        module.is_ok_and(|module| {
            module.require_whole().is_ok()
                && !module.blocks.get(&format!("provider.{name}")).is_some_and(|block| block.sets("for_each"))
        })
    }

    /// An argument or the nested blocks of the provider block `key`. Null if it is not set, or the block is not in the
    /// root module.
    pub fn provider_argument(&mut self, key: &str, name: &str) -> Outcome<Datum> {
        let root = self.evaluator.module(ROOT)?;
        let block = root.blocks.get(&format!("provider.{key}"));
        block.map_or(Ok(Datum::null()), |block| self.evaluator.setting(Scope::of_module(ROOT), block, name))
    }
}
