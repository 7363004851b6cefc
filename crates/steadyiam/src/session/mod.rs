//! Our providers, listening for one command of the CLI.

mod constraints;
mod plans;
mod recovery;
mod served;
pub(crate) mod signals;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use serde_json::{Map, Value as Json};
use steadyiam_aws::{AwsProvider, EXTRAS, SNAPSHOT_VARIABLE};
use steadyiam_converge::explain::Explainer;
use steadyiam_converge::ledger::{Memo, Opening};
use steadyiam_minio::MinioProvider;
use steadyiam_plugin::Instance;
use steadyiam_plugin::serve::{Listener, REATTACH_VARIABLE};
use steadyiam_plugin::stand_in::{Mode, Needs, StandsIn};
use steadyiam_plugin::state_file::StateFile;
use steadyiam_plugin::upstream::{Locked, Package, Upstream};
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use crate::plugin::variables;
use crate::stack::{Invocation, SavedPlan, Survey, read_state};

use served::{AWS, Kind, MINIO, Served};
pub(crate) use served::{NAMESPACE, is_served};

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) by_stock: Vec<String>,
    pub(crate) explain: bool,
    pub(crate) no_snapshot: bool,
}

pub(crate) struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) aws: Vec<Arc<Served<AwsProvider>>>,
    pub(crate) minio: Vec<Arc<Served<MinioProvider>>>,
    /// The value of `TF_REATTACH_PROVIDERS` that leads the CLI here.
    pub(crate) reattach: String,
    _listeners: Vec<(String, Listener)>,
    /// What the saved plan that is to be applied says.
    memo: Option<Memo>,
    plan_copy: Option<NamedTempFile>,
}

/// What all provider addresses have in common.
pub(crate) struct Shared {
    pub(crate) invocation: Invocation,
    by_stock: Vec<String>,
    pub(crate) provider: AwsProvider,
    /// Names our providers, but leads nowhere: the survey must not wait on itself.
    dead_end: OnceLock<String>,
    plan: Option<SavedPlan>,
    needs: OnceCell<Needs>,
}

fn cache_folder(invocation: &Invocation) -> PathBuf {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .unwrap_or_else(|| invocation.data_folder())
        .join("steadyiam")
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
            let (address, served) = (locked.address.clone(), Arc::new(Served::new(locked, provider.clone(), upstream)));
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

    /// Worked out at the CLI's first call. By then it has locked the state, which therefore cannot change under us.
    pub(crate) async fn needs(&self) -> &Needs {
        self.needs.get_or_init(async || self.learn_from(self.survey().await)).await
    }

    /// Of the state, only the ledger's rows are kept.
    fn learn_from(&self, survey: Survey) -> Needs {
        let needs = survey.needs(&self.invocation, &self.by_stock, (&EXTRAS.0, &EXTRAS.1));
        let Survey { configuration, state } = survey;
        let blocks = move |type_name: &str| {
            let all = configuration.iter().flat_map(|files| files.declared(type_name));
            all.filter(|block| block.mode == Mode::Resource && block.type_name == type_name)
                .map(|block| block.address)
                .collect()
        };
        // `test` makes many plans and states in one command, so its providers work as they do without `run`.
        if self.invocation.subcommand != "test" {
            if self.invocation.makes_a_plan() {
                self.open_journal(state.as_ref().ok());
            }
            if matches!(self.invocation.subcommand.as_str(), "plan" | "refresh") {
                self.provider.outlook().only_plans();
            }
            if let Some(state) = state.as_ref().ok().filter(|_| !self.invocation.is_targeted()) {
                self.provider.outlook().expect(state);
            }
            let holders = state
                .map(|state| {
                    steadyiam_aws::holders(&state).into_iter().chain(steadyiam_minio::holders(&state)).collect()
                })
                .map_err(|error| format!("{error:#}"));
            self.provider.ledger().open(Opening {
                holders,
                destroying: self.invocation.is_destroying(),
                blocks: Box::new(blocks),
            });
        }
        needs
    }
}

impl Session {
    pub(crate) async fn open(
        mut invocation: Invocation,
        Options { by_stock, explain, no_snapshot }: Options,
    ) -> Result<Self> {
        // The CLI starts providers there, and their settings can name files relative to it.
        env::set_current_dir(invocation.folder()).with_context(|| format!("cannot enter {:?}", invocation.folder()))?;
        let mut plan = invocation.plan_file().map(|path| SavedPlan::open(&path)).transpose()?.flatten();
        let memo = plan.as_mut().and_then(|plan| plan.memo.take());
        let plan_copy = plan.as_ref().filter(|plan| plan.was_guarded).map(SavedPlan::unguarded).transpose()?;
        plan_copy.iter().for_each(|copy| invocation.use_plan_file(copy.path()));
        let explainer = explain.then(Explainer::default);
        let snapshot_off = no_snapshot.then(|| (SNAPSHOT_VARIABLE.to_owned(), "off".to_owned()));
        let provider = AwsProvider::new(variables().chain(snapshot_off).collect()).explaining(explainer.clone());
        let minio = MinioProvider::new(variables(), provider.ledger().clone()).explaining(explainer);
        let shared = Arc::new(Shared {
            invocation,
            by_stock,
            provider: provider.clone(),
            dead_end: OnceLock::new(),
            plan,
            needs: OnceCell::new(),
        });
        let mut listeners = Vec::new();
        let aws = shared.listen(AWS, provider, &mut listeners).await?;
        let minio = shared.listen(MINIO, minio, &mut listeners).await?;
        let variable = |entry: fn(&Listener) -> Json| -> Result<String> {
            let ours = listeners.iter().map(|(address, listener)| (address.clone(), entry(listener)));
            Ok(Json::Object(inherited()?.into_iter().chain(ours).collect()).to_string())
        };
        let (reattach, dead_end) = (variable(Listener::entry)?, variable(Listener::dead_end)?);
        shared.dead_end.get_or_init(|| dead_end);
        Ok(Self { shared, aws, minio, reattach, _listeners: listeners, memo, plan_copy })
    }

    /// The saved plan without its guard, if it has one.
    pub(crate) fn readable_plan(&self) -> Option<&Path> {
        self.plan_copy.as_ref().map(NamedTempFile::path)
    }

    /// Each provider that we serve, with the one that we stand in for.
    fn served(&self) -> impl Iterator<Item = (&Locked, Option<&Arc<Upstream>>)> {
        let aws = self.aws.iter().map(|one| (&one.locked, one.upstream.as_ref()));
        aws.chain(self.minio.iter().map(|one| (&one.locked, one.upstream.as_ref())))
    }

    /// What the CLI would check if it started the providers itself, and our own options.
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

    pub(crate) fn stock_has(&self, mode: Mode, type_name: &str) -> bool {
        self.served().filter_map(|(_, upstream)| upstream).any(|upstream| upstream.has(mode, type_name))
    }

    /// One for each AWS connection that we serve.
    pub(crate) fn instances(&self) -> Vec<Arc<Instance<AwsProvider>>> {
        self.aws.iter().flat_map(|one| one.instances()).collect()
    }

    /// Whether the CLI has done more than ask for the schema.
    pub(crate) fn was_used(&self) -> bool {
        self.aws.iter().any(|one| one.was_used()) || self.minio.iter().any(|one| one.was_used())
    }

    pub(crate) async fn close(self) {
        for upstream in self.served().filter_map(|(_, upstream)| upstream) {
            upstream.close().await;
        }
    }
}

/// Providers that the user has attached already.
fn inherited() -> Result<Map<String, Json>> {
    let Some(text) = env::var(REATTACH_VARIABLE).ok().filter(|text| !text.is_empty()) else { return Ok(Map::new()) };
    serde_json::from_str(&text)
        .with_context(|| format!("{REATTACH_VARIABLE} is not a JSON object; correct it or unset it"))
}
