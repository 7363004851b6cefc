//! Reads an expression as a list of strings, as far as that can be done without evaluating it.

use std::collections::BTreeSet;

use hcl_edit::expr::{Expression, Traversal, TraversalOperator};
use hcl_edit::template::Element;
use serde_json::Value as Json;

use crate::address::without_key;
use crate::state::StateFile;

/// The functions whose result has exactly the strings of their arguments.
const REGROUPING: [&str; 8] = ["compact", "concat", "distinct", "flatten", "setunion", "sort", "tolist", "toset"];

pub struct Listed {
    pub members: BTreeSet<String>,
    /// False if the expression may list more than `members`.
    pub is_complete: bool,
}

/// One part of a list expression. `Opaque` is a part that cannot be told.
pub(super) enum Term {
    Literal(String),
    /// An attribute of one instance in the same module.
    Reference {
        address: String,
        attribute: String,
    },
    Local(String),
    Opaque,
}

pub(super) fn of_hcl(expression: &Expression) -> Vec<Term> {
    match expression {
        Expression::Null(_) => Vec::new(),
        Expression::String(text) => vec![Term::Literal(text.as_str().to_owned())],
        Expression::Array(items) => items.iter().flat_map(of_hcl).collect(),
        Expression::Parenthesis(inner) => of_hcl(inner.inner()),
        Expression::FuncCall(call)
            if REGROUPING.contains(&call.name.name.as_str()) && call.name.namespace.is_empty() =>
        {
            call.args.iter().flat_map(of_hcl).collect()
        }
        Expression::StringTemplate(template) => of_interpolation(template.as_single_element()),
        Expression::Traversal(traversal) => vec![reference(traversal).unwrap_or(Term::Opaque)],
        _ => vec![Term::Opaque],
    }
}

/// In JSON syntax, every string is a template.
pub(super) fn of_json(expression: &Json) -> Vec<Term> {
    match expression {
        Json::Null => Vec::new(),
        Json::Array(items) => items.iter().flat_map(of_json).collect(),
        Json::String(text) if !text.contains("${") && !text.contains("%{") => vec![Term::Literal(text.clone())],
        Json::String(text) => {
            let template = hcl_edit::parser::parse_template(text).unwrap_or_default();
            of_interpolation(template.as_single_element())
        }
        _ => vec![Term::Opaque],
    }
}

fn of_interpolation(element: Option<&Element>) -> Vec<Term> {
    element.and_then(Element::as_interpolation).map_or(vec![Term::Opaque], |interpolation| of_hcl(&interpolation.expr))
}

/// A traversal as the state writes addresses. `None` if a key is not a literal.
pub(super) fn address(traversal: &Traversal) -> Option<String> {
    let step = |operator: &TraversalOperator| match operator {
        TraversalOperator::GetAttr(name) => Some(format!(".{}", name.as_str())),
        TraversalOperator::Index(Expression::String(key)) => Some(format!("[{}]", Json::from(key.as_str()))),
        TraversalOperator::Index(Expression::Number(index)) => Some(format!("[{}]", index.value())),
        _ => None,
    };
    let steps: Option<String> = traversal.operators.iter().map(|operator| step(operator)).collect();
    Some(format!("{}{}", traversal.expr.as_variable()?.as_str(), steps?))
}

fn reference(traversal: &Traversal) -> Option<Term> {
    let whole = address(traversal)?;
    let (address, last) = whole.rsplit_once('.')?;
    Some(match address {
        "local" => Term::Local(last.to_owned()),
        _ => Term::Reference { address: address.to_owned(), attribute: last.to_owned() },
    })
}

pub(super) fn stored(state: &StateFile, address: &str, attribute: &str) -> Option<String> {
    let block = without_key(address);
    let resource =
        state.resources.iter().find(|resource| block.ends_with(&resource.name) && resource.address() == block)?;
    let instance = resource.instances().find(|instance| instance.address == address)?;
    instance.attributes.value(attribute).as_str().map(str::to_owned)
}
