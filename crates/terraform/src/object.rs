//! A resource's attributes, reached through typed handles that are declared once.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use crate::Value;

pub type StringSet = BTreeSet<String>;
pub type StringMap = BTreeMap<String, String>;

/// The attribute `id`, which nearly every resource type has.
pub const ID: Field<String> = Field::new("id");

/// The name of an attribute, with the Rust type that it is read and written as.
pub struct Field<T> {
    pub name: &'static str,
    kind: PhantomData<fn() -> T>,
}

impl<T> Field<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, kind: PhantomData }
    }
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Field<T> {}

/// A Rust type that an attribute can be read as. Null and unknown read as its zero, and such members are left out.
pub trait FieldType: Sized {
    fn from_value(value: &Value) -> Self;
    fn into_value(self) -> Value;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object(BTreeMap<String, Value>);

impl Object {
    /// `None` unless the value is an object.
    pub fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Map(entries) => Some(Self(entries)),
            _ => None,
        }
    }

    pub fn into_value(self) -> Value {
        Value::Map(self.0)
    }

    pub fn value(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn set_value(&mut self, name: &str, value: Value) {
        self.0.insert(name.to_owned(), value);
    }

    /// A copy in which the attributes of `other` replace this object's own.
    pub fn overlaid(&self, other: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(other.0.clone()).collect())
    }

    pub fn get<T: FieldType>(&self, field: Field<T>) -> T {
        T::from_value(self.value(field.name))
    }

    /// The field's value. `None` if it is null, empty or not wholly known.
    pub fn given<T: FieldType>(&self, field: Field<T>) -> Option<T> {
        Some(self.value(field.name)).filter(|value| value.is_known() && !value.is_empty()).map(T::from_value)
    }

    /// The field's value, even if it is empty. `None` if it is null or not wholly known.
    pub fn present<T: FieldType>(&self, field: Field<T>) -> Option<T> {
        Some(self.value(field.name)).filter(|value| value.is_known() && !value.is_null()).map(T::from_value)
    }

    pub fn is_known<T>(&self, field: Field<T>) -> bool {
        self.value(field.name).is_known()
    }

    pub fn set<T: FieldType>(&mut self, field: Field<T>, value: impl Into<T>) {
        self.set_value(field.name, value.into().into_value());
    }

    pub fn with<T: FieldType>(mut self, field: Field<T>, value: impl Into<T>) -> Self {
        self.set(field, value);
        self
    }
}

impl FromIterator<(String, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl FieldType for String {
    fn from_value(value: &Value) -> Self {
        value.as_str().unwrap_or_default().to_owned()
    }

    fn into_value(self) -> Value {
        Value::String(self)
    }
}

impl FieldType for bool {
    fn from_value(value: &Value) -> Self {
        *value == Value::Bool(true)
    }

    fn into_value(self) -> Value {
        Value::Bool(self)
    }
}

impl FieldType for i64 {
    fn from_value(value: &Value) -> Self {
        match value {
            Value::Number(digits) => digits.parse().unwrap_or_default(),
            _ => 0,
        }
    }

    fn into_value(self) -> Value {
        Value::Number(self.to_string())
    }
}

fn strings<C: FromIterator<String>>(value: &Value) -> C {
    value.items().iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

impl FieldType for StringSet {
    fn from_value(value: &Value) -> Self {
        strings(value)
    }

    fn into_value(self) -> Value {
        Value::List(self.into_iter().map(Value::String).collect())
    }
}

impl FieldType for Vec<String> {
    fn from_value(value: &Value) -> Self {
        strings(value)
    }

    fn into_value(self) -> Value {
        Value::List(self.into_iter().map(Value::String).collect())
    }
}

impl FieldType for StringMap {
    fn from_value(value: &Value) -> Self {
        let Value::Map(entries) = value else { return Self::new() };
        entries.iter().filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
    }

    fn into_value(self) -> Value {
        Value::Map(self.into_iter().map(|(key, value)| (key, Value::String(value))).collect())
    }
}

impl FieldType for Vec<Object> {
    fn from_value(value: &Value) -> Self {
        value.items().iter().cloned().filter_map(Object::from_value).collect()
    }

    fn into_value(self) -> Value {
        Value::List(self.into_iter().map(Object::into_value).collect())
    }
}
