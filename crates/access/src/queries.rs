//! Finding the caller and the resource of a question in an estate, and asking it of everyone.

use steadyiam_catalog::{Home, ObjectId, ObjectKind, Site};
use steadyiam_policy::Arn;
use steadyiam_policy::access::Callers;
use steadyiam_policy::access::layered::{Given, Naming, Term, find};

use crate::decision::{Caller, Case, Decision, Question, Ruling, role_of};
use crate::document::{DocumentPool, HeldPolicy};
use crate::estate::{Estate, Principal, PrincipalKind, Resource, ResourceKind};
use crate::rules::{ANONYMOUS, Assume, Target, is_made_up_account};

/// The most callers from outside the estate that one answer lists.
const MOST_OUTSIDERS: usize = 200;

/// A principal for an ARN that no source has. `None` unless the ARN can be a caller's.
pub(crate) fn stranger(arn: &str) -> Option<Principal> {
    let parsed = Arn::parse(arn).filter(|_| !arn.contains("-provider/"))?;
    let kind = if parsed.resource.starts_with("user/") { ObjectKind::User } else { ObjectKind::Role };
    let name = parsed.resource.rsplit('/').next()?;
    let id = ObjectId { entity: kind.named(name), scope: Site::new(Home::Account(parsed.account.to_owned())).scope() };
    Some(Principal { arn: arn.to_owned(), label: format!("{arn:?}"), ..Principal::new(&id, parsed.partition) })
}

impl Estate {
    /// The principal in view that `name` stands for, if any, and the name that its requests carry. The error lists the
    /// ARNs that fit a name which is ambiguous or not found.
    pub(crate) fn caller(&self, name: &str) -> Result<(Option<&Principal>, String), Vec<String>> {
        if name.starts_with("arn:") || name == ANONYMOUS {
            let known = self.id_of(&role_of(name).unwrap_or(name.to_owned())).filter(|_| name != ANONYMOUS);
            return Ok((known.and_then(|id| self.principals.get(id)), name.to_owned()));
        }
        let is_named = |one: &&Principal| one.name == name || (!one.is_minio() && one.name.eq_ignore_ascii_case(name));
        let mut named = Vec::from_iter(self.callers().filter(is_named));
        named.sort_by_key(|one| (&one.arn, &one.home));
        named.dedup_by_key(|one| (&one.arn, &one.home));
        match named[..] {
            [only] => Ok((Some(only), only.arn.clone())),
            [] if name.contains(".amazonaws.com") => Ok((None, name.to_owned())),
            _ => Err(named.iter().map(|one| one.arn.clone()).collect()),
        }
    }

    fn callers(&self) -> impl Iterator<Item = &Principal> {
        self.principals.values().filter(|one| matches!(one.kind, PrincipalKind::Caller | PrincipalKind::Key))
    }

    fn governing(&self, question: &Question, is_minio: Option<bool>) -> Option<&Resource> {
        let of_aws = self.resource_at(&question.action, &question.resource).map(|(_, resource)| resource);
        let on_minio = || {
            let mut buckets = self.resources.values().filter(|resource| resource.kind == ResourceKind::MinioBucket);
            buckets.find(|bucket| bucket.covers(&question.action, &question.resource))
        };
        match is_minio {
            Some(true) => None,
            Some(false) => of_aws,
            None => of_aws.or_else(on_minio),
        }
    }

    /// The resource that the question is about. If its policy is not in view, that policy counts as unknown where it
    /// would have to allow the request. Elsewhere it counts as absent, and a note says so.
    pub(crate) fn resource_for(
        &self,
        principal: Option<&Principal>,
        question: &Question,
    ) -> (Resource, Option<String>) {
        let in_view = self.governing(question, principal.map(Principal::is_minio));
        let owner = principal.map(Principal::account).unwrap_or_default();
        let mut resource = in_view.cloned().unwrap_or_else(|| unseen_resource(question, owner));
        resource.owner = question.owner.clone().unwrap_or(resource.owner);
        let is_minio = principal.is_some_and(Principal::is_minio);
        // Apart from a trust, nothing in IAM has a policy of its own.
        let is_of_iam = resource.kind != ResourceKind::Role
            && Arn::parse(&question.resource).is_some_and(|arn| arn.service == "iam");
        if is_minio || is_of_iam || in_view.is_some_and(|resource| resource.origin.is_some() || resource.has_document) {
            return (resource, None);
        } else if principal.is_some()
            && owner == resource.owner
            && !matches!(resource.kind, ResourceKind::Role | ResourceKind::Key)
        {
            let note = "no source has a policy of the resource, so it is taken to have none";
            return (resource, question.resource.starts_with("arn:").then(|| note.to_owned()));
        }
        let document = DocumentPool::default().unknown("no source has it");
        resource.policies.push(HeldPolicy::new(document, "the resource's own policy", Vec::new()));
        (resource, None)
    }

    fn rule(&self, principal: Option<&Principal>, arn: &str, question: &Question) -> Ruling {
        let (resource, _) = self.resource_for(principal, question);
        let caller = principal
            .map_or(Caller::Unsigned(arn), |one| Caller::Signed(one, self.organisation.binding(one.account())));
        let target = principal.is_none_or(|one| !one.is_minio()).then(|| Target::of(&resource, self));
        Case { caller, target, question }.rule(arn)
    }

    /// A ruling for each principal in view, and for each outside caller that the resource's policy admits. Callers that
    /// are certainly denied are left out.
    pub fn who_can(&self, question: &Question) -> Vec<Ruling> {
        let mut rulings = Vec::new();
        for principal in self.callers().filter(|one| !one.is_minio() || self.governing(question, Some(false)).is_none())
        {
            let mut ruling = self.rule(Some(principal), &principal.arn, question);
            // Everyone with one permission set shares its role's ARN, so the note says who is meant.
            ruling
                .notes
                .extend(principal.arn.contains("/AWSReservedSSO_").then(|| format!("this is {}", principal.label)));
            rulings.push(ruling);
        }
        let outsiders = self.outsiders(question).into_iter().filter(|name| self.id_of(name).is_none());
        rulings.extend(outsiders.map(|name| self.rule(stranger(&name).as_ref(), &name, question)));
        rulings.retain(|ruling| ruling.decision <= Decision::Depends);
        rulings.sort_by_key(|ruling| ruling.decision);
        rulings
    }

    /// The callers that the resource's policy admits, and `anonymous`. A whole account is given as its root ARN.
    fn outsiders(&self, question: &Question) -> Vec<String> {
        let Some(resource) = self.governing(question, None) else { return Vec::new() };
        let mut found = vec![ANONYMOUS.to_owned()];
        let target = Target::of(resource, self);
        let mut given = Given {
            action: Some(question.action.clone()),
            resource: Some(question.resource.clone()),
            ..Given::default()
        };
        target.add_context(&mut given);
        let mut accounts = Vec::new();
        while found.len() < MOST_OUTSIDERS {
            let admitted = Assume::Neutral.reading().grants(target.grants(), Naming::Any);
            let others = !Term::Named(found.clone()) & !Term::InAccounts(accounts.clone());
            let Some(name) =
                find(&(admitted & others), &given, Callers::All).witness().and_then(|one| one.principal.clone())
            else {
                break;
            };
            let Some(Arn { partition, account, .. }) =
                Arn::parse(&name).filter(|arn| arn.resource.starts_with("role/example"))
            else {
                found.push(name);
                continue;
            };
            found.extend((account != resource.owner).then(|| format!("arn:{partition}:iam::{account}:root")));
            accounts.push(account.to_owned());
            // The search made this account up. A policy that admits it admits any account, so one example is enough.
            if is_made_up_account(account) {
                break;
            }
        }
        let named =
            target.grants().flat_map(|held| held.document.names()).filter(|name| name.contains('/')).map(str::to_owned);
        let missed = Vec::from_iter(named.filter(|name| !found.contains(name)).take(MOST_OUTSIDERS));
        [found, missed].concat()
    }
}

/// The question's resource, with no policy yet. A trust or key policy only has a say in the actions that it governs.
fn unseen_resource(question: &Question, owner: &str) -> Resource {
    let mut resource = Resource::new(Some(&question.resource), "the resource".to_owned(), owner);
    if !resource.covers(&question.action, &question.resource) {
        resource.kind = ResourceKind::Other;
    }
    resource
}
