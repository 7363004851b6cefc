//! Reviews each policy that a plan creates, changes or removes, or found to have drifted, taken alone.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use steadyiam_catalog::type_names::CALLER_IDENTITY;
use steadyiam_catalog::{Entity, Home, PolicyPurpose, PolicyValue, Site, TypeSpec, ownerships, spec};
use steadyiam_policy::access::Comparison;
use steadyiam_policy::{Change, Policy, Service, fingerprint};
use steadyiam_terraform::{Object, Value};

use super::change_kind::ChangeKind;
use super::gravity::FailOn;
use super::judgement::{Exposure, Judgement, Texts, judge};
use super::owned_statements::OwnedStatements;
use crate::sources::SensitivePolicies;
use crate::sources::evaluator::{Derivation, Obstacle, SourceEvaluator};
use crate::sources::predict::Predictor;
use steadyiam_terraform::plan::{Plan, ResourceChange};

/// Attributes that can force a replacement without moving the policy. A replacement for any other attribute, such as
/// `role`, puts the policy on another object.
const NON_MOVING_ATTRIBUTES: [&str; 5] = ["name", "name_prefix", "description", "path", "policy"];

/// What a prediction rests on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// The configuration's expressions were evaluated.
    Source,
    /// Only the references in the plan's JSON were at hand, so the prediction can be wrong.
    References,
}

pub(super) struct Reviewed {
    pub(super) address: String,
    pub(super) path: String,
    /// `created`, `changed`, `removed` or `drifted`.
    pub(super) event: &'static str,
    /// The plan shows the new text as "known after apply".
    pub(super) was_unknown: bool,
    /// `None` unless the new text is predicted.
    pub(super) basis: Option<Basis>,
    pub(super) sensitive: bool,
    /// The change is drift, and the plan changes the policy again.
    pub(super) reverted: bool,
    /// `None` if the policy was not evaluated.
    pub(super) changes: Option<Vec<Change>>,
    pub(super) comparison: Comparison,
    pub(super) exposure: Option<Exposure>,
    pub(super) document: Option<String>,
    pub(super) pending: BTreeSet<String>,
    pub(super) deferred_by: Vec<String>,
    pub(super) obstacle: Option<Obstacle>,
}

impl Reviewed {
    pub(super) fn is_spelling(&self) -> bool {
        self.changes.as_ref().is_some_and(Vec::is_empty)
    }

    /// The gravity for gates. A prediction from references counts as at least unknown, so no gate passes on a guess.
    pub(super) fn gravity(&self) -> Option<FailOn> {
        let of_guess = (self.basis == Some(Basis::References)).then_some(FailOn::Unknown);
        self.verdict_gravity().into_iter().chain(of_guess).min()
    }

    pub(super) fn verdict_gravity(&self) -> Option<FailOn> {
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

/// A policy's text, with the accounts that are not foreign to it.
type InAccounts = (String, Vec<String>);
/// The object that a policy is on, and the policy's fingerprint. The same text on another object is not a mirror.
type Placed = (Entity, String);

fn placed(type_name: &str, object: &Object, policy: &PolicyValue) -> Option<Placed> {
    let ownership = ownerships(type_name).iter().find(|one| one.refreshed_attribute() == Some(policy.attribute))?;
    Some((ownership.set(object, &Site::new(Home::Global))?.owner_id().entity, key_of(policy)?))
}

struct Reviewer<'p, 'e> {
    predictor: &'p Predictor<'p>,
    evaluator: Option<&'p SourceEvaluator<'e>>,
    /// The accounts that the stack itself is in.
    accounts: Vec<String>,
    /// The fingerprints of the policies that are sensitive in some resource. A mirror of one lacks the mark.
    secret: HashSet<String>,
    sensitive_policies: &'p SensitivePolicies,
    owned_statements: OwnedStatements,
    /// Cached judgements of new trust policies, since most new roles have one of a few.
    new_trusts: RefCell<HashMap<InAccounts, Option<Judgement>>>,
    /// The policies that have a resource of their own, such as `aws_s3_bucket_policy`. The bucket only mirrors them.
    separately_owned: std::cell::LazyCell<BTreeSet<Placed>, Box<dyn FnOnce() -> BTreeSet<Placed> + 'p>>,
}

pub(super) fn review<'p>(
    plan: &'p Plan,
    predictor: &'p Predictor<'p>,
    evaluator: Option<&'p SourceEvaluator<'_>>,
    sensitive_policies: &'p SensitivePolicies,
) -> Vec<Reviewed> {
    let separately_owned = move || {
        let own = plan.resource_changes.iter().filter(|one| is_only_a_policy(one));
        let of = |one: &ResourceChange| {
            let object = one.change.before()?;
            placed(&one.type_name, &object, policies_in(&one.type_name, Some(&object)).first()?)
        };
        own.filter_map(of).collect()
    };
    let marked = plan.resource_changes.iter().filter(|one| one.change.is_sensitive(None)).flat_map(|one| {
        let all = [one.change.before(), one.change.after()].map(|object| policies_in(&one.type_name, object.as_ref()));
        all.into_iter().flatten().filter(|policy| one.change.is_sensitive(Some(policy.attribute)))
    });
    let secret = marked.filter_map(|policy| key_of(&policy)).collect();
    let reviewer = Reviewer {
        predictor,
        evaluator,
        secret,
        sensitive_policies,
        owned_statements: OwnedStatements::of(plan),
        new_trusts: RefCell::default(),
        accounts: accounts(plan),
        separately_owned: std::cell::LazyCell::new(Box::new(separately_owned)),
    };
    let managed = |one: &&ResourceChange| one.is_changed();
    let mut all: Vec<Reviewed> = plan
        .resource_changes
        .iter()
        .filter(managed)
        .flat_map(|one| reviewer.resource(one, ChangeKind::Planned))
        .collect();
    let planned: HashSet<(String, String)> =
        all.iter().filter(|one| !one.is_spelling()).map(|one| (one.address.clone(), one.path.clone())).collect();
    for mut drifted in
        plan.resource_drift.iter().filter(managed).flat_map(|one| reviewer.resource(one, ChangeKind::Drift))
    {
        drifted.reverted = planned.contains(&(drifted.address.clone(), drifted.path.clone()));
        all.push(drifted);
    }
    // Drop the name from a path such as `inline_policy["name"].policy`. The CLI hides a sensitive block whole, and the
    // name may be the secret.
    for one in all.iter_mut().filter(|one| one.sensitive) {
        if let Some(((block, _), (_, attribute))) = one.path.split_once('[').zip(one.path.rsplit_once(']')) {
            one.path = format!("{block}{attribute}");
        }
    }
    all
}

fn accounts(plan: &Plan) -> Vec<String> {
    let callers = plan.prior_state.resources().filter(|one| one.address.contains(&format!("data.{CALLER_IDENTITY}.")));
    let accounts: BTreeSet<String> =
        callers.filter_map(|one| Some(one.attributes()["account_id"].as_str()?.to_owned())).collect();
    Vec::from_iter(accounts)
}

/// The accounts that an ARN or a policy's strings name. Twelve digits within a name, as in `logs-111122223333`, are none.
fn account_in(text: &str) -> impl Iterator<Item = String> {
    let account = |text| {
        if crate::input::is_account(text) { Some(text) } else { steadyiam_policy::Arn::parse(text)?.account_id() }
    };
    text.split('"').filter_map(account).map(str::to_owned)
}

impl Reviewer<'_, '_> {
    fn resource(&self, resource: &ResourceChange, kind: ChangeKind) -> Vec<Reviewed> {
        let is_drift = kind == ChangeKind::Drift;
        let before = resource.change.before();
        let mut after = resource.change.after();
        let completion = match (self.evaluator, spec(&resource.type_name), &mut after) {
            (Some(evaluator), Some(spec), Some(after)) if !is_drift => evaluator.complete(resource, spec, after),
            _ => Default::default(),
        };
        // Deleting a policy that narrows, such as an endpoint's, leaves its object allowing everything.
        let narrows = |spec: &TypeSpec| {
            spec.is_only_a_policy() && spec.policies.iter().any(|slot| slot.purpose == PolicyPurpose::Session)
        };
        let after = after.or_else(|| spec(&resource.type_name).is_some_and(narrows).then(Object::default));
        let [mut old, mut new] = [&before, &after].map(|object| policies_in(&resource.type_name, object.as_ref()));
        if !is_only_a_policy(resource) && (is_drift || resource.change.does("delete")) {
            for (object, policies) in [(&before, &mut old), (&after, &mut new)] {
                object
                    .iter()
                    .for_each(|object| self.owned_statements.take_out_of(&resource.type_name, object, policies));
            }
        }
        let is_unset = |policy: &PolicyValue| match completion.is_unset.get(policy.attribute) {
            Some(is_unset) => *is_unset,
            None => self.predictor.is_configured(resource, policy.attribute) == Some(false),
        };
        // A new object's unset attribute is unknown only because the service fills it in. An unknown block that looks
        // unset can be a dynamic one.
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
                && policy.purpose != PolicyPurpose::Trust
                && before
                    .iter()
                    .filter_map(|object| placed(&resource.type_name, object, policy))
                    .any(|key| self.separately_owned.contains(&key))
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
        // While a set of blocks is unknown as a whole, its old members cannot be said to be removed.
        old.retain(|policy| {
            !new.iter().any(|whole| {
                whole.value == Value::Unknown && whole.path == policy.attribute && whole.path != policy.path
            })
        });
        let has_moved = resource.change.replace_paths.iter().any(|path| {
            path.first().and_then(|name| name.as_str()).is_some_and(|name| !NON_MOVING_ATTRIBUTES.contains(&name))
        });
        let partner = |all: &'_ [PolicyValue], policy: &PolicyValue| {
            all.iter().position(|other| other.path == policy.path && !has_moved)
        };
        let pairs = new.iter().map(|policy| (partner(&old, policy).map(|at| &old[at]), Some(policy)));
        let removed = old.iter().filter(|policy| partner(&new, policy).is_none()).map(|policy| (Some(policy), None));
        let own =
            before.as_ref().or(after.as_ref()).and_then(|object| object.value("arn").as_str()).unwrap_or_default();
        let review = |(old, new): (Option<&PolicyValue>, Option<&PolicyValue>)| {
            let derivation =
                new.or(old.filter(|_| !has_moved)).and_then(|policy| completion.derivations.get(&policy.path));
            self.policy(resource, [old, new], derivation, kind, own)
        };
        pairs.chain(removed).filter_map(review).collect()
    }

    /// Reviews one policy. `derivation` is given if the plan lacks the new text, and the source was evaluated for it.
    fn policy(
        &self,
        resource: &ResourceChange,
        [old, new]: [Option<&PolicyValue>; 2],
        derivation: Option<&Derivation>,
        kind: ChangeKind,
        arn: &str,
    ) -> Option<Reviewed> {
        let differ = old.map(|one| &one.value) != new.map(|one| &one.value);
        let PolicyValue { path, attribute, service, .. } = new.or(old).filter(|_| differ || derivation.is_some())?;
        let is_unknown = new.is_some_and(|policy| policy.value == Value::Unknown);
        let Derivation { sensitive, deferred_by, obstacle } = derivation.cloned().unwrap_or_default();
        let mut reviewed = Reviewed {
            address: resource.address.clone(),
            path: path.clone(),
            event: if kind == ChangeKind::Drift {
                "drifted"
            } else if old.is_none() {
                "created"
            } else if new.is_none() {
                "removed"
            } else {
                "changed"
            },
            was_unknown: is_unknown || derivation.is_some(),
            basis: derivation.filter(|_| !is_unknown).map(|_| Basis::Source),
            sensitive: sensitive
                || resource.change.is_sensitive(Some(attribute))
                || old.into_iter().chain(new).any(|policy| self.sensitive_policies.is_in(&policy.value))
                || (!self.secret.is_empty()
                    && old.into_iter().chain(new).filter_map(key_of).any(|key| self.secret.contains(&key))),
            reverted: false,
            changes: None,
            comparison: Comparison::unknown("it is known only after apply"),
            exposure: None,
            document: None,
            pending: BTreeSet::new(),
            deferred_by,
            obstacle,
        };
        let mut text = new.and_then(|policy| policy.value.as_str()).map(str::to_owned);
        if is_unknown && self.evaluator.is_some() {
            let reason = reviewed.obstacle.as_ref().map(|obstacle| Comparison::unknown(&obstacle.to_string()));
            let pending = reviewed.deferred_by.iter().cloned().collect();
            return Some(Reviewed { comparison: reason.unwrap_or(reviewed.comparison), pending, ..reviewed });
        } else if is_unknown {
            match self.predictor.predict(resource, attribute, path) {
                Ok(prediction) => {
                    (reviewed.basis, reviewed.sensitive) =
                        (Some(Basis::References), reviewed.sensitive || prediction.sensitive);
                    text = Some(prediction.text);
                }
                Err(pending) => return Some(Reviewed { pending, ..reviewed }),
            }
        }
        let texts =
            Texts { old: old.and_then(|policy| policy.value.as_str()), new: text.as_deref(), service: *service };
        let own = || self.own_accounts(resource, arn, old.and_then(|policy| policy.value.as_str()).unwrap_or_default());
        let symbols = self.evaluator.filter(|_| derivation.is_some()).map(SourceEvaluator::symbols);
        let judgement = match (texts.old, texts.new, *service, &symbols) {
            (None, Some(new), Service::Trust, None) => {
                let mut known = self.new_trusts.borrow_mut();
                known.entry((new.to_owned(), own())).or_insert_with(|| judge(texts, None, own)).clone()
            }
            _ => judge(texts, symbols.as_deref(), own),
        };
        Some(match judgement {
            Some(Judgement { changes, comparison, exposure, document }) => {
                Reviewed { changes: Some(changes), comparison, exposure, document, ..reviewed }
            }
            None => Reviewed { comparison: Comparison::unknown("the text is not a policy document"), ..reviewed },
        })
    }

    /// The accounts that are not foreign to a policy: that of its resource's ARN, or else the stack's. If neither is
    /// known, those that the old policy named.
    fn own_accounts(&self, resource: &ResourceChange, arn: &str, old: &str) -> Vec<String> {
        let evidence = [account_in(arn).take(1).collect(), self.accounts.clone(), account_in(old).collect()];
        let mut own: Vec<String> = evidence.into_iter().find(|all: &Vec<_>| !all.is_empty()).unwrap_or_default();
        own.extend(self.evaluator.map(|evaluator| evaluator.computed.account_of(&resource.address)));
        own
    }
}
