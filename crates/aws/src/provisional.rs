//! Refreshing through a provider block whose credentials are known only after apply.
//!
//! Stock reads with whatever credentials are left, and in another account finds everything gone. We read with them only
//! once the state shows that they lead to its account.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use steadyiam_catalog::type_names::is_iam;
use steadyiam_converge::inventory::account_of_stored;
use steadyiam_terraform::Refresh;

use crate::fields::REGISTRY_ID;
use crate::iam::Session;

#[derive(Clone)]
pub(crate) struct Provisional {
    /// Opened by the first refresh.
    session: Shared<BoxFuture<'static, Option<Session>>>,
    /// Some resource's account has matched the session's. That vouches for those that do not show theirs, such as an
    /// inline policy.
    has_matched: Arc<AtomicBool>,
}

impl Provisional {
    pub(crate) fn new(session: impl Future<Output = Option<Session>> + Send + 'static) -> Self {
        Self { session: session.boxed().shared(), has_matched: Arc::default() }
    }

    pub(crate) async fn session_for(&self, refresh: &Refresh) -> Option<Session> {
        let stored = account_of_stored(&refresh.prior, &refresh.private);
        // A resource policy that wrongly reads as gone is only written again, and the plan warns of what that
        // overwrites.
        if !is_iam(&refresh.type_name) {
            let stored = refresh.prior.given(REGISTRY_ID);
            return self.session.clone().await.filter(|session| stored.is_none() || session.account == stored);
        }
        if stored.is_none() && !self.has_matched.load(Ordering::Relaxed) {
            return None;
        }
        let session = self.session.clone().await.filter(|session| stored.is_none() || session.account == stored)?;
        self.has_matched.store(true, Ordering::Relaxed);
        Some(session)
    }
}
