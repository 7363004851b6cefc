//! Evaluates references, and the attributes, indexes and splats that follow them.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator as Step};

use super::Evaluator;
use super::expression::as_member;
use super::planned::{BlockId, Key, ModuleId};
use super::scope::{MAY_FAIL, Scope};
use crate::evaluate::data::{Arrangement, DataType, Datum, Form, SequenceKind, Text};
use crate::evaluate::outcome::{Outcome, invalid, unknown};

type Steps<'a> = &'a [Decorated<Step>];

fn name_at(steps: Steps<'_>, at: usize) -> Option<&str> {
    match steps.get(at)?.value() {
        Step::GetAttr(name) => Some(name.as_str()),
        Step::Index(Expression::String(name)) => Some(name.as_str()),
        _ => None,
    }
}

pub(super) fn is_splat(step: &Step) -> bool {
    matches!(step, Step::AttrSplat(_) | Step::FullSplat(_))
}

/// Whether an untyped sequence may be a set, which has no index. A sequence of blocks is taken to be a list.
fn may_be_set(datum: &Datum) -> bool {
    let is_plain = |item: &Datum| item.as_mapping().is_err();
    datum.as_sequence().is_ok_and(|own| matches!(own.kind, SequenceKind::Untyped) && own.items.iter().any(is_plain))
}

fn select(from: &Datum, key: &Datum) -> Outcome<Datum> {
    let found = match from.known()? {
        Form::Mapping(mapping) => mapping.get(&key.text()?)?,
        Form::Sequence(sequence) if !sequence.is_set() => {
            let at = usize::try_from(key.number()?.whole()?).unwrap_or(usize::MAX);
            if at < sequence.items.len() { sequence.in_order()?.get(at) } else { None }
        }
        _ => None,
    };
    found.map_or_else(|| invalid("there is no such attribute, key or index"), |found| Ok(found.clone()))
}

impl Evaluator<'_> {
    pub(super) fn traverse(&mut self, scope: Scope<'_>, start: &Expression, steps: Steps<'_>) -> Outcome<Datum> {
        let (value, rest) = match (start.as_variable(), scope.module) {
            (None, _) => (self.expression(scope, start)?, steps),
            (Some(name), module) => match (scope.variable(name), module) {
                (Some(bound), _) => (bound.clone(), steps),
                (None, Some(module)) => self.reference(scope, module, name, steps)?,
                (None, None) => return invalid("the template has no such variable"),
            },
        };
        self.follow(scope, value, rest)
    }

    /// The value that a reference starts with, and the steps that are left.
    fn reference<'s>(
        &mut self,
        scope: Scope<'_>,
        module: ModuleId,
        root: &str,
        steps: Steps<'s>,
    ) -> Outcome<(Datum, Steps<'s>)> {
        let Some(name) = name_at(steps, 0) else { return invalid("this is no reference") };
        let text = |text: &str| Text::plain(text).map(Datum::from);
        let value = match (root, name, scope.instance) {
            ("var", ..) => self.variable(module, name)?,
            ("local", ..) => self.local(module, name)?,
            ("count", "index", Some((_, Key::Index(index)))) => (*index).into(),
            ("each", "key", Some((_, Key::Name(key)))) => text(key)?,
            ("each", "value", Some((block, Key::Name(key)))) => self.each_value(block, key)?,
            ("path", "root", _) => text(".")?,
            ("path", "module", _) => text(&self.module(module)?.folder)?,
            ("terraform" | "tofu", "workspace", _) if self.source.workspace.is_some() => {
                text(self.source.workspace.as_deref().unwrap_or_default())?
            }
            ("count" | "each" | "path" | "terraform" | "tofu" | "self" | "ephemeral", ..) => {
                return unknown(&format!("a plan does not hold {root}.{name}"));
            }
            ("data" | "resource", ..) => {
                let address = format!(
                    "{}{name}.{}",
                    if root == "data" { "data." } else { "" },
                    name_at(steps, 1).unwrap_or_default()
                );
                return self.within_block(scope, &(module, address.into()), steps.get(2..).unwrap_or_default());
            }
            _ => return self.within_block(scope, &(module, format!("{root}.{name}").into()), &steps[1..]),
        };
        Ok((value, &steps[1..]))
    }

    /// Follows a reference into a resource or a module call. Where the steps name one attribute or output, only that is
    /// evaluated: a module's other outputs could depend on the very value that is being asked for.
    fn within_block<'s>(&mut self, scope: Scope<'_>, block: &BlockId, steps: Steps<'s>) -> Outcome<(Datum, Steps<'s>)> {
        let is_repeated = self.is_repeated(block)?;
        let (chosen, rest) = match steps.split_first() {
            _ if !is_repeated => (None, steps),
            Some((step, rest)) if !is_splat(step) => (Some(self.key(scope, step)?), rest),
            _ => return Ok((self.all_instances(block)?, steps)),
        };
        let Some(key) = self.instance_key(block, chosen.as_ref())? else { return Ok((Datum::null(), rest)) };
        let (value, rest) = match name_at(rest, 0) {
            Some(name) => (self.part_of_instance(block, key, name)?, &rest[1..]),
            None => (self.whole_instance(block, key)?, rest),
        };
        Ok((self.marked(value, chosen.is_some_and(|key| key.is_marked))?, rest))
    }

    fn key(&mut self, scope: Scope<'_>, step: &Step) -> Outcome<Datum> {
        match step {
            Step::GetAttr(name) => Ok(Text::plain(name.as_str())?.into()),
            Step::LegacyIndex(index) => Ok(usize::try_from(*index.value()).unwrap_or(usize::MAX).into()),
            Step::Index(key) => self.expression(scope, key),
            Step::AttrSplat(_) | Step::FullSplat(_) => invalid("a splat is no key"),
        }
    }

    fn follow(&mut self, scope: Scope<'_>, mut value: Datum, mut steps: Steps<'_>) -> Outcome<Datum> {
        while let Some((step, mut rest)) = steps.split_first() {
            self.budget.spend(1)?;
            let reach = match step.value() {
                Step::FullSplat(_) => Some(rest.len()),
                Step::AttrSplat(_) => Some(
                    rest.iter()
                        .take_while(|one| matches!(one.value(), Step::GetAttr(_) | Step::LegacyIndex(_)))
                        .count(),
                ),
                _ => None,
            };
            value = match reach {
                Some(reach) => self.splat(scope, &value, rest.split_off(..reach).unwrap_or_default())?,
                None if scope.is_trying && may_be_set(&value) => return unknown(MAY_FAIL),
                None => {
                    let key = self.key(scope, step)?;
                    self.marked(select(&value, &key)?, key.is_marked)?
                }
            };
            steps = rest;
        }
        Ok(value)
    }

    fn splat(&mut self, scope: Scope<'_>, source: &Datum, steps: Steps<'_>) -> Outcome<Datum> {
        let (items, kind, arrangement) = match source.known()? {
            Form::Null(DataType::List(_) | DataType::Set(_) | DataType::Tuple(_)) => {
                return invalid("the list is null");
            }
            Form::Null(DataType::Unsure) if scope.is_trying => {
                return unknown("the plan does not give this null's type");
            }
            Form::Null(_) => (&[][..], &SequenceKind::Tuple, Arrangement::Exact),
            Form::Sequence(sequence) => (&sequence.items[..], &sequence.kind, sequence.arrangement),
            _ => {
                source.is_null()?;
                (std::slice::from_ref(source), &SequenceKind::Tuple, Arrangement::Exact)
            }
        };
        self.budget.spend(items.len())?;
        let items = items
            .iter()
            .map(|item| as_member(scope, self.follow(scope, item.clone(), steps)))
            .collect::<Outcome<Vec<_>>>()?;
        let kind = match (kind, items.first()) {
            (SequenceKind::Tuple, _) => SequenceKind::Tuple,
            (SequenceKind::List(member) | SequenceKind::Set(member), _) if steps.is_empty() => {
                SequenceKind::List(member.clone())
            }
            (SequenceKind::List(_) | SequenceKind::Set(_), Some(first)) => SequenceKind::List(first.data_type()),
            // The CLI checks the steps against the members' type even if the collection is empty.
            (_, None) if scope.is_trying && !steps.is_empty() => return unknown(MAY_FAIL),
            _ => SequenceKind::List(DataType::Unsure),
        };
        self.marked(Datum::sequence(kind, items, arrangement)?, source.is_marked)
    }
}
