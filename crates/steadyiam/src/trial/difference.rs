//! What a trial finds. It is made of addresses, attribute names and our own words, and never holds a value.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Account,
    Failure,
    Action,
    Value,
    /// Something that the apply does or warns of, beyond the plan's actions.
    Apply,
}

/// Why the two plans differ, where that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    MadeByHand,
    HiddenEdit,
    Refused,
    SharedGrant,
    Renamed,
    ReplacedForNoise,
    Leftovers,
    HandedToStock,
    KnockOn,
    Unsteady,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Difference {
    pub(super) kind: Kind,
    /// `None` if the difference is about the whole plan.
    pub(super) address: Option<String>,
    /// Only ever a top-level name. A key below it can be a secret, even where it is not marked.
    pub(super) attribute: Option<String>,
    pub(super) stock: String,
    pub(super) ours: String,
    pub(super) reason: Option<Reason>,
}

/// A change that only stock plans, and that does nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Noise {
    pub(super) address: String,
    pub(super) cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Spelling,
    Empty,
    KnockOn,
}

impl Difference {
    pub(super) fn new(kind: Kind, address: Option<&str>, stock: impl Into<String>, ours: impl Into<String>) -> Self {
        let address = address.map(str::to_owned);
        Self { kind, address, attribute: None, stock: stock.into(), ours: ours.into(), reason: None }
    }

    pub(super) fn at(self, attribute: &str) -> Self {
        Self { attribute: Some(attribute.to_owned()), ..self }
    }

    pub(super) fn because(self, reason: impl Into<Option<Reason>>) -> Self {
        Self { reason: reason.into(), ..self }
    }
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Account => "account",
            Self::Failure => "failure",
            Self::Action => "action",
            Self::Value => "value",
            Self::Apply => "apply",
        }
    }
}

impl Reason {
    /// The reason's name in JSON, and a sentence that explains it.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::MadeByHand => {
                ("made-by-hand", "steadyiam shows a grant or an edit made outside this stack, and stock does not.")
            }
            Self::HiddenEdit => {
                ("hidden-edit", "The policy was edited, and stock takes the edit for spelling and never applies it.")
            }
            Self::Refused => ("refused", "steadyiam refuses a plan whose apply would fail or do harm."),
            Self::SharedGrant => ("shared-grant", "steadyiam keeps a grant that another resource still holds."),
            Self::Renamed => ("renamed", "A new name or path changes this, and stock plans it as unchanged."),
            Self::ReplacedForNoise => {
                ("replaced-for-noise", "Only noise makes stock replace it, but stock's apply would do so.")
            }
            Self::Leftovers => {
                ("leftovers", "An earlier apply through steadyiam was cut off. `steadyiam doctor` lists what it left.")
            }
            Self::HandedToStock => (
                "handed-to-stock",
                "steadyiam hands its type or its provider block to stock, and only tends its policies.",
            ),
            Self::KnockOn => ("knock-on", "It may only follow from another difference."),
            Self::Unsteady => ("unsteady", "It also differs between two plans of stock, so it cannot be compared."),
        }
    }
}

impl Cause {
    /// The cause's name in JSON, and its description.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Spelling => ("spelling", "a policy is only spelled otherwise"),
            Self::Empty => ("empty", "null against empty"),
            Self::KnockOn => ("knock-on", "waits for the apply only because of other noise"),
        }
    }
}
