//! What `run` does once the CLI has ended an apply: settling its debts against the state that it saved.

use std::process::ExitStatus;

use steadyiam_converge::settlement::{self, Ending, Report, Service, Settlement};

use super::Session;

impl Session {
    /// Settles the apply's debts. Returns false if something that the plan showed or announced has not been done.
    pub(crate) async fn settle(&self, status: ExitStatus) -> bool {
        let invocation = &self.shared.invocation;
        let run = &self.shared.run;
        let is_preapproved = invocation.is_on("auto-approve") || invocation.plan_file().is_some();
        let ending = Ending { succeeded: status.success(), is_full: invocation.covers_everything(), is_preapproved };
        if !matches!(invocation.subcommand.as_str(), "apply" | "destroy") || !settlement::is_due(run, ending) {
            return true;
        }
        let Report { paragraphs, is_incomplete } = match self.decide(status, ending).await {
            Err(why) => settlement::give_up(run, &why),
            Ok(settlement) => {
                // The apply of a saved plan configures only the provider blocks that have changes.
                if invocation.plan_file().is_some() && settlement.lacks_service(&self.services()) {
                    let _ = self.configure_providers().await.inspect_err(|error| tracing::warn!("{error:#}"));
                }
                settlement.carry_out(&self.services()).await
            }
        };
        paragraphs.iter().for_each(|paragraph| anstream::eprintln!("steadyiam: {paragraph}"));
        !is_incomplete
    }

    async fn decide(&self, status: ExitStatus, ending: Ending) -> Result<Settlement, String> {
        let invocation = &self.shared.invocation;
        let run = &self.shared.run;
        if status.code().is_none() {
            return Err(format!("{} was killed, and may not have saved its state", invocation.name()));
        }
        if !settlement::needs_state(run, ending) {
            return Settlement::decide(run, ending, None);
        }
        let as_left = invocation.storage();
        let saved =
            self.shared.current_state().await.map_err(|error| format!("the state cannot be read: {error:#}"))?;
        if invocation.storage() != as_left {
            return Err("another writer has changed the state".to_owned());
        }
        Settlement::decide(run, ending, Some(&saved))
    }

    fn services(&self) -> Vec<Box<dyn Service>> {
        self.aws.iter().flat_map(|one| one.services()).chain(self.minio.iter().flat_map(|one| one.services())).collect()
    }
}
