//! The organisation's tree, and the control policies on each of its levels.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use steadyiam_catalog::implied::{Control, Implied};
use steadyiam_catalog::{Link, kinds};
use steadyiam_policy::Service;

use super::builder::Builder;
use crate::document::{HeldPolicy, Origin};
use crate::inventory::Moment;

/// An organisation has a root, five levels of units and its accounts.
const DEEPEST: usize = 7;

/// A root, a unit or an account.
#[derive(Clone, Default)]
pub(crate) struct Level {
    pub(crate) label: String,
    pub(crate) parent: Option<String>,
    pub(crate) service_controls: Vec<HeldPolicy>,
    pub(crate) resource_controls: Vec<HeldPolicy>,
    /// `FullAWSAccess` may be attached here. AWS attaches it by default, and no source says whether it is still there.
    pub(crate) may_allow_all: bool,
    /// `None` if sources refer to this level but none describes it.
    pub(crate) origin: Option<Rc<Origin>>,
}

#[derive(Default)]
pub(crate) struct Organisation {
    pub(crate) levels: BTreeMap<String, Level>,
    /// Each control policy by its id, as a level with only that policy. A policy that is not attached is rated so.
    pub(crate) policies: BTreeMap<String, Level>,
    pub(crate) attached: BTreeSet<String>,
    pub(crate) management: Option<String>,
}

impl Organisation {
    /// The levels from `target` up to the root, as far as they are in view.
    pub(crate) fn above(&self, target: &str) -> Vec<&Level> {
        let ids = std::iter::successors(Some(target), |id| self.levels.get(*id)?.parent.as_deref()).take(DEEPEST);
        let ids = Vec::from_iter(ids.filter(|id| !id.starts_with("r-")));
        let is_member = self.levels.contains_key(target);
        let roots = self.levels.iter().filter(|(id, _)| is_member && id.starts_with("r-")).map(|(_, root)| root);
        ids.into_iter().filter_map(|id| self.levels.get(id)).chain(roots).collect()
    }

    /// The levels whose policies bind the account. None bind the management account.
    pub(crate) fn binding(&self, account: &str) -> Vec<&Level> {
        let is_bound = self.management.as_deref() != Some(account) && self.levels.contains_key(account);
        if is_bound { self.above(account) } else { Vec::new() }
    }
}

impl Builder<'_> {
    pub(super) fn add_organisation(&mut self) {
        let mut organisation = Organisation::default();
        let mut others = BTreeSet::new();
        let level = |label: String, origin| Level { label, origin, may_allow_all: true, ..Level::default() };
        for (record, implied) in self.implied() {
            match implied {
                Implied::ManagementAccount(id) => organisation.management = Some(id.clone()),
                Implied::Unit { id, label, parent } => {
                    let unit = level(label.clone(), Some(record.origin("parent_id")));
                    organisation.levels.entry(id.clone()).or_insert(Level { parent: parent.clone(), ..unit });
                }
                Implied::ControlPolicy { id, control: None, .. } => drop(others.insert(id.as_str())),
                Implied::ControlPolicy { id, name, control, content } => {
                    let document = self.inventory.pool.document(content, Service::Resource);
                    if record.is_sensitive {
                        self.inventory.pool.mark(&document);
                    }
                    let label = format!("control policy {name:?}");
                    let mut alone = level(format!("any account with {label}"), Some(record.origin("")));
                    let list = if *control == Some(Control::Service) {
                        &mut alone.service_controls
                    } else {
                        &mut alone.resource_controls
                    };
                    list.push(HeldPolicy::new(document, label, vec![record.origin("content")]));
                    organisation.policies.entry(id.clone()).or_insert(alone);
                }
                _ => {}
            }
        }
        let named = |id: &str| level(format!("the organisation's {id:?}"), None);
        for (grant, holding) in &self.holdings {
            let Link::Attached { to, policy } = &grant.link else { continue };
            let (target, id) = (to.name.as_str(), policy.name.as_str());
            if to.kind != kinds::ORGANIZATION_TARGET || others.contains(id) {
                continue;
            }
            organisation.attached.insert(id.to_owned());
            let level = organisation.levels.entry(target.to_owned()).or_insert_with(|| named(target));
            let attached = |held: &HeldPolicy| HeldPolicy {
                origins: [&held.origins[..], &holding.origins].concat(),
                ..held.clone()
            };
            if let Some(alone) = organisation.policies.get(id) {
                level.service_controls.extend(alone.service_controls.iter().map(attached));
                level.resource_controls.extend(alone.resource_controls.iter().map(attached));
            } else {
                let document = self
                    .inventory
                    .outside_text(id, Service::Resource)
                    .map_or_else(|unknown| unknown, |(known, _)| known);
                let label = format!("control policy {id:?}");
                level.service_controls.push(HeldPolicy::new(document, label, holding.origins.clone()));
            }
        }
        for (target, is_full_access) in self.targets_at_any_moment() {
            if organisation.levels.contains_key(target) || !self.declares_unit(target) {
                organisation.levels.entry(target.to_owned()).or_insert_with(|| named(target)).may_allow_all &=
                    !is_full_access;
            }
        }
        self.estate.organisation = organisation;
    }

    /// Each target that has a policy attached at some moment, and whether that policy is `FullAWSAccess`.
    fn targets_at_any_moment(&self) -> BTreeSet<(&'_ str, bool)> {
        let facts = self
            .inventory
            .records
            .iter()
            .flat_map(|record| [Moment::Stored, Moment::Before, Moment::After].map(|at| record.at(at)));
        let listings = facts.flatten().flat_map(|facts| &facts.listings);
        let links = listings.flat_map(|listing| listing.members.iter().flatten()).map(|(grant, _)| &grant.link);
        let targets = links.filter_map(|link| match link {
            Link::Attached { to, policy } if to.kind == kinds::ORGANIZATION_TARGET => {
                Some((to.name.as_str(), policy.name.as_str() == kinds::FULL_ACCESS))
            }
            _ => None,
        });
        targets.collect()
    }

    fn declares_unit(&self, target: &str) -> bool {
        let facts =
            self.inventory.records.iter().flat_map(|record| [Moment::Before, Moment::After].map(|at| record.at(at)));
        facts
            .flatten()
            .flat_map(|facts| &facts.implied)
            .any(|one| matches!(one, Implied::Unit { id, .. } if id == target))
    }
}
