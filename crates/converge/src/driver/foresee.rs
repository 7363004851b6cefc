//! Telling the user, in the plan, what a deletion or a replacement does to all that hangs on the object. Never writes.

use steadyiam_catalog::{ObjectId, Tie, TypeSpec, has_ties, spec};
use steadyiam_plugin::Change;
use steadyiam_terraform::{Cause, Diagnostic, Object};

use super::{intents, notices, outsiders, rewrites};
use crate::Backend;
use crate::deletions::{Doom, Existing, Intent, Outlook, Successor};
use crate::ledger::Fate;
use crate::run::{Book, Connection, Sight};

pub(super) async fn on_plan(backend: &dyn Backend, change: Change<'_>) -> Vec<Diagnostic> {
    let connection = backend.connection();
    if !has_ties(change.type_name) || !connection.site().scope().is_resolved() {
        return Vec::new();
    }
    let says = intents::of(connection, change);
    let mut ties = Vec::from_iter(says.iter().map(|(tie, _)| tie.clone()));
    says.into_iter().for_each(|(tie, say)| connection.book().heard(tie, say));
    let spec = spec(change.type_name);
    let mut found = spec.map(|spec| rewrites::on_plan(connection, spec, change)).unwrap_or_default();
    if !connection.book().is_before_approval() {
        return Vec::new();
    }
    let existing = spec.zip(change.prior).and_then(|(spec, prior)| Existing::of(spec, prior, connection.site()));
    let doom = match (spec, &existing, change.planned) {
        (Some(spec), Some(existing), _) => doom_of_existing(connection, spec, existing, change),
        (Some(spec), None, Some(planned)) => doom_by_create(connection, spec, planned),
        _ => None,
    };
    // This is then the second plan of a replacement.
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

fn path_in(planned: &Object) -> Option<&str> {
    planned.value("path").as_str()
}

fn doom_of_existing(connection: &Connection, spec: &TypeSpec, existing: &Existing, change: Change<'_>) -> Option<Doom> {
    let mut book = connection.book();
    let own_successor = match change.planned {
        None => Successor::None,
        Some(_) if !change.is_replacement && !book.is_named_for_replacement(&existing.party) => return None,
        Some(planned) => {
            let name = change.config.value(spec.name_attribute());
            let is_other = |name: &str| existing.name.kind.named(name) != existing.name;
            let is_new_name = name.is_empty() || name.as_str().is_some_and(is_other);
            if is_new_name { Successor::None } else { existing.succeeded_by(path_in(planned)) }
        }
    };
    let successor = own_successor.max(book.deletions.planned_successor(existing));
    let is_final = change.planned.is_some() || !book.may_create(existing.name.kind);
    // Under `run`, a MinIO policy stays for as long as any resource writes it.
    if !spec.makes_new_object() && book.sight != Sight::Alone {
        let holders = book.ledger.holders(&existing.object.document());
        let is_shared = holders.iter().filter(|holder| holder.row.is_some()).count() > 1;
        if successor != Successor::None || is_shared || !is_final {
            return None;
        }
    }
    Some(Doom { existing: existing.clone(), successor, is_final })
}

/// Core does not say that it replaces a tainted or triggered resource. Only the create of a name that is taken shows it.
fn doom_by_create(connection: &Connection, spec: &TypeSpec, planned: &Object) -> Option<Doom> {
    let name = spec.object?.kind.named(planned.value(spec.name_attribute()).as_str()?);
    let site = connection.site();
    let mut book = connection.book();
    book.deletions.will_create(name.clone(), site.scope(), path_in(planned).map(str::to_owned));
    let seen = book.deletions.existing(&name, &site.scope()).map(|found| found.cloned());
    let has_tainted = book.state.as_ref().is_some_and(|state| state.has_tainted());
    let tainted = has_tainted.then(|| book.census().tainted(&name, site)).flatten();
    let is_tainted = tainted.is_some();
    let existing = seen.unwrap_or(tainted)?;
    let successor = existing.succeeded_by(path_in(planned));
    if book.sight != Sight::Alone && !spec.makes_new_object() {
        return None;
    }
    if let Some(known) = book.deletions.doom_of(&existing.object) {
        return Some(Doom { successor, ..known.clone() });
    }
    let is_forced = book.sight == Sight::Alone
        || (book.deletions.was_planned(&existing.object) && book.may_force_replacement(&spec.name));
    let is_renamed = matches!(book.fate(&existing.object), Some(Fate::ToRename(_)));
    (is_tainted || (is_forced && !is_renamed)).then_some(Doom { existing, successor, is_final: true })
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
    let path = change.planned.and_then(path_in);
    let mut found = rewrites::on_replacement(&mut book, &doom.existing, path);
    let has_known_name =
        spec(change.type_name).is_some_and(|spec| change.config.value(spec.name_attribute()).is_known());
    if !doom.is_final {
        found.push(notices::name_is_contested(object));
    } else if has_known_name && book.creates_before_destroy(party) {
        found.push(notices::name_is_taken(object));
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
    let says = book.deletions.says(tie);
    let holders = || says.iter().filter(|say| say.intent >= Intent::MayKeep);
    let may_be_replaced = || holders().any(|say| book.may_force_replacement(&say.party.type_name));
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
