//! Standing in for another provider ("stock"): our own types are served natively, and every other call is passed on.

mod connection;
mod fit;
mod noise;
mod passed;
mod routes;
mod stock;
mod texts;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use crate::instance::Catalog;
use crate::serve::Handler;
use crate::upstream::Upstream;
use crate::{Change, Diagnostic, Instance, Object, Provider, Result, locked};
use connection::Connection;
pub use routes::Mode;
use routes::Routes;
pub use stock::Stock;
pub use texts::{Relayed, Text};

/// What a provider adds to the types that it passes on.
#[async_trait]
pub trait StandsIn: Provider {
    /// The attributes of a passed-through type whose text has a meaning. `object` is its configuration or state.
    fn texts(&self, type_name: &str, object: &Object) -> Vec<Text>;

    /// Fails unless stock, given the same provider block, acts for the same party as `client`.
    async fn vouch(&self, client: &Self::Client, stock: &Stock) -> Result<()>;

    /// Fails if what stock read, or its finding nothing, is no answer about the object in `prior`.
    fn believe(&self, client: &Self::Client, type_name: &str, prior: &Object, found: Option<&Object>) -> Result<()>;

    /// Called before stock applies a change.
    async fn permit(&self, client: &Self::Client, change: Change<'_>) -> Result<Permit>;
}

#[derive(Default)]
pub struct Permit {
    /// For a destroy: the resource leaves the state, and its object stays.
    pub forget: bool,
    pub warnings: Vec<Diagnostic>,
    /// Held until stock is done.
    pub locks: Vec<tokio::sync::OwnedMutexGuard<()>>,
}

/// What one command can ask for.
#[derive(Clone, Default)]
pub struct Needs {
    /// Stock's types that are not among these words are left out of the schema, which core then loads much faster.
    pub words: Option<BTreeSet<String>>,
    /// The types that get their [`crate::Attribute::extra`] attributes.
    pub extras: BTreeSet<String>,
    /// The types that the user wants passed through.
    pub by_stock: BTreeSet<String>,
}

pub struct StandIn<P: StandsIn> {
    catalog: Arc<Catalog<P>>,
    upstream: Arc<Upstream>,
    routes: Routes,
    configured: Mutex<Vec<Configured<P>>>,
    used: AtomicBool,
}

/// A provider block that core has sent: our client for it, or why stock alone serves it.
pub type Configured<P> = std::result::Result<Arc<Instance<P>>, Diagnostic>;

impl<P: StandsIn> StandIn<P> {
    pub fn new(provider: P, upstream: Arc<Upstream>, needs: &Needs) -> Arc<Self> {
        let mut catalog = Catalog::new(provider);
        let routes = Routes::new(&mut catalog, &upstream, needs);
        Arc::new(Self {
            catalog: Arc::new(catalog),
            upstream,
            routes,
            configured: Mutex::default(),
            used: AtomicBool::default(),
        })
    }

    /// The handler of one connection from core.
    pub fn connect(self: &Arc<Self>) -> Arc<dyn Handler> {
        Arc::new(Connection::new(self.clone()))
    }

    /// Why a type is passed through, or `None` if it is ours.
    pub fn why_passed(&self, mode: Mode, type_name: &str) -> Option<&str> {
        self.routes.why_passed(mode, type_name)
    }

    /// Whether core has done more than ask for the schema.
    pub fn was_used(&self) -> bool {
        self.used.load(Ordering::Relaxed)
    }

    pub fn configured(&self) -> Vec<Configured<P>> {
        locked(&self.configured).clone()
    }
}
