//! `yamldecode`, without tags and anchors. The CLIs resolve plain scalars by rules of their own, between YAML 1.1 and
//! 1.2.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use crate::evaluate::data::{Datum, Number, Text};
use crate::evaluate::limits::{DEEPEST_NESTING, past_limit};
use crate::evaluate::outcome::{Outcome, unknown};

const UNHANDLED: &str = "this YAML is not evaluated: it has a tag, an anchor, several documents or a mistake";

type Events<'a> = Parser<std::str::Chars<'a>>;

pub(super) fn decode(text: &Text) -> Outcome<Datum> {
    let events = &mut Parser::new_from_str(text.in_order()?);
    let (Event::StreamStart, Event::DocumentStart) = (next(events)?, next(events)?) else { return unknown(UNHANDLED) };
    let datum = node(next(events)?, events, text, 0)?;
    if matches!((next(events)?, next(events)?), (Event::DocumentEnd, Event::StreamEnd)) {
        Ok(datum)
    } else {
        unknown(UNHANDLED)
    }
}

fn next(events: &mut Events<'_>) -> Outcome<Event> {
    events.next_token().map(|(event, _)| event).or_else(|_| unknown(UNHANDLED))
}

fn node(start: Event, events: &mut Events<'_>, whole: &Text, depth: usize) -> Outcome<Datum> {
    match start {
        _ if depth > DEEPEST_NESTING => past_limit("100 levels of nesting"),
        Event::Scalar(text, TScalarStyle::Plain, 0, None) => plain(&text),
        // An escape could spell a symbol's character, so the text is checked like any input.
        Event::Scalar(text, _, 0, None) if whole.with_symbols().contains("\\U") => Ok(Text::plain(&text)?.into()),
        Event::Scalar(text, _, 0, None) => Datum::string(&text),
        Event::SequenceStart(0, None) => {
            let mut items = Vec::new();
            loop {
                match next(events)? {
                    Event::SequenceEnd => return Datum::tuple(items),
                    event => items.push(node(event, events, whole, depth + 1)?),
                }
            }
        }
        Event::MappingStart(0, None) => {
            let mut entries = BTreeMap::new();
            loop {
                let key = match next(events)? {
                    Event::MappingEnd => return Datum::object(entries),
                    event => node(event, events, whole, depth + 1)?.text().or_else(|_| unknown(UNHANDLED))?,
                };
                entries.insert(key.with_symbols().to_owned(), node(next(events)?, events, whole, depth + 1)?);
            }
        }
        _ => unknown(UNHANDLED),
    }
}

fn plain(text: &str) -> Outcome<Datum> {
    static DECIMAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(0|-?[1-9][0-9]*)(\.[0-9]+)?$").expect("a valid pattern"));
    // Other forms of numbers, dates and times, and the merge key `<<`.
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^([-+.0-9][-+_0-9a-fxo]*\.?[-+_0-9e]*|[0-9]{4}-[0-9].*|[-+]?\.(inf|nan)|<<)$")
            .expect("a valid pattern")
    });
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Datum::null()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Ok(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Ok(false.into()),
        _ if DECIMAL.is_match(text) => Ok(Number::parse(text)?.into()),
        _ if SPECIAL.is_match(text) => unknown("the YAML has a date or number without quotes, which is not evaluated"),
        _ => Datum::string(text),
    }
}
