//! The resource types. Each is a declaration and four operations.

mod bucket;
mod bucket_policy;
mod group;
mod key;
mod link;
mod policy;
mod user;

use steadyiam_catalog::{ObjectKind, spec};
use steadyiam_converge::{Journalled, StatementType};
use steadyiam_plugin::{Change, Resource};
use steadyiam_terraform::{Cause, Diagnostic};

use crate::Client;

pub(crate) fn all() -> Vec<Box<dyn Resource<Client>>> {
    let mut all: Vec<Box<dyn Resource<Client>>> = vec![
        Box::new(user::User),
        Box::new(group::Group),
        Box::new(policy::Policy { of_group: false }),
        Box::new(policy::Policy { of_group: true }),
        Box::new(key::Key::ServiceAccount),
        Box::new(key::Key::AccessKey),
        Box::new(bucket::Bucket),
        Box::new(bucket_policy::BucketPolicy { anonymous: false }),
        Box::new(bucket_policy::BucketPolicy { anonymous: true }),
        Box::new(StatementType::of(Box::new(bucket_policy::BucketPolicy { anonymous: false }), |_| ())),
    ];
    all.extend(link::Link::all().map(|link| Box::new(link) as _));
    all.into_iter().map(|resource| Box::new(Journalled::new(resource)) as _).collect()
}

/// The warnings and errors for a finished plan, some of which need a read from the server.
pub(crate) async fn check_plan(client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
    match spec(change.type_name).and_then(|spec| spec.object).map(|object| object.kind) {
        Some(ObjectKind::MinioPolicy) => Vec::from_iter(policy::warn_unless_attached(client, change).await),
        Some(ObjectKind::MinioBucket) => bucket::check_plan(client, change).await,
        Some(ObjectKind::MinioUser) => Vec::from_iter(user::check_disabled(client, change).await),
        _ => Vec::new(),
    }
}

/// The error for a create that would take over, and so alter, what somebody else may have made.
fn already_exists(what: &str) -> Diagnostic {
    Diagnostic::error(format!("The {what} exists already"), "Choose another name, or import it.")
        .because(Cause::Taken { in_doubt: false, skew: 0 })
}
