//! Reading managed policies with the environment's credentials, for a review.

use steadyiam_converge::run::RunState;
use steadyiam_plugin::{Provider, Stop};
use steadyiam_terraform::{Object, Result};

use crate::config::REGION_VARIABLES;
use crate::config::schema::{MAX_RETRIES, SKIP_CREDENTIALS_VALIDATION, SKIP_REQUESTING_ACCOUNT_ID};
use crate::fields::REGION;
use crate::{AwsProvider, Client, Environment};

/// A review can go on without a policy, so it does not wait as long as an apply would.
const ATTEMPTS: i64 = 3;

pub struct PolicyReader(Client);

impl PolicyReader {
    /// IAM has one endpoint in each partition, so the commercial one needs no region.
    pub async fn connect(environment: Environment, partition: &str) -> Result<Self> {
        let block = Object::default().with(MAX_RETRIES, ATTEMPTS);
        let mut block = block.with(SKIP_CREDENTIALS_VALIDATION, true).with(SKIP_REQUESTING_ACCOUNT_ID, true);
        if partition == "aws" && environment.get(REGION_VARIABLES).is_none() {
            block.set(REGION, "us-east-1");
        }
        let provider = AwsProvider::new(environment, RunState::default());
        provider.configure(&block, Stop::new(), &mut Vec::new()).await.map(Self)
    }

    /// The id and the text of its default version. `None` if there is no such policy.
    pub async fn read(&self, arn: &str) -> Result<Option<(String, String)>> {
        Ok(self.0.iam()?.policy(arn).await?.map(|(policy, text)| (policy.default_version, text)))
    }
}
