//! A provider block that core has configured, for the calls that we make after it has finished.

use std::sync::Arc;

use async_trait::async_trait;
use steadyiam_plugin::stand_in::{StandIn, StandsIn};
use steadyiam_plugin::{Instance, Stock};
use steadyiam_terraform::{Diagnostic, Object, Result};

use crate::journal::Creation;
use crate::proof::{content, find};
use crate::{Backend, Objects};

pub enum Found {
    Nothing,
    /// Something has the name, and need not be what was created.
    Namesake,
    Created(Object),
}

#[async_trait]
pub trait Service: Send + Sync {
    fn objects(&self) -> Option<&dyn Objects>;

    async fn stock(&self) -> Result<Stock>;

    /// `error` without any part of `state` that can be sensitive.
    fn without_secrets(&self, type_name: &str, state: &Object, error: Diagnostic) -> Diagnostic;

    /// Looks for the object of `creation`. With `patiently`, a read that finds nothing soon after the create is
    /// repeated.
    async fn inspect(&self, creation: &Creation, patiently: bool) -> Result<Found>;
}

pub struct Block<P: StandsIn> {
    pub provider: P,
    pub instance: Arc<Instance<P>>,
    pub stand_in: Option<Arc<StandIn<P>>>,
}

#[async_trait]
impl<P: StandsIn<Client: Objects>> Service for Block<P> {
    fn objects(&self) -> Option<&dyn Objects> {
        Some(self.instance.configured()?)
    }

    async fn stock(&self) -> Result<Stock> {
        let missing = || Diagnostic::error("Cannot reach stock", "The lock file no longer names it.");
        self.stand_in.as_ref().ok_or_else(missing)?.stock_for(&self.instance).await
    }

    fn without_secrets(&self, type_name: &str, state: &Object, error: Diagnostic) -> Diagnostic {
        self.instance.without_secrets(type_name, state, error)
    }

    async fn inspect(&self, creation: &Creation, patiently: bool) -> Result<Found> {
        let resource = self.provider.resources().into_iter().find(|one| one.declaration().name == creation.type_name);
        let Some((resource, client)) = resource.zip(self.instance.configured()) else { return Ok(Found::Namesake) };
        let Some(id) = client.import_id(creation, None).await? else { return Ok(Found::Nothing) };
        let made = if patiently { creation.at } else { 0 };
        let found = find((&*resource, &creation.type_name), client, (&id, &Object::default()), made).await?;
        let Some(found) = found else { return Ok(Found::Nothing) };
        let is_as_sent = creation.content == Some(content(&resource.declaration(), &found, client.realm()));
        Ok(if is_as_sent && client.is_from(creation, &found, None, 0).await? {
            Found::Created(found)
        } else {
            Found::Namesake
        })
    }
}
