//! `format` and `formatlist`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::table::{Function, MANY, ascii, joined};
use crate::evaluate::data::{Arrangement, DataType, Datum, Form, SequenceKind, Text, to_json};
use crate::evaluate::limits::allow_size;
use crate::evaluate::outcome::{Outcome, invalid, unknown};

const UNHANDLED: &str = "this verb of format is not evaluated";

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("format", 1..=MANY, |given| Ok(format(&given[0].text()?, &given[1..])?.into())),
    Function::new("formatlist", 1..=MANY, formatlist),
];

fn format(pattern: &Text, values: &[Datum]) -> Outcome<Text> {
    static VERB: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%%|%(?<flag>[-0#]?)(?<width>[1-9][0-9]{0,2})?(?:\[(?<index>[1-9][0-9]?)\])?(?<verb>[sdvqt])|%")
            .expect("a valid pattern")
    });
    let source = pattern.with_symbols();
    let (mut parts, mut copied, mut next, mut used) = (Vec::new(), 0, 0, 0);
    for verb in VERB.captures_iter(source) {
        let span = verb.get_match().range();
        parts.push(Text::assembled(&source[copied..span.start], pattern.is_loose())?);
        copied = span.end;
        parts.push(match &verb[0] {
            "%%" => Text::plain("%")?,
            "%" => return unknown(UNHANDLED),
            _ => {
                next = number(&verb, "index").unwrap_or(next + 1);
                used = used.max(next);
                let Some(value) = values.get(next - 1) else { return invalid("format has too few arguments") };
                allow_size(parts.len() * value.bytes() / 2)?;
                formatted(&verb, value)?
            }
        });
    }
    if used < values.len() {
        return invalid("format has too many arguments");
    }
    parts.push(Text::assembled(&source[copied..], pattern.is_loose())?);
    joined(&parts, "")
}

fn number(verb: &Captures<'_>, name: &str) -> Option<usize> {
    verb.name(name)?.as_str().parse().ok()
}

fn formatted(verb: &Captures<'_>, value: &Datum) -> Outcome<Text> {
    let flag = &verb["flag"];
    let text = match (&verb["verb"], value.known()?) {
        ("v", Form::Text(text)) if flag != "#" => text.clone(),
        // Go's `%g` writes an exponent outside this range.
        ("v", Form::Number(number))
            if flag != "#"
                && !(1e-4..1e6).contains(&number.exactly()?.abs().max(f64::from(number.exactly()? == 0.0))) =>
        {
            return unknown(UNHANDLED);
        }
        ("v", _) => to_json(value)?,
        _ if flag == "#" => return unknown(UNHANDLED),
        ("s", _) => value.text()?,
        ("q", _) => to_json(&value.text()?.into())?,
        ("t", _) => return Text::plain(&value.flag()?.to_string()),
        _ => {
            let whole = value.number()?.whole()?;
            if flag == "0" {
                return Text::plain(&format!("{whole:0width$}", width = number(verb, "width").unwrap_or(0)));
            }
            Text::plain(&whole.to_string())?
        }
    };
    let Some(width) = number(verb, "width") else { return Ok(text) };
    let text = ascii(&text.into())?;
    Text::plain(&match flag {
        "-" => format!("{text:<width$}"),
        "0" => format!("{text:0>width$}"),
        _ => format!("{text:>width$}"),
    })
}

fn formatlist(given: &[Datum]) -> Outcome<Datum> {
    let (pattern, values) = (given[0].text()?, &given[1..]);
    let forms = values.iter().map(Datum::known).collect::<Outcome<Vec<_>>>()?;
    if forms.iter().any(|form| matches!(form, Form::Null(_))) {
        return unknown("formatlist is not evaluated on a null");
    }
    let lists = Vec::from_iter(values.iter().filter_map(|value| value.as_sequence().ok()));
    if lists.len() > 1 {
        lists.iter().try_for_each(|list| list.in_order().map(drop))?;
    }
    let (length, arrangement) =
        lists.first().map_or((1, Arrangement::Exact), |list| (list.items.len(), list.arrangement));
    if lists.iter().any(|list| list.items.len() != length) {
        return invalid("the lists differ in length");
    }
    let mut bytes = 0;
    let line = |at: usize| {
        let row = values.iter().map(|value| value.items().map_or(value, |items| &items[at]).clone());
        let line = Datum::from(format(&pattern, &Vec::from_iter(row))?);
        bytes += line.bytes();
        allow_size(bytes).map(|()| line)
    };
    Datum::sequence(SequenceKind::List(DataType::String), (0..length).map(line).collect::<Outcome<_>>()?, arrangement)
}
