//! The differences that show in the two plans' errors and warnings. Pure.

use std::collections::BTreeSet;

use super::difference::{Difference, Kind, Reason};
use super::log::{Message, Topic};

const NO_ERROR: &str = "fails, with no error that trial can read";
/// The most errors that are listed. One fault often gives an error for every resource.
const MOST_ERRORS: usize = 5;

fn errors(messages: &BTreeSet<Message>) -> impl Iterator<Item = &Message> {
    messages.iter().filter(|message| message.is_error)
}

/// The differences when stock makes its plan and ours fails.
pub(super) fn only_we_fail(ours: &BTreeSet<Message>) -> Vec<Difference> {
    let difference = |error: &Message| {
        let is_meant =
            matches!(error.topic, Topic::InvalidPolicy | Topic::Conflict | Topic::Doomed | Topic::OtherAccount);
        Difference::new(Kind::Failure, error.address.as_deref(), "plans", format!("fails: {error}"))
            .because(is_meant.then_some(Reason::Refused))
    };
    let found = Vec::from_iter(errors(ours).map(difference));
    if found.is_empty() { vec![Difference::new(Kind::Failure, None, "plans", NO_ERROR)] } else { found }
}

pub(super) fn only_stock_fails(stock: &BTreeSet<Message>) -> Vec<Difference> {
    let difference =
        |error: &Message| Difference::new(Kind::Failure, error.address.as_deref(), format!("fails: {error}"), "plans");
    let found = Vec::from_iter(errors(stock).map(difference));
    if found.is_empty() { vec![Difference::new(Kind::Failure, None, NO_ERROR, "plans")] } else { found }
}

/// The errors as lines, for the message that both plans fail.
pub(super) fn list_errors(messages: &BTreeSet<Message>) -> Vec<String> {
    let line =
        |error: &Message| error.address.as_ref().map_or(error.to_string(), |address| format!("{address}: {error}"));
    let mut lines = Vec::from_iter(errors(messages).take(MOST_ERRORS).map(line));
    match errors(messages).count() {
        0 => lines.push(NO_ERROR.to_owned()),
        all if all > MOST_ERRORS => lines.push(format!("and {} more", all - MOST_ERRORS)),
        _ => {}
    }
    lines
}

/// A difference for each warning that our apply will remove or overwrite a grant. Stock gives no such warning.
pub(super) fn announced(ours: &BTreeSet<Message>) -> impl Iterator<Item = Difference> {
    ours.iter().filter(|message| message.topic == Topic::Unlisted).map(|warning| {
        Difference::new(Kind::Apply, warning.address.as_deref(), "does not warn", format!("warns: {warning}"))
            .because(Reason::MadeByHand)
    })
}

/// How many other warnings are in our plan and not in stock's.
pub(super) fn further_warnings(stock: &BTreeSet<Message>, ours: &BTreeSet<Message>) -> usize {
    ours.difference(stock).filter(|message| !message.is_error && message.topic != Topic::Unlisted).count()
}
