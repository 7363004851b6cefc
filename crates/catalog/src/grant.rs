//! Grants: attachments, memberships, inline policies, documents and statements. A grant has no id of its own on the
//! service, so several resources can hold the same one.

use std::fmt;

use crate::{Entity, Name, ObjectId, ObjectKind, Scope};

/// A grant, without its scope.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    Attached {
        to: Entity,
        policy: Entity,
    },
    Member {
        user: Entity,
        group: Entity,
    },
    Inline {
        on: Entity,
        name: Name,
    },
    /// An object's one policy.
    Document {
        on: Entity,
    },
    /// The statement with this Sid in an object's one policy.
    Statement {
        on: Entity,
        sid: Name,
    },
}

/// A link in a scope. Grants sort by link first, so that the same link in different scopes stays together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub link: Link,
    pub scope: Scope,
}

/// How the members of a set relate to its owner. Each pair of kinds is the owner's, then the members'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    AttachedPolicies(ObjectKind, ObjectKind),
    /// The users, groups or roles to which the owner, a policy, is attached.
    Grantees(ObjectKind, ObjectKind),
    GroupsOfUser(ObjectKind, ObjectKind),
    UsersOfGroup(ObjectKind, ObjectKind),
    InlinePolicies(ObjectKind),
    /// A set of at most one member, whose name is empty.
    Document(ObjectKind),
    /// The statements of the owner's one policy, by Sid.
    Statements(ObjectKind),
}

/// All grants of one relation that one owner has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GrantSet {
    pub relation: Relation,
    pub owner: Name,
    pub scope: Scope,
}

impl Link {
    pub fn ends(&self) -> impl Iterator<Item = &Entity> {
        let (first, second) = match self {
            Self::Attached { to: first, policy: second } | Self::Member { user: first, group: second } => {
                (first, Some(second))
            }
            Self::Inline { on, .. } | Self::Document { on } | Self::Statement { on, .. } => (on, None),
        };
        [first].into_iter().chain(second)
    }

    /// The end whose access the link shapes: the one that has the policy, or the group's member.
    pub fn subject(&self) -> &Entity {
        let (Self::Attached { to: first, .. }
        | Self::Member { user: first, .. }
        | Self::Inline { on: first, .. }
        | Self::Document { on: first }
        | Self::Statement { on: first, .. }) = self;
        first
    }

    /// Whether steadyiam itself can create the objects at all its ends.
    pub fn is_native(&self) -> bool {
        self.ends().all(|end| end.kind.is_native())
    }

    /// The same link, with each end replaced by what `change` gives for it.
    pub fn map_ends(&self, change: impl Fn(&Entity) -> Entity) -> Self {
        match self {
            Self::Attached { to, policy } => Self::Attached { to: change(to), policy: change(policy) },
            Self::Member { user, group } => Self::Member { user: change(user), group: change(group) },
            Self::Inline { on, name } => Self::Inline { on: change(on), name: name.clone() },
            Self::Document { on } => Self::Document { on: change(on) },
            Self::Statement { on, sid } => Self::Statement { on: change(on), sid: sid.clone() },
        }
    }

    /// The relation and the owner of the set in which the service lists the link, and the link's name in that set.
    fn listed_in(&self) -> (Relation, &Name, &str) {
        match self {
            Self::Attached { to, policy } => {
                (Relation::AttachedPolicies(to.kind, policy.kind), &to.name, policy.name.as_str())
            }
            Self::Member { user, group } => {
                (Relation::GroupsOfUser(user.kind, group.kind), &user.name, group.name.as_str())
            }
            Self::Inline { on, name } => (Relation::InlinePolicies(on.kind), &on.name, name.as_str()),
            Self::Document { on } => (Relation::Document(on.kind), &on.name, ""),
            Self::Statement { on, sid } => (Relation::Statements(on.kind), &on.name, sid.as_str()),
        }
    }
}

impl Grant {
    pub fn objects(&self) -> impl Iterator<Item = ObjectId> {
        self.link.ends().map(|end| ObjectId { entity: end.clone(), scope: self.scope.clone() })
    }

    pub fn involves(&self, object: &ObjectId) -> bool {
        self.link.ends().any(|end| *end == object.entity) && self.scope == object.scope
    }

    /// The same grant, once `object` goes by `name`.
    pub fn renamed(&self, object: &ObjectId, name: &Name) -> Self {
        let rename = |end: &Entity| {
            let is_it = *end == object.entity && self.scope == object.scope;
            Entity { kind: end.kind, name: if is_it { name } else { &end.name }.clone() }
        };
        Self { link: self.link.map_ends(rename), scope: self.scope.clone() }
    }

    /// The set in which the service lists this grant, such as a role's attached policies.
    pub fn set(&self) -> GrantSet {
        let (relation, owner, _) = self.link.listed_in();
        GrantSet { relation, owner: owner.clone(), scope: self.scope.clone() }
    }
}

impl ObjectId {
    /// The grant for the object's one policy: a bucket policy, a trust policy, or the text of a managed policy.
    pub fn document(&self) -> Grant {
        Grant { link: Link::Document { on: self.entity.clone() }, scope: self.scope.clone() }
    }
}

impl Relation {
    pub fn owner_kind(self) -> ObjectKind {
        let (Self::AttachedPolicies(kind, _)
        | Self::Grantees(kind, _)
        | Self::GroupsOfUser(kind, _)
        | Self::UsersOfGroup(kind, _)
        | Self::InlinePolicies(kind)
        | Self::Document(kind)
        | Self::Statements(kind)) = self;
        kind
    }

    pub fn of(self, owner: &str, scope: Scope) -> GrantSet {
        GrantSet { relation: self, owner: self.owner_kind().name(owner), scope }
    }

    /// The name by which a set of this relation lists `link`.
    pub fn member_in(self, link: &Link) -> &str {
        match (self, link) {
            (Self::Grantees(..), Link::Attached { to: member, .. })
            | (Self::UsersOfGroup(..), Link::Member { user: member, .. }) => member.name.as_str(),
            _ => link.listed_in().2,
        }
    }

    /// Every set that an object of `kind` owns, as far as steadyiam can list them.
    pub fn all_of(kind: ObjectKind) -> Vec<Self> {
        use ObjectKind::{Group, MinioGroup, MinioPolicy, MinioUser, Policy, Role, User};
        let policies = [Self::AttachedPolicies(kind, Policy), Self::InlinePolicies(kind)];
        match kind {
            User => [&policies[..], &[Self::GroupsOfUser(User, Group)]].concat(),
            Group => [&policies[..], &[Self::UsersOfGroup(Group, User)]].concat(),
            Role => policies.to_vec(),
            Policy => [User, Group, Role].map(|grantee| Self::Grantees(Policy, grantee)).to_vec(),
            MinioUser => vec![Self::AttachedPolicies(kind, MinioPolicy), Self::GroupsOfUser(kind, MinioGroup)],
            MinioGroup => vec![Self::AttachedPolicies(kind, MinioPolicy), Self::UsersOfGroup(kind, MinioUser)],
            MinioPolicy => [MinioUser, MinioGroup].map(|grantee| Self::Grantees(kind, grantee)).to_vec(),
            ObjectKind::MinioBucket => vec![Self::Document(kind)],
            _ => Vec::new(),
        }
    }
}

impl GrantSet {
    pub fn owner_id(&self) -> ObjectId {
        ObjectId {
            entity: Entity { kind: self.relation.owner_kind(), name: self.owner.clone() },
            scope: self.scope.clone(),
        }
    }

    pub fn grant(&self, member: &str) -> Grant {
        let owner = Entity { kind: self.relation.owner_kind(), name: self.owner.clone() };
        let link = match self.relation {
            Relation::AttachedPolicies(_, kind) => Link::Attached { to: owner, policy: kind.named(member) },
            Relation::Grantees(_, kind) => Link::Attached { to: kind.named(member), policy: owner },
            Relation::GroupsOfUser(_, kind) => Link::Member { user: owner, group: kind.named(member) },
            Relation::UsersOfGroup(_, kind) => Link::Member { user: kind.named(member), group: owner },
            Relation::InlinePolicies(kind) => Link::Inline { on: owner, name: kind.name(member) },
            Relation::Document(_) => Link::Document { on: owner },
            Relation::Statements(kind) => Link::Statement { on: owner, sid: kind.name(member) },
        };
        Grant { link, scope: self.scope.clone() }
    }

    pub fn contains(&self, grant: &Grant) -> bool {
        self.grant(self.relation.member_in(&grant.link)) == *grant
    }
}

/// Words for messages. Nothing that is stored or compared depends on them.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.link, self.scope.region.as_deref().filter(|region| !region.is_empty())) {
            (Link::Attached { to, policy }, _) if policy.kind == ObjectKind::MinioPolicy => {
                write!(f, "the policy {:?} of {to}", policy.name.as_str())
            }
            (Link::Attached { to, policy }, _) => write!(f, "the attached policy {:?} of {to}", policy.name.as_str()),
            (Link::Member { user, group }, _) if group.kind == ObjectKind::InstanceProfile => {
                write!(f, "the place in {group} of {user}")
            }
            (Link::Member { user, group }, _) => write!(f, "the membership in {group} of {user}"),
            (Link::Inline { on, name }, _) => write!(f, "the inline policy {:?} of {on}", name.as_str()),
            (Link::Document { on }, _) if matches!(on.kind, ObjectKind::Policy | ObjectKind::MinioPolicy) => {
                write!(f, "the {on}")
            }
            (Link::Statement { on, sid }, _) => {
                let policy = Self { link: Link::Document { on: on.clone() }, scope: self.scope.clone() };
                write!(f, "the statement {:?} in {policy}", sid.as_str())
            }
            (Link::Document { on }, None) => write!(f, "the policy of {on}"),
            (Link::Document { on }, Some(region)) => {
                write!(f, "the policy of {} {:?}", on.kind.noun(), format!("{} in {region}", on.name.as_str()))
            }
        }
    }
}
