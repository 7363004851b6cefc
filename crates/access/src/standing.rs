//! How near each principal is to administrator access.

use steadyiam_catalog::ObjectId;

use crate::estate::{Estate, Principal, PrincipalKind};
use crate::paths::{Path, Paths};
use crate::powers::Powers;
use crate::rules::Assume;

/// Ordered from the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Admin,
    ReachesAdmin,
    Unknown,
    /// The principal holds a step's actions, but lacks a target or can only empower others.
    Latent,
    Ordinary,
}

pub struct Assessed {
    /// On MinIO, the name.
    pub arn: String,
    pub name: String,
    pub kind: &'static str,
    pub label: String,
    pub standing: Standing,
    /// The path of a principal that reaches an administrator, unless a sensitive policy is on the way.
    pub path: Option<Path>,
    pub notes: Vec<String>,
}

impl Standing {
    pub const ALL: [Self; 5] = [Self::Admin, Self::ReachesAdmin, Self::Unknown, Self::Latent, Self::Ordinary];

    pub fn name(self) -> &'static str {
        ["admin", "reaches-admin", "unknown", "latent", "ordinary"][self as usize]
    }
}

type Verdict = (Standing, Option<Path>, Option<String>);

fn on_minio(principal: &Principal) -> Verdict {
    let powers = |assume| Powers::of(principal, &[], assume);
    let unread = principal.policies().find_map(|held| Some((&held.label, held.document.read().err()?)));
    if powers(Assume::Neutral).as_administrator().is_some() {
        (Standing::Admin, None, None)
    } else if powers(Assume::Widest).as_administrator().is_some() {
        let why = unread.map_or("No source describes it.".to_owned(), |(label, why)| {
            format!("Its {label} is not evaluated: {why}.")
        });
        (Standing::Unknown, None, Some(why))
    } else if powers(Assume::Neutral).manages_others_on_minio() {
        (Standing::Latent, None, Some("It manages users, groups or keys. Paths on MinIO are not followed.".to_owned()))
    } else {
        (Standing::Ordinary, None, None)
    }
}

fn on_aws<'e>(id: &ObjectId, principal: &Principal, sure: &Paths<'e>, possible: Option<&Paths<'e>>) -> Verdict {
    let accounts = sure.accounts(id);
    let others = Vec::from_iter(accounts.iter().skip(1).map(|(_, account)| *account)).join(", ");
    let others = (!others.is_empty()).then(|| format!("It also has a path to an administrator of account {others}."));
    let nearest = |paths: &Paths<'_>| paths.path(id, paths.accounts(id).first()?.1);
    let is_sensitive = principal.policies().any(|held| held.document.is_sensitive.get());
    match nearest(sure) {
        Some(path) if path.length == 0 => return (Standing::Admin, None, others),
        Some(path) if path.is_sensitive => {
            return (
                Standing::ReachesAdmin,
                None,
                Some("Its path rests on a sensitive policy, and is not shown.".to_owned()),
            );
        }
        Some(path) => return (Standing::ReachesAdmin, Some(path), others),
        None => {}
    }
    let doubt = possible.and_then(nearest).map(|path| match path.steps.first().filter(|_| !path.is_sensitive) {
        Some(step) => format!("It may be able to {}, but {}.", step.words, path.why_unknown()),
        None => format!("It may have administrator access, but {}.", path.why_unknown()),
    });
    let unfinished = || [sure].into_iter().chain(possible).find_map(|paths| paths.unfinished(id));
    if let Some(why) = doubt.or_else(|| Some(format!("It may have a path, but {}.", unfinished()?))) {
        return (Standing::Unknown, None, Some(why));
    }
    match sure.latent(id).or_else(|| possible?.latent(id)) {
        Some(why) => (Standing::Latent, None, Some(why).filter(|_| !is_sensitive)),
        None => (Standing::Ordinary, None, None),
    }
}

/// Every user, role and key in view, the gravest first.
pub(crate) fn assess<'e>(estate: &Estate, sure: &Paths<'e>, possible: Option<&Paths<'e>>) -> Vec<Assessed> {
    let assessed = |(id, principal): (&ObjectId, &Principal)| {
        let (standing, path, note) =
            if principal.is_minio() { on_minio(principal) } else { on_aws(id, principal, sure, possible) };
        let Principal { arn, name, label, .. } = principal;
        let kind = id.entity.kind.noun();
        Assessed {
            arn: arn.clone(),
            name: name.clone(),
            kind,
            label: label.clone(),
            standing,
            path,
            notes: Vec::from_iter(note),
        }
    };
    let callers =
        estate.principals.iter().filter(|(_, one)| matches!(one.kind, PrincipalKind::Caller | PrincipalKind::Key));
    let mut all = Vec::from_iter(callers.map(assessed));
    all.sort_by_key(|one| one.standing);
    all
}
