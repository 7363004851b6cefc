//! Deleting an object, and putting back the grants that its replacement takes away.
//!
//! A grant goes back only if the plan announced it, or this apply wrote it.

use std::collections::BTreeSet;

use steadyiam_catalog::{Grant, Link, ObjectId, ObjectKind, Tie, TypeSpec, spec};
use steadyiam_terraform::{Apply, Diagnostic, Object, Result};

use crate::guardrail::{rank_of_document, rank_on_service};
use crate::journal::{Debt, unix_seconds};
use crate::ledger::{Holder, State};
use crate::plan_note::Promise;
use crate::put_back_queue::{QueuedGrant, Rank, Restore};
use crate::run::Book;
use crate::{Backend, PolicyText, denies};

/// Who brings `grant` back, and with which document. `None` if the deletion of `object` takes it from nobody.
fn how_to_restore(book: &mut Book, grant: &Grant, object: &ObjectId) -> Option<(Restore, Option<String>)> {
    let planned = book.ledger.before_renames(grant);
    let promise = book.approved().promises.about(&Tie::Grant(planned.clone()));
    let is_itself = |holder: &Holder| {
        let kind = spec(&holder.party.type_name).and_then(|spec| spec.object).map(|own| own.kind);
        kind.is_some_and(|kind| kind.named(&holder.party.id) == object.entity)
    };
    let is_held =
        book.ledger.possible_holders(grant).any(|one| one.is_sure() && !one.is_forgotten() && !is_itself(one));
    let restore = match promise {
        _ if book.ledger.state(grant) == State::Removed => {
            promise.filter(|one| *one != Promise::Released).map(|_| Restore::ByItsResource)?
        }
        Some(Promise::PutBack) => Restore::ByUs,
        Some(Promise::PutBackIfKept) if book.is_kept(&planned) => Restore::ByUs,
        Some(Promise::PutBackIfKept) => Restore::IfKept,
        Some(Promise::Recreated) => Restore::ByItsResource,
        Some(Promise::Released | Promise::Superseded) => return None,
        None if is_held || book.state_index().has_tie(&Tie::Grant(planned.clone())) => Restore::Unplanned,
        None => return None,
    };
    let document = match grant.link {
        Link::Attached { .. } | Link::Member { .. } => Some(String::new()),
        Link::Inline { .. } | Link::Document { .. } | Link::Statement { .. } => book.document_of(&planned),
    };
    Some((restore, document))
}

/// Where `grant` comes in the order of putting back. A policy that cannot be read counts as a guardrail.
async fn rank(backend: &dyn Backend, grant: &Grant, document: Option<&str>) -> Rank {
    let unknown = Rank::DeniesAndAllows;
    match &grant.link {
        Link::Inline { .. } | Link::Document { .. } | Link::Statement { .. } => {
            document.map_or(unknown, rank_of_document)
        }
        Link::Member { group, .. } => {
            let group = ObjectId { entity: group.clone(), scope: grant.scope.clone() };
            // A group that is replaced too may have lost its policies by now.
            let is_replaced = backend.connection().book().approved().promises.returns(&group);
            match rank_on_service(backend, grant).await {
                Ok(Some(Rank::Runs)) => Rank::Runs,
                Ok(None | Some(Rank::Allows)) if !is_replaced => Rank::Allows,
                _ => Rank::Joins,
            }
        }
        Link::Attached { .. } => rank_on_service(backend, grant).await.ok().flatten().unwrap_or(unknown),
    }
}

/// The queue's entry for a grant that a resource writes in this apply, with `document`.
pub(super) async fn as_written(backend: &dyn Backend, grant: &Grant, document: &str) -> QueuedGrant {
    let rank = rank(backend, grant, Some(document)).await;
    QueuedGrant { rank, restore: Restore::ByUs, document: Some(document.to_owned()), error: None }
}

/// Whether a replacement affects an addition of `grant`: one of its objects is still to be replaced, or lacks a
/// guardrail.
pub(super) fn affects(book: &mut Book, grant: &Grant) -> bool {
    is_early(book, grant) || book.put_back_queue.guardrail_before(grant, Rank::Allows).is_some()
}

/// Whether an object of `grant` is being replaced, and its successor is not there yet. Core does not order a resource
/// that gives a name as a literal, so it can run that early.
pub(super) fn is_early(book: &mut Book, grant: &Grant) -> bool {
    grant.objects().any(|end| book.approved().promises.returns(&end) && !book.ledger.is_created(&end))
}

/// Call it before stock adds `grant`. If stock is too early, the grant lands on the old object, and has to be written
/// again.
pub(super) async fn before_stock_adds(backend: &dyn Backend, grant: Grant, document: String) {
    if grant.link.is_native() && is_early(&mut backend.connection().book(), &grant) {
        let queued = as_written(backend, &grant, &document).await;
        backend.connection().book().put_back_queue.with_stock.insert(grant, queued);
    }
}

/// Whether the addition of `grant` has to be left to [`put_back`]. To wait for it here could hold up what it waits for.
pub(super) fn must_follow(book: &Book, grant: &Grant, rank: Rank) -> bool {
    let is_away = |end: ObjectId| book.is_away(&end) && book.approved.iter().any(|all| all.promises.returns(&end));
    grant.objects().any(is_away)
        || (!rank.is_guardrail() && book.put_back_queue.guardrail_before(grant, rank).is_some())
}

/// Queues the grants that the deletion of `object` is about to take away, while the service can still say what each is.
pub async fn before_delete(backend: &dyn Backend, object: &ObjectId) {
    let connection = backend.connection();
    if !connection.book().approved().promises.returns(object) || object.entity.kind == ObjectKind::InstanceProfile {
        return;
    }
    let grants = {
        // The lock keeps grants from being put back on the object while it is emptied.
        let _put_back_lock = connection.lock_put_back().await;
        let mut book = connection.book();
        book.put_back_queue.deleting.insert(object.clone());
        let state_index = book.state_index();
        let stored = book.ledger.all_grants().chain(state_index.profile_roles());
        let own =
            stored.filter(|one| one.scope.may_be(&object.scope) && one.link.ends().any(|end| *end == object.entity));
        BTreeSet::from_iter(own.map(|one| Grant { link: one.link.clone(), scope: object.scope.clone() }))
    };
    for grant in grants {
        let found = {
            let mut book = connection.book();
            (!book.put_back_queue.knows(&grant)).then(|| how_to_restore(&mut book, &grant, object)).flatten()
        };
        let Some((restore, document)) = found else { continue };
        let rank = rank(backend, &grant, document.as_deref()).await;
        let mut book = connection.book();
        book.put_back_queue.expect(grant.clone(), QueuedGrant { rank, restore, document, error: None });
        if book.ledger.state(&grant) == State::Removed {
            book.put_back_queue.removed(&grant);
        }
    }
}

/// Puts back all that can go back by now, up to the rank `last`. A failure is kept for the end of the apply.
pub(crate) async fn put_back(backend: &dyn Backend, last: Rank) {
    let connection = backend.connection();
    if connection.book().put_back_queue.missing().is_empty() {
        return;
    }
    let _put_back_lock = connection.lock_put_back().await;
    loop {
        let next = {
            let book = connection.book();
            let is_here = |grant: &Grant| grant.scope == connection.site().scope();
            book.put_back_queue
                .next(|grant, rank| rank <= last && is_here(grant) && grant.objects().all(|end| !book.is_away(&end)))
        };
        let Some((grant, QueuedGrant { document, .. })) = next else { return };
        let _lock = connection.lock(&grant).await;
        if connection.book().put_back_queue.missing().get(&grant).is_none_or(|one| one.restore != Restore::ByUs) {
            continue;
        }
        let result = match document {
            Some(document) => backend.add(&grant, &document).await.map_err(|error| Diagnostic::from(error).to_string()),
            None => Err("the state does not show its document".to_owned()),
        };
        connection.book().was_put_back(&grant, result);
    }
}

/// Call it after the create of any object, since that can be a replacement. `apply` has the object, if it was made.
pub(crate) async fn after_create(backend: &dyn Backend, spec: &TypeSpec, apply: &Apply, succeeded: bool) {
    let connection = backend.connection();
    if let Some(object) = apply.outcome(succeeded).and_then(|state| spec.object_id(&state, connection.site())) {
        connection.book().ledger.created(object);
        // A create that fails half-way may lack a guardrail of its own.
        put_back(backend, if succeeded { Rank::Runs } else { Rank::Denies }).await;
    }
}

/// Whether the deletion of `policy` has to wait for the end of the apply: it is a boundary or has a Deny, and a later
/// update is to put another in its place. `document` is its text.
fn must_wait(book: &mut Book, policy: &ObjectId, document: &str) -> bool {
    let promises = &book.approved().promises;
    if promises.is_in_the_way(policy) || !promises.has(&[Promise::Superseded]) {
        return false;
    }
    let is_bounding = promises.is_bounding(policy);
    let in_place = book.ledger.grants_of(policy).filter(|grant| book.ledger.state(grant) != State::Removed);
    let denying = Vec::from_iter(in_place.filter(|_| denies(document)).cloned().map(Tie::Grant));
    is_bounding || denying.iter().any(|tie| book.promise(tie) == Some(Promise::Superseded))
}

/// What the journal keeps while the deletion of a managed policy waits. `document` is its text.
fn debt_of_policy(backend: &dyn Backend, policy: &ObjectId, document: &str) -> Debt {
    let grant = policy.document();
    let content = PolicyText::of_link(&grant.link).map(|meaning| meaning.digest(document, backend.realm()));
    let at = unix_seconds();
    Debt { grant, at, content, site: backend.connection().site().clone(), restricts: true, resource: None }
}

/// Awaits `call`, which deletes `object`, or leaves that to the end of the apply. `prior` is its resource's state.
pub(crate) async fn delete(
    backend: &dyn Backend,
    object: &ObjectId,
    prior: &Object,
    call: impl Future<Output = Result<()>>,
) -> Result<()> {
    let document = prior.value("policy").as_str().unwrap_or_default();
    if object.entity.kind == ObjectKind::Policy && must_wait(&mut backend.connection().book(), object, document) {
        let debt = debt_of_policy(backend, object, document);
        return backend.connection().book().owe(debt);
    }
    before_delete(backend, object).await;
    let Err(mut error) = call.await else { return Ok(()) };
    backend.connection().book().put_back_queue.deleting.remove(object);
    put_back(backend, Rank::Runs).await;
    let book = backend.connection().book();
    let gone = book.ledger.grants_of(object).filter(|grant| book.ledger.state(grant) == State::Removed);
    error.detail += &match String::from_iter(gone.map(|grant| format!("- {grant}\n"))) {
        list if list.is_empty() => "\n\nThis apply has taken none of its grants away.".to_owned(),
        list => format!(
            "\n\nThis apply has removed these already:\n{list}\nThe next plan shows those that are still configured."
        ),
    };
    Err(error)
}
