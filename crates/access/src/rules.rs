//! How AWS combines the layers of policy, as terms for the search. MinIO follows the same rules, with fewer layers.

use std::collections::BTreeMap;

use steadyiam_catalog::implied::{Acl, BlockFlags};
use steadyiam_policy::access::layered::{Given, Layer, Naming, Term, find};
use steadyiam_policy::access::{Answer, Callers};

use crate::document::{HeldPolicy, Safeguard, UNKNOWN_MARK};
use crate::estate::{Estate, Level, Principal, PrincipalKind, Resource, ResourceKind};

pub(crate) const ANONYMOUS: &str = "anonymous";
/// The one action that no policy can deny.
const ALWAYS_ALLOWED: &str = "sts:GetCallerIdentity";
/// The only actions that another account can take on a KMS key, whatever its policy says.
const CROSS_ACCOUNT_KEY_ACTIONS: [&str; 16] = [
    "kms:Decrypt",
    "kms:DeriveSharedSecret",
    "kms:Encrypt",
    "kms:GenerateDataKey*",
    "kms:GenerateMac",
    "kms:ReEncrypt*",
    "kms:Sign",
    "kms:Verify",
    "kms:VerifyMac",
    "kms:CreateGrant",
    "kms:DescribeKey",
    "kms:GetKeyRotationStatus",
    "kms:GetPublicKey",
    "kms:ListGrants",
    "kms:RetireGrant",
    "kms:RevokeGrant",
];

/// What is assumed of a policy that is not in view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assume {
    /// The policy grants nothing and denies nothing, so it hides no gain from the policies that are in view.
    Neutral,
    /// The policy allows everything.
    Widest,
    /// The policy denies everything.
    Narrowest,
}

/// How policies are turned into terms.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub(crate) assume: Assume,
    /// The kind of condition that is taken out of every Allow.
    pub(crate) without: Option<Safeguard>,
}

/// What is assumed of a caller whose policies are not in view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unseen {
    /// Its own policies allow nothing, and no boundary limits it.
    Unprivileged,
    /// Its own policies allow everything.
    Privileged,
    /// Its own policies allow nothing, and neither does its boundary.
    Confined,
}

/// What is assumed of AWS's default `FullAWSAccess` on a level where no source says whether it is still attached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FullAccess {
    Attached,
    /// It has been detached if the level has an Allow in view, since that Allow would otherwise do nothing.
    ReplacedByAllows,
}

/// What the policies on a caller's side say.
#[derive(Clone)]
pub(crate) struct Side<'e> {
    grants: Term<'e>,
    within_boundary: Term<'e>,
    within_controls: Term<'e>,
    denied: Term<'e>,
    is_bounded: bool,
}

/// A resource, with what else bears on a request to it.
pub(crate) struct Target<'e> {
    pub(crate) resource: &'e Resource,
    pub(crate) blocks: BlockFlags,
    pub(crate) levels: Vec<&'e Level>,
}

fn names(listed: &[&str]) -> Vec<String> {
    listed.iter().map(|name| (*name).to_owned()).collect()
}

fn constant(holds: bool) -> Term<'static> {
    if holds { Term::ALWAYS } else { Term::NEVER }
}

impl Assume {
    pub(crate) fn reading(self) -> Reading {
        Reading { assume: self, without: None }
    }
}

impl Reading {
    pub(crate) const PLAIN: Self = Self { assume: Assume::Neutral, without: None };

    pub(crate) fn without(safeguard: Safeguard) -> Self {
        Self { without: Some(safeguard), ..Self::PLAIN }
    }

    fn allows<'e>(self, all: impl IntoIterator<Item = &'e HeldPolicy>, naming: Naming, if_unknown: bool) -> Term<'e> {
        let one = |held: &'e HeldPolicy| {
            let layer = self.without.and_then(|safeguard| held.document.without(safeguard)).or(held.document.layer());
            layer.map_or(constant(if_unknown), |layer| Term::Allows(layer, naming))
        };
        Term::Any(all.into_iter().map(one).collect())
    }

    pub(crate) fn grants<'e>(self, all: impl IntoIterator<Item = &'e HeldPolicy>, naming: Naming) -> Term<'e> {
        self.allows(all, naming, self.assume == Assume::Widest)
    }

    pub(crate) fn denies<'e>(self, all: impl IntoIterator<Item = &'e HeldPolicy>) -> Term<'e> {
        self.denies_with(all, Term::Denies)
    }

    fn denies_with<'e>(
        self,
        all: impl IntoIterator<Item = &'e HeldPolicy>,
        term: fn(Layer<'e>) -> Term<'e>,
    ) -> Term<'e> {
        let denying = all
            .into_iter()
            .filter(|held| held.document.read().is_ok_and(|read| read.denies) || held.document.read().is_err());
        Term::Any(
            denying
                .map(|held| held.document.layer().map_or(constant(self.assume == Assume::Narrowest), term))
                .collect(),
        )
    }

    /// The requests that the service control policies of every level allow.
    pub(crate) fn within_levels<'e>(self, levels: &[&'e Level], full_access: FullAccess) -> Term<'e> {
        let within = |level: &&'e Level| {
            let has_allow =
                level.service_controls.iter().any(|held| held.document.read().is_ok_and(|read| read.allows));
            if level.may_allow_all && !(full_access == FullAccess::ReplacedByAllows && has_allow) {
                return Term::ALWAYS;
            }
            self.allows(&level.service_controls, Naming::Any, true)
        };
        Term::All(levels.iter().map(within).collect())
    }
}

impl<'e> Side<'e> {
    pub(crate) fn of(principal: &'e Principal, levels: &[&'e Level], reading: Reading) -> Self {
        let levels = if is_service_linked(&principal.arn) { &[] } else { levels };
        let controls = levels.iter().flat_map(|level| &level.service_controls);
        let is_bounded = !principal.boundary.is_empty();
        let full_access =
            if reading.assume == Assume::Narrowest { FullAccess::ReplacedByAllows } else { FullAccess::Attached };
        let holds_more = principal.origin.is_none() && reading.assume == Assume::Widest;
        let is_root = principal.arn.starts_with("arn:") && principal.arn.ends_with(":root");
        Self {
            grants: reading.grants(&principal.identity, Naming::Any) | constant(holds_more || is_root),
            within_boundary: reading.allows(&principal.boundary, Naming::Any, true) | constant(!is_bounded),
            within_controls: reading.within_levels(levels, full_access),
            denied: reading.denies(principal.policies().chain(controls)),
            is_bounded,
        }
    }

    /// The side of a caller whose policies are not in view.
    pub(crate) fn unseen(caller: Unseen) -> Self {
        let grants = constant(caller == Unseen::Privileged);
        let within_boundary = constant(caller != Unseen::Confined);
        Self { grants, within_boundary, within_controls: Term::ALWAYS, denied: Term::NEVER, is_bounded: false }
    }

    /// The requests that a Deny, the boundary or a control policy stops, whatever is granted.
    fn barred(self) -> Term<'e> {
        self.denied | !self.within_boundary | !self.within_controls
    }

    /// The requests that a Deny or the boundary stopped in `old`, and that it no longer stops. A boundary does not make
    /// up for a lost Deny, since a resource's policy can grant past a boundary.
    pub(crate) fn lifted_from(self, old: Self) -> Term<'e> {
        let is_free = !self.denied & self.within_controls;
        (old.denied | (!old.within_boundary & self.within_boundary)) & is_free
    }

    /// The requests that are allowed on a resource whose own policy does not matter, or is not in view.
    pub(crate) fn allowed(self) -> Term<'e> {
        self.grants.clone() & !self.barred()
    }

    pub(crate) fn denied_on(self, target: Option<&Target<'e>>, reading: Reading) -> Term<'e> {
        self.denied | target.map_or(Term::NEVER, |target| target.denies(reading, self.is_bounded))
    }

    /// The requests that are allowed on `target`, for a caller in `account`.
    ///
    /// Within one account, a grant on either side is enough, unless the resource is a role or a key. Across accounts,
    /// both sides must allow.
    pub(crate) fn allowed_on(self, target: &Target<'e>, account: &str, reading: Reading) -> Term<'e> {
        let named = |naming| reading.grants(target.grants(), naming);
        let own = self.grants.clone() & self.within_boundary.clone();
        let granted = if account == target.resource.owner {
            let must_allow = matches!(target.resource.kind, ResourceKind::Role | ResourceKind::Key);
            let delegated = if must_allow { own & named(Naming::Any) } else { own };
            delegated | (named(Naming::Direct) & self.within_boundary.clone()) | named(Naming::PastBoundary)
        } else {
            own & named(Naming::Any) & target.open_to_others()
        };
        granted & self.within_controls.clone() & !self.denied_on(Some(target), reading)
    }
}

pub(crate) fn always_allowed() -> Term<'static> {
    Term::Actions(names(&[ALWAYS_ALLOWED]))
}

/// Whether this is one of the ids that the search gives a caller from an account that no policy names.
pub(crate) fn is_made_up_account(id: &str) -> bool {
    id.starts_with("9999888877")
}

pub(crate) fn is_service_linked(arn: &str) -> bool {
    arn.contains(":role/aws-service-role/")
}

impl<'e> Target<'e> {
    pub(crate) fn of(resource: &'e Resource, estate: &'e Estate) -> Self {
        let is_exempt = resource.arn.as_deref().is_some_and(is_service_linked);
        let levels = if is_exempt { Vec::new() } else { estate.organisation.binding(&resource.owner) };
        Self { resource, blocks: estate.blocks_on(resource), levels }
    }

    /// The policies and ACL grants that are in force.
    pub(crate) fn grants(&self) -> impl Iterator<Item = &'e HeldPolicy> + use<'e> {
        let are_off = self.resource.acls_disabled.as_ref().is_some_and(|(are_off, _)| *are_off);
        let ignores_public = self.blocks.ignore_public_acls;
        let acls =
            self.resource.acls.iter().filter(move |(acl, _)| !(are_off || (ignores_public && *acl == Acl::Public)));
        self.resource.policies.iter().chain(acls.map(|(_, held)| held))
    }

    pub(crate) fn controls(&self) -> impl Iterator<Item = &'e HeldPolicy> {
        self.levels.iter().flat_map(|level| &level.resource_controls)
    }

    /// The requests that the resource's policy governs.
    pub(crate) fn scope(&self) -> Term<'e> {
        let (actions, resource_patterns) = (self.resource.actions(), self.resource.resource_patterns());
        let limits = [
            (actions.is_empty(), Term::Actions(actions)),
            (resource_patterns.is_empty(), Term::Resources(resource_patterns)),
        ];
        Term::All(limits.into_iter().filter(|(is_open, _)| !is_open).map(|(_, term)| term).collect())
    }

    fn denies(&self, reading: Reading, is_bounded: bool) -> Term<'e> {
        let own =
            reading.denies_with(&self.resource.policies, if is_bounded { Term::DeniesBounded } else { Term::Denies });
        own | reading.denies(self.controls())
    }

    /// Whether `restrict_public_buckets` shuts out every other account, as it does once any statement is public.
    fn is_restricted(&self) -> bool {
        let is_public = || {
            let allowed = Reading::PLAIN.grants(&self.resource.policies, Naming::Any);
            matches!(find(&allowed, &Given::default(), Callers::Public), Answer::Yes(_))
        };
        self.blocks.restrict_public_buckets && *self.resource.is_public.get_or_init(is_public)
    }

    fn open_to_others(&self) -> Term<'e> {
        match self.resource.kind {
            ResourceKind::Key => Term::Actions(names(&CROSS_ACCOUNT_KEY_ACTIONS)),
            _ => constant(!self.is_restricted()),
        }
    }

    /// The requests that the resource admits from outside its account, including services and anonymous callers. The
    /// caller's own policies are taken to allow them.
    pub(crate) fn admits(&self, reading: Reading) -> Term<'e> {
        let is_service = !Term::OfAws & !Term::Named(names(&[ANONYMOUS]));
        let may_enter = match self.resource.kind {
            ResourceKind::Key => self.open_to_others() | is_service,
            _ if self.is_restricted() => is_service,
            _ => Term::ALWAYS,
        };
        reading.grants(self.grants(), Naming::Any) & !self.denies(reading, false) & may_enter
    }

    /// Adds the condition keys that every request to the resource has.
    pub(crate) fn add_context(&self, given: &mut Given) {
        for key in ["aws:resourceaccount", "s3:resourceaccount"]
            .iter()
            .filter(|_| self.resource.kind != ResourceKind::MinioBucket)
        {
            given.context.entry((*key).to_owned()).or_insert_with(|| vec![self.resource.owner.clone()]);
        }
    }
}

/// The fixed parts of every request by the principal. A session can bring tags of its own, so a tag that the principal
/// lacks can have any value.
pub(crate) fn given_for(principal: &Principal) -> Given {
    let mut context = BTreeMap::new();
    let mut set =
        |key: &str, value: Option<&str>| drop(context.insert(key.to_owned(), Vec::from_iter(value.map(str::to_owned))));
    if principal.kind != PrincipalKind::Caller || (!principal.is_minio() && !principal.arn.starts_with("arn:")) {
        return Given::default();
    } else if principal.is_minio() {
        set("aws:username", Some(&principal.name));
    } else {
        let is_user = principal.is_user();
        let kind = if principal.arn.ends_with(":root") { "Account" } else { "AssumedRole" };
        set("aws:principalarn", Some(&principal.arn));
        set("aws:principalaccount", Some(principal.account()));
        set("aws:principaltype", Some(if is_user { "User" } else { kind }));
        set("aws:principalisawsservice", Some("false"));
        set("aws:principalservicename", None);
        set("aws:username", is_user.then_some(&principal.name));
        for (key, value) in principal.tags.iter().filter(|(_, value)| !value.contains(UNKNOWN_MARK)) {
            set(&format!("aws:principaltag/{key}"), Some(value));
        }
    }
    Given { principal: Some(principal.arn.clone()), context, ..Given::default() }
}
