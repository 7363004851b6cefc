//! Ownership as a state has it, for `doctor`.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_converge::ledger::Style;
use steadyiam_plugin::state_file::StateFile;
use steadyiam_plugin::{Meaning, Result};

use super::Relation;
use super::stakes::{Presence, Subset};
use super::stored::each_stakeholder;
use crate::Client;
use crate::names::DEFAULT_PREFIX;

#[derive(Default)]
pub struct Audit {
    /// What several resources own together, which is safe only under `run`.
    pub shared: Vec<String>,
    /// What several resources disagree about, each with its remedy.
    pub conflicts: Vec<String>,
}

pub fn audit(state: &StateFile) -> Audit {
    let (mut held, mut whole_sets) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    each_stakeholder(state, |one| {
        let (object, address, place) =
            (&one.stored.attributes, &one.stored.address, one.account.as_ref().unwrap_or(&one.stored.provider));
        for stake in one.stakes.iter().filter(|stake| stake.presence != Presence::Mirrored) {
            for (grant, content) in stake.grants(object).into_iter().filter(|_| stake.is_counted()) {
                held.entry((place.clone(), grant.key().to_owned())).or_default().push((
                    address.clone(),
                    stake.style,
                    grant,
                    content,
                ));
            }
            let is_unset = stake.presence == Presence::IfSet && object.value(stake.attribute).is_null();
            if let (Subset::Iam { relation, owner }, false) = (stake.set, stake.style == Style::Holds || is_unset) {
                let listed: BTreeSet<String> =
                    stake.bare_grants(object).iter().map(|grant| grant.key().to_owned()).collect();
                whole_sets.entry((place.clone(), relation, object.get(owner))).or_default().push((
                    address.clone(),
                    stake.style,
                    listed,
                ));
            }
        }
    });
    let mut audit = Audit::default();
    for holders in held.values() {
        // An exclusive set is meant to list what other resources hold.
        let holders: Vec<_> =
            holders.iter().filter(|(_, style, _, content)| *style != Style::Excludes || content.is_some()).collect();
        let [(_, _, grant, first), _, ..] = holders[..] else { continue };
        let names = holders.iter().map(|(address, ..)| address.as_str()).collect::<Vec<_>>().join(" and ");
        let differs = |other: &Option<(_, String)>| {
            first.as_ref().zip(other.as_ref()).is_some_and(|((meaning, a), (_, b))| meaning.respell(a, b, None) != *b)
        };
        if holders.iter().any(|(.., content)| differs(content)) {
            audit.conflicts.push(format!("{names} hold {grant}, with different documents. Merge them, or rename one."));
        } else {
            audit.shared.push(format!("{grant}, by {names}"));
        }
    }
    for ((place, relation, owner), owners) in &whole_sets {
        let sharing: Vec<&str> = owners
            .iter()
            .filter(|(_, style, _)| *style == Style::Shares)
            .map(|(address, ..)| address.as_str())
            .collect();
        if sharing.len() > 1 {
            audit.shared.push(format!("{owner}, by {}", sharing.join(" and ")));
        }
        // The words of a grant stand around its member's name.
        let pattern = relation.grant(owner, "*");
        let Some((start, end)) = pattern.key().split_once('*') else { continue };
        for (address, _, listed) in owners.iter().filter(|(_, style, _)| *style != Style::Shares) {
            let in_set =
                held.iter().filter(|((at, key), _)| at == place && key.starts_with(start) && key.ends_with(end));
            for (other, _, grant, _) in
                in_set.filter(|((_, key), _)| !listed.contains(key)).flat_map(|(_, holders)| holders)
            {
                audit.conflicts.push(format!("{other} holds {grant}, which {address} does not list and so would remove. List it there, or remove {other}."));
            }
        }
    }
    audit.shared.dedup();
    audit
}

/// The inline policies with generated names that no resource holds, on the users, groups and roles that the state names.
/// Each is a live grant, left by an apply that lost track of it.
pub async fn stray_inline_policies(client: &Client, state: &StateFile) -> Result<Vec<String>> {
    let (mut owners, mut held) = (BTreeSet::new(), BTreeSet::new());
    each_stakeholder(state, |one| {
        let here = one.account.as_deref().zip(client.account()).is_none_or(|(theirs, ours)| theirs == ours);
        for stake in one.stakes.iter().filter(|_| here) {
            let Subset::Iam { relation: Relation::InlinePolicies(kind) | Relation::AttachedPolicies(kind), owner } =
                stake.set
            else {
                continue;
            };
            owners.insert((kind, one.stored.attributes.get(owner)));
            let grants = stake.bare_grants(&one.stored.attributes).into_iter().filter(|_| stake.is_counted());
            held.extend(grants.map(|grant| grant.key().to_owned()));
        }
    });
    let mut strays = Vec::new();
    for (kind, owner) in owners {
        let relation = Relation::InlinePolicies(kind);
        let names = relation.list(client.iam()?, &owner).await?.into_iter().flatten();
        for name in
            names.filter(|name| name.starts_with(DEFAULT_PREFIX) && !held.contains(relation.grant(&owner, name).key()))
        {
            strays.push(format!(
                "No resource holds {}. Delete it if it is a leftover, or import it as aws_iam_{}_policy with the id {owner}:{name}.",
                relation.grant(&owner, &name),
                kind.word()
            ));
        }
    }
    Ok(strays)
}
