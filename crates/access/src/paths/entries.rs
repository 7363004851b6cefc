//! The ways to act as a principal whose preconditions hold, such as a role that trusts Lambda. Who is allowed to take
//! them is asked elsewhere.

use std::rc::Rc;

use steadyiam_catalog::{ObjectId, ObjectKind};
use steadyiam_policy::Arn;

use super::asking::Asker;
use super::object::{BOUNDARY, Object, PASSED_TO};
use super::steps::{Having, Needing, Step, WayIn, name_of, words_for};
use crate::document::Origin;
use crate::estate::Principal;
use crate::rules::is_service_linked;

/// A step's target, for which the step's precondition holds.
#[derive(Clone)]
pub(super) struct Opening {
    pub(super) object: Object,
    /// The target in words, for the `{}` in the step's description.
    pub(super) label: String,
    /// The resources that make its precondition hold.
    pub(super) origins: Vec<Rc<Origin>>,
}

/// Whether this is a service-linked or reserved role, which AWS lets nobody edit or pass.
pub(super) fn is_protected(principal: &Principal) -> bool {
    is_service_linked(&principal.arn) || principal.arn.contains(":role/aws-reserved/")
}

/// The principal as the target of IAM's actions, with its boundary in `iam:PermissionsBoundary`.
pub(super) fn object_of(principal: &Principal) -> Object {
    Object::of(principal).with(BOUNDARY, principal.boundary.first().and_then(|held| held.policy.as_deref()))
}

/// The values that `iam:PassedToService` can have when the step passes a role to `service`.
pub(super) fn passed_to(step: &Step, service: &str) -> Vec<String> {
    let is_scaling = name_of(step.elsewhere[0][0]).starts_with("autoscaling:");
    let all = [service].into_iter().chain(is_scaling.then_some("autoscaling")).chain(service.strip_prefix("tasks."));
    all.map(|service| format!("{service}.amazonaws.com")).collect()
}

impl Asker<'_> {
    pub(super) fn openings(&self, step: &Step, entry: WayIn, id: &ObjectId, target: &Principal) -> Vec<Opening> {
        let (all, role) = (&self.estate.footholds, self.estate.resources.get(&target.arn));
        let trust = || role.into_iter().flat_map(|role| &role.policies).flat_map(|held| &held.origins).cloned();
        let one = |object: Object, origins| vec![Opening { object, label: target.label.clone(), origins }];
        match (entry, id.entity.kind) {
            (WayIn::SignedIn(having), ObjectKind::User) => {
                let (keys, password) = (all.access_keys.get(id).map_or(0, |keys| keys.len()), all.passwords.get(id));
                let holds = match having {
                    Having::RoomForKey => keys < 2,
                    Having::TwoKeys => keys >= 2,
                    Having::NoPassword => password.is_none(),
                    Having::Password => password.is_some(),
                };
                let origins = Vec::from_iter(password.filter(|_| having == Having::Password).cloned());
                if holds { one(Object::of(target), origins) } else { Vec::new() }
            }
            (_, kind) if kind != ObjectKind::Role || is_service_linked(&target.arn) => Vec::new(),
            (WayIn::Assumed, _) => one(Object::of(target), trust().collect()),
            _ if is_protected(target) => Vec::new(),
            (WayIn::Retrusted, _) => one(object_of(target), Vec::new()),
            (WayIn::Federated, _) => {
                let named = role.into_iter().flat_map(|role| &role.policies).flat_map(|held| held.document.issuers());
                let opening = |arn: &str| {
                    let label = format!(
                        "SAML provider {:?}, which {} trusts",
                        arn.split_once(":saml-provider/")?.1,
                        target.label
                    );
                    Some(Opening { object: Object::at(arn), label, origins: trust().collect() })
                };
                named.filter_map(opening).collect()
            }
            (WayIn::Passed(service, needing), _) if self.trusts(role, service) => {
                let needed = match needing {
                    Needing::Nothing => Some(None),
                    Needing::Profile => all.profiled.get(id).map(Some),
                    Needing::AnyProfile => all.any_profile.get(target.account()).map(Some),
                    Needing::Cluster => all.clusters.get(target.account()).map(Some),
                };
                let Some(needed) = needed else { return Vec::new() };
                let opening = |service: &String| {
                    one(Object::of(target).with(PASSED_TO, Some(service)), trust().chain(needed.cloned()).collect())
                };
                passed_to(step, service).iter().flat_map(opening).collect()
            }
            (WayIn::Running(service, kind), _) => {
                let (noun, _, start) = words_for(kind);
                let own = all.workloads.get(id).into_iter().flatten().filter(|(workload, _)| workload.kind == kind);
                let openings = own.filter(|_| self.trusts(role, service)).map(|(workload, origin)| {
                    let rest = Arn::parse(&workload.arn).map_or("", |arn| arn.resource);
                    let name = rest.strip_prefix(start).unwrap_or(rest).split('/').next().unwrap_or_default();
                    Opening {
                        object: Object {
                            tags: Some(workload.tags.clone()),
                            symbol: workload.symbol.clone(),
                            ..Object::at(&workload.arn)
                        },
                        label: format!("{noun} {name:?}, which runs as {}", target.label),
                        origins: trust().chain([origin.clone()]).collect(),
                    }
                });
                openings.collect()
            }
            _ => Vec::new(),
        }
    }
}
