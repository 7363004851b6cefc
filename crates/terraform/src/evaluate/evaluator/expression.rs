//! Evaluates literals, tuples and objects, and hands every other kind of expression to its own module.

use std::collections::BTreeMap;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, Object, ObjectKey};
use serde_json::Value as Json;

use super::Evaluator;
use super::scope::Scope;
use super::template::Layout;
use crate::evaluate::data::{Datum, JsonTypes, Number, Text, from_json};
use crate::evaluate::outcome::{Outcome, Stop, unknown};
use crate::evaluate::source::{Argument, Origin, Written};
use crate::syntax::parse_template;

/// Turns an unknown outcome into an unknown member, since a collection with one can still be of use. Inside `try` it
/// stays an error, since the member might fail there.
pub(super) fn as_member(scope: Scope<'_>, outcome: Outcome<Datum>) -> Outcome<Datum> {
    match outcome {
        Err(Stop::Unknown(gap)) if !scope.is_trying => Ok(gap.into()),
        other => other,
    }
}

/// Gives a place to a failure, or to an unknown value, that has none yet.
fn located(outcome: Outcome<Datum>, place: impl Fn() -> Option<crate::evaluate::Place>) -> Outcome<Datum> {
    outcome.map(|datum| datum.located(&place)).map_err(|stop| stop.at(&place))
}

impl Evaluator<'_> {
    pub(super) fn argument(&mut self, scope: Scope<'_>, argument: &Argument) -> Outcome<Datum> {
        let outcome = match &argument.written {
            Written::Native(expression) => {
                self.expression(Scope { origin: Some(&argument.origin), ..scope }, expression)
            }
            Written::Json(json) => self.json(scope, json, argument),
        };
        located(outcome, || Some(argument.place()))
    }

    fn json(&mut self, scope: Scope<'_>, json: &Json, argument: &Argument) -> Outcome<Datum> {
        self.budget.spend(1)?;
        match json {
            Json::String(text) => self.json_string(scope, text, argument),
            Json::Array(items) => Datum::tuple(
                items.iter().map(|item| as_member(scope, self.json(scope, item, argument))).collect::<Outcome<_>>()?,
            ),
            Json::Object(members) => {
                let (mut entries, mut is_sensitive) = (BTreeMap::new(), false);
                for (key, member) in members {
                    let key = self.json_string(scope, key, argument)?;
                    is_sensitive |= key.is_marked;
                    entries.insert(
                        key.text()?.in_order()?.to_owned(),
                        as_member(scope, self.json(scope, member, argument))?,
                    );
                }
                Ok(Datum::object(entries)?.marked_if(is_sensitive))
            }
            leaf => from_json(leaf, JsonTypes::Literal),
        }
    }

    fn json_string(&mut self, scope: Scope<'_>, text: &str, argument: &Argument) -> Outcome<Datum> {
        self.budget.spend_bytes(text.len())?;
        if !text.contains("${") && !text.contains("%{") {
            return Ok(Text::plain(text)?.into());
        }
        let Ok(parsed) = parse_template(text) else { return unknown("steadyiam cannot parse this") };
        let origin = Origin::in_string(argument.place(), &parsed.text);
        self.template(Scope { origin: Some(&origin), ..scope }, &parsed.tree, Layout::Lines)
    }

    pub(super) fn expression(&mut self, scope: Scope<'_>, expression: &Expression) -> Outcome<Datum> {
        let outcome = self.budget.descend().and_then(|()| {
            let outcome = self.by_kind(scope, expression);
            self.budget.ascend();
            outcome
        });
        located(outcome, || scope.place(expression.span()))
    }

    pub(super) fn member(&mut self, scope: Scope<'_>, expression: &Expression) -> Outcome<Datum> {
        as_member(scope, self.expression(scope, expression))
    }

    fn by_kind(&mut self, scope: Scope<'_>, expression: &Expression) -> Outcome<Datum> {
        match expression {
            Expression::Null(_) => Ok(Datum::null()),
            Expression::Bool(flag) => Ok((*flag.value()).into()),
            Expression::Number(number) => {
                // The digits are taken from the source, since the parser's own value is already rounded.
                let digits =
                    number.as_repr().map_or_else(|| number.value().to_string(), |raw| raw.split_whitespace().collect());
                Ok(Number::parse(&digits)?.into())
            }
            Expression::String(text) => {
                self.budget.spend_bytes(text.len())?;
                Ok(Text::plain(text)?.into())
            }
            Expression::Array(items) => {
                Datum::tuple(items.iter().map(|item| self.member(scope, item)).collect::<Outcome<_>>()?)
            }
            Expression::Object(object) => self.object(scope, object),
            Expression::StringTemplate(template) => self.template(scope, template, Layout::Quoted),
            Expression::HeredocTemplate(heredoc) => match scope.source(expression.span()) {
                Some(written) if written.starts_with("<<-") => {
                    self.template(scope, &heredoc.template, Layout::Indented)
                }
                Some(_) => self.template(scope, &heredoc.template, Layout::Lines),
                None => unknown("steadyiam cannot parse this"),
            },
            Expression::Parenthesis(inner) => self.expression(scope, inner.inner()),
            Expression::Variable(_) => self.traverse(scope, expression, &[]),
            Expression::Traversal(traversal) => self.traverse(scope, &traversal.expr, &traversal.operators),
            Expression::Conditional(conditional) => self.conditional(scope, conditional),
            Expression::UnaryOp(operation) => self.unary(scope, operation),
            Expression::BinaryOp(operation) => self.binary(scope, operation),
            Expression::FuncCall(call) => self.call(scope, call),
            Expression::ForExpr(comprehension) => self.comprehension(scope, comprehension),
        }
    }

    fn object(&mut self, scope: Scope<'_>, object: &Object) -> Outcome<Datum> {
        let (mut entries, mut is_sensitive) = (BTreeMap::new(), false);
        for (key, value) in object {
            let key = match key {
                ObjectKey::Ident(name) => Text::plain(name.as_str())?.into(),
                ObjectKey::Expression(Expression::Null(_)) => Text::plain("null")?.into(),
                ObjectKey::Expression(key) => self.expression(scope, key)?,
            };
            is_sensitive |= key.is_marked;
            entries.insert(key.text()?.in_order()?.to_owned(), self.member(scope, value.expr())?);
        }
        self.marked(Datum::object(entries)?, is_sensitive)
    }

    /// Marks `datum` if `is_sensitive`. Marking copies a collection, so it is charged to the budget.
    pub(super) fn marked(&mut self, datum: Datum, is_sensitive: bool) -> Outcome<Datum> {
        if is_sensitive && !datum.is_marked {
            self.budget.spend_bytes(datum.bytes())?;
        }
        Ok(datum.marked_if(is_sensitive))
    }
}
