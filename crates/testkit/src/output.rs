//! What a program printed, and assertions about it.

use std::fmt;
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        command.output().expect("the program starts").into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Asserts that either stream has `words`, however the CLI wrapped them.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.unwrapped().contains(words), "{words:?} is not in:\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.unwrapped().contains(words), "{words:?} is in:\n{self}");
        self
    }

    fn unwrapped(&self) -> String {
        self.stdout.split_whitespace().chain(self.stderr.split_whitespace()).collect::<Vec<_>>().join(" ")
    }

    /// The lines of a plan's actions that add, remove or change a value, without those that only open a nested one.
    pub fn changed_lines(&self) -> Vec<String> {
        static CHANGED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^\s+(?:[-+] .*|~ .* -> .*)$").expect("a pattern"));
        let actions = self.stdout.split_once("will perform the following actions").map_or("", |(_, actions)| actions);
        actions
            .lines()
            .filter(|line| CHANGED.is_match(line))
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    }
}

/// The end of what was printed, where a plan's summary and the errors are.
impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<&str> = self.stdout.lines().collect();
        write!(f, "{}\n{}", lines[lines.len().saturating_sub(40)..].join("\n"), self.stderr)
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
