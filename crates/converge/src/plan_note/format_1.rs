//! The digests of format 1, each of an account and a sentence that names the grant. Saved plans hold them, so no word
//! here may change.

use steadyiam_catalog::{Entity, Grant, Home, Link, ObjectId, ObjectKind};
use steadyiam_terraform::stable::quoted;

use crate::digest;

fn account(home: &Home) -> &str {
    match home {
        Home::Account(name) | Home::Server(name) => name,
        Home::Global | Home::Block(_) | Home::Unresolved(_) => "",
    }
}

fn entity(Entity { kind, name }: &Entity) -> String {
    let noun = match kind {
        ObjectKind::User => "user",
        ObjectKind::Group => "group",
        ObjectKind::Role => "role",
        ObjectKind::MinioUser => "MinIO user",
        ObjectKind::MinioGroup => "MinIO group",
        ObjectKind::MinioPolicy => "MinIO policy",
        ObjectKind::MinioBucket => "MinIO bucket",
        ObjectKind::Other(noun) => noun,
        ObjectKind::Policy | ObjectKind::InstanceProfile | ObjectKind::MinioKey => "",
    };
    format!("{noun} {}", quoted(name.as_str()))
}

/// The sentences that can stand for `grant`. A policy has two, since format 1 has the region in the name for only some
/// types.
fn sentences(grant: &Grant) -> Vec<String> {
    let name = |end: &Entity| quoted(end.name.as_str());
    vec![match &grant.link {
        Link::Attached { to, policy } if policy.kind == ObjectKind::MinioPolicy => {
            format!("the policy {} of {}", name(policy), entity(to))
        }
        Link::Attached { to, policy } => {
            format!("the attached policy {} of {}", name(policy), entity(to)).to_lowercase()
        }
        Link::Member { user, group } if user.kind == ObjectKind::MinioUser => {
            format!("the member {} of {}", name(user), entity(group))
        }
        Link::Member { user, group } => {
            format!("the membership in {} of {}", entity(group), entity(user)).to_lowercase()
        }
        Link::Inline { on, name } => {
            format!("the inline policy {} of {}", quoted(name.as_str()), entity(on)).to_lowercase()
        }
        Link::Statement { .. } => return Vec::new(),
        Link::Document { on } if on.kind == ObjectKind::MinioPolicy => format!("the {}", entity(on)),
        Link::Document { on } => {
            let in_region =
                grant.scope.region.iter().map(|region| on.kind.named(&format!("{} in {region}", on.name.as_str())));
            return in_region.chain([on.clone()]).map(|on| format!("the policy of {}", entity(&on))).collect();
        }
    }]
}

/// The digests that can stand for `grant`: with the account, and without it, as format 1 has a name that is unique
/// everywhere.
pub(super) fn digests(grant: &Grant) -> Vec<String> {
    let both =
        |sentence: String| [account(&grant.scope.home), ""].map(|account| digest(&format!("{account}\n{sentence}")));
    sentences(grant).into_iter().flat_map(both).collect()
}

pub(super) fn object_digest(object: &ObjectId) -> String {
    digest(&format!("{}\n{}", account(&object.scope.home), entity(&object.entity)))
}
