//! Carrying the ledger from the run that saves a plan to the run that applies it.

use std::fs;
use std::time::SystemTime;

use anyhow::{Context, Result};
use steadyiam_converge::ledger::Memo;

use super::Session;
use crate::review::{Plan, ResourceChange};
use crate::stack::SavedPlan;

impl Session {
    /// Before the apply of a saved plan, in which core does not ask about the creates until it comes to them.
    pub(crate) async fn recall_plan(&mut self) -> Result<()> {
        let (invocation, ledger) = (&self.shared.invocation, self.shared.provider.ledger());
        let Some(path) =
            invocation.plan_file().filter(|_| invocation.subcommand == "apply" && self.shared.plan.is_some())
        else {
            return Ok(());
        };
        self.shared.needs().await;
        if self.memo.is_none() && self.shared.plan.as_ref().is_some_and(SavedPlan::is_readable) {
            anstream::eprintln!(
                "steadyiam: {path:?} was made without steadyiam. Where the two spell a value differently, {} will stop at that resource with \"inconsistent final plan\". Then plan again through steadyiam.",
                invocation.name()
            );
        }
        ledger.recall(match self.memo.take() {
            Some(memo) => memo,
            None if ledger.is_empty() => Memo::default(),
            None => {
                let shown = invocation.ask(&["show", "-json"], &[&path.to_string_lossy()], &self.reattach).await;
                let shown = shown.and_then(|json| Plan::parse(&json).ok().context("its JSON has an unknown form"));
                additions(shown.with_context(|| {
                    format!("cannot tell which grants {path:?} adds, so it was not applied; make the plan again")
                })?)
            }
        });
        Ok(())
    }

    /// When the file that `-out` names was last written.
    pub(crate) fn plan_saved_at(&self) -> Option<SystemTime> {
        let invocation = &self.shared.invocation;
        fs::metadata(invocation.folder().join(invocation.option("out")?)).ok()?.modified().ok()
    }

    /// After the CLI has saved a plan.
    pub(crate) fn annotate_plan(&self) -> Result<()> {
        let (invocation, ledger) = (&self.shared.invocation, self.shared.provider.ledger());
        let Some(name) = invocation.option("out").filter(|_| self.was_used()) else { return Ok(()) };
        let (path, guard) = (invocation.folder().join(name), ledger.is_relied_on());
        match SavedPlan::annotate(&path, ledger.memo(), guard) {
            Ok(true) => anstream::eprintln!(
                "steadyiam: this plan removes only what steadyiam lets it, so {0} alone will refuse it. Apply it with: steadyiam run -- {0} apply {name:?}",
                invocation.name()
            ),
            Ok(false) => {}
            Err(error) if path.is_file() => {
                let _ = fs::remove_file(&path);
                return Err(error.context(format!("cannot finish the plan {path:?}, so it was deleted; make it again")));
            }
            Err(error) => tracing::warn!("left no note in the plan: {error:#}"),
        }
        Ok(())
    }
}

fn additions(plan: Plan) -> Memo {
    let added = |ResourceChange { type_name, change, .. }: &ResourceChange| {
        let (before, after) = (
            change.before().filter(|_| !change.does("create")).unwrap_or_default(),
            change.after().unwrap_or_default(),
        );
        [steadyiam_aws::added_by, steadyiam_minio::added_by]
            .map(|added_by| added_by(type_name, &before, &after))
            .concat()
    };
    Memo::keeping(&plan.changes().iter().flat_map(added).collect::<Vec<_>>())
}
