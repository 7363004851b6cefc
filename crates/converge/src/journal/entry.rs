//! What the journal records. A stored format, which holds names and digests, and no document or secret.

use std::fmt;

use serde::{Deserialize, Serialize};
use steadyiam_catalog::{Grant, ObjectKind, Scope, Site, spec};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    #[serde(rename = "create")]
    Creation(Creation),
    #[serde(rename = "add")]
    Addition(Addition),
    #[serde(rename = "debt")]
    Debt(Debt),
}

/// A create that was about to be sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Creation {
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    pub scope: Scope,
    /// In Unix seconds.
    pub at: i64,
    /// For a generated name, the digest of the configuration that it was generated for.
    pub generated_for: Option<String>,
    /// The digest of what was sent and can be read back. Format 1 has none.
    pub content: Option<String>,
    /// Lets a later run check what `content` leaves out: a generated secret, or an instance profile's role.
    pub receipt: Option<String>,
    /// The service confirmed the create.
    pub is_made: bool,
    /// If the same run has renamed an older object that had this name, the name that it gave that object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_rename_to: Option<String>,
    /// What messages call the object in place of its name, if that is an access key's id.
    pub label: Option<String>,
}

/// A grant that was about to be added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Addition {
    pub grant: Grant,
    /// In Unix seconds.
    pub at: i64,
    /// The digest of its document's meaning, if it has one.
    pub content: Option<String>,
    /// The grant was not there before, and the service said that it added it.
    pub is_proved: bool,
}

/// A removal that was put off, since another resource might hold the grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Debt {
    pub grant: Grant,
    /// In Unix seconds.
    pub at: i64,
    /// The digest of what its document means, if it has one.
    pub content: Option<String>,
    /// The provider block through which to remove it.
    pub site: Site,
    /// The grant is known to be a guardrail: removing it could widen access.
    pub restricts: bool,
    /// For a grant that only stock can remove: the type and the attributes of the resource that let go of it.
    pub resource: Option<(String, serde_json::Value)>,
}

/// The present time, as an entry's `at` has it.
pub(crate) fn unix_seconds() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl Creation {
    /// Whether the create makes only a grant, such as an inline policy. The grant then has an entry of its own, and
    /// this one only keeps the generated name.
    pub(crate) fn makes_only_a_grant(&self) -> bool {
        spec(&self.type_name).is_some_and(|spec| !spec.makes_new_object())
    }

    /// `None` for a type that this release does not know, or that makes only a grant.
    pub fn kind(&self) -> Option<ObjectKind> {
        Some(spec(&self.type_name).filter(|spec| spec.makes_new_object())?.object?.kind)
    }
}

impl Entry {
    /// Identifies the entry: a later one with the same key replaces it. It must not change between releases.
    pub fn key(&self) -> String {
        match self {
            Self::Creation(Creation { type_name, name, scope, .. }) => {
                format!("create {}", serde_json::json!([type_name, name, scope]))
            }
            Self::Addition(addition) => format!("add {}", addition.grant.stable_key()),
            Self::Debt(debt) => format!("debt {}", debt.grant.stable_key()),
        }
    }

    /// What the entry is about. Unlike [`Self::key`], it is the same for an addition and a debt of one grant.
    pub(crate) fn subject(&self) -> String {
        match self {
            Self::Creation(_) => self.key(),
            Self::Addition(Addition { grant, .. }) | Self::Debt(Debt { grant, .. }) => grant.stable_key(),
        }
    }

    pub(crate) fn content(&self) -> Option<&str> {
        let (Self::Creation(Creation { content, .. })
        | Self::Addition(Addition { content, .. })
        | Self::Debt(Debt { content, .. })) = self;
        content.as_deref()
    }

    pub fn scope(&self) -> &Scope {
        match self {
            Self::Creation(creation) => &creation.scope,
            Self::Addition(Addition { grant, .. }) | Self::Debt(Debt { grant, .. }) => &grant.scope,
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Creation(Creation { label: Some(label), .. }) => f.write_str(label),
            Self::Creation(Creation { type_name, name, .. }) => write!(f, "{type_name} {name:?}"),
            Self::Addition(Addition { grant, .. }) | Self::Debt(Debt { grant, .. }) => write!(f, "{grant}"),
        }?;
        write!(f, "{}", self.scope().home)
    }
}
