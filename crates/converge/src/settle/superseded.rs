//! The versions of policies that our writes have replaced, so that a later write is never built on a stale read of one.
//!
//! They are kept in a file, since the next write can come from another process. They only ever delay an answer.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use steadyiam_plugin::locked;

use super::written::{LONGEST_WINDOW, left, now};

/// For the digest of each version, when it was replaced, in Unix milliseconds.
type Times = BTreeMap<String, i64>;

#[derive(Default)]
pub(crate) struct Superseded {
    pub(crate) file: Option<PathBuf>,
    /// The times, while they cannot be saved to the file.
    unsaved: Mutex<Option<Times>>,
}

impl Superseded {
    pub(crate) fn in_file(file: Option<PathBuf>) -> Self {
        Self { file, unsaved: Mutex::default() }
    }

    /// A file that cannot be read counts as empty.
    fn load(&self) -> Times {
        let text = self.file.as_ref().and_then(|file| fs::read(file).ok());
        text.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
    }

    fn save(&self, times: &Times) -> Option<()> {
        let file = self.file.as_ref()?;
        fs::create_dir_all(file.parent()?).ok()?;
        fs::write(file, serde_json::to_vec(times).ok()?).ok()
    }

    pub(crate) fn note(&self, replaced: impl IntoIterator<Item = String>, current: &str) {
        let mut unsaved = locked(&self.unsaved);
        let mut times = unsaved.take().unwrap_or_else(|| self.load());
        times.extend(replaced.into_iter().map(|version| (version, now())));
        times.retain(|version, at| version != current && !left(*at, LONGEST_WINDOW).is_zero());
        if self.save(&times).is_none() {
            *unsaved = Some(times);
        }
    }

    /// For how much longer a read of `version` may be stale.
    pub(crate) fn doubt(&self, version: &str, window: Duration) -> Duration {
        let at = locked(&self.unsaved).clone().unwrap_or_else(|| self.load()).remove(version);
        at.map(|at| left(at, window)).unwrap_or_default()
    }
}
