//! Reads a variable's `type`, and converts a value to it, filling in the defaults of optional attributes.

use std::collections::BTreeMap;
use std::rc::Rc;

use hcl_edit::expr::{Expression, ObjectKey};

use super::Evaluator;
use super::scope::Scope;
use crate::evaluate::data::{DataType, Datum, Form, MappingKind, SequenceKind, convert};
use crate::evaluate::outcome::{Outcome, unknown};
use crate::evaluate::source::{Argument, Origin, Written};

const UNREADABLE: &str = "steadyiam cannot read this type";

pub(super) struct Constraint {
    data_type: DataType,
    /// Empty unless some attribute within is optional.
    members: Vec<Member>,
}

struct Member {
    /// The name of an object's attribute. Empty for a member of any other type.
    name: String,
    constraint: Constraint,
    /// The default of an optional attribute, which is null if none is written. `None` for any other member.
    default: Option<Datum>,
}

impl Constraint {
    fn of(data_type: DataType, mut members: Vec<Member>) -> Self {
        if members.iter().all(|member| member.default.is_none() && member.constraint.members.is_empty()) {
            members.clear();
        }
        Self { data_type, members }
    }

    pub(super) fn conform(&self, value: &Datum) -> Outcome<Datum> {
        convert(&self.with_defaults(value)?, &self.data_type)
    }

    fn with_defaults(&self, value: &Datum) -> Outcome<Datum> {
        let filled = match (&value.form, &self.data_type) {
            _ if self.members.is_empty() => return Ok(value.clone()),
            // A null's own type need not have the optional attributes, so it becomes a bare null.
            (Form::Null(_), _) => Datum::null(),
            (Form::Sequence(own), DataType::List(_) | DataType::Set(_) | DataType::Tuple(_)) => {
                let items = own
                    .items
                    .iter()
                    .zip(self.members.iter().cycle())
                    .map(|(item, member)| member.constraint.with_defaults(item));
                Datum::sequence(SequenceKind::Tuple, items.collect::<Outcome<_>>()?, own.arrangement)?
            }
            (Form::Mapping(own), DataType::Map(_)) => {
                let entries = own
                    .entries
                    .iter()
                    .map(|(key, one)| Ok((key.clone(), self.members[0].constraint.with_defaults(one)?)));
                Datum::mapping(MappingKind::Object, entries.collect::<Outcome<_>>()?)?
            }
            (Form::Mapping(own), DataType::Object(_)) => {
                let mut entries = own.entries.clone();
                for Member { name, constraint, default } in &self.members {
                    let Some(given) = own.entries.get(name).or(default.as_ref()) else { continue };
                    entries.insert(name.clone(), constraint.with_defaults(&or_default(given, default.as_ref()))?);
                }
                Datum::object(entries)?
            }
            _ => return Ok(value.clone()),
        };
        Ok(filled.marked_if(value.is_marked))
    }
}

/// `given`, or `default` if `given` is null. If `given` may turn out to be null, the result is unknown.
pub(super) fn or_default(given: &Datum, default: Option<&Datum>) -> Datum {
    match (given.is_null(), default.filter(|default| !matches!(default.form, Form::Null(_)))) {
        (Ok(true), Some(default)) => default.clone(),
        (Err(stop), Some(_)) => stop.into_gap().into(),
        _ => given.clone(),
    }
}

impl Evaluator<'_> {
    pub(super) fn constraint(&mut self, scope: Scope<'_>, argument: &Argument) -> Outcome<Constraint> {
        match &argument.written {
            Written::Native(written) => self.read_type(Scope { origin: Some(&argument.origin), ..scope }, written),
            Written::Json(json) => {
                let text = json.as_str().unwrap_or_default();
                let Ok(written) = hcl_edit::parser::parse_expr(text) else { return unknown(UNREADABLE) };
                self.read_type(Scope { origin: Some(&Origin::in_string(argument.place(), text)), ..scope }, &written)
            }
        }
    }

    fn read_type(&mut self, scope: Scope<'_>, written: &Expression) -> Outcome<Constraint> {
        self.budget.spend(1)?;
        let (keyword, inner) = match written {
            Expression::Parenthesis(inner) => return self.read_type(scope, inner.inner()),
            Expression::Variable(keyword) => (keyword.as_str(), None),
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
            _ => return unknown(UNREADABLE),
        };
        let members: Vec<Member> = match inner {
            None => Vec::new(),
            Some(Expression::Array(items)) => {
                items.iter().map(|item| self.read_member(scope, "", item)).collect::<Outcome<_>>()?
            }
            Some(Expression::Object(attributes)) => {
                let name = |key: &'_ ObjectKey| key.as_ident().map(|name| name.as_str().to_owned());
                let members = attributes.iter().map(|(key, value)| match name(key) {
                    Some(name) => self.read_member(scope, &name, value.expr()),
                    None => unknown(UNREADABLE),
                });
                members.collect::<Outcome<_>>()?
            }
            Some(member) => vec![self.read_member(scope, "", member)?],
        };
        let mut types = members.iter().map(|member| member.constraint.data_type.clone());
        let data_type = match keyword {
            "any" => DataType::Any,
            "bool" => DataType::Bool,
            "number" => DataType::Number,
            "string" => DataType::String,
            "list" => DataType::List(types.next().unwrap_or(DataType::Any).into()),
            "set" => DataType::Set(types.next().unwrap_or(DataType::Any).into()),
            "map" => DataType::Map(types.next().unwrap_or(DataType::Any).into()),
            "tuple" => DataType::Tuple(types.collect()),
            "object" => {
                DataType::Object(Rc::new(BTreeMap::from_iter(members.iter().map(|one| one.name.clone()).zip(types))))
            }
            _ => return unknown(UNREADABLE),
        };
        Ok(Constraint::of(data_type, members))
    }

    fn read_member(&mut self, scope: Scope<'_>, name: &str, written: &Expression) -> Outcome<Member> {
        let Some(optional) = written.as_func_call().filter(|call| call.name.name.as_str() == "optional") else {
            return Ok(Member { name: name.to_owned(), constraint: self.read_type(scope, written)?, default: None });
        };
        let constraint =
            optional.args.get(0).map_or_else(|| unknown(UNREADABLE), |inner| self.read_type(scope, inner))?;
        let default = optional.args.get(1).map_or(Ok(Datum::null()), |default| self.expression(scope, default))?;
        Ok(Member { name: name.to_owned(), default: Some(constraint.conform(&default)?), constraint })
    }
}
