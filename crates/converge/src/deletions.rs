//! What a plan deletes or replaces, and what then becomes of each tie to those objects. Pure.
//!
//! A tie is whatever depends on an object: a grant, a place in an instance profile, a boundary or a credential.
//!
//! Core plans resources in any order, so a tie's outcome is worked out again whenever another plan concerns it.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Entity, ObjectId, Scope, Site, Tie, TypeSpec, is_destroyed_by_force};
use steadyiam_terraform::Object;

use crate::ledger::Party;

/// An object that a resource has before the apply.
#[derive(Clone, Debug)]
pub(crate) struct Existing {
    pub(crate) object: ObjectId,
    /// The name that a create of the same object would give. It differs from `object` for a managed policy, which
    /// grants name by its ARN.
    pub(crate) name: Entity,
    pub(crate) party: Party,
    pub(crate) path: String,
    pub(crate) arn: String,
    /// It has `force_destroy` or the like, so its delete takes along what would otherwise block it.
    pub(crate) by_force: bool,
}

/// What one resource's plan does with a tie that its state has. From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Intent {
    Drops,
    /// The resource writes it anew: it is replaced, or has another document for it.
    Recreates,
    /// The resource's new value is not known yet, or, for a boundary, is another policy.
    MayKeep,
    Keeps,
}

/// One resource's plan for one tie.
#[derive(Clone, Debug)]
pub(crate) struct TiePlan {
    pub(crate) party: Party,
    pub(crate) intent: Intent,
    /// Empty if the tie has none.
    pub(crate) document: String,
    /// The resource is updated in place. Core makes such an update only after deleting what the resource depended on.
    pub(crate) is_update: bool,
}

/// What the plan creates in the place of an object that it deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Successor {
    None,
    /// An object that needs the old one's name, but that grants refer to differently: a managed policy under another
    /// path.
    TakesName,
    /// An object that grants refer to exactly as they did to the old one.
    Same,
}

/// An object that the plan deletes, alone or as part of a replacement.
#[derive(Clone, Debug)]
pub(crate) struct Deletion {
    pub(crate) existing: Existing,
    pub(crate) successor: Successor,
    /// False while another resource may yet turn out to take its name.
    pub(crate) is_final: bool,
}

/// What the apply does to a tie, by all the plans so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TieOutcome {
    /// The plan removes the tie, so the object's delete may remove it first.
    Released,
    /// The plan removes the tie, and something that is not known yet may take its place.
    Superseded,
    /// A replacement takes it away, and its own resource writes it anew.
    Recreated,
    /// A replacement takes it away, and we put it back if its resource turns out to still list it.
    PutBackIfKept,
    /// A replacement takes it away, and we put it back.
    PutBack,
    /// It is still configured, and goes with this object.
    Lost(ObjectId),
    /// It keeps this object from being deleted.
    Blocks(ObjectId),
}

#[derive(Default)]
pub(crate) struct Deletions {
    /// The objects that calls have been about, by name. `None` if a refresh found the object gone.
    existing: BTreeMap<(Entity, Scope), Option<Existing>>,
    /// The names that the plan's creates take, each with its path if that is known.
    created: BTreeMap<(Entity, Scope), Option<String>>,
    /// The objects whose resources have been planned.
    planned: BTreeSet<ObjectId>,
    by_object: BTreeMap<ObjectId, Deletion>,
    tie_plans: BTreeMap<Tie, Vec<TiePlan>>,
    /// For each object whose resource is still to be planned: the ties that only its plan can remove, each with the
    /// object whose deletion the tie blocks.
    pub(crate) waiting: BTreeMap<ObjectId, Vec<(Tie, ObjectId)>>,
    /// The diagnostics that have been given, so that none is given twice.
    pub(crate) reported: BTreeSet<String>,
}

impl Existing {
    pub(crate) fn of(spec: &TypeSpec, state: &Object, site: &Site) -> Option<Self> {
        let text = |attribute| state.value(attribute).as_str().unwrap_or_default().to_owned();
        Some(Self {
            name: spec.object?.kind.named(&text(spec.name_attribute())),
            object: spec.object_id(state, site)?,
            party: Party { type_name: spec.name.clone(), id: spec.id_of(state) },
            path: text("path"),
            arn: text("arn"),
            by_force: is_destroyed_by_force(state),
        })
    }

    /// How a new object of the same name, under `path`, succeeds this one. `path` is `None` while it is not known.
    pub(crate) fn succeeded_by(&self, path: Option<&str>) -> Successor {
        let is_named_by_path = self.name != self.object.entity;
        if is_named_by_path && path.is_some_and(|path| path != self.path) {
            Successor::TakesName
        } else {
            Successor::Same
        }
    }

    fn key(&self) -> (Entity, Scope) {
        (self.name.clone(), self.object.scope.clone())
    }
}

/// Events.
impl Deletions {
    pub(crate) fn found(&mut self, existing: Existing) {
        self.existing.insert(existing.key(), Some(existing));
    }

    pub(crate) fn planned(&mut self, existing: Existing) {
        self.planned.insert(existing.object.clone());
        self.found(existing);
    }

    pub(crate) fn missed(&mut self, existing: &Existing) {
        self.existing.insert(existing.key(), None);
    }

    pub(crate) fn will_create(&mut self, name: Entity, scope: Scope, path: Option<String>) {
        self.created.insert((name, scope), path);
    }

    /// Gives whether this adds anything: the deletion was not known, or was known with a lesser successor.
    pub(crate) fn add(&mut self, deletion: Deletion) -> bool {
        let is_news =
            self.by_object.get(&deletion.existing.object).is_none_or(|known| known.successor < deletion.successor);
        if is_news {
            self.by_object.insert(deletion.existing.object.clone(), deletion);
        }
        is_news
    }

    pub(crate) fn add_tie_plan(&mut self, tie: Tie, tie_plan: TiePlan) {
        let tie_plans = self.tie_plans.entry(tie).or_default();
        tie_plans.retain(|other| (&other.party, other.intent) != (&tie_plan.party, tie_plan.intent));
        tie_plans.push(tie_plan);
    }
}

/// Questions.
impl Deletions {
    /// The object of this name. `Some(None)` if a refresh found it gone, and `None` if no call was about it.
    pub(crate) fn existing(&self, name: &Entity, scope: &Scope) -> Option<Option<&Existing>> {
        self.existing.get(&(name.clone(), scope.clone())).map(Option::as_ref)
    }

    /// The successor that a create planned earlier gives `existing`, if that create takes its name.
    pub(crate) fn planned_successor(&self, existing: &Existing) -> Successor {
        self.created.get(&existing.key()).map_or(Successor::None, |path| existing.succeeded_by(path.as_deref()))
    }

    pub(crate) fn was_planned(&self, object: &ObjectId) -> bool {
        self.planned.contains(object)
    }

    pub(crate) fn deletion_of(&self, object: &ObjectId) -> Option<&Deletion> {
        self.by_object.get(object)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Deletion> {
        self.by_object.values()
    }

    pub(crate) fn ties(&self) -> impl Iterator<Item = &Tie> {
        self.tie_plans.keys()
    }

    pub(crate) fn tie_plans(&self, tie: &Tie) -> &[TiePlan] {
        self.tie_plans.get(tie).map_or(&[], Vec::as_slice)
    }

    /// The object whose deletion `tie` blocks until an update removes it, which core makes only afterwards.
    pub(crate) fn blocked_until_update(&self, tie: &Tie) -> Option<&ObjectId> {
        let deleted =
            Vec::from_iter(tie.objects().iter().filter_map(|object| Some(&self.by_object.get(object)?.existing)));
        let is_late =
            |tie_plan: &TiePlan| tie_plan.is_update && deleted.iter().all(|existing| existing.party != tie_plan.party);
        let blocked = deleted.iter().find(|existing| tie.blocks(existing.object.entity.kind, existing.by_force))?;
        self.tie_plans(tie).iter().any(is_late).then_some(&blocked.object)
    }

    /// What becomes of `tie`. `None` if no resource's plan has it, or it stays as it is.
    pub(crate) fn outcome_of(&self, tie: &Tie) -> Option<TieOutcome> {
        let deleted = Vec::from_iter(tie.objects().iter().filter_map(|object| self.by_object.get(object)));
        // An object that is replaced writes its own arguments again.
        let is_own = |tie_plan: &TiePlan| deleted.iter().any(|deletion| deletion.existing.party == tie_plan.party);
        let intent = self
            .tie_plans(tie)
            .iter()
            .map(|tie_plan| if is_own(tie_plan) { Intent::Drops } else { tie_plan.intent })
            .max()?;
        let kept_past = |deletion: &Deletion| {
            let Existing { object, by_force, .. } = &deletion.existing;
            let outcome = if tie.blocks(object.entity.kind, *by_force) { TieOutcome::Blocks } else { TieOutcome::Lost };
            outcome(object.clone())
        };
        let gone_for_good = deleted.iter().find(|deletion| deletion.successor != Successor::Same);
        let comes_back = !deleted.is_empty() && gone_for_good.is_none();
        match (tie, intent) {
            (Tie::Credential { .. }, Intent::Keeps) => deleted.first().map(|deletion| kept_past(deletion)),
            (Tie::Credential { .. }, _) => None,
            // A boundary goes with its user or role. To lift it before then would widen access.
            (Tie::Boundary { of, .. }, _) if self.by_object.contains_key(of) => Some(TieOutcome::Superseded),
            (_, Intent::Drops) => Some(TieOutcome::Released),
            (Tie::Boundary { .. }, _) => match deleted.first() {
                Some(deletion) if intent == Intent::Keeps || deletion.successor != Successor::None => {
                    Some(kept_past(deletion))
                }
                _ => (intent != Intent::Keeps).then_some(TieOutcome::Superseded),
            },
            (_, Intent::Keeps) if comes_back => Some(TieOutcome::PutBack),
            (_, Intent::Keeps) => gone_for_good.map(|deletion| kept_past(deletion)),
            (_, Intent::MayKeep) if comes_back => Some(TieOutcome::PutBackIfKept),
            (_, Intent::Recreates) if comes_back => Some(TieOutcome::Recreated),
            (_, Intent::MayKeep | Intent::Recreates) => Some(TieOutcome::Superseded),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use steadyiam_catalog::{Home, ObjectKind, Relation, spec};
    use steadyiam_terraform::Value;

    use super::*;

    #[test]
    fn the_outcome_of_a_tie_follows_from_its_strongest_holder_and_from_what_comes_back() {
        use {Intent::*, Successor::*, TieOutcome::*};
        let site = Site::new(Home::Account("1".to_owned()));
        let existing = |type_name, name: &str| {
            let state = Object::from_value(Value::from(json!({"id": name, "name": name, "arn": "arn"}))).unwrap();
            Existing::of(spec(type_name).unwrap(), &state, &site).unwrap()
        };
        let (role, policy) = (existing("aws_iam_role", "r"), existing("aws_iam_policy", "p"));
        let attached = Relation::AttachedPolicies(ObjectKind::Role, ObjectKind::Policy).of("r", site.scope());
        let attached = Tie::Grant(attached.grant("arn"));
        let boundary = Tie::Boundary { of: role.object.clone(), policy: policy.object.clone() };
        let blocks = Some(Blocks(policy.object.clone()));
        for (tie, intents, deleted, expected) in [
            (&attached, &[Keeps][..], &[][..], Option::None),
            (&attached, &[Drops], &[], Some(Released)),
            (&attached, &[Drops, Keeps], &[(&role, Same)], Some(PutBack)),
            (&attached, &[Drops], &[(&role, Same)], Some(Released)),
            (&attached, &[MayKeep], &[(&policy, Same)], Some(PutBackIfKept)),
            (&attached, &[Recreates], &[(&role, Same)], Some(Recreated)),
            (&attached, &[MayKeep], &[(&policy, None)], Some(Superseded)),
            (&attached, &[Keeps], &[(&role, None)], Some(Lost(role.object.clone()))),
            (&attached, &[Keeps], &[(&role, Same), (&policy, TakesName)], blocks.clone()),
            (&boundary, &[Drops], &[(&policy, None)], Some(Released)),
            (&boundary, &[MayKeep], &[(&policy, None)], Some(Superseded)),
            (&boundary, &[MayKeep], &[(&policy, Same)], blocks.clone()),
            (&boundary, &[Keeps], &[(&policy, None)], blocks.clone()),
            (&boundary, &[Drops], &[(&policy, None), (&role, None)], Some(Superseded)),
        ] {
            let mut deletions = Deletions::default();
            for &intent in intents {
                deletions.add_tie_plan(
                    tie.clone(),
                    TiePlan { party: Party::default(), intent, document: String::new(), is_update: false },
                );
            }
            for &(existing, successor) in deleted {
                deletions.add(Deletion { existing: existing.clone(), successor, is_final: true });
            }
            assert_eq!(deletions.outcome_of(tie), expected, "{tie} {intents:?} {deleted:?}");
        }
    }
}
