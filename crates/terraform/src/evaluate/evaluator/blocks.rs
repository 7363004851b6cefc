//! Evaluates the arguments and nested blocks of a resource instance, with its dynamic blocks expanded.

use std::collections::{BTreeMap, BTreeSet};

use super::Evaluator;
use super::expression::as_member;
use super::planned::InstanceId;
use super::resources::InPlan;
use super::scope::{Binding, Scope};
use crate::evaluate::data::{Arrangement, Datum, Form, SequenceKind};
use crate::evaluate::outcome::{Gap, Outcome, Place, Stop, unknown};
use crate::evaluate::source::{Body, Nested};

impl Evaluator<'_> {
    /// The value of an argument, or the list of the nested blocks of this name. Null if it is not written.
    pub(super) fn configured(&mut self, id: InstanceId, name: &str) -> Outcome<Datum> {
        let instance = self.planned.instance(id).clone();
        self.with_block(&instance.block, |this, body| {
            this.setting(Scope::of_instance(&instance.block, &instance.key), body, name)
        })
    }

    /// Like [`Self::configured`], but where the plan knows a part, the plan's value is used. Blocks of this name must
    /// be a list and not a set, since they are matched by position.
    pub(super) fn configured_beside_plan(&mut self, id: InstanceId, name: &str) -> Outcome<Datum> {
        self.in_plan(id, |this, whole| {
            let part = whole.part(name);
            let causes = this.memory.causes_so_far();
            let value = this.configured(id, name);
            if part.is_known() {
                // The plan has the value. It was evaluated only for its sensitive marks, which the plan loses on the
                // way through another document.
                this.memory.forget_causes_since(causes);
                return match value {
                    Err(spent @ Stop::Spent(_)) => Err(spent),
                    value => completed(&value.unwrap_or(Datum::null()), part),
                };
            }
            let value = value?;
            let value = match &value.form {
                Form::Sequence(own)
                    if own.in_order().is_ok() && part.known.as_array().map(Vec::len) == Some(own.items.len()) =>
                {
                    let items = own.items.iter().enumerate().map(|(at, item)| completed(item, part.part(at)));
                    Datum::tuple(items.collect::<Outcome<_>>()?)?.marked_if(value.is_marked)
                }
                _ => completed(&value, part)?,
            };
            this.budget.spend_bytes(value.bytes())?;
            Ok(value)
        })
    }

    pub(super) fn place_of(&mut self, id: InstanceId, name: &str) -> Option<Place> {
        let place = self.with_block(&self.planned.instance(id).block.clone(), |_, body| {
            let block = || body.blocks.iter().find(|block| block.name() == name)?.body.first_place();
            Ok(body.arguments.get(name).map(|argument| argument.place()).or_else(block))
        });
        place.ok()?
    }

    pub(super) fn setting(&mut self, scope: Scope<'_>, body: &Body, name: &str) -> Outcome<Datum> {
        if let Some(argument) = body.arguments.get(name) {
            return self.argument(scope, argument);
        }
        let (mut items, mut arrangement) = (Vec::new(), Arrangement::Exact);
        for block in body.blocks.iter().filter(|block| block.name() == name) {
            if block.kind == "dynamic" {
                arrangement = arrangement.max(self.dynamic(scope, block, &mut items)?);
            } else {
                items.push(self.body(scope, &block.body)?);
            }
        }
        if body.sets(name) { Datum::sequence(SequenceKind::Tuple, items, arrangement) } else { Ok(Datum::null()) }
    }

    fn body(&mut self, scope: Scope<'_>, body: &Body) -> Outcome<Datum> {
        self.budget.spend(1)?;
        let names =
            BTreeSet::from_iter(body.arguments.keys().map(String::as_str).chain(body.blocks.iter().map(Nested::name)));
        let entries =
            names.into_iter().map(|name| Ok((name.to_owned(), as_member(scope, self.setting(scope, body, name))?)));
        Datum::object(entries.collect::<Outcome<_>>()?)
    }

    fn dynamic(&mut self, scope: Scope<'_>, block: &Nested, items: &mut Vec<Datum>) -> Outcome<Arrangement> {
        let Some((each, content)) = block.body.arguments.get("for_each").zip(block.body.block("content")) else {
            return unknown("a dynamic block lacks its for_each or its content");
        };
        let collection = self.argument(scope, each)?;
        let entries = self.entries(&collection).map_err(|stop| stop.at(|| Some(each.place())))?;
        for [key, value] in entries.pairs {
            let iterator = Datum::object(BTreeMap::from([("key".to_owned(), key), ("value".to_owned(), value)]))?;
            let variables = [(block.body.word("iterator").unwrap_or(block.name()), iterator)];
            let item = self.body(
                Scope { bound: Some(&Binding { variables: &variables, outer: scope.bound }), ..scope },
                content,
            )?;
            items.push(self.marked(item, collection.is_marked)?);
        }
        Ok(entries.arrangement)
    }
}

fn completed(value: &Datum, part: InPlan<'_>) -> Outcome<Datum> {
    match &value.form {
        _ if part.is_known() => {
            Ok(part.datum(&Gap::new("it is known only after apply"))?.marked_if(value.is_sensitive()))
        }
        Form::Mapping(own) if part.known.is_object() => {
            let entries =
                own.entries.iter().map(|(name, member)| Ok((name.clone(), completed(member, part.part(name))?)));
            Datum::object(entries.collect::<Outcome<_>>()?)
        }
        _ => Ok(value.clone().marked_if(crate::plan::is_marked(part.marks))),
    }
}
