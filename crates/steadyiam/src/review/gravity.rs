//! How much a change matters, from most to least.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum FailOn {
    /// More access, a weakened Deny, or a new attachment or membership
    More,
    /// A policy that could not be evaluated or decided
    Unknown,
    /// Any change but spelling
    Change,
}
