//! An index of what the ledger does not keep of a state: its objects, owned sets, documents and credentials. Pure.
//!
//! It takes a pass over the whole state, so it is built only when first needed, as for a deletion.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::type_names::writes_iam_unseen;
use steadyiam_catalog::{Entity, Grant, GrantSet, Link, ObjectId, Presence, Scope, Site, Style, Tie, has_ties};
use steadyiam_terraform::StringSet;
use steadyiam_terraform::state::StateFile;

use crate::deletions::Existing;
use crate::inventory::{Evidence, Instance, OWNED_NOTE, instances_by, party};
use crate::ledger::Party;

/// An unknown scope matches every scope, so in doubt each look-up answers that the state has the thing.
#[derive(Default)]
pub(crate) struct StateIndex {
    objects: BTreeMap<Entity, Vec<Scope>>,
    tainted: Vec<Existing>,
    /// The sets from which some resource removes what it does not list, each with its attribute.
    owned_sets: Vec<(GrantSet, Party, &'static str)>,
    documents: BTreeMap<Link, Vec<(Scope, String)>>,
    /// For each managed policy, the users, groups and roles that some resource attaches it to.
    attachments: BTreeMap<Entity, BTreeSet<Entity>>,
    /// The roles' memberships in instance profiles.
    profile_roles: Vec<Grant>,
    credentials: BTreeSet<(Entity, String)>,
    /// Some resource can change IAM in ways that its plan does not show.
    pub(crate) has_unseen_writers: bool,
}

impl StateIndex {
    pub(crate) fn of(state: &StateFile, evidence: Evidence<'_>) -> Self {
        let has_unseen_writers = state.managed().any(|resource| writes_iam_unseen(&resource.type_name));
        let mut state_index = Self { has_unseen_writers, ..Self::default() };
        instances_by(state, evidence).for_each(|instance| state_index.count(&instance));
        for resource in state.managed().filter(|resource| has_ties(&resource.type_name)) {
            for stored in resource.instances() {
                if let Some((Tie::Credential { of, id }, _)) =
                    Tie::in_arguments(&resource.type_name, &stored.attributes, &Scope::GLOBAL)
                {
                    state_index.credentials.insert((of.entity, id));
                }
            }
        }
        state_index
    }

    fn count(&mut self, Instance { spec, stored, site, .. }: &Instance<'_>) {
        if let Some(existing) = Existing::of(spec, &stored.attributes, site) {
            self.objects.entry(existing.object.entity.clone()).or_default().push(site.scope());
            self.tainted.extend(stored.is_tainted.then_some(existing));
        }
        if let Some((Tie::Grant(place), _)) = Tie::in_arguments(&spec.name, &stored.attributes, &site.scope()) {
            self.profile_roles.push(place);
        }
        let noted: StringSet = stored.private.get(OWNED_NOTE).unwrap_or_default();
        for ownership in &spec.owns {
            let is_set = match ownership.presence {
                Presence::Mirrored => noted.contains(ownership.attribute()),
                _ => !stored.attributes.value(ownership.attribute()).is_null(),
            };
            if is_set && ownership.style != Style::Additive {
                self.owned_sets.extend(
                    ownership
                        .set(&stored.attributes, site)
                        .map(|set| (set, party(spec, &stored.attributes), ownership.attribute())),
                );
            }
            for (Grant { link, scope }, document) in ownership.grants(&stored.attributes, site) {
                if let (Link::Attached { to, policy }, true) = (&link, is_set) {
                    self.attachments.entry(policy.clone()).or_default().insert(to.clone());
                }
                // The policy that an `acl` stands for need not be the one in place.
                if is_set && !document.is_empty() && ownership.presence != Presence::WrittenOnChange {
                    self.documents.entry(link).or_default().push((scope, document));
                }
            }
        }
    }

    pub(crate) fn has_object(&self, object: &ObjectId) -> bool {
        self.objects.get(&object.entity).into_iter().flatten().any(|scope| scope.may_be(&object.scope))
    }

    /// The tainted object that a create of `name` at `site` replaces.
    pub(crate) fn tainted(&self, name: &Entity, site: &Site) -> Option<Existing> {
        let found = self.tainted.iter().find(|one| one.name == *name && one.object.scope.may_be(&site.scope()))?;
        Some(Existing {
            object: ObjectId { entity: found.object.entity.clone(), scope: site.scope() },
            ..found.clone()
        })
    }

    /// The resources that own the whole set of `grant`, and so would show its coming or going as drift.
    pub(crate) fn owners_of<'a>(&'a self, grant: &'a Grant) -> impl Iterator<Item = &'a Party> {
        self.lists_of(grant).map(|(party, _)| party)
    }

    /// As [`Self::owners_of`], each with the attribute that lists the set.
    pub(crate) fn lists_of<'a>(&'a self, grant: &'a Grant) -> impl Iterator<Item = (&'a Party, &'static str)> {
        let contains = |set: &GrantSet| GrantSet { scope: grant.scope.clone(), ..set.clone() }.contains(grant);
        self.owned_sets
            .iter()
            .filter(move |(set, ..)| set.scope.may_be(&grant.scope) && contains(set))
            .map(|(_, party, attribute)| (party, *attribute))
    }

    pub(crate) fn has_owner_of(&self, grant: &Grant) -> bool {
        self.owners_of(grant).next().is_some()
    }

    /// Whether a resource makes `tie` by one of its arguments.
    pub(crate) fn has_tie(&self, tie: &Tie) -> bool {
        match tie {
            Tie::Grant(grant) => {
                self.profile_roles.iter().any(|one| one.link == grant.link && one.scope.may_be(&grant.scope))
            }
            Tie::Boundary { .. } => false,
            Tie::Credential { of, id } => self.credentials.contains(&(of.entity.clone(), id.clone())),
        }
    }

    pub(crate) fn attachments_of(&self, policy: &ObjectId) -> usize {
        self.attachments.get(&policy.entity).map_or(0, BTreeSet::len)
    }

    pub(crate) fn profile_roles(&self) -> &[Grant] {
        &self.profile_roles
    }

    /// The document that the state has for `grant`. `None` also if it has different ones, and does not show which is in
    /// the grant's scope.
    pub(crate) fn document(&self, grant: &Grant) -> Option<&str> {
        let all = self.documents.get(&grant.link)?;
        let exact = all.iter().find(|(scope, _)| *scope == grant.scope);
        let mut possible = all.iter().filter(|(scope, _)| scope.may_be(&grant.scope));
        let only = || possible.next().filter(|(_, first)| possible.all(|(_, other)| other == first));
        exact.or_else(only).map(|(_, document)| document.as_str())
    }
}
