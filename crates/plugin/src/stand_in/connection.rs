//! One connection from core: one provider block, and each call sent to the side that serves it.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::StreamExt;
use prost::Message;
use tokio::sync::OnceCell;
use tonic::Status;

use super::{StandIn, StandsIn};
use crate::instance::{Request, answer_encoded, not_configured, report};
use crate::serve::{Handler, Reply};
use crate::stock::{Stock, first_error};
use crate::upstream::Child;
use crate::{Instance, locked, proto};
use steadyiam_terraform::Mode;
use steadyiam_terraform::{Cause, Diagnostic, Result, Value};

pub(super) struct Connection<P: StandsIn> {
    pub(super) shared: Arc<StandIn<P>>,
    pub(super) native: Arc<Instance<P>>,
    block: OnceLock<Arc<ProviderBlock>>,
    /// Why stock serves every type here, if it does.
    pub(super) left_to_stock: OnceLock<Diagnostic>,
    /// The client that still checks plans where the block is left to stock.
    offline_client: OnceLock<Option<P::Client>>,
    /// The type and id of each object that stock has imported and not yet read.
    pub(super) just_imported: Mutex<BTreeSet<(String, Value)>>,
}

/// A provider block as core sent it. Stock gets it only when a call first needs stock.
pub(super) struct ProviderBlock {
    config: Value,
    /// The request that carried it.
    request: Bytes,
    /// The result of [`StandsIn::check_stock`], which runs once.
    checked: OnceCell<Result<()>>,
}

impl ProviderBlock {
    pub(super) async fn unchecked_stock<P: StandsIn>(&self, shared: &StandIn<P>) -> Result<Stock> {
        let upstream = shared.upstream.clone();
        let (child, diagnostics) = upstream.children.configured(&self.config, &self.request).await?;
        first_error(diagnostics)?;
        Ok(Stock { child, upstream })
    }

    pub(super) async fn stock<P: StandsIn>(&self, shared: &StandIn<P>, native: &Instance<P>) -> Result<Stock> {
        let stock = self.unchecked_stock(shared).await?;
        if let Some(client) = native.configured() {
            self.checked.get_or_init(|| shared.registry.provider.check_stock(client, &stock)).await.clone()?;
        }
        Ok(stock)
    }
}

/// The start of every request that concerns one type or function.
#[derive(Clone, PartialEq, Message)]
struct Named {
    #[prost(string, tag = "1")]
    name: String,
}

type CallResult = std::result::Result<Reply, Status>;

fn parse<Q: Message + Default>(body: &Bytes) -> std::result::Result<Q, Status> {
    Q::decode(body.clone()).map_err(|error| Status::invalid_argument(error.to_string()))
}

impl<P: StandsIn> Connection<P> {
    pub(super) fn new(shared: Arc<StandIn<P>>) -> Self {
        let native = Arc::new(Instance::sharing(shared.registry.clone()));
        let (block, left_to_stock, offline_client, just_imported) = Default::default();
        Self { shared, native, block, left_to_stock, offline_client, just_imported }
    }

    /// Stock with this connection's provider block. It never borrows another's.
    pub(super) async fn stock(&self) -> Result<Stock> {
        self.block.get().ok_or_else(not_configured)?.stock(&self.shared, &self.native).await
    }

    /// A copy of stock, configured if possible, for the calls that core also makes before it configures a provider.
    async fn any_child(&self) -> Result<Arc<Child>> {
        if self.block.get().is_some() {
            Ok(self.stock().await?.child)
        } else {
            self.shared.upstream.children.unconfigured().await
        }
    }

    async fn configure(&self, request: proto::ConfigureRequest, body: Bytes) -> Result<Bytes> {
        let config = proto::decode(request.config.as_ref())?;
        let children = &self.shared.upstream.children;
        children.retire_if_stale(&config);
        let mut diagnostics = match self.shared.routes.unknown_setting(&config) {
            Some(name) => vec![
                Diagnostic::error(format!("Cannot honour {name}"), "steadyiam does not know this setting.")
                    .because(Cause::Unsupported),
            ],
            None => self.native.set_up(&request).await?,
        };
        if let Some(reason) = diagnostics.pop_if(|last| last.cause == Cause::Unsupported) {
            diagnostics = self.hand_over(reason, &config, &body).await?;
        } else if self.native.configured().is_some() {
            self.shared.hand_overs.note_served(&config);
        }
        if !diagnostics.iter().any(|diagnostic| diagnostic.is_error) {
            let block = Arc::new(ProviderBlock { config, request: body, checked: OnceCell::new() });
            let _ = self.block.set(block.clone());
            let configured = self.left_to_stock.get().cloned().map_or(Ok(self.native.clone()), Err);
            locked(&self.shared.configured).push((configured, block));
        }
        Ok(proto::DiagnosticsResponse { diagnostics: report(diagnostics) }.encode_to_vec().into())
    }

    /// Leaves the whole block to stock, and gives what to tell the user. If stock cannot use the block either, that is
    /// both sides' errors.
    async fn hand_over(&self, reason: Diagnostic, config: &Value, request: &Bytes) -> Result<Vec<Diagnostic>> {
        let StandIn { hand_overs, upstream, registry, .. } = &*self.shared;
        if let Some(refusal) = hand_overs.refusal(config, &reason, &upstream.name) {
            return Err(refusal);
        }
        let (_, theirs) = upstream.children.configured(config, request).await?;
        let failed = theirs.iter().any(proto::Diagnostic::is_error);
        let ours = if failed { Some(reason.clone()) } else { hand_overs.announcement(&reason, &upstream.name) };
        self.offline_client.get_or_init(|| registry.provider.offline_client(&reason));
        self.left_to_stock.get_or_init(|| reason);
        Ok(ours.into_iter().chain(theirs.into_iter().map(Diagnostic::from)).collect())
    }

    /// The client for the hooks of a plan.
    pub(super) fn plan_client(&self) -> Option<&P::Client> {
        self.native.configured().or_else(|| self.offline_client.get()?.as_ref())
    }

    fn serves(&self, mode: Mode, type_name: &str) -> bool {
        self.left_to_stock.get().is_none() && self.shared.why_passed(mode, type_name).is_none()
    }

    /// Passes a call on as it is. If stock cannot answer, the reply is the one that `Q` gives for a failure.
    async fn forward<Q: Request>(&self, method: &str, body: Bytes) -> CallResult {
        answer_encoded::<Q, _>(body.clone(), async |_| self.any_child().await?.call(method, body).await).await
    }

    async fn about_resource(&self, method: &str, type_name: &str, body: Bytes) -> CallResult {
        if self.serves(Mode::Resource, type_name) {
            return self.native.call(method, body).await;
        }
        if let Some(reason) = self.left_to_stock.get().filter(|_| self.shared.routes.beyond_stock.contains(type_name)) {
            return Err(Status::failed_precondition(format!(
                "only steadyiam can serve this use of {type_name}, but: {reason}"
            )));
        }
        let raw = body.clone();
        match method {
            "ReadResource" => answer_encoded(body, |request| self.read_by_stock(request, raw)).await,
            "PlanResourceChange" => answer_encoded(body, |request| self.plan_by_stock(request, raw)).await,
            "ApplyResourceChange" => answer_encoded(body, |request| self.apply_by_stock(request, raw)).await,
            "ImportResourceState" => answer_encoded(body, |_: proto::ImportRequest| self.import_by_stock(raw)).await,
            "MoveResourceState" => self.forward::<proto::MoveRequest>(method, body).await,
            "ValidateResourceTypeConfig" => {
                let config = proto::decode_object(parse::<proto::ValidateRequest>(&body)?.config.as_ref());
                if let Some(client) = self.plan_client() {
                    self.shared.registry.provider.on_validate(
                        client,
                        type_name,
                        &config.ok().flatten().unwrap_or_default(),
                    );
                }
                self.forward::<proto::ValidateRequest>(method, body).await
            }
            _ => self.forward::<proto::UpgradeRequest>(method, body).await,
        }
    }

    /// Passes on any other call, with its stream of replies: ephemeral resources, lists, actions, and whatever the
    /// protocol gains next.
    async fn stream(&self, method: &str, body: Bytes) -> CallResult {
        let child = if method.starts_with("Validate") || method.starts_with("Get") {
            self.any_child().await
        } else {
            self.stock().await.map(|stock| stock.child)
        };
        let child = child.map_err(|error| Status::unknown(error.to_string()))?;
        let replies = child.stream(method, body).await?;
        // The child must live for as long as its stream does.
        Ok(Reply::Stream(replies.inspect(move |_| _ = &child).boxed()))
    }
}

#[async_trait]
impl<P: StandsIn> Handler for Connection<P> {
    async fn call(&self, method: &str, body: Bytes) -> CallResult {
        let StandIn { routes, registry, upstream, used, .. } = &*self.shared;
        used.fetch_or(!method.starts_with("Get"), Ordering::Relaxed);
        let name = || parse::<Named>(&body).map(|named| named.name);
        match method {
            "GetSchema" => Ok(Reply::One(routes.schemas.clone())),
            "GetResourceIdentitySchemas" => Ok(Reply::One(routes.identities.clone())),
            "GetFunctions" => Ok(Reply::One(routes.functions.clone())),
            "GetMetadata" => Err(Status::unimplemented(method)),
            "PrepareProviderConfig" => {
                let config =
                    proto::decode(parse::<proto::PrepareConfigRequest>(&body)?.config.as_ref()).unwrap_or_default();
                match routes.unknown_setting(&config) {
                    Some(_) => self.forward::<proto::PrepareConfigRequest>(method, body).await,
                    None => self.native.call(method, body).await,
                }
            }
            "Configure" => answer_encoded(body.clone(), |request| self.configure(request, body)).await,
            "Stop" => {
                let reply = self.native.call(method, body).await;
                upstream.children.stop().await;
                reply
            }
            "ValidateResourceTypeConfig"
            | "UpgradeResourceState"
            | "UpgradeResourceIdentity"
            | "ImportResourceState"
            | "ReadResource"
            | "PlanResourceChange"
            | "ApplyResourceChange" => self.about_resource(method, &name()?, body).await,
            "MoveResourceState" => match parse::<proto::MoveRequest>(&body)? {
                same if same.source_type_name == same.target_type_name => {
                    self.about_resource(method, &same.target_type_name, body).await
                }
                _ => self.forward::<proto::MoveRequest>(method, body).await,
            },
            "GenerateResourceConfig" if self.serves(Mode::Resource, &name()?) => self.native.call(method, body).await,
            "ValidateDataSourceConfig" | "ReadDataSource" if self.serves(Mode::Data, &name()?) => {
                self.native.call(method, body).await
            }
            "ValidateDataSourceConfig" => self.forward::<proto::ValidateRequest>(method, body).await,
            "ReadDataSource" => {
                let read = async |_: proto::ReadDataRequest| self.stock().await?.child.call(method, body.clone()).await;
                answer_encoded(body.clone(), read).await
            }
            "CallFunction" if registry.function(&name()?).is_ok() => self.native.call(method, body).await,
            "CallFunction" => self.forward::<proto::CallRequest>(method, body).await,
            _ => self.stream(method, body).await,
        }
    }
}
