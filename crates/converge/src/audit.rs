//! Finds the grants that several resources of one state share or disagree about, for `doctor`. Never writes.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Grant, GrantSet, Grants, Presence, Relation, Style};
use steadyiam_terraform::Result;
use steadyiam_terraform::state::StateFile;

use crate::inventory::instances;
use crate::names::DEFAULT_PREFIX;
use crate::{Backend, PolicyText};

#[derive(Default)]
pub struct Audit {
    /// What several resources own together, which is safe only under `run`.
    pub shared: Vec<String>,
    /// What several resources disagree about, each with its remedy.
    pub conflicts: Vec<String>,
}

/// The members that one resource lists for one set, such as a role's attached policies.
struct Listing {
    address: String,
    style: Style,
    meaning: Option<PolicyText>,
    set: GrantSet,
    grants: Grants,
}

/// The listings that the state shows to be configured. One that may only mirror the service is left out.
fn listings(state: &StateFile) -> Vec<Listing> {
    let mut all = Vec::new();
    for instance in instances(state) {
        let object = &instance.stored.attributes;
        let site = &instance.site;
        for ownership in &instance.spec.owns {
            let is_configured =
                matches!(ownership.presence, Presence::Always | Presence::IfSet) && ownership.is_set_in(object);
            let Some(set) = ownership.set(object, site).filter(|_| is_configured) else { continue };
            let address = instance.stored.address.clone();
            let meaning = PolicyText::of_members(instance.spec, ownership);
            all.push(Listing { address, style: ownership.style, meaning, set, grants: ownership.grants(object, site) });
        }
    }
    all
}

fn addresses(listings: &[&Listing]) -> String {
    Vec::from_iter(listings.iter().map(|listing| listing.address.as_str())).join(" and ")
}

pub fn audit(state: &StateFile) -> Audit {
    let listings = listings(state);
    let mut audit = Audit::default();
    let (mut holders, mut owners) =
        (BTreeMap::<&Grant, Vec<&Listing>>::new(), BTreeMap::<&GrantSet, Vec<&Listing>>::new());
    for listing in &listings {
        for grant in listing.grants.keys().filter(|_| listing.style != Style::Allowlist) {
            holders.entry(grant).or_default().push(listing);
        }
        if listing.style != Style::Additive {
            owners.entry(&listing.set).or_default().push(listing);
        }
    }
    for (&grant, all) in &holders {
        // An exclusive set is meant to list what other resources hold.
        let all =
            Vec::from_iter(all.iter().copied().filter(|one| one.style != Style::Exclusive || one.meaning.is_some()));
        let [first, _, ..] = all[..] else { continue };
        let differs = |other: &&Listing| {
            first.meaning.is_some_and(|meaning| !meaning.is_same(&first.grants[grant], &other.grants[grant]))
        };
        if all.iter().any(differs) {
            audit.conflicts.push(format!(
                "{} hold {grant}, with different documents. Merge them, or rename one.",
                addresses(&all)
            ));
        } else {
            audit.shared.push(format!("{grant}, by {}", addresses(&all)));
        }
    }
    for (set, all) in owners {
        let (sharing, whole): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| one.style == Style::Shared);
        if sharing.len() > 1 {
            audit.shared.push(format!("{}, by {}", set.owner.as_str(), addresses(&sharing)));
        }
        for Listing { address, grants, .. } in whole {
            for (grant, others) in
                holders.iter().filter(|(grant, _)| set.contains(grant) && !grants.contains_key(grant))
            {
                audit.conflicts.extend(others.iter().map(|Listing { address: other, .. }| {
                    format!("{other} holds {grant}, which {address} does not list and so would remove. List it there, or remove {other}.")
                }));
            }
        }
    }
    audit.shared.dedup();
    audit
}

/// The inline policies with generated names that no resource holds, on the users, groups and roles that the state names.
/// Each is a live grant, left by an apply that lost track of it.
pub async fn stray_inline_policies(backend: &dyn Backend, state: &StateFile) -> Result<Vec<String>> {
    let site = backend.connection().site();
    let mut sets = BTreeSet::new();
    let mut held = BTreeSet::new();
    for instance in instances(state).filter(|instance| instance.site.scope().may_be(&site.scope())) {
        for ownership in &instance.spec.owns {
            let (Relation::InlinePolicies(kind) | Relation::AttachedPolicies(kind, _)) = ownership.relation else {
                continue;
            };
            let inline = Relation::InlinePolicies(kind);
            let set =
                ownership.set(&instance.stored.attributes, site).filter(|_| Relation::all_of(kind).contains(&inline));
            sets.extend(set.map(|set| GrantSet { relation: inline, ..set }));
            if ownership.presence != Presence::Mirrored && ownership.style != Style::Allowlist {
                held.extend(ownership.grants(&instance.stored.attributes, site).into_keys());
            }
        }
    }
    let mut strays = Vec::new();
    for set in sets {
        let noun = set.relation.owner_kind().noun();
        let owner = set.owner.as_str();
        for name in backend.list(&set).await?.iter().flatten().filter(|name| name.starts_with(DEFAULT_PREFIX)) {
            let grant = set.grant(name);
            strays.extend((!held.contains(&grant)).then(|| {
                format!("No resource holds {grant}. Delete it if it is a leftover, or import it as aws_iam_{noun}_policy with the id {owner}:{name}.")
            }));
        }
    }
    Ok(strays)
}
