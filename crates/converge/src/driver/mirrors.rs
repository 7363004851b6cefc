//! Keeping this state's own writes out of a report of drift.
//!
//! A role's unset `managed_policy_arns`, a policy's `attachment_count` and a set under `ignore_changes` mirror the
//! service, so they are out of date as soon as another resource attaches something. A refresh brings them up to date,
//! as stock's does. Only `plan -refresh-only` keeps the stored value, and only if another resource watches all that has
//! changed, and so would show any real drift itself.

use std::collections::BTreeSet;

use steadyiam_catalog::{Grant, Grants, ObjectId, Ownership, Presence, TypeSpec, spec};
use steadyiam_terraform::{Object, Refresh};

use super::read::is_mirror;
use crate::inventory::party;
use crate::ledger::Party;
use crate::run::{Book, Ignored, StateView};
use crate::{Backend, PolicyText, digest};

/// The digests of the mirrored grants that no other resource held at the last refresh, as a JSON list. Without the
/// note, none counts as held.
const UNHELD_NOTE: &str = "steadyiam.unheld";

fn key_digest(grant: &Grant) -> String {
    digest(&grant.stable_key())
}

fn is_held_by_another(book: &Book, grant: &Grant, own: &Party) -> bool {
    book.ledger.holders(grant).iter().any(|holder| holder.is_sure() && holder.row.is_some() && holder.party != *own)
}

fn is_ignored(book: &mut Book, own: &Party, ownership: &Ownership) -> bool {
    ownership.can_mirror() && book.ignored(own, ownership.attribute()) != Ignored::No
}

/// Gives `found`, with the stored value of each mirror that is not to show as drift.
pub async fn after_own_writes(backend: &dyn Backend, refresh: &mut Refresh, mut found: Object) -> Object {
    let (options, state_view) = {
        let book = backend.connection().book();
        (book.options.clone(), book.state_view.clone())
    };
    let Some(spec) = spec(&refresh.type_name).filter(|_| state_view == StateView::Whole) else { return found };
    // A read leaves out the attributes that name the resource.
    let whole = refresh.prior.overlaid(&found);
    if options.asks_for_drift {
        for attribute in quiet_sets(backend, spec, refresh, &whole) {
            found.set_value(attribute, refresh.prior.value(attribute).clone());
        }
        keep_count(backend, spec, refresh, &mut found).await;
    } else if options.can_save && !options.is_destroying {
        match unheld(backend, spec, &whole).await {
            Some(unheld) => refresh.private.set(UNHELD_NOTE, &unheld),
            None => refresh.private.remove(UNHELD_NOTE),
        }
    }
    found
}

/// The value for [`UNHELD_NOTE`]. `None` if other resources hold none of the mirrored grants, or that cannot be told.
async fn unheld(backend: &dyn Backend, spec: &TypeSpec, found: &Object) -> Option<BTreeSet<String>> {
    let connection = backend.connection();
    if let Some((object, count)) = counted(backend, spec, found) {
        return unheld_attachments(backend, &object, count)
            .await
            .filter(|_| count > 0)
            .map(|all| all.iter().map(key_digest).collect());
    }
    let (mut book, own) = (connection.book(), party(spec, found));
    let mirrors = spec.owns.iter().filter(|one| one.presence == Presence::Mirrored || is_ignored(&mut book, &own, one));
    let all = Vec::from_iter(mirrors.flat_map(|one| one.grants(found, connection.site()).into_keys()));
    let unheld =
        BTreeSet::from_iter(all.iter().filter(|grant| !is_held_by_another(&book, grant, &own)).map(key_digest));
    (unheld.len() < all.len()).then_some(unheld)
}

/// The attributes that only mirror a set, and in which all that has changed is this state's doing.
fn quiet_sets(backend: &dyn Backend, spec: &TypeSpec, refresh: &Refresh, found: &Object) -> Vec<&'static str> {
    let mut book = backend.connection().book();
    let mut quiet = Vec::new();
    let site = backend.connection().site();
    let noted: Option<BTreeSet<String>> = refresh.private.get(UNHELD_NOTE);
    let own = party(spec, &refresh.prior);
    for ownership in &spec.owns {
        if !is_mirror(&spec.name, ownership.attribute(), &refresh.private) && !is_ignored(&mut book, &own, ownership) {
            continue;
        }
        let [had, has]: [Grants; 2] = [&refresh.prior, found].map(|state| ownership.grants(state, site));
        let meaning = PolicyText::of_members(spec, ownership);
        let is_same = |old: &String, new: &String| meaning.is_none_or(|meaning| meaning.is_same(old, new));
        let mut changed = has.iter().filter(|(grant, new)| !had.get(grant).is_some_and(|old| is_same(old, new)));
        let gains_are_ours = changed.all(|(grant, _)| is_held_by_another(&book, grant, &own));
        let was_held = |grant| noted.as_ref().is_some_and(|unheld| !unheld.contains(&key_digest(grant)));
        let mut lost = had.keys().filter(|grant| !has.contains_key(grant));
        if gains_are_ours
            && lost.all(|grant| was_held(grant) || book.state_index().owners_of(grant).any(|owner| *owner != own))
        {
            quiet.push(ownership.attribute());
        }
    }
    quiet
}

/// The managed policy in `state`, and its `attachment_count`.
fn counted(backend: &dyn Backend, spec: &TypeSpec, state: &Object) -> Option<(ObjectId, usize)> {
    let count = state.value(spec.attachment_count()?).as_text()?.parse().ok()?;
    Some((spec.object_id(state, backend.connection().site())?, count))
}

/// The attachments of a policy that nobody here holds or would remove. It takes a call only if there may be some.
async fn unheld_attachments(backend: &dyn Backend, policy: &ObjectId, count: usize) -> Option<Vec<Grant>> {
    let mut all = Vec::new();
    if backend.connection().book().state_index().attachments_of(policy) != count {
        all = backend.grants_of(policy).await.ok()?;
    }
    let mut book = backend.connection().book();
    let state_index = book.state_index();
    all.retain(|grant| !is_held_by_another(&book, grant, &Party::default()) && !state_index.has_owner_of(grant));
    Some(all)
}

/// Keeps the stored `attachment_count` if the attachments that no resource holds are the same as at the last refresh.
async fn keep_count(backend: &dyn Backend, spec: &TypeSpec, refresh: &Refresh, found: &mut Object) {
    let [before, now] = [&refresh.prior, &*found].map(|state| counted(backend, spec, state));
    let (Some(((_, had), (policy, has))), Some(attribute)) = (before.zip(now), spec.attachment_count()) else { return };
    let noted = refresh.private.get::<BTreeSet<String>>(UNHELD_NOTE).or((had == 0).then(BTreeSet::new));
    let Some(noted) = noted.filter(|_| had != has) else { return };
    if unheld_attachments(backend, &policy, has).await.is_some_and(|all| noted == all.iter().map(key_digest).collect())
    {
        found.set_value(attribute, refresh.prior.value(attribute).clone());
    }
}
