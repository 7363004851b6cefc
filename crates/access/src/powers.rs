//! Whether a principal is an administrator, or has all of a service.
//!
//! Both are tested on names that no policy has, which only a wildcard matches. So a Deny on a few actions or resources
//! does not hide such a grant.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use steadyiam_policy::access::layered::{Given, Term, find};
use steadyiam_policy::access::{Answer, Callers, Request};

use crate::estate::{Level, Principal, PrincipalKind};
use crate::rules::{Assume, Side, given_for};

const UNNAMED_ACTION: &str = "AnyOtherAction";
const UNNAMED_SERVICE: &str = "anyservice";
/// The services that are tried for a grant such as `*`, which names none.
const USUAL_SERVICES: [&str; 4] = ["iam", "s3", "ec2", "kms"];
const MINIO_SERVICES: [&str; 3] = ["admin", "s3", "kms"];
/// By service, the resource type that a made-up ARN starts with.
const TYPES: [(&str, &str); 5] = [
    ("dynamodb", "table/"),
    ("ecr", "repository/"),
    ("kms", "key/"),
    ("lambda", "function:"),
    ("secretsmanager", "secret:"),
];
/// With both of these, a caller can get anything that no control policy denies.
const EMPOWERING: [&str; 2] = ["iam:CreateRole", "iam:AttachRolePolicy"];
/// Each is enough to attach the built-in consoleAdmin, or to rewrite the caller's own policy.
const EMPOWERING_ON_MINIO: [&str; 4] =
    ["admin:AttachUserOrGroupPolicy", "admin:UpdatePolicyAssociation", "admin:CreatePolicy", "admin:ImportIAM"];
const MANAGING_OTHERS_ON_MINIO: [&str; 4] =
    ["admin:CreateUser", "admin:AddUserToGroup", "admin:CreateServiceAccount", "admin:UpdateServiceAccount"];
/// Prefixes of the global condition keys that a caller cannot set for itself. They depend on the resource, or on what
/// others give the caller.
const KEYS_SET_BY_OTHERS: [&str; 9] = [
    "aws:calledvia",
    "aws:principaltag/",
    "aws:requesttag/",
    "aws:resourcetag/",
    "aws:sourceaccount",
    "aws:sourcearn",
    "aws:sourceorg",
    "aws:sourceowner",
    "aws:tagkeys",
];
/// The service-specific condition keys that describe the caller's session.
const SESSION_KEYS: [&str; 4] =
    ["ec2:roledelivery", "ec2:sourceinstancearn", "identitystore:userid", "lambda:sourcefunctionarn"];

/// How much of a service's actions a principal has, from the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Coverage {
    NotWhole,
    /// All but a few that are denied or left out by name.
    AllButSome,
    Whole,
}

pub(crate) struct Powers<'e> {
    principal: &'e Principal,
    allowed: Term<'e>,
    /// The services that some Allow may cover whole.
    candidates: BTreeSet<&'e str>,
    /// Why a search ended without an answer, if one has so far.
    pub(crate) doubt: OnceCell<String>,
}

/// Whether a caller can meet a condition on `key` itself, whatever it asks for.
fn can_meet(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    SESSION_KEYS.contains(&key.as_str())
        || (key.starts_with("aws:") && !KEYS_SET_BY_OTHERS.iter().any(|start| key.starts_with(start)))
}

/// A word derived from a hash of the principal's policies, so that none of them can deny it by name.
fn unforeseeable(principal: &Principal) -> String {
    let mut hasher = DefaultHasher::new();
    principal.policies().for_each(|held| held.document.text.hash(&mut hasher));
    hasher.finish().to_le_bytes().iter().map(|byte| char::from(b'a' + byte % 26)).collect()
}

/// ARNs in `service` that no policy names.
fn unnamed_resources(service: &str, principal: &Principal) -> Vec<String> {
    let partition = principal.partition();
    let account = Some(principal.account()).filter(|id| !id.is_empty()).unwrap_or("111122223333");
    let kind = TYPES.iter().find(|(known, _)| *known == service).map_or("", |(_, kind)| kind);
    let arn = |name: String| match service {
        _ if service == "s3" || principal.is_minio() => format!("arn:{partition}:s3:::{name}/{name}"),
        "iam" => format!("arn:{partition}:iam::{account}:role/{name}"),
        // The search takes the asterisk for any region.
        _ => format!("arn:{partition}:{service}:*:{account}:{kind}{name}"),
    };
    ["any-name".to_owned(), unforeseeable(principal)].map(arn).into()
}

/// An action that no policy names, so that only an administrator has it.
pub(crate) fn unnamed_action(principal: &Principal) -> Term<'static> {
    Term::Actions(vec![format!("{}:{UNNAMED_ACTION}", if principal.is_minio() { "admin" } else { UNNAMED_SERVICE })])
}

impl<'e> Powers<'e> {
    pub(crate) fn of(principal: &'e Principal, levels: &[&'e Level], assume: Assume) -> Self {
        let mut candidates = BTreeSet::new();
        for held in &principal.identity {
            match held.document.read() {
                Ok(read) => candidates.extend(read.whole_services.iter().map(String::as_str)),
                Err(_) => candidates.extend((assume == Assume::Widest).then_some("*")),
            }
        }
        candidates.extend((assume == Assume::Widest && principal.origin.is_none()).then_some("*"));
        if candidates.contains("*") {
            let bounds = principal.boundary.iter().filter_map(|held| held.document.read().ok());
            candidates.extend(bounds.flat_map(|read| &read.whole_services).map(String::as_str));
            candidates.remove("*");
            let usual = if principal.is_minio() { &MINIO_SERVICES[..] } else { &USUAL_SERVICES[..] };
            candidates.extend(usual.iter().chain(Some(&UNNAMED_SERVICE).filter(|_| !principal.is_minio())));
        }
        Self {
            principal,
            allowed: Side::of(principal, levels, assume.reading()).allowed(),
            candidates,
            doubt: OnceCell::new(),
        }
    }

    fn given(&self, action: Option<String>) -> Given {
        // A group or a policy stands for holders that are not in view, and those can have any tag.
        let is_absent: fn(&str) -> bool = match self.principal.kind {
            PrincipalKind::Caller => |key| !can_meet(key),
            _ => |key| !can_meet(key) && !key.starts_with("aws:principaltag/"),
        };
        Given { action, is_absent: Some(is_absent), ..given_for(self.principal) }
    }

    fn probe(&self, action: &str) -> Option<Request> {
        let word = unforeseeable(self.principal);
        let disguised =
            Some(action.replace(UNNAMED_SERVICE, &word).replace(UNNAMED_ACTION, &word)).filter(|other| other != action);
        [action.to_owned()].into_iter().chain(disguised).find_map(|action| {
            let unnamed = Term::Resources(unnamed_resources(action.split(':').next()?, self.principal));
            match find(&(self.allowed.clone() & unnamed), &self.given(Some(action)), Callers::All) {
                Answer::Unknown(why) => {
                    self.doubt.get_or_init(|| why);
                    None
                }
                answer => answer.witness().cloned(),
            }
        })
    }

    /// Allowed requests that together show the principal to be an administrator. `None` if it is not shown to be one.
    pub(crate) fn as_administrator(&self) -> Option<Vec<Request>> {
        if self.principal.is_minio() {
            return EMPOWERING_ON_MINIO.iter().find_map(|action| self.probe(action)).map(|request| vec![request]);
        }
        let unnamed = format!("{UNNAMED_SERVICE}:{UNNAMED_ACTION}");
        let actions = EMPOWERING.into_iter().chain([unnamed.as_str()]);
        self.candidates.contains(UNNAMED_SERVICE).then(|| actions.map(|action| self.probe(action)).collect())?
    }

    pub(crate) fn manages_others_on_minio(&self) -> bool {
        MANAGING_OTHERS_ON_MINIO.iter().any(|action| self.probe(action).is_some())
    }

    /// How much of the service the principal has on every resource.
    fn coverage_of(&self, service: &str) -> Coverage {
        let is_candidate = self.candidates.contains(service) || self.candidates.contains(UNNAMED_SERVICE);
        let Some(probe) = is_candidate.then(|| self.probe(&format!("{service}:{UNNAMED_ACTION}"))).flatten() else {
            return Coverage::NotWhole;
        };
        let mut given = Given { resource: Some(probe.resource), is_absent: Some(|_| true), ..self.given(None) };
        let fold = |key: String| if self.principal.is_minio() { key } else { key.to_ascii_lowercase() };
        given.context.extend(probe.context.into_iter().map(|(key, value)| (fold(key), value.values().to_vec())));
        let refused = !self.allowed.clone() & Term::Actions(vec![format!("{service}:*")]);
        if find(&refused, &given, Callers::All) == Answer::No { Coverage::Whole } else { Coverage::AllButSome }
    }

    /// The services that the principal covers more fully than `old` does, each with the requests that show it. `None`
    /// in place of a service stands for any.
    pub(crate) fn whole_services_beyond(&self, old: Option<&Powers<'_>>) -> Vec<(Option<&'e str>, Term<'static>)> {
        let has_grown = |service: &&&str| {
            self.coverage_of(service) > old.map_or(Coverage::NotWhole, |old| old.coverage_of(service))
        };
        let requests = |service: &&'e str| {
            let requests = Term::Actions(vec![format!("{service}:*")])
                & Term::Resources(unnamed_resources(service, self.principal));
            (Some(*service).filter(|service| *service != UNNAMED_SERVICE), requests)
        };
        self.candidates.iter().filter(has_grown).map(requests).collect()
    }
}
