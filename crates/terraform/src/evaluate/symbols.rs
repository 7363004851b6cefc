//! The table of symbols: which reference each stands for, and what is known of its value's form.

use std::collections::HashMap;
use std::ops::Range;

use super::data::{ACCOUNTS, ARN_FIELDS, DERIVED, IDENTIFIERS, PARTITIONS, REGIONS, is_symbol};
use super::limits::past_limit;
use super::outcome::Outcome;

/// A known shape that is shorter than this could be in a text by chance, so it is not turned back into its symbol.
const SHORTEST_TELLING_SHAPE: usize = 12;

/// Whether a symbol's value can be empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Emptiness {
    Never,
    /// The value can be empty, as the ARN of a stream is while the stream is turned off.
    Possible,
}

#[derive(Clone)]
struct Symbol {
    reference: String,
    /// As much of the value as is known, such as the start of an ARN, with the symbol itself for each unknown part.
    shape: String,
    /// For an ARN whose colons are all known: its text, with `{?}` in each field that is not known.
    outline: Option<String>,
}

/// The symbols of one evaluation. Each reference has one symbol, which is so equal to itself wherever it turns up.
#[derive(Default)]
pub struct Symbols {
    all: HashMap<char, Symbol>,
    by_reference: HashMap<String, char>,
    /// How many symbols of each range are in use, by the range's start.
    taken: HashMap<u32, usize>,
}

impl Symbols {
    /// The symbol for `reference`. In `shape`, `{?}` marks what is not known.
    pub(super) fn symbol(&mut self, reference: String, shape: &str, emptiness: Emptiness) -> Outcome<char> {
        self.take(if emptiness == Emptiness::Never { IDENTIFIERS } else { DERIVED }, reference, shape)
    }

    fn take(&mut self, mut range: Range<u32>, reference: String, shape: &str) -> Outcome<char> {
        if let Some(known) = self.by_reference.get(&reference) {
            return Ok(*known);
        }
        let taken = self.taken.entry(range.start).or_default();
        let Some(symbol) = range.nth(*taken).and_then(char::from_u32) else {
            return past_limit("names that are not known yet");
        };
        *taken += 1;
        let shape = self.shaped(shape).replace("{?}", &symbol.to_string());
        self.by_reference.insert(reference.clone(), symbol);
        self.all.insert(symbol, Symbol { reference, shape, outline: None });
        Ok(symbol)
    }

    pub(super) fn arn(&mut self, reference: String, shape: &str, outline: Option<String>) -> Outcome<char> {
        let symbol = self.take(IDENTIFIERS, reference, shape)?;
        self.all.entry(symbol).and_modify(|arn| arn.outline = outline);
        Ok(symbol)
    }

    /// `text` with each ARN's symbol replaced by the ARN's fields, and a new symbol for each field that is not known.
    pub(super) fn spelled_out(&mut self, text: &str) -> Outcome<String> {
        let mut spelled = String::new();
        for c in text.chars() {
            let Some(Symbol { reference, shape, outline: Some(outline) }) = self.all.get(&c).cloned() else {
                spelled.push(c);
                continue;
            };
            let mut shapes = shape.split(':');
            let fields = outline.split(':').enumerate().map(|(at, field)| {
                let shape = shapes.next().unwrap_or("{?}");
                let Some((start, _)) = field.split_once("{?}") else { return Ok(field.to_owned()) };
                let range = match at {
                    1 => PARTITIONS,
                    3 => REGIONS,
                    4 => ACCOUNTS,
                    _ => ARN_FIELDS.start..PARTITIONS.start,
                };
                let mut rest = format!("split(\":\", {reference})[{at}]");
                if !start.is_empty() {
                    rest = format!("trimprefix({rest}, {})", self.as_expression(start));
                }
                Ok(format!("{start}{}", self.take(range, rest, shape.strip_prefix(start).unwrap_or("{?}"))?))
            });
            spelled += &fields.collect::<Outcome<Vec<_>>>()?.join(":");
        }
        Ok(spelled)
    }

    fn replaced(&self, text: &str, with: impl Fn(&Symbol) -> String) -> String {
        let mut replaced = String::with_capacity(text.len());
        for c in text.chars() {
            match is_symbol(c).then(|| self.all.get(&c)).flatten() {
                Some(symbol) => replaced += &with(symbol),
                None => replaced.push(c),
            }
        }
        replaced
    }

    pub fn are_in(text: &str) -> bool {
        !text.is_ascii() && text.contains(is_symbol)
    }

    /// Whether a symbol that can be empty stands beside a wildcard, which would then match far more than it seems to.
    pub fn can_widen(text: &str) -> bool {
        let is_derived = |c: char| DERIVED.contains(&c.into());
        text.chars()
            .zip(text.chars().skip(1))
            .any(|(a, b)| (is_derived(a) && "*?".contains(b)) || ("*?".contains(a) && is_derived(b)))
    }

    /// The reference that `text` stands for, if it is exactly one symbol.
    pub fn reference(&self, text: &str) -> Option<&str> {
        Some(&self.all.get(&text.parse().ok()?)?.reference)
    }

    /// `text` with each symbol replaced by its reference in angle brackets, such as `<aws_iam_role.a.arn>`.
    pub fn shown(&self, text: &str) -> String {
        self.replaced(text, |symbol| format!("<{}>", symbol.reference))
    }

    /// Like [`Self::shown`] for JSON text, where a reference's own quotes need escapes.
    pub fn shown_in_json(&self, json: &str) -> String {
        self.replaced(json, |symbol| format!("<{}>", escaped(&symbol.reference)))
    }

    /// JSON text with each symbol replaced by a stand-in that has the real value's form, and is like no other value.
    pub fn shaped(&self, json: &str) -> String {
        self.replaced(json, |symbol| escaped(&symbol.shape))
    }

    /// `text` with each symbol in the real value's form, and its reference for each unknown part, as in
    /// `arn:aws:kms:eu-west-1:111122223333:key/<aws_kms_key.a.key_id>`. The characters of a reference that JSON, a
    /// pattern or an ARN would read as its own are escaped.
    pub fn spelled(&self, text: &str) -> String {
        let inert = |c: char| match c {
            '"' => "'".to_owned(),
            _ if "*?:/\\$%".contains(c) || c.is_control() => format!("%{:02X}", u32::from(c)),
            _ => c.to_string(),
        };
        self.replaced(&self.shaped(text), |symbol| {
            format!("<{}>", String::from_iter(symbol.reference.chars().map(inert)))
        })
    }

    /// Turns the stand-ins in `piece` back into references. `piece` is a part of what [`Self::shaped`] made of
    /// `original`.
    pub fn unshaped(&self, piece: &str, original: &str) -> String {
        let mut used = Vec::from_iter(original.chars().filter_map(|c| Some((c, &self.all.get(&c)?.shape))));
        used.retain(|(_, shape)| shape.len() >= SHORTEST_TELLING_SHAPE || Self::are_in(shape));
        used.sort_by_key(|(symbol, shape)| (std::cmp::Reverse(shape.len()), *symbol));
        used.dedup();
        self.shown(
            &used.iter().fold(piece.to_owned(), |piece, (symbol, shape)| piece.replace(*shape, &symbol.to_string())),
        )
    }

    /// `text` as an expression of the language: a bare reference, or a quoted template.
    pub(super) fn as_expression(&self, text: &str) -> String {
        let template =
            || format!("\"{}\"", self.replaced(&escaped(text), |symbol| format!("${{{}}}", symbol.reference)));
        self.reference(text).map_or_else(template, str::to_owned)
    }
}

fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
