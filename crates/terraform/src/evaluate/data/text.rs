//! Strings in which some names are not known yet.
//!
//! Such a name is a symbol: one character from a range that Unicode leaves unassigned or private. It therefore passes
//! unharmed through joining, JSON and a policy's parser. Input that has such a character itself is not evaluated.

use std::ops::Range;
use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;

use crate::evaluate::limits::allow_size;
use crate::evaluate::outcome::{Outcome, unknown};

/// The symbols that stand for a name, id or ARN: not empty, and without wildcards, quotes or white space.
pub(crate) const IDENTIFIERS: Range<u32> = 0x40000..0x90000;
/// The symbols that stand for one field of an ARN, which has no colon. The next three ranges are parts of this one, for
/// fields that have no slash either.
pub(crate) const ARN_FIELDS: Range<u32> = 0x90000..0xe0000;
pub(crate) const PARTITIONS: Range<u32> = 0xb0000..0xc0000;
pub(crate) const REGIONS: Range<u32> = 0xc0000..0xd0000;
pub(crate) const ACCOUNTS: Range<u32> = 0xd0000..0xe0000;
/// The symbols that stand for a text that can be empty, such as what `trimprefix` makes of another symbol.
pub(crate) const DERIVED: Range<u32> = 0xf0000..0x110000;

pub(crate) fn is_symbol(c: char) -> bool {
    [IDENTIFIERS, ARN_FIELDS, DERIVED].iter().any(|range| range.contains(&c.into()))
}

#[derive(Clone, Debug)]
pub struct Text {
    characters: Rc<str>,
    has_symbols: bool,
    /// The text has JSON whose arrays can come out in another order, or with fewer repeats.
    is_loose: bool,
}

impl Text {
    /// A text from outside the evaluator. It is unknown if it has a character that would be taken for a symbol.
    pub fn plain(text: &str) -> Outcome<Self> {
        let text = Self::assembled(text, false)?;
        if text.has_symbols {
            unknown("it has a character from Unicode's unassigned or private planes")
        } else {
            Ok(text)
        }
    }

    /// A text put together from other texts, which may have symbols. The language keeps strings in normal form C.
    pub fn assembled(text: &str, is_loose: bool) -> Outcome<Self> {
        allow_size(text.len())?;
        let is_ascii = text.is_ascii();
        let characters = if is_ascii { text.into() } else { text.nfc().collect::<String>().into() };
        Ok(Self { characters, has_symbols: !is_ascii && text.contains(is_symbol), is_loose })
    }

    pub fn with_symbols(&self) -> &str {
        &self.characters
    }

    pub fn has_symbols(&self) -> bool {
        self.has_symbols
    }

    pub(crate) fn has_symbols_only_from(&self, ranges: &[Range<u32>]) -> bool {
        self.characters.chars().all(|c| !is_symbol(c) || ranges.iter().any(|range| range.contains(&c.into())))
    }

    pub fn is_loose(&self) -> bool {
        self.is_loose
    }

    /// The text with its symbols, for work that depends on each character's place. Unknown if the text is loose.
    pub(crate) fn in_order(&self) -> Outcome<&str> {
        if self.is_loose { unknown("it needs an order that is known only after apply") } else { Ok(&self.characters) }
    }

    pub fn known(&self) -> Outcome<&str> {
        if self.has_symbols { unknown("it needs a name that is known only after apply") } else { self.in_order() }
    }

    pub(crate) fn is_empty(&self) -> Outcome<bool> {
        if self.characters.chars().all(|c| DERIVED.contains(&c.into())) {
            self.known().map(str::is_empty)
        } else {
            Ok(false)
        }
    }

    /// The known part before the first symbol.
    pub(crate) fn start(&self) -> Outcome<&str> {
        Ok(self.in_order()?.split(is_symbol).next().unwrap_or_default())
    }

    /// The known part after the last symbol.
    pub(crate) fn end(&self) -> Outcome<&str> {
        Ok(self.in_order()?.rsplit(is_symbol).next().unwrap_or_default())
    }

    pub(crate) fn equals(&self, other: &Self) -> Outcome<bool> {
        if let (Ok(one), Ok(other)) = (self.known(), other.known()) {
            return Ok(one == other);
        }
        if matches!((self.is_empty(), other.is_empty()), (Ok(one), Ok(other)) if one != other) {
            return Ok(false);
        }
        if self.in_order()? == other.in_order()? {
            return Ok(true);
        }
        let shortest = |text: &Self| text.characters.chars().filter(|c| !DERIVED.contains(&(*c).into())).count();
        let stars = |text: &Self| text.characters.matches('*').count();
        let is_too_short = |one: &Self, other: &Self| !one.has_symbols && shortest(one) < shortest(other);
        let differ = self.start()?.chars().zip(other.start()?.chars()).any(|(a, b)| a != b)
            || self.end()?.chars().rev().zip(other.end()?.chars().rev()).any(|(a, b)| a != b)
            || stars(self) != stars(other)
            || is_too_short(self, other)
            || is_too_short(other, self);
        if differ { Ok(false) } else { unknown("it compares a name that is known only after apply") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_with_symbols_are_compared_only_as_far_as_every_value_agrees() {
        let text = |text: &str| {
            let text = text.replace('X', "\u{40000}").replace('Y', "\u{40001}").replace('D', "\u{f0000}");
            Text::assembled(&text, false).unwrap()
        };
        for (one, other, equal) in [
            ("X/*", "X/*", Some(true)),
            ("X", "", Some(false)),
            ("X", "*", Some(false)),
            ("X:sub", "Y:aud", Some(false)),
            ("aX", "bX", Some(false)),
            ("aX", "a", Some(false)),
            ("X", "Y", None),
            ("aX", "ab", None),
            ("D", "", None),
            ("aD", "a", None),
        ] {
            assert_eq!(text(one).equals(&text(other)).ok(), equal, "{one} {other}");
        }
        assert!(Text::plain("\u{40000}").is_err());
    }
}
