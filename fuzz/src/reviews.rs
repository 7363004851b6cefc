//! All that `review` and `access` read, through to their reports.

use std::error::Error;

use steadyiam::for_fuzzing::{Report, access, review};
use steadyiam_terraform::configuration::Configuration;
use steadyiam_terraform::configuration::sensitivity::Sensitivity;

use crate::file_with;

const PLAN: &[u8] = include_bytes!("../cases/plan/company");
/// Its policies are all unknown, so each one is evaluated from the configuration.
const FIRST_PLAN: &[u8] = include_bytes!("first_plan.json");
/// The value of the plan's sensitive variable.
const SECRET: &str = "hush-hush-hush";
/// A pull request's comment holds no more.
const LONGEST_COMMENT: usize = 65_536;

/// The input gives a report or an error, and nothing in a report can act on a terminal.
fn check<E: AsRef<dyn Error>>(result: &Result<Report, E>) {
    let Ok(Report { markdown, .. }) = result else { return };
    assert!(!markdown.contains(|c: char| c.is_control() && c != '\n'), "{markdown:?}");
    assert!(markdown.chars().count() <= LONGEST_COMMENT);
}

/// A saved or encrypted plan would be handed to the CLI.
fn needs_the_cli(input: &[u8]) -> bool {
    let has_key = |json: serde_json::Value| json.get("encrypted_data").is_some();
    serde_json::from_slice(input).map_or(true, has_key)
}

/// A plan's JSON. The same plan gives the same report twice.
pub(crate) fn plan(input: &[u8]) {
    if !needs_the_cli(input) {
        let file = file_with(input);
        let [first, second] = [(); 2].map(|()| review(file.path(), None, None));
        check(&first);
        assert_eq!(first.ok(), second.ok());
    }
}

/// A state, its JSON, or an account's authorisation details.
pub(crate) fn source(input: &[u8]) {
    if !needs_the_cli(input) {
        check(&access(file_with(input).path()));
    }
}

pub(crate) fn rules(input: &[u8]) {
    check(&review(file_with(PLAN).path(), None, Some(file_with(input).path())));
}

/// A root module's one file, in HCL or in JSON. No report shows the sensitive variable.
pub(crate) fn configuration(input: &[u8]) {
    let text = input.to_vec();
    let read = move || {
        let mut configuration = Configuration::default();
        configuration.add("", "secret.tf", b"variable \"secret\" { sensitive = true }\n");
        configuration.add("", if text.starts_with(b"{") { "main.tf.json" } else { "main.tf" }, &text);
        configuration
    };
    let result = review(file_with(FIRST_PLAN).path(), Some(read()), None);
    check(&result);
    if !String::from_utf8_lossy(input).contains("nonsensitive") {
        assert!(!format!("{result:?}").contains(SECRET), "{result:?}");
    }
    Sensitivity::of(move || Some(read()), None).reaches("aws_iam_policy", "policy");
}

/// One expression, whose value becomes a condition in a policy.
pub(crate) fn expression(input: &[u8]) {
    let around = include_str!("around_expression.tf").replace("EXPRESSION", &String::from_utf8_lossy(input));
    configuration(around.as_bytes());
}
