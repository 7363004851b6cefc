//! The end of an approved apply: settling its debts, and finishing what dead runs left, against the state that it saved.

mod carry_out;
mod decide;
mod report;
mod restore;
mod service;
mod unchanged;

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::Grant;
use steadyiam_terraform::state::StateFile;

use crate::inventory::Inventory;
use crate::journal::{Entry, Journal, Stamp};
use crate::run::{RunState, StateView};
use carry_out::{StepOutcome, carry_out, service_for};
pub use decide::Ending;
use decide::{Item, Step};
pub use report::Report;
use restore::Rewrite;
pub use service::{Block, Found, Service};

pub struct Settlement {
    run: RunState,
    items: Vec<Item>,
    carried_off: BTreeSet<Grant>,
    rewrites: Vec<Rewrite>,
    succeeded: bool,
    stamp: Stamp,
}

/// Whether an apply that ended so was approved, and has anything to settle or to clear away.
pub fn is_due(run: &RunState, ending: Ending) -> bool {
    let book = run.book();
    book.state_view != StateView::Absent && (book.has_applied || ending.succeeded)
}

/// Whether [`Settlement::decide`] needs the saved state. Most applies owe nothing, and reading it costs time.
pub fn needs_state(run: &RunState, ending: Ending) -> bool {
    let book = run.book();
    let is_open =
        |journal: &Journal| !journal.leftovers.is_empty() || (!ending.succeeded && journal.own().next().is_some());
    let has_carried = || book.ledger.all_holders().any(|(_, holder)| holder.was_carried && holder.is_sure());
    !book.debts.is_empty()
        || book.journal.as_ref().is_some_and(is_open)
        || has_carried()
        || !book.principals.recreated.is_empty()
}

/// The report for an apply whose saved state cannot be relied on, for the reason `why`. Removes nothing, and keeps the
/// journal.
pub fn give_up(run: &RunState, why: &str) -> Report {
    let mut book = run.book();
    book.save_removals();
    let debts = Vec::from_iter(book.debts.values().map(|debt| (Entry::Debt(debt.clone()), why.to_owned())));
    Report::unsettled(&debts, book.journal.as_ref().and_then(Journal::own_file))
        .and(restore::abandoned(&mut book))
        .with_warnings(std::mem::take(&mut book.pending_warnings))
}

impl Settlement {
    /// `saved` is `None` unless [`needs_state`]. Fails, with the reason, if it is not the state that this apply saved.
    pub fn decide(run: &RunState, ending: Ending, saved: Option<&StateFile>) -> Result<Self, String> {
        let mut book = run.book();
        if let StateView::Unreadable(why) = &book.state_view {
            return Err(why.clone());
        }
        book.has_ended = true;
        let (items, carried_off, rewrites, stamp) = Default::default();
        let mut settlement =
            Self { run: run.clone(), items, carried_off, rewrites, succeeded: ending.succeeded, stamp };
        let Some(saved) = saved else { return Ok(settlement) };
        settlement.stamp = Stamp::of(saved);
        if !settlement.stamp.follows(&book.began) {
            return Err("another writer has replaced the state".to_owned());
        }
        if settlement.stamp == book.began && !book.debts.is_empty() {
            return Err("the apply did not save its state".to_owned());
        }
        settlement.rewrites = Rewrite::all(saved, &mut book);
        let evidence = book.site_evidence();
        let saved = Inventory::of(saved, book.configuration.as_deref(), evidence);
        let is_full = ending.is_full && book.saved_note.as_ref().is_none_or(|note| note.is_full || note.is_format_1);
        settlement.items = decide::decide(&saved, &mut book, Ending { is_full, ..ending });
        settlement.carried_off = if ending.succeeded { decide::carried_off(&saved, &book) } else { BTreeSet::new() };
        Ok(settlement)
    }

    /// Whether some step needs a provider block that is not among `services`.
    pub fn lacks_service(&self, services: &[Box<dyn Service>]) -> bool {
        self.items
            .iter()
            .any(|item| !matches!(item.step, Step::Keep(_)) && service_for(&item.entry, services).is_none())
            || self.rewrites.iter().any(|rewrite| rewrite.service(&self.run, services).is_none())
    }

    pub async fn carry_out(self, services: &[Box<dyn Service>]) -> Report {
        let restored = restore::restore(&self.run, &self.rewrites, services, self.succeeded).await;
        let mut sent = BTreeMap::<String, Vec<&str>>::new();
        for Item { entry, .. } in &self.items {
            sent.entry(entry.subject()).or_default().extend(entry.content());
        }
        let mut done = Vec::new();
        let mut finished = BTreeSet::new();
        // Several entries can be about one thing, and those that remove it come first.
        for item in &self.items {
            let subject = item.entry.subject();
            if !finished.contains(&subject) {
                let outcome = carry_out(item, &sent[&subject], services).await;
                finished.extend(matches!(outcome, StepOutcome::Removed | StepOutcome::Changed).then_some(subject));
                done.push((item, outcome));
            }
        }
        let stays = |(item, outcome): &&(&Item, StepOutcome)| match outcome {
            StepOutcome::Kept(_) => true,
            StepOutcome::Left => matches!(item.entry, Entry::Debt(_)),
            StepOutcome::Removed | StepOutcome::Absent | StepOutcome::Changed => false,
        };
        let remaining = Vec::from_iter(done.iter().filter(stays).map(|(item, _)| (item.entry.clone(), item.is_ours)));
        let mut book = self.run.book();
        book.save_removals();
        let closed = book.journal.take().map_or(Ok(None), |journal| journal.close(&remaining, self.stamp));
        restored
            .and(Report::of(&done, &self.carried_off, closed))
            .with_warnings(std::mem::take(&mut book.pending_warnings))
    }
}
