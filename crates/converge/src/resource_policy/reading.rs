//! Telling which answer to believe, where reads can be stale.

use std::collections::BTreeSet;
use std::time::Duration;

use steadyiam_catalog::{Grant, ObjectId};
use steadyiam_terraform::{Diagnostic, Result};
use tokio::time::Instant;

use crate::settle::Superseded;
use crate::{PolicyStore, StoredPolicy, digest};

/// For how long reads must agree before an answer is believed that none of our writes accounts for.
const STEADY_FOR: Duration = Duration::from_secs(5);
const BETWEEN_READS: Duration = Duration::from_millis(400);

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) object: &'a ObjectId,
    pub(super) store: &'a dyn PolicyStore,
    pub(super) superseded: &'a Superseded,
}

/// Since when the answers have been the same.
#[derive(Default)]
pub(super) struct Streak(Option<(String, Instant)>);

impl Streak {
    pub(super) fn extend(&mut self, version: &str) -> Duration {
        self.0.take_if(|(last, _)| last != version);
        self.0.get_or_insert_with(|| (version.to_owned(), Instant::now())).1.elapsed()
    }
}

impl Reader<'_> {
    pub(super) fn policy(&self) -> Grant {
        self.object.document()
    }

    /// Identifies one version of this object's policy, whatever its spelling.
    pub(super) fn version(&self, text: Option<&str>) -> String {
        digest(&format!("{}{}", self.object.stable_key(), text.map(|text| self.store.digest(text)).unwrap_or_default()))
    }

    /// For how long after a write a read can be from before it.
    pub(super) fn window(&self) -> Duration {
        if self.store.lags() { self.store.settle().window() } else { Duration::ZERO }
    }

    /// For how long reads must agree: [`STEADY_FOR`], or a sixth of a long window, and never more than the window.
    pub(super) fn steady_for(&self) -> Duration {
        self.window().min(STEADY_FOR).max(self.window() / 6)
    }

    pub(super) fn doubt(&self, version: &str) -> Duration {
        self.superseded.doubt(version, self.window())
    }

    pub(super) fn supersede(&self, replaced: impl IntoIterator<Item = String>, text: Option<&str>) {
        if self.store.lags() {
            self.superseded.note(replaced, &self.version(text));
        }
    }

    /// Sleeps between two reads, with jitter so that two writers do not stay in step. Fails on an interrupt.
    pub(super) async fn pause(&self) -> Result<()> {
        let is_over = self.store.settle().sleep(BETWEEN_READS.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        let detail = "The run was interrupted. Run it again to finish.";
        is_over.then_some(()).ok_or_else(|| Diagnostic::error(format!("Stopped waiting for {}", self.policy()), detail))
    }

    /// Reads until the answer is safe to build a write on. A version in `believed` counts at once, unless a newer one
    /// has shown. `None` if the object is gone; with `must_exist`, that is believed only after the whole window.
    pub(super) async fn steady(&self, believed: &BTreeSet<String>, must_exist: bool) -> Result<Option<StoredPolicy>> {
        let (started, mut streak, mut has_news) = (Instant::now(), Streak::default(), false);
        loop {
            let found = self.store.read().await?;
            let version = found.as_ref().map(|stored| self.version(stored.text.as_deref())).unwrap_or_default();
            let is_believed = believed.contains(&version);
            // The service itself refuses a write that is built on an old revision.
            if found.as_ref().is_some_and(|stored| stored.revision.is_some()) || (is_believed && !has_news) {
                return Ok(found);
            }
            let is_awaited = found.is_none() && must_exist && started.elapsed() < self.window();
            let is_doubted = is_awaited || (!is_believed && !self.doubt(&version).is_zero());
            if streak.extend(&version) >= self.steady_for() && !is_doubted {
                return Ok(found);
            }
            has_news |= !is_believed && !is_doubted;
            if started.elapsed() > (self.window() + self.steady_for()) * 2 {
                let detail = "Somebody else keeps changing it, so nothing more was written. Run it again when they have finished.";
                return Err(Diagnostic::error(format!("Cannot get a steady read of {}", self.policy()), detail));
            }
            self.pause().await?;
        }
    }
}
