//! Whether one of our types can stand in for the installed version of stock's.

use std::collections::BTreeMap;

use crate::proto::{IdentitySchema, Schema, SchemaBlock};
use steadyiam_terraform::{Declaration, Value};

/// All of an attribute or block that decides how its values are written and planned.
#[derive(PartialEq)]
pub(super) enum Shape {
    Attribute { kind: Option<serde_json::Value>, flags: [bool; 5] },
    Blocks { nesting: i32, inner: Shapes },
}

pub(super) type Shapes = BTreeMap<String, Shape>;

pub(super) fn shapes(block: Option<&SchemaBlock>) -> Shapes {
    let attributes = block.iter().flat_map(|block| &block.attributes).map(|a| {
        let flags = [a.required, a.optional, a.computed, a.sensitive, a.write_only];
        (a.name.clone(), Shape::Attribute { kind: serde_json::from_slice(&a.type_json).ok(), flags })
    });
    let blocks = block.iter().flat_map(|block| &block.blocks).map(|nested| {
        (nested.name.clone(), Shape::Blocks { nesting: nested.nesting, inner: shapes(nested.block.as_ref()) })
    });
    attributes.chain(blocks).collect()
}

/// Trims `ours` to what stock has, so that stock can read what we store. The error says why the two do not fit.
pub(super) fn fit(
    ours: &mut Declaration,
    stock: &Schema,
    identity: Option<IdentitySchema>,
    with_extras: bool,
) -> Result<(), String> {
    if stock.version != ours.version {
        return Err(format!("its schema version is {}, and steadyiam knows {}", stock.version, ours.version));
    }
    let known = shapes(Schema::from(&*ours).block.as_ref());
    let theirs = shapes(stock.block.as_ref());
    if let Some((name, _)) = theirs.iter().find(|(name, shape)| known.get(*name) != Some(shape)) {
        return Err(format!("steadyiam does not know its argument {name:?} in this form"));
    }
    let outline = |identity: &IdentitySchema| {
        let mut names: Vec<String> = identity.attributes.iter().map(|attribute| attribute.name.clone()).collect();
        names.sort();
        (identity.version, names)
    };
    match identity {
        None => ours.identity = None,
        Some(theirs) if ours.identity.as_ref().map(|ours| outline(&ours.into())) == Some(outline(&theirs)) => {}
        Some(_) => return Err("steadyiam does not know its resource identity".to_owned()),
    }
    ours.block.attributes.retain(|attribute| theirs.contains_key(attribute.name) || (attribute.extra && with_extras));
    for attribute in &mut ours.block.attributes {
        let mut theirs = stock.block.iter().flat_map(|block| &block.attributes);
        let deprecated = theirs.any(|theirs| theirs.name == attribute.name && theirs.deprecated);
        attribute.deprecated = attribute.deprecated.filter(|_| deprecated);
    }
    Ok(())
}

/// The first setting that `config` uses, and that `ours` lacks or has in another type.
pub(super) fn unknown_setting(config: &Value, stock: &Shapes, ours: &Shapes) -> Option<String> {
    stock.iter().find_map(|(name, shape)| match (config.member(name), shape, ours.get(name)) {
        (Value::Null, ..) => None,
        (blocks, Shape::Blocks { .. }, _) if blocks.is_empty() => None,
        (blocks, Shape::Blocks { inner, .. }, Some(Shape::Blocks { inner: known, .. })) => {
            let below = blocks.items().iter().find_map(|block| unknown_setting(block, inner, known));
            below.map(|setting| format!("{name}.{setting}"))
        }
        (_, Shape::Attribute { kind, .. }, Some(Shape::Attribute { kind: known, .. })) if kind == known => None,
        _ => Some(name.clone()),
    })
}
