//! Which resource owns which grant.

mod sets;
mod stakes;

use steadyiam_converge::explain::Listed;
use steadyiam_converge::ledger::{Grant, Holder, Position, Style};
use steadyiam_converge::ownership::Links;
use steadyiam_plugin::stand_in::Mode;
use steadyiam_plugin::state_file::StateFile;
use steadyiam_plugin::{Change, Diagnostic, Object, Occasion, Result};

use crate::Client;
pub(crate) use sets::{Grants, Relation};
pub(crate) use stakes::{STAKES, Stake, party};

pub(crate) fn meet(client: &Client, type_name: &str, state: &Object, occasion: Occasion) {
    if Stake::of(type_name).is_some() {
        client.ledger.observe(&party(type_name, state), occasion == Occasion::Refresh);
    }
}

/// The ledger's rows.
pub fn holders(state: &StateFile) -> Vec<Holder> {
    let mut holders = Vec::new();
    for resource in state.resources.iter().filter(|resource| resource.mode() == Mode::Resource) {
        let Some(stake) = Stake::of(&resource.type_name) else { continue };
        holders.extend(resource.instances().map(|stored| Holder {
            party: party(stake.type_name, &stored.attributes),
            grants: stake.grants(&stored.attributes),
            // One server can go by several addresses over time, so the state does not record it.
            account: None,
            address: stored.address,
            provider: stored.provider,
        }));
    }
    holders
}

/// The grants that a change in a saved plan adds. `before` is empty for a create or a replacement.
pub fn added_by(type_name: &str, before: &Object, after: &Object) -> Vec<Grant> {
    let Some(stake) = Stake::of(type_name) else { return Vec::new() };
    let had = stake.grants(before);
    stake.grants(after).into_iter().filter(|grant| !had.contains(grant)).collect()
}

/// The attachments and memberships that a resource lists.
pub fn links_in(type_name: &str, object: &Object) -> Vec<Listed> {
    let Some((stake, owner)) = Stake::of(type_name).and_then(|stake| Some((stake, stake.owner(object)?))) else {
        return Vec::new();
    };
    let listed = |member: String| {
        let (holder, grant) = match stake.relation {
            Relation::PoliciesOf(holder) => {
                (format!("MinIO {} {owner:?}", holder.word()), format!("policy {member:?}"))
            }
            Relation::UsersOfGroup => (format!("MinIO user {member:?}"), format!("membership of group {owner:?}")),
            Relation::GroupsOfUser => (format!("MinIO user {owner:?}"), format!("membership of group {member:?}")),
            Relation::Canned | Relation::BucketPolicies => return None,
        };
        Some(Listed { holder, grant, attribute: stake.members, outlasts: stake.leaves_set, is_added: true })
    };
    stake.members(object).into_keys().filter_map(listed).collect()
}

/// A user, as the ledger knows it.
pub(crate) fn user(name: &str) -> Grant {
    Grant::new(format!("MinIO user {name:?}"))
}

pub(crate) async fn preview(client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
    if let ("minio_iam_user", Some(prior), None) = (change.type_name, change.prior, change.planned) {
        client.ledger.doom(&user(&prior.get(crate::fields::NAME)));
    }
    let Some(stake) = Stake::of(change.type_name) else { return Vec::new() };
    let nothing = Object::default();
    let (prior, planned) = (change.prior.unwrap_or(&nothing), change.planned.unwrap_or(&nothing));
    let (party, same_owner) = (party(change.type_name, prior), stake.owner(prior) == stake.owner(planned));
    client.ledger.observe(&party, false);
    // Core asks once for a plan that keeps a generated name, even when it is about to replace the resource.
    let is_generated =
        change.planned.is_some() && stake.relation == Relation::Canned && change.config.value(stake.members).is_empty();
    if is_generated {
        return Vec::new();
    }
    let (mut before, mut found) =
        (if stake.leaves_set && !same_owner { Vec::new() } else { stake.grants(prior) }, Vec::new());
    // Core drops the warnings of a replacement's second plan, so its create is looked at in the first.
    let has_moved = !same_owner || (!stake.is_plural() && prior.value(stake.members) != planned.value(stake.members));
    if change.planned.is_some() && (change.prior.is_none() || has_moved) && client.server().is_ok() {
        match unshown(client, stake, change.subject, planned).await {
            Ok((strays, warning)) => {
                before.extend(strays);
                found.extend(warning);
            }
            Err(error) => found.push(Diagnostic::warning(
                format!("Cannot tell what {} would replace", change.subject),
                error.to_string(),
            )),
        }
    }
    let set = stake.relation.seen_by(party.clone(), stake.owner(planned).unwrap_or_default(), client);
    let wanted = stake.members(planned);
    let with_document = |(member, text): (&String, &String)| {
        (set.links.grant(member), set.links.meaning().zip(Some(text.clone()).filter(|text| !text.is_empty())))
    };
    let after = wanted.iter().filter(|_| stake.owner(planned).is_some()).map(with_document).collect();
    // A resource that goes lets go of its own grants only.
    let style = if stake.style == Style::Excludes && !same_owner && change.prior.is_some() {
        Style::Holds
    } else {
        stake.style
    };
    let complete = change.planned.is_none() || stake.is_complete(planned);
    found.extend(client.ledger.plan(Position {
        party: &party,
        subject: change.subject,
        style,
        counted: true,
        before,
        after,
        complete,
    }));
    if same_owner {
        found.extend(set.restore(&stake.members(prior), &wanted).await.err());
    }
    found
}

/// What is already there, and a create would remove or overwrite.
async fn unshown(
    client: &Client,
    stake: &Stake,
    subject: &str,
    planned: &Object,
) -> Result<(Vec<Grant>, Option<Diagnostic>)> {
    let (owner, wanted) = (stake.owner(planned), stake.members(planned));
    let set = stake.relation.seen_by(Default::default(), owner.clone().unwrap_or_default(), client);
    if stake.style == Style::Excludes && client.ledger.may_announce(owner.map(|_| set.links.grant("*")).as_ref()) {
        return set.announce_strays(subject, &wanted, stake.is_complete(planned)).await;
    }
    let Some(((name, document), meaning)) = wanted.first_key_value().zip(set.links.meaning()) else {
        return Ok(Default::default());
    };
    let grant = set.links.grant(name);
    let existing = if client.ledger.is_news(&grant) { set.links.document(name).await? } else { None };
    Ok((Vec::new(), existing.and_then(|existing| meaning.overwriting(subject, &grant, &existing, document))))
}
