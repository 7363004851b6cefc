//! Turns a library's error and its chain of causes into text for a message.

use std::error::Error;
use std::iter::successors;

pub fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    successors(Some(error), |error| (*error).source())
}

/// An error and its causes on one line. Their `Debug` forms can hold whole replies, so those are not used.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let mut messages: Vec<String> =
        chain(error).map(|cause| cause.to_string().trim_end_matches('.').to_owned()).collect();
    messages.dedup();
    messages.join(": ")
}
