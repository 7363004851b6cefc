//! A plan as one list of what it does to each resource, deferred data source and output. Pure.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use steadyiam_catalog::{TypeSpec, spec};
use steadyiam_terraform::plan::{Change, Plan, StoredResource, is_marked};
use steadyiam_terraform::{Object, Value};

/// The one attribute that an output is taken to have.
const OUTPUT_VALUE: &str = "value";
const NO_OP: &str = "no-op";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ItemKind {
    Resource,
    Data,
    Output,
}

pub(super) struct Item<'p> {
    pub(super) kind: ItemKind,
    pub(super) type_name: &'p str,
    /// The actions in order, which tells the two kinds of replacement apart.
    pub(super) actions: Vec<&'p str>,
    pub(super) moved_from: Option<&'p str>,
    pub(super) importing: Option<&'p Json>,
    pub(super) before: Option<Object>,
    pub(super) after: Option<Object>,
    /// The attributes that the CLI hides, in whole or in part.
    pub(super) sensitive: BTreeSet<String>,
    /// The blocks that the resource depends on. `None` unless the resource is in the state.
    pub(super) depends_on: Option<&'p [String]>,
    /// The resource's arguments in the configuration, without the dynamic blocks.
    expressions: Option<&'p Json>,
}

pub(super) struct Items<'p> {
    /// By address.
    pub(super) all: BTreeMap<String, Item<'p>>,
    /// The data sources that were read during the plan.
    pub(super) read: BTreeSet<&'p str>,
}

fn address_of(address: &str, deposed: Option<&str>) -> String {
    deposed.map_or_else(|| address.to_owned(), |key| format!("{address} (deposed {key})"))
}

fn names_in(object: Option<&Object>, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
    object
        .iter()
        .flat_map(|object| object.iter())
        .map(|(name, _)| name)
        .filter(|name| is_wanted(name))
        .map(str::to_owned)
        .collect()
}

fn has_references(expression: &Json) -> bool {
    match expression {
        Json::Array(blocks) => blocks.iter().any(has_references),
        Json::Object(members) if members.contains_key("constant_value") => false,
        Json::Object(members) => members.contains_key("references") || members.values().any(has_references),
        _ => false,
    }
}

impl<'p> Item<'p> {
    fn of_change(kind: ItemKind, type_name: &'p str, change: &'p Change) -> Self {
        let wrapped = |value: Value| Some(Object::from_iter([(OUTPUT_VALUE.to_owned(), value)]));
        let is_output = kind == ItemKind::Output;
        let before = if is_output { wrapped(change.value_before()) } else { change.before() };
        let after = if is_output { wrapped(change.value_after()) } else { change.after() };
        Self {
            kind,
            type_name,
            actions: change.actions.iter().map(String::as_str).collect(),
            moved_from: None,
            importing: change.importing.as_ref(),
            sensitive: names_in(after.as_ref().or(before.as_ref()), |name| {
                !is_output && change.is_sensitive(Some(name))
            }),
            before,
            after,
            depends_on: None,
            expressions: None,
        }
    }

    /// A resource that the plan only refreshes, as under `-refresh-only`, or leaves out, as under `-target`.
    fn of_stored(stored: &'p StoredResource<Json>) -> Self {
        let values = stored.values.clone().and_then(|values| Object::from_value(values.into()));
        Self {
            kind: ItemKind::Resource,
            type_name: &stored.type_name,
            actions: vec![NO_OP],
            moved_from: None,
            importing: None,
            sensitive: names_in(values.as_ref(), |name| is_marked(&stored.sensitive_values[name])),
            before: values.clone(),
            after: values,
            depends_on: None,
            expressions: None,
        }
    }

    pub(super) fn spec(&self) -> Option<&'static TypeSpec> {
        spec(self.type_name).filter(|_| self.kind == ItemKind::Resource)
    }

    pub(super) fn only(&self, action: &str) -> bool {
        self.actions == [action]
    }

    pub(super) fn is_idle(&self) -> bool {
        self.only(NO_OP)
    }

    pub(super) fn replaces(&self) -> bool {
        self.actions.len() > 1
    }

    pub(super) fn value_before(&self, attribute: &str) -> &Value {
        self.before.as_ref().map_or(&Value::Null, |object| object.value(attribute))
    }

    pub(super) fn value_after(&self, attribute: &str) -> &Value {
        self.after.as_ref().map_or(&Value::Null, |object| object.value(attribute))
    }

    pub(super) fn changes(&self, attribute: &str) -> bool {
        self.before.is_none() || self.value_before(attribute) != self.value_after(attribute)
    }

    /// Whether the attribute can get its value from another resource. If not, an unknown in it is the provider's doing.
    pub(super) fn can_refer(&self, attribute: &str) -> bool {
        let may_be_dynamic = || self.value_after(attribute).items().iter().any(|item| matches!(item, Value::Map(_)));
        self.kind == ItemKind::Output
            || self.expressions.is_some_and(|all| has_references(&all[attribute]) || may_be_dynamic())
    }

    /// Such as "import, update" or "delete, then create".
    pub(super) fn action_words(&self) -> String {
        let action = if self.is_idle() { "no change".to_owned() } else { self.actions.join(", then ") };
        let moved = self.moved_from.map(|from| format!("move from {from}, ")).unwrap_or_default();
        format!("{moved}{}{action}", if self.importing.is_some() { "import, " } else { "" })
    }
}

impl<'p> Items<'p> {
    pub(super) fn of(plan: &'p Plan<Json>) -> Self {
        let mut all = BTreeMap::new();
        for one in &plan.resource_changes {
            let kind = if one.mode == "data" { ItemKind::Data } else { ItemKind::Resource };
            let block = plan.configuration.as_ref().and_then(|configuration| configuration.block_of(&one.address));
            let item = Item {
                moved_from: one.previous_address.as_deref(),
                expressions: block.map(|block| &block.expressions),
                ..Item::of_change(kind, &one.type_name, &one.change)
            };
            all.insert(address_of(&one.address, one.deposed.as_deref()), item);
        }
        for (name, change) in &plan.output_changes {
            all.insert(format!("output.{name}"), Item::of_change(ItemKind::Output, "", change));
        }
        let mut read = BTreeSet::new();
        let mut modules = vec![&plan.prior_state.values.root_module];
        while let Some(module) = modules.pop() {
            modules.extend(&module.child_modules);
            for stored in &module.resources {
                if stored.mode == "data" {
                    read.insert(stored.address.as_str());
                } else {
                    let address = address_of(&stored.address, stored.deposed_key.as_deref());
                    all.entry(address).or_insert_with(|| Item::of_stored(stored)).depends_on = Some(&stored.depends_on);
                }
            }
        }
        Self { all, read }
    }
}
