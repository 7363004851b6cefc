//! The state of one run of the CLI. A session owns it, and hands each provider block a [`Connection`] to it.

mod approval;
mod as_written;
mod book;
mod connection;
mod ignoring;
mod leftovers;
mod meta_arguments;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};

use steadyiam_catalog::Site;
use steadyiam_plugin::locked;
use steadyiam_terraform::configuration::Configuration;
use steadyiam_terraform::state::StateFile;

use crate::inventory::{Evidence, Inventory};
use crate::journal::{Journal, Stamp};
use crate::plan_note::PlanNote;
use crate::resource_policy::Policies;
use crate::settle::Removals;
pub(crate) use as_written::Desired;
pub use book::Options;
use book::Shared;
pub(crate) use book::{Book, Decision, StateView};
pub use connection::Connection;
pub(crate) use ignoring::Ignored;
pub use leftovers::{LeftoverAction, NamedLeftover};
pub(crate) use leftovers::{how_to_dismiss, is_held};
pub(crate) use meta_arguments::CreatesFirst;

/// What `run` knows before the CLI's first call.
pub struct Opening {
    /// The state, or why it cannot be read.
    pub state: Result<Arc<StateFile>, String>,
    pub configuration: Option<Arc<Configuration>>,
    pub options: Options,
    /// The note of the saved plan that this run applies.
    pub saved_note: Option<PlanNote>,
    /// `None` for a command that makes no plan.
    pub journal: Option<Journal>,
    pub removals_file: PathBuf,
}

/// A handle, whose clones are the same run. A provider that core has started gets one that is never opened.
#[derive(Clone, Default)]
pub struct RunState(Arc<Shared>);

impl RunState {
    /// A run that keeps the superseded versions of policies in the CLI's data folder, for the next run.
    pub fn in_folder(data_folder: &Path) -> Self {
        let policies = Policies::remembering_in(Some(data_folder.join("steadyiam/removed/policy-versions")));
        Self(Arc::new(Shared { policies, ..Shared::default() }))
    }

    pub(crate) fn book(&self) -> MutexGuard<'_, Book> {
        locked(&self.0.book)
    }

    /// Gives what dead runs left that the user is to be told of. Writes nothing.
    pub fn open(&self, opening: Opening) -> Vec<NamedLeftover> {
        let Opening { state, configuration, options, saved_note, mut journal, removals_file } = opening;
        let mut book = self.book();
        let mut named = Vec::new();
        match state {
            Err(why) => book.state_view = StateView::Unreadable(why),
            Ok(state) => {
                book.state = Some(state.clone());
                let state = &*state;
                let Inventory { ledger, rows, providers, noted, .. } =
                    Inventory::of(state, configuration.as_deref(), Evidence::Accounts);
                if let Some(journal) = journal.as_mut().filter(|journal| !journal.leftovers.is_empty()) {
                    let evidence = Evidence::All { seen: &BTreeMap::new(), has_one_provider: providers.len() == 1 };
                    let stored = Inventory::of(state, configuration.as_deref(), evidence);
                    named = leftovers::name(&mut journal.leftovers, &stored, saved_note.as_ref(), &mut book.note);
                }
                book.noted = noted;
                book.began = Stamp::of(state);
                (book.state_view, book.ledger, book.rows, book.providers) = (StateView::Whole, ledger, rows, providers);
            }
        }
        (book.configuration, book.options, book.saved_note) = (configuration, options, saved_note);
        (book.journal, book.notice) = (journal, leftovers::notice(&named));
        (book.removals, book.removals_file) = (Removals::load(&removals_file), Some(removals_file));
        named
    }

    /// Without the state, provider blocks share nothing: one process can serve many runs, as in `terraform test`.
    pub fn connect(&self, site: Site) -> Connection {
        let mut book = self.book();
        let number = book.connect(&site);
        let apart = || Arc::new(Shared { policies: self.0.policies.afresh(), ..Shared::default() });
        let shared = if book.state_view == StateView::Absent { apart() } else { self.0.clone() };
        Connection { shared, site, number }
    }

    /// Whether the state lists no grant.
    pub fn holds_nothing(&self) -> bool {
        self.book().ledger.all_holders().next().is_none()
    }

    pub fn has_unknown_policy(&self) -> bool {
        self.book().has_unknown_policy
    }

    pub fn has_data_sources(&self) -> bool {
        self.book().state.as_ref().is_some_and(|state| state.managed().count() < state.resources.len())
    }

    /// Sets the note to apply by, for a saved plan that has none of its own.
    pub fn recall(&self, note: PlanNote) {
        self.book().saved_note = Some(note);
    }

    /// The note to store in a plan that is being saved.
    pub fn note(&self) -> PlanNote {
        let book = self.book();
        book.note.clone().promising(book.promised())
    }

    /// Whether stock, applying this run's plan, would remove a grant that we would keep or put back.
    pub fn is_needed_to_apply(&self) -> bool {
        let book = self.book();
        book.conflicts.need_us(&book.ledger, book.was_filtered) || book.promised().needs_us()
    }
}
