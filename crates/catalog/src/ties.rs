//! Ties: the grants, boundaries and credentials that depend on an object. Each either goes when the object is deleted,
//! or blocks the deletion.

use std::fmt;

use steadyiam_terraform::{Object, Value};

use crate::ObjectKind::{self, Group, InstanceProfile, MinioGroup, MinioPolicy, MinioUser, Policy, Role, User};
use crate::{Grant, Link, ObjectId, Relation, Scope, spec};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// Any grant. A role's place in an instance profile counts as a membership.
    Grant(Grant),
    Boundary {
        of: ObjectId,
        policy: ObjectId,
    },
    /// A key, a password or the like. A password's id is its user's name.
    Credential {
        of: ObjectId,
        id: String,
    },
}

/// Each type that makes a credential, with the kind of its user and the attributes that name the user and the
/// credential.
pub(crate) const CREDENTIALS: [(&str, ObjectKind, &str, &str); 8] = [
    ("aws_iam_access_key", User, "user", "id"),
    ("aws_iam_service_specific_credential", User, "user_name", "service_specific_credential_id"),
    ("aws_iam_signing_certificate", User, "user_name", "certificate_id"),
    ("aws_iam_user_login_profile", User, "user", "user"),
    ("aws_iam_user_ssh_key", User, "username", "ssh_public_key_id"),
    ("aws_iam_virtual_mfa_device", User, "user_name", "arn"),
    ("minio_accesskey", MinioUser, "user", "id"),
    ("minio_iam_service_account", MinioUser, "target_user", "id"),
];

/// Whether [`Tie::in_arguments`] can find a tie in a resource of this type.
pub fn has_ties(type_name: &str) -> bool {
    spec(type_name).is_some() || CREDENTIALS.iter().any(|(name, ..)| *name == type_name)
}

/// Whether destroying the resource in `state` also removes the ties that would otherwise block the deletion.
pub fn is_destroyed_by_force(state: &Object) -> bool {
    ["force_destroy", "force_detach_policies"].iter().any(|name| *state.value(name) == Value::Bool(true))
}

impl Tie {
    /// The tie that one argument of the resource in `state` makes, and that argument's name. This is a credential, a
    /// boundary or a profile's role; the grants in the type's row are not included.
    pub fn in_arguments(type_name: &str, state: &Object, scope: &Scope) -> Option<(Self, &'static str)> {
        let text = |attribute: &str| state.value(attribute).as_str().filter(|text| !text.is_empty());
        let object = |kind: ObjectKind, name| Some(ObjectId { entity: kind.named(text(name)?), scope: scope.clone() });
        if let Some(&(_, kind, user, id)) = CREDENTIALS.iter().find(|(name, ..)| *name == type_name) {
            return Some((Self::Credential { of: object(kind, user)?, id: text(id)?.to_owned() }, user));
        }
        let spec = spec(type_name)?;
        let own = spec.object?;
        if own.kind == InstanceProfile {
            let roles = Relation::UsersOfGroup(InstanceProfile, Role).of(text(own.name)?, scope.clone());
            return Some((Self::Grant(roles.grant(text("role")?)), "role"));
        }
        let argument = spec.boundary?;
        Some((Self::Boundary { of: object(own.kind, own.name)?, policy: object(Policy, argument)? }, argument))
    }

    pub fn into_grant(self) -> Option<Grant> {
        if let Self::Grant(grant) = self { Some(grant) } else { None }
    }

    pub fn objects(&self) -> Vec<ObjectId> {
        match self {
            Self::Grant(grant) => grant.objects().collect(),
            Self::Boundary { of, policy } => vec![of.clone(), policy.clone()],
            Self::Credential { of, .. } => vec![of.clone()],
        }
    }

    pub fn involves(&self, object: &ObjectId) -> bool {
        match self {
            Self::Grant(grant) => grant.involves(object),
            Self::Boundary { of, policy } => of == object || policy == object,
            Self::Credential { of, .. } => of == object,
        }
    }

    /// Whether the tie blocks the deletion of its end of this kind. Otherwise it is removed with that object.
    pub fn blocks(&self, kind: ObjectKind, by_force: bool) -> bool {
        let is_membership = matches!(self, Self::Grant(Grant { link: Link::Member { .. }, .. }));
        match kind {
            Policy | MinioPolicy | Group => true,
            User => !by_force && !is_membership && !matches!(self, Self::Boundary { .. }),
            MinioGroup => !by_force && is_membership,
            _ => false,
        }
    }

    /// A key that is the same for equal ties, in this release and every later one.
    pub fn stable_key(&self) -> String {
        match self {
            Self::Grant(grant) => grant.stable_key(),
            Self::Boundary { of, policy } => format!("boundary {}{}", of.stable_key(), policy.stable_key()),
            Self::Credential { of, id } => format!("credential {}{id}", of.stable_key()),
        }
    }
}

/// Words for messages. A credential's id is half of a secret, so it is left out.
impl fmt::Display for Tie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grant(grant) => grant.fmt(f),
            Self::Boundary { of, policy } => {
                write!(f, "the permissions boundary {:?} of {}", policy.entity.name.as_str(), of.entity)
            }
            Self::Credential { of, id } if of.entity.kind.name(id) == of.entity.name => {
                write!(f, "the console password of {}", of.entity)
            }
            Self::Credential { of, id } if id.starts_with("AKIA") => write!(f, "an access key of {}", of.entity),
            Self::Credential { of, .. } => write!(f, "a credential of {}", of.entity),
        }
    }
}
