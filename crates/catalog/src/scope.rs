//! Where an object or a grant is. Two of one name in different scopes have nothing to do with each other.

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

/// What one provider block reaches. Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    #[serde(rename = "home")]
    pub home: Home,
    /// Its default region. Empty if it has none, or that is not known.
    #[serde(rename = "region")]
    pub region: String,
}

/// Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    #[serde(rename = "home")]
    pub home: Home,
    /// `None` for what is the same in every region. Empty for the default region of a site that is not known.
    #[serde(rename = "region", default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

impl Site {
    pub fn new(home: Home) -> Self {
        Self { home, region: String::new() }
    }

    /// The scope of its IAM objects, or of all that a MinIO server has.
    pub fn scope(&self) -> Scope {
        Scope { home: self.home.clone(), region: None }
    }
}

impl Scope {
    /// Sorts before every other.
    pub const GLOBAL: Self = Self { home: Home::Global, region: None };

    pub fn is_resolved(&self) -> bool {
        !matches!(self.home, Home::Unresolved(_)) && self.region.as_deref() != Some("")
    }

    /// Whether the two could turn out to be the same, once what is not known of them is.
    pub fn may_be(&self, other: &Self) -> bool {
        let is_open = |home: &Home| matches!(home, Home::Unresolved(_));
        let homes = match (&self.home, &other.home) {
            (Home::Block(_), Home::Account(_)) | (Home::Account(_), Home::Block(_)) => true,
            (ours, theirs) => ours == theirs || is_open(ours) || is_open(theirs),
        };
        homes && (self.region == other.region || [self, other].iter().any(|scope| scope.region.as_deref() == Some("")))
    }

    /// With what is not known taken from `site`.
    pub fn resolved_by(&self, site: &Site) -> Self {
        let home = match (&self.home, &site.home) {
            // An ARN shows the account, but the calls on such a block do not.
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
