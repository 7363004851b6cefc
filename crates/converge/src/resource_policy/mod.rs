//! Writing an object's one policy, whole or statement by statement, on a service whose reads can be stale.
//!
//! Nothing here knows who holds what: the driver decides that first.

mod commit;
mod editor;
mod merge;
mod outcome;
mod reading;
mod rewritten;
mod whole;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use steadyiam_catalog::ObjectId;
use steadyiam_plugin::locked;
use steadyiam_terraform::Result;

use crate::PolicyStore;
use crate::settle::Superseded;
pub(crate) use commit::{Request, taken};
use editor::Editor;
pub(crate) use merge::{Edit, Merged, merge};
pub(crate) use outcome::WriteOutcome;
use reading::Reader;
pub use rewritten::warn_if_rewritten_again;
pub(crate) use rewritten::{is_rewritten_again, note_rewritten, rewritten};

/// What one run knows of the policies that it writes.
#[derive(Default)]
pub(crate) struct Policies {
    superseded: Superseded,
    editors: Mutex<BTreeMap<ObjectId, Arc<Editor>>>,
}

/// One object's policy, as one resource reaches it.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) object: &'a ObjectId,
    pub(crate) store: &'a dyn PolicyStore,
}

impl Policies {
    pub(crate) fn remembering_in(file: Option<PathBuf>) -> Self {
        Self { superseded: Superseded::in_file(file), editors: Mutex::default() }
    }

    /// An empty one for another run, which shares the file of superseded versions.
    pub(crate) fn afresh(&self) -> Self {
        Self::remembering_in(self.superseded.file.clone())
    }

    fn reader<'a>(&'a self, Target { object, store }: Target<'a>) -> Reader<'a> {
        Reader { object, store, superseded: &self.superseded }
    }

    /// Whether `text` is a version that a write from this folder has just replaced.
    pub(crate) fn may_be_stale(&self, target: Target<'_>, text: Option<&str>) -> bool {
        let reader = self.reader(target);
        !reader.doubt(&reader.version(text)).is_zero()
    }

    /// Replaces the whole policy. `prior` is the policy as its resource last knew it. With `is_rewritten_again`, the
    /// service is known to store `text` as `prior`, so a read that shows `prior` is not taken for stale.
    pub(crate) async fn put(
        &self,
        target: Target<'_>,
        text: &str,
        prior: Option<&str>,
        is_rewritten_again: bool,
    ) -> Result<WriteOutcome> {
        whole::put(self.reader(target), text, prior, is_rewritten_again).await
    }

    pub(crate) async fn reset(&self, target: Target<'_>, prior: Option<&str>) -> Result<()> {
        whole::reset(self.reader(target), prior).await
    }

    /// An error has [`steadyiam_terraform::Cause::Refused`] if nothing was written.
    pub(crate) async fn edit(&self, target: Target<'_>, request: Request) -> Result<WriteOutcome> {
        let editor = locked(&self.editors).entry(target.object.clone()).or_default().clone();
        editor.edit(self.reader(target), request).await
    }
}
