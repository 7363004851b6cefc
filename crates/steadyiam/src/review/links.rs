//! Who gains or loses which policy or group.

use std::collections::HashSet;

use steadyiam_converge::explain::Listed;
use steadyiam_plugin::{Object, Value};

use super::plan::{Plan, ResourceChange};
use super::predict::Predictor;

pub(super) struct Link {
    pub(super) address: String,
    pub(super) holder: String,
    pub(super) grant: String,
    pub(super) gains: bool,
}

/// `object` with words in place of what is unknown or sensitive, so that no link goes unlisted and no secret is shown.
fn worded(object: &Object, resource: &ResourceChange, predictor: &Predictor<'_>) -> Object {
    let word = |(name, value): (&str, &Value)| {
        let late = || match predictor.sources(resource, name) {
            sources if sources.is_empty() => "(known after apply)".into(),
            sources => Value::String(format!("(known after apply: {sources})")),
        };
        let value = match value {
            // The service fills in a role's unset list.
            Value::Unknown
                if name == "managed_policy_arns" && predictor.is_configured(resource, name) != Some(true) =>
            {
                Value::Null
            }
            Value::Unknown => late(),
            Value::List(items) => Value::List(
                items.iter().map(|item| if *item == Value::Unknown { late() } else { item.clone() }).collect(),
            ),
            known => known.clone(),
        };
        (
            name.to_owned(),
            if name.ends_with('s') && value.as_str().is_some() { Value::List(vec![value]) } else { value },
        )
    };
    object.iter().map(word).collect()
}

pub(super) fn review(plan: &Plan, predictor: &Predictor<'_>) -> Vec<Link> {
    let (mut links, mut seen) = (Vec::new(), HashSet::new());
    let is_about_iam = |one: &&ResourceChange| {
        one.mode != "data" && one.type_name.contains("_iam_") && !one.change.does("no-op") && !one.change.does("forget")
    };
    for resource in plan.resource_changes.iter().filter(is_about_iam) {
        let find =
            if resource.type_name.starts_with("minio_") { steadyiam_minio::links_in } else { steadyiam_aws::links_in };
        let listed = |object: Option<Object>| {
            object.map_or(Vec::new(), |object| find(&resource.type_name, &worded(&object, resource, predictor)))
        };
        let (before, after) = (listed(resource.change.before()), listed(resource.change.after()));
        let is_in =
            |all: &[Listed]| all.iter().map(|one| (one.holder.clone(), one.grant.clone())).collect::<HashSet<_>>();
        let (had, has) = (is_in(&before), is_in(&after));
        // An attribute that is left unset says nothing of the set.
        let is_unowned = |one: &Listed| {
            !resource.change.does("delete")
                && resource.change.after().is_some_and(|after| {
                    worded(&after, resource, predictor).value(one.attribute).is_null()
                        && one.attribute == "managed_policy_arns"
                })
        };
        let lost = before
            .iter()
            .filter(|one| !(one.outlasts && resource.change.does("delete")) && !is_unowned(one))
            .map(|one| (one, false, &has));
        for (one, gains, other) in after.iter().filter(|one| one.is_added).map(|one| (one, true, &had)).chain(lost) {
            let pair = (one.holder.clone(), one.grant.clone());
            let is_late = format!("{pair:?}").contains("(known after apply");
            if !other.contains(&pair) && (seen.insert((pair, gains)) || is_late) {
                let hidden = [
                    "user",
                    "group",
                    "role",
                    "name",
                    "policy_arn",
                    "user_name",
                    "group_name",
                    "role_name",
                    one.attribute,
                ]
                .iter()
                .any(|name| resource.change.is_sensitive(Some(name)));
                let shown = |text: &String| {
                    if hidden {
                        format!("{} (sensitive)", text.split(" \"").next().unwrap_or_default())
                    } else {
                        text.clone()
                    }
                };
                links.push((
                    (one.holder.clone(), one.grant.clone()),
                    Link {
                        address: resource.address.clone(),
                        holder: shown(&one.holder),
                        grant: shown(&one.grant),
                        gains,
                    },
                ));
            }
        }
    }
    // What one resource lets go of and another takes up has only been renamed.
    let mut links: Vec<Link> = links
        .into_iter()
        .filter(|(pair, link)| !seen.contains(&(pair.clone(), !link.gains)))
        .map(|(_, link)| link)
        .collect();
    links.sort_by_key(|link| !link.gains);
    links
}
