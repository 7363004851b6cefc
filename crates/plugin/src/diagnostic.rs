//! An error or warning for the user: what happened, to which object, and what to do next.

use std::fmt;

use crate::proto;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub is_error: bool,
    pub summary: String,
    pub detail: String,
    /// The top-level attribute that core should point at.
    pub attribute: Option<String>,
    /// The provider that we stand in for may be able to do what we cannot.
    pub(crate) unsupported: bool,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { is_error: true, summary: summary.into(), detail: detail.into(), attribute: None, unsupported: false }
    }

    /// Core folds warnings that share a summary into one, so put the object's name in it.
    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(summary, detail) }
    }

    /// Marks a setting that is valid, but that this provider cannot honour.
    pub fn unsupported(self) -> Self {
        Self { unsupported: true, ..self }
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

impl From<proto::Diagnostic> for Diagnostic {
    fn from(diagnostic: proto::Diagnostic) -> Self {
        Self { is_error: diagnostic.is_error(), ..Self::error(diagnostic.summary, diagnostic.detail) }
    }
}

impl From<Diagnostic> for proto::Diagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            severity: if diagnostic.is_error { Self::ERROR } else { Self::WARNING },
            summary: printable(&diagnostic.summary),
            detail: printable(&diagnostic.detail),
            attribute: diagnostic.attribute.as_deref().map(proto::AttributePath::to),
        }
    }
}

/// Core prints a diagnostic as it is, and a service's message can quote anything that a user wrote.
fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}
