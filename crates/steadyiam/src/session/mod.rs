//! A session: our providers, each listening on a socket for the length of one CLI command.

mod constraints;
mod drift;
mod ending;
pub(crate) mod interrupt;
mod plans;
mod served;
mod shared;
pub(crate) mod signals;

use std::env;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value as Json};
use steadyiam_aws::{AwsProvider, SNAPSHOT_VARIABLE};
use steadyiam_converge::explain::Explainer;
use steadyiam_converge::run::RunState;
use steadyiam_minio::MinioProvider;
use steadyiam_plugin::Instance;
use steadyiam_plugin::serve::{Listener, REATTACH_VARIABLE};
use steadyiam_plugin::upstream::{Locked, Upstream};
use steadyiam_terraform::Mode;
use steadyiam_terraform::evaluate::Source;
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use crate::plugin::variables;
use crate::stack::{Invocation, SavedPlan};

use served::{AWS, MINIO, Served};
pub(crate) use served::{NAMESPACE, is_served};
use shared::Shared;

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
        invocation.plan_unlocked(options, &invocation.repeated(&["var", "var-file", "state"]), &self.reattach).await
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
