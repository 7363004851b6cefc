//! Core's state file, format 4. Attributes stay unparsed until they are asked for.

use serde::Deserialize;

use crate::stand_in::Mode;
use crate::{Diagnostic, Result};

#[derive(Default, Deserialize)]
pub struct StateFile {
    version: u64,
    #[serde(default)]
    pub resources: Vec<StoredResource>,
}

#[derive(Deserialize)]
pub struct StoredResource {
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The provider configuration, with its alias. OpenTofu puts it on the instances if they differ in it.
    #[serde(default)]
    pub provider: String,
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
}
