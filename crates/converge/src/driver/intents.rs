//! What one resource's plan does with each tie that its state has.

use steadyiam_catalog::{Grant, Grants, Members, Ownership, Tie, TypeSpec, spec};
use steadyiam_plugin::Change;
use steadyiam_terraform::{Object, Value};

use super::desired::desired;
use crate::deletions::{Intent, TiePlan};
use crate::inventory::party;
use crate::ledger::Party;
use crate::run::Connection;

pub(super) fn of(connection: &Connection, change: Change<'_>) -> Vec<(Tie, TiePlan)> {
    let Some(prior) = change.prior else { return Vec::new() };
    let spec = spec(change.type_name);
    let party = spec
        .map_or_else(|| Party { type_name: change.type_name.to_owned(), id: String::new() }, |one| party(one, prior));
    let is_update = change.planned.is_some() && !change.is_replacement;
    let tie_plan = |intent, document| TiePlan { party: party.clone(), intent, document, is_update };
    let mut all = Vec::from_iter(
        in_arguments(connection, change, prior).map(|(tie, intent)| (tie, tie_plan(intent, String::new()))),
    );
    for (spec, ownership) in spec.iter().flat_map(|spec| spec.owns.iter().map(move |ownership| (*spec, ownership))) {
        if ownership.relation.owner_kind().is_native() {
            let grants = in_set(connection, (spec, ownership), change, prior).into_iter();
            all.extend(grants.map(|(grant, intent, document)| (Tie::Grant(grant), tie_plan(intent, document))));
        }
    }
    all
}

fn in_arguments(connection: &Connection, change: Change<'_>, prior: &Object) -> Option<(Tie, Intent)> {
    let (tie, argument) = Tie::in_arguments(change.type_name, prior, &connection.site().scope())?;
    let intent = match change.planned.map(|planned| planned.value(argument)) {
        None => Intent::Drops,
        Some(planned) if planned.is_empty() => Intent::Drops,
        Some(_) if change.is_replacement => Intent::Recreates,
        Some(planned) if planned == prior.value(argument) => Intent::Keeps,
        Some(planned) if *planned == Value::Unknown || matches!(tie, Tie::Boundary { .. }) => Intent::MayKeep,
        Some(_) => Intent::Drops,
    };
    Some((tie, intent))
}

/// The intent for each member of one set, with its document. A member that the state only mirrors is left out.
fn in_set(
    connection: &Connection,
    (spec, ownership): (&TypeSpec, &Ownership),
    change: Change<'_>,
    prior: &Object,
) -> Vec<(Grant, Intent, String)> {
    let site = connection.site();
    let had = ownership.grants(prior, site);
    let Some(set) = ownership.set(prior, site).filter(|_| !had.is_empty() && ownership.can_hold()) else {
        return Vec::new();
    };
    let Some(planned) = change.planned else {
        return had.into_keys().map(|grant| (grant, Intent::Drops, String::new())).collect();
    };
    let desired = desired(connection, (spec, ownership), Some(prior), planned, change.config);
    // Members are keyed under the owner's old name, since a rename takes them along.
    let by_grant =
        |members: Members| Grants::from_iter(members.into_iter().map(|(name, text)| (set.grant(&name), text)));
    let listed = by_grant(ownership.members(planned));
    let is_given_up = desired.is_none() && planned.value(ownership.attribute()) != prior.value(ownership.attribute());
    let desired_grants = by_grant(desired.map(|desired| desired.members).unwrap_or_default());
    let is_complete = ownership.is_complete(planned, site);
    let stays_put = ownership.set(planned, site).is_none_or(|planned| planned == set);
    let (party, book) = (party(spec, prior), connection.book());
    let intent = |grant: &Grant, document: &str| {
        let is_held = book.ledger.possible_holders(grant).any(|holder| holder.party == party && holder.is_sure());
        Some(match listed.get(grant) {
            _ if is_given_up => is_held.then_some(Intent::Drops)?,
            Some(_) if !desired_grants.contains_key(grant) && !is_held => return None,
            None if is_complete => Intent::Drops,
            _ if change.is_replacement && !stays_put => Intent::Drops,
            _ if change.is_replacement => Intent::Recreates,
            Some(text) if text == document => Intent::Keeps,
            Some(text) if !text.is_empty() => Intent::Recreates,
            Some(_) | None => Intent::MayKeep,
        })
    };
    let mut all = Vec::new();
    for (grant, document) in had {
        all.extend(intent(&grant, &document).map(|intent| (grant, intent, document)));
    }
    all
}
