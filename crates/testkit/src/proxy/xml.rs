//! Just enough XML for moto's replies, which have no attributes, comments or CDATA below their root.

use std::ops::Range;

/// Where the content of each outermost `tag` lies.
pub(super) fn contents(xml: &str, tag: &str) -> Vec<Range<usize>> {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    let (mut found, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, _) in xml.match_indices('<') {
        if xml[at..].starts_with(&open) {
            start = if depth == 0 { at + open.len() } else { start };
            depth += 1;
        } else if xml[at..].starts_with(&close) {
            depth -= 1;
            found.extend((depth == 0).then_some(start..at));
        }
    }
    found
}

/// The text of each outermost `tag`.
pub fn texts(xml: &str, tag: &str) -> Vec<String> {
    contents(xml, tag).into_iter().map(|range| unescape(&xml[range])).collect()
}

/// Replaces the content of each outermost `tag`.
pub(super) fn rewrite(xml: &str, tag: &str, mut with: impl FnMut(&str) -> String) -> String {
    let (mut result, mut done) = (String::with_capacity(xml.len()), 0);
    for range in contents(xml, tag) {
        result.extend([&xml[done..range.start], &with(&xml[range.clone()])]);
        done = range.end;
    }
    result + &xml[done..]
}

pub(super) fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
