//! One write to one grant, under its lock, with the ledger and the journal kept in step.

use std::collections::BTreeSet;

use steadyiam_catalog::{Grant, Link, Ownership, TypeSpec};
use steadyiam_terraform::{Cause, Diagnostic, Object, Result};
use tokio::sync::MutexGuard;

use super::policy_grant::PolicyGrant;
use super::replace;
use crate::journal::{Addition, Debt, Durability, Entry, unix_seconds};
use crate::ledger::{Party, Release, State};
use crate::put_back_queue::QueuedGrant;
use crate::run::{Connection, Decision};
use crate::{Backend, PolicyText, Refusal, denies};

/// The debt to journal if the removal of `grant` has to wait. `document` is the grant's, as its resource last knew it.
pub(super) fn debt(
    backend: &dyn Backend,
    spec: &TypeSpec,
    ownership: &Ownership,
    grant: Grant,
    document: &str,
) -> Debt {
    let meaning = PolicyText::of_members(spec, ownership).filter(|_| !document.is_empty());
    Debt {
        grant,
        at: unix_seconds(),
        content: meaning.map(|meaning| meaning.digest(document, backend.realm())),
        site: backend.connection().site().clone(),
        restricts: ownership.is_guardrail || (meaning.is_some() && denies(document)),
        resource: None,
    }
}

/// Whether `grant` is known not to be there. Only then may a later run remove it as this one's.
async fn is_absent(backend: &dyn Backend, grant: &Grant, resource: &Object) -> bool {
    let connection = backend.connection();
    let set = grant.set();
    let listing = {
        let mut book = connection.book();
        if book.ledger.state(grant) == State::Removed || grant.objects().any(|end| book.ledger.is_created(&end)) {
            return true;
        }
        book.listings.entry(set.clone()).or_default().clone()
    };
    if let Ok(Some(policy)) = PolicyGrant::of(backend, grant, resource) {
        return policy.document().await.is_ok_and(|document| document.is_none());
    }
    if matches!(grant.link, Link::Document { .. }) {
        return backend.has(grant).await.is_ok_and(|has| !has);
    }
    let list = || async {
        Some(BTreeSet::from_iter(backend.list(&set).await.ok()?.iter().flatten().map(|name| set.grant(name))))
    };
    listing.get_or_init(list).await.as_ref().is_some_and(|before| !before.contains(grant))
}

/// Keeps the ledger and the journal in step with one addition, before and after the write that makes it.
pub(super) struct Adding {
    pub(super) grant: Grant,
    /// The digest of what its document means.
    content: Option<String>,
    /// Its entry for the put-back queue, if a replacement affects it.
    queued: Option<QueuedGrant>,
    is_journalled: bool,
    was_absent: bool,
}

/// Takes the put-back lock if a replacement affects any of `all`, so that no deletion begins until the ledger shows
/// these writes. Call it before taking their grants' locks.
pub(super) async fn lock_put_back_for<'a>(connection: &'a Connection, all: &[Adding]) -> Option<MutexGuard<'a, ()>> {
    if all.iter().any(|one| one.queued.is_some()) { Some(connection.lock_put_back().await) } else { None }
}

impl Adding {
    pub(super) async fn of(backend: &dyn Backend, grant: Grant, document: &str, content: Option<String>) -> Self {
        let is_affected = replace::affects(&mut backend.connection().book(), &grant);
        let queued = if is_affected { Some(replace::as_written(backend, &grant, document).await) } else { None };
        Self { grant, content, queued, is_journalled: false, was_absent: false }
    }

    fn entry(&self, is_proved: bool) -> Entry {
        Entry::Addition(Addition {
            grant: self.grant.clone(),
            at: unix_seconds(),
            content: self.content.clone(),
            is_proved,
        })
    }

    /// Journals the addition. Call it under the grant's lock. False if the write must not be made yet, and has been
    /// queued for putting back.
    pub(super) async fn begin(&mut self, backend: &dyn Backend, party: &Party, resource: &Object) -> Result<bool> {
        let (connection, grant) = (backend.connection(), &self.grant);
        self.is_journalled = {
            let book = connection.book();
            book.journal.is_some() && !book.has_holder_here(grant)
        };
        self.was_absent = self.is_journalled && is_absent(backend, grant, resource).await;
        let mut book = connection.book();
        if self.is_journalled {
            book.record(self.entry(false), Durability::PageCache)?;
        }
        let Some(queued) = self.queued.as_ref().filter(|one| replace::must_follow(&book, grant, one.rank)) else {
            return Ok(true);
        };
        book.ledger.added(party, grant);
        book.ledger.removed(grant);
        book.put_back_queue.set_missing(grant, queued.clone());
        let _ = self.was_absent.then(|| book.record(self.entry(true), Durability::PageCache));
        Ok(false)
    }

    /// Records how the write ended. Call it while still holding the grant's lock.
    pub(super) fn finish(self, connection: &Connection, party: &Party, error: Option<&Diagnostic>) {
        let (mut book, grant) = (connection.book(), &self.grant);
        match error {
            None => {
                book.added(party, grant);
                if let Some(queued) = self.queued.clone().filter(|_| replace::is_early(&mut book, grant)) {
                    book.put_back_queue.set_in_place(grant, queued);
                }
                // If this entry cannot be written, a later run only names the grant, and does not remove it.
                let _ = self.was_absent.then(|| book.record(self.entry(true), Durability::PageCache));
            }
            Some(error) if self.is_journalled && error.cause != Cause::Other => book.void(&self.entry(false)),
            Some(_) => {}
        }
    }
}

/// `content` is the digest of what `document` means.
pub(super) async fn add(
    backend: &dyn Backend,
    party: &Party,
    grant: &Grant,
    (document, content): (&str, Option<String>),
) -> std::result::Result<(), Refusal> {
    let connection = backend.connection();
    let mut adding = Adding::of(backend, grant.clone(), document, content).await;
    let _put_back_lock = lock_put_back_for(connection, std::slice::from_ref(&adding)).await;
    let _lock = connection.lock(grant).await;
    if !adding.begin(backend, party, &Object::default()).await.map_err(Refusal::Other)? {
        return Ok(());
    }
    let result = backend.add(grant, document).await;
    adding.finish(connection, party, result.as_ref().err().map(|(Refusal::Full(error) | Refusal::Other(error))| error));
    result
}

/// Removes the grant of `debt`, or puts that off with a warning if another resource may hold it. The caller holds
/// [`Connection::hold_names`].
pub(super) async fn release(backend: &dyn Backend, party: &Party, debt: Debt) -> Result<Option<Diagnostic>> {
    let connection = backend.connection();
    let grant = debt.grant.clone();
    let _lock = connection.lock(&grant).await;
    let decision = connection.book().release(party, debt.clone())?;
    match decision {
        Decision::Keep(warning) => Ok(warning),
        Decision::Remove if backend.is_removed_too_early(&grant).await => connection.book().owe(debt).map(|()| None),
        Decision::Remove => backend.remove(&grant).await.map(|()| connection.removed(&grant)).map(|()| None),
    }
}

/// Stops owning `prior`, and leaves it in place, unless another resource had to leave its removal to `party`.
pub(super) async fn leave(backend: &dyn Backend, party: &Party, prior: &Grant) -> Result<()> {
    let connection = backend.connection();
    let _names = connection.hold_names().await;
    let grant = connection.book().ledger.current(prior);
    let _lock = connection.lock(&grant).await;
    // What only stock can remove stays a debt until the apply ends.
    if connection.book().leave(party, &grant) == Release::Remove && grant.link.is_native() {
        backend.remove(&grant).await?;
        connection.removed(&grant);
    }
    Ok(())
}
