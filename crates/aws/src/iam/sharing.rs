//! Reads that cost no call of their own: an identical one's answer, or the snapshot's.
//!
//! A read is direct unless it runs inside [`Iam::refreshing`] or [`Iam::looking_up`], and nothing has been written yet.

use std::any::Any;
use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use steadyiam_plugin::locked;
use steadyiam_terraform::{Diagnostic, Result};
use tokio::sync::OnceCell;

use super::snapshot::{AccountSize, Snapshot};
use super::{Answer, Iam, Outlook};

pub const SNAPSHOT_VARIABLE: &str = "STEADYIAM_SNAPSHOT";
/// Below this many resources, even asking for the account's size is not worth a call.
const SMALLEST_STACK: usize = 30;
/// A page of a hundred objects takes about as long as the single reads for ten resources.
const OBJECTS_PER_RESOURCE: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Direct,
    Shared,
    Snapshot { was_used: bool },
}

tokio::task_local! {
    static SOURCE: Cell<Source>;
}

type Reply = Arc<OnceCell<Box<dyn Any + Send + Sync>>>;

/// What one connection has read. Core makes a new one for the apply.
#[derive(Default)]
pub(crate) struct Sharing {
    outlook: Outlook,
    snapshot_is_off: bool,
    refreshes: AtomicUsize,
    replies: Mutex<HashMap<String, Reply>>,
    account_size: OnceCell<Option<AccountSize>>,
    snapshot: OnceCell<Option<Snapshot>>,
}

impl Sharing {
    /// `setting` is the value of [`SNAPSHOT_VARIABLE`].
    pub(crate) fn new(outlook: Outlook, setting: Option<&str>) -> Result<Self> {
        if let Some(text) = setting.filter(|text| !["on", "off"].contains(text)) {
            let detail = format!("{text:?} is neither on nor off. Correct it, or unset it.");
            return Err(Diagnostic::error(format!("Invalid {SNAPSHOT_VARIABLE}"), detail));
        }
        Ok(Self { outlook, snapshot_is_off: setting == Some("off"), ..Self::default() })
    }

    fn source(&self) -> Source {
        SOURCE.try_with(Cell::get).ok().filter(|_| self.outlook.may_share()).unwrap_or(Source::Direct)
    }

    /// A failure is not shared, so "not found" is always a direct answer.
    pub(super) async fn read<T: Clone + Send + Sync + 'static>(
        &self,
        request: &(dyn Fn() -> String + Sync),
        send: impl Future<Output = Answer<T>>,
    ) -> Answer<T> {
        if self.source() == Source::Direct {
            return send.await;
        }
        let reply = locked(&self.replies).entry(request()).or_default().clone();
        let reply = reply.get_or_try_init(async || send.await.map(|reply| Box::new(reply) as _)).await?;
        Ok(reply.downcast_ref::<T>().expect("one request has one type of reply").clone())
    }
}

/// With no sharing, whatever it is called from.
pub(super) async fn directly<T>(read: impl Future<Output = T>) -> T {
    SOURCE.scope(Cell::new(Source::Direct), read).await
}

impl Iam {
    pub(crate) fn end_sharing(&self) {
        self.sharing.outlook.end_sharing();
    }

    /// One of them was stale, and nobody else may be given it.
    pub(crate) fn forget_replies(&self) {
        locked(&self.sharing.replies).clear();
    }

    /// Reads one resource. What comes from the snapshot stands only if it `is_expected`; otherwise it is read again.
    pub(crate) async fn refreshing<T, F: Future<Output = T>>(
        &self,
        (type_name, id): (&str, &str),
        read: impl Fn() -> F,
        is_expected: impl Fn(&T) -> bool,
    ) -> T {
        // Without the state, the refreshes so far are what is known of the stack's size.
        let so_far = self.sharing.refreshes.fetch_add(1, Ordering::Relaxed) + 1;
        if self.takes_snapshot(so_far.max(self.sharing.outlook.size_around(type_name, id))).await {
            let noting = async { (read().await, SOURCE.with(Cell::get)) };
            let (found, source) = SOURCE.scope(Cell::new(Source::Snapshot { was_used: false }), noting).await;
            if source == (Source::Snapshot { was_used: false }) || is_expected(&found) {
                return found;
            }
        }
        SOURCE.scope(Cell::new(Source::Shared), read()).await
    }

    /// Reads a data source. In an apply another provider may have written, and only a refresh shows that this is none.
    pub(crate) async fn looking_up<T>(&self, read: impl Future<Output = T>) -> T {
        let is_planning = self.sharing.outlook.is_only_planning() || self.sharing.refreshes.load(Ordering::Relaxed) > 0;
        SOURCE.scope(Cell::new(if is_planning { Source::Shared } else { Source::Direct }), read).await
    }

    /// Any failure, such as a missing permission, leaves the single reads.
    async fn takes_snapshot(&self, stack_size: usize) -> bool {
        let Sharing { outlook, snapshot_is_off, account_size, snapshot, .. } = &self.sharing;
        if *snapshot_is_off || stack_size < SMALLEST_STACK || !outlook.may_share() {
            return false;
        }
        let give_up =
            |error: &_| tracing::info!("reading without a snapshot: {}", Diagnostic::from(Clone::clone(error)));
        let size = account_size.get_or_init(async || self.account_size().await.inspect_err(give_up).ok()).await;
        let Some(size) = size.filter(|size| size.objects() <= stack_size * OBJECTS_PER_RESOURCE) else { return false };
        snapshot
            .get_or_init(async || Box::pin(self.take_snapshot(size)).await.inspect_err(give_up).ok())
            .await
            .is_some()
    }

    /// What `pick` finds in the snapshot, if this read may use it.
    pub(super) fn recall<T>(&self, pick: impl FnOnce(&Snapshot) -> Option<T>) -> Option<T> {
        let may_use = matches!(self.sharing.source(), Source::Snapshot { .. });
        let found = pick(self.sharing.snapshot.get()?.as_ref().filter(|_| may_use)?)?;
        SOURCE.with(|source| source.set(Source::Snapshot { was_used: true }));
        Some(found)
    }
}
