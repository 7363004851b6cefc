//! The instances of a resource or a module call: `count`, `for_each`, and OpenTofu's `enabled`.

use std::collections::BTreeMap;

use super::Evaluator;
use super::memory::CacheKey;
use super::planned::{BlockId, InstanceId, Key};
use super::scope::Scope;
use crate::evaluate::data::{Datum, Form, Text};
use crate::evaluate::outcome::{Outcome, Stop, invalid, unknown};
use crate::evaluate::source::{Body, Written};

fn is_call(block: &BlockId) -> bool {
    block.1.starts_with("module.")
}

impl Evaluator<'_> {
    pub(super) fn is_repeated(&mut self, block: &BlockId) -> Outcome<bool> {
        self.with_block(block, |_, body| Ok(body.sets("count") || body.sets("for_each")))
    }

    /// A number for `count`, an object for `for_each`, and otherwise whether the one instance is enabled.
    fn repetition(&mut self, block: &BlockId) -> Outcome<Datum> {
        self.remembered(CacheKey::Repetition(block.clone()), |this| {
            this.with_block(block, |this, body| match this.written_repetition(block, body) {
                Err(Stop::Unknown(gap)) if !is_call(block) => this.planned_repetition(block, body, gap.into()),
                other => other,
            })
        })
    }

    fn written_repetition(&mut self, block: &BlockId, body: &Body) -> Outcome<Datum> {
        let scope = Scope::of_module(block.0);
        if let Some(count) = body.arguments.get("count") {
            return Ok(self.argument(scope, count)?.number()?.into());
        }
        let Some(each) = body.arguments.get("for_each") else {
            let enabled = body.block("lifecycle").and_then(|lifecycle| lifecycle.arguments.get("enabled"));
            return enabled.map_or(Ok(true), |enabled| self.argument(scope, enabled)?.flag()).map(Datum::from);
        };
        let each = self.argument(scope, each)?;
        let Form::Sequence(set) = each.known()? else { return Ok(each) };
        self.budget.spend_bytes(each.bytes())?;
        Datum::object(
            set.items
                .iter()
                .map(|item| Ok((item.text()?.known()?.to_owned(), item.clone())))
                .collect::<Outcome<_>>()?,
        )
    }

    /// The repetition as the plan's instances show it, for when its expression cannot be evaluated. `value` stands for
    /// the value of each key.
    fn planned_repetition(&mut self, block: &BlockId, body: &Body, value: Datum) -> Outcome<Datum> {
        let keys = Vec::from_iter(self.planned.instances_of(block).into_iter().flat_map(BTreeMap::keys));
        let Some(each) = body.arguments.get("for_each") else {
            return Ok(if body.sets("count") { keys.len().into() } else { (!keys.is_empty()).into() });
        };
        let is_set = |name: &str| ["toset", "fileset"].contains(&name);
        let is_set = matches!(&each.written, Written::Native(each) if each.as_func_call().is_some_and(|call| is_set(&call.name.name)));
        let names = keys.into_iter().filter_map(|key| if let Key::Name(name) = key { Some(name) } else { None });
        let entries =
            names.map(|name| Ok((name.to_string(), if is_set { Text::plain(name)?.into() } else { value.clone() })));
        Datum::object(entries.collect::<Outcome<_>>()?)
    }

    pub(super) fn each_value(&mut self, block: &BlockId, key: &str) -> Outcome<Datum> {
        let value = self.repetition(block)?.as_mapping()?.entries.get(key).cloned();
        value.map_or_else(|| unknown("its for_each does not have the key that the plan has"), Ok)
    }

    /// The repetition, for a caller that needs only its keys. The plan has those, so no deferral is noted for them.
    fn keys(&mut self, block: &BlockId) -> Outcome<Datum> {
        let causes = self.memory.causes_so_far();
        let repetition = self.repetition(block);
        self.memory.forget_causes_since(causes);
        repetition
    }

    /// The instance that `chosen` picks, or the only one. `None` if that is not enabled.
    pub(super) fn instance_key(&mut self, block: &BlockId, chosen: Option<&Datum>) -> Outcome<Option<Key>> {
        let repetition = self.keys(block)?;
        let key = match (chosen, repetition.known()?) {
            (None, _) => return Ok(repetition.flag()?.then_some(Key::None)),
            (Some(chosen), Form::Mapping(each)) => {
                let name = chosen.text()?;
                each.entries.contains_key(name.known()?).then(|| Key::Name(name.with_symbols().into()))
            }
            (Some(chosen), _) => {
                let (index, count) = (chosen.number()?.whole()?, repetition.number()?.whole()?);
                usize::try_from(index).ok().filter(|_| index < count).map(Key::Index)
            }
        };
        if key.is_some() { Ok(key) } else { invalid("there is no such instance") }
    }

    fn planned_instance(&self, block: &BlockId, key: &Key) -> Outcome<InstanceId> {
        let found = self.planned.instances_of(block).and_then(|all| all.get(key));
        found.map_or_else(
            || unknown(&format!("the plan does not have {}{key}", self.planned.address_of(block))),
            |id| Ok(*id),
        )
    }

    /// One output of a module instance, or one attribute of a resource instance.
    pub(super) fn part_of_instance(&mut self, block: &BlockId, key: Key, name: &str) -> Outcome<Datum> {
        if is_call(block) {
            let module = self.planned.child(block, key);
            self.output(module, name)
        } else {
            self.attribute(self.planned_instance(block, &key)?, name)
        }
    }

    pub(super) fn whole_instance(&mut self, block: &BlockId, key: Key) -> Outcome<Datum> {
        if is_call(block) {
            let module = self.planned.child(block, key);
            self.outputs(module)
        } else {
            self.attributes(self.planned_instance(block, &key)?)
        }
    }

    /// The tuple or object of all the instances of a block with `count` or `for_each`.
    pub(super) fn all_instances(&mut self, block: &BlockId) -> Outcome<Datum> {
        self.remembered(CacheKey::Block(block.clone()), |this| {
            let repetition = this.keys(block)?;
            if let Form::Mapping(each) = repetition.known()? {
                let instance =
                    |key: &String| Ok((key.clone(), this.whole_instance(block, Key::Name(key.as_str().into()))?));
                return Datum::object(each.entries.keys().map(instance).collect::<Outcome<_>>()?);
            }
            let count = usize::try_from(repetition.number()?.whole()?).unwrap_or_default();
            Datum::tuple((0..count).map(|index| this.whole_instance(block, Key::Index(index))).collect::<Outcome<_>>()?)
        })
    }
}
