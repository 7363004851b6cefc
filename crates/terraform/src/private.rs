//! A resource's private data: a JSON object, as stock's is, in which keys that we do not know are kept.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

#[derive(Clone, Default)]
pub struct Private(Map<String, Json>);

impl Private {
    pub fn decode(bytes: &[u8]) -> Self {
        Self(serde_json::from_slice(bytes).unwrap_or_default())
    }

    pub fn encode(&self) -> Vec<u8> {
        if self.0.is_empty() { Vec::new() } else { Json::Object(self.0.clone()).to_string().into_bytes() }
    }

    /// The note under `key`. `None` if there is none, or it does not have the form of `T`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&STANDARD.decode(self.0.get(key)?.as_str()?).ok()?).ok()
    }

    /// Stores a note as JSON in base64, since HashiCorp's framework refuses private data that holds anything else.
    pub fn set(&mut self, key: &str, note: &impl Serialize) {
        self.0.insert(key.to_owned(), STANDARD.encode(serde_json::to_vec(note).unwrap_or_default()).into());
    }

    pub fn remove(&mut self, key: &str) {
        self.0.shift_remove(key);
    }
}
