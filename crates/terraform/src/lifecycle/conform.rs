//! Bringing a value into the form of its schema.

use crate::{Attribute, Block, Object, Type, Value};

impl Block {
    /// Exactly the declared attributes, with sets sorted so that equal values compare equal.
    pub fn conform(&self, object: &Object) -> Object {
        self.map(|attribute| attribute.conform(object.value(attribute.name)))
    }

    pub fn map(&self, mut value: impl FnMut(&Attribute) -> Value) -> Object {
        self.attributes.iter().map(|attribute| (attribute.name.to_owned(), value(attribute))).collect()
    }

    /// Fills in the default of each attribute that is not set, in nested blocks too.
    pub fn with_defaults(&self, object: &Object) -> Object {
        self.map(|attribute| match (object.value(attribute.name), &attribute.default, attribute.nested()) {
            (Value::Null, Some(default), _) => default.clone(),
            (Value::List(items), _, Some(block)) => {
                let fill =
                    |item: &Value| Object::from_value(item.clone()).map(|item| block.with_defaults(&item).into_value());
                Value::List(items.iter().map(|item| fill(item).unwrap_or_else(|| item.clone())).collect())
            }
            (value, ..) => value.clone(),
        })
    }
}

impl Attribute {
    pub fn conform(&self, value: &Value) -> Value {
        if self.is_block && self.nested().is_some() && value.is_null() {
            Value::List(Vec::new())
        } else {
            self.kind.conform(value)
        }
    }
}

impl Type {
    fn conform(&self, value: &Value) -> Value {
        match (self, value) {
            (Self::List(item), Value::List(items)) => Value::List(items.iter().map(|v| item.conform(v)).collect()),
            (Self::Set(item), Value::List(items)) => {
                let mut items: Vec<Value> = items.iter().map(|v| item.conform(v)).collect();
                items.sort();
                // Two unknowns may turn out to differ.
                items.dedup_by(|a, b| a == b && a.is_known());
                Value::List(items)
            }
            // A null in a map, such as a conditional tag, means that the key is not there.
            (Self::Map(item), Value::Map(entries)) => Value::Map(
                entries.iter().filter(|(_, v)| !v.is_null()).map(|(k, v)| (k.clone(), item.conform(v))).collect(),
            ),
            (Self::Object(block), Value::Map(_)) => block.map(|a| a.conform(value.member(a.name))).into_value(),
            _ => value.clone(),
        }
    }
}
