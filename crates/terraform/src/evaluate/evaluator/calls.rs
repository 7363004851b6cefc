//! Evaluates function calls: the language's own, `try` and `can`, and the providers' functions.

use hcl_edit::expr::{Expression, FuncCall};

use super::Evaluator;
use super::scope::{MAY_FAIL, Scope};
use crate::evaluate::data::{DataType, Datum, Form, JsonTypes, MappingKind, SequenceKind, Text, from_json, to_json};
use crate::evaluate::functions::{self, Reading};
use crate::evaluate::outcome::{Outcome, Stop, invalid, unknown};

/// The functions that need a scope or a file, and so are not in the table of `functions`.
const SCOPED_FUNCTIONS: [&str; 7] =
    ["can", "try", "nonsensitive", "file", "fileexists", "templatefile", "templatestring"];

/// The names of the language's own functions that can be evaluated.
pub fn function_names() -> Vec<&'static str> {
    functions::all().map(|function| function.name).chain(SCOPED_FUNCTIONS).collect()
}

fn may_fail_on_types(name: &str, given: &[Datum]) -> bool {
    let is_unsure = |one: &Datum| match &one.form {
        Form::Sequence(own) => matches!(own.kind, SequenceKind::Untyped),
        Form::Mapping(own) => matches!(own.kind, MappingKind::Untyped),
        form => matches!(form, Form::Unknown(_)),
    };
    match name {
        "flatten" | "jsonencode" | "keys" | "length" | "merge" | "one" | "sensitive" | "values" => false,
        "coalescelist" | "concat" | "element" | "lookup" | "slice" => given.iter().any(is_unsure),
        _ => given.iter().any(|one| one.data_type().contains(&DataType::Unsure)),
    }
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, scope: Scope<'_>, call: &FuncCall) -> Outcome<Datum> {
        let name = call.name.name.as_str();
        let namespace = Vec::from_iter(call.name.namespace.iter().map(|step| step.as_str()));
        match (&namespace[..], name) {
            ([] | ["core"], "try" | "can") if !call.args.expand_final() => {
                self.attempt(Scope { is_trying: true, ..scope }, name, &Vec::from_iter(&call.args))
            }
            ([] | ["core"], _) => {
                let function = functions::all().find(|function| function.name == name);
                if function.is_none() && !SCOPED_FUNCTIONS.contains(&name) {
                    return unknown(&format!("the function {name} is not evaluated"));
                }
                let given = self.arguments(scope, call)?;
                if let Some(path) = call.args.iter().next().filter(|_| name.contains("file")) {
                    self.require_unwritten(scope, path)?;
                }
                let Some(function) = function else { return self.scoped_function(scope, name, &given) };
                if scope.is_trying && may_fail_on_types(name, &given) {
                    return unknown(MAY_FAIL);
                }
                let is_cheap = function.reading == Reading::One && !given.iter().any(|one| one.is_marked);
                self.budget.spend_bytes(given.iter().skip(usize::from(is_cheap)).map(Datum::bytes).sum())?;
                let result = match function.call(&given) {
                    Err(Stop::Unknown(gap)) => self
                        .call_on_arn_fields(function, &given)
                        .or_else(|| self.derived(function, &given))
                        .unwrap_or(Err(Stop::Unknown(gap)))
                        .map_err(|stop| self.naming_symbol(stop, &given)),
                    other => other,
                }?;
                self.budget.spend_bytes(if is_cheap { 0 } else { result.bytes() })?;
                Ok(result)
            }
            (["provider", provider], _) => {
                let given = Datum::tuple(self.arguments(scope, call)?)?;
                self.provider_function(provider, name, &given)
            }
            _ => invalid("there is no such function"),
        }
    }

    fn arguments(&mut self, scope: Scope<'_>, call: &FuncCall) -> Outcome<Vec<Datum>> {
        let mut given = call.args.iter().map(|one| self.member(scope, one)).collect::<Outcome<Vec<_>>>()?;
        if let Some(list) = given.pop_if(|_| call.args.expand_final()) {
            self.budget.spend(list.items()?.len())?;
            given.extend_from_slice(list.ordered_items()?);
        }
        Ok(given)
    }

    fn attempt(&mut self, scope: Scope<'_>, name: &str, expressions: &[&Expression]) -> Outcome<Datum> {
        let is_can = name == "can";
        if expressions.is_empty() || (is_can && expressions.len() > 1) {
            return invalid("a function has too few or too many arguments");
        }
        for expression in expressions {
            match self.expression(scope, expression) {
                Ok(_) if is_can => return Ok(true.into()),
                Err(Stop::Invalid(_)) => {}
                other => return other,
            }
        }
        if is_can { Ok(false.into()) } else { invalid("all the arguments of try fail") }
    }

    fn scoped_function(&mut self, scope: Scope<'_>, name: &str, given: &[Datum]) -> Outcome<Datum> {
        let result = match (name, given) {
            // A collection's members keep their marks, since some may have had one of their own.
            ("nonsensitive", [value]) => return Ok(Datum { is_marked: false, ..value.clone() }),
            ("file", [path]) => self.file(path)?,
            ("fileexists", [path]) => self.file_exists(path)?,
            ("templatefile", [path, variables]) => self.template_file(scope, path, variables)?,
            ("templatestring", [text, variables]) => self.template_string(scope, text, variables)?,
            _ => return unknown(&format!("this call of {name} is not evaluated")),
        };
        self.marked(result, given.iter().any(|one| one.is_marked))
    }

    fn provider_function(&mut self, provider: &str, name: &str, given: &Datum) -> Outcome<Datum> {
        self.budget.spend_bytes(given.bytes())?;
        // Where documents are merged, their order decides which statement stays. So lists of texts must be in order.
        let members =
            |one: &Datum| one.as_mapping().map_or(vec![one.clone()], |own| own.entries.values().cloned().collect());
        for list in given.items()?.iter().flat_map(members) {
            if list.items().is_ok_and(|items| items.iter().any(|item| item.text().is_ok())) {
                list.ordered_items()?;
            }
        }
        let (arguments, are_exact) = (given.to_strings()?, to_json(given).is_ok_and(|json| json.known().is_ok()));
        let Some(result) = self.providers.call(provider, name, arguments.items(), are_exact) else {
            return unknown(&format!("the function provider::{provider}::{name} is not evaluated on these arguments"));
        };
        let result = match result.as_str() {
            Some(text) => Text::assembled(text, !are_exact)?.into(),
            None => from_json(&(&result).into(), JsonTypes::Literal)?,
        };
        self.marked(result, given.is_sensitive())
    }
}
