//! A plan, as `show -json` prints it.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::address::{within, without_keys};
use crate::{Object, Value};

/// `V` holds the values of each resource in the refreshed state: unparsed by default, or as parsed JSON.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan<V: Default = StoredValues> {
    pub resource_changes: Vec<ResourceChange>,
    pub resource_drift: Vec<ResourceChange>,
    pub configuration: Option<Configuration>,
    pub output_changes: BTreeMap<String, Change>,
    pub variables: HashMap<String, Variable>,
    pub checks: Vec<Check>,
    pub action_invocations: Vec<ActionInvocation>,
    pub prior_state: PriorState<V>,
    /// What `plantimestamp()` gave.
    pub timestamp: Option<String>,
    pub errored: bool,
    /// This field and those below are read only to tell a plan from a state or an encrypted file.
    pub format_version: Option<String>,
    pub planned_values: Option<IgnoredAny>,
    pub values: Option<IgnoredAny>,
    pub lineage: Option<IgnoredAny>,
    pub encrypted_data: Option<IgnoredAny>,
}

/// A root variable's value as it was given, before its type converts it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub value: Json,
}

#[derive(Deserialize)]
pub struct ResourceChange {
    pub address: String,
    #[serde(default)]
    pub module_address: String,
    #[serde(default)]
    pub mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub previous_address: Option<String>,
    /// The key of an old object that an interrupted replacement left at this address.
    pub deposed: Option<String>,
    pub change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Change {
    pub actions: Vec<String>,
    before: Json,
    after: Json,
    after_unknown: Json,
    before_sensitive: Json,
    after_sensitive: Json,
    pub replace_paths: Vec<Vec<Json>>,
    pub importing: Option<Json>,
}

/// The conditions of one block.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Check {
    pub address: CheckAddress,
    /// `pass`, `fail`, `error` or `unknown`.
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CheckAddress {
    pub to_display: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ActionInvocation {
    pub address: String,
    pub config_values: Json,
    pub lifecycle_action_trigger: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    pub provider_config: HashMap<String, Json>,
    pub root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module {
    pub resources: Vec<Block>,
    pub module_calls: HashMap<String, Block>,
    pub outputs: HashMap<String, Json>,
    pub variables: HashMap<String, Json>,
}

/// A resource or a module call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    pub address: String,
    pub provider_config_key: String,
    pub expressions: Json,
    pub for_each_expression: Json,
    pub depends_on: Vec<String>,
    pub module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PriorState<V: Default = StoredValues> {
    pub values: PriorValues<V>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PriorValues<V: Default = StoredValues> {
    pub root_module: StoredModule<V>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredModule<V: Default = StoredValues> {
    pub resources: Vec<StoredResource<V>>,
    pub child_modules: Vec<StoredModule<V>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredResource<V: Default = StoredValues> {
    pub address: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub deposed_key: Option<String>,
    pub values: Option<V>,
    pub sensitive_values: Json,
    /// The blocks that the resource depends on, directly or not.
    pub depends_on: Vec<String>,
}

/// A resource's values, left unparsed, since few are ever asked for.
pub type StoredValues = Box<RawValue>;

impl<V: Default> PriorState<V> {
    /// The resources of all modules.
    pub fn resources(&self) -> impl Iterator<Item = &StoredResource<V>> {
        let mut modules = vec![&self.values.root_module];
        std::iter::from_fn(move || modules.pop().inspect(|module| modules.extend(&module.child_modules)))
            .flat_map(|module| &module.resources)
    }
}

impl StoredResource {
    pub fn attributes(&self) -> Json {
        self.values.as_ref().and_then(|values| serde_json::from_str(values.get()).ok()).unwrap_or_default()
    }
}

/// Whether any part is marked `true`, in a tree of marks such as `after_unknown` or `after_sensitive`.
pub fn is_marked(marks: &Json) -> bool {
    match marks {
        Json::Array(items) => items.iter().any(is_marked),
        Json::Object(members) => members.values().any(is_marked),
        other => *other == true,
    }
}

fn with_unknowns(known: &Json, unknown: &Json) -> Value {
    match (known, unknown) {
        (_, Json::Bool(true)) => Value::Unknown,
        (Json::Array(items), _) => {
            Value::List(items.iter().enumerate().map(|(at, item)| with_unknowns(item, &unknown[at])).collect())
        }
        (Json::Object(members), _) => {
            let keys = members.keys().chain(unknown.as_object().into_iter().flatten().map(|(key, _)| key));
            Value::Map(
                keys.map(|key| (key.clone(), with_unknowns(&known[key], &unknown[key]))).collect::<BTreeMap<_, _>>(),
            )
        }
        _ => known.clone().into(),
    }
}

impl ResourceChange {
    /// Whether this is a resource, and the plan does something to its object on the service.
    pub fn is_changed(&self) -> bool {
        self.mode != "data" && !self.change.does("no-op") && !self.change.does("forget")
    }
}

impl Change {
    pub fn does(&self, action: &str) -> bool {
        self.actions.iter().any(|other| other == action)
    }

    pub fn before(&self) -> Option<Object> {
        Object::from_value(self.value_before())
    }

    pub fn after(&self) -> Option<Object> {
        Object::from_value(self.value_after())
    }

    /// The old value of any type. An output's value need not be an object.
    pub fn value_before(&self) -> Value {
        with_unknowns(&self.before, &Json::Null)
    }

    pub fn value_after(&self) -> Value {
        with_unknowns(&self.after, &self.after_unknown)
    }

    pub fn known_before(&self) -> &Json {
        &self.before
    }

    /// The planned value without its unknown parts.
    pub fn known_after(&self) -> &Json {
        &self.after
    }

    pub(crate) fn unknown_after(&self) -> &Json {
        &self.after_unknown
    }

    pub(crate) fn marks_after(&self) -> &Json {
        &self.after_sensitive
    }

    /// Whether the attribute is sensitive, before or after. `None` asks about any attribute.
    pub fn is_sensitive(&self, attribute: Option<&str>) -> bool {
        [&self.before_sensitive, &self.after_sensitive]
            .iter()
            .any(|marks| **marks == true || is_marked(attribute.map_or(marks, |name| &marks[name])))
    }
}

impl Configuration {
    /// Every resource and data source, by its address without keys.
    pub fn blocks(&self) -> HashMap<String, &Block> {
        let (mut blocks, mut modules) = (HashMap::new(), vec![(String::new(), &self.root_module)]);
        while let Some((path, module)) = modules.pop() {
            blocks.extend(module.resources.iter().map(|block| (within(&path, &block.address), block)));
            modules.extend(
                module.module_calls.iter().map(|(name, call)| (within(&path, &format!("module.{name}")), &call.module)),
            );
        }
        blocks
    }

    /// The block that the resource instance at `address` comes from.
    pub fn block_of(&self, address: &str) -> Option<&Block> {
        let address = without_keys(address);
        let mut rest = address.as_str();
        let mut module = &self.root_module;
        while let Some((name, within)) = rest.strip_prefix("module.").and_then(|call| call.split_once('.')) {
            module = &module.module_calls.get(name)?.module;
            rest = within;
        }
        module.resources.iter().find(|block| block.address == rest)
    }
}

impl Plan<Json> {
    /// Parses a plan with all the values of its refreshed state.
    pub fn parse_whole(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }
}

impl Plan {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }
}
