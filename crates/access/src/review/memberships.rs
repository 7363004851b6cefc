//! Getting into a group or a user whose policies are likely to be managed elsewhere.

use std::collections::BTreeSet;

use super::comparison::{Comparison, OLD};
use super::finding::{Finding, Kind, Severity};
use crate::estate::Estate;

const REMEDY: &str = "add the account's authorisation details with --with";
const BARE: &str = "These add a member or a credential to a group or a user that has no policy in view. If it gets any elsewhere, add the account's authorisation details with --with";

pub(super) fn review(comparison: &Comparison<'_>) -> Vec<Finding> {
    let ([_, new], mut all) = (comparison.estates, Vec::new());
    for (id, user) in &new.principals {
        for group in user.groups.iter().filter(|group| new.imported.contains(group)) {
            let old = comparison.estates[OLD].principals.get(new.renamed.get(id).unwrap_or(id));
            if old.is_some_and(|old| old.groups.iter().any(|one| comparison.latest_id(one) == group)) {
                continue;
            }
            let predicate = format!(
                "will join {}, which the plan imports without showing all its policies; {REMEDY}",
                group.entity
            );
            all.push(Finding {
                subjects: vec![user.label.clone()],
                principals: vec![user.arn.clone()],
                origins: new.memberships.get(&(id.clone(), group.clone())).cloned().unwrap_or_default(),
                ..Finding::new(Severity::Unknown, Kind::Unknown, predicate)
            });
        }
    }
    all
}

/// A caveat and its addresses, if the plan adds a member to a bare group or a credential to a bare user. It meets no
/// gate, since the group or the user may well hold nothing.
pub fn caveat_on_bare(before: &Estate, after: &Estate) -> Option<(&'static str, Vec<String>)> {
    let joined = after
        .memberships
        .iter()
        .filter(|(key, _)| after.bare.contains(&key.1) && !before.memberships.contains_key(*key));
    let issued = after
        .credentials
        .iter()
        .filter(|(key, _)| after.bare.contains(&key.0) && !before.credentials.contains_key(*key));
    let origins = joined.flat_map(|(_, origins)| origins).chain(issued.map(|(_, credential)| &credential.origin));
    let addresses = BTreeSet::from_iter(origins.filter(|one| one.is_planned).map(|one| one.address.to_string()));
    (!addresses.is_empty()).then(|| (BARE, Vec::from_iter(addresses)))
}
