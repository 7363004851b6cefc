//! The data sources.

mod entity;
mod place;
mod policy;
pub(crate) mod policy_document;

use steadyiam_plugin::{DataSource, async_trait};
use steadyiam_terraform::{Declaration, Diagnostic, Object, Result};

use crate::Client;
use crate::iam::Kind;

/// A look-up that shares its calls with identical ones.
struct Cached<D>(D);

#[async_trait]
impl<D: DataSource<Client>> DataSource<Client> for Cached<D> {
    fn declaration(&self) -> Declaration {
        self.0.declaration()
    }

    async fn read(&self, client: &Client, config: &Object, warnings: &mut Vec<Diagnostic>) -> Result<Object> {
        self.0.read(&client.through(client.iam()?.looking_up()), config, warnings).await
    }
}

pub(crate) fn all() -> Vec<Box<dyn DataSource<Client>>> {
    vec![
        Box::new(policy_document::PolicyDocument),
        Box::new(Cached(policy::PolicyLookup)),
        Box::new(Cached(entity::EntityLookup(Kind::User))),
        Box::new(Cached(entity::EntityLookup(Kind::Group))),
        Box::new(Cached(entity::EntityLookup(Kind::Role))),
        Box::new(place::CallerIdentity),
        Box::new(place::Partition),
        Box::new(place::Region),
        Box::new(place::ServicePrincipal),
    ]
}
