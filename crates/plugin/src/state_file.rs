//! Core's state file, format 4. Attributes stay unparsed until they are asked for.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::stand_in::Mode;
use crate::{Diagnostic, Object, Private, Result, Value};

#[derive(Default, Deserialize)]
pub struct StateFile {
    version: u64,
    #[serde(default)]
    pub resources: Vec<StoredResource>,
}

#[derive(Deserialize)]
pub struct StoredResource {
    #[serde(default)]
    module: String,
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    name: String,
    #[serde(default)]
    provider: String,
    instances: Vec<RawInstance>,
}

#[derive(Deserialize)]
struct RawInstance {
    index_key: Option<serde_json::Value>,
    /// OpenTofu puts it here if the instances differ in it.
    provider: Option<String>,
    attributes: Option<Box<RawValue>>,
    identity: Option<Box<RawValue>>,
    #[serde(default)]
    private: String,
}

/// A current, tainted or deposed object.
pub struct Stored {
    pub address: String,
    /// The provider configuration, with its alias.
    pub provider: String,
    pub attributes: Object,
    pub identity: Object,
    pub private: Private,
}

impl StateFile {
    /// An empty text is an empty state.
    pub fn parse(text: &[u8]) -> Result<Self> {
        if text.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        // serde's message can quote a value, and a state holds secrets.
        serde_json::from_slice(text).ok().filter(|state: &Self| state.version == 4).ok_or_else(|| {
            Diagnostic::error("The state is not in format 4", "It may be encrypted, damaged, or from a newer CLI.")
        })
    }
}

impl StoredResource {
    pub fn mode(&self) -> Mode {
        if self.mode == "data" { Mode::Data } else { Mode::Resource }
    }

    pub fn instances(&self) -> impl Iterator<Item = Stored> {
        self.instances_under(|_| true)
    }

    /// Unpacks only those whose provider configuration is `wanted`.
    pub fn instances_under(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Stored> {
        let object =
            |json: &Option<Box<RawValue>>| Object::from_value(Value::from_json(json.as_ref()?.get().as_bytes()).ok()?);
        let parts =
            [self.module.as_str(), if self.mode() == Mode::Data { "data" } else { "" }, &self.type_name, &self.name];
        let address = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
        let instances =
            self.instances.iter().map(|instance| (instance, instance.provider.as_ref().unwrap_or(&self.provider)));
        instances.filter(move |(_, provider)| wanted(provider)).map(move |(instance, provider)| Stored {
            address: instance.index_key.as_ref().map_or(address.clone(), |key| format!("{address}[{key}]")),
            provider: provider.clone(),
            attributes: object(&instance.attributes).unwrap_or_default(),
            identity: object(&instance.identity).unwrap_or_default(),
            private: Private::decode(&STANDARD.decode(&instance.private).unwrap_or_default()),
        })
    }
}
