//! Turns errors and panics into diagnostics.

use std::panic::AssertUnwindSafe;

use bytes::Bytes;
use futures_util::{FutureExt, TryFutureExt};
use prost::Message;
use tonic::Status;

use crate::proto;
use crate::serve::Reply;
use steadyiam_terraform::{Diagnostic, Result};

/// A request, and the response that reports its failure while leaving state as it was.
pub(crate) trait Request: Message + Default {
    type Response: Message;

    fn failed(self, error: Diagnostic) -> Self::Response;
}

pub(super) async fn answer<Q: Request, F: Future<Output = Result<Q::Response>>>(
    body: Bytes,
    handle: impl FnOnce(Q) -> F,
) -> std::result::Result<Reply, Status> {
    answer_encoded(body, |request| handle(request).map_ok(|response| response.encode_to_vec().into())).await
}

pub(crate) async fn answer_encoded<Q: Request, F: Future<Output = Result<Bytes>>>(
    body: Bytes,
    handle: impl FnOnce(Q) -> F,
) -> std::result::Result<Reply, Status> {
    let request = || Q::decode(body.clone()).map_err(|error| Status::invalid_argument(error.to_string()));
    Ok(Reply::One(match catching_panics(handle(request()?)).await {
        Ok(response) => response,
        Err(error) => request()?.failed(error).encode_to_vec().into(),
    }))
}

pub(super) async fn catching_panics<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        // A formatted message could hold a secret, so only a literal one is shown.
        let cause = panic.downcast_ref::<&str>().map(|literal| format!(" ({literal})")).unwrap_or_default();
        Err(Diagnostic::error(
            "The provider hit a bug",
            format!("It panicked{cause}. The state keeps all that was done up to then. Please report this, with the output of a run with TF_LOG=error."),
        ))
    })
}

macro_rules! fails_with_diagnostics {
    ($($request:ident => $response:ident),*) => {$(
        impl Request for proto::$request {
            type Response = proto::$response;

            fn failed(self, error: Diagnostic) -> Self::Response {
                let mut response = Self::Response::default();
                response.diagnostics.push(error.into());
                response
            }
        }
    )*};
}

fails_with_diagnostics!(
    PrepareConfigRequest => PrepareConfigResponse,
    ConfigureRequest => DiagnosticsResponse,
    ValidateRequest => DiagnosticsResponse,
    UpgradeRequest => UpgradeStateResponse,
    PlanRequest => PlanResponse,
    ImportRequest => ImportResponse,
    MoveRequest => MoveResponse,
    ReadDataRequest => ReadDataResponse
);

impl Request for proto::ReadRequest {
    type Response = proto::ReadResponse;

    fn failed(self, error: Diagnostic) -> Self::Response {
        let Self { state, private, identity, .. } = self;
        Self::Response { state, private, identity, diagnostics: vec![error.into()], deferred: None }
    }
}

impl Request for proto::ApplyRequest {
    type Response = proto::ApplyResponse;

    fn failed(self, error: Diagnostic) -> Self::Response {
        let Self { prior, private, identity, .. } = self;
        Self::Response { state: prior, private, identity, diagnostics: vec![error.into()], legacy_type_system: true }
    }
}

impl Request for proto::CallRequest {
    type Response = proto::CallResponse;

    fn failed(self, error: Diagnostic) -> Self::Response {
        Self::Response { result: None, error: Some(proto::FunctionError { text: error.to_string() }) }
    }
}
