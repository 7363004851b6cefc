//! One provider instance: a configuration, and the calls that core makes on it.

mod change;
mod guard;
mod queries;
mod redaction;
mod registry;
mod state;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use prost::Message;
use tonic::Status;

use crate::serve::{Handler, Reply};
use crate::{Provider, Stop, proto};
pub(crate) use guard::{Request, answer_encoded};
pub(crate) use registry::Registry;
use steadyiam_terraform::configuration::sensitivity::Sensitivity;
use steadyiam_terraform::{Block, Diagnostic, Object, Result, Value};

pub struct Instance<P: Provider> {
    registry: Arc<Registry<P>>,
    client: OnceLock<P::Client>,
    stop: Stop,
}

impl<P: Provider> Instance<P> {
    /// An instance that takes no value to be sensitive.
    pub fn new(provider: P) -> Self {
        Self::serving_core(provider, Sensitivity::default())
    }

    pub fn serving_core(provider: P, sensitivity: Sensitivity) -> Self {
        Self::sharing(Arc::new(Registry::new(provider, sensitivity)))
    }

    pub(crate) fn sharing(registry: Arc<Registry<P>>) -> Self {
        Self { registry, client: OnceLock::new(), stop: Stop::new() }
    }

    /// The client, once core has sent the provider block.
    pub fn configured(&self) -> Option<&P::Client> {
        self.client.get()
    }

    fn client(&self) -> Result<&P::Client> {
        self.configured().ok_or_else(not_configured)
    }

    pub(crate) fn realm(&self) -> Option<&str> {
        self.registry.provider.realm(self.client.get()?)
    }

    fn scope(&self) -> Option<&str> {
        self.registry.provider.scope(self.client.get()?)
    }

    /// Gives up when the user interrupts. Only for work that changes nothing.
    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let stopped =
            || Err(Diagnostic::error("Interrupted", "The run was stopped while reading. Nothing was changed."));
        self.stop.run_until_cancelled(work).await.unwrap_or_else(stopped)
    }

    async fn prepare(&self, request: proto::PrepareConfigRequest) -> Result<proto::PrepareConfigResponse> {
        let config = decode(&self.registry.schema, request.config.as_ref())?.unwrap_or_default();
        Ok(proto::PrepareConfigResponse {
            config: request.config,
            diagnostics: report(self.registry.schema.validate(&config)),
        })
    }

    async fn configure(&self, request: proto::ConfigureRequest) -> Result<proto::DiagnosticsResponse> {
        Ok(proto::DiagnosticsResponse { diagnostics: report(self.set_up(&request).await?) })
    }

    /// Configures the client. Gives the warnings, and last the error if there is one.
    pub(crate) async fn set_up(&self, request: &proto::ConfigureRequest) -> Result<Vec<Diagnostic>> {
        let config = decode(&self.registry.schema, request.config.as_ref())?.unwrap_or_default();
        let mut diagnostics = Vec::new();
        match self.unless_stopped(self.registry.provider.configure(&config, self.stop.clone(), &mut diagnostics)).await
        {
            Ok(client) => diagnostics.extend(self.client.set(client).err().map(|_| {
                Diagnostic::error(
                    "The provider was configured twice",
                    "Each configuration needs a connection of its own.",
                )
            })),
            Err(error) => diagnostics.push(error),
        }
        Ok(diagnostics)
    }
}

#[async_trait]
impl<P: Provider> Handler for Instance<P> {
    async fn call(&self, method: &str, body: Bytes) -> std::result::Result<Reply, Status> {
        use guard::answer;
        let one = |message: Vec<u8>| Ok(Reply::One(message.into()));
        tracing::debug!("{method}");
        match method {
            "GetSchema" => one(self.registry.schemas().encode_to_vec()),
            "GetResourceIdentitySchemas" => one(self.registry.identities().encode_to_vec()),
            "GetFunctions" => one(self.registry.functions().encode_to_vec()),
            "PrepareProviderConfig" => answer(body, |request| self.prepare(request)).await,
            "Configure" => answer(body, |request| self.configure(request)).await,
            "ValidateResourceTypeConfig" => answer(body, |request| self.validate_resource(request)).await,
            "ValidateDataSourceConfig" => answer(body, |request| self.validate_data_source(request)).await,
            "UpgradeResourceState" => answer(body, |request| self.upgrade_state(request)).await,
            "UpgradeResourceIdentity" => answer(body, |request| self.upgrade_identity(request)).await,
            "MoveResourceState" => answer(body, |request| self.move_state(request)).await,
            "ImportResourceState" => answer(body, |request| self.import(request)).await,
            "GenerateResourceConfig" => answer(body, |request| self.generate_config(request)).await,
            "ReadResource" => answer(body, |request| self.read(request)).await,
            "PlanResourceChange" => answer(body, |request| self.plan(request)).await,
            "ApplyResourceChange" => answer(body, |request| self.apply(request)).await,
            "ReadDataSource" => answer(body, |request| self.read_data_source(request)).await,
            "CallFunction" => answer(body, |request| self.call_function(request)).await,
            "Stop" => {
                self.stop.cancel();
                one(Vec::new())
            }
            _ => Err(Status::unimplemented(method)),
        }
    }
}

pub(crate) fn not_configured() -> Diagnostic {
    Diagnostic::error(
        "The provider is not configured",
        "The CLI asked for an object before it configured the provider. Nothing was changed. Run the command again.",
    )
}

fn decode(block: &Block, encoded: Option<&proto::DynamicValue>) -> Result<Option<Object>> {
    Ok(proto::decode_object(encoded)?.map(|object| block.conform(&object)))
}

fn encode(object: Option<Object>) -> Option<proto::DynamicValue> {
    Some(proto::encode(&object.map_or(Value::Null, Object::into_value)))
}

pub(crate) fn report(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<proto::Diagnostic> {
    diagnostics.into_iter().map(Into::into).collect()
}
