//! Telling from one resource's plan whether the apply deletes an object, and what takes its name.

use steadyiam_catalog::TypeSpec;
use steadyiam_plugin::Change;
use steadyiam_terraform::Object;

use crate::deletions::{Deletion, Existing, Successor};
use crate::ledger::Fate;
use crate::run::{Connection, StateView};

/// The deletion that `change` implies, if any. `existing` is the object of the resource's prior state.
pub(super) fn of(
    connection: &Connection,
    spec: &TypeSpec,
    existing: Option<&Existing>,
    change: Change<'_>,
) -> Option<Deletion> {
    match existing {
        Some(existing) => of_existing(connection, spec, existing, change),
        None => by_create(connection, spec, change.planned?),
    }
}

pub(super) fn path_in(planned: &Object) -> Option<&str> {
    planned.value("path").as_str()
}

fn of_existing(connection: &Connection, spec: &TypeSpec, existing: &Existing, change: Change<'_>) -> Option<Deletion> {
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
    if !spec.makes_new_object() && book.state_view != StateView::Absent {
        let holders = book.ledger.holders(&existing.object.document());
        let is_shared = holders.iter().filter(|holder| holder.row.is_some()).count() > 1;
        if successor != Successor::None || is_shared || !is_final {
            return None;
        }
    }
    Some(Deletion { existing: existing.clone(), successor, is_final })
}

/// Core does not say that it replaces a tainted or triggered resource. Only the create of a name that is taken shows it.
fn by_create(connection: &Connection, spec: &TypeSpec, planned: &Object) -> Option<Deletion> {
    let name = spec.object?.kind.named(planned.value(spec.name_attribute()).as_str()?);
    let site = connection.site();
    let mut book = connection.book();
    book.deletions.will_create(name.clone(), site.scope(), path_in(planned).map(str::to_owned));
    let seen = book.deletions.existing(&name, &site.scope()).map(|found| found.cloned());
    let has_tainted = book.state.as_ref().is_some_and(|state| state.has_tainted());
    let tainted = has_tainted.then(|| book.state_index().tainted(&name, site)).flatten();
    let is_tainted = tainted.is_some();
    let existing = seen.unwrap_or(tainted)?;
    let successor = existing.succeeded_by(path_in(planned));
    if book.state_view != StateView::Absent && !spec.makes_new_object() {
        return None;
    }
    if let Some(known) = book.deletions.deletion_of(&existing.object) {
        return Some(Deletion { successor, ..known.clone() });
    }
    let is_forced = book.state_view == StateView::Absent
        || (book.deletions.was_planned(&existing.object) && book.may_force_replacement(&spec.name));
    let is_renamed = matches!(book.fate(&existing.object), Some(Fate::ToRename(_)));
    (is_tainted || (is_forced && !is_renamed)).then_some(Deletion { existing, successor, is_final: true })
}
