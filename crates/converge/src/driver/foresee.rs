//! Tells the user, in the plan, what a deletion or a replacement does to the object's ties. Never writes.

use steadyiam_catalog::{ObjectId, Tie, TypeSpec, has_ties, spec};
use steadyiam_plugin::Change;
use steadyiam_terraform::{Cause, Diagnostic};

use super::{dooms, intents, notices, outsiders, rewrites};
use crate::Backend;
use crate::deletions::{Doom, Existing, Intent, Outlook, Successor};
use crate::ledger::Fate;
use crate::run::{Book, Connection, Sight};

pub(super) async fn on_plan(backend: &dyn Backend, change: Change<'_>) -> Vec<Diagnostic> {
    let connection = backend.connection();
    if !has_ties(change.type_name) || !connection.site().scope().is_resolved() {
        return Vec::new();
    }
    let stances = intents::of(connection, change);
    let mut ties = Vec::from_iter(stances.iter().map(|(tie, _)| tie.clone()));
    stances.into_iter().for_each(|(tie, stance)| connection.book().heard(tie, stance));
    let spec = spec(change.type_name);
    let mut found = spec.map(|spec| rewrites::on_plan(connection, spec, change)).unwrap_or_default();
    if !connection.book().is_before_approval() {
        return Vec::new();
    }
    let existing = spec.zip(change.prior).and_then(|(spec, prior)| Existing::of(spec, prior, connection.site()));
    let doom = spec.and_then(|spec| dooms::of(connection, spec, existing.as_ref(), change));
    // A create that follows a plan of the same object is the second plan of a replacement, whose warnings core drops.
    let follows_a_plan = |doom: &Doom| doom.is_final && connection.book().deletions.was_planned(&doom.existing.object);
    let is_unshown = existing.is_none() && doom.as_ref().is_some_and(follows_a_plan);
    if let Some(doom) = doom.filter(|doom| connection.book().deletions.doom(doom.clone())) {
        let object = &doom.existing.object;
        ties.extend(connection.book().deletions.ties().filter(|tie| tie.involves(object)).cloned());
        found.extend(about_object(connection, &doom, change));
        found.extend(outsiders::look(backend, &doom).await);
    }
    let mut book = connection.book();
    if let Some(existing) = existing {
        book.deletions.planned(existing.clone());
        found.extend(outsiders::after_plan_of(&mut book, &existing));
    }
    found.extend(ties.iter().filter_map(|tie| about_tie(&book, tie)));
    found.retain(|one| book.deletions.told.insert(format!("{}{one}", connection.site().home)));
    for warning in found.iter_mut().filter(|one| is_unshown && !one.is_error) {
        warning.cause = Cause::Unshown;
    }
    found
}

fn about_object(connection: &Connection, doom: &Doom, change: Change<'_>) -> Vec<Diagnostic> {
    let Existing { object, party, .. } = &doom.existing;
    let mut book = connection.book();
    if spec(&party.type_name).is_some_and(TypeSpec::makes_new_object) {
        book.expect(object.clone(), Fate::ToDelete);
    }
    if doom.successor == Successor::None {
        return Vec::new();
    }
    let path = change.planned.and_then(dooms::path_in);
    let mut found = rewrites::on_replacement(&mut book, &doom.existing, path);
    let has_known_name =
        spec(change.type_name).is_some_and(|spec| change.config.value(spec.name_attribute()).is_known());
    if !doom.is_final {
        found.push(notices::name_is_contested(object));
    } else if has_known_name {
        found.extend(book.creates_before_destroy(party).map(|cause| notices::name_is_taken(object, &cause)));
    }
    let is_held = |grant| book.ledger.holders(grant).iter().any(|holder| holder.is_sure() && holder.party != *party);
    if book.options.is_targeted && book.ledger.grants_of(object).any(is_held) {
        found.push(notices::only_targets_return(object));
    }
    found
}

fn about_tie(book: &Book, tie: &Tie) -> Option<Diagnostic> {
    let outlook = book.deletions.outlook(tie)?;
    let doomed = || tie.objects().into_iter().filter(|object| book.deletions.doom_of(object).is_some());
    let blocks = |object: &ObjectId| {
        book.deletions.doom_of(object).is_some_and(|doom| tie.blocks(object.entity.kind, doom.existing.by_force))
    };
    let stances = book.deletions.stances(tie);
    let holders = || stances.iter().filter(|stance| stance.intent >= Intent::MayKeep);
    let may_be_replaced = || holders().any(|stance| book.may_force_replacement(&stance.party.type_name));
    let is_alone = book.sight != Sight::Whole;
    match outlook {
        Outlook::PutBack | Outlook::PutBackIfKept if is_alone => {
            let object = doomed().find(blocks).or_else(|| doomed().next())?;
            Some(notices::needs_trigger(tie, &object, blocks(&object)))
        }
        Outlook::PutBack | Outlook::PutBackIfKept => {
            Some(notices::puts_back(tie, &doomed().next()?, outlook == Outlook::PutBack))
        }
        Outlook::Released | Outlook::Superseded if is_alone => {
            Some(notices::removed_too_late(tie, book.deletions.blocked_until_update(tie)?))
        }
        Outlook::Lost(_) | Outlook::Blocks(_) if matches!(tie, Tie::Credential { .. }) && may_be_replaced() => None,
        Outlook::Lost(object) => Some(notices::lost(tie, &object)),
        Outlook::Blocks(object) => {
            let is_final = book.deletions.doom_of(&object).is_some_and(|doom| doom.is_final);
            Some(notices::still_configured(tie, &object, !is_alone && is_final && !may_be_replaced()))
        }
        Outlook::Released | Outlook::Superseded | Outlook::Recreated => None,
    }
}
