//! Adding one resource's plan to the [tallies](crate::quotas) of the sets that it adds to.
//!
//! The service is read once for each set that a plan makes larger, and never for a plan that adds nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use steadyiam_catalog::{Grant, GrantSet, Listing, Ownership, Relation, Style, TypeSpec, spec};
use steadyiam_plugin::Change;
use steadyiam_policy::{Policy, Size};
use steadyiam_terraform::{Diagnostic, Object, Result, Value};

use super::desired::desired;
use super::preexisting::any_owner;
use crate::quotas::{Limit, Member, Tally};
use crate::run::Connection;
use crate::{Backend, digest};

/// The most sets that one resource's plan reads. Each new member of a group would otherwise cost a call.
const MOST_SETS_READ: usize = 20;
/// A call that gets no answer is otherwise retried for minutes.
const READ_LIMIT: Duration = Duration::from_secs(10);

type Tallies = BTreeMap<GrantSet, Tally>;

/// A diagnostic for each quota that the plan would exceed. Never writes.
pub async fn check_limits(backend: &dyn Backend, change: Change<'_>) -> Vec<Diagnostic> {
    let connection = backend.connection();
    let Some(spec) = spec(change.type_name).filter(|_| !connection.book().options.is_destroying) else {
        return Vec::new();
    };
    let mut own = Tallies::new();
    spec.owns.iter().for_each(|ownership| count(connection, (spec, ownership), change, &mut own));
    let is_applying = !connection.book().is_before_approval();
    let mut found = Vec::new();
    let mut sets = Vec::new();
    note_new_owner(connection, spec, change);
    for (set, tally) in own {
        // Half-way through an apply, or without the owner's name, only the resource's own members can be added up.
        if is_applying || set == any_owner(set.relation, &set.scope) {
            found.extend(tally.verdict(set.relation, change.subject).filter(|one| one.is_error || !is_applying));
            if !is_applying && spec.object.is_none() {
                found.extend(
                    connection.book().quotas.unnamed.entry(set.relation).or_default().add(set.relation, &tally),
                );
            }
        } else {
            merge(connection, &set, tally);
            sets.push(set);
        }
    }
    let claim_read = |set: &&GrantSet| {
        with_tally(connection, set, |tally| tally.grows) && connection.book().quotas.read.insert((*set).clone())
    };
    for set in Vec::from_iter(sets.iter().filter(claim_read).take(MOST_SETS_READ)) {
        if connection.book().quotas.cannot_read {
            break;
        }
        // Stock's plan makes no such call, so a failure is passed over. What the plans want is still added up.
        let existing = tokio::time::timeout(READ_LIMIT, read(backend, set)).await.ok().and_then(Result::ok);
        connection.book().quotas.cannot_read |= existing.is_none();
        with_tally(connection, set, |tally| tally.existing = existing);
    }
    for set in sets {
        let verdict =
            with_tally(connection, &set, |tally| tally.verdict(set.relation, &set.owner_id().entity.to_string()));
        found.extend(verdict.filter(|one| connection.book().quotas.reported.insert((set, one.is_error))));
    }
    found
}

fn with_tally<T>(connection: &Connection, set: &GrantSet, work: impl FnOnce(&mut Tally) -> T) -> T {
    work(connection.book().quotas.tallies.entry((connection.number, set.clone())).or_default())
}

fn merge(connection: &Connection, set: &GrantSet, own: Tally) {
    with_tally(connection, set, |tally| {
        tally.wanted.extend(own.wanted);
        tally.dropped.extend(own.dropped);
        tally.unknown += own.unknown;
        tally.whole = own.whole.or(tally.whole.take());
        tally.grows |= own.grows;
    });
}

/// An object that the plan creates or replaces starts with nothing, so there is nothing to read.
fn note_new_owner(connection: &Connection, spec: &TypeSpec, change: Change<'_>) {
    let created = change.planned.filter(|_| change.prior.is_none() && spec.makes_new_object());
    if let Some(own) = spec.object.filter(|_| created.is_some()) {
        connection.book().quotas.unnamed.entry(Relation::InlinePolicies(own.kind)).or_default().owners += 1;
    }
    let Some(object) = created.and_then(|planned| spec.object_id(planned, connection.site())) else { return };
    for relation in Relation::all_of(object.entity.kind).into_iter().filter(|one| Limit::of(*one).is_some()) {
        let set = relation.of(object.entity.name.as_str(), object.scope.clone());
        with_tally(connection, &set, |tally| tally.existing = None);
        connection.book().quotas.read.insert(set);
    }
}

fn size(document: &str) -> Size {
    Policy::parse(document).map(|policy| Size::of(&policy)).unwrap_or_default()
}

/// The tally of the set in which IAM counts `grant`: a user's groups, for example, and not a group's users.
fn tally_for<'a>(tallies: &'a mut Tallies, grant: &Grant) -> Option<&'a mut Tally> {
    let set = grant.set();
    Limit::of(set.relation).map(|_| tallies.entry(set).or_default())
}

/// Adds to `own` what one resource's plan adds to and drops from one set.
fn count(connection: &Connection, (spec, ownership): (&TypeSpec, &Ownership), change: Change<'_>, own: &mut Tallies) {
    let site = connection.site();
    let had = change.prior.map(|prior| ownership.grants(prior, site)).unwrap_or_default();
    let desired =
        change.planned.and_then(|planned| desired(connection, (spec, ownership), change.prior, planned, change.config));
    let is_destroyed =
        change.planned.is_none() && change.prior.is_some_and(|prior| !ownership.is_left_by_destroy(prior));
    // Under `ignore_changes`, what the service has stays as it is.
    let planned = change.planned.filter(|_| desired.is_some_and(|desired| desired.is_as_planned));
    for grant in had.keys().filter(|_| is_destroyed || (planned.is_some() && ownership.style != Style::Allowlist)) {
        if let Some(tally) = tally_for(own, grant) {
            tally.dropped.insert(grant.clone());
        }
    }
    let Some(planned) = planned else { return };
    let set = ownership.set(planned, site).unwrap_or_else(|| any_owner(ownership.relation, &site.scope()));
    // The service gets the configuration's text, and one unknown part can make a whole planned list unknown.
    let written = ownership.members(change.config);
    if Limit::of(set.relation).is_some() {
        let tally = own.entry(set.clone()).or_default();
        count_unknown(ownership, change, tally);
        if ownership.owns_whole_set() {
            tally.whole =
                Some((written.keys().map(|member| set.grant(member)).collect(), std::mem::take(&mut tally.unknown)));
        }
    }
    if ownership.style == Style::Allowlist {
        return;
    }
    let after = ownership.members(planned);
    let before = change.prior.map(|prior| ownership.members(prior)).unwrap_or_default();
    let mut add = |grant: &Grant, member: Member, document: &str, name: Option<&String>| {
        let Some(tally) = tally_for(own, grant) else { return };
        let stored = name.and_then(|name| before.get(name)).filter(|_| had.contains_key(grant));
        let size = match stored {
            // An unchanged document is not sent, and the service may have it in either spelling.
            Some(stored) if name.and_then(|name| after.get(name)) == Some(stored) => size(stored).min(size(document)),
            _ => size(document),
        };
        tally.grows |= stored.is_none_or(|stored| size.least > self::size(stored).least);
        tally.wanted.insert(member, size);
    };
    if let Some(document) = generated_document(ownership, change.config) {
        let name = after.keys().next();
        add(&set.grant(name.map_or("", String::as_str)), Member::Generated(digest(document)), document, name);
    }
    for (name, document) in &written {
        add(&set.grant(name), Member::Named(set.grant(name)), document, Some(name));
    }
}

/// The document of an inline policy whose name is generated or not known yet.
fn generated_document<'a>(ownership: &Ownership, config: &'a Object) -> Option<&'a str> {
    let is_unnamed = matches!(ownership.listing, Listing::One(_)) && ownership.members(config).is_empty();
    config.value(ownership.document.filter(|_| is_unnamed)?).as_str()
}

fn count_unknown(ownership: &Ownership, change: Change<'_>, tally: &mut Tally) {
    let listed = change.config.value(ownership.attribute());
    tally.unknown += match ownership.listing {
        // A replacement is planned with its prior state and then without, and must count once.
        Listing::One(_) if change.prior.is_none() => usize::from(*listed == Value::Unknown),
        Listing::Many(_) if ownership.owns_whole_set() => listed.items().iter().filter(|one| !one.is_known()).count(),
        _ => 0,
    };
    tally.grows |= tally.unknown > 0;
}

async fn read(backend: &dyn Backend, set: &GrantSet) -> Result<BTreeMap<Grant, Size>> {
    let connection = backend.connection();
    let owner = connection.book().ledger.name_before_plan(&set.owner_id()).clone();
    let stored = GrantSet { owner, ..set.clone() };
    let mut existing = BTreeMap::new();
    for member in BTreeSet::from_iter(backend.list(&stored).await?.unwrap_or_default()) {
        let grant = set.grant(&member);
        let is_counted = with_tally(connection, set, |tally| tally.leaves_alone(&grant));
        let document = if is_counted { backend.document(&stored.grant(&member)).await? } else { None };
        existing.insert(grant, size(&document.unwrap_or_default()));
    }
    Ok(existing)
}
