//! Parses the native syntax as the CLIs do. The parser, hcl-edit, refuses two things that public modules have:
//!
//! - a line break within some parts of a `for` or a directive. Each break that means nothing is made a space, which
//!   keeps all offsets.
//! - an object with one key twice, of which the last counts. The second key is rewritten as another expression with the
//!   same value.

use hcl_edit::parser::{self, Error};
use hcl_edit::structure::Body;
use hcl_edit::template::Template;

/// The most repeated keys that are mended in one text. Each costs another parse.
const MOST_REPEATED_KEYS: usize = 32;

pub(crate) struct Parsed<T> {
    pub(crate) tree: T,
    /// The text that the tree's spans refer to. It can differ from the original, but has the same lines.
    pub(crate) text: String,
}

/// The error is a line number.
pub(crate) fn parse_body(text: &str) -> Result<Parsed<Body>, usize> {
    parse(text, Within::Lines, parser::parse_body)
}

pub(crate) fn parse_template(text: &str) -> Result<Parsed<Template>, usize> {
    parse(text, Within::Template, parser::parse_template)
}

fn parse<T>(original: &str, outermost: Within<'_>, parser: fn(&str) -> Result<T, Error>) -> Result<Parsed<T>, usize> {
    let mut text = original.to_owned();
    let line = |text: &str, offset: usize| 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    for _ in 0..MOST_REPEATED_KEYS {
        let error = match parser(&joined(&text, outermost).map_err(|offset| line(&text, offset))?) {
            Ok(tree) => return Ok(Parsed { tree, text }),
            Err(error) => error,
        };
        let at = error.location().offset();
        let Some(key) = text.get(at..).filter(|_| error.message().contains("redefined object key")) else {
            return Err(line(&text, at));
        };
        let name = word(key).len();
        if name > 0 && key[name..].trim_start().starts_with(['=', ':']) {
            text.replace_range(at..at + name, &format!("\"{}\"", &key[..name]));
        } else {
            text.insert_str(at, "false ? \"\" : ");
        }
    }
    Err(1)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within<'a> {
    /// A body or an object, where a line break ends an item.
    Lines,
    /// Parentheses, brackets, a `for` object or an interpolation.
    Brackets,
    Quotes,
    /// A heredoc, with its delimiter.
    Heredoc(&'a str),
    Template,
}

fn word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').next().unwrap_or_default()
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

/// The length of the comment that `text` starts with, without a line's end.
fn comment(text: &str) -> usize {
    match text.strip_prefix("/*") {
        Some(rest) => rest.find("*/").map_or(0, |end| end + 4),
        None if text.starts_with('#') || text.starts_with("//") => first_line(text).len(),
        None => 0,
    }
}

fn starts_with_for(mut text: &str) -> bool {
    while comment(text.trim_start()) > 0 {
        text = &text.trim_start()[comment(text.trim_start())..];
    }
    word(text.trim_start()) == "for"
}

/// `text` with spaces for the line breaks and comments within brackets.
/// The error is the offset of a line that the parser would take for a heredoc's end, and the CLIs would not.
fn joined<'a>(text: &'a str, outermost: Within<'a>) -> Result<String, usize> {
    let (mut joined, mut open) = (String::with_capacity(text.len()), Vec::new());
    while let Some(c) = text[joined.len()..].chars().next() {
        let rest = &text[joined.len()..];
        let within = open.last().copied().unwrap_or(outermost);
        let mut length = c.len_utf8();
        match (within, c) {
            (Within::Lines, _) if comment(rest) > 0 => length = comment(rest),
            (Within::Brackets, _) if comment(rest) > 0 || c == '\n' || c == '\r' => {
                joined.extend(std::iter::repeat_n(' ', comment(rest).max(1)));
                continue;
            }
            (Within::Lines | Within::Brackets, '(' | '[') => open.push(Within::Brackets),
            (Within::Lines | Within::Brackets, '{') => {
                open.push(if starts_with_for(&rest[1..]) { Within::Brackets } else { Within::Lines })
            }
            (Within::Lines | Within::Brackets, ')' | ']' | '}') | (Within::Quotes, '"') => drop(open.pop()),
            (Within::Lines | Within::Brackets, '"') => open.push(Within::Quotes),
            (Within::Lines | Within::Brackets, '<') if rest.starts_with("<<") => {
                open.push(Within::Heredoc(word(rest[2..].strip_prefix('-').unwrap_or(&rest[2..]))));
                length = 2;
            }
            (Within::Lines | Within::Brackets, _) => {}
            (Within::Quotes, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (Within::Heredoc(delimiter), '\n') if word(rest[1..].trim_start_matches([' ', '\t'])) == delimiter => {
                if first_line(&rest[1..]).trim() != delimiter {
                    return Err(joined.len() + 1);
                }
                open.pop();
                length += first_line(&rest[1..]).trim_end().len();
            }
            // The CLIs also end a heredoc at a delimiter that follows other kinds of white space.
            (Within::Heredoc(delimiter), '\n') if first_line(&rest[1..]).trim() == delimiter => {
                return Err(joined.len() + 1);
            }
            _ if rest.starts_with("$${") || rest.starts_with("%%{") => length = 3,
            _ if rest.starts_with("${") || rest.starts_with("%{") => {
                open.push(Within::Brackets);
                length = 2;
            }
            _ => {}
        }
        joined.push_str(&rest[..length]);
    }
    Ok(joined)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_clis_take_parses_and_keeps_its_lines() {
        for text in [
            "a = { for k in b : k => c ? 1 : # why\n 2\n}\n",
            "a = [for\r\n k in b ?\r\n c : d : k]\r\n",
            "a = \"${{ # it's \"\n for k in b : k =>\n 1 +\n 2 }}\"\n",
            "a = f(<<-E\n  # (\"${b\n}\n  E\n, {\n c = 1\n d = 2\n})\n",
            "a = { b = 1, b = 2, \"b\" : 3, b = 4 }\nc = 1\n",
        ] {
            assert_eq!(parse_body(text).map(|parsed| parsed.text.lines().count()), Ok(text.lines().count()), "{text}");
        }
    }

    #[test]
    fn a_heredoc_that_the_parser_would_end_too_soon_is_refused() {
        assert_eq!(parse_body("a = <<E\nx\nE # text\nb = <<E\nx\nE\n").err(), Some(3));
    }
}
