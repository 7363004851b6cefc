//! What a row of the catalog says about one resource type.

use steadyiam_terraform::{ID, Object};

use crate::type_names::statement_type;
use crate::{ObjectId, ObjectKind, Ownership, PolicySlot, PolicyValue, Presence, Site};

pub struct TypeSpec {
    pub name: String,
    /// What a resource of a native type makes, if that has an identity of its own.
    pub object: Option<ObjectSpec>,
    pub policies: Vec<PolicySlot>,
    pub owns: Vec<Ownership>,
    /// Set if the type bears on access in a way that no policy in it shows.
    pub effect: Option<AccessImpact>,
    /// The attribute with the ARN of a permissions boundary.
    pub boundary: Option<&'static str>,
    /// The arguments that steadyiam has and stock lacks.
    pub extra_arguments: &'static [&'static str],
    /// A twin type exists that owns single statements of this type's policy.
    pub(crate) has_statement_type: bool,
}

#[derive(Clone, Copy)]
pub struct ObjectSpec {
    pub kind: ObjectKind,
    /// The attribute with the name that a create sends.
    pub name: &'static str,
    /// The attribute by which grants name the object: a policy's ARN, or else its name.
    pub referred_by: &'static str,
    /// The attributes that a create sends and a read gives back. An object with other values is not ours.
    pub content: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessImpact {
    /// Creating such a resource grants something.
    Grants,
    /// Such a resource can grant or restrict.
    Shapes,
}

impl TypeSpec {
    pub(crate) fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            object: None,
            policies: Vec::new(),
            owns: Vec::new(),
            effect: None,
            boundary: None,
            extra_arguments: &[],
            has_statement_type: false,
        }
    }

    pub(crate) fn makes(self, kind: ObjectKind, name: &'static str, content: &'static [&'static str]) -> Self {
        let referred_by = if kind == ObjectKind::Policy { "arn" } else { name };
        Self { object: Some(ObjectSpec { kind, name, referred_by, content }), ..self }
    }

    pub(crate) fn with(mut self, policy: PolicySlot) -> Self {
        self.policies.push(policy);
        self
    }

    pub(crate) fn owning(mut self, ownership: Ownership) -> Self {
        self.owns.push(ownership);
        self
    }

    pub(crate) fn effect(self, effect: AccessImpact) -> Self {
        Self { effect: Some(effect), ..self }
    }

    /// The row of the twin type, which owns single statements of the policy that this type writes whole.
    pub(crate) fn of_statements(&self) -> Self {
        let owns = self.owns.iter().map(|ownership| ownership.of_statements()).collect();
        Self { policies: self.policies.clone(), owns, ..Self::new(statement_type(&self.name)) }
    }

    /// Every policy in a resource of this type.
    pub fn policies_in(&self, object: &Object) -> Vec<PolicyValue> {
        self.policies.iter().filter(|slot| slot.applies_to(object)).flat_map(|slot| slot.values(object)).collect()
    }

    /// The policy attribute that holds the documents of `ownership`, and so says which service reads them.
    pub fn slot_of(&self, ownership: &Ownership) -> Option<&PolicySlot> {
        self.policies.iter().find(|slot| Some(slot.top_level()) == ownership.refreshed_attribute())
    }

    /// Whether the type writes nothing but one policy, which another type may then mirror.
    pub fn is_only_a_policy(&self) -> bool {
        self.name.ends_with("_policy") || self.owns.iter().any(Ownership::is_of_statements)
    }

    /// The object that the resource manages, if there is one and its name is known. Deleting it removes its grants.
    pub fn object_id(&self, object: &Object, site: &Site) -> Option<ObjectId> {
        match self.object {
            Some(ObjectSpec { kind, referred_by, .. }) => {
                Some(ObjectId { entity: kind.named(object.value(referred_by).as_str()?), scope: site.scope() })
            }
            None => {
                let mirror = self.owns.iter().find(|ownership| ownership.presence == Presence::Mirrored)?;
                Some(mirror.set(object, site)?.owner_id())
            }
        }
    }

    /// The attribute with the name of what a create makes.
    pub fn name_attribute(&self) -> &'static str {
        self.object.map_or("name", |object| object.name)
    }

    /// The attribute with the service's count of the object's attachments. Only a managed policy has one.
    pub fn attachment_count(&self) -> Option<&'static str> {
        self.object.filter(|object| object.kind == ObjectKind::Policy).map(|_| "attachment_count")
    }

    /// Whether the type's create makes a new object, and fails if the name is taken. A MinIO policy's overwrites.
    pub fn makes_new_object(&self) -> bool {
        self.object.is_some() && self.owns.iter().all(|ownership| ownership.presence != Presence::Always)
    }

    /// The id in `state`. A call has no address, so this is all that shows which resource it is about. The id is empty
    /// before a create, and need not be unique.
    pub fn id_of(&self, state: &Object) -> String {
        // The `_exclusive` types have no id.
        let owner = || state.value(self.owns.first()?.owner.first()?).as_str().map(str::to_owned);
        state.given(ID).or_else(owner).unwrap_or_default()
    }

    /// `state` without its documents.
    pub fn without_policies(&self, state: &Object) -> Object {
        let is_policy = |name: &str| self.policies.iter().any(|slot| slot.top_level() == name);
        state
            .iter()
            .filter(|(name, _)| !is_policy(name))
            .map(|(name, value)| (name.to_owned(), value.clone()))
            .collect()
    }
}
