//! A resource's relation to one grant.

/// A resource, as far as a call identifies it: core sends no address. The id is empty before a create, and need not be
/// unique.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Party {
    pub type_name: String,
    pub id: String,
}

/// How firmly a resource holds a grant, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    /// Its state only shows what the service has, as a role's unset `managed_policy_arns` does. That holds nothing.
    Mirrors,
    /// Its state lists the grant, and its new list is not known yet.
    May,
    /// Its plan has the grant.
    Planned,
    /// Its state and its configuration both list the grant.
    Holds,
    /// This apply has added the grant for it.
    Wrote,
}

impl Hold {
    /// Whether the hold comes from this run's planning or adding the grant. No resource gives up such a hold in the
    /// same run.
    pub(crate) fn is_addition(self) -> bool {
        matches!(self, Self::Planned | Self::Wrote)
    }
}

/// Whether the configuration still declares a resource. Of two resources that calls cannot tell apart, a release is
/// taken to come from the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Undeclared,
    Declared,
    /// A `removed` block names it, so it can leave the state without a call.
    Forgotten,
}

/// Where a resource is in the state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub address: String,
    /// The provider configuration, with its alias.
    pub provider: String,
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub party: Party,
    pub hold: Hold,
    /// `None` if the state did not list the grant when the run began.
    pub row: Option<Row>,
    /// The grant has moved to a renamed user or group, and the resource may still give the old name.
    pub was_carried: bool,
}

impl Holder {
    pub fn stored(party: Party, hold: Hold, row: Row) -> Self {
        Self { party, hold, row: Some(row), was_carried: false }
    }

    /// Whether the resource certainly holds the grant: its state lists it, or is about to.
    pub fn is_sure(&self) -> bool {
        self.hold >= Hold::Holds
    }

    /// Whether it holds the grant, and a `removed` block takes it out of the state.
    pub fn is_forgotten(&self) -> bool {
        self.is_sure() && self.row.as_ref().is_some_and(|row| row.standing == Standing::Forgotten)
    }
}
