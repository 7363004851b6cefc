//! Refresh noise: a null that comes back as an empty value, or the reverse.
//!
//! HashiCorp's older SDK cannot tell the two apart, so for its types the difference is never a change. The newer
//! framework can, so its types are left alone.

use std::collections::BTreeSet;

use crate::proto::SchemaBlock;
use steadyiam_terraform::{Object, Value};

/// `found`, with `prior`'s form wherever both are empty.
pub(super) fn quieten(schema: &SchemaBlock, prior: &Object, found: &Object) -> Object {
    // The older SDK gives every type an optional `id`.
    if !schema.attributes.iter().any(|a| a.name == "id" && a.optional && a.computed) {
        return found.clone();
    }
    // Expressions such as length() fail on null, so an attribute that the provider sets does get its first value.
    let outputs: BTreeSet<&str> = schema.attributes.iter().filter(|a| a.computed).map(|a| &*a.name).collect();
    let attribute = |(name, value): (&str, &Value)| match prior.value(name) {
        Value::Null if outputs.contains(name) => (name.to_owned(), value.clone()),
        prior => (name.to_owned(), like(value, prior)),
    };
    found.iter().map(attribute).collect()
}

fn like(value: &Value, prior: &Value) -> Value {
    match (value, prior) {
        _ if value.is_empty() && prior.is_empty() => prior.clone(),
        (Value::Map(members), Value::Map(had)) => {
            let member = |(key, value): (&String, &Value)| {
                (key.clone(), had.get(key).map_or(value.clone(), |had| like(value, had)))
            };
            Value::Map(members.iter().map(member).collect())
        }
        (Value::List(items), Value::List(had)) => {
            // A set's order depends on its items' nulls, so an item's twin can stand anywhere.
            let item = |(index, item): (usize, &Value)| {
                let in_place = had.get(index).map_or(item.clone(), |had| like(item, had));
                let is_block = matches!(item, Value::Map(_)) && had.get(index) != Some(&in_place);
                had.iter().find(|twin| is_block && like(item, twin) == **twin).cloned().unwrap_or(in_place)
            };
            Value::List(items.iter().enumerate().map(item).collect())
        }
        _ => value.clone(),
    }
}
