//! Where IAM's reads come from: the service, an identical read's answer, or the snapshot.
//!
//! A read is direct unless its client comes from [`Iam::refreshing`] or [`Iam::looking_up`], and nothing has been written yet.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use steadyiam_terraform::{Diagnostic, Result};
use tokio::sync::OnceCell;

use super::Iam;
use super::snapshot::{AccountSize, Snapshot};

pub const SNAPSHOT_VARIABLE: &str = "STEADYIAM_SNAPSHOT";
/// Below this many resources, even asking for the account's size is not worth a call.
const SMALLEST_STACK: usize = 30;
/// A page of a hundred objects takes about as long as the single reads for ten resources.
const OBJECTS_PER_RESOURCE: usize = 10;

/// Where one [`Iam`]'s reads may come from.
#[derive(Clone)]
pub(super) enum Source {
    Direct,
    Cache,
    Snapshot { was_used: Arc<AtomicBool> },
}

/// What one connection knows of the whole account. Core makes a new one for the apply.
#[derive(Default)]
pub(crate) struct Snapshots {
    snapshot_is_off: bool,
    refreshes: AtomicUsize,
    account_size: OnceCell<Option<AccountSize>>,
    snapshot: OnceCell<Option<Snapshot>>,
    /// The first page of the account's details has come.
    pub(super) is_snapshot_under_way: AtomicBool,
}

impl Snapshots {
    /// `setting` is the value of [`SNAPSHOT_VARIABLE`].
    pub(crate) fn new(setting: Option<&str>) -> Result<Self> {
        if let Some(text) = setting.filter(|text| !["on", "off"].contains(text)) {
            let detail = format!("{text:?} is neither on nor off. Correct it, or unset it.");
            return Err(Diagnostic::error(format!("Invalid {SNAPSHOT_VARIABLE}"), detail));
        }
        Ok(Self { snapshot_is_off: setting == Some("off"), ..Self::default() })
    }
}

impl Iam {
    fn reading_from(&self, source: Source) -> Self {
        Self { calls: self.calls.sharing_reads(!matches!(source, Source::Direct)), source, ..self.clone() }
    }

    pub(crate) fn directly(&self) -> Self {
        self.reading_from(Source::Direct)
    }

    /// Reads one resource. What comes from the snapshot stands only if it `is_expected`; otherwise it is read again.
    pub(crate) async fn refreshing<T, F: Future<Output = T>>(
        &self,
        (type_name, id): (&str, &str),
        read: impl Fn(Self) -> F,
        is_expected: impl Fn(&T) -> bool,
    ) -> T {
        // Without the state, the refreshes so far are what is known of the stack's size.
        let so_far = self.snapshots.refreshes.fetch_add(1, Ordering::Relaxed) + 1;
        if self.takes_snapshot(so_far.max(self.calls.hints().size_around(type_name, id))).await {
            let was_used = Arc::new(AtomicBool::new(false));
            let found = read(self.reading_from(Source::Snapshot { was_used: was_used.clone() })).await;
            if !was_used.load(Ordering::Relaxed) || is_expected(&found) {
                return found;
            }
        }
        read(self.reading_from(Source::Cache)).await
    }

    /// The client for a data source. It shares reads only in a plan, since in an apply another provider may have
    /// written. Unless the command is known to only plan, a refresh is the sign of one.
    pub(crate) fn looking_up(&self) -> Self {
        let is_planning = self.calls.hints().is_only_planning() || self.snapshots.refreshes.load(Ordering::Relaxed) > 0;
        self.reading_from(if is_planning { Source::Cache } else { Source::Direct })
    }

    /// Takes the snapshot if a stack of this size gains by it, and gives whether there is one. After any failure, such
    /// as a missing permission, single reads are used.
    async fn takes_snapshot(&self, stack_size: usize) -> bool {
        let (Snapshots { snapshot_is_off, account_size, snapshot, .. }, hints) = (&*self.snapshots, self.calls.hints());
        if *snapshot_is_off || stack_size < SMALLEST_STACK || !hints.may_cache() {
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
    pub(super) fn in_snapshot<T>(&self, pick: impl FnOnce(&Snapshot) -> Option<T>) -> Option<T> {
        let Source::Snapshot { was_used } = &self.source else { return None };
        let found = pick(self.snapshots.snapshot.get()?.as_ref().filter(|_| self.calls.hints().may_cache())?)?;
        was_used.store(true, Ordering::Relaxed);
        Some(found)
    }
}
