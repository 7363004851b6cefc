//! Guarding the grants of a type that stock serves. Stock removes what it is told to, so the ledger is asked first.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Grant, Ownership, Presence, TypeSpec, spec};
use steadyiam_plugin::Change;
use steadyiam_plugin::stand_in::{Action, Permit};
use steadyiam_terraform::{Diagnostic, ID, Object, Result, Value};

use super::replace::{before_delete, before_stock_adds};
use super::steps;
use crate::Backend;
use crate::inventory::party;
use crate::journal::Debt;
use crate::ledger::State;
use crate::run::{Connection, Decision};

pub async fn before_stock_apply(backend: &dyn Backend, change: Change<'_>) -> Result<Permit> {
    let connection = backend.connection();
    let mut permit = Permit::default();
    let Some(spec) = spec(change.type_name) else { return Ok(permit) };
    let Some(planned) = change.planned else {
        return match change.prior {
            Some(prior) => destroy(backend, spec, change.subject, prior).await,
            None => Ok(permit),
        };
    };
    // An object's own create comes after the old object's deletion, so its grants cannot be written too early.
    for ownership in spec.owns.iter().filter(|one| one.can_hold() && (spec.object.is_none() || change.prior.is_some()))
    {
        for (grant, document) in ownership.grants(planned, connection.site()) {
            before_stock_adds(backend, grant, document).await;
        }
    }
    let grants =
        |object| spec.owns.iter().flat_map(move |ownership| ownership.grants(object, connection.site()).into_keys());
    for grant in BTreeSet::from_iter(change.prior.into_iter().chain([planned]).flat_map(grants).map(|grant| grant.link))
    {
        permit.locks.push(connection.lock_link(grant).await);
    }
    let repeats = spec.owns.iter().any(|ownership| ownership.refuses_repeats) && change.prior.is_none();
    let id = grants(planned).next().filter(|_| repeats).and_then(|grant| id_in_place(connection, spec, &grant));
    if let Some((stock, id)) = change.stock.zip(id) {
        let known =
            Object::from_value(planned.clone().into_value().without_unknowns()).unwrap_or_default().with(ID, id);
        if let Some(found) = stock.read(change.type_name, &known).await? {
            // What the plan promised cannot be changed.
            let value =
                |name: &str, value: &Value| if value.is_known() { value.clone() } else { found.value(name).clone() };
            permit.action =
                Action::Adopt(planned.iter().map(|(name, planned)| (name.to_owned(), value(name, planned))).collect());
        }
    }
    Ok(permit)
}

/// The id of a resource that has put `grant` in place, and holds it or has had to leave it there.
fn id_in_place(connection: &Connection, spec: &TypeSpec, grant: &Grant) -> Option<String> {
    let book = connection.book();
    let holders =
        book.ledger.holders(grant).iter().filter(|holder| holder.is_sure() && holder.party.type_name == spec.name);
    let held = holders.map(|holder| holder.party.id.clone()).find(|id| !id.is_empty());
    let owed = || Some(book.debts.get(grant)?.resource.as_ref()?.1.get(ID.name)?.as_str()?.to_owned());
    held.or_else(owed).filter(|_| book.ledger.state(grant) != State::Removed)
}

async fn destroy(backend: &dyn Backend, spec: &TypeSpec, subject: &str, prior: &Object) -> Result<Permit> {
    let connection = backend.connection();
    let party = party(spec, prior);
    if let Some(object) = spec.object_id(prior, connection.site()).filter(|_| spec.makes_new_object()) {
        before_delete(backend, &object).await;
    }
    let mut permit = Permit::default();
    let own = |ownership: &&Ownership| ownership.presence == Presence::Always;
    let (left, removed): (Vec<&Ownership>, Vec<_>) =
        spec.owns.iter().filter(own).partition(|ownership| ownership.is_left_by_destroy(prior));
    for grant in left.iter().flat_map(|ownership| ownership.grants(prior, connection.site()).into_keys()) {
        steps::leave(backend, &party, &grant).await?;
    }
    let _names = connection.hold_names().await;
    let mut debts = BTreeMap::new();
    let mut is_as_stock_knows_it = true;
    for ownership in removed {
        for (stored, document) in ownership.grants(prior, connection.site()) {
            let grant = connection.book().ledger.current(&stored);
            let attributes =
                || (spec.name.clone(), serde_json::Value::from(&spec.without_policies(prior).into_value()));
            let resource = (!grant.link.is_native()).then(attributes);
            is_as_stock_knows_it &= grant == stored;
            debts.insert(
                grant.link.clone(),
                Debt { resource, ..steps::debt(backend, spec, ownership, grant, &document) },
            );
        }
    }
    let mut going = Vec::new();
    for (link, debt) in debts {
        permit.locks.push(connection.lock_link(link).await);
        let grant = debt.grant.clone();
        match connection.book().release(&party, debt)? {
            Decision::Remove => going.push(grant),
            Decision::Keep(warning) => {
                is_as_stock_knows_it = false;
                permit.warnings.extend(warning);
            }
        }
    }
    if is_as_stock_knows_it {
        return Ok(permit);
    }
    if going.iter().any(|grant| !grant.link.is_native()) {
        let detail = "Another resource holds some of its grants, and stock can only remove them all. Take the others off its list and apply, then remove the resource.";
        return Err(Diagnostic::error(format!("Refusing to destroy {subject}"), detail));
    }
    for grant in going {
        backend.remove(&grant).await?;
        connection.removed(&grant);
    }
    Ok(Permit { action: Action::Forget, ..permit })
}
