//! Guards against working in the wrong account, where everything would read as gone and be created again.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::type_names::{CALLER_IDENTITY, has_own_arn, is_iam};
use steadyiam_converge::inventory::account_of_iam_object;
use steadyiam_plugin::Stock;
use steadyiam_terraform::state::StateFile;
use steadyiam_terraform::{Diagnostic, Object, Result};

use crate::Client;
use crate::fields::{ACCOUNT_ID, ARN, ID, REGISTRY_ID};
use steadyiam_policy::Arn;

fn in_arn(object: &Object) -> Option<String> {
    Arn::parse(object.value(ARN.name).as_str()?)?.account_id().map(str::to_owned)
}

fn elsewhere(state: &Object, stored: &str, ours: &str) -> Diagnostic {
    let name = state.given(ARN).or_else(|| state.given(ID)).unwrap_or_default();
    Diagnostic::error(
        format!("The state belongs to account {stored}, but the credentials to account {ours}"),
        format!(
            "The state has {name:?} in account {stored}. Nothing was changed. Use that account's credentials, or the right workspace. If the object is gone or meant to move, remove it from the state first."
        ),
    )
}

/// Fails if the stored resource shows that it is in another account than the client's.
pub(crate) fn check_stored(client: &Client, type_name: &str, state: &Object, identity: &Object) -> Result<()> {
    // Other services share objects between accounts, or name them so that no other account can mistake one. Only ECR's
    // are checked, by their registry.
    let stored = if is_iam(type_name) { account_of_iam_object(state, identity) } else { state.given(REGISTRY_ID) };
    match (stored, client.account()) {
        (Some(stored), Some(ours)) if stored != ours => Err(elsewhere(state, &stored, ours)),
        _ => Ok(()),
    }
}

fn owner_of(type_name: &str, state: &Object) -> Option<String> {
    in_arn(state).filter(|_| has_own_arn(type_name))
}

/// The accounts that the ARNs under each provider configuration name.
pub fn accounts_in(state: &StateFile) -> BTreeMap<String, BTreeSet<String>> {
    let mut accounts = BTreeMap::<_, BTreeSet<_>>::new();
    for resource in state.managed().filter(|resource| has_own_arn(&resource.type_name)) {
        for stored in resource.instances() {
            if let Some(account) = owner_of(&resource.type_name, &stored.attributes) {
                accounts.entry(stored.provider).or_default().insert(account);
            }
        }
    }
    accounts
}

/// Other services share objects between accounts, so a foreign ARN is wrong only if the object is not found under it.
pub(crate) fn check_read_by_stock(
    client: &Client,
    type_name: &str,
    prior: &Object,
    found: Option<&Object>,
) -> Result<()> {
    let Some((stored, ours)) = owner_of(type_name, prior).zip(client.account()).filter(|(stored, ours)| stored != ours)
    else {
        return Ok(());
    };
    let is_namesake = |found: &Object| in_arn(found).as_deref() == Some(ours);
    if found.is_none_or(is_namesake) { Err(elsewhere(prior, &stored, ours)) } else { Ok(()) }
}

/// Fails if stock gets another account than the client's from the same provider block.
pub(crate) async fn check_stock(client: &Client, stock: &Stock) -> Result<()> {
    let Some(ours) = client.account() else { return Ok(()) };
    let theirs = match stock.read_data(CALLER_IDENTITY).await {
        Ok(identity) => identity.get(ACCOUNT_ID),
        // The provider block says that STS is not to be relied on.
        Err(_) if client.session()?.caller.is_none() => return Ok(()),
        Err(error) => return Err(error),
    };
    if theirs == ours {
        return Ok(());
    }
    Err(Diagnostic::error(
        format!("steadyiam has credentials for account {ours}, but {} for account {theirs}", stock.name()),
        "One provider block must mean one account, so nothing was passed on. Name the credentials in the provider block, with profile or assume_role, and unset the AWS_ variables that disagree.",
    ))
}
