//! Whether what a dead run left is still this state's. Pure.

use serde::{Deserialize, Serialize};
use steadyiam_terraform::state::StateFile;

/// How long after a run's last heartbeat its CLI can still have written the state, in milliseconds.
const SLACK: i64 = 100;

/// One version of one state. A stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub lineage: String,
    pub serial: u64,
}

impl Stamp {
    pub fn of(state: &StateFile) -> Self {
        Self { lineage: state.lineage.clone(), serial: state.serial }
    }

    /// Whether this version is `earlier`, or can descend from it.
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        earlier.lineage.is_empty() || (self.lineage == earlier.lineage && self.serial >= earlier.serial)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A backend that does not say when the state was written.
    Remote,
    /// When the file was written, in Unix milliseconds.
    File {
        modified: i64,
    },
    NoFile,
}

/// The folder and the state, as a run finds them when it starts.
#[derive(Clone, Debug)]
pub struct RunStart {
    /// The digest of the configuration's folder.
    pub folder: String,
    pub stamp: Stamp,
    pub storage: Storage,
}

/// What a journal file says of the run that wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Provenance {
    /// The digest of the run's folder. Empty in format 1, and so never equal to ours.
    pub(super) folder: String,
    pub(super) began: Stamp,
    /// `None` if the run died.
    pub(super) ended: Option<Stamp>,
    /// Its last heartbeat, in Unix milliseconds.
    pub(super) alive: i64,
}

impl Provenance {
    /// Whether the run was in this folder, and nobody else has written the state since.
    pub(super) fn is_last_writer(&self, here: &RunStart) -> bool {
        let is_untouched = match (here.storage, &self.ended) {
            // The state may have been moved, and used, elsewhere.
            (Storage::NoFile, _) => false,
            _ if here.stamp == self.began => true,
            (_, Some(ended)) => here.stamp == *ended,
            (Storage::File { modified }, None) => modified <= self.alive + SLACK && here.stamp.follows(&self.began),
            (Storage::Remote, None) => false,
        };
        is_untouched && self.folder == here.folder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_the_last_writer_only_where_that_can_be_shown() {
        let stamp = |lineage: &str, serial| Stamp { lineage: lineage.to_owned(), serial };
        let file = |modified| Storage::File { modified };
        for (ended, folder, now, storage, is_last) in [
            (None, "f", stamp("a", 3), Storage::Remote, true),
            (None, "g", stamp("a", 3), Storage::Remote, false),
            (None, "f", stamp("a", 4), Storage::Remote, false),
            (None, "f", stamp("a", 9), file(1050), true),
            (None, "f", stamp("a", 9), file(1500), false),
            (None, "f", stamp("b", 9), file(900), false),
            (None, "f", stamp("a", 2), file(900), false),
            (None, "f", stamp("", 0), Storage::NoFile, false),
            (Some(5), "f", stamp("a", 5), file(9000), true),
            (Some(5), "f", stamp("a", 6), file(900), false),
        ] {
            let ended = ended.map(|serial| stamp("a", serial));
            let run = Provenance { folder: "f".to_owned(), began: stamp("a", 3), ended, alive: 1000 };
            let here = RunStart { folder: folder.to_owned(), stamp: now, storage };
            assert_eq!(run.is_last_writer(&here), is_last, "{run:?} {here:?}");
        }
    }
}
