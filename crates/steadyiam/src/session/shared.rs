//! What a session's providers share. At the CLI's first call, the stack is surveyed and the run is opened, once for
//! all.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use futures_util::FutureExt;
use steadyiam_aws::RefreshHints;
use steadyiam_converge::digest;
use steadyiam_converge::journal::{Journal, RunStart, Stamp};
use steadyiam_converge::run::{NamedLeftover, Opening, RunState};
use steadyiam_plugin::serve::Listener;
use steadyiam_plugin::stand_in::{Needs, StandsIn};
use steadyiam_plugin::upstream::{Package, Upstream};
use steadyiam_terraform::state::StateFile;
use tokio::sync::OnceCell;

use super::served::{OurProvider, Served};
use crate::stack::{Invocation, SavedPlan, Survey, read_state};

pub(crate) struct Shared {
    pub(crate) invocation: Invocation,
    pub(super) by_stock: Vec<String>,
    pub(super) names_leftovers: bool,
    pub(super) run: RunState,
    pub(super) hints: RefreshHints,
    /// A value of `TF_REATTACH_PROVIDERS` that names our providers but leads nowhere. The survey runs the CLI while our
    /// providers wait for the survey, so that CLI must not call them.
    pub(super) dead_end: OnceLock<String>,
    pub(super) plan: Option<SavedPlan>,
    pub(super) opened: OnceCell<(Needs, Vec<NamedLeftover>)>,
}

fn cache_folder(invocation: &Invocation) -> PathBuf {
    crate::cache::folder().unwrap_or_else(|| invocation.data_folder().join("steadyiam"))
}

impl Shared {
    /// Opens a socket for each address of `kind` in the lock file.
    pub(super) async fn listen<P: StandsIn + Clone>(
        self: &Arc<Self>,
        kind: OurProvider,
        provider: P,
        listeners: &mut Vec<(String, Listener)>,
    ) -> Result<Vec<Arc<Served<P>>>> {
        let mut all = Vec::new();
        for locked in self.invocation.locked_providers()?.into_iter().filter(|locked| kind.serves(locked)) {
            let package = Package::installed(locked.clone(), &self.invocation.data_folder());
            let upstream = if kind.is_ours(&locked) {
                None
            } else {
                Some(Arc::new(Upstream::open(package, cache_folder(&self.invocation)).await?))
            };
            let address = locked.address.clone();
            let served = Arc::new(Served::new(locked, provider.clone(), upstream));
            let both = (served.clone(), self.clone());
            let connect = move || {
                let (served, shared) = both.clone();
                async move { served.connect(shared.needs().await) }.boxed()
            };
            listeners.push((
                address,
                Listener::new(connect)
                    .context("cannot make a socket; check that TMPDIR names a folder that you can write to")?,
            ));
            all.push(served);
        }
        Ok(all)
    }

    pub(crate) async fn survey(&self) -> Survey {
        Survey::take(&self.invocation, self.plan.as_ref(), self.dead_end()).await
    }

    pub(super) async fn current_state(&self) -> Result<StateFile> {
        read_state(&self.invocation, self.dead_end()).await
    }

    fn dead_end(&self) -> &str {
        self.dead_end.get().map_or("{}", String::as_str)
    }

    /// What the command needs from the providers. It is worked out at the CLI's first call. By then the CLI has locked
    /// the state, which therefore cannot change under us.
    pub(crate) async fn needs(&self) -> &Needs {
        &self.opened().await.0
    }

    /// The objects and grants that interrupted applies left behind, and that no resource holds.
    pub(crate) async fn leftovers(&self) -> &[NamedLeftover] {
        &self.opened().await.1
    }

    async fn opened(&self) -> &(Needs, Vec<NamedLeftover>) {
        let open = async || {
            let survey = self.survey().await;
            (survey.needs(&self.invocation, &self.by_stock), self.open_run(survey))
        };
        self.opened.get_or_init(open).await
    }

    fn open_run(&self, Survey { configuration, state, .. }: Survey) -> Vec<NamedLeftover> {
        let invocation = &self.invocation;
        // `test` makes many plans and states in one command, so its providers work as they do without `run`.
        if invocation.subcommand == "test" {
            return Vec::new();
        }
        if matches!(invocation.subcommand.as_str(), "plan" | "refresh") {
            self.hints.only_plans();
        }
        if let Some(state) = state.as_ref().ok().filter(|_| !invocation.is_targeted()) {
            self.hints.expect(state);
        }
        let own_folder =
            |name: &str| invocation.data_folder().join("steadyiam").join(name).join(invocation.state_name());
        let journal = (invocation.makes_a_plan() || self.names_leftovers).then(|| {
            let folder = digest(&fs::canonicalize(invocation.folder()).unwrap_or_default().to_string_lossy());
            let here = RunStart {
                folder,
                stamp: state.as_ref().map(Stamp::of).unwrap_or_default(),
                storage: invocation.storage(),
            };
            Journal::open(own_folder("journal"), here)
        });
        let journal = journal.transpose().unwrap_or_else(|error| {
            let folder = own_folder("journal");
            anstream::eprintln!(
                "steadyiam: cannot use the journal in {folder:?}, so a crash cannot be recovered from: {error}"
            );
            None
        });
        let leftovers = self.run.open(Opening {
            state: state.map(Arc::new).map_err(|error| format!("{error:#}")),
            configuration: configuration.map(Arc::new),
            options: invocation.run_options(),
            saved_note: self.plan.as_ref().map(|plan| plan.note.clone().unwrap_or_default()),
            journal,
            removals_file: own_folder("removed"),
        });
        if !leftovers.is_empty() && !self.names_leftovers {
            let list = NamedLeftover::list(&leftovers);
            anstream::eprintln!(
                "steadyiam: an apply was cut off or failed, and left these, which no resource holds:\n{list}"
            );
        }
        leftovers
    }
}
