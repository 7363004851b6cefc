//! Finds the ties that no resource holds, on an object that the plan deletes: for example, a policy attached by hand.
//! They either block the delete or are lost with it, and the plan says which. Never writes.

use steadyiam_catalog::{ObjectId, Relation, Tie};
use steadyiam_terraform::Diagnostic;

use super::notices;
use crate::Backend;
use crate::deletions::{Deletion, Existing, Successor};
use crate::run::{Book, Ignored, StateView};
use crate::settle::DEFAULT_WINDOW;

/// Who can remove a tie before the delete.
enum Remover {
    /// A resource holds it or owns its set, so that resource's plan reports on it.
    Holder,
    /// The deletion of its other end takes it along.
    OtherDeletion,
    /// Only the resource of its other end can, which is still to be planned.
    OtherEnd(ObjectId),
    /// Something may whose plan does not show that, such as a provisioner or a CloudFormation stack.
    Unseen,
    Nobody,
}

/// The object's ties that its deletion matters to. A listing that fails adds none; the service still refuses a blocked
/// delete.
async fn on_service(backend: &dyn Backend, deletion: &Deletion) -> Vec<Tie> {
    let Existing { object, by_force, .. } = &deletion.existing;
    let matters = |tie: &Tie| deletion.successor == Successor::Same || tie.blocks(object.entity.kind, *by_force);
    let mut ties = Vec::new();
    for relation in Relation::all_of(object.entity.kind) {
        let set = relation.of(object.entity.name.as_str(), object.scope.clone());
        if matters(&Tie::Grant(set.grant(""))) {
            ties.extend(backend.grants_in(&set).await.into_iter().flatten().map(Tie::Grant));
        }
    }
    if matters(&Tie::Credential { of: object.clone(), id: String::new() }) {
        ties.extend(backend.other_ties(object).await);
    }
    ties
}

fn remover(book: &mut Book, tie: &Tie, object: &ObjectId) -> Remover {
    let state_index = book.state_index();
    let grant = if let Tie::Grant(grant) = tie { Some(grant) } else { None };
    // A list under `ignore_changes` shows nothing of what it loses.
    let is_watched = |(party, attribute)| book.ignored(party, attribute) == Ignored::No;
    let lists = Vec::from_iter(grant.iter().flat_map(|grant| state_index.lists_of(grant)).map(is_watched));
    let is_managed = grant.is_some_and(|grant| {
        book.ledger.possible_holders(grant).any(|holder| holder.is_sure() && !holder.is_forgotten())
            || book.has_statement_in(grant)
            || lists.contains(&true)
            || book.has_announced(grant)
            || book.is_removable_leftover(grant)
            || book.removals.was_removed_within(grant, DEFAULT_WINDOW)
    });
    if is_managed || state_index.has_tie(tie) || !book.deletions.tie_plans(tie).is_empty() {
        return Remover::Holder;
    }
    match tie.objects().into_iter().find(|end| end != object && state_index.has_object(end)) {
        Some(end) if book.deletions.deletion_of(&end).is_some() => Remover::OtherDeletion,
        Some(end) if !book.deletions.was_planned(&end) => Remover::OtherEnd(end),
        Some(end) if book.may_force_replacement_of(end.entity.kind) => Remover::Unseen,
        // Only its plan tells what an ignored list has been configured with.
        _ if !lists.is_empty() => Remover::Unseen,
        _ if state_index.has_unseen_writers || book.mentions("provisioner") => Remover::Unseen,
        _ if grant.is_some_and(|grant| book.may_gain_owner_of(grant)) => Remover::Unseen,
        _ => Remover::Nobody,
    }
}

fn blockers(book: &mut Book, ties: Vec<Tie>, object: &ObjectId) -> Vec<Diagnostic> {
    let (mut certain, mut possible, mut lost) = (Vec::new(), Vec::new(), Vec::new());
    let returns = book.deletions.deletion_of(object).is_some_and(|deletion| deletion.successor == Successor::Same);
    for tie in ties {
        match remover(book, &tie, object) {
            Remover::Holder => {}
            Remover::OtherDeletion => lost.extend(returns.then_some(tie)),
            Remover::OtherEnd(end) => book.deletions.waiting.entry(end).or_default().push((tie, object.clone())),
            Remover::Unseen => possible.push(tie),
            Remover::Nobody => certain.push(tie),
        }
    }
    let lists = [(certain, true), (possible, false)].into_iter().filter(|(ties, _)| !ties.is_empty());
    let held = lists.map(|(ties, is_certain)| notices::held_from_outside(&ties, object, is_certain));
    held.chain((!lost.is_empty()).then(|| notices::not_put_back(&lost, object))).collect()
}

pub(super) async fn look(backend: &dyn Backend, deletion: &Deletion) -> Vec<Diagnostic> {
    let Existing { object, by_force, .. } = &deletion.existing;
    let state_view = backend.connection().book().state_view.clone();
    // Without the state, nearly every tie would look unmanaged.
    if state_view != StateView::Whole && deletion.successor == Successor::None {
        return Vec::new();
    }
    let (blocking, mut going): (Vec<Tie>, Vec<Tie>) =
        on_service(backend, deletion).await.into_iter().partition(|tie| tie.blocks(object.entity.kind, *by_force));
    let mut book = backend.connection().book();
    if state_view != StateView::Whole {
        let unknown = Vec::from_iter(blocking.into_iter().filter(|tie| book.deletions.tie_plans(tie).is_empty()));
        return Vec::from_iter((!unknown.is_empty()).then(|| notices::holders_not_known(&unknown, object)));
    }
    let mut found = blockers(&mut book, blocking, object);
    going.retain(|tie| !matches!(remover(&mut book, tie, object), Remover::Holder));
    found.extend((!going.is_empty()).then(|| notices::not_put_back(&going, object)));
    found
}

/// Reports on the ties whose verdict had to wait for the plan of `existing`.
pub(super) fn after_plan_of(book: &mut Book, existing: &Existing) -> Vec<Diagnostic> {
    let waiting = book.deletions.waiting.remove(&existing.object).unwrap_or_default();
    waiting.into_iter().flat_map(|(tie, object)| blockers(book, vec![tie], &object)).collect()
}
