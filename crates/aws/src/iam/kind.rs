//! The three kinds of thing that can hold policies, and how a call's object is named.

use std::fmt;

use steadyiam_catalog::ObjectKind;
use steadyiam_policy::Quota;
use steadyiam_terraform::{Field, StringSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    User,
    Group,
    Role,
}

impl Kind {
    pub(crate) const ALL: [Self; 3] = [Self::User, Self::Group, Self::Role];

    pub(crate) fn in_catalog(self) -> ObjectKind {
        match self {
            Self::User => ObjectKind::User,
            Self::Group => ObjectKind::Group,
            Self::Role => ObjectKind::Role,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        self.in_catalog().noun()
    }

    /// The attribute by which other resources name one.
    pub(crate) fn field(self) -> Field<String> {
        Field::new(self.word())
    }

    /// The attribute by which the `_exclusive` resources name one.
    pub(crate) fn name_field(self) -> Field<String> {
        Field::new(["user_name", "group_name", "role_name"][self as usize])
    }

    /// The attribute by which other resources name several.
    pub(crate) fn plural_field(self) -> Field<StringSet> {
        Field::new(["users", "groups", "roles"][self as usize])
    }

    pub(crate) fn among(self, entities: &[(Self, String)]) -> Vec<String> {
        entities.iter().filter(|(kind, _)| *kind == self).map(|(_, name)| name.clone()).collect()
    }

    pub(crate) fn inline_quota(self) -> Quota {
        match self {
            Self::User => Quota::USER_INLINE,
            Self::Group => Quota::GROUP_INLINE,
            Self::Role => Quota::ROLE_INLINE,
        }
    }

    pub(crate) fn named(self, name: &str) -> Subject<'_> {
        Subject::Entity(self, name)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Entity(Kind, &'a str),
    /// By ARN, or by name before it has one.
    Policy(&'a str),
    Profile(&'a str),
    Caller,
}

impl<'a> Subject<'a> {
    pub(super) fn name(self) -> &'a str {
        match self {
            Self::Entity(_, name) | Self::Policy(name) | Self::Profile(name) => name,
            Self::Caller => "",
        }
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entity(kind, name) => write!(f, "{} {name:?}", kind.word()),
            Self::Policy(name) => write!(f, "policy {name:?}"),
            Self::Profile(name) => write!(f, "instance profile {name:?}"),
            Self::Caller => f.write_str("the provider's credentials"),
        }
    }
}
