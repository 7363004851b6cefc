//! Which account the credentials belong to, and whether the configuration allows it.

use std::sync::Arc;

use steadyiam_catalog::Home;
use steadyiam_converge::digest;
use steadyiam_terraform::{Cause, Diagnostic, Field, Object, Result};

use super::schema::{
    ACCESS_KEY, ALLOWED_ACCOUNT_IDS, ASSUME_ROLE, ENDPOINTS, FORBIDDEN_ACCOUNT_IDS, PROFILE, ROLE_ARN,
    SHARED_CONFIG_FILES, SHARED_CREDENTIALS_FILES, SKIP_CREDENTIALS_VALIDATION, SKIP_REQUESTING_ACCOUNT_ID,
    WEB_IDENTITY,
};
use crate::call::Transport;
use crate::iam::{Iam, Session};
use steadyiam_catalog::partition_of;
use steadyiam_policy::Arn;

pub(super) async fn identify(iam: Iam, transport: Arc<Transport>, block: &Object, region: &str) -> Result<Session> {
    let validates = !block.get(SKIP_CREDENTIALS_VALIDATION);
    let caller = if validates { Some(iam.caller().await?) } else { None };
    let arn = match &caller {
        Some(caller) => Some(caller.arn.clone()),
        None if block.get(SKIP_REQUESTING_ACCOUNT_ID) => None,
        // Validation is skipped where there is no STS, so IAM is asked first. It answers only for a user.
        None => Some(match iam.own_arn().await {
            Ok(arn) => arn,
            Err(_) => iam.caller().await?.arn,
        }),
    };
    let arn = arn.as_deref().and_then(Arn::parse);
    let account = arn.as_ref().map(|arn| arn.account.to_owned());
    let partition = arn.map_or(partition_of(region).id, |arn| arn.partition).to_owned();
    Ok(Session { iam, transport, account, caller, partition })
}

/// Stands for the account where the block forbids asking for it. Blocks that choose their credentials alike get the
/// same value.
pub(super) fn unknown_account(block: &Object) -> Home {
    let roles =
        [ASSUME_ROLE, WEB_IDENTITY].into_iter().flat_map(|field| block.get(field)).map(|role| role.get(ROLE_ARN));
    let endpoints = block.get(ENDPOINTS).into_iter().map(|all| all.get(Field::<String>::new("iam")));
    let files = [SHARED_CONFIG_FILES, SHARED_CREDENTIALS_FILES].into_iter().flat_map(|field| block.get(field));
    let choices = [block.get(PROFILE), block.get(ACCESS_KEY)].into_iter().chain(roles).chain(endpoints).chain(files);
    Home::Block(digest(&Vec::from_iter(choices).join("\n")))
}

pub(super) fn check_allowed(block: &Object, account: Option<&str>) -> Result<()> {
    for (field, must_be_listed) in [(ALLOWED_ACCOUNT_IDS, true), (FORBIDDEN_ACCOUNT_IDS, false)] {
        let (Some(listed), name) = (block.given(field), field.name) else { continue };
        let Some(account) = account else {
            let detail =
                "The account is not known, because of skip_requesting_account_id. Remove one of the two settings.";
            return Err(Diagnostic::error(format!("Cannot honour {name}"), detail).because(Cause::Unsupported));
        };
        if listed.contains(account) != must_be_listed {
            let detail = format!(
                "The credentials belong to it, and {name} rules it out. Use other credentials, or change the list."
            );
            return Err(Diagnostic::error(format!("AWS account {account} is not allowed"), detail));
        }
    }
    Ok(())
}
