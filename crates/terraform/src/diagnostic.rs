//! An error or warning for the user: what happened, to which object, and what to do next.

use std::fmt;

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub is_error: bool,
    pub summary: String,
    pub detail: String,
    /// The top-level attribute that core should point at.
    pub attribute: Option<String>,
    pub cause: Cause,
    /// The detail to give if `attribute` can be sensitive.
    pub without_values: Option<Box<str>>,
}

/// The kind of a diagnostic, for callers that handle some kinds specially.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    #[default]
    Other,
    /// A setting is valid, but this provider cannot honour it. The provider that it stands in for may be able to.
    Unsupported,
    /// A create found its name taken.
    Taken {
        /// An earlier attempt got no answer, and so may itself have taken the name.
        in_doubt: bool,
        /// How many seconds the service's clock is ahead of ours.
        skew: i64,
    },
    /// The service refused every attempt, so nothing was changed.
    Refused,
    /// A plan-time check foresees that the service will refuse. The user can turn that error into a warning.
    Predicted,
    /// A warning from a call whose warnings core drops, so the provider has to print it itself.
    DroppedByCore,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let summary = summary.into();
        let detail = detail.into();
        Self { is_error: true, summary, detail, attribute: None, cause: Cause::Other, without_values: None }
    }

    /// Core folds warnings that share a summary into one, so put the object's name in the summary.
    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(summary, detail) }
    }

    /// For a failure after which `warnings` would not be shown. They must hold no value that can be sensitive.
    pub fn with_warnings(self, warnings: &[Self]) -> Self {
        let more = String::from_iter(warnings.iter().map(|one| format!("\n\n{}. {}", one.summary, one.detail)));
        let without_values = self.without_values.map(|detail| format!("{detail}{more}").into());
        Self { detail: self.detail + &more, without_values, ..self }
    }

    pub fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// Says that the detail quotes values of the attribute given to [`Self::at`], and what to say if they can be
    /// sensitive.
    pub fn or_without_values(self, detail: String) -> Self {
        Self { without_values: Some(detail.into()), ..self }
    }

    pub fn at(self, attribute: &str) -> Self {
        Self { attribute: Some(attribute.to_owned()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", printable(&self.summary), printable(&self.detail))
    }
}

impl std::error::Error for Diagnostic {}

/// Escapes control characters other than line breaks. Core prints a diagnostic as it is, and a service's message can
/// quote anything that a user wrote.
pub fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_wordings_of_an_error_keep_the_warnings() {
        let error = Diagnostic::error("Failed", "With a value.").or_without_values("Without.".to_owned());
        let error = error.with_warnings(&[Diagnostic::warning("Undone", "Write it again.")]);
        assert_eq!(error.detail, "With a value.\n\nUndone. Write it again.");
        assert_eq!(error.without_values.as_deref(), Some("Without.\n\nUndone. Write it again."));
    }
}
