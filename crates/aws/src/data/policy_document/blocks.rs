//! The `statement` blocks of `aws_iam_policy_document`: their schema, and the JSON that they give.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use steadyiam_terraform::{Attribute, Diagnostic, Field, Object, Result, StringSet};

use super::document::{Document, STATEMENT_KEYS, Statement, descending, one_or_many};
use super::set_order::as_stock;
use crate::fields::POLICY_ID;

const STATEMENT: Field<Vec<Object>> = Field::new("statement");
const SID: Field<String> = Field::new("sid");
const EFFECT: Field<String> = Field::new("effect");
const ACTIONS: Field<StringSet> = Field::new("actions");
const NOT_ACTIONS: Field<StringSet> = Field::new("not_actions");
const RESOURCES: Field<StringSet> = Field::new("resources");
const NOT_RESOURCES: Field<StringSet> = Field::new("not_resources");
const PRINCIPALS: Field<Vec<Object>> = Field::new("principals");
const NOT_PRINCIPALS: Field<Vec<Object>> = Field::new("not_principals");
const TYPE: Field<String> = Field::new("type");
const IDENTIFIERS: Field<StringSet> = Field::new("identifiers");
const CONDITION: Field<Vec<Object>> = Field::new("condition");
const TEST: Field<String> = Field::new("test");
const VARIABLE: Field<String> = Field::new("variable");
const VALUES: Field<Vec<String>> = Field::new("values");

pub(super) fn attribute() -> Attribute {
    let list = |field: Field<StringSet>, description| field.defaulting(StringSet::new(), description);
    let principal =
        || vec![TYPE.required("Such as AWS or Service."), IDENTIFIERS.required("The principals of that type.")];
    let test = vec![
        TEST.required("The operator."),
        VARIABLE.required("The condition key."),
        VALUES.required("Any one may match."),
    ];
    let statement = vec![
        SID.defaulting("", "The Sid."),
        EFFECT.defaulting("Allow", "Allow or Deny.").one_of(&["Allow", "Deny"]),
        list(ACTIONS, "Action."),
        list(NOT_ACTIONS, "NotAction."),
        list(RESOURCES, "Resource."),
        list(NOT_RESOURCES, "NotResource."),
        PRINCIPALS.set_of(principal(), "Principal."),
        NOT_PRINCIPALS.set_of(principal(), "NotPrincipal."),
        CONDITION.set_of(test, "Condition."),
    ];
    STATEMENT.list_of(statement, "A statement. In resources, identifiers and values, `&{` becomes `${`.")
}

pub(super) fn read(config: &Object, version: &str, order: Order) -> Result<Document> {
    let writer = Writer { version, order };
    let statements = config.get(STATEMENT).iter().map(|block| writer.statement(block)).collect::<Result<_>>()?;
    Ok(Document { version: version.to_owned(), id: config.get(POLICY_ID), statements, ..Document::default() })
}

/// The order of lists in the output: stock's for the data source, and the author's for the functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Stocks,
    Authors,
}

struct Writer<'a> {
    order: Order,
    version: &'a str,
}

impl Writer<'_> {
    fn statement(&self, block: &Object) -> Result<Statement> {
        let sorted = |field: Field<StringSet>| {
            Some(self.listed(block, field)).filter(|values| !values.is_empty()).map(|values| self.sorted(values))
        };
        let resources = |field| sorted(field).map(|values| self.with_variables(values).map(one_or_many)).transpose();
        let values = [
            block.given(SID).map(Json::from),
            block.given(EFFECT).map(Json::from),
            sorted(ACTIONS).map(one_or_many),
            sorted(NOT_ACTIONS).map(one_or_many),
            resources(RESOURCES)?,
            resources(NOT_RESOURCES)?,
            block.given(PRINCIPALS).map(|blocks| self.principals(blocks)).transpose()?,
            block.given(NOT_PRINCIPALS).map(|blocks| self.principals(blocks)).transpose()?,
            block.given(CONDITION).map(|blocks| self.conditions(blocks)).transpose()?,
        ];
        Ok(STATEMENT_KEYS.into_iter().zip(values).filter_map(|(key, value)| Some((key.to_owned(), value?))).collect())
    }

    /// The values of `field` in their given order, without repeats.
    fn listed(&self, block: &Object, field: Field<StringSet>) -> Vec<String> {
        let (mut values, mut seen) = (block.get(Field::<Vec<String>>::new(field.name)), StringSet::new());
        values.retain(|value| seen.insert(value.clone()));
        values
    }

    fn sorted(&self, values: Vec<String>) -> Vec<String> {
        if self.order == Order::Stocks { descending(values) } else { values }
    }

    fn arranged(&self, blocks: Vec<Object>, sets: &[&str]) -> Vec<Object> {
        if self.order == Order::Stocks { as_stock(blocks, sets) } else { blocks }
    }

    fn with_variables(&self, values: Vec<String>) -> Result<Vec<String>> {
        match values.iter().find(|value| value.contains("&{")).filter(|_| self.version == "2008-10-17") {
            Some(value) => Err(Diagnostic::error(
                format!("{value:?} has a policy variable, which version 2008-10-17 lacks"),
                "Set version to \"2012-10-17\".",
            )),
            None => Ok(values.iter().map(|value| value.replace("&{", "${")).collect()),
        }
    }

    fn principals(&self, blocks: Vec<Object>) -> Result<Json> {
        let mut by_type = BTreeMap::<String, Vec<Vec<String>>>::new();
        for block in self.arranged(blocks, &[IDENTIFIERS.name]) {
            let identifiers = self.with_variables(self.listed(&block, IDENTIFIERS))?;
            by_type.entry(block.get(TYPE)).or_default().push(self.sorted(identifiers));
        }
        let joined = |parts: Vec<Vec<String>>| {
            if parts.len() == 1 { one_or_many(parts.concat()) } else { parts.concat().into() }
        };
        let principals = Json::Object(by_type.into_iter().map(|(kind, parts)| (kind, joined(parts))).collect());
        Ok(if principals == json!({"*": "*"}) { "*".into() } else { principals })
    }

    fn conditions(&self, blocks: Vec<Object>) -> Result<Json> {
        let mut by_test = BTreeMap::<String, BTreeMap<String, Vec<String>>>::new();
        for block in self.arranged(blocks, &[]) {
            by_test
                .entry(block.get(TEST))
                .or_default()
                .entry(block.get(VARIABLE))
                .or_default()
                .extend(self.with_variables(block.get(VALUES))?);
        }
        let keys = |keys: BTreeMap<String, Vec<String>>| {
            Json::Object(keys.into_iter().map(|(key, values)| (key, one_or_many(values))).collect())
        };
        Ok(Json::Object(by_test.into_iter().map(|(test, by_key)| (test, keys(by_key))).collect()))
    }
}
