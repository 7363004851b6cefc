//! The attributes of a resource instance: from the plan, or else from its arguments, or else from what its provider is
//! known to do.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::Evaluator;
use super::memory::CacheKey;
use super::planned::{InstanceId, Values};
use super::providers::Instance;
use crate::evaluate::data::{Arrangement, Datum, JsonTypes, MappingKind, SequenceKind, from_json, loosened};
use crate::evaluate::outcome::{Gap, Outcome, Stop, invalid};
use crate::plan::is_marked;

/// Attributes that are rendered from all the others. Core drops the sensitive marks on the way, and we keep them.
const RENDERED: [&str; 2] = ["json", "minified_json"];

/// What the plan has of an instance, or of a part of one.
#[derive(Clone, Copy)]
pub(super) struct InPlan<'a> {
    pub(super) known: &'a Json,
    pub(super) unknown: &'a Json,
    pub(super) marks: &'a Json,
}

impl<'a> InPlan<'a> {
    pub(super) fn part(self, key: impl serde_json::value::Index) -> Self {
        // A mark of `true` covers all that is within.
        let within = |flags: &'a Json| if *flags == true { flags } else { &flags[&key] };
        Self { known: &self.known[&key], unknown: within(self.unknown), marks: within(self.marks) }
    }

    pub(super) fn is_known(self) -> bool {
        !is_marked(self.unknown)
    }

    pub(super) fn names(self) -> BTreeSet<&'a str> {
        [self.known, self.unknown]
            .into_iter()
            .filter_map(Json::as_object)
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect()
    }

    /// The planned value, with `gap` for each part that is not known.
    pub(super) fn datum(self, gap: &Gap) -> Outcome<Datum> {
        let datum = match self.known {
            _ if self.is_known() => from_json(self.known, JsonTypes::Stored)?,
            Json::Array(items) => {
                let items = (0..items.len()).map(|at| self.part(at).datum(gap));
                Datum::sequence(SequenceKind::Untyped, items.collect::<Outcome<_>>()?, Arrangement::Uncounted)?
            }
            Json::Object(_) => {
                let entries = self.names().into_iter().map(|name| Ok((name.to_owned(), self.part(name).datum(gap)?)));
                Datum::mapping(MappingKind::Untyped, entries.collect::<Outcome<_>>()?)?
            }
            _ => gap.clone().into(),
        };
        Ok(datum.marked_if(is_marked(self.marks)))
    }
}

impl Evaluator<'_> {
    /// Does `work` on what the plan has of an instance.
    pub(super) fn in_plan<T>(&mut self, id: InstanceId, work: impl FnOnce(&mut Self, InPlan<'_>) -> T) -> T {
        let (known, unknown, marks) = match self.planned.instance(id).values {
            Values::Planned(one) => {
                (Cow::Borrowed(one.change.known_after()), one.change.unknown_after(), one.change.marks_after())
            }
            Values::Stored(one) => (Cow::Owned(one.attributes()), &Json::Null, &one.sensitive_values),
        };
        work(self, InPlan { known: &known, unknown, marks })
    }

    pub(super) fn attributes(&mut self, id: InstanceId) -> Outcome<Datum> {
        self.remembered(CacheKey::Instance(id), |this| {
            this.in_plan(id, |this, whole| {
                let entries =
                    whole.names().into_iter().map(|name| Ok((name.to_owned(), this.attribute_in(id, whole, name)?)));
                Datum::object(entries.collect::<Outcome<BTreeMap<_, _>>>()?)
            })
        })
    }

    pub(super) fn attribute(&mut self, id: InstanceId, name: &str) -> Outcome<Datum> {
        self.recalled(&CacheKey::Attribute(id, name.into())).unwrap_or_else(|| {
            self.in_plan(id, |this, whole| match whole.known.get(name).or(whole.unknown.get(name)) {
                Some(_) => this.attribute_in(id, whole, name),
                None => invalid("there is no such attribute"),
            })
        })
    }

    fn attribute_in(&mut self, id: InstanceId, whole: InPlan<'_>, name: &str) -> Outcome<Datum> {
        self.remembered(CacheKey::Attribute(id, name.into()), |this| {
            let instance = this.planned.instance(id).clone();
            let part = whole.part(name);
            let gap = Gap::new(&format!("{}.{name} is known only after apply", instance.address));
            let value = if part.is_known() { part.datum(&gap)? } else { this.unknown_attribute(id, name, part, &gap)? };
            this.budget.spend_bytes(value.bytes())?;
            let is_new = matches!(instance.values, Values::Planned(one) if one.change.does("create"));
            let value = if is_new { this.providers.once_created(instance.type_name, name, value)? } else { value };
            Ok(value.marked_if(is_marked(if RENDERED.contains(&name) { whole.marks } else { part.marks })))
        })
    }

    fn unknown_attribute(&mut self, id: InstanceId, name: &str, part: InPlan<'_>, gap: &Gap) -> Outcome<Datum> {
        if self.memory_of_plan.is_none() {
            return part.datum(gap);
        }
        self.note_deferral(id)?;
        let instance = self.planned.instance(id).clone();
        let is_argument = self.with_block(&instance.block, |_, body| Ok(body.arguments.contains_key(name)))?;
        let given = if is_argument { self.configured(id, name) } else { Ok(Datum::null()) };
        match given.and_then(|given| Ok((!given.is_null()?).then_some(given))) {
            // The provider's schema converts the argument to a type that we do not know.
            Ok(Some(given)) => loosened(&given),
            Ok(None) if instance.type_name == "terraform_data" && name == "output" => self.configured(id, "input"),
            Ok(None) if *part.unknown == true => {
                let providers = self.providers;
                providers.computed(&mut Instance::new(self, id), name)?.map_or_else(|| part.datum(gap), Ok)
            }
            Ok(None) => part.datum(gap),
            Err(Stop::Unknown(_)) if self.providers.is_name(instance.type_name, name) => {
                Instance::new(self, id).symbol(name, "{?}", crate::evaluate::Emptiness::Never)
            }
            Err(stop) => Err(stop),
        }
    }
}
