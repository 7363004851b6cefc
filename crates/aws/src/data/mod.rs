//! The data sources.

mod entity;
mod place;
mod policy;
pub(crate) mod policy_document;

use steadyiam_plugin::DataSource;

use crate::Client;
use crate::iam::Kind;

pub(crate) fn all() -> Vec<Box<dyn DataSource<Client>>> {
    vec![
        Box::new(policy_document::PolicyDocument),
        Box::new(policy::PolicyLookup),
        Box::new(entity::EntityLookup(Kind::User)),
        Box::new(entity::EntityLookup(Kind::Group)),
        Box::new(entity::EntityLookup(Kind::Role)),
        Box::new(place::CallerIdentity),
        Box::new(place::Partition),
        Box::new(place::Region),
        Box::new(place::ServicePrincipal),
    ]
}
