//! A run as one provider block sees it.

use std::sync::{Arc, MutexGuard};

use steadyiam_catalog::{Grant, Link, ObjectId, ObjectKind, Site, Tie};
use steadyiam_plugin::locked;
use steadyiam_terraform::Diagnostic;
use tokio::sync::{OwnedMutexGuard, RwLockReadGuard, RwLockWriteGuard};

use super::book::{Book, Shared, StateView};
use crate::ledger::{Fate, State};
use crate::resource_policy::Policies;

#[derive(Clone)]
pub struct Connection {
    pub(super) shared: Arc<Shared>,
    pub(super) site: Site,
    /// Core opens a new connection for each walk, such as a plan and the apply after it.
    pub(crate) number: usize,
}

impl Connection {
    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn object(&self, kind: ObjectKind, name: &str) -> ObjectId {
        ObjectId { entity: kind.named(name), scope: self.site.scope() }
    }

    /// Locks the run's data. Never hold the guard across an await.
    pub(crate) fn book(&self) -> MutexGuard<'_, Book> {
        locked(&self.shared.book)
    }

    pub(crate) fn policies(&self) -> &Policies {
        &self.shared.policies
    }

    pub(crate) async fn lock(&self, grant: &Grant) -> OwnedMutexGuard<()> {
        self.lock_link(grant.link.clone()).await
    }

    /// To avoid a deadlock, a caller that locks several links must lock them in sorted order.
    pub(crate) async fn lock_link(&self, link: Link) -> OwnedMutexGuard<()> {
        self.shared.grants.lock(link).await
    }

    /// No user or group is renamed while this is held.
    pub(crate) async fn hold_names(&self) -> RwLockReadGuard<'_, ()> {
        self.shared.names.read().await
    }

    pub(crate) async fn change_names(&self) -> RwLockWriteGuard<'_, ()> {
        self.shared.names.write().await
    }

    pub(crate) async fn lock_put_back(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.shared.putting_back.lock().await
    }

    /// The warning about what earlier runs left. Only the first caller gets it.
    pub fn take_notice(&self) -> Option<Diagnostic> {
        self.book().notice.take()
    }

    /// Queues the warnings of a write that has no reply of its own, such as putting a statement back. The next apply of
    /// a [`crate::Journalled`] resource shows them, or else the report at the end of the apply.
    pub fn warn_later(&self, warnings: impl IntoIterator<Item = Diagnostic>) {
        let pending = &mut self.book().pending_warnings;
        for warning in warnings {
            // Edits that share one write each get that write's warnings.
            if !pending.contains(&warning) {
                pending.push(warning);
            }
        }
    }

    pub(crate) fn take_pending_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.book().pending_warnings)
    }

    pub fn fate(&self, object: &ObjectId) -> Option<Fate> {
        self.book().fate(object)
    }

    /// Whether to plan the id of `object` as unchanged. True if it `may_be_renamed`, and again when the apply plans it
    /// with the name known, since core refuses a plan that changes. False without `run`, where nothing lasts from the
    /// plan to the apply.
    pub fn plan_unchanged_id(&self, object: &ObjectId, may_be_renamed: bool) -> bool {
        let mut book = self.book();
        if may_be_renamed && book.state_view != StateView::Absent {
            book.note.plan_unchanged_id(object);
        }
        book.saved_note.iter().chain([&book.note]).any(|note| note.has_unchanged_id(object))
    }

    /// Notes that the plan enables a disabled user. Without `run` it does nothing, since no note lasts until the apply.
    pub fn plan_to_enable(&self, user: &ObjectId) {
        let mut book = self.book();
        if book.state_view == StateView::Whole {
            book.note.plan_to_enable(user);
        }
    }

    pub fn is_to_be_enabled(&self, user: &ObjectId) -> bool {
        let book = self.book();
        book.saved_note.as_ref().unwrap_or(&book.note).enables(user)
    }

    /// Whether the deletion of `object` may take `tie` along, though its own plan does not list that: the same plan
    /// removes it or puts it back, a resource has let go of it, or the plan named it as a dead run's.
    pub fn may_take(&self, tie: &Tie, object: &ObjectId) -> bool {
        self.book().may_take(tie, object)
    }

    /// Whether this run adds `grant`, or has.
    pub fn is_being_added(&self, grant: &Grant) -> bool {
        self.book().is_being_added(grant)
    }

    /// Whether this apply has removed `grant`, and not added it since.
    pub(crate) fn was_removed(&self, grant: &Grant) -> bool {
        self.book().ledger.state(grant) == State::Removed
    }

    /// Records a removal that did not go through the driver, as when an object is emptied for its deletion.
    pub fn removed(&self, grant: &Grant) {
        self.book().removed(grant);
    }

    /// Records that `object` has been deleted before its own resource's destroy.
    pub fn deleted(&self, object: &ObjectId) {
        self.book().deleted(object);
    }
}
