//! The users, roles, groups and policies that a principal could make.

use steadyiam_catalog::{ObjectId, ObjectKind, Site};

use super::asking::Asker;
use super::object::{BOUNDARY, Object};
use super::steps::{Aim, Change, IdentityKind, Step, TABLE};
use crate::document::HeldPolicy;
use crate::estate::{ATTACHED_POLICY, Principal};

pub(super) fn of_aws(name: &str, beside: &Principal) -> String {
    format!("arn:{}:iam::aws:policy/{name}", beside.partition())
}

fn in_account(rest: &str, of: &Principal) -> String {
    format!("arn:{}:iam::{}:{rest}", of.partition(), of.account())
}

fn id_of(holder: IdentityKind, arn: &str, creator: &Principal) -> ObjectId {
    let kind = [ObjectKind::User, ObjectKind::Role, ObjectKind::Group][holder as usize];
    let name = arn.rsplit('/').next().unwrap_or_default();
    ObjectId { entity: kind.named(name), scope: Site::new(creator.home.clone()).scope() }
}

/// A new principal as the target of the requests that create it and attach `AdministratorAccess` to it.
fn new_object(arn: &str, creator: &Principal, boundary: Option<&HeldPolicy>) -> Object {
    let object = Object::at(arn).with(ATTACHED_POLICY, Some(&of_aws("AdministratorAccess", creator)));
    object.with(BOUNDARY, boundary.and_then(|held| held.policy.as_deref()))
}

impl Asker<'_> {
    /// The policies that `editor` could create and then attach. That is only worth trying if an `iam:PolicyARN`
    /// condition limits what it may attach.
    pub(super) fn new_policies(&self, step: &Step, editor: &Principal) -> Vec<HeldPolicy> {
        let named = self.values(editor, ATTACHED_POLICY);
        let own = named.iter().filter_map(|pattern| pattern.split_once(":policy/"));
        let names = own.filter(|(start, _)| !start.ends_with(":aws")).map(|(_, name)| name);
        let names = names.chain((!named.is_empty()).then_some("*"));
        let objects = names.map(|name| Object::at(&in_account(&format!("policy/{name}"), editor)));
        let arns = objects.filter_map(|object| self.resource(editor, step.elsewhere[0][0], &object));
        let new = |arn: String| {
            HeldPolicy::new(self.survey.everything.document.clone(), "a new policy", Vec::new()).managed(&arn)
        };
        arns.filter(|arn| self.estate.policy_at(arn).is_none()).map(new).collect()
    }

    /// Unused ARNs that `creator` might give a new principal. One name must suit the create and the actions that follow
    /// it, so each of those actions offers a candidate.
    pub(super) fn new_names(
        &self,
        step: &Step,
        holder: IdentityKind,
        creator: &Principal,
        boundary: Option<&HeldPolicy>,
    ) -> Vec<String> {
        let except = ["aws-service-role", "aws-reserved"].map(|path| format!("arn:*:iam::*:role/{path}/*")).into();
        let any = new_object(&in_account(&format!("{}/*", holder.noun()), creator), creator, boundary);
        let any = Object { except, ..any };
        let follows =
            |other: &&Step| [Change::Attach(holder), Change::Unbound(holder)].map(Aim::Edit).contains(&other.aim);
        let actions =
            [step].into_iter().chain(TABLE.steps.iter().filter(follows)).flat_map(|step| step.on_target.concat());
        let offered = actions.filter_map(|action| self.resource(creator, action, &any));
        let mut all = Vec::from_iter(offered.filter_map(|arn| Some(in_account(arn.splitn(6, ':').last()?, creator))));
        all.sort();
        all.dedup();
        all.retain(|arn| !self.estate.principals.contains_key(&id_of(holder, arn, creator)));
        all
    }

    /// The principals that `creator` could create, with no policies yet: without a boundary, and with each boundary
    /// that a condition on `iam:PermissionsBoundary` names.
    pub(super) fn new_principals(
        &self,
        step: &Step,
        holder: IdentityKind,
        creator: &Principal,
    ) -> Vec<(Object, Principal)> {
        let boundary = |arn: String| {
            let own = creator.account();
            let arn = arn.replace("${aws:PrincipalAccount}", own).replace("::*:", &format!("::{own}:"));
            let known = self.estate.policy_at(&arn).and_then(|policy| policy.identity.first().cloned());
            let why = format!("no source has the text of {arn}; add its stack with --with");
            Some(known.unwrap_or_else(|| self.survey.unknown("the boundary", &why)).managed(&arn))
        };
        let mut all = Vec::new();
        for boundary in [None].into_iter().chain(self.values(creator, BOUNDARY).into_iter().map(boundary)) {
            for arn in self.new_names(step, holder, creator, boundary.as_ref()) {
                let new = Principal {
                    label: format!("the new {}", holder.noun()),
                    boundary: Vec::from_iter(boundary.clone()),
                    origin: creator.origin.clone(),
                    ..Principal::new(&id_of(holder, &arn, creator), creator.partition())
                };
                all.push((new_object(&arn, creator, boundary.as_ref()), Principal { arn, ..new }));
            }
        }
        all
    }
}
