//! A plan, as `show -json` prints it.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use crate::{Object, Value};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub resource_changes: Vec<ResourceChange>,
    pub resource_drift: Vec<ResourceChange>,
    pub configuration: Option<Configuration>,
    pub prior_state: PriorState,
    pub errored: bool,
    /// These only tell what kind of file it is.
    pub format_version: Option<String>,
    pub planned_values: Option<IgnoredAny>,
    pub values: Option<IgnoredAny>,
    pub lineage: Option<IgnoredAny>,
    pub encrypted_data: Option<IgnoredAny>,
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
    pub change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Change {
    actions: Vec<String>,
    before: Json,
    after: Json,
    after_unknown: Json,
    before_sensitive: Json,
    after_sensitive: Json,
    pub replace_paths: Vec<Vec<Json>>,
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
pub struct PriorState {
    pub values: PriorValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PriorValues {
    pub root_module: StoredModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredModule {
    pub resources: Vec<StoredResource>,
    pub child_modules: Vec<StoredModule>,
}

/// Only what `review` needs of a data source that was read during the plan.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredResource {
    pub address: String,
    pub values: Option<StoredValues>,
    pub sensitive_values: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredValues {
    pub json: Json,
    pub account_id: Json,
}

/// Whether any part is marked.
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
    /// Whether it is a resource, and something happens to it on the service.
    pub fn is_changed(&self) -> bool {
        self.mode != "data" && !self.change.does("no-op") && !self.change.does("forget")
    }
}

impl Change {
    pub fn does(&self, action: &str) -> bool {
        self.actions.iter().any(|other| other == action)
    }

    pub fn before(&self) -> Option<Object> {
        Object::from_value(with_unknowns(&self.before, &Json::Null))
    }

    pub fn after(&self) -> Option<Object> {
        Object::from_value(with_unknowns(&self.after, &self.after_unknown))
    }

    /// `None` asks about any attribute.
    pub fn is_sensitive(&self, attribute: Option<&str>) -> bool {
        [&self.before_sensitive, &self.after_sensitive]
            .iter()
            .any(|marks| **marks == true || is_marked(attribute.map_or(marks, |name| &marks[name])))
    }
}

impl Plan {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }
}
