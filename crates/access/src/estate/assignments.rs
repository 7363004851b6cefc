//! IAM Identity Center's permission sets. A user or group that is assigned one in an account is a principal there.

use std::collections::BTreeMap;
use std::rc::Rc;

use steadyiam_catalog::implied::Implied;
use steadyiam_catalog::{Home, ObjectId, ObjectKind, Scope, Site, kinds};

use super::builder::Builder;
use super::principals::{Principal, PrincipalKind};
use crate::document::{HeldPolicy, Origin};
use crate::inventory::Record;

const ASSIGNMENT: ObjectKind = ObjectKind::Other("assignment");

fn set_id(arn: &str) -> ObjectId {
    ObjectId { entity: kinds::PERMISSION_SET.named(arn), scope: Scope::GLOBAL }
}

impl Builder<'_> {
    pub(super) fn add_assignments(&mut self) {
        let mut names = BTreeMap::new();
        let mut members = BTreeMap::<&str, Vec<(&str, Rc<Origin>)>>::new();
        let mut references = BTreeMap::<&str, Vec<(&str, bool, Rc<Origin>)>>::new();
        for (record, implied) in self.implied() {
            match implied {
                Implied::Named { id, kind: kinds::PERMISSION_SET, name } => {
                    let Some(set) = self.principal(set_id(id), &record.partition) else { continue };
                    (set.name, set.label, set.origin) =
                        (name.clone(), format!("permission set {name:?}"), Some(record.origin("")));
                }
                Implied::Named { id, name, .. } => drop(names.insert(id.as_str(), name.as_str())),
                Implied::StoreMember { group, user } => {
                    members.entry(group).or_default().push((user, record.origin("")))
                }
                Implied::SetPolicy { set, policy, is_boundary } => {
                    references.entry(set).or_default().push((policy, *is_boundary, record.origin("")));
                }
                _ => {}
            }
        }
        let mut assigned = Vec::new();
        for (record, implied) in self.implied() {
            let Implied::Assignment { set, account, assignee, is_group } = implied else { continue };
            let scope = Site::new(Home::Account(account.clone())).scope();
            let listed = references.get(set.as_str()).map_or(&[][..], Vec::as_slice);
            let template = self.assigned(record, set, &scope, listed);
            let name_of = |id: &str| names.get(id).copied().unwrap_or(id).to_owned();
            let own = (assignee.as_str(), if *is_group { "group" } else { "user" }, None);
            let users = members
                .get(assignee.as_str())
                .into_iter()
                .flatten()
                .map(|(user, origin)| (*user, "user", Some(origin)));
            for (id, noun, membership) in [own].into_iter().chain(users) {
                let mut principal = template.clone();
                principal.identity.iter_mut().for_each(|held| held.origins.extend(membership.cloned()));
                principal.label = format!("{noun} {:?} with {} in account {account}", name_of(id), template.label);
                let id = ObjectId { entity: ASSIGNMENT.named(&format!("{id} {set}")), scope: scope.clone() };
                self.estate.principals.entry(id).or_insert(principal);
            }
            assigned.push(assignee.as_str());
        }
        for (set, listed) in references {
            if self.estate.principals.get(&set_id(set)).is_none_or(|set| set.holders == 0) {
                self.add_unassigned(set, &listed);
            }
        }
        for (group, users) in
            members.iter().filter(|(group, _)| !names.contains_key(*group) && !assigned.contains(group))
        {
            for (user, origin) in users {
                let label = format!("identity store group {group:?}");
                let id =
                    ObjectId { entity: kinds::STORE_USER.named(names.get(user).unwrap_or(user)), scope: Scope::GLOBAL };
                let document = self
                    .inventory
                    .pool
                    .unknown(&format!("no source has an assignment of {label}; add its stack with --with"));
                let held = HeldPolicy::new(document, format!("what {label} holds"), vec![origin.clone()]);
                self.principal(id, "aws").into_iter().for_each(|user| user.identity.push(held.clone()));
            }
        }
    }

    /// The role that an assignment creates in its account, with the permission set's label.
    fn assigned(
        &mut self,
        record: &Record,
        set: &str,
        scope: &Scope,
        listed: &[(&str, bool, Rc<Origin>)],
    ) -> Principal {
        let (id, origin) = (set_id(set), record.origin(""));
        let identity = self.policies_of(&id, std::slice::from_ref(&origin), &record.partition);
        let mut role =
            self.estate.principals.get(&id).cloned().unwrap_or_else(|| Principal::new(&id, &record.partition));
        (role.kind, role.home, role.identity, role.origin) =
            (PrincipalKind::Caller, scope.home.clone(), identity, Some(origin.clone()));
        let start = format!("arn:{}:iam::{}", record.partition, role.account());
        let name = role.name.rsplit('/').next().unwrap_or_default();
        role.arn = format!("{start}:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_{name}_example");
        for (policy, is_boundary, listed_by) in listed {
            let arn = if policy.starts_with('/') { format!("{start}:policy{policy}") } else { (*policy).to_owned() };
            if *is_boundary {
                role.boundary = vec![self.boundary(&arn, &id, listed_by.clone())];
            } else {
                let held = self.policy(&ObjectKind::Policy.named(&arn), scope);
                role.identity.push(held.through(&role.label, &[listed_by.clone(), origin.clone()]));
            }
        }
        role
    }

    /// Gives a permission set with no assignment in view its listed policies. With no account to look in, a policy that
    /// is named only by path and name stays unknown.
    fn add_unassigned(&mut self, set: &str, listed: &[(&str, bool, Rc<Origin>)]) {
        for (policy, is_boundary, origin) in listed {
            let held = self.policy(&ObjectKind::Policy.named(policy), &Scope::GLOBAL);
            let held = HeldPolicy { origins: [&held.origins[..], std::slice::from_ref(origin)].concat(), ..held };
            let Some(set) = self.principal(set_id(set), "aws") else { continue };
            if *is_boundary { set.boundary = vec![held] } else { set.identity.push(held) }
        }
    }
}
