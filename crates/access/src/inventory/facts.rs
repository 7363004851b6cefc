//! What one resource says about access at one moment, read by its rows in the catalog.

use std::collections::BTreeMap;
use std::rc::Rc;

use steadyiam_catalog::implied::{Implied, Located, implied, row_of};
use steadyiam_catalog::type_names::{Provider, provider_of};
use steadyiam_catalog::{
    AccessImpact, Grant, GrantSet, Home, Link, Listing as ListingForm, ObjectId, ObjectKind, Ownership, PolicyPurpose,
    Presence, Relation, Scope, Site, Style, TypeSpec, is_blank, kinds, spec,
};
use steadyiam_policy::{Arn, Service};
use steadyiam_terraform::{Object, Value};

use crate::document::{Document, DocumentPool, UNKNOWN_MARK};

/// The kind given to a resource whose policy is its own argument, which no other resource can write.
pub(crate) const SELF_CONTAINED: ObjectKind = ObjectKind::Other("resource with its own policy");
/// Like [`SELF_CONTAINED`], for a policy that only narrows access.
pub(crate) const FILTER: ObjectKind = ObjectKind::Other("session policy");

/// A resource as a source has it.
pub struct Entry<'a> {
    pub address: &'a str,
    pub type_name: &'a str,
    pub is_data: bool,
    /// An account's id, or for MinIO what tells the servers apart.
    pub account: &'a str,
    pub partition: &'a str,
    pub region: &'a str,
    /// The resource's current values. `None` if it does not exist.
    pub now: Option<Object>,
    /// Its values in the stored state, if a refresh found that they have drifted.
    pub stored: Option<Object>,
    pub planned: Planned,
    /// The plan was made through `steadyiam run`, which keeps a grant that another resource still holds. The stock
    /// provider would remove it.
    pub is_by_steadyiam: bool,
    /// The plan imports it, so it was made outside the stack.
    pub is_imported: bool,
    /// Whether the configuration is known to set an attribute.
    pub is_configured: &'a dyn Fn(&str) -> bool,
    pub is_sensitive: &'a dyn Fn(&str) -> bool,
}

/// What the plan does to a resource. In its values, `Unknown` means that the choice is left to the service. Any other
/// unknown value is a text that starts with [`UNKNOWN_MARK`].
pub enum Planned {
    Kept,
    Updated(Object),
    /// Also by a replacement.
    Created(Object),
    Deleted,
}

/// An object that a source describes, as opposed to one that sources only refer to.
#[derive(Clone)]
pub(crate) struct Declared {
    pub(crate) id: ObjectId,
    pub(crate) name: String,
    pub(crate) arn: Option<String>,
    pub(crate) boundary: Option<String>,
    /// The keys are in lower case.
    pub(crate) tags: BTreeMap<String, String>,
    pub(crate) attachment_count: Option<usize>,
}

/// The members of one set of grants that one argument lists, such as a role's `managed_policy_arns`.
#[derive(Clone)]
pub(crate) struct Listing {
    pub(crate) attribute: &'static str,
    pub(crate) set: GrantSet,
    /// Each grant with its document, if it has one. `None` if the argument is not set, which leaves them to the
    /// service.
    pub(crate) members: Option<Vec<(Grant, Option<Rc<Document>>)>>,
    pub(crate) style: Style,
    /// The argument only reflects what the service has. It is not configured, so it keeps no grant in place.
    pub(crate) is_mirror: bool,
    pub(crate) outlasts_destroy: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub(crate) declared: Option<Declared>,
    pub(crate) listings: Vec<Listing>,
    pub(crate) implied: Vec<Implied>,
    /// Each stored version of a policy other than the default, with the policy's ARN.
    pub(crate) stored_versions: Vec<(String, Rc<Document>)>,
    /// Descriptions of the grants that cannot be evaluated.
    pub(crate) unevaluated: Vec<String>,
}

impl Planned {
    pub fn object(&self) -> Option<&Object> {
        if let Self::Updated(object) | Self::Created(object) = self { Some(object) } else { None }
    }
}

impl Entry<'_> {
    /// The resource's stored, current and planned values, as far as it has them.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.stored.iter().chain(&self.now).chain(self.planned.object())
    }
}

/// The top-level attributes that an inventory looks at. Empty for a type that has no bearing on access.
pub fn reads(type_name: &str) -> Vec<&'static str> {
    let mut all = steadyiam_catalog::implied::reads(type_name);
    if let Some(spec) = spec(type_name) {
        let paths = spec.owns.iter().flat_map(Ownership::paths).filter_map(|path| path.split('.').next());
        let own = spec.object.iter().flat_map(|object| [object.name, object.referred_by]).chain(spec.boundary);
        let tags = spec.boundary.iter().flat_map(|_| ["tags", "path"]);
        all.extend(
            paths.chain(spec.policies.iter().map(|slot| slot.top_level())).chain(own).chain(tags).chain(["arn"]),
        );
    }
    all.extend(row_of(type_name).map(|_| "arn"));
    all.sort_unstable();
    all.dedup();
    all
}

/// The scope in which to look up an object. A managed policy's ARN and a bucket's name are global.
pub(crate) fn scope_of(kind: ObjectKind, scope: Scope) -> Scope {
    if [ObjectKind::Policy, kinds::BUCKET].contains(&kind) { Scope::GLOBAL } else { scope }
}

impl Listing {
    /// Whether the argument decides the whole set, and not only the members that it lists.
    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.style, Style::Exclusive | Style::Allowlist) || matches!(self.set.relation, Relation::Document(_))
    }

    pub(crate) fn one_document(attribute: &'static str, on: &ObjectId, document: Option<Rc<Document>>) -> Self {
        let set = Relation::Document(on.entity.kind).of(on.entity.name.as_str(), on.scope.clone());
        let members = Some(Vec::from_iter(document.map(|document| (on.document(), Some(document)))));
        Self { attribute, set, members, style: Style::Additive, is_mirror: false, outlasts_destroy: false }
    }
}

pub(super) fn home_of(type_name: &str, account: &str) -> Home {
    let home = if provider_of(type_name) == Some(Provider::Minio) { Home::Server } else { Home::Account };
    home(account.to_owned())
}

struct Reader<'a> {
    entry: &'a Entry<'a>,
    object: &'a Object,
    site: Site,
    pool: &'a DocumentPool,
}

pub(super) fn facts(entry: &Entry<'_>, object: &Object, pool: &DocumentPool) -> Facts {
    let in_arn = object.value("arn").as_str().and_then(Arn::parse).map(|arn| arn.region);
    let region = [object.value("region").as_str(), in_arn].into_iter().flatten().find(|region| !region.is_empty());
    let region = region.unwrap_or(entry.region);
    let site = Site { home: home_of(entry.type_name, entry.account), region: region.to_owned() };
    let reader = Reader { entry, object, site, pool };
    let mut facts = spec(entry.type_name).map_or_else(Facts::default, |spec| reader.of_row(spec));
    if !entry.is_data {
        let at = Located { object, partition: entry.partition, region, account: entry.account };
        facts.implied = implied(entry.type_name, at);
    }
    if facts.implied.contains(&Implied::Unevaluated) && facts.unevaluated.is_empty() {
        facts.unevaluated.push(entry.address.to_owned());
    }
    facts
}

/// Whether an estate has a place for the grant.
fn is_evaluated(link: &Link) -> bool {
    match link {
        Link::Attached { to, policy } => {
            [ObjectKind::Policy, ObjectKind::MinioPolicy].contains(&policy.kind)
                || to.kind == kinds::ORGANIZATION_TARGET
        }
        Link::Member { .. } => link.is_native(),
        Link::Inline { .. } | Link::Document { .. } | Link::Statement { .. } => true,
    }
}

impl Reader<'_> {
    fn of_row(&self, spec: &TypeSpec) -> Facts {
        let declared = self.declared(spec);
        if self.entry.is_data {
            // A data source shows a managed policy's text. Of any other object it does not show enough to count.
            let policy = declared.filter(|declared| declared.id.entity.kind == ObjectKind::Policy);
            let listings = policy.map_or(Vec::new(), |policy| self.own_policies(spec, Some(&policy)));
            return Facts { listings, ..Facts::default() };
        }
        let mut listings = Vec::from_iter(spec.owns.iter().filter_map(|ownership| self.listing(spec, ownership)));
        let mut unevaluated = Vec::new();
        let is_implied = row_of(&spec.name).is_some();
        listings.retain(|listing| {
            let mut grants = listing.members.iter().flatten().map(|(grant, _)| grant);
            let has_place = grants.clone().all(|grant| is_evaluated(&grant.link));
            if !has_place && !is_implied {
                unevaluated.extend(grants.by_ref().map(Grant::to_string));
            }
            // A permission set's boundary is read as an implied fact. Its listing holds no policy text, so is dropped.
            has_place && !(is_implied && spec.policies.is_empty())
        });
        if spec.effect == Some(AccessImpact::Grants) && spec.owns.is_empty() && !is_implied {
            unevaluated.push(self.entry.address.to_owned());
        }
        listings.extend(self.own_policies(spec, declared.as_ref()));
        Facts { declared, listings, unevaluated, ..Facts::default() }
    }

    fn declared(&self, spec: &TypeSpec) -> Option<Declared> {
        let text =
            |attribute: &str| self.object.value(attribute).as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let id = spec.object_id(self.object, &self.site)?;
        let mut tags = BTreeMap::new();
        for all in ["tags_all", "tags"].map(|name| self.object.value(name)) {
            let Value::Map(all) = all else { continue };
            // A sensitive tag is marked as unknown, so that a change shows but no example request has its value.
            let mark = if (self.entry.is_sensitive)("tags") { UNKNOWN_MARK.to_string() } else { String::new() };
            let value = |value: &Value| value.as_text().map_or(UNKNOWN_MARK.into(), |text| format!("{mark}{text}"));
            tags.extend(all.iter().map(|(key, held)| (key.to_ascii_lowercase(), value(held))));
        }
        let name = text(spec.name_attribute()).unwrap_or_else(|| id.entity.name.as_str().to_owned());
        // When a user is renamed or moved, stock plans the old ARN. So the ARN is built from the name and path.
        let is_of_iam = [ObjectKind::User, ObjectKind::Group, ObjectKind::Role].contains(&id.entity.kind);
        let (Entry { partition, account, .. }, noun) = (self.entry, id.entity.kind.noun());
        let is_of_iam =
            is_of_iam || (id.entity.kind == ObjectKind::Policy && text("arn").is_some_and(|arn| arn.starts_with('<')));
        let by_path = text("path").filter(|path| is_of_iam && path.starts_with('/'));
        let arn = by_path.map(|path| format!("arn:{partition}:iam::{account}:{noun}{path}{name}")).or(text("arn"));
        Some(Declared {
            name,
            id: ObjectId { scope: scope_of(id.entity.kind, id.scope), entity: id.entity },
            arn,
            boundary: spec.boundary.and_then(text),
            tags,
            attachment_count: spec.attachment_count().and_then(|name| self.object.value(name).as_text()?.parse().ok()),
        })
    }

    fn document(&self, text: &str, service: Service, attribute: &str) -> Rc<Document> {
        let document = self.pool.document(text, service);
        if (self.entry.is_sensitive)(attribute) {
            self.pool.mark(&document);
        }
        document
    }

    fn listing(&self, spec: &TypeSpec, ownership: &Ownership) -> Option<Listing> {
        let mut set = ownership.set(self.object, &self.site)?;
        if let Relation::Document(kind) | Relation::Statements(kind) = set.relation {
            set.scope = scope_of(kind, set.scope);
        }
        let listed = ownership.attribute();
        let attribute = ownership.document.unwrap_or(listed);
        let (value, service) = (self.object.value(listed), spec.slot_of(ownership).map(|slot| slot.service));
        let mut members = ownership.members(self.object);
        if let (ListingForm::Many(_) | ListingForm::Blocks(_), Some(late)) = (ownership.listing, value.as_str()) {
            members.insert(late.to_owned(), late.to_owned());
        }
        // Statements whose Sids are not known yet count as one member.
        if let Some(text) = value.as_str().filter(|_| ownership.is_of_statements() && members.is_empty()) {
            members.insert(self.entry.address.to_owned(), text.to_owned());
        }
        let member = |(name, text): (String, String)| match service {
            None => Some((set.grant(&name), None)),
            Some(_) if text.is_empty() && ownership.presence == Presence::WrittenOnChange => {
                Some((set.grant(&name), Some(self.pool.unknown("no resource has the bucket's policy"))))
            }
            Some(service) => {
                (!is_blank(&text)).then(|| (set.grant(&name), Some(self.document(&text, service, attribute))))
            }
        };
        let may_mirror = matches!(ownership.presence, Presence::Mirrored | Presence::WrittenOnChange);
        let is_held = ownership.presence == Presence::Mirrored && (self.entry.is_configured)(listed);
        let is_unset = *value == Value::Unknown || (ownership.presence == Presence::IfSet && value.is_null());
        Some(Listing {
            attribute,
            members: (!is_unset).then(|| members.into_iter().filter_map(member).collect()),
            set,
            style: ownership.style,
            is_mirror: may_mirror && !is_held,
            outlasts_destroy: ownership.is_left_by_destroy(self.object),
        })
    }

    /// The policies that are arguments of the resource itself, and that no other resource can write.
    fn own_policies(&self, spec: &TypeSpec, declared: Option<&Declared>) -> Vec<Listing> {
        let is_owned = |attribute: &str| spec.owns.iter().any(|one| one.refreshed_attribute() == Some(attribute));
        let mut listings = Vec::new();
        for policy in spec.policies_in(self.object) {
            if policy.purpose == PolicyPurpose::Control || is_owned(policy.attribute) {
                continue;
            }
            let text = policy.value.as_str().filter(|text| !is_blank(text));
            let document = text.map(|text| self.document(text, policy.service, policy.attribute));
            let kind = if policy.purpose == PolicyPurpose::Session { FILTER } else { SELF_CONTAINED };
            let name = format!("{} {}", self.entry.address, policy.path);
            let own = ObjectId { entity: kind.named(&name), scope: self.site.scope() };
            let on = declared.map_or(&own, |declared| &declared.id);
            listings.push(Listing {
                is_mirror: self.entry.is_data,
                ..Listing::one_document(policy.attribute, on, document)
            });
        }
        listings
    }
}
