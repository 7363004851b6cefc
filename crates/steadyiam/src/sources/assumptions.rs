//! What is assumed where a source does not say.

#[derive(Clone, Copy)]
pub(super) struct Assumptions<'a> {
    /// The account of a source that shows none: the only one that all the sources together show.
    pub(super) fallback_account: Option<&'a str>,
    /// In a plan without its source, an unknown argument with one reference has the value that it refers to.
    pub(super) follows_references: bool,
}
