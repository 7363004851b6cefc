//! Empty strings and nulls in a set of names, as in `[arn, var.enabled ? other : ""]`. They name nobody.

use steadyiam_catalog::{Listing, ownerships};
use steadyiam_terraform::{Object, Plan, Value};

fn sets(type_name: &str) -> impl Iterator<Item = &'static str> {
    let of_names = ownerships(type_name).iter().filter(|ownership| matches!(ownership.listing, Listing::Many(_)));
    of_names.map(|ownership| ownership.attribute())
}

fn names(set: &Value) -> Vec<&Value> {
    set.items().iter().filter(|item| !item.is_empty()).collect()
}

/// Keeps the prior value of a set that differs only in empty members. A set of nothing else is left alone, since core
/// refuses an empty set where it planned an unknown item.
pub(super) fn plan(type_name: &str, plan: &mut Plan) {
    let Some(prior) = &plan.prior else { return };
    for attribute in sets(type_name) {
        let had = names(prior.value(attribute));
        if !had.is_empty() && had == names(plan.planned.value(attribute)) {
            plan.planned.set_value(attribute, prior.value(attribute).clone());
        }
    }
}

/// `found`, with the empty members of `prior`, which the service never got.
pub(super) fn keep(type_name: &str, prior: &Object, mut found: Object) -> Object {
    for attribute in sets(type_name) {
        let mut items = Vec::from_iter(prior.value(attribute).items().iter().filter(|item| item.is_empty()).cloned());
        if !items.is_empty() && !found.value(attribute).is_null() {
            items.extend_from_slice(found.value(attribute).items());
            items.sort();
            found.set_value(attribute, Value::List(items));
        }
    }
    found
}
