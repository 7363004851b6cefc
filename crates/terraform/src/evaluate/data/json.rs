//! Converts values from JSON and to it.

use std::fmt::Write;

use serde_json::Value as Json;

use super::datum::{Arrangement, Datum, Form, MappingKind, SequenceKind};
use super::number::Number;
use super::text::Text;
use super::types::DataType;
use crate::evaluate::outcome::{Outcome, Stop};

/// Where JSON comes from, which decides the types of its arrays and objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JsonTypes {
    /// A literal or a variable's value, which has tuples and objects.
    Literal,
    /// A resource's attributes. We lack their schema, so their collections are untyped.
    Stored,
    /// The result of `jsondecode`, which has tuples and objects. Its strings can have symbols.
    Decoded(Arrangement),
}

/// The value of `json`. A string or number that cannot be represented becomes an unknown part.
pub(crate) fn from_json(json: &Json, types: JsonTypes) -> Outcome<Datum> {
    let is_stored = types == JsonTypes::Stored;
    let text = |text: &str| match types {
        JsonTypes::Decoded(_) => Text::assembled(text, false),
        _ => Text::plain(text),
    };
    let datum = match json {
        Json::Null => Ok(Form::Null(if is_stored { DataType::Unsure } else { DataType::Any }).into()),
        Json::Bool(flag) => Ok((*flag).into()),
        Json::Number(number) => Number::parse(number.as_str()).map(Datum::from),
        Json::String(string) => text(string).map(Datum::from),
        Json::Array(items) => Datum::sequence(
            if is_stored { SequenceKind::Untyped } else { SequenceKind::Tuple },
            items.iter().map(|item| from_json(item, types)).collect::<Outcome<_>>()?,
            if let JsonTypes::Decoded(arrangement) = types { arrangement } else { Arrangement::Exact },
        ),
        Json::Object(members) => {
            let entry =
                |(key, member): (&String, _)| Ok((text(key)?.with_symbols().to_owned(), from_json(member, types)?));
            let kind = if is_stored { MappingKind::Untyped } else { MappingKind::Object };
            members.iter().map(entry).collect::<Outcome<_>>().and_then(|entries| Datum::mapping(kind, entries))
        }
    };
    datum.or_else(|stop| if let Stop::Unknown(gap) = stop { Ok(gap.into()) } else { Err(stop) })
}

/// The value as `jsonencode` writes it.
pub(crate) fn to_json(datum: &Datum) -> Outcome<Text> {
    let mut json = String::new();
    write_value(datum, &mut json)?;
    Text::assembled(&json, datum.is_loose())
}

fn write_value(datum: &Datum, json: &mut String) -> Outcome<()> {
    let separate = |json: &mut String, at: usize| json.extend((at > 0).then_some(','));
    match datum.known()? {
        Form::Null(_) => json.push_str("null"),
        Form::Text(text) => write_string(text.in_order()?, json),
        Form::Sequence(sequence) => {
            json.push('[');
            for (at, item) in sequence.items.iter().enumerate() {
                separate(json, at);
                write_value(item, json)?;
            }
            json.push(']');
        }
        Form::Mapping(mapping) => {
            json.push('{');
            for (at, (key, member)) in mapping.entries.iter().enumerate() {
                separate(json, at);
                write_string(key, json);
                json.push(':');
                write_value(member, json)?;
            }
            json.push('}');
        }
        _ => json.push_str(datum.text()?.known()?),
    }
    Ok(())
}

/// Writes a JSON string as Go does, which also escapes the characters that HTML and JavaScript would act on.
fn write_string(text: &str, json: &mut String) {
    for c in Json::from(text).to_string().chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => drop(write!(json, "\\u{:04x}", u32::from(c))),
            _ => json.push(c),
        }
    }
}
