//! Users, roles and keys, with all the policies that each holds, directly or through a group.

use std::collections::BTreeMap;
use std::rc::Rc;

use steadyiam_catalog::ObjectKind::{self, Group, MinioGroup, MinioKey, MinioPolicy, MinioUser, Policy, User};
use steadyiam_catalog::implied::Implied;
use steadyiam_catalog::{Entity, Home, Link, ObjectId, kinds};
use steadyiam_policy::Arn;

use super::builder::{Builder, id_in};
use crate::document::{Document, HeldPolicy, Origin, documents};
use crate::inventory::{Moment, account_in};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PrincipalKind {
    /// A user or a role, which makes requests itself.
    Caller,
    /// A MinIO access key. It has its user's access, narrowed by its own policy.
    Key,
    /// A group or a permission set. It stands in for its members that are not in view.
    Group,
    /// A managed or canned policy. It stands in for its holders that are not in view.
    Policy,
}

#[derive(Clone)]
pub(crate) struct Principal {
    pub(crate) kind: PrincipalKind,
    pub(crate) name: String,
    /// Such as `role "deploy"`.
    pub(crate) label: String,
    /// On MinIO, the name.
    pub(crate) arn: String,
    pub(crate) home: Home,
    pub(crate) identity: Vec<HeldPolicy>,
    /// The permissions boundary, if any. It is a list so that it can be handled like `identity`.
    pub(crate) boundary: Vec<HeldPolicy>,
    pub(crate) groups: Vec<ObjectId>,
    pub(crate) tags: BTreeMap<String, String>,
    /// `None` if sources refer to the principal but none describes it. It then exists whatever the plan does, and may
    /// hold more than is in view.
    pub(crate) origin: Option<Rc<Origin>>,
    /// For a group or a policy, how many principals in view hold it.
    pub(crate) holders: usize,
    /// For a policy, how many attachments the service counts. More than `holders` means that some are not in view.
    pub(crate) attachment_count: Option<usize>,
}

impl Principal {
    pub(crate) fn new(id: &ObjectId, partition: &str) -> Self {
        let (name, home) = (id.entity.name.as_str().to_owned(), id.scope.home.clone());
        let kind = id.entity.kind;
        let arn = match kind {
            User | Group | ObjectKind::Role => {
                format!("arn:{partition}:iam::{}:{}/{name}", account_in(&home), kind.noun())
            }
            _ => name.clone(),
        };
        let kind = match kind {
            Policy | MinioPolicy => PrincipalKind::Policy,
            Group | MinioGroup | kinds::PERMISSION_SET => PrincipalKind::Group,
            MinioKey => PrincipalKind::Key,
            _ => PrincipalKind::Caller,
        };
        let (identity, boundary, groups, tags, origin, holders, attachment_count) = Default::default();
        Self {
            kind,
            name,
            label: id.entity.to_string(),
            arn,
            home,
            identity,
            boundary,
            groups,
            tags,
            origin,
            holders,
            attachment_count,
        }
    }

    pub(crate) fn account(&self) -> &str {
        account_in(&self.home)
    }

    pub(crate) fn partition(&self) -> &str {
        Arn::parse(&self.arn).map_or("aws", |arn| arn.partition)
    }

    pub(crate) fn is_user(&self) -> bool {
        self.arn.contains(":user/")
    }

    /// The documents of the identity policies, and that of the boundary.
    pub(crate) fn documents(&self) -> [Vec<*const Document>; 2] {
        [documents(&self.identity), documents(&self.boundary)]
    }

    pub(crate) fn is_minio(&self) -> bool {
        matches!(self.home, Home::Server(_))
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &HeldPolicy> + Clone {
        self.identity.iter().chain(&self.boundary)
    }

    /// A group's policies, as a member has them.
    pub(crate) fn for_member(&self, origins: &[Rc<Origin>]) -> Vec<HeldPolicy> {
        let group = Some(Rc::from(self.arn.as_str()));
        self.identity
            .iter()
            .map(|held| HeldPolicy { group: group.clone(), ..held.through(&self.label, origins) })
            .collect()
    }

    /// The principal without policies or holders: what is in view of it at a moment when no source refers to it.
    pub(crate) fn emptied(&self) -> Self {
        Self { identity: Vec::new(), boundary: Vec::new(), holders: 0, ..self.clone() }
    }
}

fn is_principal(kind: ObjectKind) -> bool {
    [User, Group, ObjectKind::Role, Policy, MinioUser, MinioGroup, MinioPolicy, MinioKey].contains(&kind)
}

impl Builder<'_> {
    /// Finds the principal, or adds it as one that no source describes. `None` if the plan deletes it.
    pub(super) fn principal(&mut self, id: ObjectId, partition: &str) -> Option<&mut Principal> {
        let is_gone = self.gone.contains(&id);
        (!is_gone).then(|| self.estate.principals.entry(id).or_insert_with_key(|id| Principal::new(id, partition)))
    }

    pub(super) fn add_principals(&mut self) {
        self.add_declared();
        let grants = Vec::from_iter(self.holdings.iter().map(|(grant, holding)| (grant.clone(), holding.clone())));
        let mut memberships = Vec::new();
        for (grant, holding) in grants {
            let id_of = |entity: &Entity| ObjectId { entity: entity.clone(), scope: grant.scope.clone() };
            let (id, partition) = (id_of(grant.link.subject()), &self.inventory.records[holding.record].partition);
            let written =
                |label: String| Some(HeldPolicy::new(holding.document.clone()?, label, holding.origins.clone()));
            let held = match &grant.link {
                _ if self.gone.contains(&id) => None,
                Link::Attached { policy, .. } if [Policy, MinioPolicy].contains(&policy.kind) => {
                    let mut held = self.policy(policy, &grant.scope);
                    held.origins.extend(holding.origins.iter().cloned());
                    Some(held)
                }
                Link::Inline { on, name } if is_principal(on.kind) => {
                    written(format!("inline policy {:?}", name.as_str()))
                }
                Link::Document { on } if on.kind == kinds::PERMISSION_SET => written("the inline policy".to_owned()),
                Link::Member { group, .. } => {
                    memberships.push((id.clone(), id_of(group), holding.origins.clone(), partition));
                    None
                }
                _ => None,
            };
            if let Some(held) = held {
                self.principal(id, partition).into_iter().for_each(|principal| principal.identity.push(held.clone()));
            }
        }
        for (id, record, attribute) in
            if self.moment == Moment::After { Vec::new() } else { self.inventory.emptied_unseen() }
        {
            let why = format!("no source describes {}; add the account's authorisation details with --with", id.entity);
            let (document, origins) = (self.inventory.pool.unknown(&why), vec![record.origin(attribute)]);
            let held = HeldPolicy::new(document, "whatever else it holds now", origins);
            self.principal(id, &record.partition)
                .into_iter()
                .for_each(|principal| principal.identity.push(held.clone()));
        }
        self.disable(MinioGroup);
        for (user, group, origins, partition) in memberships {
            let through = self.policies_of(&group, &origins, partition);
            self.estate.memberships.insert((user.clone(), group.clone()), origins);
            if let Some(user) = self.principal(user, partition) {
                user.identity.extend(through);
                user.groups.push(group);
            }
        }
        self.disable(MinioUser);
        for (id, record) in if self.moment == Moment::After { self.inventory.partly_listed() } else { Vec::new() } {
            if record.is_imported {
                self.estate.imported.insert(id.clone());
            } else if self.estate.principals.get(id).is_some_and(|one| one.identity.is_empty()) {
                self.estate.bare.insert(id.clone());
            }
        }
    }

    fn add_declared(&mut self) {
        let declared =
            Vec::from_iter(self.declared.values().copied().filter(|(_, one)| is_principal(one.id.entity.kind)));
        for (record, one) in &declared {
            let mut principal = Principal::new(&one.id, &record.partition);
            let own = self.holdings.get(&one.id.document()).and_then(|holding| {
                let label = if principal.kind == PrincipalKind::Key {
                    "the key's policy".to_owned()
                } else {
                    format!("policy {:?}", one.name)
                };
                Some(HeldPolicy::new(holding.document.clone()?, label, holding.origins.clone()))
            });
            match principal.kind {
                // A key's id is half of a credential, so the key goes by its resource's address.
                PrincipalKind::Key => {
                    (principal.label, principal.boundary) =
                        (format!("the MinIO key of {}", record.address), Vec::from_iter(own));
                    (principal.name, principal.arn) = (record.address.to_string(), record.address.to_string());
                }
                PrincipalKind::Policy => {
                    (principal.label, principal.home) = (format!("policy {:?}", one.name), record.home.clone());
                    principal.identity.extend(own);
                }
                _ => {}
            }
            let principal = Principal {
                arn: one.arn.clone().filter(|arn| arn.starts_with("arn:")).unwrap_or(principal.arn),
                tags: one.tags.clone(),
                origin: Some(record.origin("")),
                attachment_count: one.attachment_count,
                ..principal
            };
            self.estate.principals.insert(one.id.clone(), principal);
        }
        for (record, one) in declared {
            let Some(arn) = &one.boundary else { continue };
            let held = self.boundary(arn, &one.id, record.origin("permissions_boundary"));
            self.estate.principals.entry(one.id.clone()).and_modify(|principal| principal.boundary.push(held));
        }
    }

    pub(super) fn boundary(&mut self, arn: &str, of: &ObjectId, origin: Rc<Origin>) -> HeldPolicy {
        let mut held = self.policy(&Policy.named(arn), &of.scope);
        // The service's count leaves out uses as a boundary, while `holders` includes them.
        let id = ObjectId { entity: Policy.named(arn), scope: steadyiam_catalog::Scope::GLOBAL };
        let count = self.estate.principals.get_mut(&id).and_then(|policy| policy.attachment_count.as_mut());
        count.into_iter().for_each(|count| *count += 1);
        held.origins.push(origin);
        HeldPolicy { label: format!("the boundary {}", held.label).into(), ..held }
    }

    /// The policies that a member gets from a group or a permission set. Counts one more member.
    pub(super) fn policies_of(&mut self, group: &ObjectId, origins: &[Rc<Origin>], partition: &str) -> Vec<HeldPolicy> {
        let pool = &self.inventory.pool;
        let Some(group) = self.principal(group.clone(), partition) else { return Vec::new() };
        group.holders += 1;
        // On MinIO a group can be disabled, so its own resource is a cause too.
        let origins = &[origins, Vec::from_iter(group.origin.clone().filter(|_| group.is_minio())).as_slice()].concat();
        let mut all = group.for_member(origins);
        if group.origin.is_none() {
            let document = pool.unknown(&format!("no source describes {}; add its stack with --with", group.label));
            all.push(HeldPolicy::new(document, format!("what {} holds", group.label), origins.to_vec()));
        }
        all
    }

    fn disable(&mut self, kind: ObjectKind) {
        for (record, implied) in self.implied() {
            if let Implied::Disabled(entity) = implied
                && entity.kind == kind
            {
                self.estate.principals.entry(id_in(record, entity)).and_modify(|principal| principal.identity.clear());
            }
        }
    }
}
