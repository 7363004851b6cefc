//! Leaving a whole provider block to stock, where we cannot serve it as stock would.

use std::collections::BTreeSet;
use std::sync::Mutex;

use steadyiam_terraform::{Diagnostic, Value};

use crate::locked;

/// What one command has done with its provider blocks. Core sends each once for the plan, and again for the apply.
#[derive(Default)]
pub(super) struct HandOvers {
    /// The command applies a saved plan that stock would carry out wrongly.
    pub(super) plan_needs_us: bool,
    pub(super) served: Mutex<BTreeSet<Value>>,
    pub(super) announced: Mutex<BTreeSet<String>>,
}

impl HandOvers {
    pub(super) fn note_served(&self, config: &Value) {
        locked(&self.served).insert(config.clone());
    }

    /// The error to give in place of a hand-over, if we made the plan that is being applied.
    pub(super) fn refusal(&self, config: &Value, reason: &Diagnostic, stock: &str) -> Option<Diagnostic> {
        let detail = format!(
            "{}\n\nThe provider block is not passed to {stock}, since steadyiam made the plan, and {stock} could remove grants that it keeps.",
            reason.detail
        );
        (self.plan_needs_us || locked(&self.served).contains(config)).then(|| Diagnostic { detail, ..reason.clone() })
    }

    /// The warning that a block is passed to stock. Given once for each reason.
    pub(super) fn announcement(&self, reason: &Diagnostic, stock: &str) -> Option<Diagnostic> {
        let detail = format!(
            "{reason}\n\nPolicies still get quiet and minimal diffs, but grants are handled as {stock} handles them."
        );
        let summary = format!("Every type of this provider block is passed to {stock}");
        locked(&self.announced).insert(reason.to_string()).then(|| Diagnostic::warning(summary, detail))
    }
}

/// Adds the cause to a conflict between two resources that would not be one if we served their block.
pub(super) fn with_cause(conflict: Diagnostic, reason: &Diagnostic, stock: &str) -> Diagnostic {
    let detail = format!(
        "{}\n\nResources can share grants only where steadyiam serves their provider block, and this one is passed to {stock}: {reason}",
        conflict.detail
    );
    Diagnostic { detail, ..conflict }
}
