//! The ledger as a state machine, beside a service and resources that are only sets.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use steadyiam_catalog::ObjectKind::{Policy, User};
use steadyiam_catalog::{Home, Relation};

use super::*;

/// An account, a user and a policy. The user is the same one whatever it is called.
type Slot = (u8, u8, u8);

#[derive(Clone, Copy, Debug)]
enum Step {
    Plan(u8, Slot),
    Add(u8, Slot),
    Release(u8, Slot),
    Leave(u8, Slot),
    Rename(u8, u8),
    Delete(u8, u8),
}

#[derive(Default)]
struct World {
    ledger: Ledger,
    on_service: BTreeSet<Slot>,
    /// By id, which a resource that adds a grant can share with one that lists it.
    held: BTreeSet<(u8, Slot)>,
    planned: BTreeSet<(u8, Slot)>,
    written: BTreeSet<(u8, Slot)>,
    /// What somebody wanted removed, and is still there.
    dropped: BTreeSet<Slot>,
    /// Each user that has been renamed or deleted, with whether it still exists.
    changed: BTreeMap<(u8, u8), bool>,
}

fn scope(account: u8) -> Scope {
    Scope { home: Home::Account(account.to_string()), region: None }
}

fn user(account: u8, name: &str) -> ObjectId {
    ObjectId { entity: User.named(name), scope: scope(account) }
}

/// Both accounts use the same names.
fn stored((account, user, policy): Slot) -> Grant {
    Relation::AttachedPolicies(User, Policy).of(&format!("user{user}"), scope(account)).grant(&policy.to_string())
}

fn party(id: u8) -> Party {
    Party { type_name: "t".to_owned(), id: id.to_string() }
}

impl World {
    fn new(rows: &BTreeMap<(u8, Slot), bool>) -> Self {
        let mut world = Self::default();
        for (&(id, slot), &is_mirror) in rows {
            let row = Row { address: format!("t.r{id}"), provider: slot.0.to_string(), standing: Standing::Declared };
            world.ledger.insert(
                stored(slot),
                Holder::stored(party(id), if is_mirror { Hold::Mirrors } else { Hold::Holds }, row),
            );
            world.on_service.insert(slot);
            world.held.extend((!is_mirror).then_some((id, slot)));
        }
        world
    }

    fn is_wanted(&self, slot: Slot) -> bool {
        self.held.iter().chain(&self.planned).chain(&self.written).any(|(_, other)| *other == slot)
    }

    fn let_go(&mut self, id: u8, slot: Slot, release: Release, wants_it_gone: bool) {
        self.held.remove(&(id, slot));
        assert_eq!(release == Release::Remove, wants_it_gone && !self.is_wanted(slot));
        if release == Release::Remove {
            self.ledger.removed(&self.ledger.current(&stored(slot)));
            self.on_service.remove(&slot);
            self.dropped.remove(&slot);
        } else if wants_it_gone {
            self.dropped.insert(slot);
        }
    }

    fn take(&mut self, step: Step) {
        let now = |slot| self.ledger.current(&stored(slot));
        match step {
            Step::Plan(_, slot) | Step::Add(_, slot) | Step::Release(_, slot) | Step::Leave(_, slot)
                if self.changed.get(&(slot.0, slot.1)) == Some(&false) => {}
            Step::Rename(account, name) | Step::Delete(account, name)
                if self.changed.contains_key(&(account, name)) => {}
            Step::Plan(id, slot) => {
                self.ledger.raise(&party(id), &now(slot), Hold::Planned);
                self.planned.insert((id, slot));
            }
            Step::Add(id, slot) => {
                self.ledger.added(&party(id), &now(slot));
                self.on_service.insert(slot);
                self.written.insert((id, slot));
            }
            Step::Release(id, slot) => {
                let release = self.ledger.release(&party(id), &now(slot));
                self.let_go(id, slot, release, true);
            }
            Step::Leave(id, slot) => {
                let release = self.ledger.leave(&party(id), &now(slot));
                self.let_go(id, slot, release, self.dropped.contains(&slot));
            }
            Step::Rename(account, name) => {
                self.ledger.renamed(&user(account, &format!("user{name}")), &User.name(&format!("renamed{name}")));
                self.changed.insert((account, name), true);
                // What was planned for the old name is for the next user of that name.
                self.planned.retain(|(_, slot)| (slot.0, slot.1) != (account, name));
            }
            Step::Delete(account, name) => {
                self.ledger.deleted(&user(account, &format!("user{name}")));
                self.changed.insert((account, name), false);
                self.dropped.retain(|slot| (slot.0, slot.1) != (account, name));
            }
        }
    }
}

fn slot() -> impl Strategy<Value = Slot> {
    (0..2u8, 0..2u8, 0..2u8)
}

fn step() -> impl Strategy<Value = Step> {
    let on_a_grant = |step: fn(u8, Slot) -> Step| (0..3u8, slot()).prop_map(move |(id, slot)| step(id, slot));
    let on_a_user = |step: fn(u8, u8) -> Step| (0..2u8, 0..2u8).prop_map(move |(account, name)| step(account, name));
    prop_oneof![
        3 => on_a_grant(Step::Plan),
        3 => on_a_grant(Step::Add),
        8 => on_a_grant(Step::Release),
        3 => on_a_grant(Step::Leave),
        1 => on_a_user(Step::Rename),
        1 => on_a_user(Step::Delete),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_removal_is_made_or_owed_and_never_takes_what_another_holds(
        rows in prop::collection::btree_map((0..3u8, slot()), any::<bool>(), 0..10),
        steps in prop::collection::vec(step(), 0..16),
    ) {
        let mut world = World::new(&rows);
        for step in steps {
            world.take(step);
            let owed = BTreeSet::from_iter(world.dropped.iter().map(|slot| world.ledger.current(&stored(*slot))));
            prop_assert_eq!(BTreeSet::from_iter(world.ledger.grants_in(State::Owed).cloned()), owed);
            prop_assert!(world.held.iter().chain(&world.written).all(|(_, slot)| world.on_service.contains(slot)));
        }
    }
}

#[test]
fn a_holder_in_an_unknown_account_delays_a_removal_until_it_is_seen_elsewhere() {
    let grant = stored((0, 0, 0));
    let mut ledger = Ledger::default();
    let somewhere = Grant { scope: Scope { home: Home::Unresolved("p".to_owned()), region: None }, ..grant.clone() };
    let row = Row { address: "t.r".to_owned(), provider: "p".to_owned(), standing: Standing::Declared };
    ledger.insert(somewhere, Holder::stored(party(1), Hold::Holds, row));
    assert_eq!(ledger.clone().release(&party(2), &grant), Release::Defer);
    ledger.resolve("p", &Site::new(scope(1).home));
    assert_eq!(ledger.release(&party(2), &grant), Release::Remove);
}

#[test]
fn a_plan_for_a_name_that_is_being_given_up_keeps_nothing_for_its_old_user() {
    let grant = stored((0, 0, 0));
    let mut ledger = Ledger::default();
    ledger.raise(&Party::default(), &grant, Hold::Planned);
    ledger.expect(user(0, "user0"), Fate::ToRename(None));
    assert_eq!(ledger.release(&party(1), &grant), Release::Remove);
}
