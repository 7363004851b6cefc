//! Refresh: what the service has, in the spelling of the prior state.

use crate::{Block, Diagnostic, Object, Private, Value};

pub struct Refresh {
    pub type_name: String,
    /// After an import, this holds only what the id or identity gave.
    pub prior: Object,
    pub private: Private,
    pub warnings: Vec<Diagnostic>,
}

impl Block {
    pub fn refreshed(&self, prior: &Object, remote: &Object, realm: Option<&str>) -> Object {
        self.map(|attribute| match (remote.value(attribute.name), prior.value(attribute.name)) {
            (Value::Null, prior) => prior.clone(),
            // An empty value replaces a null here, since expressions such as length() fail on null, and a generated
            // configuration must not have null for a required argument.
            (remote, Value::Null) if attribute.computed || attribute.required => attribute.conform(remote),
            (remote, prior) => attribute.blend(&attribute.conform(remote), prior, realm),
        })
    }
}
