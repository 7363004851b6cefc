//! The policies of buckets, keys, queues and the like. A service adds a row in the catalog, and a file here with its [`Api`].

mod api;
mod codeartifact;
mod ecr;
mod kms;
mod resource;
mod s3;
mod secrets;
mod sns;
mod sqs;
mod store;

use std::sync::LazyLock;

use steadyiam_catalog::{ObjectId, Ownership, TypeSpec, spec};
use steadyiam_converge::StatementType;
use steadyiam_plugin::Resource;
use steadyiam_terraform::{Object, Result};

use crate::Client;
use api::Api;
use resource::WholePolicy;
pub(crate) use store::Store;

/// An API with the row of its type.
#[derive(Clone, Copy)]
struct PolicyType {
    api: &'static dyn Api,
    spec: &'static TypeSpec,
}

static POLICY_TYPES: LazyLock<Vec<PolicyType>> = LazyLock::new(|| {
    let apis: [&'static dyn Api; 8] = [
        &codeartifact::Permissions::Domain,
        &codeartifact::Permissions::Repository,
        &ecr::Repository,
        &kms::Key,
        &s3::Bucket,
        &secrets::Secret,
        &sns::Topic,
        &sqs::Queue,
    ];
    apis.into_iter().filter_map(|api| Some(PolicyType { api, spec: spec(&api.declaration().name)? })).collect()
});

impl PolicyType {
    fn ownership(self) -> &'static Ownership {
        &self.spec.owns[0]
    }
}

pub(crate) fn resources() -> impl Iterator<Item = Box<dyn Resource<Client>>> {
    POLICY_TYPES.iter().flat_map(|&kind| -> [Box<dyn Resource<Client>>; 2] {
        let statements =
            StatementType::of(Box::new(WholePolicy(kind)), |declaration| kind.api.for_statements(declaration));
        [Box::new(WholePolicy(kind)), Box::new(statements)]
    })
}

/// `None` if we have no calls for the policy of `object`.
pub(crate) fn store<'a>(client: &'a Client, object: &ObjectId, resource: &Object) -> Result<Option<Store<'a>>> {
    let is_its = |kind: &&PolicyType| {
        kind.ownership().relation.owner_kind() == object.entity.kind && kind.api.has(object.entity.name.as_str())
    };
    POLICY_TYPES.iter().find(is_its).map(|&kind| Store::new(client, kind, object, resource)).transpose()
}
