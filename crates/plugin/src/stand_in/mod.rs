//! Standing in for another provider ("stock"): our own types are served natively, and every other call is passed on.

mod connection;
mod fit;
mod hand_over;
mod noise;
mod passed;
mod routes;
mod texts;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;

use crate::instance::{Registry, not_configured};
use crate::serve::Handler;
use crate::upstream::Upstream;
use crate::{Change, Instance, Provider, Read, Stock, locked};
use connection::{Connection, ProviderBlock};
use hand_over::HandOvers;
use routes::Routes;
use steadyiam_terraform::Mode;
use steadyiam_terraform::configuration::sensitivity::Sensitivity;
use steadyiam_terraform::{Diagnostic, Object, Result};
pub use texts::{Relayed, Text};

/// What a provider adds to the types that it passes on.
#[async_trait]
pub trait StandsIn: Provider {
    /// The attributes of a passed-through type whose text has a meaning. `object` is its configuration or state.
    fn policy_texts(&self, type_name: &str, object: &Object) -> Vec<Text>;

    /// Adds to the meaning of `text` any spelling that holds only on the object in `stored`, such as an API's short
    /// form of its own ARN. Core compares the plan with the one that it makes during the apply, so this must be pure.
    fn fit_text(&self, _client: &Self::Client, _type_name: &str, _stored: &Object, _text: &mut Text) {}

    /// For a provider block that is left to stock for `reason`: a client that reaches nothing, and gets only
    /// [`Provider::on_validate`] and [`Provider::on_plan`]. Its errors stop the plans that stock would carry out wrongly.
    fn offline_client(&self, _reason: &Diagnostic) -> Option<Self::Client> {
        None
    }

    /// Once for each provider block, before the first call is passed on. Fails unless stock, given the same block, acts
    /// for the same account as `client`. May read from the service.
    async fn check_stock(&self, _client: &Self::Client, _stock: &Stock) -> Result<()> {
        Ok(())
    }

    /// ReadResource, before stock is asked. Gives the state and a warning if stock could not read the object. May read from the service.
    async fn read_instead_of_stock(
        &self,
        _client: &Self::Client,
        _type_name: &str,
        _prior: &Object,
    ) -> Result<Option<(Object, Diagnostic)>> {
        Ok(None)
    }

    /// ReadResource, before [`Provider::after_read`]. Fails if what stock read, or its finding nothing, is no answer
    /// about the stored object. Changes nothing.
    fn after_stock_read(&self, _client: &Self::Client, _read: Read<'_>) -> Result<()> {
        Ok(())
    }

    /// ApplyResourceChange, after [`Provider::before_apply`]. Decides whether stock gets the call. May write.
    async fn before_stock_apply(&self, client: &Self::Client, change: Change<'_>) -> Result<Permit>;
}

/// The answer of [`StandsIn::before_stock_apply`]: what to do with the call, and what goes with it.
#[derive(Default)]
pub struct Permit {
    pub action: Action,
    pub warnings: Vec<Diagnostic>,
    /// Held until [`Provider::after_apply`] has returned.
    pub locks: Vec<tokio::sync::OwnedMutexGuard<()>>,
    /// Printed at once if stock's call takes this long, since core shows nothing until it returns.
    pub if_slow: Option<(Duration, Diagnostic)>,
}

#[derive(Default)]
pub enum Action {
    #[default]
    Forward,
    /// For a destroy: the resource leaves the state, and its object stays.
    Forget,
    /// For a create: the object is there already, and this is its state.
    Adopt(Object),
    /// For an update: the change has been made, and stock is shown none.
    Done,
}

/// What one command needs of the stand-in.
#[derive(Clone, Default)]
pub struct Needs {
    /// The words in the configuration and the state. Stock's types that are not among them are left out of the schema,
    /// which core then loads much faster.
    pub words: Option<BTreeSet<String>>,
    /// The types that get their `extra` attributes.
    pub extras: BTreeSet<String>,
    /// The types that the user wants passed through.
    pub by_stock: BTreeSet<String>,
    /// The command applies a saved plan that stock would carry out wrongly.
    pub plan_needs_us: bool,
    /// The command writes a configuration for the objects that it imports or lists.
    pub generates_config: bool,
    pub sensitivity: Sensitivity,
    /// Stock's log must not show what it sends and receives, since a document in it can be sensitive.
    pub hides_bodies: bool,
}

pub struct StandIn<P: StandsIn> {
    registry: Arc<Registry<P>>,
    upstream: Arc<Upstream>,
    routes: Routes,
    configured: Mutex<Vec<(Configured<P>, Arc<ProviderBlock>)>>,
    hand_overs: HandOvers,
    used: AtomicBool,
}

/// A provider block that core has sent: our client for it, or why stock alone serves it.
pub type Configured<P> = std::result::Result<Arc<Instance<P>>, Diagnostic>;

impl<P: StandsIn> StandIn<P> {
    pub fn new(provider: P, upstream: Arc<Upstream>, needs: &Needs) -> Arc<Self> {
        let mut registry = Registry::new(provider, needs.sensitivity.clone());
        upstream.children.hide_bodies(needs.hides_bodies);
        let routes = Routes::new(&mut registry, &upstream, needs);
        Arc::new(Self {
            registry: Arc::new(registry),
            upstream,
            routes,
            configured: Mutex::default(),
            hand_overs: HandOvers { plan_needs_us: needs.plan_needs_us, ..HandOvers::default() },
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
        locked(&self.configured).iter().map(|(configured, _)| configured.clone()).collect()
    }

    /// Stock with the block at `index` in [`Self::configured`], without checking which account that leads it to. Use it
    /// only to read.
    pub async fn unchecked_stock(&self, index: usize) -> Result<Stock> {
        let block = locked(&self.configured).get(index).map(|(_, block)| block.clone());
        block.ok_or_else(not_configured)?.unchecked_stock(self).await
    }

    /// Stock with the provider block of `instance`, also after core has closed that connection.
    pub async fn stock_for(&self, instance: &Arc<Instance<P>>) -> Result<Stock> {
        let is_it = |configured: &Configured<P>| configured.as_ref().is_ok_and(|other| Arc::ptr_eq(other, instance));
        let block =
            locked(&self.configured).iter().find(|(configured, _)| is_it(configured)).map(|(_, block)| block.clone());
        block.ok_or_else(not_configured)?.stock(self, instance).await
    }
}
