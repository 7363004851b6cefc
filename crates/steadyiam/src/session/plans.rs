//! Carrying what a plan showed from the run that saves it to the run that applies it.

use std::fs;
use std::time::SystemTime;

use anyhow::{Context, Result};
use steadyiam_converge::plan_note::PlanNote;
use steadyiam_terraform::plan::Plan;

use super::Session;
use crate::stack::SavedPlan;

impl Session {
    /// Before a saved plan is applied, tells the run which grants the plan adds. Core does not mention a create until
    /// it comes to it, and by then a destroy may have removed the grant.
    pub(crate) async fn recall_plan(&self) -> Result<()> {
        let invocation = &self.shared.invocation;
        let run = &self.shared.run;
        let saved = invocation.plan_file().zip(self.shared.plan.as_ref()).filter(|_| invocation.subcommand == "apply");
        let Some((path, plan)) = saved else { return Ok(()) };
        self.shared.needs().await;
        if plan.note.is_none() && plan.is_readable() {
            anstream::eprintln!(
                "steadyiam: {path:?} was made without steadyiam. Where the two spell a value differently, {} will stop at that resource with \"inconsistent final plan\". Then plan again through steadyiam.",
                invocation.name()
            );
        }
        if plan.note.is_none() && !run.holds_nothing() {
            let shown = invocation.ask(&["show", "-json"], &[&path.to_string_lossy()], &self.reattach).await;
            let shown = shown.and_then(|json| Plan::parse(&json).ok().context("its JSON has an unknown form"));
            run.recall(PlanNote::of_plan(&shown.with_context(|| {
                format!("cannot tell which grants {path:?} adds, so it was not applied; make the plan again")
            })?));
        }
        Ok(())
    }

    /// When the file that `-out` names was last written.
    pub(crate) fn plan_saved_at(&self) -> Option<SystemTime> {
        let invocation = &self.shared.invocation;
        fs::metadata(invocation.folder().join(invocation.option("out")?)).ok()?.modified().ok()
    }

    /// Leaves our note in the plan that the CLI has just saved, with a guard if stock must not apply it.
    pub(crate) fn annotate_plan(&self) -> Result<()> {
        let invocation = &self.shared.invocation;
        let run = &self.shared.run;
        let Some(name) = invocation.option("out").filter(|_| self.was_used()) else { return Ok(()) };
        let path = invocation.folder().join(name);
        let mut note = run.note();
        note.is_full = invocation.covers_everything();
        match SavedPlan::annotate(&path, note, run.is_needed_to_apply()) {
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
