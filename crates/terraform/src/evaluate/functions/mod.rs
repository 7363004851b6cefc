//! The language's functions, as far as policies are built with them. Those that need a scope or a file are in the
//! evaluator.
//!
//! Each gives the result that both CLIs give, or stops as unknown. A product test checks every one against their
//! consoles.

mod arns;
mod encodings;
mod format;
mod lists;
mod maps;
mod numbers;
mod patterns;
mod sets;
mod strings;
mod table;
mod yaml;

use super::data::{DataType, Datum, Form, convert};
use super::outcome::Outcome;
pub(super) use arns::{INSPECTING_FUNCTIONS, inspect_arn};
pub(super) use table::{Function, Reading, joined};

const TABLES: [&[Function]; 9] = [
    CONVERSIONS,
    encodings::FUNCTIONS,
    format::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    numbers::FUNCTIONS,
    patterns::FUNCTIONS,
    sets::FUNCTIONS,
    strings::FUNCTIONS,
];

const CONVERSIONS: &[Function] = &[
    Function::new("tobool", 1..=1, |given| to(given, DataType::Bool)),
    Function::new("tonumber", 1..=1, |given| to(given, DataType::Number)),
    Function::new("tostring", 1..=1, |given| to(given, DataType::String)),
    Function::new("tolist", 1..=1, |given| to(given, DataType::List(DataType::Any.into()))).moving(),
    Function::new("tomap", 1..=1, |given| to(given, DataType::Map(DataType::Any.into()))).moving(),
    Function::new("toset", 1..=1, |given| to(given, DataType::Set(DataType::Any.into()))),
    Function::new("sensitive", 1..=1, |given| Ok(given[0].clone().marked_if(true))),
];

fn to(given: &[Datum], wanted: DataType) -> Outcome<Datum> {
    let is_bare_null = matches!(given[0].known()?, Form::Null(DataType::Any));
    convert(&given[0], if is_bare_null && !wanted.is_primitive() { &DataType::Unsure } else { &wanted })
}

pub(super) fn all() -> impl Iterator<Item = &'static Function> {
    TABLES.into_iter().flatten()
}
