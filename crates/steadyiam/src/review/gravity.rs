//! How much a change matters, and the gates that a user sets on that.

/// How much a change to one policy or link matters, taken alone. Ordered from the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FailOn {
    More,
    Unknown,
    Change,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Gate {
    /// A new administrator or a path to one, a broken rule, or something opens to anyone; or a finding that is unknown
    Critical,
    /// The same, or another account gets in, a guardrail weakens, or someone gets all of a service
    High,
    /// The same, or anyone gains anything. A refactor passes
    Medium,
    /// Policy by policy, drift included: more access, a weakened Deny, or a new attachment or membership
    More,
    /// The same, or a policy that could not be evaluated or decided
    Unknown,
    /// Any change but spelling
    Change,
}
