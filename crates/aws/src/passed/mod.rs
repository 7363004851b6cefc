//! What is added to the types that hashicorp/aws serves for us.

mod policy_attributes;

use steadyiam_plugin::stand_in::{StandsIn, Stock, Text};
use steadyiam_plugin::{Object, Result, async_trait};

use crate::{AwsProvider, Client, same_account};

#[async_trait]
impl StandsIn for AwsProvider {
    fn texts(&self, type_name: &str, object: &Object) -> Vec<Text> {
        policy_attributes::texts(type_name, object)
    }

    async fn vouch(&self, client: &Client, stock: &Stock) -> Result<()> {
        same_account::as_stock(client, stock).await
    }

    fn believe(&self, client: &Client, prior: &Object, found: Option<&Object>) -> Result<()> {
        same_account::as_read_by_stock(client, prior, found)
    }
}
