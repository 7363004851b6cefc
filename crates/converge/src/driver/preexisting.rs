//! Finds what is on the service already, and a resource's first apply would remove or overwrite. The diff shows
//! neither, so the plan warns. Never writes.

use std::time::Duration;

use steadyiam_catalog::{Grant, GrantSet, Ownership, Relation, Scope, Style, TypeSpec};
use steadyiam_plugin::Change;
use steadyiam_terraform::{Diagnostic, Object, Result};

use super::policy_grant::PolicyGrant;
use crate::ledger::State;
use crate::run::Connection;
use crate::{Backend, PolicyText};

/// Stock can wait minutes for an object that is not there.
const LOOK_UP_LIMIT: Duration = Duration::from_secs(10);

/// Gives `look` a time limit: a plan should not wait out an outage only to add a warning.
pub(super) async fn in_time<T>(look: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Diagnostic::error("The service gave no answer", format!("Waited {} s.", LOOK_UP_LIMIT.as_secs()));
    tokio::time::timeout(LOOK_UP_LIMIT, look).await.map_err(late)?
}

/// Stands for a set whose owner is known only after apply.
pub(super) fn any_owner(relation: Relation, scope: &Scope) -> GrantSet {
    relation.of("*", scope.clone())
}

/// Marks `set` as looked up. True only the first time, and only in the plan that the user will see.
///
/// Core plans again during the apply, and what is found only then was never approved.
fn claim_announcement(connection: &Connection, set: &GrantSet) -> bool {
    let mut book = connection.book();
    let home = &connection.site().home;
    let was_owner_unknown =
        book.unknown_owners.iter().any(|(other, number)| other == home && *number != connection.number);
    book.looked_up.insert(set.grant("*")) && !was_owner_unknown && book.saved_note.is_none()
}

/// True once for each grant that no resource has written.
fn claim_look_up(connection: &Connection, grant: &Grant) -> bool {
    let mut book = connection.book();
    !book.has_sure_holder(grant) && book.ledger.state(grant) == State::InUse && book.looked_up.insert(grant.clone())
}

/// Gives the strays (members of the set that the resource does not list) that the apply will remove, and warnings of
/// those and of each document that it will overwrite.
pub(super) async fn look(
    backend: &dyn Backend,
    (spec, ownership): (&TypeSpec, &Ownership),
    change: Change<'_>,
    planned: &Object,
) -> Result<(Vec<Grant>, Vec<Diagnostic>)> {
    let connection = backend.connection();
    let mut strays = Vec::new();
    let mut warnings = Vec::new();
    let site = connection.site();
    let Some(set) = ownership.set(planned, site).filter(|_| site.scope().is_resolved()) else {
        connection
            .book()
            .unknown_owners
            .extend(ownership.owns_whole_set().then(|| (site.home.clone(), connection.number)));
        return Ok((strays, warnings));
    };
    let owner = set.owner_id();
    let wanted = ownership.members(planned);
    let (stored, is_new) = {
        let book = connection.book();
        (
            GrantSet { owner: book.ledger.name_before_plan(&owner).clone(), ..set.clone() },
            book.ledger.is_created(&owner),
        )
    };
    if is_new || ownership.is_of_statements() {
        return Ok((strays, warnings));
    }
    if ownership.owns_whole_set() && owner.entity.kind.is_native() && claim_announcement(connection, &set) {
        let wanted = ownership.grants(planned, site);
        strays.extend(backend.list(&stored).await?.iter().flatten().map(|member| set.grant(member)));
        strays.retain(|grant| !wanted.contains_key(grant));
        strays.iter().for_each(|stray| connection.book().note.announce(stray));
        warnings.extend(will_remove(change.subject, &strays, ownership.is_complete(planned, site)));
    }
    let meaning = PolicyText::of_members(spec, ownership).filter(|_| ownership.style != Style::Allowlist);
    for (meaning, (member, document)) in meaning.into_iter().cycle().zip(&wanted) {
        let grant = set.grant(member);
        let existing = match change.stock {
            _ if !claim_look_up(connection, &grant) => None,
            _ if grant.link.is_native() => backend.document(&stored.grant(member)).await?,
            None => match PolicyGrant::of(backend, &grant, planned)? {
                Some(policy) => in_time(policy.document()).await?,
                None => None,
            },
            Some(stock) => {
                let Some(id) = ownership.import_id(planned, site, backend.realm().unwrap_or_default()) else {
                    continue;
                };
                let found = in_time(stock.import(change.type_name, &id)).await;
                // An error counts as no document, since stock has no single way to say that the object is yet to be
                // made.
                found.ok().flatten().and_then(|found| ownership.members(&found).remove(member))
            }
        };
        let existing = existing.filter(|text| !text.is_empty());
        let warning = existing.and_then(|existing| meaning.overwriting(change.subject, &grant, &existing, document));
        warnings.extend(warning.map(|warning| warning.at(ownership.document.unwrap_or(ownership.attribute()))));
    }
    Ok((strays, warnings))
}

fn will_remove(subject: &str, strays: &[Grant], is_complete: bool) -> Option<Diagnostic> {
    let list: String = strays.iter().map(|stray| format!("- {stray}\n")).collect();
    let unless = if is_complete { "" } else { ", unless they are among the values that are known only after apply" };
    let detail = format!("The apply removes these{unless}:\n{list}\nTo keep one, list it.");
    (!strays.is_empty()).then(|| Diagnostic::warning(format!("{subject} will remove what it does not list"), detail))
}
