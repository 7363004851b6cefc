//! The attachments and memberships that a plan adds or removes: who gains or loses which policy or group.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use steadyiam_catalog::{self as catalog, Entity, Home, ObjectKind, Presence, Site, Style, ownerships, spec};
use steadyiam_terraform::{Object, Value};

use super::change_kind::ChangeKind;
use crate::sources::evaluator::SourceEvaluator;
use crate::sources::predict::Predictor;
use steadyiam_terraform::plan::{Plan, ResourceChange};

/// The attributes that can name either end of a link, besides the one that lists it.
const NAMING_ATTRIBUTES: [&str; 8] =
    ["user", "group", "role", "name", "policy_arn", "user_name", "group_name", "role_name"];

/// What makes two links the same: the provider configuration, the holder and the grant.
type Key = (String, String, String);

pub(super) struct Link {
    pub(super) address: String,
    pub(super) holder: String,
    pub(super) grant: String,
    pub(super) gains: bool,
    /// The link was made outside the configuration, and the plan leaves it in place.
    pub(super) drifted: bool,
    /// The address of the resource that makes the attached policy, if the plan has one.
    pub(super) policy: Option<String>,
}

/// An attachment or a membership that a resource lists.
struct Listed {
    holder: String,
    grant: String,
    policy: Option<Entity>,
    attribute: &'static str,
    /// The link stays when the resource is destroyed.
    outlasts: bool,
    /// False if the resource only allows the link to stay, as an `_exclusive` list of inline policies does.
    is_added: bool,
}

fn links_in(type_name: &str, object: &Object) -> Vec<Listed> {
    let site = Site::new(Home::Unresolved(String::new()));
    let mut all = Vec::new();
    for ownership in ownerships(type_name) {
        let is_added = ownership.style != Style::Allowlist;
        for link in ownership.grants(object, &site).into_keys().map(|grant| grant.link).filter(catalog::Link::is_native)
        {
            let policy = if let catalog::Link::Attached { policy, .. } = &link { Some(policy.clone()) } else { None };
            let (holder, grant) = match link {
                catalog::Link::Attached { to, policy } => (to, format!("policy {:?}", policy.name.as_str())),
                catalog::Link::Member { user, group } => {
                    (user, format!("membership of group {:?}", group.name.as_str()))
                }
                // An inline policy that a resource writes is reviewed by its document, in `policies`.
                catalog::Link::Inline { on, name } if !is_added => (on, format!("inline policy {:?}", name.as_str())),
                catalog::Link::Inline { .. } | catalog::Link::Document { .. } | catalog::Link::Statement { .. } => {
                    continue;
                }
            };
            all.push(Listed {
                holder: holder.to_string(),
                grant,
                policy,
                attribute: ownership.attribute(),
                outlasts: ownership.outlasts_destroy,
                is_added,
            });
        }
    }
    all
}

/// Words for a name that is not known yet. `shown` has a reference in angle brackets for each unknown part.
fn late(shown: String) -> String {
    let alone = shown.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).filter(|inner| !inner.contains('<'));
    format!("(known after apply: {})", alone.unwrap_or(&shown))
}

/// `object` with words such as "(known after apply)" in place of unknown values, so that no link goes unlisted.
fn with_unknowns_in_words(object: &Object, resource: &ResourceChange, reviewer: &LinkReviewer<'_, '_>) -> Object {
    let LinkReviewer { predictor, evaluator, .. } = reviewer;
    let ownerships = ownerships(&resource.type_name);
    let word = |(name, value): (&str, &Value)| {
        let is_an_end = NAMING_ATTRIBUTES.contains(&name)
            || ownerships.iter().any(|one| one.attribute() == name || one.owner.contains(&name));
        let foreseen =
            evaluator.filter(|_| is_an_end && !value.is_known()).map(|all| all.argument(resource, name, late));
        // An argument that is not set, such as a generated name, is the provider's to choose. Keep the planned value.
        let value =
            foreseen.as_ref().filter(|foreseen| !matches!(foreseen, Value::Null | Value::Unknown)).unwrap_or(value);
        let late = || match predictor.sources(resource, name) {
            sources if sources.is_empty() => "(known after apply)".into(),
            sources => Value::String(format!("(known after apply: {sources})")),
        };
        let value = match value {
            // A role's list is also unknown when it is not set, and the service fills it in. That adds no link.
            Value::Unknown
                if name == "managed_policy_arns"
                    && (foreseen == Some(Value::Null) || predictor.is_configured(resource, name) != Some(true)) =>
            {
                Value::Null
            }
            Value::Unknown => late(),
            Value::List(items) => Value::List(
                items.iter().map(|item| if *item == Value::Unknown { late() } else { item.clone() }).collect(),
            ),
            known => known.clone(),
        };
        (
            name.to_owned(),
            if name.ends_with('s') && value.as_str().is_some() { Value::List(vec![value]) } else { value },
        )
    };
    object.iter().map(word).collect()
}

struct LinkReviewer<'p, 'e> {
    plan: &'p Plan,
    predictor: &'p Predictor<'p>,
    evaluator: Option<&'p SourceEvaluator<'e>>,
    /// The addresses of the resources that make each policy.
    makers: OnceCell<BTreeMap<Entity, Vec<&'p str>>>,
    /// Some provider has several configurations, so one name can mean objects in two accounts.
    has_aliases: bool,
}

impl LinkReviewer<'_, '_> {
    fn maker_of(&self, policy: &Entity) -> Option<String> {
        let makers = self.makers.get_or_init(|| {
            let mut makers: BTreeMap<Entity, Vec<&str>> = BTreeMap::new();
            for one in self.plan.resource_changes.iter().filter(|one| one.mode != "data" && one.deposed.is_none()) {
                let object = spec(&one.type_name).and_then(|spec| spec.object);
                let Some(object) =
                    object.filter(|object| matches!(object.kind, ObjectKind::Policy | ObjectKind::MinioPolicy))
                else {
                    continue;
                };
                let known = [one.change.known_before(), one.change.known_after()]
                    .map(|all| Value::from(all[object.referred_by].clone()));
                let foreseen = self
                    .evaluator
                    .filter(|_| known[1].is_null())
                    .map(|all| all.attribute(one, object.referred_by, late));
                for name in BTreeSet::from_iter(known.iter().chain(&foreseen).filter_map(Value::as_str)) {
                    makers.entry(object.kind.named(name)).or_default().push(&one.address);
                }
            }
            makers
        });
        if let [only] = makers.get(policy)?[..] { Some(only.to_owned()) } else { None }
    }

    fn listed(&self, resource: &ResourceChange, object: Option<Object>) -> BTreeMap<Key, Listed> {
        let provider =
            if self.has_aliases { self.predictor.provider_of(resource).unwrap_or(&resource.address) } else { "" };
        let keyed = |one: Listed| {
            // Two links that are not known yet can read the same and still differ, so each is keyed by its resource.
            let is_late = [&one.holder, &one.grant].iter().any(|text| text.contains("(known after apply"));
            let scope = if is_late { &resource.address } else { provider };
            ((scope.to_owned(), one.holder.clone(), one.grant.clone()), one)
        };
        object
            .iter()
            .flat_map(|object| links_in(&resource.type_name, &with_unknowns_in_words(object, resource, self)))
            .map(keyed)
            .collect()
    }

    fn changed(&self, resource: &ResourceChange, kind: ChangeKind) -> Vec<(Key, Link)> {
        let drifted = kind == ChangeKind::Drift;
        let change = &resource.change;
        let after = resource.change.after();
        // An unset `managed_policy_arns` does not manage the attachments, so none is lost by it.
        let is_unowned = after
            .as_ref()
            .is_some_and(|after| with_unknowns_in_words(after, resource, self).value("managed_policy_arns").is_null());
        let stays = |one: &Listed| {
            if change.does("delete") { one.outlasts } else { is_unowned && one.attribute == "managed_policy_arns" }
        };
        let had = self.listed(resource, change.before());
        let has = self.listed(resource, after);
        let gained = has.iter().filter(|(key, one)| (one.is_added || drifted) && !had.contains_key(*key));
        let lost = had.iter().filter(|(key, one)| !stays(one) && !has.contains_key(*key));
        let is_secret = change.is_sensitive(None);
        let link = |(key, one): (&Key, &Listed), gains: bool| {
            let hidden = is_secret
                && NAMING_ATTRIBUTES.iter().chain([&one.attribute]).any(|name| change.is_sensitive(Some(name)));
            let [holder, grant] = [&one.holder, &one.grant].map(|text| match text.split_once(" \"") {
                Some((what, _)) if hidden => format!("{what} (sensitive)"),
                _ => text.clone(),
            });
            let policy = one.policy.as_ref().and_then(|policy| self.maker_of(policy));
            (key.clone(), Link { address: resource.address.clone(), holder, grant, gains, drifted, policy })
        };
        gained.map(|one| link(one, true)).chain(lost.map(|one| link(one, false))).collect()
    }
}

fn holds_grants(resource: &&ResourceChange) -> bool {
    resource.mode != "data" && !ownerships(&resource.type_name).is_empty() && !resource.change.does("forget")
}

pub(super) fn review<'p>(
    plan: &'p Plan,
    predictor: &'p Predictor<'p>,
    evaluator: Option<&'p SourceEvaluator<'_>>,
) -> Vec<Link> {
    let providers = plan.configuration.iter().flat_map(|configuration| configuration.provider_config.values());
    let mut names = HashSet::new();
    let has_aliases =
        providers.into_iter().any(|one| one.get("alias").is_some() || !names.insert(one["name"].to_string()));
    let reviewer = LinkReviewer { plan, predictor, evaluator, makers: OnceCell::new(), has_aliases };
    let resources = plan.resource_changes.iter().filter(holds_grants);
    let mut seen = HashSet::new();
    let mut links = Vec::new();
    for resource in resources.clone().filter(|one| !one.change.does("no-op")) {
        links.extend(
            reviewer
                .changed(resource, ChangeKind::Planned)
                .into_iter()
                .filter(|(key, link)| seen.insert((key.clone(), link.gains))),
        );
    }
    // A link that one resource drops and another adds has only moved between them.
    links.retain(|(key, link)| !seen.contains(&(key.clone(), !link.gains)));
    let mut strays: Vec<_> = plan
        .resource_drift
        .iter()
        .filter(holds_grants)
        .flat_map(|one| reviewer.changed(one, ChangeKind::Drift))
        .collect();
    strays.retain(|(key, link)| link.gains && !seen.contains(&(key.clone(), false)));
    if !strays.is_empty() {
        // A role's `managed_policy_arns` also mirrors what other resources attach, so it counts only if configured.
        let holders = resources.filter(|one| {
            ownerships(&one.type_name).iter().all(|ownership| ownership.presence != Presence::Mirrored)
                || predictor.is_configured(one, "managed_policy_arns") == Some(true)
        });
        let mut held: HashSet<Key> =
            holders.flat_map(|one| reviewer.listed(one, one.change.after()).into_keys()).collect();
        links.extend(strays.into_iter().filter(|(key, _)| held.insert(key.clone())));
    }
    links.sort_by_key(|(_, link)| !link.gains);
    links.into_iter().map(|(_, link)| link).collect()
}
