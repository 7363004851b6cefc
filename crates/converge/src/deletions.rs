//! What a plan deletes or replaces, and what then becomes of each thing that hangs on it. Pure.
//!
//! Core plans resources in any order, so the outlook of a tie is asked for again whenever a plan bears on it.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Entity, ObjectId, Scope, Site, Tie, TypeSpec, is_destroyed_by_force};
use steadyiam_terraform::Object;

use crate::ledger::Party;

/// An object that a resource has before the apply.
#[derive(Clone, Debug)]
pub(crate) struct Existing {
    pub(crate) object: ObjectId,
    /// What a create would call it. Grants name a managed policy by its ARN instead.
    pub(crate) name: Entity,
    pub(crate) party: Party,
    pub(crate) path: String,
    pub(crate) arn: String,
    pub(crate) by_force: bool,
}

/// What one resource's plan does with a tie that its state has. From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Intent {
    Drops,
    /// The resource writes it anew: it is replaced, or has another document for it.
    Recreates,
    /// Its new value is not known yet. A boundary also has this intent while another is to take its place.
    MayKeep,
    Keeps,
}

#[derive(Clone, Debug)]
pub(crate) struct Say {
    pub(crate) party: Party,
    pub(crate) intent: Intent,
    /// Empty if the tie has none.
    pub(crate) document: String,
    /// Core makes an update only after the deletion of what the resource depended on.
    pub(crate) is_update: bool,
}

/// What the plan creates in the place of an object that it deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Successor {
    None,
    /// One that needs the name, and that grants call otherwise: a managed policy under another path.
    TakesName,
    /// One that grants cannot tell from the old one.
    Same,
}

#[derive(Clone, Debug)]
pub(crate) struct Doom {
    pub(crate) existing: Existing,
    pub(crate) successor: Successor,
    /// False while another resource may yet turn out to take its name.
    pub(crate) is_final: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outlook {
    /// The plan removes it, so a delete may do that first.
    Released,
    /// The same, though what takes its place is not known yet.
    Superseded,
    /// A replacement takes it away, and its own resource writes it anew.
    Recreated,
    PutBackIfKept,
    PutBack,
    /// It is still configured, and goes with this object.
    Lost(ObjectId),
    /// It keeps this object from being deleted.
    Blocks(ObjectId),
}

#[derive(Default)]
pub(crate) struct Deletions {
    /// By name. `None` if a refresh found it gone.
    existing: BTreeMap<(Entity, Scope), Option<Existing>>,
    /// The names that the plan's creates take, each with its path if that is known.
    created: BTreeMap<(Entity, Scope), Option<String>>,
    planned: BTreeSet<ObjectId>,
    doomed: BTreeMap<ObjectId, Doom>,
    says: BTreeMap<Tie, Vec<Say>>,
    /// By an object whose plan is still to come, the ties that only that plan can remove, each with the object that it blocks.
    pub(crate) waiting: BTreeMap<ObjectId, Vec<(Tie, ObjectId)>>,
    /// The summaries of what the user has been told.
    pub(crate) told: BTreeSet<String>,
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

    /// What a create of its name is to it. `path` is `None` while it is not known.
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

    /// Gives whether that is news.
    pub(crate) fn doom(&mut self, doom: Doom) -> bool {
        let is_news = self.doomed.get(&doom.existing.object).is_none_or(|known| known.successor < doom.successor);
        if is_news {
            self.doomed.insert(doom.existing.object.clone(), doom);
        }
        is_news
    }

    pub(crate) fn say(&mut self, tie: Tie, say: Say) {
        let says = self.says.entry(tie).or_default();
        says.retain(|other| (&other.party, other.intent) != (&say.party, say.intent));
        says.push(say);
    }
}

/// Questions.
impl Deletions {
    /// `Some(None)` if a refresh found it gone, and `None` if no call was about it.
    pub(crate) fn existing(&self, name: &Entity, scope: &Scope) -> Option<Option<&Existing>> {
        self.existing.get(&(name.clone(), scope.clone())).map(Option::as_ref)
    }

    /// What a create that was planned earlier is to `existing`.
    pub(crate) fn planned_successor(&self, existing: &Existing) -> Successor {
        self.created.get(&existing.key()).map_or(Successor::None, |path| existing.succeeded_by(path.as_deref()))
    }

    pub(crate) fn was_planned(&self, object: &ObjectId) -> bool {
        self.planned.contains(object)
    }

    pub(crate) fn doom_of(&self, object: &ObjectId) -> Option<&Doom> {
        self.doomed.get(object)
    }

    pub(crate) fn dooms(&self) -> impl Iterator<Item = &Doom> {
        self.doomed.values()
    }

    pub(crate) fn ties(&self) -> impl Iterator<Item = &Tie> {
        self.says.keys()
    }

    pub(crate) fn says(&self, tie: &Tie) -> &[Say] {
        self.says.get(tie).map_or(&[], Vec::as_slice)
    }

    /// The object whose deletion `tie` blocks until an update removes it, which core makes only afterwards.
    pub(crate) fn blocked_until_update(&self, tie: &Tie) -> Option<&ObjectId> {
        let dooms = Vec::from_iter(tie.objects().iter().filter_map(|object| Some(&self.doomed.get(object)?.existing)));
        let is_late = |say: &Say| say.is_update && dooms.iter().all(|doomed| doomed.party != say.party);
        let blocked = dooms.iter().find(|doomed| tie.blocks(doomed.object.entity.kind, doomed.by_force))?;
        self.says(tie).iter().any(is_late).then_some(&blocked.object)
    }

    /// `None` if no plan has had a say in it, or it stays as it is.
    pub(crate) fn outlook(&self, tie: &Tie) -> Option<Outlook> {
        let dooms = Vec::from_iter(tie.objects().iter().filter_map(|object| self.doomed.get(object)));
        // An object that is replaced writes its own arguments again.
        let is_own = |say: &Say| dooms.iter().any(|doom| doom.existing.party == say.party);
        let intent = self.says(tie).iter().map(|say| if is_own(say) { Intent::Drops } else { say.intent }).max()?;
        let kept_past = |doom: &Doom| {
            let Existing { object, by_force, .. } = &doom.existing;
            let outlook = if tie.blocks(object.entity.kind, *by_force) { Outlook::Blocks } else { Outlook::Lost };
            outlook(object.clone())
        };
        let gone_for_good = dooms.iter().find(|doom| doom.successor != Successor::Same);
        let comes_back = !dooms.is_empty() && gone_for_good.is_none();
        match (tie, intent) {
            (Tie::Credential { .. }, Intent::Keeps) => dooms.first().map(|doom| kept_past(doom)),
            (Tie::Credential { .. }, _) => None,
            // Lifting it early would widen access.
            (Tie::Boundary { of, .. }, _) if self.doomed.contains_key(of) => Some(Outlook::Superseded),
            (_, Intent::Drops) => Some(Outlook::Released),
            (Tie::Boundary { .. }, _) => match dooms.first() {
                Some(doom) if intent == Intent::Keeps || doom.successor != Successor::None => Some(kept_past(doom)),
                _ => (intent != Intent::Keeps).then_some(Outlook::Superseded),
            },
            (_, Intent::Keeps) if comes_back => Some(Outlook::PutBack),
            (_, Intent::Keeps) => gone_for_good.map(|doom| kept_past(doom)),
            (_, Intent::MayKeep) if comes_back => Some(Outlook::PutBackIfKept),
            (_, Intent::Recreates) if comes_back => Some(Outlook::Recreated),
            (_, Intent::MayKeep | Intent::Recreates) => Some(Outlook::Superseded),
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
    fn the_outlook_of_a_tie_follows_from_its_strongest_holder_and_from_what_comes_back() {
        use {Intent::*, Outlook::*, Successor::*};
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
        for (tie, intents, dooms, expected) in [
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
                deletions.say(
                    tie.clone(),
                    Say { party: Party::default(), intent, document: String::new(), is_update: false },
                );
            }
            for &(existing, successor) in dooms {
                deletions.doom(Doom { existing: existing.clone(), successor, is_final: true });
            }
            assert_eq!(deletions.outlook(tie), expected, "{tie} {intents:?} {dooms:?}");
        }
    }
}
