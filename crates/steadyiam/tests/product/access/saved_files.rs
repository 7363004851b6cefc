//! Plans, states, account dumps and rules files, as Windows tools and people save them.

use super::*;
use crate::commands::resaved;

const PLAN: &str = include_str!("../../../../../fuzz/cases/plan/company");
const RULES: &str = include_str!("../../../../../examples/steadyiam.toml");

/// The command that reads each file, and the file with one value on each line.
fn sources() -> [(&'static str, String); 3] {
    let state = include_str!("../../../../../fuzz/cases/source/state");
    let details = include_str!("../../../../../fuzz/cases/source/details");
    [("review", PLAN), ("access", state), ("access", details)]
        .map(|(command, text)| (command, format!("{:#}", text.parse::<Value>().unwrap())))
}

fn read(command: &str, file: impl AsRef<[u8]>) -> Output {
    steadyiam(&[("file", file.as_ref())], &[command, "file"])
}

fn with_rules(rules: impl AsRef<[u8]>) -> Output {
    steadyiam(&[("plan", PLAN.as_bytes()), ("rules", rules.as_ref())], &["review", "plan", "--rules", "rules"])
}

#[test]
fn another_encoding_or_other_escapes_give_the_same_answer() {
    for (command, text) in sources() {
        let clean = read(command, &text).success().says("Step 1").stdout;
        let escaped = text.replace('/', r"\/").replace('*', r"\u002a").into_bytes();
        for saved in resaved(&text).into_iter().chain([escaped]) {
            assert_eq!(read(command, saved).success().stdout, clean);
        }
    }
    let clean = with_rules(RULES).says("against the rule").stdout;
    resaved(RULES).into_iter().for_each(|saved| assert_eq!(with_rules(saved).success().stdout, clean));
}

#[test]
fn damage_is_refused_with_its_cause() {
    for (command, text) in sources() {
        let unmarked = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        let in_windows_1252 = Vec::from_iter(text.replace("ann", "änn").chars().map(|letter| letter as u8));
        let flattened = |value: &str| {
            text.replacen('{', &format!("{{\n  \"deep\":  [\n    {value:?}\n  ],"), 1).replace('\n', "\r\n")
        };
        for (saved, cause) in [
            (unmarked, "UTF-16 without a byte order mark"),
            (in_windows_1252, "is not UTF-8 text"),
            (format!("[command]terraform show -json\n{text}").into(), "other output before the JSON"),
            (format!("{text}\n{text}").into(), "trailing characters at line"),
            (text.replacen("arn:", "arn\r\n:", 1).into(), "a console wraps long lines"),
            (text[..text.len() / 2].into(), "cut short"),
            (flattened("@{name=i; policy=}").into(), "ConvertTo-Json"),
            (flattened("System.Object[]").into(), "ConvertTo-Json"),
        ] {
            read(command, saved).exits(2).says(cause);
        }
    }
}

#[test]
fn a_rule_whose_resource_was_pasted_with_an_unseen_character_is_refused() {
    for pasted in ["vault\u{200b}/*", "vault\u{a0}/*", "vault/a.txt "] {
        with_rules(RULES.replace("vault/*", pasted))
            .exits(2)
            .says("line 6: this has a space at its end, or an invisible");
    }
    with_rules(RULES.replace("vault/*", "vault/año fiscal/*")).success();
}
