//! What a provider, a resource, a data source and a function each supply.

use async_trait::async_trait;
use tokio::time::Instant;

use steadyiam_terraform::{Apply, Block, Declaration, Diagnostic, Object, Plan, Private, Refresh, Result};

use crate::{Function, Stock, Stop};

/// Set to `warn`, it asks for [`Provider::checks_only_warn`].
pub const CHECKS_VARIABLE: &str = "STEADYIAM_CHECKS";

/// The hooks run for native and passed-through types alike, and only once the provider is configured.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// What [`Provider::configure`] makes, and every operation is given.
    type Client: Send + Sync + 'static;

    fn schema(&self) -> Block;

    /// The schema of a module's `provider_meta` block.
    fn meta_schema(&self) -> Option<Block> {
        None
    }

    fn resources(&self) -> Vec<Box<dyn Resource<Self::Client>>>;

    fn data_sources(&self) -> Vec<Box<dyn DataSource<Self::Client>>>;

    fn functions(&self) -> Vec<Box<dyn Function>> {
        Vec::new()
    }

    /// During a plan, parts of `config` can be unknown. `stop` fires when the user interrupts the run.
    async fn configure(&self, config: &Object, stop: Stop, warnings: &mut Vec<Diagnostic>) -> Result<Self::Client>;

    /// Where the client is connected, such as an AWS partition, if what a text means depends on that.
    fn realm<'a>(&self, _client: &'a Self::Client) -> Option<&'a str> {
        None
    }

    /// The value of an identity's scope attribute, such as an account.
    fn scope<'a>(&self, _client: &'a Self::Client) -> Option<&'a str> {
        None
    }

    /// Whether what a [`steadyiam_terraform::Meaning`]'s check finds is only ever a warning.
    fn checks_only_warn(&self) -> bool {
        false
    }

    /// Before a stored native object is read, planned or applied. Fails if it lies where `client` does not reach, so
    /// that it would wrongly read as gone. Changes nothing.
    fn check_stored(
        &self,
        _client: &Self::Client,
        _type_name: &str,
        _state: &Object,
        _identity: &Object,
    ) -> Result<()> {
        Ok(())
    }

    /// ValidateResourceTypeConfig, which core calls just before it plans each instance. This is the only call that has
    /// the configuration as it is written, before `ignore_changes`. Must not call the service.
    fn on_validate(&self, _client: &Self::Client, _type_name: &str, _config: &Object) {}

    /// ReadResource, before the read. May leave notes in `private`. Must not call the service.
    fn before_read(&self, _client: &Self::Client, _type_name: &str, _prior: &Object, _private: &mut Private) {}

    /// ReadResource, after each read that did not fail. May read from the service, and is dropped on an interrupt.
    async fn after_read(&self, _client: &Self::Client, _read: Read<'_>) -> ReadOutcome {
        ReadOutcome::Accept(Vec::new())
    }

    /// PlanResourceChange, once the plan is made. Core plans a resource up to three times, and again during the apply.
    /// May read from the service, and an interrupt drops it half-way. Must not write until an apply has begun: nothing is
    /// approved before. It is the last call about a resource whose update turns out to change nothing.
    async fn on_plan(&self, _client: &Self::Client, _change: Change<'_>) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// ApplyResourceChange, before the operation. Must not call the service.
    fn before_apply(&self, _client: &Self::Client, _change: Change<'_>) {}

    /// ApplyResourceChange, after the operation, failed or not. May leave notes in `private`. Must not call the service.
    fn after_apply(&self, _client: &Self::Client, _applied: Applied<'_>, _private: &mut Private) {}
}

/// What a refresh found.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub type_name: &'a str,
    pub prior: &'a Object,
    /// `None` if the object is gone.
    pub found: Option<&'a Object>,
    /// When the refresh made its first read.
    pub since: Instant,
}

pub enum ReadOutcome {
    /// The read stands, with these warnings.
    Accept(Vec<Diagnostic>),
    ReadAgain,
}

/// A finished plan for one resource.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub type_name: &'a str,
    /// Such as `some_type "name"`.
    pub subject: &'a str,
    /// `None` for a create.
    pub prior: Option<&'a Object>,
    /// `None` for a destroy.
    pub planned: Option<&'a Object>,
    pub config: &'a Object,
    /// In a plan, an argument forces a replacement. Core does not say when `-replace` or a trigger does.
    pub is_replacement: bool,
    /// Stock, if the type is passed through to it.
    pub stock: Option<&'a Stock>,
}

#[derive(Clone, Copy)]
pub struct Applied<'a> {
    pub change: Change<'a>,
    /// What core will store. `None` if the resource leaves the state, or never entered it.
    pub state: Option<&'a Object>,
    pub succeeded: bool,
}

#[async_trait]
pub trait Resource<C>: Send + Sync {
    fn declaration(&self) -> Declaration;

    /// Adds to the plan that the declaration gave. Core plans again at apply and compares, so this must be pure.
    fn plan(&self, _client: &C, _plan: &mut Plan) {}

    /// Call [`Apply::created`] as soon as the object exists, so that a later failure leaves it in state.
    async fn create(&self, client: &C, apply: &mut Apply) -> Result<()>;

    /// The object as the service has it, or `None` if it is gone. Attributes left out keep their prior value.
    async fn read(&self, client: &C, refresh: &mut Refresh) -> Result<Option<Object>>;

    /// Call [`Apply::wrote`] after each step, so that a later failure leaves a true state.
    async fn update(&self, client: &C, apply: &mut Apply) -> Result<()>;

    async fn delete(&self, client: &C, apply: &mut Apply) -> Result<()>;

    /// The attributes that `read` needs, or `None` if the id does not have the declared form.
    fn parse_import_id(&self, id: &str) -> Option<Object>;
}

#[async_trait]
pub trait DataSource<C>: Send + Sync {
    fn declaration(&self) -> Declaration;

    /// `config` has its defaults filled in. Attributes left out of the result keep their configured value.
    async fn read(&self, client: &C, config: &Object, warnings: &mut Vec<Diagnostic>) -> Result<Object>;
}
