//! The resource types. Each is a declaration and four operations.

mod bucket;
mod bucket_policy;
mod group;
mod key;
mod link;
mod policy;
mod secret;
mod user;

use steadyiam_plugin::{Change, Diagnostic, Resource};

use crate::Client;
use crate::ownership::STAKES;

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
    ];
    all.extend(STAKES.iter().filter(|stake| !stake.owner.is_empty()).map(|stake| Box::new(link::Link(stake)) as _));
    all
}

/// The warnings that need a look at the server.
pub(crate) async fn caution(client: &Client, change: Change<'_>) -> Option<Diagnostic> {
    match change.type_name {
        "minio_iam_group_policy" => policy::unless_attached(client, change).await,
        "minio_s3_bucket" => bucket::if_acl_overwrites(client, change).await,
        _ => None,
    }
}

/// The error for a create that would take over, and so alter, what somebody else made.
fn exists(type_name: &str, what: &str, id: &str) -> Diagnostic {
    let detail = format!("Choose another name, or import it.\n\nimport {{\n  to = {type_name}.NAME\n  id = {id:?}\n}}");
    Diagnostic::error(format!("The {what} {id:?} exists already"), detail)
}
