//! Changes and verdicts as lines, for a terminal or for Markdown.

use anstyle::{AnsiColor, Style};
use serde_json::{Value as Json, json};
use steadyiam_access::Cited;
use steadyiam_converge::verdict;
use steadyiam_policy::Change;
use steadyiam_policy::access::{Access, Comparison};

pub(crate) type Line = (Style, String);

/// A pull request's comment holds 65,536 characters.
pub(crate) const LONGEST_MARKDOWN: usize = 60_000;

pub(crate) fn changes_json(changes: &[Change]) -> Json {
    changes
        .iter()
        .map(|change| json!({"statement": change.statement, "path": change.path, "old": change.old, "new": change.new}))
        .collect()
}

pub(crate) fn change_lines(changes: &[Change]) -> impl Iterator<Item = Line> {
    changes.iter().map(|change| {
        let place = [change.statement.as_deref().unwrap_or_default(), &change.path].join(" ");
        let place = place.trim();
        let (colour, line) = match (&change.old, &change.new) {
            (Some(old), Some(new)) => (AnsiColor::Yellow, format!("~ {place}: {old} -> {new}")),
            (Some(old), None) => (AnsiColor::Red, format!("- {place}: {old}")),
            (None, new) => (AnsiColor::Green, format!("+ {place}: {}", new.as_deref().unwrap_or_default())),
        };
        (colour.on_default(), line)
    })
}

/// The verdict in words, such as "more access, and a weakened Deny". It never quotes the policy.
pub(crate) fn verdict_words(comparison: &Comparison) -> String {
    let access = match comparison.access() {
        Access::Same => "the same access",
        Access::More => "more access",
        Access::Less => "less access",
        Access::Mixed => "more access and less (mixed)",
        Access::Unknown => "unknown access",
    };
    format!("{access}{}", if comparison.undenied.witness().is_some() { ", and a weakened Deny" } else { "" })
}

pub(crate) fn witness_lines(comparison: &Comparison) -> impl Iterator<Item = Line> {
    verdict::lines(comparison).into_iter().map(|line| (Style::new(), line))
}

/// Escapes the characters that a terminal would act on, that start a new line, or that reverse the text's direction.
pub(crate) fn escape_controls(text: &str) -> String {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.to_owned();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub(crate) fn coloured(lines: impl IntoIterator<Item = Line>, indent: &str) -> String {
    lines.into_iter().map(|(style, line)| format!("{indent}{style}{}{style:#}\n", escape_controls(&line))).collect()
}

/// The lines as a Markdown code block. The fence is longer than any run of backticks inside, so nothing can end it
/// early.
pub(crate) fn fenced(lines: impl IntoIterator<Item = Line>) -> String {
    let body: String = lines.into_iter().map(|(_, line)| escape_controls(&line) + "\n").collect();
    let fence = "`".repeat(3.max(1 + body.split(|c| c != '`').map(str::len).max().unwrap_or(0)));
    format!("{fence}diff\n{body}{fence}\n")
}

/// Appends as many of `sections` as fit in a pull request's comment, and says how many were left out.
pub(crate) fn fitted(mut text: String, sections: impl Iterator<Item = String>) -> String {
    let mut left_out = 0;
    for section in sections {
        if text.len() + section.len() <= LONGEST_MARKDOWN { text += &section } else { left_out += 1 }
    }
    if left_out > 0 {
        text += &format!(
            "**{left_out} more sections do not fit in a comment.** The text and JSON formats have them all.\n\n"
        );
    }
    text
}

pub(crate) fn cited_json(cited: &Cited) -> Json {
    json!({
        "policy": cited.policy, "position": cited.position, "effect": if cited.allows { "Allow" } else { "Deny" },
        "sid": cited.statement["Sid"], "statement": cited.statement, "address": cited.address,
    })
}

/// A cited statement in one line. It is cut short, since a managed policy's statement can list thousands of actions.
pub(crate) fn cited_words(cited: &Cited) -> String {
    const LONGEST: usize = 400;
    let text = if cited.statement.is_null() { "(sensitive)".to_owned() } else { cited.statement.to_string() };
    let cut = text.floor_char_boundary(LONGEST);
    format!(
        "statement {} of {}: {}{}",
        cited.position,
        cited.policy,
        &text[..cut],
        if cut < text.len() { "..." } else { "" }
    )
}
