//! Source and override documents.
//!
//! Stock drops a bare number in a condition and any key that it does not know, and turns any string principal into
//! `"*"`. Each of those can widen access unseen, so here they are kept, for the checks on the policy to judge.

use serde_json::{Map, Value as Json, json};
use steadyiam_policy::{Policy, Service, same};
use steadyiam_terraform::{Diagnostic, Field, Object, Result};

use super::document::{Document, STATEMENT_KEYS, Statement, descending, one_or_many};

pub(super) fn read_all(
    config: &Object,
    field: Field<Vec<String>>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Document>> {
    let texts = config.value(field.name).items().iter().enumerate();
    let texts = texts.filter_map(|(index, text)| Some((format!("{}[{index}]", field.name), text.as_str()?)));
    let given = texts.filter(|(_, text)| !matches!(text.trim(), "" | "null"));
    given
        .map(|(place, text)| read(text, &place, warnings).map_err(|cause| invalid(&place, &cause).at(field.name)))
        .collect()
}

fn invalid(place: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(
        format!("Invalid document in {place}"),
        format!("The text is not a policy: {cause}. Give one policy document, as JSON."),
    )
}

fn read(text: &str, place: &str, warnings: &mut Vec<Diagnostic>) -> std::result::Result<Document, String> {
    let written = Policy::parse(text).map_err(|error| error.to_string())?;
    let mut root: Map<String, Json> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if !Policy::parse(&Json::Object(root.clone()).to_string())
        .is_ok_and(|read| same(&written, &read, Service::Resource))
    {
        warnings.push(Diagnostic::warning(
            format!("A key is repeated in {place}"),
            "Only its last value is used. Merge the two into one.",
        ));
    }
    let statements = match take(&mut root, "Statement") {
        Some(Json::Array(items)) => items,
        single => Vec::from_iter(single),
    };
    let mut text_of = |key: &str| match take(&mut root, key) {
        None => Ok(String::new()),
        Some(Json::String(text)) => Ok(text),
        Some(_) => Err(format!("{key} is not a string")),
    };
    let version = text_of("Version")?;
    let id = text_of("Id")?;
    Ok(Document {
        version,
        id,
        statements: statements.into_iter().map(statement).collect::<std::result::Result<_, _>>()?,
        unknown: root,
    })
}

/// Removes a member, matching its key without regard to case as stock does. The last one counts, and null is absent.
fn take(members: &mut Map<String, Json>, key: &str) -> Option<Json> {
    let last = members.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(key))?.1.clone();
    members.retain(|name, _| !name.eq_ignore_ascii_case(key));
    Some(last).filter(|value| !value.is_null())
}

fn statement(written: Json) -> std::result::Result<Statement, String> {
    let Json::Object(mut members) = written else { return Err("a statement is not an object".to_owned()) };
    let mut statement = Statement::new();
    for key in STATEMENT_KEYS {
        let value = take(&mut members, key).and_then(|value| match key {
            "Sid" | "Effect" => Some(value).filter(|value| value != ""),
            "Principal" | "NotPrincipal" => principals(value),
            "Condition" => conditions(value),
            _ => Some(value),
        });
        statement.extend(value.map(|value| (key.to_owned(), value)));
    }
    statement.extend(members);
    Ok(statement)
}

/// The text of each value, if all are strings, numbers or booleans.
fn texts(values: &Json) -> Option<Vec<String>> {
    let text = |value: &Json| match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice).iter().map(text).collect()
}

fn principals(mut written: Json) -> Option<Json> {
    if written == json!({"*": "*"}) || written == json!({"*": ["*"]}) {
        return Some("*".into());
    }
    if let Json::Object(by_type) = &mut written {
        by_type.sort_keys();
        for identifiers in by_type.values_mut().filter(|identifiers| identifiers.is_array()) {
            *identifiers = texts(identifiers).map_or_else(|| identifiers.clone(), |texts| descending(texts).into());
        }
    }
    Some(written).filter(|principals| *principals != json!({}))
}

fn conditions(mut written: Json) -> Option<Json> {
    if let Json::Object(by_test) = &mut written {
        by_test.sort_keys();
        by_test.retain(|_, by_key| *by_key != json!({}) && !by_key.is_null());
        for by_key in by_test.values_mut().filter_map(Json::as_object_mut) {
            by_key.sort_keys();
            for values in by_key.values_mut() {
                *values = texts(values).map_or_else(|| values.clone(), one_or_many);
            }
        }
    }
    Some(written).filter(|conditions| *conditions != json!({}))
}
