//! How a function is declared, and the helpers that several functions share.

use std::ops::RangeInclusive;

use crate::evaluate::data::{Arrangement, DataType, Datum, SequenceKind, Text, convert};
use crate::evaluate::outcome::{Outcome, invalid, unknown};

pub(super) const MANY: usize = usize::MAX;

/// How much of its arguments a function reads. That decides its cost, and when its result is sensitive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Whole,
    /// The function only moves members about, and each keeps its own mark.
    Members,
    /// The function picks one member, or counts the members.
    One,
}

pub(crate) struct Function {
    pub(crate) name: &'static str,
    pub(crate) reading: Reading,
    arity: RangeInclusive<usize>,
    work: fn(&[Datum]) -> Outcome<Datum>,
}

impl Function {
    pub(super) const fn new(
        name: &'static str,
        arity: RangeInclusive<usize>,
        work: fn(&[Datum]) -> Outcome<Datum>,
    ) -> Self {
        Self { name, reading: Reading::Whole, arity, work }
    }

    pub(super) const fn moving(self) -> Self {
        Self { reading: Reading::Members, ..self }
    }

    pub(super) const fn picking(self) -> Self {
        Self { reading: Reading::One, ..self }
    }

    pub(crate) fn call(&self, given: &[Datum]) -> Outcome<Datum> {
        if !self.arity.contains(&given.len()) {
            return invalid("a function has too few or too many arguments");
        }
        let is_sensitive =
            |one: &Datum| if self.reading == Reading::Whole { one.is_sensitive() } else { one.is_marked };
        Ok((self.work)(given)?.marked_if(given.iter().any(is_sensitive)))
    }
}

/// An argument that must be a string, and wholly known.
pub(super) fn known(given: &Datum) -> Outcome<String> {
    Ok(given.text()?.known()?.to_owned())
}

/// A known argument in plain ASCII, for work that counts characters or changes their case. Libraries differ on the
/// rest.
pub(super) fn ascii(given: &Datum) -> Outcome<String> {
    let text = known(given)?;
    let is_plain = text.chars().all(|c| matches!(c, ' '..='~' | '\t' | '\n'));
    if is_plain { Ok(text) } else { unknown("this function is evaluated only on plain ASCII") }
}

pub(super) fn as_strings(given: &Datum) -> Outcome<Datum> {
    convert(given, &DataType::List(DataType::String.into()))
}

/// A list of `texts`, which may have symbols.
pub(super) fn list_of_strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> Outcome<Datum> {
    let items = texts.into_iter().map(Datum::string).collect::<Outcome<_>>()?;
    Datum::sequence(SequenceKind::List(DataType::String), items, Arrangement::Exact)
}

pub(crate) fn joined(texts: &[Text], separator: &str) -> Outcome<Text> {
    crate::evaluate::limits::allow_size(texts.iter().map(|text| text.with_symbols().len() + separator.len()).sum())?;
    let parts = Vec::from_iter(texts.iter().map(Text::with_symbols));
    Text::assembled(&parts.join(separator), texts.iter().any(Text::is_loose))
}
