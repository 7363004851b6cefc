//! Whether a command has told the user of a grant.

use std::sync::LazyLock;

use regex::Regex;

use super::grant::Fact;
use crate::Output;

/// True if one paragraph has all of the fact's names. The CLI's progress lines and diffs do not count, and nor does
/// a warning that another resource holds the grant.
pub(super) fn names(output: &Output, fact: &Fact) -> bool {
    static ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^(?:\w+\.\w+: .*|\s+(?:[-+~] )?(?:\S+\s+= .*|".*",?))\n"#).expect("a pattern")
    });
    let text = format!("{}\n\n{}", ROUTINE.replace_all(&output.stdout, ""), output.stderr);
    text.split("\n\n").any(|paragraph| {
        let words: Vec<&str> = paragraph.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        let has_another_holder = words.windows(3).any(|three| three == ["also", "held", "by"]);
        !has_another_holder && fact.names().iter().all(|name| words.contains(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_message_about_a_leftover_names_it() {
        let fact = Fact::Member { user: "user0".into(), group: "group1".into() };
        for (stdout, is_named) in [
            ("Left in place: the membership of \"user0\" in\ngroup \"group1\".\n", true),
            ("Left in place: the membership of \"user0x\" in group \"group1\".\n", false),
            ("User \"user0\".\n\nGroup \"group1\".\n", false),
            ("aws_iam_group_membership.a1: Refreshing state... [id=group1/user0]\n", false),
            ("  + group = \"group1\"\n  + users = [\n      + \"user0\",\n    ]\n", false),
            ("The membership of \"user0\" in \"group1\" is also\nheld by another resource.\n", false),
        ] {
            let output = Output { code: 0, stdout: stdout.into(), stderr: String::new() };
            assert_eq!(names(&output, &fact), is_named, "{stdout}");
        }
    }
}
