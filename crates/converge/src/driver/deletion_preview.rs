//! Tells the user, in the plan, what a deletion or a replacement does to the object's ties. Never writes.

use steadyiam_catalog::{ObjectId, Tie, TypeSpec, has_ties, spec};
use steadyiam_plugin::Change;
use steadyiam_terraform::{Cause, Diagnostic};

use super::{detect_deletion, intents, notices, rewrites, unmanaged};
use crate::Backend;
use crate::deletions::{Deletion, Existing, Intent, Successor, TieOutcome};
use crate::ledger::Fate;
use crate::run::{Book, Connection, StateView};

pub(super) async fn on_plan(backend: &dyn Backend, change: Change<'_>) -> Vec<Diagnostic> {
    let connection = backend.connection();
    if !has_ties(change.type_name) || !connection.site().scope().is_resolved() {
        return Vec::new();
    }
    let tie_plans = intents::of(connection, change);
    let mut ties = Vec::from_iter(tie_plans.iter().map(|(tie, _)| tie.clone()));
    tie_plans.into_iter().for_each(|(tie, tie_plan)| connection.book().record_tie_plan(tie, tie_plan));
    let spec = spec(change.type_name);
    let mut found = spec.map(|spec| rewrites::on_plan(connection, spec, change)).unwrap_or_default();
    if !connection.book().is_before_approval() {
        return Vec::new();
    }
    let existing = spec.zip(change.prior).and_then(|(spec, prior)| Existing::of(spec, prior, connection.site()));
    let deletion = spec.and_then(|spec| detect_deletion::of(connection, spec, existing.as_ref(), change));
    // A create that follows a plan of the same object is the second plan of a replacement, whose warnings core drops.
    let follows_a_plan =
        |deletion: &Deletion| deletion.is_final && connection.book().deletions.was_planned(&deletion.existing.object);
    let is_second_plan = existing.is_none() && deletion.as_ref().is_some_and(follows_a_plan);
    if let Some(deletion) = deletion.filter(|deletion| connection.book().deletions.add(deletion.clone())) {
        let object = &deletion.existing.object;
        ties.extend(connection.book().deletions.ties().filter(|tie| tie.involves(object)).cloned());
        found.extend(about_object(connection, &deletion, change));
        found.extend(unmanaged::look(backend, &deletion).await);
    }
    let mut book = connection.book();
    if let Some(existing) = existing {
        book.deletions.planned(existing.clone());
        found.extend(unmanaged::after_plan_of(&mut book, &existing));
    }
    found.extend(ties.iter().filter_map(|tie| about_tie(&book, tie)));
    found.retain(|one| book.deletions.reported.insert(format!("{}{one}", connection.site().home)));
    for warning in found.iter_mut().filter(|one| is_second_plan && !one.is_error) {
        warning.cause = Cause::DroppedByCore;
    }
    found
}

fn about_object(connection: &Connection, deletion: &Deletion, change: Change<'_>) -> Vec<Diagnostic> {
    let Existing { object, party, .. } = &deletion.existing;
    let mut book = connection.book();
    if spec(&party.type_name).is_some_and(TypeSpec::makes_new_object) {
        book.expect(object.clone(), Fate::ToDelete);
    }
    if deletion.successor == Successor::None {
        return Vec::new();
    }
    let path = change.planned.and_then(detect_deletion::path_in);
    let mut found = rewrites::on_replacement(&mut book, &deletion.existing, path);
    let has_known_name =
        spec(change.type_name).is_some_and(|spec| change.config.value(spec.name_attribute()).is_known());
    if !deletion.is_final {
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
    let outcome = book.deletions.outcome_of(tie)?;
    let deleted_ends = || tie.objects().into_iter().filter(|object| book.deletions.deletion_of(object).is_some());
    let blocks = |object: &ObjectId| {
        book.deletions
            .deletion_of(object)
            .is_some_and(|deletion| tie.blocks(object.entity.kind, deletion.existing.by_force))
    };
    let tie_plans = book.deletions.tie_plans(tie);
    let holders = || tie_plans.iter().filter(|tie_plan| tie_plan.intent >= Intent::MayKeep);
    let may_be_replaced = || holders().any(|tie_plan| book.may_force_replacement(&tie_plan.party.type_name));
    let lacks_state = book.state_view != StateView::Whole;
    match outcome {
        TieOutcome::PutBack | TieOutcome::PutBackIfKept if lacks_state => {
            let object = deleted_ends().find(blocks).or_else(|| deleted_ends().next())?;
            Some(notices::needs_trigger(tie, &object, blocks(&object)))
        }
        TieOutcome::PutBack | TieOutcome::PutBackIfKept => {
            Some(notices::puts_back(tie, &deleted_ends().next()?, outcome == TieOutcome::PutBack))
        }
        TieOutcome::Released | TieOutcome::Superseded if lacks_state => {
            Some(notices::removed_too_late(tie, book.deletions.blocked_until_update(tie)?))
        }
        TieOutcome::Lost(_) | TieOutcome::Blocks(_) if matches!(tie, Tie::Credential { .. }) && may_be_replaced() => {
            None
        }
        TieOutcome::Lost(object) => Some(notices::lost(tie, &object)),
        TieOutcome::Blocks(object) => {
            let is_final = book.deletions.deletion_of(&object).is_some_and(|deletion| deletion.is_final);
            Some(notices::still_configured(tie, &object, !lacks_state && is_final && !may_be_replaced()))
        }
        TieOutcome::Released | TieOutcome::Superseded | TieOutcome::Recreated => None,
    }
}
