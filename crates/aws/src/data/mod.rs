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
struct Sharing<D>(D);

#[async_trait]
impl<D: DataSource<Client>> DataSource<Client> for Sharing<D> {
    fn declaration(&self) -> Declaration {
        self.0.declaration()
    }

    async fn read(&self, client: &Client, config: &Object, warnings: &mut Vec<Diagnostic>) -> Result<Object> {
        client.iam()?.looking_up(self.0.read(client, config, warnings)).await
    }
}

pub(crate) fn all() -> Vec<Box<dyn DataSource<Client>>> {
    vec![
        Box::new(policy_document::PolicyDocument),
        Box::new(Sharing(policy::PolicyLookup)),
        Box::new(Sharing(entity::EntityLookup(Kind::User))),
        Box::new(Sharing(entity::EntityLookup(Kind::Group))),
        Box::new(Sharing(entity::EntityLookup(Kind::Role))),
        Box::new(place::CallerIdentity),
        Box::new(place::Partition),
        Box::new(place::Region),
        Box::new(place::ServicePrincipal),
    ]
}
