//! What `trial` makes of the CLI's output, without starting the CLI.

use steadyiam_terraform::plan::Plan;

use super::compare::compare;
use super::log::{self, Event};

/// How many differences and noisy changes `trial` finds between two plans' JSON. `None` if either is no plan.
pub fn disagreements(stock: &[u8], ours: &[u8]) -> Option<usize> {
    let comparison = compare(&Plan::parse_whole(stock).ok()?, &Plan::parse_whole(ours).ok()?, Some("aws"));
    Some(comparison.differences.len() + comparison.noise.len())
}

/// What `trial` says about one line of a plan's log.
pub fn said_about(line: &[u8]) -> Option<String> {
    match log::event(line)? {
        Event::Said(message) => Some(message.to_string()),
        Event::Read => None,
    }
}
