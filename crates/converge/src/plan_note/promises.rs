//! What a plan lets its apply do about the objects that it deletes or replaces. A stored format, of digests.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use steadyiam_catalog::{ObjectId, Tie};

use crate::deletions::{Deletions, Successor, TieOutcome};
use crate::digest;

/// The stored form of a [`TieOutcome`] that the apply may act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Promise {
    #[serde(rename = "released")]
    Released,
    #[serde(rename = "superseded")]
    Superseded,
    #[serde(rename = "recreated")]
    Recreated,
    #[serde(rename = "put back if kept")]
    PutBackIfKept,
    #[serde(rename = "put back")]
    PutBack,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Promises {
    ties: BTreeMap<String, Promise>,
    /// The objects that are replaced under their old name.
    returning: BTreeSet<String>,
    /// The objects whose name a create needs, so that their deletion cannot wait.
    in_the_way: BTreeSet<String>,
    /// The policies that are a boundary until an update has put another in its place.
    bounding: BTreeSet<String>,
    /// A delete has to release something ahead of an update. Not stored.
    #[serde(skip)]
    reorders: bool,
}

impl Promises {
    /// `is_settled` says whether every holder of a tie has been planned. Under `-target` some are not.
    pub(crate) fn of(deletions: &Deletions, is_settled: impl Fn(&Tie) -> bool) -> Self {
        let promise = |tie: &Tie| match deletions.outcome_of(tie)? {
            TieOutcome::PutBack => Some(Promise::PutBack),
            TieOutcome::PutBackIfKept => Some(Promise::PutBackIfKept),
            TieOutcome::Recreated => Some(Promise::Recreated),
            TieOutcome::Superseded => is_settled(tie).then_some(Promise::Superseded),
            TieOutcome::Released => is_settled(tie).then_some(Promise::Released),
            TieOutcome::Lost(_) | TieOutcome::Blocks(_) => None,
        };
        let bounding = |tie: &Tie| match tie {
            Tie::Boundary { of, policy } if deletions.deletion_of(of).is_none() => {
                (promise(tie) == Some(Promise::Superseded)).then(|| digest(&policy.stable_key()))
            }
            _ => None,
        };
        let with_at_least = |successor| {
            let deleted = deletions.all().filter(|deletion| deletion.successor >= successor);
            deleted.map(|deletion| digest(&deletion.existing.object.stable_key())).collect()
        };
        Self {
            ties: deletions
                .ties()
                .filter_map(|tie| Some((promise(tie)?, tie)))
                .map(|(promise, tie)| (digest(&tie.stable_key()), promise))
                .collect(),
            bounding: deletions.ties().filter_map(bounding).collect(),
            reorders: deletions.ties().any(|tie| deletions.blocked_until_update(tie).is_some()),
            returning: with_at_least(Successor::Same),
            in_the_way: with_at_least(Successor::TakesName),
        }
    }

    pub(crate) fn about(&self, tie: &Tie) -> Option<Promise> {
        self.ties.get(&digest(&tie.stable_key())).copied()
    }

    /// Whether `object` is replaced under its old name.
    pub(crate) fn returns(&self, object: &ObjectId) -> bool {
        !self.returning.is_empty() && self.returning.contains(&digest(&object.stable_key()))
    }

    pub(crate) fn is_in_the_way(&self, object: &ObjectId) -> bool {
        self.in_the_way.contains(&digest(&object.stable_key()))
    }

    pub(crate) fn is_bounding(&self, policy: &ObjectId) -> bool {
        self.bounding.contains(&digest(&policy.stable_key()))
    }

    pub(crate) fn is_needed_to_delete(&self) -> bool {
        self.reorders
    }

    pub(crate) fn has(&self, promises: &[Promise]) -> bool {
        self.ties.values().any(|promise| promises.contains(promise))
    }
}
