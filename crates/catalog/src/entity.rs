//! The objects that grants link, such as users, roles and policies, and how their names compare.

use std::cmp::Ordering;
use std::fmt;

use crate::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObjectKind {
    User,
    Group,
    Role,
    /// A managed policy. Links name it by its ARN.
    Policy,
    InstanceProfile,
    MinioUser,
    MinioGroup,
    MinioPolicy,
    MinioBucket,
    MinioKey,
    /// A kind of object that only stock creates, by its noun. The noun is part of a stored format, so must not change.
    Other(&'static str),
}

impl ObjectKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Group => "group",
            Self::Role => "role",
            Self::Policy => "policy",
            Self::InstanceProfile => "instance profile",
            Self::MinioUser => "MinIO user",
            Self::MinioGroup => "MinIO group",
            Self::MinioPolicy => "MinIO policy",
            Self::MinioBucket => "MinIO bucket",
            Self::MinioKey => "MinIO key",
            Self::Other(noun) => noun,
        }
    }

    /// Whether steadyiam itself can create and delete objects of this kind.
    pub fn is_native(self) -> bool {
        !matches!(self, Self::Other(_))
    }

    /// Whether a new name is an update, in which the object takes its grants along.
    pub fn can_be_renamed(self) -> bool {
        matches!(self, Self::User | Self::Group)
    }

    /// A name for an object of this kind, or for one of its inline policies. IAM's names are the same in any case.
    pub fn name(self, spelled: &str) -> Name {
        let ignores_case = matches!(self, Self::User | Self::Group | Self::Role | Self::Policy | Self::InstanceProfile);
        Name { spelled: spelled.to_owned(), ignores_case }
    }

    pub fn named(self, name: &str) -> Entity {
        Entity { kind: self, name: self.name(name) }
    }
}

/// A name that is compared as its service compares it, and shown as it was written.
#[derive(Clone, Debug)]
pub struct Name {
    spelled: String,
    ignores_case: bool,
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.spelled
    }

    /// The name in a form that is the same for all its spellings.
    pub fn folded(&self) -> String {
        if self.ignores_case { self.spelled.to_ascii_lowercase() } else { self.spelled.clone() }
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.spelled.bytes().map(|byte| if self.ignores_case { byte.to_ascii_lowercase() } else { byte })
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bytes().cmp(other.bytes())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Name {}

/// An object within a scope that is given elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entity {
    pub kind: ObjectKind,
    pub name: Name,
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind.noun(), self.name.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    pub entity: Entity,
    pub scope: Scope,
}
