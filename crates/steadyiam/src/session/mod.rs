//! A session: our providers, each listening on a socket for the length of one CLI command.

mod constraints;
mod drift;
mod ending;
pub(crate) mod interrupt;
mod plans;
mod served;
pub(crate) mod signals;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use serde_json::{Map, Value as Json};
use steadyiam_aws::{AwsProvider, RefreshHints, SNAPSHOT_VARIABLE};
use steadyiam_converge::digest;
use steadyiam_converge::explain::Explainer;
use steadyiam_converge::journal::{Here, Journal, Stamp};
use steadyiam_converge::run::{Named, Opening, RunState};
use steadyiam_minio::MinioProvider;
use steadyiam_plugin::Instance;
use steadyiam_plugin::serve::{Listener, REATTACH_VARIABLE};
use steadyiam_plugin::stand_in::{Needs, StandsIn};
use steadyiam_plugin::upstream::{Locked, Package, Upstream};
use steadyiam_terraform::Mode;
use steadyiam_terraform::evaluate::Source;
use steadyiam_terraform::state::StateFile;
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use crate::plugin::variables;
use crate::stack::{Invocation, SavedPlan, Survey, read_state};

use served::{AWS, Kind, MINIO, Served};
pub(crate) use served::{NAMESPACE, is_served};

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) by_stock: Vec<String>,
    pub(crate) explain: bool,
    pub(crate) no_snapshot: bool,
    /// The caller reports what earlier applies left behind, so the session does not print that itself.
    pub(crate) names_leftovers: bool,
}

pub(crate) struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) aws: Vec<Arc<Served<AwsProvider>>>,
    pub(crate) minio: Vec<Arc<Served<MinioProvider>>>,
    /// The value of `TF_REATTACH_PROVIDERS` that leads the CLI here.
    pub(crate) reattach: String,
    _listeners: Vec<(String, Listener)>,
    plan_copy: Option<NamedTempFile>,
}

/// The state that all the session's providers share.
pub(crate) struct Shared {
    pub(crate) invocation: Invocation,
    by_stock: Vec<String>,
    names_leftovers: bool,
    run: RunState,
    hints: RefreshHints,
    /// A value of `TF_REATTACH_PROVIDERS` that names our providers but leads nowhere. The survey runs the CLI while our
    /// providers wait for the survey, so that CLI must not call them.
    dead_end: OnceLock<String>,
    plan: Option<SavedPlan>,
    opened: OnceCell<(Needs, Vec<Named>)>,
}

fn cache_folder(invocation: &Invocation) -> PathBuf {
    crate::cache::folder().unwrap_or_else(|| invocation.data_folder().join("steadyiam"))
}

impl Shared {
    /// Opens a socket for each address of `kind` in the lock file.
    async fn listen<P: StandsIn + Clone>(
        self: &Arc<Self>,
        kind: Kind,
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

    async fn current_state(&self) -> Result<StateFile> {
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
    pub(crate) async fn leftovers(&self) -> &[Named] {
        &self.opened().await.1
    }

    async fn opened(&self) -> &(Needs, Vec<Named>) {
        let open = async || {
            let survey = self.survey().await;
            (survey.needs(&self.invocation, &self.by_stock), self.open_run(survey))
        };
        self.opened.get_or_init(open).await
    }

    fn open_run(&self, Survey { configuration, state, .. }: Survey) -> Vec<Named> {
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
            let here = Here {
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
            recalled: self.plan.as_ref().map(|plan| plan.note.clone().unwrap_or_default()),
            journal,
            removals_file: own_folder("removed"),
        });
        if !leftovers.is_empty() && !self.names_leftovers {
            let list = Named::list(&leftovers);
            anstream::eprintln!(
                "steadyiam: an apply was cut off or failed, and left these, which no resource holds:\n{list}"
            );
        }
        leftovers
    }
}

impl Session {
    pub(crate) async fn open(
        mut invocation: Invocation,
        Options { by_stock, explain, no_snapshot, names_leftovers }: Options,
    ) -> Result<Self> {
        // The CLI would start providers in the stack's folder, and their settings can name files relative to it.
        env::set_current_dir(invocation.folder()).with_context(|| format!("cannot enter {:?}", invocation.folder()))?;
        let plan = invocation.plan_file().map(|path| SavedPlan::open(&path)).transpose()?.flatten();
        let run = RunState::in_folder(&invocation.data_folder());
        let plan_copy = plan.as_ref().filter(|plan| plan.was_guarded).map(SavedPlan::unguarded).transpose()?;
        plan_copy.iter().for_each(|copy| invocation.use_plan_file(copy.path()));
        let explainer = explain.then(Explainer::default);
        let snapshot_off = no_snapshot.then(|| (SNAPSHOT_VARIABLE.to_owned(), "off".to_owned()));
        let provider =
            AwsProvider::new(variables().chain(snapshot_off).collect(), run.clone()).explaining(explainer.clone());
        let minio = MinioProvider::new(variables(), run.clone()).explaining(explainer);
        let shared = Arc::new(Shared {
            invocation,
            by_stock,
            names_leftovers,
            run,
            hints: provider.hints().clone(),
            dead_end: OnceLock::new(),
            plan,
            opened: OnceCell::new(),
        });
        let mut listeners = Vec::new();
        let aws = shared.listen(AWS, provider, &mut listeners).await?;
        let minio = shared.listen(MINIO, minio, &mut listeners).await?;
        let variable = |entry: fn(&Listener) -> Json| -> Result<String> {
            let ours = listeners.iter().map(|(address, listener)| (address.clone(), entry(listener)));
            Ok(Json::Object(inherited()?.into_iter().chain(ours).collect()).to_string())
        };
        let reattach = variable(Listener::entry)?;
        let dead_end = variable(Listener::dead_end)?;
        shared.dead_end.get_or_init(|| dead_end);
        Ok(Self { shared, aws, minio, reattach, _listeners: listeners, plan_copy })
    }

    /// A copy of the saved plan without its guard. `None` if the plan has no guard.
    pub(crate) fn readable_plan(&self) -> Option<&Path> {
        self.plan_copy.as_ref().map(NamedTempFile::path)
    }

    /// The configuration's source in the saved plan at `path`. `None` if the plan is encrypted.
    pub(crate) fn source(&self, path: &Path) -> Option<Source> {
        let beside = path.parent().map(Path::to_owned);
        self.shared.plan.as_ref()?.source([self.shared.invocation.folder()].into_iter().chain(beside).collect())
    }

    /// Each provider that we serve, with the stock provider behind it, if any.
    fn served(&self) -> impl Iterator<Item = (&Locked, Option<&Arc<Upstream>>)> {
        let aws = self.aws.iter().map(|one| (&one.locked, one.upstream.as_ref()));
        aws.chain(self.minio.iter().map(|one| (&one.locked, one.upstream.as_ref())))
    }

    /// Checks `--stock`, and the version constraints that the CLI would check if it started the providers itself.
    pub(crate) async fn check(&self) -> Result<()> {
        for name in &self.shared.by_stock {
            let known = [Mode::Resource, Mode::Data].iter().any(|mode| self.stock_has(*mode, name));
            ensure!(
                known,
                "--stock {name:?} is not a type of a provider that steadyiam stands in for here. Give one such as aws_iam_role."
            );
        }
        let invocation = &self.shared.invocation;
        for (locked, _) in self.served().filter(|_| invocation.makes_a_plan() && invocation.plan_file().is_none()) {
            constraints::check(invocation, locked, &self.reattach).await?;
        }
        Ok(())
    }

    /// Has core configure the provider blocks, which only it can evaluate. That takes a plan, made without refresh or
    /// lock so that it changes nothing.
    pub(crate) async fn configure_providers(&self) -> Result<()> {
        self.plan_quietly(&["-refresh=false", "-no-color", "-compact-warnings"]).await.map(drop)
    }

    /// Makes another plan with the command's variables and without a lock, and gives what it prints.
    async fn plan_quietly(&self, options: &[&str]) -> Result<Vec<u8>> {
        let invocation = &self.shared.invocation;
        // No other option is repeated, whether typed or from `TF_CLI_ARGS`, since one such as `-out` would write.
        let given = invocation.options.iter().filter(|(name, _)| ["var", "var-file", "state"].contains(&name.as_str()));
        let given = Vec::from_iter(given.map(|(name, value)| format!("-{name}={value}")));
        let plan = [&["plan", "-lock=false", "-input=false"], options].concat();
        invocation.ask(&plan, &Vec::from_iter(given.iter().map(String::as_str)), &self.reattach).await
    }

    pub(crate) fn stock_has(&self, mode: Mode, type_name: &str) -> bool {
        self.served().filter_map(|(_, upstream)| upstream).any(|upstream| upstream.has(mode, type_name))
    }

    /// Our AWS provider instances, one for each connection.
    pub(crate) fn instances(&self) -> Vec<Arc<Instance<AwsProvider>>> {
        self.aws.iter().flat_map(|one| one.instances()).collect()
    }

    /// Whether the CLI has done more than ask for the schema.
    pub(crate) fn was_used(&self) -> bool {
        self.aws.iter().any(|one| one.was_used()) || self.minio.iter().any(|one| one.was_used())
    }

    /// Whether the plan that was made here shows a configured policy as "known after apply".
    pub(crate) fn has_unknown_policy(&self) -> bool {
        self.shared.run.has_unknown_policy()
    }

    /// Whether stock, applying the plan that was made here, may remove a grant that we would keep.
    pub(crate) fn keeps_more_than_stock(&self) -> bool {
        self.shared.run.is_needed_to_apply()
    }

    pub(crate) async fn close(self) {
        for upstream in self.served().filter_map(|(_, upstream)| upstream) {
            upstream.close().await;
        }
    }
}

/// The providers that the user has attached already, in `TF_REATTACH_PROVIDERS`.
pub(crate) fn inherited() -> Result<Map<String, Json>> {
    let Some(text) = env::var(REATTACH_VARIABLE).ok().filter(|text| !text.is_empty()) else { return Ok(Map::new()) };
    serde_json::from_str(&text)
        .with_context(|| format!("{REATTACH_VARIABLE} is not a JSON object; correct it or unset it"))
}
