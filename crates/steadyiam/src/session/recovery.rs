//! The journal's part in a run: what a dead apply left, before the CLI plans and after it has ended.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use anyhow::{Context, Result};
use steadyiam_aws::{Held, Swept, describe, sweep};
use steadyiam_converge::journal::Entry;
use steadyiam_plugin::state_file::StateFile;

use super::{Session, Shared};

fn listed(entries: &[Entry]) -> String {
    entries.iter().map(|entry| format!("\n  {}", describe(entry).replace(char::is_control, "?"))).collect()
}

impl Shared {
    /// Without the state, nothing can be told to be an orphan.
    pub(super) fn open_journal(&self, state: Option<&StateFile>) {
        let (journal, held) = (self.provider.journal(), LazyCell::new(|| state.map(Held::by)));
        let folder = self.invocation.data_folder().join("steadyiam/journal").join(self.invocation.state_name());
        match journal.open(folder.clone(), |entry| held.as_ref().is_none_or(|held| held.has(entry))) {
            Err(error) => anstream::eprintln!(
                "steadyiam: cannot use the journal in {folder:?}, so a crash cannot be recovered from: {error}"
            ),
            Ok(()) if journal.orphans().is_empty() => {}
            Ok(()) => anstream::eprintln!(
                "steadyiam: an apply was cut off, and may have made these, which the state lacks:{}\nThe next apply takes over those that are still wanted. Of the rest, a full apply deletes those with generated names.",
                listed(&journal.orphans())
            ),
        }
    }
}

impl Session {
    /// An entry goes once the state holds it. If the CLI was killed, the state may be lost, so all stay.
    pub(crate) async fn close_journal(&self, exit_code: Option<i32>) -> Result<()> {
        let (invocation, journal) = (&self.shared.invocation, self.shared.provider.journal());
        let (mut remaining, mut accounted) = (journal.orphans(), journal.accounted());
        if !matches!(invocation.subcommand.as_str(), "apply" | "destroy")
            || exit_code.is_none()
            || remaining.len() + accounted.len() == 0
        {
            return Ok(());
        }
        let (failed, mut held) = (exit_code != Some(0), None);
        // An import can have put an orphan into the state meanwhile.
        if failed || !remaining.is_empty() {
            let Ok(state) = self.shared.current_state().await else { return Ok(()) };
            held = Some(Held::by(&state));
        }
        let is_held = |entry: &Entry| held.as_ref().is_some_and(|held| held.has(entry));
        accounted.extend(remaining.extract_if(.., |entry| is_held(entry)));
        if failed {
            remaining.extend(accounted.into_iter().filter(|entry| !is_held(entry)));
        } else if invocation.covers_everything() {
            remaining = self.sweep(remaining, &accounted).await;
        }
        journal.close(&remaining).context("the apply is done, but its journal in the data folder cannot be cleared")
    }

    /// Gives the orphans that could not be dealt with.
    async fn sweep(&self, mut orphans: Vec<Entry>, known: &[Entry]) -> Vec<Entry> {
        let (instances, mut accounts, all) = (self.instances(), BTreeSet::new(), orphans.clone());
        let (mut deleted, mut left) = (Vec::new(), Vec::new());
        for client in instances
            .iter()
            .filter_map(|instance| instance.configured())
            .filter(|client| accounts.insert(client.account()))
        {
            for (entry, outcome) in sweep(client, &all, known).await {
                orphans.retain(|other| other != entry);
                match outcome {
                    Swept::Deleted => deleted.push(entry.clone()),
                    Swept::Left => left.push(entry.clone()),
                    Swept::Wanted => {}
                    Swept::Failed(error) => {
                        anstream::eprintln!("steadyiam: a leftover of an interrupted apply remains. {error}")
                    }
                }
            }
        }
        if !deleted.is_empty() {
            anstream::eprintln!(
                "steadyiam: deleted what an interrupted apply left, and no resource wants:{}",
                listed(&deleted)
            );
        }
        if !left.is_empty() {
            anstream::eprintln!(
                "steadyiam: no resource holds these. If an interrupted apply made them, import or delete them:{}",
                listed(&left)
            );
        }
        orphans
    }
}
