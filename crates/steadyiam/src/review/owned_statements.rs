//! The statements that have a resource of their own. A bucket or key shows them a second time in its whole policy, and
//! they must not be reviewed twice.

use std::collections::BTreeSet;

use steadyiam_catalog::{Entity, Home, Link, PolicyValue, Site, Statements, ownerships};
use steadyiam_terraform::plan::Plan;
use steadyiam_terraform::{Object, Value};

/// Each statement's object and Sid.
pub(super) struct OwnedStatements(BTreeSet<(Entity, String)>);

impl OwnedStatements {
    /// The owned statements that exist before the plan.
    pub(super) fn of(plan: &Plan) -> Self {
        let mut all = BTreeSet::new();
        for resource in &plan.resource_changes {
            for ownership in ownerships(&resource.type_name).iter().filter(|one| one.is_of_statements()) {
                for grant in ownership
                    .grants(&resource.change.before().unwrap_or_default(), &Site::new(Home::Global))
                    .into_keys()
                {
                    if let Link::Statement { on, sid } = grant.link {
                        all.insert((on, sid.as_str().to_owned()));
                    }
                }
            }
        }
        Self(all)
    }

    /// Takes the owned statements out of the `policies` of `object`, and drops a policy that has no others.
    pub(super) fn take_out_of(&self, type_name: &str, object: &Object, policies: &mut Vec<PolicyValue>) {
        policies.retain_mut(|policy| {
            let ownership = ownerships(type_name).iter().find(|one| one.attribute() == policy.attribute);
            let set =
                ownership.filter(|_| !self.0.is_empty()).and_then(|one| one.set(object, &Site::new(Home::Global)));
            let Some((set, all)) = set.zip(policy.value.as_str().and_then(Statements::parse)) else { return true };
            let rest = all.filtered(|sid| !self.0.contains(&(set.owner_id().entity, sid.to_owned())));
            if rest.list.len() < all.list.len() {
                policy.value = Value::String(rest.text());
            }
            !rest.list.is_empty() || all.list.is_empty()
        });
    }
}
