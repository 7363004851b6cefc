//! Functions with regular expressions. A pattern that Go and the `regex` crate may read differently is not evaluated.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::{Captures, Regex, RegexBuilder};

use super::table::{Function, ascii, known};
use crate::evaluate::data::{Arrangement, DataType, Datum, Form, SequenceKind, Text};
use crate::evaluate::limits::{BYTES_PER_STEP, allow_size, past_limit};
use crate::evaluate::outcome::{Outcome, invalid, unknown};

const LARGEST_PROGRAM: usize = 1 << 18;
const MOST_KEPT: usize = 256;
/// The longest text that is searched. Finding every match can take time by the square of its length.
const LONGEST_SUBJECT: usize = 1 << 15;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("replace", 3..=3, replace),
    Function::new("regex", 2..=2, |given| {
        let (pattern, text) = (compiled(&known(&given[0])?)?, subject(&given[1])?);
        member_type(&pattern)?;
        pattern.captures(&text).map_or_else(|| invalid("the pattern does not match"), |found| groups(&pattern, &found))
    }),
    Function::new("regexall", 2..=2, |given| {
        let (pattern, text) = (compiled(&known(&given[0])?)?, subject(&given[1])?);
        allow_size(pattern.find_iter(&text).count() * pattern.captures_len() * BYTES_PER_STEP)?;
        let items = pattern.captures_iter(&text).map(|found| groups(&pattern, &found)).collect::<Outcome<_>>();
        Datum::sequence(SequenceKind::List(member_type(&pattern)?), items?, Arrangement::Exact)
    }),
];

fn subject(given: &Datum) -> Outcome<String> {
    let text = ascii(given)?;
    if text.len() > LONGEST_SUBJECT {
        past_limit("32 KiB for a text that a regular expression searches")
    } else {
        Ok(text)
    }
}

pub(super) fn compiled(pattern: &str) -> Outcome<Regex> {
    // The syntax that only one of Go and `regex` has, or that they read differently: set operations, nested classes,
    // word edges, stacked repeats and some flags.
    static DIFFERS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"&&|--|~~|\\[<>uU]|\\b\{|\(\?[imsU-]*[xuR]|(^|[^\\])\[([^\]\\]|\\.)*\[[^:]|[*+?}][*+{]|\{[^}]*(\s|\d{4})|[^ -~\t\n]")
            .expect("a valid pattern")
    });
    // Compiled patterns are cached: one serves thousands of instances, and compiling takes far longer than matching.
    static KEPT: LazyLock<Mutex<HashMap<String, Option<Regex>>>> = LazyLock::new(Mutex::default);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if kept.len() > MOST_KEPT {
        kept.clear();
    }
    let compile = || {
        let without_escapes = pattern.replace(r"\\", "x").replace(r"\*", "x").replace(r"\+", "x").replace(r"\?", "x");
        RegexBuilder::new(pattern)
            .size_limit(LARGEST_PROGRAM)
            .build()
            .ok()
            .filter(|_| !DIFFERS.is_match(&without_escapes))
    };
    let found = kept.entry(pattern.to_owned()).or_insert_with(compile).clone();
    found.map_or_else(|| unknown("this regular expression is not evaluated"), Ok)
}

pub(super) fn member_type(pattern: &Regex) -> Outcome<DataType> {
    let names = Vec::from_iter(pattern.capture_names().flatten());
    match pattern.captures_len() - 1 {
        0 => Ok(DataType::String),
        count if names.is_empty() => Ok(DataType::Tuple(vec![DataType::String; count].into())),
        count if count == names.len() => Ok(DataType::Object(std::rc::Rc::new(
            names.iter().map(|name| ((*name).to_owned(), DataType::String)).collect(),
        ))),
        _ => invalid("the pattern has groups with and without names"),
    }
}

fn groups(pattern: &Regex, found: &Captures<'_>) -> Outcome<Datum> {
    let group =
        |at: usize| found.get(at).map_or(Ok(Form::Null(DataType::String).into()), |one| Datum::string(one.as_str()));
    let all = (1..found.len()).map(group).collect::<Outcome<Vec<_>>>()?;
    match member_type(pattern)? {
        DataType::String => group(0),
        DataType::Tuple(_) => Datum::tuple(all),
        _ => Datum::object(pattern.capture_names().flatten().map(str::to_owned).zip(all).collect()),
    }
}

/// Whether `text` is a marker that modules put into a document and replace later, such as `_BUCKET_ARN_`, `__account__`
/// or `{{name}}`. A name that is not known yet is assumed not to contain one.
fn is_placeholder(text: &str) -> bool {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^(_[A-Z][A-Z0-9_]{4,}_|[A-Z]{3,}(_[A-Z]{2,})+|__\w{3,}__|[$%]?[<{%@#]{1,2}[\w.-]{3,}[>}%@#]{1,2})$",
        )
        .expect("a valid pattern")
    });
    MARKER.is_match(text)
}

fn replace(given: &[Datum]) -> Outcome<Datum> {
    let (old, new) = (known(&given[1])?, given[2].text()?);
    let Some(pattern) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        let (text, new) = (given[0].text()?, new.in_order()?);
        let characters = if is_placeholder(&old) { text.with_symbols() } else { text.known()? };
        allow_size(characters.matches(&old).count().saturating_mul(new.len()))?;
        return Ok(Text::assembled(&characters.replace(&old, new), text.is_loose())?.into());
    };
    let (pattern, text, new) = (compiled(pattern)?, subject(&given[0])?, new.known()?);
    // Go and `regex` read `$` alike only before a short number, or a plain name in braces.
    static GROUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(\$|[1-9]?[0-9]\b|\{([1-9]?[0-9]|[A-Za-z_]\w*)\})").expect("a valid pattern"));
    if !new.is_ascii() || GROUP.replace_all(new, "").contains('$') {
        return unknown("this replacement is not evaluated");
    }
    allow_size(pattern.find_iter(&text).count() * new.len() + new.matches('$').count() * text.len())?;
    Datum::string(&pattern.replace_all(&text, new))
}
