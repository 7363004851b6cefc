//! A run as one provider block sees it.

use std::sync::{Arc, MutexGuard};

use steadyiam_catalog::{Grant, Link, Name, ObjectId, ObjectKind, Site};
use steadyiam_plugin::locked;
use steadyiam_terraform::{Diagnostic, Result};
use tokio::sync::{OwnedMutexGuard, RwLockReadGuard};

use super::book::{Book, Shared, Sight};
use crate::journal::{Addition, Debt, Entry, Leftover};
use crate::ledger::{Fate, State};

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

    /// Never held across an await.
    pub(crate) fn book(&self) -> MutexGuard<'_, Book> {
        locked(&self.shared.book)
    }

    pub(crate) async fn lock(&self, grant: &Grant) -> OwnedMutexGuard<()> {
        self.lock_link(grant.link.clone()).await
    }

    /// Whoever takes several takes them in order.
    pub(crate) async fn lock_link(&self, link: Link) -> OwnedMutexGuard<()> {
        self.shared.grants.lock(link).await
    }

    /// No user or group is renamed while this is held.
    pub(crate) async fn hold_names(&self) -> RwLockReadGuard<'_, ()> {
        self.shared.names.read().await
    }

    /// The warning about what earlier runs left. Only the first caller gets it.
    pub fn take_notice(&self) -> Option<Diagnostic> {
        self.book().notice.take()
    }

    pub fn fate(&self, object: &ObjectId) -> Option<Fate> {
        self.book().fate(object)
    }

    /// Whether to plan the id of `object` as unchanged. That is so if it `may_be_renamed`, and then also when the apply
    /// plans it again and knows, since core refuses a plan that changes. Without `run`, nothing lasts from one to the other.
    pub fn plan_unchanged_id(&self, object: &ObjectId, may_be_renamed: bool) -> bool {
        let mut book = self.book();
        if may_be_renamed && book.sight != Sight::Alone {
            book.note.plan_unchanged_id(object);
        }
        book.recalled.iter().chain([&book.note]).any(|note| note.has_unchanged_id(object))
    }

    /// Whether the deletion of an object at one end may take `grant` along, though that object's plan does not list it:
    /// a resource let go of it in this apply, or the plan named it as a dead run's.
    pub fn is_abandoned(&self, grant: &Grant) -> bool {
        let book = self.book();
        let is_it = |leftover: &Leftover| match &leftover.entry {
            Entry::Addition(Addition { grant: left, is_proved: true, .. }) | Entry::Debt(Debt { grant: left, .. }) => {
                leftover.is_named && leftover.is_ours && book.ledger.current(left) == *grant
            }
            _ => false,
        };
        matches!(book.ledger.state(grant), State::Left | State::Owed)
            || book.journal.iter().flat_map(|journal| &journal.leftovers).any(is_it)
    }

    /// Whether [`Self::is_abandoned`] can be true of any grant.
    pub fn has_abandoned_any(&self) -> bool {
        let book = self.book();
        book.ledger.grants_in(State::Left).chain(book.ledger.grants_in(State::Owed)).next().is_some()
            || book.journal.as_ref().is_some_and(|journal| !journal.leftovers.is_empty())
    }

    /// Whether this run adds `grant`, or has.
    pub fn is_being_added(&self, grant: &Grant) -> bool {
        self.book().is_being_added(grant)
    }

    /// Whether this apply has removed `grant`, and not added it since.
    pub(crate) fn was_removed(&self, grant: &Grant) -> bool {
        self.book().ledger.state(grant) == State::Removed
    }

    /// For a removal that did not go through the driver, as when an object is emptied for its deletion.
    pub fn removed(&self, grant: &Grant) {
        self.book().removed(grant);
    }

    /// For an object that is deleted ahead of its own resource's turn.
    pub fn deleted(&self, object: &ObjectId) {
        self.book().deleted(object);
    }

    /// Awaits `call`, which gives `object` a new name.
    pub async fn rename(&self, object: &ObjectId, name: &Name, call: impl Future<Output = Result<()>>) -> Result<()> {
        let _names = self.shared.names.write().await;
        call.await?;
        if object.entity.name == *name { Ok(()) } else { self.book().renamed(object, name) }
    }
}
