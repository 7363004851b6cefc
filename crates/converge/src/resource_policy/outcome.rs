//! What a write has left on the service.

use steadyiam_terraform::{Diagnostic, Object};

#[derive(Clone, Default)]
pub(crate) struct WriteOutcome {
    /// The policy before the write, if that was read.
    pub(crate) before: Option<String>,
    /// The policy as it was read back. `None` if it was not, or there is none.
    pub(crate) after: Option<String>,
    pub(crate) attributes: Object,
    pub(crate) warnings: Vec<Diagnostic>,
}
