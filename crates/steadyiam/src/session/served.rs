//! The providers in a lock file that steadyiam serves, each with the stock provider behind it.

use std::sync::{Arc, Mutex, OnceLock};

use steadyiam_converge::Objects;
use steadyiam_converge::settlement::{Block, Service};
use steadyiam_plugin::serve::Handler;
use steadyiam_plugin::stand_in::{Needs, StandIn, StandsIn};
use steadyiam_plugin::upstream::{Locked, Upstream};
use steadyiam_plugin::{Instance, locked};

/// The start of the source addresses of our own providers.
pub(crate) const NAMESPACE: &str = "terraform.local/steadyiam";
const REGISTRIES: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

/// One of our two providers.
#[derive(Clone, Copy)]
pub(crate) struct OurProvider {
    name: &'static str,
    /// The source address of the provider that it stands in for, without the registry.
    stock_source: &'static str,
}

pub(super) const AWS: OurProvider = OurProvider { name: "aws", stock_source: "hashicorp/aws" };
pub(super) const MINIO: OurProvider = OurProvider { name: "minio", stock_source: "aminueza/minio" };

impl OurProvider {
    pub(super) fn is_ours(self, locked: &Locked) -> bool {
        locked.address == format!("{NAMESPACE}/{}", self.name)
    }

    pub(super) fn serves(self, locked: &Locked) -> bool {
        self.is_ours(locked) || REGISTRIES.iter().any(|host| locked.address == format!("{host}/{}", self.stock_source))
    }
}

pub(crate) fn is_served(locked: &Locked) -> bool {
    AWS.serves(locked) || MINIO.serves(locked)
}

pub(crate) struct Served<P: StandsIn> {
    pub(super) locked: Locked,
    provider: P,
    /// `None` where the configuration names our own provider.
    pub(super) upstream: Option<Arc<Upstream>>,
    stand_in: OnceLock<Arc<StandIn<P>>>,
    /// Our instances, if the configuration names our own provider and so there is no stock to stand in for.
    alone: Mutex<Vec<Arc<Instance<P>>>>,
}

impl<P: StandsIn + Clone> Served<P> {
    pub(super) fn new(locked: Locked, provider: P, upstream: Option<Arc<Upstream>>) -> Self {
        Self { locked, provider, upstream, stand_in: OnceLock::new(), alone: Mutex::default() }
    }

    pub(crate) fn stand_in(&self, needs: &Needs) -> Option<&Arc<StandIn<P>>> {
        let upstream = self.upstream.clone()?;
        Some(self.stand_in.get_or_init(|| StandIn::new(self.provider.clone(), upstream, needs)))
    }

    pub(super) fn connect(&self, needs: &Needs) -> Arc<dyn Handler> {
        if let Some(stand_in) = self.stand_in(needs) {
            return stand_in.connect();
        }
        let instance = Arc::new(Instance::serving_core(self.provider.clone(), needs.sensitivity.clone()));
        locked(&self.alone).push(instance.clone());
        instance
    }

    /// Our provider instances, one for each connection.
    pub(super) fn instances(&self) -> Vec<Arc<Instance<P>>> {
        let standing_in = self.stand_in.get().into_iter().flat_map(|stand_in| stand_in.configured()).flatten();
        standing_in.chain(locked(&self.alone).clone()).collect()
    }

    pub(super) fn services(&self) -> Vec<Box<dyn Service>>
    where
        P::Client: Objects,
    {
        let block =
            |instance| Block { provider: self.provider.clone(), instance, stand_in: self.stand_in.get().cloned() };
        // The latest come first: they are the apply's connections, whose settings are all known.
        self.instances().into_iter().rev().map(|instance| Box::new(block(instance)) as _).collect()
    }

    /// Whether the CLI has done more than ask for the schema.
    pub(super) fn was_used(&self) -> bool {
        self.upstream.is_none() || self.stand_in.get().is_some_and(|stand_in| stand_in.was_used())
    }
}
