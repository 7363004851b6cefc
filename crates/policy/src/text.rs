//! Places in a text, and users' text made safe to print.

use std::fmt;

/// A place in a policy's text. Both numbers count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub(crate) fn of(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self { line: before.matches('\n').count() + 1, column: before[line_start..].chars().count() + 1 }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// Quotes a user's text for a message: control characters are escaped, and a long text is cut.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 200;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// A key as it is when it is an ordinary word, else quoted.
pub(crate) fn bare_or_quoted(key: &str) -> String {
    let ordinary = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || ":/_-".contains(c));
    if ordinary { key.to_owned() } else { format!("{key:?}") }
}
