//! Giving a read the answer that an identical one got. That happens only if the client asks for it, and nothing has been written yet.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use steadyiam_plugin::locked;
use tokio::sync::OnceCell;

use super::{ApiResult, Calls, RefreshHints};

type Reply = Arc<OnceCell<Box<dyn Any + Send + Sync>>>;

/// What one connection has read. Core makes a new one for the apply.
pub(super) struct ReadCache {
    hints: RefreshHints,
    replies: Mutex<HashMap<String, Reply>>,
}

impl ReadCache {
    pub(super) fn new(hints: RefreshHints) -> Self {
        Self { hints, replies: Mutex::default() }
    }
}

impl Calls {
    pub(crate) fn sharing_reads(&self, shares_reads: bool) -> Self {
        Self { shares_reads, ..self.clone() }
    }

    pub(crate) fn hints(&self) -> &RefreshHints {
        &self.cache.hints
    }

    /// A failure is not shared, so "not found" is always a direct answer.
    pub(super) async fn read_cached<T: Clone + Send + Sync + 'static>(
        &self,
        request: &(dyn Fn() -> String + Sync),
        send: impl Future<Output = ApiResult<T>>,
    ) -> ApiResult<T> {
        if !self.shares_reads || !self.cache.hints.may_cache() {
            return send.await;
        }
        let reply = locked(&self.cache.replies).entry(request()).or_default().clone();
        let reply = reply.get_or_try_init(async || send.await.map(|reply| Box::new(reply) as _)).await?;
        Ok(reply.downcast_ref::<T>().expect("one request has one type of reply").clone())
    }

    pub(crate) fn stop_caching(&self) {
        self.cache.hints.stop_caching();
    }

    /// Empties the cache, after one of its replies has turned out stale.
    pub(crate) fn forget_replies(&self) {
        locked(&self.cache.replies).clear();
    }
}
