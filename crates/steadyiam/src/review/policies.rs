//! Each policy that a plan creates, changes or removes, or found changed.

use std::collections::{BTreeSet, HashSet};

use steadyiam_catalog::type_names::CALLER_IDENTITY;
use steadyiam_catalog::{Capacity, PolicyValue, TypeSpec, spec};
use steadyiam_policy::access::{Answer, Callers, Comparison, compare, gained_by};
use steadyiam_policy::{Change, Policy, Service, changes, fingerprint};
use steadyiam_terraform::{Object, Value};

use super::gravity::FailOn;
use super::predict::Predictor;
use steadyiam_terraform::plan::{Plan, ResourceChange, StoredModule};

/// A replacement for any other reason puts the policy on something else.
const LABELS: [&str; 5] = ["name", "name_prefix", "description", "path", "policy"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exposure {
    Public,
    CrossAccount,
}

pub(super) struct Reviewed {
    pub(super) address: String,
    pub(super) path: String,
    /// `created`, `changed`, `removed` or `drifted`.
    pub(super) event: &'static str,
    pub(super) predicted: bool,
    pub(super) sensitive: bool,
    /// Drift that the plan changes again.
    pub(super) reverted: bool,
    /// `None` if it was not evaluated.
    pub(super) changes: Option<Vec<Change>>,
    pub(super) comparison: Comparison,
    pub(super) exposure: Option<Exposure>,
    pub(super) pending: BTreeSet<String>,
}

impl Reviewed {
    pub(super) fn is_spelling(&self) -> bool {
        self.changes.as_ref().is_some_and(Vec::is_empty)
    }

    pub(super) fn gravity(&self) -> Option<FailOn> {
        let Comparison { gained, undenied, .. } = &self.comparison;
        let more = (gained.witness().is_some() || undenied.witness().is_some()).then_some(FailOn::More);
        more.or(self.comparison.reason().map(|_| FailOn::Unknown)).or((!self.is_spelling()).then_some(FailOn::Change))
    }
}

fn policies_in(type_name: &str, object: Option<&Object>) -> Vec<PolicyValue> {
    let mut all = spec(type_name).zip(object).map_or(Vec::new(), |(spec, object)| spec.policies_in(object));
    all.retain(|policy| !policy.value.is_empty() && policy.value.as_str().is_none_or(|text| !text.trim().is_empty()));
    all
}

fn is_only_a_policy(resource: &ResourceChange) -> bool {
    spec(&resource.type_name).is_some_and(TypeSpec::is_only_a_policy)
}

fn key_of(policy: &PolicyValue) -> Option<String> {
    Some(fingerprint(&Policy::parse(policy.value.as_str()?).ok()?, policy.service))
}

struct Reviewer<'p> {
    predictor: &'p Predictor<'p>,
    /// The accounts that the stack itself is in.
    accounts: Vec<String>,
    /// The policies that are sensitive somewhere. A mirror of one lacks the mark.
    secret: HashSet<String>,
    /// The policies that have a resource of their own. Others can mirror them, as a bucket does its policy.
    held_apart: std::cell::LazyCell<HashSet<String>, Box<dyn FnOnce() -> HashSet<String> + 'p>>,
}

pub(super) fn review<'p>(plan: &'p Plan, predictor: &'p Predictor<'p>) -> Vec<Reviewed> {
    let held_apart = move || {
        let own = plan.resource_changes.iter().filter(|one| is_only_a_policy(one));
        own.flat_map(|one| policies_in(&one.type_name, one.change.before().as_ref()))
            .filter_map(|policy| key_of(&policy))
            .collect()
    };
    let marked = plan.resource_changes.iter().filter(|one| one.change.is_sensitive(None)).flat_map(|one| {
        let all = [one.change.before(), one.change.after()].map(|object| policies_in(&one.type_name, object.as_ref()));
        all.into_iter().flatten().filter(|policy| one.change.is_sensitive(Some(policy.attribute)))
    });
    let secret = marked.filter_map(|policy| key_of(&policy)).collect();
    let reviewer = Reviewer {
        predictor,
        secret,
        accounts: accounts(plan),
        held_apart: std::cell::LazyCell::new(Box::new(held_apart)),
    };
    let managed = |one: &&ResourceChange| one.is_changed();
    let mut all: Vec<Reviewed> =
        plan.resource_changes.iter().filter(managed).flat_map(|one| reviewer.resource(one, false)).collect();
    let planned: HashSet<(String, String)> =
        all.iter().filter(|one| !one.is_spelling()).map(|one| (one.address.clone(), one.path.clone())).collect();
    for mut drifted in plan.resource_drift.iter().filter(managed).flat_map(|one| reviewer.resource(one, true)) {
        drifted.reverted = planned.contains(&(drifted.address.clone(), drifted.path.clone()));
        all.push(drifted);
    }
    all
}

fn accounts(plan: &Plan) -> Vec<String> {
    let (mut accounts, mut modules): (BTreeSet<String>, Vec<&StoredModule>) =
        (BTreeSet::new(), vec![&plan.prior_state.values.root_module]);
    while let Some(module) = modules.pop() {
        let callers = module.resources.iter().filter(|one| one.address.contains(&format!("data.{CALLER_IDENTITY}.")));
        accounts.extend(callers.filter_map(|one| Some(one.values.as_ref()?.account_id.as_str()?.to_owned())));
        modules.extend(&module.child_modules);
    }
    Vec::from_iter(accounts)
}

fn account_in(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|digits| digits.len() == 12).map(str::to_owned)
}

impl Reviewer<'_> {
    fn resource(&self, resource: &ResourceChange, is_drift: bool) -> Vec<Reviewed> {
        let before = resource.change.before();
        let after = resource.change.after();
        // What a policy narrows, such as an endpoint, outlasts it, and goes back to allowing everything.
        let narrows = |spec: &TypeSpec| {
            spec.is_only_a_policy() && spec.policies.iter().any(|slot| slot.capacity == Capacity::Session)
        };
        let after = after.or_else(|| spec(&resource.type_name).is_some_and(narrows).then(Object::default));
        let [mut old, mut new] = [&before, &after].map(|object| policies_in(&resource.type_name, object.as_ref()));
        let is_unset = |policy: &PolicyValue| self.predictor.is_configured(resource, policy.attribute) == Some(false);
        // The service fills in an unset attribute of a new object. Only blocks, which can be dynamic, are unknown otherwise.
        let is_filled_in = |policy: &PolicyValue| {
            policy.value == Value::Unknown
                && is_unset(policy)
                && (before.is_none() || resource.change.does("create") || policy.path == "policy")
        };
        let filled_in: Vec<&str> = new
            .iter()
            .filter(|policy| is_filled_in(policy) && !policy.path.contains('.'))
            .map(|policy| policy.attribute)
            .collect();
        new.retain(|policy| !filled_in.contains(&policy.attribute));
        let is_mirror = |policy: &PolicyValue| {
            !is_only_a_policy(resource)
                && policy.capacity != Capacity::Trust
                && key_of(policy).is_some_and(|key| self.held_apart.contains(&key))
        };
        if is_drift {
            let mirrored: Vec<String> = new
                .iter()
                .filter(|policy| is_unset(policy) && is_mirror(policy))
                .map(|policy| policy.path.clone())
                .collect();
            [&mut old, &mut new].into_iter().for_each(|all| all.retain(|policy| !mirrored.contains(&policy.path)));
        } else {
            old.retain(|policy| {
                !((resource.change.does("delete") || filled_in.contains(&policy.attribute))
                    && is_mirror(policy)
                    && !new.iter().any(|kept| kept.path == policy.path))
            });
        }
        // A set that is unknown as a whole says nothing of its members yet.
        old.retain(|policy| {
            !new.iter().any(|whole| {
                whole.value == Value::Unknown && whole.path == policy.attribute && whole.path != policy.path
            })
        });
        let has_moved = resource
            .change
            .replace_paths
            .iter()
            .any(|path| path.first().and_then(|name| name.as_str()).is_some_and(|name| !LABELS.contains(&name)));
        let partner = |all: &'_ [PolicyValue], policy: &PolicyValue| {
            all.iter().position(|other| other.path == policy.path && !has_moved)
        };
        let pairs = new.iter().map(|policy| (partner(&old, policy).map(|at| &old[at]), Some(policy)));
        let removed = old.iter().filter(|policy| partner(&new, policy).is_none()).map(|policy| (Some(policy), None));
        let own =
            before.as_ref().or(after.as_ref()).and_then(|object| object.value("arn").as_str()).unwrap_or_default();
        pairs.chain(removed).filter_map(|(old, new)| self.policy(resource, old, new, is_drift, own)).collect()
    }

    fn policy(
        &self,
        resource: &ResourceChange,
        old: Option<&PolicyValue>,
        new: Option<&PolicyValue>,
        is_drift: bool,
        arn: &str,
    ) -> Option<Reviewed> {
        let PolicyValue { path, attribute, service, .. } =
            new.or(old).filter(|_| old.map(|one| &one.value) != new.map(|one| &one.value))?;
        let mut reviewed = Reviewed {
            address: resource.address.clone(),
            path: path.clone(),
            event: if is_drift {
                "drifted"
            } else if old.is_none() {
                "created"
            } else if new.is_none() {
                "removed"
            } else {
                "changed"
            },
            predicted: false,
            sensitive: resource.change.is_sensitive(Some(attribute))
                || (!self.secret.is_empty()
                    && old.into_iter().chain(new).filter_map(key_of).any(|key| self.secret.contains(&key))),
            reverted: false,
            changes: None,
            comparison: Comparison::unknown("it is known only after apply"),
            exposure: None,
            pending: BTreeSet::new(),
        };
        let text = match new.map(|policy| &policy.value) {
            Some(Value::Unknown) => match self.predictor.predict(resource, attribute, path) {
                Ok(prediction) => {
                    (reviewed.predicted, reviewed.sensitive) = (true, reviewed.sensitive || prediction.sensitive);
                    Some(prediction.text)
                }
                Err(pending) => return Some(Reviewed { pending, ..reviewed }),
            },
            value => value.and_then(Value::as_str).map(str::to_owned),
        };
        let parse = |text: Option<&str>| text.map_or(Ok(Policy::empty()), Policy::parse);
        let (Ok(old), Ok(new)) = (parse(old.and_then(|policy| policy.value.as_str())), parse(text.as_deref())) else {
            return Some(Reviewed { comparison: Comparison::unknown("the text is not a policy document"), ..reviewed });
        };
        let changes = changes(&old, &new, *service);
        let nothing = Policy::empty();
        reviewed.comparison =
            if changes.is_empty() { compare(&nothing, &nothing, *service) } else { compare(&old, &new, *service) };
        reviewed.changes = Some(changes);
        if reviewed.comparison.gained.witness().is_some_and(|request| request.principal.is_some()) {
            self.expose(&mut reviewed, &old, &new, *service, arn);
        }
        Some(reviewed)
    }

    /// Looks for the gain that matters most, and makes that the example.
    fn expose(&self, reviewed: &mut Reviewed, old: &Policy, new: &Policy, service: Service, arn: &str) {
        // Where the stack's own account cannot be told, any that the policy did not name before counts as another.
        let own = [account_in(arn).take(1).collect(), self.accounts.clone(), account_in(old.text()).collect()]
            .into_iter()
            .find(|all: &Vec<_>| !all.is_empty());
        for (exposure, callers) in
            [(Exposure::Public, Callers::Public), (Exposure::CrossAccount, Callers::Outside(&own.unwrap_or_default()))]
        {
            if let found @ Answer::Yes(_) = gained_by(old, new, service, callers) {
                (reviewed.exposure, reviewed.comparison.gained) = (Some(exposure), found);
                return;
            }
        }
    }
}
