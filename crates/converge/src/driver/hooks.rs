//! The hooks that only record in the [`crate::run::Book`] what a call shows. None calls the service.

use steadyiam_catalog::{Home, ObjectKind, Ownership, Presence, TypeSpec, ownerships, spec};
use steadyiam_plugin::{Applied, Change, Read};
use steadyiam_terraform::{Object, Private};

use super::desired::desired;
use super::rewrites;
use crate::deletions::Existing;
use crate::inventory::{ACCOUNT_NOTE, SITE_NOTE, party};
use crate::ledger::Fate;
use crate::run::Connection;

pub fn on_validate(connection: &Connection, type_name: &str, config: &Object) {
    for ownership in ownerships(type_name) {
        connection.book().as_written.record(type_name, ownership, config, connection.site());
        for grant in ownership.grants(config, connection.site()).into_keys().filter(|_| ownership.is_of_statements()) {
            connection.book().conflicts.configured(connection.number, grant);
        }
    }
}

/// Notes in private data which account or server the resource is in, since its attributes need not show that.
fn note_site(connection: &Connection, spec: &TypeSpec, private: &mut Private) {
    let is_native = |ownership: &Ownership| ownership.relation.owner_kind().is_native();
    match &connection.site().home {
        Home::Server(_) => private.set(SITE_NOTE, connection.site()),
        _ if spec.owns.is_empty() => {}
        Home::Unresolved(_) => {}
        Home::Account(account) if spec.owns.iter().all(is_native) => {
            private.set(ACCOUNT_NOTE, account);
            private.remove(SITE_NOTE);
        }
        _ => private.set(SITE_NOTE, connection.site()),
    }
}

pub fn before_read(connection: &Connection, type_name: &str, prior: &Object, private: &mut Private) {
    let Some(spec) = spec(type_name) else { return };
    connection.book().observe(&party(spec, prior), connection.site());
    // A refresh that changes private data counts as a change for `-refresh-only`, so it does that only where it helps.
    if connection.book().providers.len() > 1 {
        note_site(connection, spec, private);
    }
}

/// A resource that has lost a member no longer holds it, and will get no call to let go of it.
pub fn after_read(connection: &Connection, read: Read<'_>) {
    let Some(spec) = spec(read.type_name) else { return };
    let [before, now] = [Some(read.prior), read.found].map(|state| Existing::of(spec, state?, connection.site()));
    before.iter().for_each(|before| connection.book().deletions.missed(before));
    now.into_iter().for_each(|now| connection.book().deletions.found(now));
    for ownership in spec.owns.iter().filter(|_| read.found != Some(read.prior)) {
        let kept = read.found.map(|found| ownership.grants(found, connection.site())).unwrap_or_default();
        for lost in ownership.grants(read.prior, connection.site()).keys().filter(|grant| !kept.contains_key(grant)) {
            connection.book().ledger.forget(&party(spec, read.prior), lost);
        }
    }
}

pub fn before_apply(connection: &Connection, change: Change<'_>) {
    connection.book().has_applied = true;
    connection.book().approved();
    if let Some((spec, prior)) = spec(change.type_name).zip(change.prior) {
        connection.book().observe(&party(spec, prior), connection.site());
    }
}

pub fn after_apply(connection: &Connection, applied: Applied<'_>, private: &mut Private) {
    let Applied { change, state, succeeded } = applied;
    let site = connection.site();
    let Some(spec) = spec(change.type_name) else { return };
    // A MinIO canned policy counts as a grant and not as an object, since it can outlast its resource.
    let object =
        |state: &Object| spec.object_id(state, site).filter(|_| spec.makes_new_object() || spec.object.is_none());
    match (change.prior.and_then(object), state.and_then(object)) {
        (None, Some(new)) if change.prior.is_none() => connection.book().ledger.created(new),
        (Some(old), None) if succeeded && state.is_none() => {
            let mut book = connection.book();
            // An object that was deleted ahead of its resource is not marked again: its name may be a new object's by
            // now. Nor is a policy whose deletion waits for the end of the apply.
            let is_postponed = old.entity.kind == ObjectKind::Policy && book.debts.contains_key(&old.document());
            if book.ledger.fate(&old) != Some(&Fate::Deleted) && !is_postponed {
                book.deleted(&old);
            }
        }
        (Some(old), Some(new)) if change.stock.is_some() && old != new && old.entity.kind.can_be_renamed() => {
            if let Err(error) = connection.book().renamed(&old, &new.entity.name) {
                tracing::warn!("{error}");
            }
        }
        _ => {}
    }
    if change.stock.is_some() && succeeded {
        after_stock_apply(connection, spec, change, state);
    }
    if let Some(state) = state {
        rewrites::after_write(connection, spec, change, state);
        note_site(connection, spec, private);
    }
}

/// Tells the ledger what stock has added. What it has removed was settled in [`super::before_stock_apply`].
fn after_stock_apply(connection: &Connection, spec: &TypeSpec, change: Change<'_>, state: Option<&Object>) {
    let site = connection.site();
    for ownership in &spec.owns {
        let had = change.prior.map(|prior| ownership.grants(prior, site)).unwrap_or_default();
        let Some(state) = state else {
            let mut book = connection.book();
            if ownership.presence == Presence::Always
                && change.prior.is_some_and(|prior| !ownership.is_left_by_destroy(prior))
            {
                let gone = Vec::from_iter(
                    had.keys().map(|grant| book.ledger.current(grant)).filter(|grant| !book.ledger.is_wanted(grant)),
                );
                gone.iter().for_each(|grant| book.removed(grant));
            }
            continue;
        };
        let desired = desired(connection, (spec, ownership), change.prior, state, change.config);
        let has = ownership.grants(state, site);
        let party = party(spec, state);
        let mut book = connection.book();
        let is_written = desired.is_some_and(|desired| desired.is_as_planned);
        for grant in has
            .iter()
            .filter(|(grant, document)| is_written && had.get(grant) != Some(document))
            .map(|(grant, _)| grant)
        {
            book.added(&party, grant);
            book.put_back_queue.added_by_stock(grant);
        }
        for grant in had
            .keys()
            .map(|grant| book.ledger.current(grant))
            .filter(|grant| !has.contains_key(grant))
            .collect::<Vec<_>>()
        {
            book.ledger.forget(&party, &grant);
            if is_written {
                book.removed(&grant);
            }
        }
    }
}
