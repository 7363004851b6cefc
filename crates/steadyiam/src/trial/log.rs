//! Reads the log that `plan -json` prints while it runs. Pure.
//!
//! A diagnostic can quote any value, and no list of secrets is complete when a plan fails. So its text is only used to
//! choose among our own words, and is then dropped.

use std::fmt;

use serde_json::Value as Json;
use steadyiam_plugin::CHECKS_VARIABLE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    MissingVariable,
    NotInitialised,
    InvalidPolicy,
    Conflict,
    Doomed,
    OtherAccount,
    Unlisted,
    Denied,
    Credentials,
    NotKnownYet,
    Unsupported,
    Other,
}

/// Each topic, with the phrases that mark it in a diagnostic's summary. The first match counts.
const TOPICS: [(Topic, &[&str]); 9] = [
    (Topic::MissingVariable, &["No value for required variable"]),
    (
        Topic::NotInitialised,
        &["dependency lock file", "Module not installed", "initialization required", "plugins are not installed"],
    ),
    (Topic::Conflict, &["Two resources "]),
    (Topic::OtherAccount, &["The state belongs to account", "has credentials for account"]),
    (Topic::Unlisted, &["will remove what it does not list", " will overwrite "]),
    (Topic::Denied, &["AccessDenied"]),
    (Topic::Credentials, &["credential", "Cannot assume", "AWS profile", "shared config profile"]),
    (Topic::NotKnownYet, &["Invalid count argument", "Invalid for_each argument"]),
    (Topic::Unsupported, &["Unsupported argument", "Unsupported block type", "Invalid resource type"]),
];

impl Topic {
    fn of(summary: &str, detail: &str) -> Self {
        // As in `Invalid policy of some_type "name"`.
        let is_policy_check = matches!(summary.splitn(4, ' ').collect::<Vec<_>>()[..], ["Invalid", name, "of", _] if name.contains("polic"));
        match TOPICS.iter().find(|(_, words)| words.iter().any(|words| summary.contains(words))) {
            _ if is_policy_check => Self::InvalidPolicy,
            // Only the error of a plan-time check mentions this variable.
            _ if detail.contains(CHECKS_VARIABLE) => Self::Doomed,
            Some((topic, _)) => *topic,
            None if detail.contains("AccessDenied") => Self::Denied,
            None => Self::Other,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::MissingVariable => "a variable has no value, and trial does not ask: give -var or -var-file",
            Self::NotInitialised => "the folder needs init",
            Self::InvalidPolicy => "a policy is invalid",
            Self::Conflict => "two resources would undo each other",
            Self::Doomed => "the service would refuse the apply",
            Self::OtherAccount => "the credentials are for another account",
            Self::Unlisted => "the apply removes or overwrites a grant that no resource holds",
            Self::Denied => "a call was denied",
            Self::Credentials => "the credentials cannot be used",
            Self::NotKnownYet => "count or for_each has no usable value",
            Self::Unsupported => "an argument or a type is not supported",
            Self::Other => "a message that is not shown here, since it may quote a secret",
        }
    }
}

/// An error or a warning, without its text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Message {
    pub(super) is_error: bool,
    pub(super) topic: Topic,
    pub(super) address: Option<String>,
    /// A file and a line.
    place: Option<String>,
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "at {place}, "))?;
        f.write_str(self.topic.words())
    }
}

pub(super) enum Event {
    /// A resource or a data source has been read.
    Read,
    Said(Message),
}

pub(super) fn event(line: &[u8]) -> Option<Event> {
    let entry: Json = serde_json::from_slice(line).ok()?;
    if entry["type"] == "refresh_complete" || entry["type"] == "apply_complete" {
        return Some(Event::Read);
    }
    let diagnostic = entry.get("diagnostic")?;
    let text = |key: &str| diagnostic[key].as_str();
    let range = &diagnostic["range"];
    Some(Event::Said(Message {
        is_error: text("severity") != Some("warning"),
        topic: Topic::of(text("summary").unwrap_or_default(), text("detail").unwrap_or_default()),
        address: text("address").map(str::to_owned),
        place: range["filename"]
            .as_str()
            .zip(range["start"]["line"].as_u64())
            .map(|(file, line)| format!("{file}:{line}")),
    }))
}

/// How many lines of a plan's text show something added, removed or changed.
pub(super) fn changed_lines(text: &str) -> usize {
    let is_legend = |line: &&str| {
        ["+ create", "- destroy", "~ update in-place"].contains(line)
            || ["<= read (", "-/+ destroy and", "+/- create replacement"].iter().any(|start| line.starts_with(start))
    };
    let is_marked = |line: &&str| ["+ ", "- ", "~ ", "<= ", "-/+ ", "+/- "].iter().any(|mark| line.starts_with(mark));
    text.lines().map(str::trim).filter(|line| is_marked(line) && !is_legend(line)).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_diagnostic_keeps_its_place_and_none_of_its_text() {
        let rows = [
            (r#"Invalid policy of aws_iam_policy "hunter2""#, "hunter2", Topic::InvalidPolicy),
            (r#"Invalid policy of inline_policy "credentials" of aws_iam_role "hunter2""#, "", Topic::InvalidPolicy),
            ("The apply cannot delete hunter2", "Or set STEADYIAM_CHECKS=warn.", Topic::Doomed),
            ("Invalid value for variable", "hunter2 is too short", Topic::Other),
            ("reading IAM Role (hunter2): api error AccessDenied", "", Topic::Denied),
            ("Cannot read hunter2", "AccessDenied: no", Topic::Denied),
            ("hunter2", "hunter2", Topic::Other),
        ];
        for (summary, detail, topic) in rows {
            let range = json!({"filename": "main.tf", "start": {"line": 3}});
            let line =
                json!({"diagnostic": {"severity": "error", "summary": summary, "detail": detail, "range": range}});
            let Some(Event::Said(message)) = event(line.to_string().as_bytes()) else { panic!("{summary}") };
            assert_eq!((message.topic, message.is_error), (topic, true), "{summary}");
            assert!(message.to_string().starts_with("at main.tf:3, ") && !format!("{message:?}").contains("hunter2"));
        }
    }

    #[test]
    fn the_legend_is_no_change() {
        let text = "  + create\n  ~ update in-place\n\n  # a.b will be updated\n  ~ resource \"a\" \"b\" {\n    id = 1\n  + create = 2\n}";
        assert_eq!(changed_lines(text), 2);
    }
}
