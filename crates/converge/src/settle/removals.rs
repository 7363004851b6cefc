//! What the last applies removed or put back, so that a refresh can doubt an answer from before that.
//!
//! A destroyed resource has no private data left to say so. Like a [`super::Written`] note, this only ever delays an answer.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use steadyiam_catalog::{Grant, ObjectId};

use super::written::{LONGEST_WINDOW, left, now};
use crate::digest;

/// For the digest of each grant and object, when it was removed, in Unix milliseconds.
#[derive(Default, Serialize, Deserialize)]
pub struct Removals(BTreeMap<String, i64>);

impl Removals {
    /// A file that cannot be read counts as empty.
    pub fn load(path: &Path) -> Self {
        let mut all: Self = fs::read(path).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
        all.0.retain(|_, at| !left(*at, LONGEST_WINDOW).is_zero());
        all
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn save(&self, path: &Path) -> io::Result<()> {
        if self.0.is_empty() && !path.exists() {
            return Ok(());
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, serde_json::to_vec(self)?)
    }

    pub(crate) fn removed(&mut self, grant: &Grant) {
        self.0.insert(digest(&grant.stable_key()), now());
        self.0.remove(&Self::put_back_key(grant));
    }

    pub(crate) fn deleted(&mut self, object: &ObjectId) {
        self.0.insert(digest(&object.stable_key()), now());
    }

    fn keys(grant: &Grant) -> impl Iterator<Item = String> {
        grant.objects().map(|object| object.stable_key()).chain([grant.stable_key()]).map(|key| digest(&key))
    }

    pub(crate) fn added(&mut self, grant: &Grant) {
        if !self.0.is_empty() {
            Self::keys(grant).for_each(|key| _ = self.0.remove(&key));
        }
    }

    /// Notes that `grant` was put back, which its own resource's private data does not show.
    pub(crate) fn put_back(&mut self, grant: &Grant) {
        self.added(grant);
        self.0.insert(Self::put_back_key(grant), now());
    }

    fn put_back_key(grant: &Grant) -> String {
        digest(&format!("put back {}", grant.stable_key()))
    }

    pub(crate) fn was_removed_within(&self, grant: &Grant, window: Duration) -> bool {
        self.0.get(&digest(&grant.stable_key())).is_some_and(|at| !left(*at, window).is_zero())
    }

    /// For how much longer a listing that lacks `grant` may be stale.
    pub(crate) fn doubt_absence(&self, grant: &Grant, window: Duration) -> Duration {
        self.0.get(&Self::put_back_key(grant)).map(|at| left(*at, window)).unwrap_or_default()
    }

    /// For how much longer a listing that shows `grant` may be stale.
    pub(crate) fn doubt(&self, grant: &Grant, window: Duration) -> Duration {
        Self::keys(grant).filter_map(|key| self.0.get(&key)).map(|at| left(*at, window)).max().unwrap_or_default()
    }
}
