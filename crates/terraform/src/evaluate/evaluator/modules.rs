//! Evaluates a module's variables, locals and outputs.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Evaluator;
use super::constraints::or_default;
use super::expression::as_member;
use super::memory::CacheKey;
use super::planned::{BlockId, ModuleId};
use super::scope::Scope;
use crate::evaluate::data::{Datum, JsonTypes, from_json};
use crate::evaluate::outcome::{Gap, Outcome, Stop, invalid, unknown};
use crate::evaluate::source::{Body, Module, Written};

impl Evaluator<'_> {
    pub(super) fn module(&mut self, id: ModuleId) -> Outcome<Rc<Module>> {
        self.module_at(&self.planned.module(id).path.clone())
    }

    /// The parsed module at `path`, which is an address without keys.
    pub(super) fn module_at(&mut self, path: &Rc<str>) -> Outcome<Rc<Module>> {
        let parsed = self.parsed.entry(path.clone()).or_insert_with(|| {
            let files = self.texts.get(&**path).ok_or_else(|| Gap::new("the plan lacks the source of its module"))?;
            Module::parse(files, &|type_name, name| self.providers.is_block(type_name, name)).map(Rc::new)
        });
        parsed.clone().map_err(Stop::Unknown)
    }

    /// Does `work` on a block's body.
    pub(super) fn with_block<T>(
        &mut self,
        (module, address): &BlockId,
        work: impl FnOnce(&mut Self, &Body) -> Outcome<T>,
    ) -> Outcome<T> {
        match self.module(*module)?.blocks.get(&**address) {
            Some(body) => work(self, body),
            None => self.undeclared(*module, address),
        }
    }

    fn undeclared<T>(&mut self, module: ModuleId, address: &str) -> Outcome<T> {
        self.module(module)?.require_whole()?;
        unknown(&format!("the source does not declare {address}"))
    }

    pub(super) fn local(&mut self, module: ModuleId, name: &str) -> Outcome<Datum> {
        self.remembered(CacheKey::Local(module, name.into()), |this| {
            this.with_block(&(module, "local".into()), |this, locals| match locals.arguments.get(name) {
                Some(argument) => this.argument(Scope::of_module(module), argument),
                None => this.undeclared(module, &format!("local.{name}")),
            })
        })
    }

    pub(super) fn variable(&mut self, module: ModuleId, name: &str) -> Outcome<Datum> {
        self.remembered(CacheKey::Variable(module, name.into()), |this| {
            this.with_block(&(module, format!("var.{name}").into()), |this, declared| {
                this.declared_variable(module, name, declared)
            })
        })
    }

    fn declared_variable(&mut self, module: ModuleId, name: &str, declared: &Body) -> Outcome<Datum> {
        let scope = Scope::of_module(module);
        let is_set = |setting: &str| declared.sets(setting) && declared.word(setting) != Some("false");
        let default = declared.arguments.get("default").map(|default| match &default.written {
            Written::Json(literal) => from_json(literal, JsonTypes::Literal),
            Written::Native(_) => self.argument(scope, default),
        });
        let default = default.map(|default| as_member(scope, default)).transpose()?;
        let given = match self.planned.module(module).call.clone() {
            Some((call, key)) => self.with_block(&call, |this, body| {
                body.arguments.get(name).map(|given| this.argument(Scope::of_instance(&call, &key), given)).transpose()
            })?,
            None => match self.plan.variables.get(name).filter(|_| !is_set("ephemeral")) {
                Some(given) => Some(from_json(&given.value, JsonTypes::Literal)?),
                None => return unknown(&format!("the plan does not hold var.{name}")),
            },
        };
        let value = match (given, default) {
            (Some(given), default) if declared.word("nullable") == Some("false") => {
                or_default(&given, default.as_ref())
            }
            (Some(value), _) | (None, Some(value)) => value,
            (None, None) => return unknown(&format!("var.{name} has no value")),
        };
        let value = self.typed(scope, declared, value)?;
        self.marked(value, is_set("sensitive") || is_set("ephemeral"))
    }

    /// Converts `value` to the declaring block's `type`, if it has one.
    fn typed(&mut self, scope: Scope<'_>, declared: &Body, value: Datum) -> Outcome<Datum> {
        let Some(written) = declared.arguments.get("type") else { return Ok(value) };
        self.budget.spend_bytes(value.bytes())?;
        let typed = self.constraint(scope, written).and_then(|constraint| constraint.conform(&value));
        let typed = typed.map_err(|stop| stop.at(|| Some(written.place())))?;
        self.budget.spend_bytes(typed.bytes())?;
        Ok(typed)
    }

    pub(super) fn output(&mut self, module: ModuleId, name: &str) -> Outcome<Datum> {
        let block: BlockId = (module, format!("output.{name}").into());
        if !self.module(module)?.blocks.contains_key(&*block.1) {
            self.module(module)?.require_whole()?;
            return invalid("the module has no such output");
        }
        self.remembered(CacheKey::Output(module, name.into()), |this| {
            this.with_block(&block, |this, declared| {
                let Some(written) = declared.arguments.get("value") else { return unknown("the output has no value") };
                let value = this.argument(Scope::of_module(module), written)?;
                let value = this.typed(Scope::of_module(module), declared, value)?;
                this.marked(value, declared.sets("sensitive") && declared.word("sensitive") != Some("false"))
            })
        })
    }

    pub(super) fn outputs(&mut self, module: ModuleId) -> Outcome<Datum> {
        self.remembered(CacheKey::Module(module), |this| {
            let parsed = this.module(module)?;
            parsed.require_whole()?;
            let mut names = Vec::from_iter(parsed.blocks.keys().filter_map(|address| address.strip_prefix("output.")));
            names.sort_unstable();
            let outputs = names.into_iter().map(|name| Ok((name.to_owned(), this.output(module, name)?)));
            Datum::object(outputs.collect::<Outcome<BTreeMap<_, _>>>()?)
        })
    }
}
