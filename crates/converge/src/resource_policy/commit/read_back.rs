//! Telling a write that has landed from one that reads do not show yet, and from one that another writer has undone.

use steadyiam_catalog::Members;
use steadyiam_plugin::locked;
use steadyiam_terraform::Result;
use tokio::time::Instant;

use super::{Commit, by_sid};
use crate::StoredPolicy;
use crate::resource_policy::reading::Streak;

/// How many reads must show our edits. One would miss a writer who read just before we wrote.
const SIGHTINGS: usize = 2;

pub(super) enum ReadBack {
    InPlace(StoredPolicy),
    /// Another writer's policy, which lacks some of our edits.
    Undone(Option<String>),
}

impl Commit<'_> {
    /// Whether `text` has every edit of the run. A statement that the service has rewritten is neither as sent nor as it was.
    fn has_edits(&self, text: Option<&str>, base: &Members) -> bool {
        let (store, present, default) = (self.reader.store, by_sid(text), by_sid(self.default.as_deref()));
        let is_like = |all: &Members, sid: &String| {
            all.get(sid).zip(present.get(sid)).is_some_and(|(one, other)| store.is_same(one, other))
        };
        let may_be_as_it_was = |sid: &String| {
            !self.own.puts.contains_key(sid)
                || self.requests.iter().any(|one| one.is_rewritten_again && one.edit.puts.contains_key(sid))
        };
        let is_put = |sid: &String| {
            present.contains_key(sid) && (is_like(&self.all.puts, sid) || !is_like(base, sid) || may_be_as_it_was(sid))
        };
        let is_removed = |sid: &String| !present.contains_key(sid) || is_like(&default, sid);
        self.all.puts.keys().all(is_put) && self.all.removals.iter().all(is_removed)
    }

    pub(super) async fn read_back(&self) -> Result<ReadBack> {
        let (reader, started, mut sightings) = (self.reader, Instant::now(), 0);
        let mut streak = Streak::default();
        let (base, replaced, was_conditional) = {
            let progress = locked(&self.progress);
            (progress.base.clone().flatten(), progress.replaced.clone(), progress.was_conditional)
        };
        let had = by_sid(base.as_deref());
        loop {
            let found = reader.store.read().await?;
            let version = found.as_ref().map(|stored| reader.version(stored.text.as_deref()));
            let found = found.unwrap_or_default();
            let is_old = version.as_ref().is_none_or(|one| replaced.contains(one) || !reader.doubt(one).is_zero());
            // A conditional write does not wait for steady reads first, so a read after it can be from any earlier
            // time.
            let is_fleeting =
                was_conditional && streak.extend(version.as_deref().unwrap_or_default()) < reader.steady_for();
            let is_unchanged = version == Some(reader.version(base.as_deref()));
            if self.has_edits(found.text.as_deref(), &had) && (!is_old || is_unchanged || self.own.puts.is_empty()) {
                sightings += 1;
                if sightings == SIGHTINGS {
                    return Ok(ReadBack::InPlace(found));
                }
            } else if !(is_old || is_fleeting) || !reader.store.lags() {
                return Ok(ReadBack::Undone(found.text));
            } else if started.elapsed() > reader.window() + reader.steady_for() {
                let waited = started.elapsed().as_secs();
                return Err(
                    self.not_in_place(&format!("The service took it, but reads still lack it after {waited} s."))
                );
            }
            reader.pause().await?;
        }
    }
}
