//! A test case as proptest makes and shrinks it: edits and applies, before they are worked out into configurations.

use std::hash::{DefaultHasher, Hash, Hasher};

use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::strategy::Union;

use crate::proxy::Moment;

#[derive(Clone, Debug)]
pub(super) struct Case {
    /// The first step is a full apply, and so is the last.
    pub(super) steps: Vec<Step>,
    /// The grants that are made by hand after the first apply.
    pub(super) by_hand: Vec<Pick>,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) edits: Vec<Edit>,
    pub(super) apply: Apply,
    /// Chooses the resources that an interrupted apply reaches.
    pub(super) reach: Pick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Apply {
    Full,
    FromSavedPlan,
    /// A provisioner fails, and some resources depend on it.
    Failing,
    /// IAM denies every call that adds a grant.
    Denied,
    Targeted,
    /// The apply is killed at a provisioner, on which some resources depend.
    Killed,
    /// The apply is killed at a write to the service, after `passes` other writes. With fewer writes, it finishes.
    KilledAtCall {
        passes: usize,
        moment: Moment,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edit {
    pub(super) change: Change,
    /// Indices of the accounts in which the edit is made.
    pub(super) accounts: &'static [usize],
    pub(super) pick: Pick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Add,
    HoldTwice,
    SwitchWay,
    Rewrite,
    DropGrant,
    /// Drops a grant whose holders an interrupted apply was changing, if there is one.
    DropUnsettled,
    DropHolder,
    DropEntity,
    /// Drops the custom policy, with its attachments.
    DropPolicy,
    Readdress,
    MoveHolder,
    MoveEntity,
    /// Renames an AWS user or group, which keeps its grants.
    Rename,
    /// Renames an entity that is not an AWS user or group. That replaces it, and the resources that hold its grants.
    RenameByReplacing,
    /// Renames an entity, and creates a new one with its old name and its grants.
    RenameAndReuseName,
    /// Renames the custom policy, which replaces it.
    RenamePolicy,
    /// Passes `-replace` for an entity.
    ReplaceEntity,
    ReplacePolicy,
    /// Changes the path of an AWS user or group in place, or replaces a role under its name.
    NewPath,
    /// Changes the description of the AWS custom policy, which replaces it under its name.
    NewDescription,
    ToggleIgnoreChanges,
    IgnoreUnsetArgument,
}

/// Every change, with its weight among the edits after the first apply.
pub(super) const CHANGES: [(u32, Change); 22] = [
    (3, Change::Add),
    (1, Change::HoldTwice),
    (4, Change::SwitchWay),
    (1, Change::Rewrite),
    (2, Change::DropGrant),
    (3, Change::DropUnsettled),
    (2, Change::DropHolder),
    (2, Change::DropEntity),
    (1, Change::DropPolicy),
    (4, Change::Readdress),
    (1, Change::MoveHolder),
    (1, Change::MoveEntity),
    (2, Change::Rename),
    (2, Change::RenameByReplacing),
    (1, Change::RenameAndReuseName),
    (1, Change::RenamePolicy),
    (4, Change::ReplaceEntity),
    (1, Change::ReplacePolicy),
    (2, Change::NewPath),
    (1, Change::NewDescription),
    (2, Change::ToggleIgnoreChanges),
    (1, Change::IgnoreUnsetArgument),
];

/// A random order of anything. An item's rank does not depend on the other items, so an edit keeps its subject when
/// shrinking takes other edits away.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pick(u32);

impl Pick {
    pub(super) fn rank(self, item: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.0, item).hash(&mut hasher);
        hasher.finish()
    }

    /// True for about half of all items.
    pub(super) fn takes(self, item: impl Hash) -> bool {
        self.rank(("takes", item)).is_multiple_of(2)
    }
}

impl Apply {
    pub(super) fn is_full(self) -> bool {
        matches!(self, Self::Full | Self::FromSavedPlan)
    }

    pub(super) fn is_killed(self) -> bool {
        matches!(self, Self::Killed | Self::KilledAtCall { .. })
    }
}

fn pick() -> impl Strategy<Value = Pick> {
    any::<u32>().prop_map(Pick).no_shrink()
}

fn edit(change: impl Strategy<Value = Change>) -> impl Strategy<Value = Edit> {
    let accounts = prop_oneof![1 => Just(&[0][..]), 1 => Just(&[1][..]), 2 => Just(&[0, 1][..])];
    (change.no_shrink(), accounts, pick()).prop_map(|(change, accounts, pick)| Edit { change, accounts, pick })
}

fn first_step() -> impl Strategy<Value = Step> {
    let change = prop_oneof![
        6 => Just(Change::Add),
        2 => Just(Change::HoldTwice),
        1 => Just(Change::IgnoreUnsetArgument),
    ];
    (several(edit(change), 6), pick()).prop_map(|(edits, reach)| Step { edits, apply: Apply::Full, reach })
}

fn later_step() -> impl Strategy<Value = Step> {
    let change = Union::new_weighted(CHANGES.map(|(weight, change)| (weight, Just(change))).to_vec());
    let moment = prop_oneof![Just(Moment::BeforeEffect), Just(Moment::AfterEffect)];
    let apply = prop_oneof![
        5 => Just(Apply::Full),
        2 => Just(Apply::FromSavedPlan),
        3 => Just(Apply::Failing),
        1 => Just(Apply::Denied),
        2 => Just(Apply::Targeted),
        1 => Just(Apply::Killed),
        3 => (0..10_usize, moment).prop_map(|(passes, moment)| Apply::KilledAtCall { passes, moment }),
    ];
    (several(edit(change), 5), apply, pick()).prop_map(|(edits, apply, reach)| Step { edits, apply, reach })
}

/// A list of nearly `most` items, which can shrink to none. A range of sizes would make small cases, which take as long
/// to run as large ones.
fn several<T: std::fmt::Debug>(item: impl Strategy<Value = T>, most: usize) -> impl Strategy<Value = Vec<T>> {
    // The flag shrinks before its item does. With an `Option` it is the other way round, which takes three times the runs.
    let flagged = vec((proptest::bool::weighted(0.9), item), most);
    flagged.prop_map(|items| items.into_iter().filter_map(|(is_in, item)| is_in.then_some(item)).collect())
}

pub(super) fn cases() -> impl Strategy<Value = Case> {
    let sometimes = |chance| (proptest::bool::weighted(chance), later_step());
    let later = [0.6, 0.7, 0.8, 0.9, 1.0].map(sometimes);
    (later, first_step(), several(pick(), 3)).prop_map(|(later, first, by_hand)| {
        let later = later.into_iter().filter_map(|(is_in, step)| is_in.then_some(step));
        let mut steps: Vec<Step> = [first].into_iter().chain(later).collect();
        if let Some(last) = steps.last_mut().filter(|last| !last.apply.is_full()) {
            last.apply = Apply::Full;
        }
        Case { steps, by_hand }
    })
}
