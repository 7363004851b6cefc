//! The two kinds of change that a plan shows.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ChangeKind {
    /// The apply will make it.
    Planned,
    /// It was made outside the configuration, and the plan's refresh has found it.
    Drift,
}
