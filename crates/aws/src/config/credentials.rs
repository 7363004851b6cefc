//! Finding credentials, in stock's order.
//!
//! The Rust SDK's default chain has another order than the Go SDK's, and could pick another account from the same
//! files. So the order is written out here, and the SDK supplies only the individual sources.

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use steadyiam_terraform::{Diagnostic, Object, Result};

use super::metadata;
use super::schema::{ACCESS_KEY, ASSUME_ROLE, PROFILE, ROLE_ARN, SECRET_KEY, TOKEN, WEB_IDENTITY};
use super::sdk::Sdk;
use super::source::Source;

const HOW_TO_GIVE_CREDENTIALS: &str = "Set access_key and secret_key, or profile, in the provider block; or AWS_PROFILE, \
    or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in the environment.";

impl Sdk<'_> {
    pub(super) async fn credentials(&self, warnings: &mut Vec<Diagnostic>) -> Result<Source> {
        let mut source = self.first_credentials()?;
        source.get().await?;
        let roles = self.settings.block.get(ASSUME_ROLE);
        for (index, role) in roles.iter().enumerate() {
            if role.given(ROLE_ARN).is_some() {
                source = self.assume_role(&source, role.clone())?;
                source.get().await?;
            } else if roles.len() == 1 {
                warnings.push(Diagnostic::warning(
                    "assume_role has no role_arn",
                    "No role is assumed. Set role_arn, or remove the block.",
                ));
            } else {
                return Err(Diagnostic::error(
                    format!("assume_role block {} has no role_arn", index + 1),
                    "Set it, or remove the block.",
                ));
            }
        }
        Ok(source)
    }

    fn first_credentials(&self) -> Result<Source> {
        let block = self.settings.block;
        let environment = self.settings.environment;
        match (block.given(ACCESS_KEY), block.given(SECRET_KEY), block.given(TOKEN)) {
            (Some(id), Some(secret), token) => return Ok(Source::keys(&id, &secret, token)),
            (None, None, None) => {}
            _ => {
                return Err(Diagnostic::error(
                    "The provider's static keys are incomplete",
                    "Set both access_key and secret_key, or neither.",
                ));
            }
        }
        if let Some(role) = block.get(WEB_IDENTITY).pop() {
            return self.web_identity(role);
        }
        if block.given(PROFILE).is_none() {
            if let Some(keys) = self.environment_keys() {
                return Ok(keys);
            }
            if environment.get(&["AWS_WEB_IDENTITY_TOKEN_FILE"]).is_some() {
                return self.web_identity(Object::default());
            }
        }
        self.profile_credentials(self.settings.files.selected(), &[])
    }

    pub(super) fn environment_keys(&self) -> Option<Source> {
        let environment = self.settings.environment;
        let id = environment.get(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"])?;
        let secret = environment.get(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"])?;
        Some(Source::keys(&id, &secret, environment.get(&["AWS_SESSION_TOKEN"])))
    }

    pub(super) fn container_credentials(&self) -> Option<Source> {
        self.settings
            .environment
            .get(&["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"])?;
        let provider = EcsCredentialsProvider::builder().build();
        Some(Source::of_sdk(provider, "the container".to_owned(), "Check the task's role."))
    }

    pub(super) fn instance_credentials(&self) -> Result<Source> {
        let client = metadata::client(self.settings)?
            .ok_or_else(|| Diagnostic::error("No AWS credentials were found", HOW_TO_GIVE_CREDENTIALS))?;
        let provider = ImdsCredentialsProvider::builder().imds_client(client).build();
        Ok(Source::of_sdk(
            provider,
            "the instance metadata service, the last place to look".to_owned(),
            "On an instance it must hand out tokens, which in a container takes a hop limit of 2. Elsewhere, set profile or access_key in the provider block, or AWS_PROFILE or AWS_ACCESS_KEY_ID.",
        ))
    }
}
