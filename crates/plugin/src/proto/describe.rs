//! Declarations as the protocol's schemas.

use serde_json::json;

use super::{
    FunctionSchema, IdentityAttribute, IdentitySchema, NestedBlock, Parameter, Return, Schema, SchemaAttribute,
    SchemaBlock,
};
use crate::Signature;
use steadyiam_terraform::{Attribute, Block, Declaration, Identity, Type};

fn type_json(kind: &Type) -> serde_json::Value {
    match kind {
        Type::String => json!("string"),
        Type::Number => json!("number"),
        Type::Dynamic => json!("dynamic"),
        Type::Bool => json!("bool"),
        Type::List(item) => json!(["list", type_json(item)]),
        Type::Set(item) => json!(["set", type_json(item)]),
        Type::Map(item) => json!(["map", type_json(item)]),
        Type::Object(block) => {
            let members =
                block.attributes.iter().map(|attribute| (attribute.name.to_owned(), type_json(&attribute.kind)));
            json!(["object", members.collect::<serde_json::Map<_, _>>()])
        }
    }
}

fn type_bytes(kind: &Type) -> Vec<u8> {
    type_json(kind).to_string().into_bytes()
}

fn attribute(attribute: &Attribute) -> SchemaAttribute {
    SchemaAttribute {
        name: attribute.name.to_owned(),
        type_json: type_bytes(&attribute.kind),
        description: attribute.description.clone(),
        required: attribute.required,
        optional: attribute.optional,
        computed: attribute.computed,
        sensitive: attribute.sensitive,
        deprecated: attribute.deprecated.is_some() || attribute.is_never_generated,
        write_only: attribute.write_only,
        ..SchemaAttribute::default()
    }
}

fn nested_block(attribute: &Attribute) -> Option<NestedBlock> {
    let (inner, nesting) = match &attribute.kind {
        _ if !attribute.is_block => return None,
        Type::Object(inner) => (inner, NestedBlock::SINGLE),
        Type::Set(_) => (attribute.nested()?, NestedBlock::SET),
        _ => (attribute.nested()?, NestedBlock::LIST),
    };
    let inner = block(inner, &attribute.description);
    Some(NestedBlock {
        name: attribute.name.to_owned(),
        block: Some(SchemaBlock {
            deprecated: attribute.deprecated.is_some() || attribute.is_never_generated,
            ..inner
        }),
        nesting,
        ..NestedBlock::default()
    })
}

fn block(block: &Block, description: &str) -> SchemaBlock {
    SchemaBlock {
        attributes: block.attributes.iter().filter(|declared| !declared.is_block).map(attribute).collect(),
        blocks: block.attributes.iter().filter_map(nested_block).collect(),
        description: description.to_owned(),
        ..SchemaBlock::default()
    }
}

impl From<&Block> for Schema {
    fn from(declared: &Block) -> Self {
        Self { version: 0, block: Some(block(declared, "")) }
    }
}

impl From<&Declaration> for Schema {
    fn from(declaration: &Declaration) -> Self {
        Self { version: declaration.version, block: Some(block(&declaration.block, &declaration.description)) }
    }
}

impl From<&Identity> for IdentitySchema {
    fn from(identity: &Identity) -> Self {
        let describe = |name: &str, required: bool| IdentityAttribute {
            name: name.to_owned(),
            type_json: type_bytes(&Type::String),
            required_for_import: required,
            optional_for_import: !required,
            description: String::new(),
        };
        let own = identity.attributes.iter().map(|name| describe(name, true));
        let optional = identity.optional.iter().chain(&identity.scope).map(|name| describe(name, false));
        Self { version: identity.version, attributes: own.chain(optional).collect() }
    }
}

impl From<&Signature> for FunctionSchema {
    fn from(signature: &Signature) -> Self {
        let parameter = |(name, kind, description): &(&str, Type, &str)| Parameter {
            name: (*name).to_owned(),
            type_json: type_bytes(kind),
            description: (*description).to_owned(),
            ..Parameter::default()
        };
        Self {
            parameters: signature.parameters.iter().map(parameter).collect(),
            returns: Some(Return { type_json: type_bytes(&signature.returns) }),
            description: signature.description.to_owned(),
            ..Self::default()
        }
    }
}
