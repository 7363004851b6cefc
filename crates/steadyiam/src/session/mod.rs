//! Our providers, listening for one command of the CLI.

mod constraints;
mod plans;
mod recovery;
pub(crate) mod signals;

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use serde_json::{Map, Value as Json};
use steadyiam_aws::{AwsProvider, EXTRAS, Environment, holders};
use steadyiam_converge::ledger::{Memo, Opening};
use steadyiam_plugin::Instance;
use steadyiam_plugin::serve::{Handler, Listener, REATTACH_VARIABLE};
use steadyiam_plugin::stand_in::{Mode, Needs, StandIn};
use steadyiam_plugin::state_file::StateFile;
use steadyiam_plugin::upstream::{Locked, Package, Upstream};
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use crate::stack::{Invocation, SavedPlan, Survey, read_state};

const STOCK: [&str; 2] = ["registry.terraform.io/hashicorp/aws", "registry.opentofu.org/hashicorp/aws"];
const OURS: &str = "terraform.local/steadyiam/aws";

pub(crate) struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) served: Vec<Arc<Served>>,
    /// The value of `TF_REATTACH_PROVIDERS` that leads the CLI here.
    pub(crate) reattach: String,
    _listeners: Vec<Listener>,
    /// What the saved plan that is to be applied says.
    memo: Option<Memo>,
    _plan_copy: Option<NamedTempFile>,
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

/// One provider address.
pub(crate) struct Served {
    pub(crate) locked: Locked,
    /// `None` where the configuration names our own provider.
    upstream: Option<Arc<Upstream>>,
    stand_in: OnceLock<Arc<StandIn<AwsProvider>>>,
    /// The instances, where there is no stock to stand in for.
    alone: Mutex<Vec<Arc<Instance<AwsProvider>>>>,
}

pub(crate) fn is_served(locked: &Locked) -> bool {
    locked.address == OURS || STOCK.contains(&locked.address.as_str())
}

fn cache_folder(invocation: &Invocation) -> PathBuf {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .unwrap_or_else(|| invocation.data_folder())
        .join("steadyiam")
}

impl Shared {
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
    async fn needs(&self) -> &Needs {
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
            let holders = state.map(|state| holders(&state)).map_err(|error| format!("{error:#}"));
            self.provider.ledger().open(Opening {
                holders,
                destroying: self.invocation.is_destroying(),
                blocks: Box::new(blocks),
            });
        }
        needs
    }
}

impl Served {
    pub(crate) async fn stand_in(&self, shared: &Shared) -> Option<&Arc<StandIn<AwsProvider>>> {
        let (needs, upstream) = (shared.needs().await, self.upstream.clone()?);
        Some(self.stand_in.get_or_init(|| StandIn::new(shared.provider.clone(), upstream, needs)))
    }

    async fn connect(self: Arc<Self>, shared: Arc<Shared>) -> Arc<dyn Handler> {
        if let Some(stand_in) = self.stand_in(&shared).await {
            return stand_in.connect();
        }
        let instance = Arc::new(Instance::new(shared.provider.clone()));
        steadyiam_plugin::locked(&self.alone).push(instance.clone());
        instance
    }
}

impl Session {
    pub(crate) async fn open(mut invocation: Invocation, by_stock: Vec<String>) -> Result<Self> {
        // The CLI starts providers there, and their settings can name files relative to it.
        env::set_current_dir(invocation.folder()).with_context(|| format!("cannot enter {:?}", invocation.folder()))?;
        let mut plan = invocation.plan_file().map(|path| SavedPlan::open(&path)).transpose()?.flatten();
        let memo = plan.as_mut().and_then(|plan| plan.memo.take());
        let plan_copy = plan.as_ref().filter(|plan| plan.was_guarded).map(SavedPlan::unguarded).transpose()?;
        plan_copy.iter().for_each(|copy| invocation.use_plan_file(copy.path()));
        let provider = AwsProvider::new(Environment::of_process());
        let shared = Arc::new(Shared {
            invocation,
            by_stock,
            provider,
            dead_end: OnceLock::new(),
            plan,
            needs: OnceCell::new(),
        });
        let (mut served, mut listeners, mut entries) = (Vec::new(), Vec::new(), inherited()?);
        let mut dead_end = entries.clone();
        for locked in shared.invocation.locked_providers()?.into_iter().filter(is_served) {
            let package = Package::installed(locked.clone(), &shared.invocation.data_folder());
            let upstream = match locked.address.as_str() {
                OURS => None,
                _ => Some(Arc::new(Upstream::open(package, cache_folder(&shared.invocation)).await?)),
            };
            let one = Arc::new(Served { locked, upstream, stand_in: OnceLock::new(), alone: Mutex::default() });
            let (to, with) = (one.clone(), shared.clone());
            let listener = Listener::new(move || to.clone().connect(with.clone()).boxed())
                .context("cannot make a socket; check that TMPDIR names a folder that you can write to")?;
            entries.insert(one.locked.address.clone(), listener.entry());
            dead_end.insert(one.locked.address.clone(), listener.dead_end());
            served.push(one);
            listeners.push(listener);
        }
        shared.dead_end.get_or_init(|| Json::Object(dead_end).to_string());
        Ok(Self {
            shared,
            served,
            reattach: Json::Object(entries).to_string(),
            _listeners: listeners,
            memo,
            _plan_copy: plan_copy,
        })
    }

    /// What the CLI would check if it started the providers itself, and our own options.
    pub(crate) async fn check(&self) -> Result<()> {
        for name in &self.shared.by_stock {
            let known = [Mode::Resource, Mode::Data].iter().any(|mode| self.stock_has(*mode, name));
            ensure!(
                known,
                "--stock {name:?} is not a type of the installed hashicorp/aws. Give one such as aws_iam_role."
            );
        }
        let invocation = &self.shared.invocation;
        for one in self.served.iter().filter(|_| invocation.makes_a_plan() && invocation.plan_file().is_none()) {
            constraints::check(invocation, &one.locked, &self.reattach).await?;
        }
        Ok(())
    }

    pub(crate) fn stock_has(&self, mode: Mode, type_name: &str) -> bool {
        self.served.iter().filter_map(|one| one.upstream.as_ref()).any(|upstream| upstream.has(mode, type_name))
    }

    /// One for each connection that we serve.
    pub(crate) fn instances(&self) -> Vec<Arc<Instance<AwsProvider>>> {
        let standing_in = self
            .served
            .iter()
            .filter_map(|one| one.stand_in.get())
            .flat_map(|stand_in| stand_in.configured())
            .flatten();
        standing_in.chain(self.served.iter().flat_map(|one| steadyiam_plugin::locked(&one.alone).clone())).collect()
    }

    /// Whether the CLI has done more than ask for the schema.
    pub(crate) fn was_used(&self) -> bool {
        self.served
            .iter()
            .any(|one| one.upstream.is_none() || one.stand_in.get().is_some_and(|stand_in| stand_in.was_used()))
    }

    pub(crate) async fn close(self) {
        for upstream in self.served.iter().filter_map(|one| one.upstream.as_ref()) {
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
