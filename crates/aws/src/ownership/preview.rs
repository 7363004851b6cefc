//! A plan's effect on grants that it does not show: those of other resources, and those that nobody holds.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use steadyiam_converge::ledger::{Grant, Position, Style, Verdict};
use steadyiam_converge::ownership::spelled_like;
use steadyiam_converge::{PolicyText, digest};
use steadyiam_plugin::stand_in::Permit;
use steadyiam_plugin::{Change, Diagnostic, Meaning, Object, Result, locked};

use super::Relation;
use super::stakes::{Presence, Stake, Subset, party, stakes};
use crate::Client;
use crate::fields::NAME;

/// The values that configurations really give to mirrored attributes. Under `ignore_changes`, core hands a plan the
/// mirror as if it were configured, and that must not count as holding it.
#[derive(Clone, Default)]
pub(crate) struct Written(Arc<Mutex<HashSet<String>>>);

impl Written {
    fn mark(type_name: &str, stake: &Stake, config: &Object) -> Option<String> {
        let value = Some(config.value(stake.attribute)).filter(|value| !value.is_null())?;
        // Blocks are never null, but a role's are not managed unless there is one.
        let no_blocks = stake.attribute == crate::fields::INLINE_POLICY.name && value.is_empty();
        (!no_blocks).then(|| digest(&format!("{type_name} {} {value:?}", stake.attribute)))
    }

    pub(crate) fn note(&self, type_name: &str, config: &Object) {
        let mirrored = stakes(type_name).into_iter().filter(|stake| stake.presence == Presence::Mirrored);
        locked(&self.0).extend(mirrored.filter_map(|stake| Self::mark(type_name, &stake, config)));
    }

    fn has(&self, type_name: &str, stake: &Stake, config: &Object) -> bool {
        Self::mark(type_name, stake, config).is_some_and(|mark| locked(&self.0).contains(&mark))
    }
}

pub(crate) async fn preview(client: &Client, written: &Written, change: Change<'_>) -> Vec<Diagnostic> {
    let (nothing, mut found) = (Object::default(), Vec::new());
    let (prior, party) = (change.prior.unwrap_or(&nothing), party(change.type_name, change.prior.unwrap_or(&nothing)));
    client.ledger.observe(&party, false);
    for stake in stakes(change.type_name) {
        let in_force = match stake.presence {
            // Destroying a resource that owns a whole set leaves the set as it is.
            _ if change.planned.is_none() => matches!(stake.style, Style::Holds | Style::Shares) && stake.is_counted(),
            Presence::Always => true,
            Presence::IfSet => !change.config.value(stake.attribute).is_null(),
            Presence::Mirrored => written.has(change.type_name, &stake, change.config),
        };
        if !in_force {
            continue;
        }
        let (mut before, mut after) = (stake.bare_grants(prior), stake.grants(change.planned.unwrap_or(&nothing)));
        let is_first =
            change.prior.is_none() || (stake.presence == Presence::IfSet && prior.value(stake.attribute).is_null());
        if let Some(planned) = change.planned.filter(|_| is_first) {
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
        // Core asks once for a plan that keeps a generated name, even when it is about to replace the resource.
        if stake.attribute == NAME.name && change.planned.is_some() && change.config.value(NAME.name).is_empty() {
            (before, after) = (Vec::new(), Vec::new());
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
                && is_news(client, &grant)
                && let Some(existing) = policy.existing(stock, client, planned).await?
            {
                warnings.extend(overwriting(change, &grant, meaning, &existing, &wanted));
            }
        }
        Subset::Iam { relation, owner } => {
            // A user that is being renamed is still found under its old name.
            let owner = change.prior.unwrap_or(planned).given(owner);
            let (iam, wanted) = (client.iam()?, stake.members(planned));
            let set = owner.as_ref().map(|owner| Grant::new(format!("{relation:?} of {owner}")));
            let is_whole = matches!(stake.style, Style::Excludes | Style::Permits);
            let searches = is_whole && client.ledger.may_announce(set.as_ref());
            let Some(owner) = owner.filter(|owner| !iam.is_new(owner)) else { return Ok((strays, warnings)) };
            if searches {
                let found = spelled_like(
                    relation.list(iam, &owner).await?.unwrap_or_default(),
                    &wanted.keys().cloned().collect(),
                );
                strays.extend(
                    found
                        .iter()
                        .filter(|member| !wanted.contains_key(*member))
                        .map(|member| relation.grant(&owner, member)),
                );
                strays.iter().for_each(|stray| client.ledger.announce(stray));
                warnings.extend(removing(change, &strays, stake.is_complete(planned)));
            }
            if let (Relation::InlinePolicies(kind), Some(meaning), true) =
                (relation, relation.meaning(), stake.style != Style::Permits)
            {
                for (name, document) in &wanted {
                    let grant = relation.grant(&owner, name);
                    let existing =
                        if is_news(client, &grant) { iam.inline_policy(kind, &owner, name).await? } else { None };
                    warnings.extend(
                        existing.and_then(|existing| overwriting(change, &grant, meaning, &existing, document)),
                    );
                }
            }
        }
    }
    Ok((strays, warnings))
}

/// False if the plan shows what becomes of the grant, or it has been looked at already.
fn is_news(client: &Client, grant: &Grant) -> bool {
    !client.ledger.is_in_state(grant) && !client.ledger.is_added(grant)
}

fn removing(change: Change<'_>, strays: &[Grant], certain: bool) -> Option<Diagnostic> {
    let list: String = strays.iter().map(|stray| format!("- {stray}\n")).collect();
    let unless = if certain { "" } else { ", unless they are among the values that are known only after apply" };
    let detail = format!("The apply removes these{unless}:\n{list}\nTo keep one, list it.");
    (!strays.is_empty())
        .then(|| Diagnostic::warning(format!("{} will remove what it does not list", change.subject), detail))
}

/// `wanted` is empty while it is not known.
fn overwriting(
    change: Change<'_>,
    grant: &Grant,
    meaning: PolicyText,
    existing: &str,
    wanted: &str,
) -> Option<Diagnostic> {
    let detail = format!(
        "It exists already, and no resource in the state holds it. {}\n\nTo see the difference in the plan, import it first.",
        meaning.losses(existing, wanted)
    );
    (meaning.respell(wanted, existing, None) != existing)
        .then(|| Diagnostic::warning(format!("{} will overwrite {grant}", change.subject), detail))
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
