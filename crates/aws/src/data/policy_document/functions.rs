//! `policy_document` and `policy_merge`: the data source as functions, which core never defers.

use steadyiam_plugin::{DataSource, Function, Signature};
use steadyiam_terraform::{Attribute, Block, Object, Type, Value};

use super::blocks::Order;
use super::{OVERRIDES, PolicyDocument, write};

pub(crate) struct Document;
pub(crate) struct Merge;

/// Converts a function's argument into the form of the data source's blocks. An unknown key is an error.
fn as_block(block: &Block, value: &Value, place: &str) -> Result<Object, String> {
    let given = Object::from_value(value.clone()).ok_or(format!("{place} must be an object"))?;
    let settable = || block.attributes.iter().filter(|attribute| !attribute.computed && attribute.deprecated.is_none());
    if let Some((name, _)) = given.iter().find(|(name, _)| settable().all(|attribute| attribute.name != *name)) {
        return Err(format!(
            "{place} has the unknown key {name:?}; it takes {}",
            settable().map(|a| a.name).collect::<Vec<_>>().join(", ")
        ));
    }
    settable()
        .map(|attribute| Ok((attribute.name.to_owned(), as_attribute(attribute, given.value(attribute.name), place)?)))
        .collect()
}

fn as_attribute(attribute: &Attribute, value: &Value, place: &str) -> Result<Value, String> {
    let name = attribute.name;
    let text = |value: &Value| {
        if value.is_null() {
            Ok(Value::Null)
        } else {
            value.as_text().map(Value::String).ok_or(format!("{name} in {place} must be text"))
        }
    };
    let items = if matches!(value, Value::List(_)) { value.items() } else { std::slice::from_ref(value) };
    match (attribute.nested(), &attribute.kind) {
        _ if value.is_null() && attribute.required => Err(format!("{place} needs {name}")),
        _ if value.is_null() => Ok(Value::Null),
        (Some(block), _) => items
            .iter()
            .map(|item| as_block(block, item, name).map(Object::into_value))
            .collect::<Result<_, _>>()
            .map(Value::List),
        (None, Type::String) => text(value),
        (None, _) => items.iter().map(text).collect::<Result<_, _>>().map(Value::List),
    }
}

fn document(arguments: &Value) -> Result<Value, String> {
    let block = PolicyDocument.declaration().block;
    let config = block.with_defaults(&as_block(&block, arguments, "the document")?);
    let mut problems = Vec::new();
    problems.extend(block.validate(&config));
    let (_, minified) = write(&config, Order::Authors, &mut problems).map_err(|error| error.to_string())?;
    // A function cannot warn.
    problems.first().map_or(Ok(Value::String(minified)), |problem| Err(problem.to_string()))
}

impl Function for Document {
    fn signature(&self) -> Signature {
        let parameters = vec![(
            "document",
            Type::Dynamic,
            "The arguments of aws_iam_policy_document, with each kind of block as a list of objects.",
        )];
        Signature {
            name: "policy_document",
            description: "Writes a policy document, with its lists in the order given.",
            parameters,
            returns: Type::String,
        }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, String> {
        document(&arguments[0])
    }
}

impl Function for Merge {
    fn signature(&self) -> Signature {
        let parameters =
            vec![("policies", Type::List(Box::new(Type::String)), "Policy documents. Null ones are passed over.")];
        let description = "Joins policies. A statement replaces an earlier one of the same Sid.";
        Signature { name: "policy_merge", description, parameters, returns: Type::String }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, String> {
        // The greatest Version wins, so none is raised unless one of the policies has it.
        let oldest = (super::VERSION.name.to_owned(), "2008-10-17".into());
        document(&Value::Map([oldest, (OVERRIDES.name.to_owned(), arguments[0].clone())].into()))
    }
}
