//! How one resource type manages one set of grants. The same rules read configurations, plans and states.

use std::collections::BTreeMap;

use steadyiam_policy::Arn;
use steadyiam_terraform::{Object, Value};

use crate::{Grant, GrantSet, Home, Relation, Scope, Site, Statements, canned_access, is_blank};

/// Each member's name, with its policy text. The text is empty if the member has none, or if it is not known.
pub type Members = BTreeMap<String, String>;
/// Each grant with its policy text, as in [`Members`].
pub type Grants = BTreeMap<Grant, String>;

/// What a resource does about the members that it does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// It ignores them.
    Additive,
    /// It removes those that no other resource holds.
    Shared,
    /// It removes them all.
    Exclusive,
    /// It removes them all, but writes no member itself. Other resources write those that it lists.
    Allowlist,
}

/// What a value in the state says about the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// The argument is always configured.
    Always,
    /// It is null unless it is configured.
    IfSet,
    /// The service fills it unless it is configured, so the state does not say which.
    Mirrored,
    /// The argument is written only when it changes, and gives way to other holders, as a MinIO bucket's `acl` does. So
    /// the state need not say what the service has.
    WrittenOnChange,
}

/// Where a resource names the members. A path is `attribute` or `block.attribute`, and `path=text` gives it a default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// One member, named by these paths together.
    One(&'static [&'static str]),
    /// A set of names.
    Many(&'static str),
    /// Blocks with a `name` and a `policy`.
    Blocks(&'static str),
    /// The owner's one document, in this attribute.
    Document(&'static str),
    /// The statements of the document in this attribute, by Sid.
    Statements(&'static str),
}

/// Where the owner's name is unique.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Global,
    Account,
    Region,
}

#[derive(Clone, Copy)]
pub struct Ownership {
    pub relation: Relation,
    pub listing: Listing,
    pub style: Style,
    pub presence: Presence,
    /// The paths that together name the set's owner.
    pub owner: &'static [&'static str],
    /// The attribute with the document of a single member.
    pub document: Option<&'static str>,
    /// Destroying the resource leaves the set as it is.
    pub outlasts_destroy: bool,
    /// An argument that, while it is true, also makes a destroy leave the set as it is.
    pub(crate) left_if: Option<&'static str>,
    /// The grant restricts, whatever its policy says.
    pub is_guardrail: bool,
    /// The service refuses to add a grant that is already there.
    pub refuses_repeats: bool,
    pub(crate) reach: Reach,
    /// The attribute that can name another account than the provider's.
    pub(crate) account: Option<&'static str>,
    /// Stock's import id, with attributes, `{account}`, `{region}` and `{partition}` in braces.
    pub(crate) import_id: Option<&'static str>,
}

/// The text at `path`, or the path's default if it is not set. `None` if it is not known, or there is neither.
fn text_at(object: &Object, path: &str) -> Option<String> {
    let (path, default) = path.split_once('=').map_or((path, None), |(path, default)| (path, Some(default)));
    let value = match path.split_once('.') {
        Some((block, inner)) => object.value(block).items().first()?.member(inner),
        None => object.value(path),
    };
    if value.is_empty() { default.map(str::to_owned) } else { value.as_text() }
}

fn name_at(object: &Object, paths: &[&str]) -> Option<String> {
    let parts: Vec<String> = paths.iter().map(|path| text_at(object, path)).collect::<Option<_>>()?;
    Some(Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" in "))
}

fn top_level(path: &'static str) -> &'static str {
    path.split(['.', '=']).next().unwrap_or(path)
}

impl Ownership {
    pub(crate) fn new(relation: Relation, owner: &'static [&'static str], listing: Listing, style: Style) -> Self {
        Self {
            relation,
            listing,
            style,
            presence: Presence::Always,
            owner,
            document: match listing {
                Listing::Document(attribute) | Listing::Statements(attribute) => Some(attribute),
                Listing::One(_) | Listing::Many(_) | Listing::Blocks(_) => None,
            },
            outlasts_destroy: false,
            left_if: None,
            is_guardrail: false,
            refuses_repeats: false,
            reach: Reach::Account,
            account: None,
            import_id: None,
        }
    }

    /// The top-level attribute that lists the members.
    pub fn attribute(&self) -> &'static str {
        match self.listing {
            Listing::One(paths) => top_level(paths[0]),
            Listing::Many(attribute)
            | Listing::Blocks(attribute)
            | Listing::Document(attribute)
            | Listing::Statements(attribute) => attribute,
        }
    }

    /// The attribute that a refresh fills from the service, so that `ignore_changes` can make it look configured.
    pub fn refreshed_attribute(&self) -> Option<&'static str> {
        if matches!(self.listing, Listing::One(_)) { self.document } else { Some(self.attribute()) }
    }

    /// Whether a refresh can make the state list a member that the configuration never did.
    pub fn can_mirror(&self) -> bool {
        self.presence == Presence::Mirrored || matches!(self.listing, Listing::Many(_) | Listing::Blocks(_))
    }

    /// Whether a member in the state can mean that the resource keeps that member in place.
    pub fn can_hold(&self) -> bool {
        self.style != Style::Allowlist && self.presence != Presence::WrittenOnChange
    }

    pub fn is_of_statements(&self) -> bool {
        matches!(self.listing, Listing::Statements(_))
    }

    /// The ownership of single statements in the document that `self` writes whole.
    pub(crate) fn of_statements(self) -> Self {
        let relation = Relation::Statements(self.relation.owner_kind());
        Self { relation, listing: Listing::Statements(self.attribute()), left_if: None, import_id: None, ..self }
    }

    pub fn owns_whole_set(&self) -> bool {
        matches!(self.style, Style::Exclusive | Style::Allowlist)
    }

    /// Whether a resource with this configuration manages the set at all.
    pub fn is_set_in(&self, config: &Object) -> bool {
        let value = config.value(self.attribute());
        match (self.presence, self.listing) {
            (Presence::Always | Presence::WrittenOnChange, _) => true,
            // Nested blocks are never null. A role manages its inline policies only if it has at least one block.
            (Presence::Mirrored, Listing::Blocks(_) | Listing::Document(_)) => !value.is_empty(),
            _ => !value.is_null(),
        }
    }

    /// Whether the provider makes up the grant's name, since `config` has none.
    pub fn is_generated_in(&self, config: &Object) -> bool {
        let naming = if let Listing::One(paths) = self.listing { paths } else { self.owner };
        self.presence == Presence::Always && naming == ["name"] && config.value("name").is_empty()
    }

    /// Whether destroying the resource in `state` leaves its grants in place.
    pub fn is_left_by_destroy(&self, state: &Object) -> bool {
        self.outlasts_destroy || *state.value(self.left_if.unwrap_or("skip_destroy")) == Value::Bool(true)
    }

    /// The set that the resource in `object` manages. `None` while its owner is not known.
    pub fn set(&self, object: &Object, site: &Site) -> Option<GrantSet> {
        let name = name_at(object, self.owner)?;
        let account = self.account.and_then(|attribute| text_at(object, attribute));
        let home = account.map_or_else(|| site.home.clone(), Home::Account);
        let arn =
            Arn::parse(&name).and_then(|arn| Some((arn.account_id()?, arn.region, arn.resource.split_once('/')?.1)));
        let (name, scope) = match (self.reach, arn) {
            (Reach::Global, _) => (name.as_str(), Scope::GLOBAL),
            (Reach::Account, _) => (name.as_str(), Scope { home, region: None }),
            // A key or an event bus can be named by its ARN too.
            (Reach::Region, Some((account, region, name))) => {
                let home = if matches!(home, Home::Block(_)) { home } else { Home::Account(account.to_owned()) };
                (name, Scope { home, region: Some(region.to_owned()) })
            }
            (Reach::Region, None) if !object.value("region").is_known() => return None,
            (Reach::Region, None) => {
                let region = text_at(object, "region").unwrap_or_else(|| site.region.clone());
                (name.as_str(), Scope { home, region: Some(region) })
            }
        };
        Some(self.relation.of(name, scope))
    }

    /// The members that are known.
    pub fn members(&self, object: &Object) -> Members {
        let document = self.document.and_then(|attribute| object.value(attribute).as_str()).unwrap_or_default();
        let only = |name: String, document: &str| Members::from([(name, document.to_owned())]);
        let name_of = |value: &Value| value.as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        let block = |item: &Value| {
            let document = Some(item.member("policy")).filter(|document| !document.is_empty())?;
            Some((name_of(item.member("name"))?, document.as_str().unwrap_or_default().to_owned()))
        };
        match (self.listing, self.presence) {
            (Listing::One(paths), _) => name_at(object, paths).map(|name| only(name, document)).unwrap_or_default(),
            (Listing::Many(attribute), _) => {
                object.value(attribute).items().iter().filter_map(name_of).map(|name| (name, String::new())).collect()
            }
            (Listing::Blocks(attribute), _) => object.value(attribute).items().iter().filter_map(block).collect(),
            (Listing::Statements(_), _) => Statements::parse(document).map(|all| all.by_sid()).unwrap_or_default(),
            (Listing::Document(_), Presence::WrittenOnChange) if document == canned_access::CUSTOM => {
                only(String::new(), "")
            }
            (Listing::Document(_), Presence::WrittenOnChange) => {
                let canned = canned_access::document(document, &name_at(object, self.owner).unwrap_or_default());
                canned.map(|text| only(String::new(), &text)).unwrap_or_default()
            }
            (Listing::Document(attribute), Presence::Mirrored)
                if object.value(attribute).is_known() && is_blank(document) =>
            {
                Members::new()
            }
            (Listing::Document(_), _) if *object == Object::default() => Members::new(),
            (Listing::Document(_), _) => only(String::new(), if is_blank(document) { "" } else { document }),
        }
    }

    /// The grants that are known.
    pub fn grants(&self, object: &Object, site: &Site) -> Grants {
        let Some(set) = self.set(object, site) else { return Grants::new() };
        self.members(object).into_iter().map(|(member, document)| (set.grant(&member), document)).collect()
    }

    /// Whether [`Self::grants`] has all the resource's grants, with none left out for being unknown.
    pub fn is_complete(&self, object: &Object, site: &Site) -> bool {
        let listed = object.value(self.attribute());
        let has_names = match self.listing {
            Listing::One(paths) => name_at(object, paths).is_some(),
            Listing::Many(_) | Listing::Statements(_) => listed.is_known(),
            Listing::Blocks(_) => {
                let is_named = |item: &Value| *item != Value::Unknown && item.member("name").is_known();
                *listed != Value::Unknown && listed.items().iter().all(is_named)
            }
            Listing::Document(_) => self.presence != Presence::WrittenOnChange || listed.is_known(),
        };
        has_names && self.set(object, site).is_some()
    }

    /// The id under which stock imports the resource that `planned` describes, if it can.
    pub fn import_id(&self, planned: &Object, site: &Site, partition: &str) -> Option<String> {
        let scope = self.set(planned, site)?.scope;
        let region = text_at(planned, "region").unwrap_or_else(|| site.region.clone());
        let fill = |name: &str| match (name, &scope.home) {
            ("account", Home::Account(id)) => Some(id.clone()),
            ("region", _) => Some(region.clone()),
            ("partition", _) => Some(partition.to_owned()),
            ("owner", _) => name_at(planned, self.owner),
            _ => text_at(planned, name),
        };
        // Every second piece stands between braces.
        let pieces = self.import_id?.split(['{', '}']).enumerate();
        let id: String = pieces
            .map(|(at, piece)| if at % 2 == 0 { Some(piece.to_owned()) } else { fill(piece) })
            .collect::<Option<_>>()?;
        Some(if region == site.region { id } else { format!("{id}@{region}") })
    }

    /// Every path that the row names, for a check against the provider's schema.
    pub fn paths(&self) -> impl Iterator<Item = &'static str> {
        let listed = if let Listing::One(paths) = self.listing { paths } else { &[] };
        let named = self.owner.iter().chain(listed).filter_map(|path| path.split('=').next());
        named
            .filter(|path| !path.is_empty())
            .chain([self.attribute()])
            .chain([self.document, self.account, self.left_if].into_iter().flatten())
    }
}
