//! Where an object or a grant is: an account, a region or a server. The same name in two scopes means two objects.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An account or a server. Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Home {
    /// For a name that is unique everywhere, such as an ARN.
    #[serde(rename = "global")]
    Global,
    #[serde(rename = "account")]
    Account(String),
    /// A MinIO server's host and port.
    #[serde(rename = "server")]
    Server(String),
    /// The account of a provider block that does not let us ask for its id: a digest of the settings that choose it.
    #[serde(rename = "block")]
    Block(String),
    /// Not known, and so equal to no other. The text tells unknown ones apart, and is usually a provider's address.
    #[serde(rename = "unresolved")]
    Unresolved(String),
}

/// The account or server, and the default region, that one provider block works in. Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    #[serde(rename = "home")]
    pub home: Home,
    /// Empty if the provider has no default region, or it is not known.
    #[serde(rename = "region")]
    pub region: String,
}

/// Where one object or grant is. Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    #[serde(rename = "home")]
    pub home: Home,
    /// `None` for an object that is not regional. Empty for the default region of a provider whose site is not known.
    #[serde(rename = "region", default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

impl Site {
    pub fn new(home: Home) -> Self {
        Self { home, region: String::new() }
    }

    /// The scope of the site's IAM objects, or of everything on a MinIO server.
    pub fn scope(&self) -> Scope {
        Scope { home: self.home.clone(), region: None }
    }
}

impl Scope {
    /// The scope of names that are unique everywhere. It sorts before every other.
    pub const GLOBAL: Self = Self { home: Home::Global, region: None };

    pub fn is_resolved(&self) -> bool {
        !matches!(self.home, Home::Unresolved(_)) && self.region.as_deref() != Some("")
    }

    /// Whether the two scopes could turn out to be the same, once their unknown parts are known.
    pub fn may_be(&self, other: &Self) -> bool {
        let is_open = |home: &Home| matches!(home, Home::Unresolved(_));
        let homes = match (&self.home, &other.home) {
            (Home::Block(_), Home::Account(_)) | (Home::Account(_), Home::Block(_)) => true,
            (ours, theirs) => ours == theirs || is_open(ours) || is_open(theirs),
        };
        homes && (self.region == other.region || [self, other].iter().any(|scope| scope.region.as_deref() == Some("")))
    }

    /// This scope, with its unknown parts taken from `site`.
    pub fn resolved_by(&self, site: &Site) -> Self {
        let home = match (&self.home, &site.home) {
            // An ARN shows the account's id, but calls on a `Block` site know only the digest. Use the digest for both.
            (Home::Unresolved(_), _) | (Home::Account(_), Home::Block(_)) => &site.home,
            _ => &self.home,
        };
        let region = self.region.as_ref().map(|region| if region.is_empty() { &site.region } else { region });
        Self { home: home.clone(), region: region.cloned() }
    }
}

/// A phrase that follows an object's name, with a space before it. Empty if there is nothing to say.
impl fmt::Display for Home {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(id) => write!(f, " in account {id}"),
            Self::Server(authority) => write!(f, " on {authority}"),
            Self::Global | Self::Block(_) | Self::Unresolved(_) => Ok(()),
        }
    }
}
