//! Turns errors and panics into diagnostics.

use std::panic::AssertUnwindSafe;

use bytes::Bytes;
use futures_util::FutureExt;
use prost::Message;
use tonic::Status;

use crate::{Diagnostic, Result, proto};

/// A request, and the response that reports its failure while leaving state as it was.
pub(crate) trait Request: Message + Default + Clone {
    type Response: Message;

    fn failed(self, error: Diagnostic) -> Self::Response;
}

pub(crate) async fn answer<Q: Request, F: Future<Output = Result<Q::Response>>>(
    body: Bytes,
    handle: impl FnOnce(Q) -> F,
) -> std::result::Result<Vec<u8>, Status> {
    let request = Q::decode(body).map_err(|error| Status::invalid_argument(error.to_string()))?;
    let response = catching_panics(handle(request.clone())).await;
    Ok(response.unwrap_or_else(|error| request.failed(error)).encode_to_vec())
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
