//! Our providers, listening for one command of the CLI.

pub(crate) mod signals;

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use futures_util::FutureExt;
use serde_json::{Map, Value as Json};
use steadyiam_aws::{AwsProvider, Environment};
use steadyiam_plugin::Instance;
use steadyiam_plugin::serve::{Handler, Listener, REATTACH_VARIABLE};
use steadyiam_plugin::stand_in::{Mode, StandIn};
use steadyiam_plugin::upstream::{Locked, Package, Upstream};
use tokio::sync::OnceCell;

use crate::stack::{Invocation, Survey};

const STOCK: [&str; 2] = ["registry.terraform.io/hashicorp/aws", "registry.opentofu.org/hashicorp/aws"];
const OURS: &str = "terraform.local/steadyiam/aws";

pub(crate) struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) served: Vec<Arc<Served>>,
    /// The value of `TF_REATTACH_PROVIDERS` that leads the CLI here.
    pub(crate) reattach: String,
    _listeners: Vec<Listener>,
}

/// What all provider addresses have in common.
pub(crate) struct Shared {
    pub(crate) invocation: Invocation,
    by_stock: Vec<String>,
    pub(crate) provider: AwsProvider,
    /// Names our providers, but leads nowhere: the survey must not wait on itself.
    dead_end: OnceLock<String>,
    survey: OnceCell<Survey>,
}

/// One provider address.
pub(crate) struct Served {
    pub(crate) locked: Locked,
    /// `None` where the configuration names our own provider.
    upstream: Option<Arc<Upstream>>,
    stand_in: OnceLock<Arc<StandIn<AwsProvider>>>,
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
    /// Taken at the CLI's first call. By then it has locked the state, which therefore cannot change under us.
    pub(crate) async fn survey(&self) -> &Survey {
        self.survey
            .get_or_init(|| Survey::take(&self.invocation, self.dead_end.get().map_or("{}", String::as_str)))
            .await
    }
}

impl Served {
    pub(crate) async fn stand_in(&self, shared: &Shared) -> Option<&Arc<StandIn<AwsProvider>>> {
        let (survey, upstream) = (shared.survey().await, self.upstream.clone()?);
        let new =
            || StandIn::new(shared.provider.clone(), upstream, &survey.needs(&shared.invocation, &shared.by_stock));
        Some(self.stand_in.get_or_init(new))
    }

    async fn connect(self: Arc<Self>, shared: Arc<Shared>) -> Arc<dyn Handler> {
        self.stand_in(&shared)
            .await
            .map_or_else(|| Arc::new(Instance::new(shared.provider.clone())) as _, StandIn::connect)
    }
}

impl Session {
    pub(crate) async fn open(invocation: Invocation, by_stock: Vec<String>) -> Result<Self> {
        // The CLI starts providers there, and their settings can name files relative to it.
        env::set_current_dir(invocation.folder()).with_context(|| format!("cannot enter {:?}", invocation.folder()))?;
        let provider = AwsProvider::new(Environment::of_process());
        let shared =
            Arc::new(Shared { invocation, by_stock, provider, dead_end: OnceLock::new(), survey: OnceCell::new() });
        let (mut served, mut listeners, mut entries) = (Vec::new(), Vec::new(), inherited()?);
        let mut dead_end = entries.clone();
        for locked in shared.invocation.locked_providers()?.into_iter().filter(is_served) {
            let package = Package::installed(locked.clone(), &shared.invocation.data_folder());
            let upstream = match locked.address.as_str() {
                OURS => None,
                _ => Some(Arc::new(Upstream::open(package, cache_folder(&shared.invocation)).await?)),
            };
            let one = Arc::new(Served { locked, upstream, stand_in: OnceLock::new() });
            let (to, with) = (one.clone(), shared.clone());
            let listener = Listener::new(move || to.clone().connect(with.clone()).boxed())
                .context("cannot make a socket; check that TMPDIR names a folder that you can write to")?;
            entries.insert(one.locked.address.clone(), listener.entry());
            dead_end.insert(one.locked.address.clone(), listener.dead_end());
            served.push(one);
            listeners.push(listener);
        }
        shared.dead_end.get_or_init(|| Json::Object(dead_end).to_string());
        Ok(Self { shared, served, reattach: Json::Object(entries).to_string(), _listeners: listeners })
    }

    pub(crate) fn stock_has(&self, mode: Mode, type_name: &str) -> bool {
        self.served.iter().filter_map(|one| one.upstream.as_ref()).any(|upstream| upstream.has(mode, type_name))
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
