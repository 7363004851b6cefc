//! Assuming a role, with other credentials or with a web identity token.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sdk_sts::types::{PolicyDescriptorType, Tag};
use futures_util::TryFutureExt;
use steadyiam_converge::settle::{Failure, GaveUp, Wait};
use steadyiam_terraform::{Diagnostic, Object, Result};

use super::schema::{
    DURATION, EXTERNAL_ID, ROLE_ARN, SESSION_NAME, SESSION_TAGS, SOURCE_IDENTITY, TRANSITIVE_TAG_KEYS,
    WEB_IDENTITY_TOKEN, WEB_IDENTITY_TOKEN_FILE, parse_duration,
};
use super::sdk::Sdk;
use super::source::Source;
use crate::call::classify;
use crate::fields::{POLICY, POLICY_ARNS};

/// STS can fail to reach an identity provider for a moment, and then calls its token invalid.
fn token_rule(failure: &Failure) -> Option<Wait> {
    ["IDPCommunicationError", "InvalidIdentityToken"]
        .contains(&failure.code.as_str())
        .then_some(Wait { awaited: "STS to accept the token", limit: Duration::from_secs(6) })
}

impl Sdk<'_> {
    pub(super) fn assume_role(&self, source: &Source, role: Object) -> Result<Source> {
        let tag = |(key, value)| Tag::builder().key(key).value(value).build().ok();
        let request = (self.sts(Some(source))?.assume_role())
            .role_arn(role.get(ROLE_ARN))
            .role_session_name(session_name(&role, "aws-go-sdk-"))
            .set_duration_seconds(parse_duration(&role.get(DURATION)))
            .set_policy(role.given(POLICY))
            .set_policy_arns(policy_arns(&role))
            .set_external_id(role.given(EXTERNAL_ID))
            .set_source_identity(role.given(SOURCE_IDENTITY))
            .set_tags(role.given(SESSION_TAGS).map(|tags| tags.into_iter().filter_map(tag).collect()))
            .set_transitive_tag_keys(role.given(TRANSITIVE_TAG_KEYS).map(Vec::from_iter));
        let arn = Arc::new(role.get(ROLE_ARN));
        let source = source.clone();
        let settle = self.settle.clone();
        Ok(Source::new(move || {
            let settle = settle.clone();
            let request = request.clone();
            let arn = arn.clone();
            let source = source.clone();
            async move {
                // Asked first, so that a fault further up the chain is reported as itself.
                source.get().await?;
                let reply = settle.call(|_| None, || request.clone().send().map_err(classify)).await;
                session(&arn, reply.map(|reply| reply.credentials))
            }
        }))
    }

    /// What `role` leaves out comes from the environment.
    pub(super) fn web_identity(&self, mut role: Object) -> Result<Source> {
        let environment = self.settings.environment;
        let mut fallbacks = vec![(ROLE_ARN, "AWS_ROLE_ARN"), (SESSION_NAME, "AWS_ROLE_SESSION_NAME")];
        if role.given(WEB_IDENTITY_TOKEN).or(role.given(WEB_IDENTITY_TOKEN_FILE)).is_none() {
            fallbacks.extend([
                (WEB_IDENTITY_TOKEN, "TF_AWS_WEB_IDENTITY_TOKEN"),
                (WEB_IDENTITY_TOKEN_FILE, "AWS_WEB_IDENTITY_TOKEN_FILE"),
            ]);
        }
        for (field, variable) in fallbacks {
            role.set(field, role.given(field).or_else(|| environment.get(&[variable])).unwrap_or_default());
        }
        let token = role.given(WEB_IDENTITY_TOKEN);
        let file = role.given(WEB_IDENTITY_TOKEN_FILE);
        let Some(arn) = role.given(ROLE_ARN).filter(|_| token.is_some() || file.is_some()) else {
            let detail = "It needs role_arn, and web_identity_token or web_identity_token_file.";
            return Err(Diagnostic::error("assume_role_with_web_identity is incomplete", detail));
        };
        let file = environment.path(&file.unwrap_or_default());
        let request = (self.sts(None)?.assume_role_with_web_identity())
            .role_arn(&arn)
            .role_session_name(session_name(&role, ""))
            .set_duration_seconds(parse_duration(&role.get(DURATION)))
            .set_policy(role.given(POLICY))
            .set_policy_arns(policy_arns(&role));
        let settle = self.settle.clone();
        Ok(Source::new(move || {
            let settle = settle.clone();
            // Read each time, since whoever issues the token also replaces it.
            let token = token.clone().map_or_else(|| std::fs::read_to_string(&file), Ok).map_err(|error| {
                Diagnostic::error("Cannot read web_identity_token_file", format!("{file:?}: {error}. Check the path."))
            });
            let request = request.clone();
            let arn = arn.clone();
            async move {
                let request = request.web_identity_token(token?.trim());
                let reply = settle.call(token_rule, || request.clone().send().map_err(classify)).await;
                session(&arn, reply.map(|reply| reply.credentials))
            }
        }))
    }
}

/// The default has the form of stock's, since a trust policy can test the name.
fn session_name(role: &Object, prefix: &str) -> String {
    role.given(SESSION_NAME).unwrap_or_else(|| format!("{prefix}{}", jiff::Timestamp::now().as_nanosecond()))
}

fn policy_arns(role: &Object) -> Option<Vec<PolicyDescriptorType>> {
    Some(role.given(POLICY_ARNS)?.into_iter().map(|arn| PolicyDescriptorType::builder().arn(arn).build()).collect())
}

fn session(
    arn: &str,
    reply: std::result::Result<Option<aws_sdk_sts::types::Credentials>, GaveUp>,
) -> Result<Credentials> {
    let failed = |cause: String| {
        let advice =
            "Check that the role exists, that its trust policy names the caller, and that the caller may assume it.";
        Diagnostic::error(format!("Cannot assume the role {arn:?}"), format!("{cause}\n\n{advice}"))
    };
    let keys = reply.map_err(|GaveUp { failure, .. }| failed(format!("{}: {}", failure.code, failure.message)))?;
    let keys = keys.ok_or_else(|| failed("STS sent no credentials.".to_owned()))?;
    let expiry = SystemTime::try_from(keys.expiration).ok();
    Ok(Credentials::new(keys.access_key_id, keys.secret_access_key, Some(keys.session_token), expiry, "role"))
}
