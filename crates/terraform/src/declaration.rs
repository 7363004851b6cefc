//! What a provider declares of one resource type or data source.

use crate::{Attribute, Block, Object};

/// A resource type or a data source.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub description: String,
    pub block: Block,
    pub version: i64,
    pub identity: Option<Identity>,
    /// The form of an import id, such as `ROLE:NAME`. Without one, the type cannot be imported.
    pub import_id: Option<String>,
    /// The attributes that name an object in messages.
    pub(crate) named_by: Vec<&'static str>,
}

/// The attributes that identify an object, for `import` blocks.
#[derive(Clone, Default)]
pub struct Identity {
    pub version: i64,
    pub attributes: Vec<&'static str>,
    /// Further attributes, which may be left out on import.
    pub optional: Vec<&'static str>,
    /// An attribute that the provider supplies, such as the account. It may be left out on import.
    pub scope: Option<&'static str>,
}

impl Declaration {
    pub fn new(name: impl Into<String>, description: impl Into<String>, attributes: Vec<Attribute>) -> Self {
        let name = name.into();
        let description = description.into();
        let block = attributes.into();
        Self { name, description, block, version: 0, identity: None, import_id: None, named_by: Vec::new() }
    }

    pub fn imported_by(self, form: impl Into<String>) -> Self {
        Self { import_id: Some(form.into()), ..self }
    }

    pub fn identified_by(self, identity: Option<Identity>) -> Self {
        Self { identity, ..self }
    }

    pub fn named_by(self, attributes: &[&'static str]) -> Self {
        Self { named_by: attributes.to_vec(), ..self }
    }

    /// The object in words for a message, such as `aws_iam_role "deploy"`, with as much of its name as is known.
    pub fn subject(&self, object: &Object) -> String {
        let parts = self.named_by.iter().filter_map(|name| object.value(name).as_str()).filter(|part| !part.is_empty());
        match parts.collect::<Vec<_>>().join("/") {
            name if name.is_empty() => self.name.clone(),
            name => format!("{} {name:?}", self.name),
        }
    }
}
