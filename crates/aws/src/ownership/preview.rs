//! A plan's effect on grants that it does not show: those of other resources, and those that nobody holds.

use steadyiam_converge::ledger::{Grant, Party, Position, Style, Verdict};
use steadyiam_plugin::stand_in::Permit;
use steadyiam_plugin::{Change, Diagnostic, Object, Result};

use super::stakes::{Presence, Stake, Subset, party, stakes};
use super::{Configured, Relation};
use crate::Client;
use crate::fields::NAME;

pub(crate) async fn preview(client: &Client, configured: &Configured, change: Change<'_>) -> Vec<Diagnostic> {
    let (nothing, mut found) = (Object::default(), Vec::new());
    let (prior, planned) = (change.prior.unwrap_or(&nothing), change.planned.unwrap_or(&nothing));
    let party = party(change.type_name, prior);
    client.ledger.observe(&party, false);
    for stake in stakes(change.type_name) {
        let (is_whole, is_configured) =
            (stake.owns_whole_set(), configured.has(change.type_name, &stake, change.config));
        let in_force = match stake.presence {
            // Destroying a resource that owns a whole set leaves the set as it is.
            _ if change.planned.is_none() => !is_whole && stake.is_counted(),
            Presence::Always => true,
            Presence::IfSet => !change.config.value(stake.attribute).is_null(),
            Presence::Mirrored => is_configured,
        };
        if !in_force {
            continue;
        }
        let (mut before, mut after) = (stake.bare_grants(prior), stake.grants(planned));
        if let Subset::Iam { owner, .. } = stake.set
            && is_whole
            && prior.value(owner.name) != planned.value(owner.name)
        {
            before.clear();
        }
        // Core asks once for a plan that keeps a generated name, even when it is about to replace the resource.
        if stake.attribute == NAME.name && change.planned.is_some() && change.config.value(NAME.name).is_empty() {
            (before, after) = (Vec::new(), Vec::new());
        }
        // Under `ignore_changes` it has no wish as to the document.
        after.iter_mut().filter(|_| !is_configured).for_each(|(_, document)| *document = None);
        // Core drops the warnings of a replacement's second plan, so its create is looked at in the first.
        let has_moved = stake.presence == Presence::Always && stake.place(prior) != stake.place(planned);
        let is_newly_set = stake.presence == Presence::IfSet && prior.value(stake.attribute).is_null();
        if change.planned.is_some() && (change.prior.is_none() || has_moved || is_newly_set) {
            match unshown(client, &stake, change, planned).await {
                Ok((strays, warnings)) => {
                    before.extend(strays);
                    found.extend(warnings);
                }
                Err(error) => found.push(Diagnostic::warning(
                    format!("Cannot tell what {} would replace", change.subject),
                    error.to_string(),
                )),
            }
        }
        // Stock gives no heed to the ledger, so a set that it serves is its alone.
        let style = if stake.style == Style::Shares && change.stock.is_some() { Style::Excludes } else { stake.style };
        let complete = change.planned.is_none_or(|planned| stake.is_complete(planned));
        let position = Position {
            party: &party,
            subject: change.subject,
            style,
            counted: stake.is_counted(),
            before,
            after,
            complete,
        };
        found.extend(client.ledger.plan(position));
        if let Subset::Iam { relation, owner } = stake.set
            && style != Style::Permits
            && prior.get(owner) == planned.get(owner)
        {
            let set = relation.seen_by(party.clone(), planned.get(owner), client);
            found.extend(set.restore(&stake.members(prior), &stake.members(planned)).await.err());
        }
    }
    found
}

/// What is already there, and a first apply would remove or overwrite: the strays, and warnings that name it all.
async fn unshown(
    client: &Client,
    stake: &Stake,
    change: Change<'_>,
    planned: &Object,
) -> Result<(Vec<Grant>, Vec<Diagnostic>)> {
    let (mut strays, mut warnings) = (Vec::new(), Vec::new());
    // A new user, group, role or bucket has nothing yet.
    if client.session().is_err() || (change.prior.is_none() && stake.presence != Presence::Always) {
        return Ok((strays, warnings));
    }
    match stake.set {
        Subset::Sole(policy) => {
            if let Some(((grant, stock), (meaning, wanted))) =
                policy.grant(planned).zip(change.stock).zip(policy.wanted(planned))
                && client.ledger.is_news(&grant)
                && let Some(existing) = policy.existing(stock, client, planned).await?
            {
                warnings.extend(meaning.overwriting(change.subject, &grant, &existing, &wanted));
            }
        }
        Subset::Iam { relation, owner } => {
            // A user that is being renamed is still found under its old name.
            let owner = change.prior.filter(|_| stake.presence == Presence::IfSet).unwrap_or(planned).given(owner);
            let (iam, wanted) = (client.iam()?, stake.members(planned));
            let set = owner.as_ref().map(|owner| relation.grant(owner, "*"));
            let searches = stake.owns_whole_set() && client.ledger.may_announce(set.as_ref());
            let Some(owner) = owner.filter(|owner| !iam.is_new(owner)) else { return Ok((strays, warnings)) };
            if searches {
                let set = relation.seen_by(Party::default(), &owner, client);
                let (found, warning) = set.announce_strays(change.subject, &wanted, stake.is_complete(planned)).await?;
                (strays, warnings) = (found, Vec::from_iter(warning));
            }
            if let (Relation::InlinePolicies(kind), Some(meaning), true) =
                (relation, relation.meaning(), stake.style != Style::Permits)
            {
                for (name, document) in &wanted {
                    let grant = relation.grant(&owner, name);
                    let existing =
                        if client.ledger.is_news(&grant) { iam.inline_policy(kind, &owner, name).await? } else { None };
                    warnings.extend(
                        existing.and_then(|existing| meaning.overwriting(change.subject, &grant, &existing, document)),
                    );
                }
            }
        }
    }
    Ok((strays, warnings))
}

/// Stock removes what it is told to, so the ledger has to be asked before it is told.
pub(crate) async fn permit(client: &Client, change: Change<'_>) -> Result<Permit> {
    let mut permit = Permit::default();
    let (Some(object), stakes) = (change.planned.or(change.prior), stakes(change.type_name)) else { return Ok(permit) };
    let party = party(change.type_name, object);
    for stake in stakes.iter().filter(|stake| stake.is_counted()) {
        let grants = stake.bare_grants(object);
        let is_single = grants.len() == 1 && stakes.len() == 1;
        for grant in grants {
            permit.locks.extend(if is_single { Some(client.ledger.lock(&grant).await) } else { None });
            if change.planned.is_some() {
                client.ledger.adding(&grant);
            } else if stake.style == Style::Excludes {
                client.ledger.leave(&party, &grant);
            } else if let Verdict::Keep(warning) = client.ledger.release(&party, &grant)? {
                if !is_single {
                    let detail = format!(
                        "Another resource holds {grant}, and {} would remove it too. Leave {} out of --stock.",
                        change.subject, change.type_name
                    );
                    return Err(Diagnostic::error(format!("Refusing to destroy {}", change.subject), detail));
                }
                permit.forget = true;
                permit.warnings.extend(warning);
            }
        }
    }
    Ok(permit)
}
