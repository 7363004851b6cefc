//! Calls to any AWS service: errors, retries, lag and shared reads. A service supplies its requests and its retry rules.

mod accounts;
mod endpoint;
mod error;
mod read_cache;
mod refresh_hints;
mod request;
mod retry;
mod transport;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use steadyiam_converge::settle::{Failure, Pace, Recent, Settle, Wait};
use tokio::time::Instant;

pub(crate) use accounts::Accounts;
pub(crate) use endpoint::{Endpoints, Service};
pub(crate) use error::{ApiError, ApiResult, classify};
use read_cache::ReadCache;
pub use refresh_hints::RefreshHints;
pub(crate) use request::{Reply, Request};
pub(crate) use retry::{RetryRule, When};
pub(crate) use transport::Transport;

/// How one client's calls are made. A clone is the same client.
#[derive(Clone)]
pub(crate) struct Calls {
    pub(crate) settle: Arc<Settle>,
    /// What this run has just written to the account.
    pub(crate) recent: Recent,
    /// The ARNs that this run has just created, in any account.
    new_arns: Recent,
    cache: Arc<ReadCache>,
    shares_reads: bool,
    /// Until when the service may not know of the last write to the object. Until then, a removal that finds nothing is
    /// retried.
    settled_at: Option<Instant>,
}

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    /// As a permission names it, such as `iam`.
    pub(crate) service: &'static str,
    /// In the SDK's spelling, such as `get_role`.
    pub(crate) operation: &'static str,
    /// The object that the call is about: how messages show it, and its bare name.
    pub(crate) about: (&'a (dyn fmt::Display + Sync), &'a str),
    /// Names, ARNs or documents in the request, any of which may refer to something that was just created.
    pub(crate) names: &'a [&'a str],
    /// Gives the key for the read cache, which only an identical request has.
    pub(crate) request: &'a (dyn Fn() -> String + Sync),
}

pub(crate) type Attempt<'a, 'f, T> = dyn Fn() -> BoxFuture<'f, Result<T, Failure>> + Sync + 'a;

impl Calls {
    pub(crate) fn new(settle: Arc<Settle>, hints: RefreshHints) -> Self {
        let (recent, new_arns, cache) = (Recent::default(), Recent::default(), Arc::new(ReadCache::new(hints)));
        Self { settle, recent, new_arns, cache, shares_reads: false, settled_at: None }
    }

    /// A copy that keeps `pace`, for a service that throttles apart from the others.
    pub(crate) fn at_pace(&self, pace: Pace) -> Self {
        Self { settle: Arc::new(self.settle.at_pace(pace)), ..self.clone() }
    }

    /// A copy for removing from an object whose last write the service may not know of for another `time`.
    pub(crate) fn after_write(&self, time: Duration) -> Self {
        Self { settled_at: Some(Instant::now() + time), ..self.clone() }
    }

    /// Makes attempts until one succeeds or is final. For `landed`, see [`Settle::call_checking`].
    pub(crate) async fn send<'f, 'l, T: Clone + Send + Sync + 'static>(
        &self,
        call: Call<'_>,
        retry_rule: &(dyn Fn(&Failure) -> Option<Wait> + Sync),
        attempt: &Attempt<'_, 'f, T>,
        landed: &(dyn Fn() -> BoxFuture<'l, Option<T>> + Sync),
    ) -> ApiResult<T> {
        if !["get_", "list_", "describe_"].iter().any(|start| call.operation.starts_with(start)) {
            self.stop_caching();
        }
        let send = Box::pin(async {
            tracing::debug!("{} for {}", call.operation, call.about.0);
            let result = self.settle.call_checking(retry_rule, attempt, landed).await;
            result.map_err(|gave_up| ApiError::new(call, gave_up))
        });
        self.read_cached(call.request, send).await
    }
}
