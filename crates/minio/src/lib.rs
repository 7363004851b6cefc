//! The MinIO provider: users, groups, policies, keys and buckets, with the types, arguments and ids of aminueza/minio.

mod admin;
mod buckets;
mod canned_access;
mod config;
mod data;
pub mod envelope;
mod fields;
mod meanings;
mod ownership;
mod resources;
mod server;

use std::collections::HashMap;
use std::sync::Arc;

use steadyiam_converge::explain::Explainer;
use steadyiam_converge::ledger::{Account, Grant, Ledger};
use steadyiam_plugin::stand_in::{Permit, StandsIn, Stock, Text};
use steadyiam_plugin::{
    Block, CHECKS_VARIABLE, Change, DataSource, Diagnostic, Function, Object, Occasion, Private, Provider, Resource,
    Result, Stop, async_trait,
};
use steadyiam_policy::Service;
use tokio::sync::OwnedMutexGuard;

pub use data::policy_document;
pub use meanings::policies_in;
pub use ownership::{added_by, holders, links_in};
use server::Server;

#[derive(Clone)]
pub struct MinioProvider {
    environment: Arc<HashMap<String, String>>,
    ledger: Ledger,
    explainer: Option<Explainer>,
}

/// A configured provider.
pub struct Client {
    /// An error while a setting is unknown. New resources can then be planned, but nothing is read.
    server: Result<Server>,
    ledger: Account,
    /// The server is some other implementation of S3.
    compatible: bool,
    skip_tagging: bool,
}

impl MinioProvider {
    pub fn new(environment: impl IntoIterator<Item = (String, String)>, ledger: Ledger) -> Self {
        Self { environment: Arc::new(environment.into_iter().collect()), ledger, explainer: None }
    }

    /// With one, plans warn of each policy that grants more.
    pub fn explaining(self, explainer: Option<Explainer>) -> Self {
        Self { explainer, ..self }
    }
}

impl Client {
    fn server(&self) -> Result<&Server> {
        self.server.as_ref().map_err(Clone::clone)
    }

    /// MinIO keeps a bucket's settings in one record, so of two writes at once one is lost, though both succeed.
    async fn lock_bucket(&self, bucket: &str) -> OwnedMutexGuard<()> {
        self.ledger.lock(&Grant::new(format!("the settings of MinIO bucket {bucket:?}"))).await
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

    async fn configure(&self, config: &Object, stop: Stop, _: &mut Vec<Diagnostic>) -> Result<Client> {
        config::configure(self, config, stop)
    }

    fn realm<'a>(&self, client: &'a Client) -> Option<&'a str> {
        client.compatible.then_some(meanings::OTHER_SERVER)
    }

    fn meeting(&self, client: &Client, type_name: &str, state: &Object, _: &mut Private, occasion: Occasion) {
        ownership::meet(client, type_name, state, occasion);
    }

    async fn preview(&self, client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
        let mut found = ownership::preview(client, change).await;
        found.extend(resources::caution(client, change).await);
        found.extend(self.explainer.iter().flat_map(|explainer| explainer.explain(change, policies_in)));
        found
    }

    fn checks_only_warn(&self) -> bool {
        self.environment.get(CHECKS_VARIABLE).is_some_and(|level| level == "warn")
    }
}

#[async_trait]
impl StandsIn for MinioProvider {
    fn texts(&self, type_name: &str, _: &Object) -> Vec<Text> {
        Vec::from_iter(meanings::of(type_name).map(|meaning| Text {
            block: None,
            attribute: fields::POLICY.name,
            meaning: Arc::new(meaning),
        }))
    }

    /// The provider block names the server outright, so there is no chain of defaults on which the two could differ.
    async fn vouch(&self, _: &Client, _: &Stock) -> Result<()> {
        Ok(())
    }

    /// Nothing in MinIO's state says which server it is from.
    fn believe(&self, _: &Client, _: &str, _: &Object, _: Option<&Object>) -> Result<()> {
        Ok(())
    }

    async fn permit(&self, client: &Client, change: Change<'_>) -> Result<Permit> {
        let mut permit = Permit::default();
        // Objects are not part of the bucket's record, and can be many.
        let bucket = change.planned.or(change.prior).and_then(|object| object.given(fields::BUCKET));
        if let Some(bucket) = bucket.filter(|_| !change.type_name.starts_with("minio_s3_object")) {
            permit.locks.push(client.lock_bucket(&bucket).await);
        }
        Ok(permit)
    }
}
