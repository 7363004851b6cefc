//! What to do about each debt and each journal entry, given the state that the apply saved. Pure.

use std::collections::BTreeSet;

use steadyiam_catalog::{Grant, ObjectKind};

use crate::inventory::Inventory;
use crate::journal::{Addition, Creation, Debt, Entry, Journal, Leftover};
use crate::ledger::{Fate, Hold, Holder, Row, State};
use crate::run::{Book, LeftoverAction, is_held};

const NOT_ASKED: &str =
    "with no other change, the apply asked for no approval. Give -auto-approve, or apply a saved plan";

/// How the CLI ended.
#[derive(Clone, Copy)]
pub struct Ending {
    pub succeeded: bool,
    /// It was neither targeted nor refresh-only.
    pub is_full: bool,
    /// It was approved beforehand, by a flag or as a saved plan. Otherwise the CLI asks, but only if there is a change.
    pub is_preapproved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Remove,
    /// The configuration still wants it, and the resource that was to hold it has failed.
    RemoveUnlessGuardrail,
    /// It need not be this state's. If it is there, tell the user, once or (for a debt) until it is dismissed.
    Name,
    /// Leave it to a later run, with a reason if the user is to be told.
    Keep(Option<String>),
}

pub(super) struct Item {
    pub(super) entry: Entry,
    pub(super) step: Step,
    /// The entry is this run's, and not a dead one's.
    pub(super) is_own: bool,
    /// The entry is known to be this state's, so a later run may act on it.
    pub(super) is_ours: bool,
}

/// Whether a resource in the saved state holds a grant. The texts are reasons to show the user.
enum Holding {
    Held,
    Free,
    Unknown(String),
    /// Its holder may have been handed to another state, so no later run may remove it either.
    Departed(String),
}

fn address(holder: &Holder) -> &str {
    holder.row.as_ref().map_or(&holder.party.type_name, |row| &row.address)
}

/// The provider blocks of the resources that let go of `grant` in this run. Their twins in `still_holding` did not.
fn debtors_providers<'a>(grant: &Grant, still_holding: &[&Row], book: &'a Book) -> BTreeSet<&'a str> {
    let rows = book.debtors.get(&grant.link).into_iter().flatten().filter_map(|party| book.rows.get(party)).flatten();
    rows.filter(|row| still_holding.iter().all(|other| other.address != row.address))
        .map(|row| row.provider.as_str())
        .collect()
}

fn holding(grant: &Grant, saved: &Inventory, book: &mut Book) -> Holding {
    book.recall(grant);
    let rows = saved.ledger.holders(grant);
    let expected = book.ledger.holders(grant);
    // A state cannot tell what a role mirrors from what it lists, but this run's plans could.
    let is_confirmed =
        |row: &Holder| expected.iter().any(|one| one.is_sure() && one.party.type_name == row.party.type_name);
    if rows.iter().any(|row| row.is_sure() || is_confirmed(row)) || expected.iter().any(Holder::is_forgotten) {
        return Holding::Held;
    }
    let unplaced = Vec::from_iter(
        saved.ledger.possible_holders(grant).filter(|one| one.is_sure()).filter_map(|one| one.row.as_ref()),
    );
    let debtors = debtors_providers(grant, &unplaced, book);
    // A scope that is not known equals no other, but one provider block has one scope.
    match unplaced.iter().find(|row| debtors.is_empty() || debtors.contains(row.provider.as_str())) {
        Some(_) if debtors.len() == 1 => return Holding::Held,
        Some(row) => {
            return Holding::Unknown(format!(
                "{} may hold it, and nothing shows which account or server that is in",
                row.address
            ));
        }
        None => {}
    }
    match expected.iter().find(|one| one.is_sure() && !one.was_carried) {
        Some(holder) => {
            Holding::Departed(format!("{} held it, and has left the state without being destroyed", address(holder)))
        }
        None => Holding::Free,
    }
}

fn decide_own_debt(debt: Debt, saved: &Inventory, book: &mut Book, succeeded: bool) -> Option<Item> {
    let is_wanted =
        |book: &Book| book.ledger.holders(&debt.grant).iter().any(|one| matches!(one.hold, Hold::Planned | Hold::May));
    let (step, is_ours) = match holding(&debt.grant, saved, book) {
        Holding::Held => return None,
        Holding::Unknown(why) => (Step::Keep(Some(why)), true),
        Holding::Departed(why) => (Step::Keep(Some(why)), false),
        Holding::Free if !succeeded && debt.grant.link.subject().kind == ObjectKind::Policy => {
            (Step::Keep(Some("it restricts access, and what was to take its place may not be there".to_owned())), true)
        }
        Holding::Free if !succeeded && is_wanted(book) => (Step::RemoveUnlessGuardrail, true),
        Holding::Free => (Step::Remove, true),
    };
    Some(Item { entry: Entry::Debt(debt), step, is_own: true, is_ours })
}

/// What to do about one entry of a dead run. `None` if it needs nothing more.
fn decide_leftover(leftover: &Leftover, saved: &Inventory, book: &mut Book, ending: Ending) -> Option<(Entry, Step)> {
    let may_act = ending.succeeded && ending.is_full;
    let mut entry = leftover.entry.clone();
    if let Entry::Addition(Addition { grant, .. }) | Entry::Debt(Debt { grant, .. }) = &mut entry {
        let is_gone = grant.objects().any(|end| book.ledger.fate(&end) == Some(&Fate::Deleted));
        *grant = book.ledger.current(grant);
        match holding(grant, saved, book) {
            _ if leftover.was_held || is_gone || book.ledger.state(grant) == State::Removed => return None,
            Holding::Held => return None,
            Holding::Unknown(why) if grant.scope.is_resolved() => {
                return Some((entry, Step::Keep(may_act.then_some(why))));
            }
            Holding::Departed(_) => return Some((entry, Step::Keep(None))),
            Holding::Unknown(_) | Holding::Free => {}
        }
    }
    let step = match (&entry, LeftoverAction::of(leftover)) {
        _ if leftover.was_held || is_held(&entry, saved) => return None,
        _ if !may_act || !leftover.is_named => Step::Keep(None),
        (Entry::Creation(creation), _) if creation.makes_only_a_grant() => return None,
        (_, LeftoverAction::Removed) if !ending.is_preapproved && !book.has_applied => {
            Step::Keep(Some(NOT_ASKED.to_owned()))
        }
        (_, LeftoverAction::Removed) => Step::Remove,
        (_, LeftoverAction::Left) => Step::Name,
    };
    Some((entry, step))
}

/// The order of removal: links first, then documents, then profiles, which hold roles, and policies last, which can be
/// boundaries.
fn rank(entry: &Entry) -> u8 {
    match entry {
        Entry::Addition(Addition { grant, .. }) | Entry::Debt(Debt { grant, .. }) => {
            u8::from(grant.link.ends().count() == 1)
        }
        Entry::Creation(creation) => match Creation::kind(creation) {
            Some(ObjectKind::InstanceProfile) => 2,
            Some(ObjectKind::Policy) => 4,
            _ => 3,
        },
    }
}

/// The steps, in the order in which to carry them out. An entry that needs nothing more is left out.
pub(super) fn decide(saved: &Inventory, book: &mut Book, ending: Ending) -> Vec<Item> {
    let succeeded = ending.succeeded;
    let mut items = Vec::new();
    for debt in Vec::from_iter(book.debts.values().cloned()) {
        items.extend(decide_own_debt(debt, saved, book, succeeded));
    }
    for entry in Vec::from_iter(book.journal.iter().flat_map(Journal::own).filter(|_| !succeeded).cloned()) {
        let is_in_doubt = match &entry {
            Entry::Creation(_) => !is_held(&entry, saved),
            Entry::Addition(addition) => !matches!(holding(&addition.grant, saved, book), Holding::Held),
            Entry::Debt(_) => false,
        };
        items.extend(is_in_doubt.then_some(Item { entry, step: Step::Keep(None), is_own: true, is_ours: true }));
    }
    for leftover in book.journal.as_ref().map(|journal| journal.leftovers.clone()).unwrap_or_default() {
        let decided = decide_leftover(&leftover, saved, book, ending);
        items.extend(decided.map(|(entry, step)| Item { entry, step, is_own: false, is_ours: leftover.is_ours }));
    }
    items.sort_by_key(|item| (rank(&item.entry), !matches!(item.step, Step::Remove | Step::RemoveUnlessGuardrail)));
    items
}

/// The grants that a renamed user or group took along, and that no resource holds under its new name.
pub(super) fn carried_off(saved: &Inventory, book: &Book) -> BTreeSet<Grant> {
    let carried = book.ledger.all_holders().filter(|(_, holder)| holder.was_carried && holder.is_sure());
    let is_loose = |grant: &&Grant| {
        book.ledger.state(grant) == State::InUse && saved.ledger.possible_holders(grant).next().is_none()
    };
    carried.map(|(grant, _)| grant).filter(is_loose).cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};
    use steadyiam_catalog::{Home, Relation, Site};
    use steadyiam_terraform::state::StateFile;

    use super::*;
    use crate::inventory::Evidence;
    use crate::ledger::Party;

    const ATTACHMENT: &str = "aws_iam_role_policy_attachment";
    const POLICY: &str = "arn:aws:iam::aws:policy/AdministratorAccess";

    fn row(type_name: &str, name: &str, provider: &str, account: Option<&str>) -> Json {
        let attributes =
            json!({"id": "same", "role": "app", "policy_arn": POLICY, "name": "app", "managed_policy_arns": [POLICY]});
        let instance = json!({"attributes": attributes, "identity": {"account_id": account}});
        json!({"mode": "managed", "type": type_name, "name": name, "provider": provider, "instances": [instance]})
    }

    fn inventory(rows: &[Json]) -> Inventory {
        let state = StateFile::parse(json!({"version": 4, "resources": rows}).to_string().as_bytes()).unwrap();
        Inventory::of(&state, None, Evidence::Accounts)
    }

    /// An attachment under provider `a` in account 1 lets go while `others` are in the state, and `saved` are afterwards.
    fn step(others: &[Json], expected: Hold, saved: &[Json], succeeded: bool) -> Option<(Step, bool)> {
        let Inventory { ledger, rows, .. } = inventory(&[&[row(ATTACHMENT, "old", "a", None)], others].concat());
        let mut book = Book::default();
        let site = Site::new(Home::Account("1".to_owned()));
        (book.ledger, book.rows) = (ledger, rows);
        let grant =
            Relation::AttachedPolicies(ObjectKind::Role, ObjectKind::Policy).of("app", site.scope()).grant(POLICY);
        book.ledger.raise(&Party { type_name: ATTACHMENT.to_owned(), id: String::new() }, &grant, expected);
        let party = Party { type_name: ATTACHMENT.to_owned(), id: "same".to_owned() };
        book.release(&party, Debt { grant, at: 0, content: None, site, restricts: false, resource: None }).unwrap();
        decide(&inventory(saved), &mut book, Ending { succeeded, is_full: true, is_preapproved: true })
            .pop()
            .map(|item| (item.step, item.is_ours))
    }

    #[test]
    fn a_debt_is_settled_by_what_the_saved_state_holds() {
        let here = [row(ATTACHMENT, "new", "a", Some("1"))];
        let elsewhere = [row(ATTACHMENT, "twin", "b", Some("2"))];
        let mirror = [row("aws_iam_role", "app", "a", Some("1"))];
        let [beside, unplaced] = ["a", "b"].map(|provider| [row(ATTACHMENT, "twin", provider, None)]);
        assert_eq!(step(&[], Hold::Wrote, &here, true), None);
        assert_eq!(step(&beside, Hold::Planned, &beside, true), None);
        for others in [&elsewhere, &mirror, &unplaced] {
            assert_eq!(step(others, Hold::Planned, others, true), Some((Step::Remove, true)), "{others:?}");
        }
        assert_eq!(step(&[], Hold::Planned, &[], false), Some((Step::RemoveUnlessGuardrail, true)));
        assert!(matches!(step(&[], Hold::Wrote, &[], true), Some((Step::Keep(Some(_)), false))));
    }
}
