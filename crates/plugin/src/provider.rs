//! What a provider, a resource, a data source and a function each supply.

use async_trait::async_trait;
use tokio::time::Instant;

use crate::{Apply, Attribute, Block, Change, Diagnostic, Object, Plan, Private, Refresh, Result, Stop, Type, Value};

/// Set to `warn`, it asks for [`Provider::checks_only_warn`].
pub const CHECKS_VARIABLE: &str = "STEADYIAM_CHECKS";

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

    /// Where the client is connected, if what a text means depends on that.
    fn realm<'a>(&self, _client: &'a Self::Client) -> Option<&'a str> {
        None
    }

    /// Sees each resource's configuration as it is written, before core applies `ignore_changes` to it.
    fn validating(&self, _type_name: &str, _config: &Object) {}

    /// Sees each stored object before it is read or changed, and each new one, and may leave notes on it.
    fn meeting(&self, _client: &Self::Client, _type_name: &str, _state: &Object, _private: &mut Private, _: Occasion) {}

    /// Looks at what a refresh found. `None` has it read again, and anything else is shown with it. `since` is when it began.
    async fn second_look(
        &self,
        _client: &Self::Client,
        _type_name: &str,
        _prior: &Object,
        _found: &Object,
        _since: Instant,
    ) -> Option<Vec<Diagnostic>> {
        Some(Vec::new())
    }

    /// What else the user should know of a plan. This may read from the service, since it cannot change the plan.
    async fn preview(&self, _client: &Self::Client, _change: Change<'_>) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// Whether what [`crate::Meaning::check`] finds is only ever a warning.
    fn checks_only_warn(&self) -> bool {
        false
    }

    /// Fails if a stored object lies where `client` does not reach, so that it would wrongly read as gone.
    fn reaches(&self, _client: &Self::Client, _state: &Object, _identity: &Object) -> Result<()> {
        Ok(())
    }

    /// The value of an identity's [`Identity::scope`] attribute, such as an account.
    fn scope<'a>(&self, _client: &'a Self::Client) -> Option<&'a str> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Refresh,
    Apply,
}

/// A resource type or a data source.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub description: String,
    pub block: Block,
    pub version: i64,
    pub identity: Option<Identity>,
    /// The form of an import id, such as `ROLE:NAME`. Without one, the type cannot be imported.
    pub import_id: Option<String>,
    /// The attributes that name an object in messages.
    pub(crate) named_by: Vec<&'static str>,
}

/// The attributes that identify an object, for `import` blocks.
#[derive(Clone)]
pub struct Identity {
    pub attributes: Vec<&'static str>,
    /// One more, which comes from [`Provider::scope`] and may be left out on import.
    pub scope: Option<&'static str>,
}

impl Declaration {
    pub fn new(name: impl Into<String>, description: impl Into<String>, attributes: Vec<Attribute>) -> Self {
        let (name, description, block) = (name.into(), description.into(), attributes.into());
        Self { name, description, block, version: 0, identity: None, import_id: None, named_by: Vec::new() }
    }

    pub fn imported_by(self, form: impl Into<String>) -> Self {
        Self { import_id: Some(form.into()), ..self }
    }

    pub fn identified_by(self, identity: Option<Identity>) -> Self {
        Self { identity, ..self }
    }

    pub fn named_by(self, attributes: &[&'static str]) -> Self {
        Self { named_by: attributes.to_vec(), ..self }
    }

    /// Such as `aws_iam_role "deploy"`, with as much of the name as is known.
    pub fn subject(&self, object: &Object) -> String {
        let parts = self.named_by.iter().filter_map(|name| object.value(name).as_str()).filter(|part| !part.is_empty());
        match parts.collect::<Vec<_>>().join("/") {
            name if name.is_empty() => self.name.clone(),
            name => format!("{} {name:?}", self.name),
        }
    }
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

#[derive(Clone)]
pub struct Signature {
    pub name: &'static str,
    pub description: &'static str,
    /// Name, type and description.
    pub parameters: Vec<(&'static str, Type, &'static str)>,
    pub returns: Type,
}

/// A pure function. Core calls it without configuring the provider, and never with a null or unknown argument.
pub trait Function: Send + Sync {
    fn signature(&self) -> Signature;

    fn call(&self, arguments: &[Value]) -> std::result::Result<Value, String>;
}
