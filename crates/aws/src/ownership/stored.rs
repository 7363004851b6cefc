//! The ledger's rows, from a state or a saved plan.

use std::collections::HashMap;

use steadyiam_converge::explain::Listed;
use steadyiam_converge::ledger::{Grant, Holder, Style};
use steadyiam_plugin::stand_in::Mode;
use steadyiam_plugin::state_file::{StateFile, Stored};
use steadyiam_plugin::{Object, Occasion, Private, StringSet};

use super::Relation;
use super::stakes::{Presence, Stake, Subset, party, stakes};
use crate::fields::{ACCOUNT_ID, NAME};
use crate::iam::Kind;
use crate::{Client, same_account};

/// The account, as a JSON string. An attachment of one of AWS's own policies has nothing else that shows it.
const ACCOUNT_NOTE: &str = "steadyiam.account";
/// The names of the attributes that a role's configuration set at its last apply, as a JSON list. Its state cannot tell.
pub(crate) const OWNED_NOTE: &str = "steadyiam.owned";

pub(crate) fn meet(client: &Client, type_name: &str, state: &Object, private: &mut Private, occasion: Occasion) {
    if stakes(type_name).is_empty() {
        return;
    }
    client.ledger.observe(&party(type_name, state), occasion == Occasion::Refresh);
    // A refresh that changes private data counts as a change for `-refresh-only`, so it does that only where it helps.
    if let Some(account) = client.account().filter(|_| occasion == Occasion::Apply || client.ledger.has_neighbours()) {
        private.set(ACCOUNT_NOTE, &account);
    }
}

/// A resource in the state that has a say in some set.
pub(super) struct Stakeholder<'a> {
    pub(super) type_name: &'a str,
    pub(super) stakes: Vec<Stake>,
    pub(super) stored: Stored,
    pub(super) account: Option<String>,
}

/// Calls `visit` on one at a time, so that the whole state is never unpacked at once.
pub(super) fn each_stakeholder<'a>(state: &'a StateFile, mut visit: impl FnMut(Stakeholder<'a>)) {
    let accounts = accounts(state);
    for resource in state.resources.iter().filter(|resource| resource.mode() == Mode::Resource) {
        let (type_name, stakes) = (resource.type_name.as_str(), stakes(&resource.type_name));
        for stored in resource.instances_under(|_| !stakes.is_empty()) {
            visit(Stakeholder {
                type_name,
                stakes: stakes.clone(),
                account: accounts.get(&stored.provider).cloned(),
                stored,
            });
        }
    }
}

/// The account of each provider configuration, from any object that shows it.
fn accounts(state: &StateFile) -> HashMap<String, String> {
    let mut accounts = HashMap::new();
    for resource in &state.resources {
        let shown = |stored: &Stored| match resource.mode() {
            Mode::Data => stored.attributes.given(ACCOUNT_ID),
            Mode::Resource => stored
                .private
                .get(ACCOUNT_NOTE)
                .or_else(|| same_account::of_iam_object(&stored.attributes, &stored.identity)),
        };
        let name = &resource.type_name;
        if name == "aws_caller_identity" || (resource.mode() == Mode::Resource && name.starts_with("aws_iam_")) {
            let telling = resource.instances_under(|provider| !accounts.contains_key(provider));
            let found: Vec<_> = telling.filter_map(|stored| Some((shown(&stored)?, stored.provider))).collect();
            accounts.extend(found.into_iter().map(|(account, provider)| (provider, account)));
        }
    }
    accounts
}

pub fn holders(state: &StateFile) -> Vec<Holder> {
    let mut holders = Vec::new();
    each_stakeholder(state, |Stakeholder { type_name, stakes, stored, account }| {
        let grants = stakes
            .iter()
            .filter(|stake| stake.is_counted())
            .flat_map(|stake| stake.bare_grants(&stored.attributes))
            .collect();
        let party = party(type_name, &stored.attributes);
        holders.push(Holder { address: stored.address, party, provider: stored.provider, account, grants });
    });
    holders
}

/// Calls `visit` with every IAM object and grant that the state has, and its account if that shows.
/// What a role only mirrors is left out: nothing would ever remove it.
pub(crate) fn names_in(state: &StateFile, mut visit: impl FnMut(&str, Option<&str>)) {
    let accounts = accounts(state);
    for resource in state.resources.iter().filter(|r| r.mode() == Mode::Resource && r.type_name.starts_with("aws_iam_"))
    {
        let stakes = stakes(&resource.type_name);
        for Stored { attributes, provider, private, .. } in resource.instances() {
            let account = accounts.get(&provider).map(String::as_str);
            visit(&format!("{} {:?}", resource.type_name, attributes.get(NAME)), account);
            let owned: StringSet = private.get(OWNED_NOTE).unwrap_or_default();
            stakes
                .iter()
                .filter(|stake| stake.presence != Presence::Mirrored || owned.contains(stake.attribute))
                .flat_map(|stake| stake.bare_grants(&attributes))
                .for_each(|grant| visit(&grant.to_string(), account));
        }
    }
}

/// The attachments and memberships that a resource lists.
pub fn links_in(type_name: &str, object: &Object) -> Vec<Listed> {
    let mut all = Vec::new();
    for stake in stakes(type_name) {
        let Subset::Iam { relation, owner } = stake.set else { continue };
        let owner = object.get(owner);
        for member in stake.members(object).keys() {
            let (holder, grant) = match relation.as_iam_has_it(&owner, member) {
                (Relation::AttachedPolicies(kind), holder, arn) => (kind.named(holder), format!("policy {arn:?}")),
                // Any other inline policy comes with its document.
                (Relation::InlinePolicies(kind), holder, name) if stake.style == Style::Permits => {
                    (kind.named(holder), format!("inline policy {name:?}"))
                }
                (Relation::InlinePolicies(_), ..) => continue,
                (_, user, group) => (Kind::User.named(user), format!("membership of group {group:?}")),
            };
            let outlasts = stake.owns_whole_set() && type_name.ends_with("_exclusive");
            all.push(Listed {
                holder: holder.to_string(),
                grant,
                attribute: stake.attribute,
                outlasts,
                is_added: stake.style != Style::Permits,
            });
        }
    }
    all
}

/// The grants that a change in a saved plan adds. `before` is empty for a create or a replacement.
pub fn added_by(type_name: &str, before: &Object, after: &Object) -> Vec<Grant> {
    let added = |stake: Stake| {
        let (had, mut has) = (stake.bare_grants(before), stake.bare_grants(after));
        has.retain(|grant| !had.contains(grant));
        has
    };
    stakes(type_name).into_iter().filter(|stake| stake.style != Style::Permits).flat_map(added).collect()
}
