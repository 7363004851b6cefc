//! Core's state file, format 4. Attributes stay unparsed until they are asked for.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::address::within;
use crate::{Diagnostic, Mode, Object, Private, Result, Value};

#[derive(Default, Deserialize)]
pub struct StateFile {
    version: u64,
    /// An id that all versions of one state share. Empty if none has been written.
    #[serde(default)]
    pub lineage: String,
    /// Grows with each write.
    #[serde(default)]
    pub serial: u64,
    #[serde(default)]
    pub resources: Vec<StoredResource>,
}

#[derive(Deserialize)]
pub struct StoredResource {
    /// The module's address, with its instance keys. Empty for the root.
    #[serde(default)]
    pub module: String,
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub(crate) name: String,
    #[serde(default)]
    provider: String,
    instances: Vec<RawInstance>,
}

#[derive(Deserialize)]
struct RawInstance {
    index_key: Option<serde_json::Value>,
    status: Option<String>,
    /// OpenTofu records the provider for each instance, if the instances have different ones.
    provider: Option<String>,
    attributes: Option<Box<RawValue>>,
    identity: Option<Box<RawValue>>,
    #[serde(default)]
    private: String,
    /// The paths of the sensitive values, each a list of steps.
    #[serde(default)]
    sensitive_attributes: serde_json::Value,
    /// The addresses of the direct and indirect dependencies, without instance keys.
    #[serde(default)]
    dependencies: Vec<String>,
    #[serde(default)]
    create_before_destroy: bool,
}

/// A current, tainted or deposed object.
pub struct Stored {
    pub address: String,
    /// The provider configuration, with its alias.
    pub provider: String,
    pub attributes: Object,
    pub identity: Object,
    pub private: Private,
    pub is_tainted: bool,
}

impl RawInstance {
    fn is_tainted(&self) -> bool {
        self.status.as_deref() == Some("tainted")
    }
}

impl StateFile {
    /// An empty text is an empty state.
    pub fn parse(text: &[u8]) -> Result<Self> {
        if text.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        // serde's own message is dropped, since it can quote a value, and a state holds secrets.
        serde_json::from_slice(text).ok().filter(|state: &Self| state.version == 4).ok_or_else(|| {
            Diagnostic::error("The state is not in format 4", "It may be encrypted, damaged, or from a newer CLI.")
        })
    }

    /// The type and top-level attribute of each value that core has marked.
    pub fn sensitive_attributes(&self) -> Vec<(String, String)> {
        let mut all = Vec::new();
        for resource in &self.resources {
            let paths = resource.instances.iter().filter_map(|one| one.sensitive_attributes.as_array()).flatten();
            let names = paths.filter_map(|path| path[0]["value"].as_str());
            all.extend(names.map(|name| (resource.type_name.clone(), name.to_owned())));
        }
        all
    }

    pub fn has_tainted(&self) -> bool {
        self.resources.iter().flat_map(|resource| &resource.instances).any(RawInstance::is_tainted)
    }

    /// The resources, without the data sources.
    pub fn managed(&self) -> impl Iterator<Item = &StoredResource> {
        self.resources.iter().filter(|resource| resource.mode() == Mode::Resource)
    }
}

impl StoredResource {
    pub fn mode(&self) -> Mode {
        if self.mode == "data" { Mode::Data } else { Mode::Resource }
    }

    /// Whether the resource depended on `address` at the last apply. `address` has no instance keys.
    pub fn depends_on(&self, address: &str) -> bool {
        self.instances.iter().any(|instance| instance.dependencies.iter().any(|one| one == address))
    }

    /// Whether `create_before_destroy` was on at the last apply, by the resource's own setting or an inherited one.
    pub fn creates_before_destroy(&self) -> bool {
        self.instances.iter().any(|instance| instance.create_before_destroy)
    }

    /// The resource's address, without an instance's key.
    pub fn address(&self) -> String {
        let mode = if self.mode() == Mode::Data { "data." } else { "" };
        within(&self.module, &format!("{mode}{}.{}", self.type_name, self.name))
    }

    pub fn instances(&self) -> impl Iterator<Item = Stored> {
        self.instances_under(|_| true)
    }

    /// The instances whose provider configuration is `wanted`. The others are not parsed.
    pub fn instances_under(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Stored> {
        let object =
            |json: &Option<Box<RawValue>>| Object::from_value(Value::from_json(json.as_ref()?.get().as_bytes()).ok()?);
        let address = self.address();
        let instances =
            self.instances.iter().map(|instance| (instance, instance.provider.as_ref().unwrap_or(&self.provider)));
        instances.filter(move |(_, provider)| wanted(provider)).map(move |(instance, provider)| Stored {
            address: instance.index_key.as_ref().map_or(address.clone(), |key| format!("{address}[{key}]")),
            provider: provider.clone(),
            attributes: object(&instance.attributes).unwrap_or_default(),
            identity: object(&instance.identity).unwrap_or_default(),
            private: Private::decode(&STANDARD.decode(&instance.private).unwrap_or_default()),
            is_tainted: instance.is_tainted(),
        })
    }
}
