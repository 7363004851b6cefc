//! A Terraform value, possibly with parts that are not known until apply.

use std::collections::BTreeMap;

/// Lists, sets and tuples are one variant, as are maps and objects: the wire does not tell them apart, the schema does.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    Unknown,
    Bool(bool),
    /// In decimal, so that no digit is lost.
    Number(String),
    String(String),
    /// The encoded type that precedes a dynamically typed value.
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    /// Whether no part of the value is unknown.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::List(items) => items.iter().all(Self::is_known),
            Self::Map(entries) => entries.values().all(Self::is_known),
            _ => true,
        }
    }

    /// Whether the value is null, or its type's zero. Providers built on HashiCorp's older SDK store either for "not
    /// set".
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) => true,
            Self::Number(digits) => digits == "0",
            Self::String(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
            _ => false,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// A string, number or boolean as text, as the language would convert it.
    pub fn as_text(&self) -> Option<String> {
        match self {
            Self::String(text) | Self::Number(text) => Some(text.clone()),
            Self::Bool(flag) => Some(flag.to_string()),
            _ => None,
        }
    }

    /// The value without the encoded types that precede dynamically typed values.
    pub fn untyped(self) -> Self {
        match self {
            Self::List(mut pair) if matches!(pair[..], [Self::Bytes(_), _]) => pair.remove(1).untyped(),
            Self::List(items) => Self::List(items.into_iter().map(Self::untyped).collect()),
            Self::Map(entries) => Self::Map(entries.into_iter().map(|(k, v)| (k, v.untyped())).collect()),
            plain => plain,
        }
    }

    /// The items of a list or set, and none for anything else.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A member of a map or object, and null if there is none.
    pub fn member(&self, name: &str) -> &Self {
        match self {
            Self::Map(entries) => entries.get(name).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }

    /// State cannot hold unknowns, so those that an apply did not reach become null.
    pub fn without_unknowns(self) -> Self {
        match self {
            Self::Unknown => Self::Null,
            Self::List(items) => Self::List(items.into_iter().map(Self::without_unknowns).collect()),
            Self::Map(entries) => Self::Map(entries.into_iter().map(|(k, v)| (k, v.without_unknowns())).collect()),
            known => known,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

/// An unknown becomes null.
impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null | Value::Unknown | Value::Bytes(_) => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(digits) => digits.parse().map_or(Self::Null, Self::Number),
            Value::String(text) => Self::String(text.clone()),
            Value::List(items) => items.iter().map(Self::from).collect(),
            Value::Map(entries) => entries.iter().map(|(key, entry)| (key.clone(), Self::from(entry))).collect(),
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Self::Number(number.to_string()),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(entries) => Self::Map(entries.into_iter().map(|(k, v)| (k, v.into())).collect()),
        }
    }
}
