//! One write to one grant, under its lock, with the ledger and the journal kept in step.

use std::collections::BTreeSet;

use steadyiam_catalog::{Grant, Link, Ownership, TypeSpec};
use steadyiam_terraform::{Cause, Diagnostic, Result};

use super::replace;
use crate::journal::{Addition, Debt, Entry};
use crate::ledger::{Party, Release, State};
use crate::run::Decision;
use crate::{Backend, PolicyText, Refusal, denies};

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// What the journal would keep if the removal of `grant` had to wait. `document` is what its resource last knew it to have.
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
        at: now(),
        content: meaning.map(|meaning| meaning.digest(document, backend.realm())),
        site: backend.connection().site().clone(),
        restricts: ownership.is_guardrail || (meaning.is_some() && denies(document)),
        resource: None,
    }
}

/// Whether `grant` is known not to be there. Only then may a later run remove it as this one's.
async fn is_absent(backend: &dyn Backend, grant: &Grant) -> bool {
    let connection = backend.connection();
    let set = grant.set();
    let listing = {
        let mut book = connection.book();
        if book.ledger.state(grant) == State::Removed || grant.objects().any(|end| book.ledger.is_created(&end)) {
            return true;
        }
        book.listings.entry(set.clone()).or_default().clone()
    };
    if matches!(grant.link, Link::Document { .. }) {
        return backend.has(grant).await.is_ok_and(|has| !has);
    }
    let list = || async {
        Some(BTreeSet::from_iter(backend.list(&set).await.ok()?.iter().flatten().map(|name| set.grant(name))))
    };
    listing.get_or_init(list).await.as_ref().is_some_and(|before| !before.contains(grant))
}

/// `content` is the digest of what `document` means.
pub(super) async fn add(
    backend: &dyn Backend,
    party: &Party,
    grant: &Grant,
    (document, content): (&str, Option<String>),
) -> std::result::Result<(), Refusal> {
    let connection = backend.connection();
    let is_affected = replace::bears_on(&mut connection.book(), grant);
    let casualty = if is_affected { Some(replace::as_written(backend, grant, document).await) } else { None };
    // No deletion begins until the books show this write.
    let _turn = if is_affected { Some(connection.take_turn_to_put_back().await) } else { None };
    let _lock = connection.lock(grant).await;
    let is_journalled = {
        let book = connection.book();
        book.journal.is_some() && !book.has_holder_here(grant)
    };
    let entry =
        |is_proved| Entry::Addition(Addition { grant: grant.clone(), at: now(), content: content.clone(), is_proved });
    let was_absent = is_journalled && is_absent(backend, grant).await;
    if is_journalled {
        connection.book().record(entry(false), false).map_err(Refusal::Other)?;
    }
    if let Some(casualty) = &casualty {
        let mut book = connection.book();
        if replace::must_follow(&book, grant, casualty.rank) {
            book.ledger.added(party, grant);
            book.ledger.removed(grant);
            book.knocked_out.take_over(grant, casualty.clone(), true);
            let _ = was_absent.then(|| book.record(entry(true), false));
            return Ok(());
        }
    }
    let result = backend.add(grant, document).await;
    let mut book = connection.book();
    match &result {
        Ok(()) => {
            book.added(party, grant);
            if let Some(casualty) = casualty.filter(|_| replace::is_early(&mut book, grant)) {
                book.knocked_out.take_over(grant, casualty, false);
            }
            // Without this line, a later run only names the grant.
            let _ = was_absent.then(|| book.record(entry(true), false));
        }
        Err(Refusal::Full(error) | Refusal::Other(error)) if is_journalled && error.cause != Cause::Other => {
            book.void(&entry(false))
        }
        Err(_) => {}
    }
    result
}

/// Gives a warning if the grant stays, since something else may hold it too. The caller holds the names still.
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
