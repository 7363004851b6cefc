//! A set of requests, described by what several policies say of them.

use std::collections::BTreeMap;

use super::principals::Naming;
use crate::{Policy, Service};

/// A policy, and the service by whose rules it is read.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub policy: &'a Policy,
    pub service: Service,
}

#[derive(Clone)]
pub enum Term<'a> {
    /// Some Allow of the policy applies.
    Allows(Layer<'a>, Naming),
    /// Some Deny of the policy applies.
    Denies(Layer<'a>),
    /// Some Deny applies to a caller that has a boundary. `NotPrincipal` does not spare such a caller.
    DeniesBounded(Layer<'a>),
    /// The action matches one of these patterns.
    Actions(Vec<String>),
    /// The resource matches one of these patterns.
    Resources(Vec<String>),
    /// The resource matches one of these forms of ARN, in which a wildcard stays inside its field.
    ResourceTypes(Vec<String>),
    Named(Vec<String>),
    InAccounts(Vec<String>),
    /// The caller is a user, a role or a root, and not a service, an identity provider or anonymous.
    OfAws,
    All(Vec<Term<'a>>),
    Any(Vec<Term<'a>>),
    Not(Box<Term<'a>>),
}

/// What is known of the requests that a question is about.
#[derive(Clone, Default)]
pub struct Given {
    pub action: Option<String>,
    pub resource: Option<String>,
    pub principal: Option<String>,
    /// An empty list says that the key is absent. On AWS the names are in lower case.
    pub context: BTreeMap<String, Vec<String>>,
    /// Says which of the other keys are absent, given their names in the same case. The rest can have any value.
    pub is_absent: Option<fn(&str) -> bool>,
}

impl Given {
    /// The values that are fixed for `key`. `None` if it can have any.
    pub(super) fn values(&self, key: &str) -> Option<&[String]> {
        let absent = || self.is_absent.is_some_and(|is_absent| is_absent(key)).then_some(&[][..]);
        self.context.get(key).map(Vec::as_slice).or_else(absent)
    }
}

impl Layer<'_> {
    pub(super) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.policy, other.policy) && self.service == other.service
    }
}

impl<'a> Term<'a> {
    pub const ALWAYS: Self = Self::All(Vec::new());
    pub const NEVER: Self = Self::Any(Vec::new());

    /// Adds the term's policies to `all`, each once.
    pub(super) fn add_layers(&self, all: &mut Vec<Layer<'a>>) {
        match self {
            Self::Allows(layer, _) | Self::Denies(layer) | Self::DeniesBounded(layer) => {
                all.extend((!all.iter().any(|known| known.is(layer))).then_some(*layer));
            }
            Self::All(terms) | Self::Any(terms) => terms.iter().for_each(|term| term.add_layers(all)),
            Self::Not(term) => term.add_layers(all),
            _ => {}
        }
    }
}

impl std::ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

impl std::ops::BitAnd for Term<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::All(vec![self, other])
    }
}

impl std::ops::BitOr for Term<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::Any(vec![self, other])
    }
}
