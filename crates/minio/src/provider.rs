//! The provider's hooks, for its own types and for those that aminueza/minio serves.

use std::collections::HashMap;
use std::sync::Arc;

use steadyiam_catalog::spec;
use steadyiam_catalog::type_names::writes_bucket_settings;
use steadyiam_converge::driver;
use steadyiam_converge::explain::Explainer;
use steadyiam_converge::run::RunState;
use steadyiam_plugin::stand_in::{Permit, StandsIn, Text};
use steadyiam_plugin::{
    Applied, CHECKS_VARIABLE, Change, DataSource, Function, Provider, Read, ReadOutcome, Resource, Stop, async_trait,
};
use steadyiam_policy::Service;
use steadyiam_terraform::{Block, Diagnostic, Object, Private, Result};

use crate::meanings::{OTHER_SERVER, PolicyKind};
use crate::server::ServerLocks;
use crate::{Client, config, data, fields, resources};

/// Clones share what belongs to the run.
#[derive(Clone)]
pub struct MinioProvider {
    environment: Arc<HashMap<String, String>>,
    run: RunState,
    locks: Arc<ServerLocks>,
    explainer: Option<Explainer>,
}

impl MinioProvider {
    pub fn new(environment: impl IntoIterator<Item = (String, String)>, run: RunState) -> Self {
        Self { environment: Arc::new(environment.into_iter().collect()), run, locks: Arc::default(), explainer: None }
    }

    /// With an explainer, plans warn of each policy that grants more.
    pub fn explaining(self, explainer: Option<Explainer>) -> Self {
        Self { explainer, ..self }
    }
}

#[async_trait]
impl Provider for MinioProvider {
    type Client = Client;

    fn schema(&self) -> Block {
        config::schema()
    }

    fn resources(&self) -> Vec<Box<dyn Resource<Client>>> {
        resources::all()
    }

    fn data_sources(&self) -> Vec<Box<dyn DataSource<Client>>> {
        data::all()
    }

    fn functions(&self) -> Vec<Box<dyn Function>> {
        steadyiam_converge::functions::all(|policies| {
            if Service::guess(policies) == Service::Identity { Service::MinioIdentity } else { Service::MinioBucket }
        })
    }

    async fn configure(&self, block: &Object, stop: Stop, warnings: &mut Vec<Diagnostic>) -> Result<Client> {
        let client = config::configure(block, &self.environment, (&self.run, self.locks.clone()), stop)?;
        warnings.extend(client.connection.take_notice());
        Ok(client)
    }

    fn realm<'a>(&self, client: &'a Client) -> Option<&'a str> {
        client.compatible.then_some(OTHER_SERVER)
    }

    fn checks_only_warn(&self) -> bool {
        self.environment.get(CHECKS_VARIABLE).is_some_and(|level| level == "warn")
    }

    fn on_validate(&self, client: &Client, type_name: &str, config: &Object) {
        driver::on_validate(&client.connection, type_name, config);
    }

    fn before_read(&self, client: &Client, type_name: &str, prior: &Object, private: &mut Private) {
        driver::before_read(&client.connection, type_name, prior, private);
    }

    async fn after_read(&self, client: &Client, read: Read<'_>) -> ReadOutcome {
        driver::after_read(&client.connection, read);
        ReadOutcome::Accept(Vec::new())
    }

    async fn on_plan(&self, client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
        let mut found = driver::on_plan(client, change).await;
        found.extend(resources::check_plan(client, change).await);
        found.extend(self.explainer.iter().flat_map(|explainer| explainer.explain(change)));
        found
    }

    fn before_apply(&self, client: &Client, change: Change<'_>) {
        driver::before_apply(&client.connection, change);
    }

    fn after_apply(&self, client: &Client, applied: Applied<'_>, private: &mut Private) {
        driver::after_apply(&client.connection, applied, private);
    }
}

/// The provider block names the server outright, and MinIO's state does not say which it is from, so stock needs no check.
#[async_trait]
impl StandsIn for MinioProvider {
    fn policy_texts(&self, type_name: &str, _: &Object) -> Vec<Text> {
        let slots = spec(type_name).into_iter().flat_map(|spec| &spec.policies).filter(|slot| !slot.is_canned);
        slots
            .map(|slot| Text { block: slot.block, attribute: slot.attribute, meaning: Arc::new(PolicyKind::of(slot)) })
            .collect()
    }

    async fn before_stock_apply(&self, client: &Client, change: Change<'_>) -> Result<Permit> {
        let mut permit = driver::before_stock_apply(client, change).await?;
        let bucket = change.planned.or(change.prior).and_then(|object| object.given(fields::BUCKET));
        if let Some(bucket) = bucket.filter(|_| writes_bucket_settings(change.type_name)) {
            permit.locks.push(self.locks.buckets.lock(bucket).await);
        }
        Ok(permit)
    }
}
