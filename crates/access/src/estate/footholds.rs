//! What the steps of a path depend on beside policies: workloads that run with a role, instance profiles, users'
//! credentials and stored policy versions.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use steadyiam_catalog::ObjectId;
use steadyiam_catalog::ObjectKind::{Role, User};
use steadyiam_catalog::implied::{Implied, Runner, Workload};
use steadyiam_policy::Service;

use super::builder::{Builder, id_in};
use crate::document::{Document, HeldPolicy, Origin};

pub(crate) const ATTACHED_POLICY: &str = "iam:policyarn";

#[derive(Default)]
pub(crate) struct Footholds {
    /// The workloads that run with each role.
    pub(crate) workloads: BTreeMap<ObjectId, Vec<(Workload, Rc<Origin>)>>,
    /// The roles that are in an instance profile.
    pub(crate) profiled: BTreeMap<ObjectId, Rc<Origin>>,
    /// By account, an instance profile of any role.
    pub(crate) any_profile: BTreeMap<String, Rc<Origin>>,
    /// By account, a cluster that can run ECS tasks.
    pub(crate) clusters: BTreeMap<String, Rc<Origin>>,
    pub(crate) access_keys: BTreeMap<ObjectId, BTreeSet<String>>,
    pub(crate) passwords: BTreeMap<ObjectId, Rc<Origin>>,
    /// By a policy's ARN, its stored versions other than the default.
    pub(crate) versions: BTreeMap<String, Vec<Rc<Document>>>,
    /// By ARN, the AWS managed policies that an `iam:PolicyARN` condition names, if their text is known.
    pub(crate) attachable: BTreeMap<String, HeldPolicy>,
}

impl Builder<'_> {
    pub(super) fn add_footholds(&mut self) {
        let (mut all, mut profiles) = (Footholds::default(), BTreeMap::new());
        for (record, implied) in self.implied() {
            match implied {
                Implied::Profile { name, role } => {
                    let role = id_in(record, &Role.named(role));
                    profiles.entry((record.account(), name)).or_insert(role.clone());
                    all.any_profile.entry(record.account().to_owned()).or_insert(record.origin(""));
                    all.profiled.entry(role).or_insert(record.origin("role"));
                }
                Implied::Cluster => drop(all.clusters.insert(record.account().to_owned(), record.origin(""))),
                Implied::AccessKey { user, id } => {
                    all.access_keys.entry(id_in(record, &User.named(user))).or_default().insert(id.clone());
                }
                Implied::Password { user } => {
                    all.passwords.insert(id_in(record, &User.named(user)), record.origin(""));
                }
                _ => {}
            }
        }
        for (record, implied) in self.implied() {
            let Implied::Workload(workload, runner) = implied else { continue };
            let role = match runner {
                Runner::Role(name) => Some(id_in(record, &Role.named(name))),
                Runner::Profile(name) => profiles.get(&(record.account(), name)).cloned(),
            };
            if let Some(role) = role {
                all.workloads.entry(role).or_default().push((workload.clone(), record.origin("")));
            }
        }
        for facts in self.inventory.records.iter().filter_map(|record| record.at(self.moment)) {
            for (arn, document) in &facts.stored_versions {
                all.versions.entry(arn.clone()).or_default().push(document.clone());
            }
        }
        self.estate.footholds = Footholds { attachable: self.attachable(), ..all };
    }

    fn attachable(&mut self) -> BTreeMap<String, HeldPolicy> {
        let (mut seen, mut attachable) = (BTreeSet::new(), BTreeMap::new());
        let documents = self.estate.principals.values().flat_map(|one| one.policies()).map(|held| &held.document);
        let testing = documents.filter(|one| seen.insert(Rc::as_ptr(one)) && one.mentions(ATTACHED_POLICY));
        let named = BTreeSet::from_iter(testing.flat_map(|document| document.values_of(ATTACHED_POLICY)));
        for arn in named.into_iter().filter(|arn| arn.contains(":iam::aws:policy/") && !arn.contains(['*', '?', '$'])) {
            match self.inventory.outside_text(&arn, Service::Identity) {
                Ok((document, _)) => {
                    let label = format!("policy {:?}", arn.rsplit('/').next().unwrap_or_default());
                    attachable.insert(arn.clone(), HeldPolicy::new(document, label, Vec::new()).managed(&arn));
                }
                Err(_) => drop(self.estate.missing_policies.insert(arn)),
            }
        }
        attachable
    }
}
