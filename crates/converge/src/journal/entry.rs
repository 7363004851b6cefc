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
    /// Shows later that the object has what `content` leaves out: its generated secret, or an instance profile's role.
    pub receipt: Option<String>,
    /// The service said that it made it.
    pub is_made: bool,
    /// The new name of the object that had this one, if the same run has renamed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_rename_to: Option<String>,
    /// What messages call it, where its name is half a credential.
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
    /// It is known to be a guardrail.
    pub restricts: bool,
    /// For a grant that only stock can remove: the type and the attributes of the resource that let go of it.
    pub resource: Option<(String, serde_json::Value)>,
}

impl Creation {
    /// If so, the grant has an entry of its own, and this one only keeps its generated name.
    pub(crate) fn makes_only_a_grant(&self) -> bool {
        spec(&self.type_name).is_some_and(|spec| !spec.makes_new_object())
    }

    /// `None` for a type that this release does not know, or that makes only a grant.
    pub fn kind(&self) -> Option<ObjectKind> {
        Some(spec(&self.type_name).filter(|spec| spec.makes_new_object())?.object?.kind)
    }
}

impl Entry {
    /// The same for all entries about one thing, in this release and every later one.
    pub fn key(&self) -> String {
        match self {
            Self::Creation(Creation { type_name, name, scope, .. }) => {
                format!("create {}", serde_json::json!([type_name, name, scope]))
            }
            Self::Addition(addition) => format!("add {}", addition.grant.stable_key()),
            Self::Debt(debt) => format!("debt {}", debt.grant.stable_key()),
        }
    }

    /// The same for an addition and a debt of one grant.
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
