//! The resource instances of a state, each with the account or server that it is in, as far as that can be told. Pure.

use std::collections::{BTreeMap, HashMap};

use steadyiam_catalog::type_names::{CALLER_IDENTITY, is_iam};
use steadyiam_catalog::{Home, Site, TypeSpec, spec};
use steadyiam_policy::Arn;
use steadyiam_terraform::state::{StateFile, Stored};
use steadyiam_terraform::{Mode, Object, Private};

use crate::ledger::Party;

/// The key in private data for a resource's account. An attachment of one of AWS's own policies has nothing else that
/// shows it.
pub(crate) const ACCOUNT_NOTE: &str = "steadyiam.account";
/// The key for a whole [`Site`], where an account's id is not enough: a regional object, or a MinIO server.
pub(crate) const SITE_NOTE: &str = "steadyiam.site";
/// The key for the names of the sets that a role's configuration owned at its last apply. Its attributes cannot tell,
/// since an unset one mirrors the service.
pub const OWNED_NOTE: &str = "steadyiam.owned";

/// The account that a stored IAM object shows itself to be in. A customer's policy can be attached only in its own.
pub fn account_of_iam_object(state: &Object, identity: &Object) -> Option<String> {
    let in_arn = |attribute: &str| Arn::parse(state.value(attribute).as_str()?)?.account_id();
    let in_identity = identity.value("account_id").as_str().filter(|id| !id.is_empty());
    in_arn("arn").or(in_identity).or_else(|| in_arn("policy_arn")).map(str::to_owned)
}

/// The account of a stored resource, from our note or else from its attributes.
pub fn account_of_stored(state: &Object, private: &Private) -> Option<String> {
    private.get(ACCOUNT_NOTE).or_else(|| account_of_iam_object(state, &Object::default()))
}

pub(crate) fn party(spec: &TypeSpec, state: &Object) -> Party {
    Party { type_name: spec.name.clone(), id: spec.id_of(state) }
}

/// What is known of the sites, besides the accounts that the state shows.
#[derive(Clone, Copy)]
pub(crate) enum Evidence<'a> {
    /// Only those accounts, for use before the first call. A site note is ignored, since a server can have moved to
    /// another address.
    Accounts,
    /// Also the site notes, and the site at which this run has seen each provider configuration.
    All { seen: &'a BTreeMap<String, Site>, has_one_provider: bool },
}

/// A resource instance in the state whose type has a row in the catalog.
pub struct Instance<'a> {
    pub spec: &'static TypeSpec,
    /// The address of its module, with any instance keys.
    pub(super) module: &'a str,
    pub stored: Stored,
    pub site: Site,
}

fn own_account(type_name: &str, stored: &Stored) -> Option<String> {
    let shown = || account_of_iam_object(&stored.attributes, &stored.identity).filter(|_| is_iam(type_name));
    stored.private.get(ACCOUNT_NOTE).or_else(shown)
}

/// The account of each provider configuration, from any object that shows it.
fn accounts(state: &StateFile) -> HashMap<String, String> {
    let mut accounts = HashMap::new();
    for resource in &state.resources {
        let is_caller = resource.type_name == CALLER_IDENTITY;
        let tells = is_caller || (resource.mode() == Mode::Resource && is_iam(&resource.type_name));
        let shown = |stored: Stored| {
            let of_caller = stored.attributes.value("account_id").as_str().map(str::to_owned);
            let account = if is_caller { of_caller } else { own_account(&resource.type_name, &stored) };
            Some((stored.provider, account?))
        };
        let found = resource.instances_under(|provider| tells && !accounts.contains_key(provider)).filter_map(shown);
        accounts.extend(Vec::from_iter(found));
    }
    accounts
}

fn site_of(type_name: &str, stored: &Stored, accounts: &HashMap<String, String>, evidence: Evidence<'_>) -> Site {
    let at =
        |account: Option<String>| Site::new(account.map_or(Home::Unresolved(stored.provider.clone()), Home::Account));
    let own = own_account(type_name, stored);
    let siblings = accounts.get(&stored.provider).cloned();
    let Evidence::All { seen, has_one_provider } = evidence else { return at(own.or(siblings)) };
    // A resource can be moved to another alias, so that its stored provider is seen at the wrong site. Its own account
    // then overrules what was seen.
    let agrees = |site: &&Site| {
        has_one_provider || !matches!((&site.home, &own), (Home::Account(seen), Some(own)) if seen != own)
    };
    let seen = seen.get(&stored.provider).filter(agrees).cloned();
    let noted = stored.private.get(SITE_NOTE);
    if has_one_provider { seen.or(noted) } else { noted.or(seen) }.unwrap_or_else(|| at(own.or(siblings)))
}

/// Decodes the instances one at a time, so that the whole state is never unpacked at once.
pub(crate) fn instances_by<'a>(state: &'a StateFile, evidence: Evidence<'a>) -> impl Iterator<Item = Instance<'a>> {
    let accounts = accounts(state);
    let known = state.managed().filter_map(|resource| Some((spec(&resource.type_name)?, resource)));
    let all = known.flat_map(|(spec, resource)| resource.instances().map(move |stored| (spec, resource, stored)));
    all.map(move |(spec, resource, stored)| Instance {
        spec,
        module: &resource.module,
        site: site_of(&spec.name, &stored, &accounts, evidence),
        stored,
    })
}

pub fn instances(state: &StateFile) -> impl Iterator<Item = Instance<'_>> {
    instances_by(state, Evidence::Accounts)
}
