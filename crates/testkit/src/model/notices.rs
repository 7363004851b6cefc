//! Whether a command has told the user of a grant.

use std::sync::LazyLock;

use regex::Regex;

use super::grant::Fact;
use crate::Output;

/// True if one paragraph has all of the fact's names. The CLI's progress lines and diffs do not count.
pub(super) fn names(output: &Output, fact: &Fact) -> bool {
    static ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^(?:\w+\.\w+: .*|\s+(?:[-+~] )?(?:\S+\s+= .*|".*",?))\n"#).expect("a pattern")
    });
    let text = format!("{}\n\n{}", ROUTINE.replace_all(&output.stdout, ""), output.stderr);
    text.split("\n\n").any(|paragraph| {
        let words: Vec<&str> = paragraph.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        fact.names().iter().all(|name| words.contains(name))
    })
}
