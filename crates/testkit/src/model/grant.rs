//! Entities, grants and the sets that grants lie in, within one account. Entities have ids, which outlast a rename.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Aws,
    Minio,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    User,
    Group,
    Role,
    Bucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EntityId {
    pub(super) kind: Kind,
    pub(super) number: u8,
    /// Above 0 for an entity that replaced another, or took the name of a renamed one.
    pub(super) generation: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Policy {
    /// One of two policies that the service provides. Each has the same ARN in both accounts.
    BuiltIn(u8),
    /// The policy that the stack creates.
    Custom,
}

/// An object whose deletion either removes its grants or is blocked by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Object {
    Entity(EntityId),
    CustomPolicy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Grant {
    Attached {
        to: EntityId,
        policy: Policy,
    },
    Inline {
        on: EntityId,
        number: u8,
    },
    Member {
        user: EntityId,
        group: EntityId,
    },
    BucketPolicy {
        on: EntityId,
    },
    /// The role is in an instance profile, which exists only for it.
    InProfile {
        role: EntityId,
    },
    /// The custom policy itself. On MinIO, several resources can write it.
    CustomPolicy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Set {
    AttachedTo(EntityId),
    HoldersOf(Policy),
    InlineOn(EntityId),
    GroupsOf(EntityId),
    UsersOf(EntityId),
    PolicyOf(EntityId),
    ProfileOf(EntityId),
    CustomPolicy,
}

/// What a policy allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Document {
    #[default]
    Read,
    Write,
    /// The document of a grant that is made by hand. The stack never writes it.
    ByHand,
}

/// An entity or a grant, by the names under which the service shows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fact {
    Exists(String),
    Attached {
        to: String,
        policy: String,
    },
    Inline {
        on: String,
        name: String,
    },
    Member {
        user: String,
        group: String,
    },
    BucketPolicy {
        on: String,
    },
    InProfile {
        role: String,
        profile: String,
    },
    /// Only for a path other than `/`.
    Path {
        of: String,
        path: String,
    },
}

/// The provider's name, with which each of its types starts.
impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Aws { "aws" } else { "minio" })
    }
}

impl Kind {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Group => "group",
            Self::Role => "role",
            Self::Bucket => "bucket",
        }
    }
}

impl Policy {
    pub(super) const ALL: [Self; 3] = [Self::BuiltIn(0), Self::BuiltIn(1), Self::Custom];

    /// The custom policy's name gains an `x` with each rename.
    pub(super) fn first_name(self, platform: Platform) -> &'static str {
        match (self, platform) {
            (Self::BuiltIn(0), Platform::Aws) => "AdministratorAccess",
            (Self::BuiltIn(_), Platform::Aws) => "AmazonS3ReadOnlyAccess",
            (Self::BuiltIn(0), Platform::Minio) => "readwrite",
            (Self::BuiltIn(_), Platform::Minio) => "diagnostics",
            (Self::Custom, _) => "custom0",
        }
    }

    pub(super) fn is_custom(name: &str) -> bool {
        name.starts_with("custom")
    }
}

impl EntityId {
    /// A role that replaces another under a new name gets the same profile.
    pub(super) fn profile_name(self) -> String {
        format!("profile{}", self.number)
    }
}

impl Grant {
    pub(super) fn entities(self) -> Vec<EntityId> {
        match self {
            Self::Attached { to: id, .. } | Self::Inline { on: id, .. } | Self::BucketPolicy { on: id } => vec![id],
            Self::InProfile { role } => vec![role],
            Self::Member { user, group } => vec![user, group],
            Self::CustomPolicy => Vec::new(),
        }
    }

    /// Whether this grant can exist only while `object` does.
    pub(super) fn needs(self, object: Object) -> bool {
        match object {
            Object::Entity(id) => self.entities().contains(&id),
            Object::CustomPolicy => self.attaches_custom_policy(),
        }
    }

    /// Whether `object` cannot be deleted while this grant exists. Any other grant that needs `object` is deleted with
    /// it.
    pub(super) fn blocks_delete_of(self, object: Object, platform: Platform) -> bool {
        let is_membership = matches!(self, Self::Member { .. });
        self.needs(object)
            && match object {
                Object::CustomPolicy => true,
                Object::Entity(id) => match (platform, id.kind) {
                    (Platform::Aws, Kind::Group) => true,
                    (Platform::Aws, Kind::User) => !is_membership,
                    (Platform::Minio, Kind::Group) => is_membership,
                    (Platform::Minio, Kind::User) | (_, Kind::Role | Kind::Bucket) => false,
                },
            }
    }

    /// The same grant, with `new` in the place of `old`.
    pub(super) fn passed_on(self, old: EntityId, new: EntityId) -> Self {
        let swap = |id| if id == old { new } else { id };
        match self {
            Self::Attached { to, policy } => Self::Attached { to: swap(to), policy },
            Self::Inline { on, number } => Self::Inline { on: swap(on), number },
            Self::Member { user, group } => Self::Member { user: swap(user), group: swap(group) },
            Self::BucketPolicy { on } => Self::BucketPolicy { on: swap(on) },
            Self::InProfile { role } => Self::InProfile { role: swap(role) },
            Self::CustomPolicy => self,
        }
    }

    pub(super) fn has_document(self, platform: Platform) -> bool {
        match self {
            Self::Inline { .. } | Self::BucketPolicy { .. } => true,
            Self::CustomPolicy => platform == Platform::Minio,
            Self::Attached { .. } | Self::Member { .. } | Self::InProfile { .. } => false,
        }
    }

    pub(super) fn attaches_custom_policy(self) -> bool {
        matches!(self, Self::Attached { policy: Policy::Custom, .. })
    }

    pub(super) fn lies_in(self, set: Set) -> bool {
        match self {
            Self::Attached { to, policy } => set == Set::AttachedTo(to) || set == Set::HoldersOf(policy),
            Self::Inline { on, .. } => set == Set::InlineOn(on),
            Self::Member { user, group } => set == Set::GroupsOf(user) || set == Set::UsersOf(group),
            Self::BucketPolicy { on } => set == Set::PolicyOf(on),
            Self::InProfile { role } => set == Set::ProfileOf(role),
            Self::CustomPolicy => set == Set::CustomPolicy,
        }
    }
}

impl Set {
    /// The same set, with `new` in the place of `old`.
    pub(super) fn passed_on(mut self, old: EntityId, new: EntityId) -> Self {
        if let Self::AttachedTo(id)
        | Self::InlineOn(id)
        | Self::GroupsOf(id)
        | Self::UsersOf(id)
        | Self::PolicyOf(id)
        | Self::ProfileOf(id) = &mut self
            && *id == old
        {
            *id = new;
        }
        self
    }

    pub(super) fn owner(self) -> Option<EntityId> {
        match self {
            Self::AttachedTo(id)
            | Self::InlineOn(id)
            | Self::GroupsOf(id)
            | Self::UsersOf(id)
            | Self::PolicyOf(id)
            | Self::ProfileOf(id) => Some(id),
            Self::HoldersOf(_) | Self::CustomPolicy => None,
        }
    }
}

impl Document {
    pub(super) fn action(self) -> &'static str {
        match self {
            Self::Read => "s3:GetObject",
            Self::Write => "s3:PutObject",
            Self::ByHand => "s3:GetObjectTagging",
        }
    }

    /// The document that a policy's text is. `None` unless the text has the action of exactly one document.
    pub(super) fn of(text: &str) -> Option<Self> {
        let all = [Self::Read, Self::Write, Self::ByHand];
        let mut found = all.into_iter().filter(|document| text.contains(&format!("{:?}", document.action())));
        found.next().filter(|_| found.next().is_none())
    }

    pub(super) fn identity_policy(self) -> String {
        crate::document(
            serde_json::json!({"Effect": "Allow", "Action": [self.action()], "Resource": ["arn:aws:s3:::*"]}),
        )
    }
}

impl Fact {
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Exists(name) | Self::BucketPolicy { on: name } | Self::Path { of: name, .. } => vec![name],
            Self::Attached { to: first, policy: second }
            | Self::Inline { on: first, name: second }
            | Self::InProfile { role: first, profile: second }
            | Self::Member { user: first, group: second } => vec![first, second],
        }
    }
}
