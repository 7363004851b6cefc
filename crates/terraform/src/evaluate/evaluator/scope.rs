//! Where an expression stands, and so what its names mean.

use std::ops::Range;

use super::planned::{BlockId, Key, ModuleId};
use crate::evaluate::data::Datum;
use crate::evaluate::outcome::Place;
use crate::evaluate::source::Origin;

pub(super) const MAY_FAIL: &str = "whether it fails inside try or can depends on a type that the plan does not give";

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    /// `None` in a template file, which sees only its own variables.
    pub(super) module: Option<ModuleId>,
    /// The instance that `count.index` and `each` refer to.
    pub(super) instance: Option<(&'a BlockId, &'a Key)>,
    pub(super) bound: Option<&'a Binding<'a>>,
    pub(super) origin: Option<&'a Origin>,
    /// The expression is inside `try` or `can`. A part that cannot be evaluated might fail, so the whole is unknown.
    pub(super) is_trying: bool,
}

/// The variables of a `for`, a dynamic block or a template file.
pub(super) struct Binding<'a> {
    pub(super) variables: &'a [(&'a str, Datum)],
    pub(super) outer: Option<&'a Binding<'a>>,
}

impl<'a> Scope<'a> {
    pub(super) fn of_module(module: ModuleId) -> Self {
        Self { module: Some(module), instance: None, bound: None, origin: None, is_trying: false }
    }

    pub(super) fn of_instance(block: &'a BlockId, key: &'a Key) -> Self {
        Self { instance: Some((block, key)), ..Self::of_module(block.0) }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&'a Datum> {
        let mut all = std::iter::successors(self.bound, |binding| binding.outer).flat_map(|binding| binding.variables);
        all.find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    pub(super) fn place(&self, span: Option<Range<usize>>) -> Option<Place> {
        Some(self.origin?.place(span?.start))
    }

    pub(super) fn source(&self, span: Option<Range<usize>>) -> Option<&'a str> {
        self.origin?.text.get(span?)
    }
}
