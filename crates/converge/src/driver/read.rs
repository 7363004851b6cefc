//! Refreshing an attribute that lists a set's members.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use steadyiam_catalog::{GrantSet, Ownership, Presence, Style, Tie, ownerships};
use steadyiam_terraform::{Object, Private, Refresh, Result, StringSet};

use crate::Backend;
use crate::inventory::OWNED_NOTE;
use crate::run::Connection;

/// Each of `names` as `known` spells it, where the service takes the two for one name, as IAM does `Admin` and `admin`.
fn spelled_like(set: &GrantSet, names: Vec<String>, known: &StringSet) -> StringSet {
    let spellings = BTreeMap::from_iter(known.iter().map(|name| (set.grant(name), name)));
    let spell = |name: String| match spellings.get(&set.grant(&name)) {
        Some(spelling) if !known.contains(&name) => (*spelling).clone(),
        _ => name,
    };
    names.into_iter().map(spell).collect()
}

/// What `attribute` should list now. `None` if the set's owner is gone.
pub async fn members(backend: &dyn Backend, refresh: &Refresh, attribute: &str) -> Result<Option<StringSet>> {
    let connection = backend.connection();
    let Refresh { type_name, prior, .. } = refresh;
    let ownership = ownerships(type_name).iter().find(|ownership| ownership.attribute() == attribute);
    let Some((ownership, set)) = ownership.and_then(|one| Some((one, one.set(prior, connection.site())?))) else {
        return Ok(None);
    };
    let Some(found) = backend.list(&set).await? else { return Ok(None) };
    let own = StringSet::from_iter(ownership.members(prior).into_keys());
    let mut found = spelled_like(&set, found, &own);
    let mut book = connection.book();
    found.retain(|member| match ownership.style {
        _ if own.contains(member) => true,
        Style::Additive => false,
        Style::Exclusive | Style::Allowlist => true,
        Style::Shared => {
            let is_held_by_another = book.has_holder_here(&set.grant(member));
            book.was_filtered |= is_held_by_another;
            !is_held_by_another
        }
    });
    Ok(Some(found))
}

/// For how much longer a member that `found` has gained may be a stale read, because another resource has just removed
/// it. This resource's own private data has no note of that write.
pub fn doubt_of_gains(connection: &Connection, refresh: &Refresh, found: &Object, window: Duration) -> Duration {
    let is_owned = |ownership: &&Ownership| !is_mirror(&refresh.type_name, ownership.attribute(), &refresh.private);
    let gained =
        ownerships(&refresh.type_name).iter().filter(|one| one.can_mirror()).filter(is_owned).flat_map(|ownership| {
            let Some(set) = ownership.set(&refresh.prior, connection.site()) else { return Vec::new() };
            let had = ownership.members(&refresh.prior);
            ownership
                .members(found)
                .keys()
                .filter(|member| !had.contains_key(*member))
                .map(|member| set.grant(member))
                .collect()
        });
    gained.map(|grant| connection.book().removals.doubt(&grant, window)).max().unwrap_or_default()
}

/// For how much longer a read may lack a grant only because it is from before a replacement put that back.
pub fn doubt_of_losses(
    connection: &Connection,
    refresh: &Refresh,
    found: Option<&Object>,
    window: Duration,
) -> Duration {
    let site = connection.site();
    let grants = |state: &Object| {
        let place = Tie::in_arguments(&refresh.type_name, state, &site.scope()).and_then(|(tie, _)| tie.into_grant());
        let held = ownerships(&refresh.type_name).iter().flat_map(|one| one.grants(state, site).into_keys());
        BTreeSet::from_iter(held.chain(place))
    };
    if connection.book().removals.is_empty() {
        return Duration::ZERO;
    }
    // A read leaves out the attributes that name the resource.
    let found = found.map(|found| refresh.prior.overlaid(found));
    let lost = &grants(&refresh.prior) - &found.as_ref().map(grants).unwrap_or_default();
    lost.iter().map(|grant| connection.book().removals.doubt_absence(grant, window)).max().unwrap_or_default()
}

/// Whether `attribute` shows what the service has, and is not known to be configured.
pub fn is_mirror(type_name: &str, attribute: &str, private: &Private) -> bool {
    let is_it =
        ownerships(type_name).iter().any(|one| one.presence == Presence::Mirrored && one.attribute() == attribute);
    is_it && !private.get::<StringSet>(OWNED_NOTE).is_some_and(|owned| owned.contains(attribute))
}
