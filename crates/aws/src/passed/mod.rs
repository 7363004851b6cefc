//! What is added to the types that hashicorp/aws serves for us.

mod policy_attributes;
mod sole_policies;

use steadyiam_plugin::stand_in::{Permit, StandsIn, Stock, Text};
use steadyiam_plugin::{Change, Object, Result, async_trait};

use crate::{AwsProvider, Client, ownership, same_account};
pub use policy_attributes::policies_in;
pub(crate) use policy_attributes::texts;
pub(crate) use sole_policies::SolePolicy;

#[async_trait]
impl StandsIn for AwsProvider {
    fn texts(&self, type_name: &str, object: &Object) -> Vec<Text> {
        texts(type_name, object)
    }

    async fn vouch(&self, client: &Client, stock: &Stock) -> Result<()> {
        same_account::as_stock(client, stock).await
    }

    async fn permit(&self, client: &Client, change: Change<'_>) -> Result<Permit> {
        self.outlook.end_sharing();
        ownership::permit(client, change).await
    }

    fn believe(&self, client: &Client, type_name: &str, prior: &Object, found: Option<&Object>) -> Result<()> {
        same_account::as_read_by_stock(client, type_name, prior, found)
    }
}
