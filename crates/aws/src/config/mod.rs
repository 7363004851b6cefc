//! From a provider block to a client.

mod account;
mod assume;
mod credentials;
mod http;
mod metadata;
mod profile;
pub(crate) mod schema;
mod sdk;
mod settings;
mod source;

use std::sync::Arc;

use aws_config::retry::RetryConfig;
use aws_smithy_async::rt::sleep::default_async_sleep as sleep;
use steadyiam_catalog::{Home, Site};
use steadyiam_converge::run::RunState;
use steadyiam_converge::settle::{Limits, Pace, Settle, WINDOW_VARIABLE, window};
use steadyiam_plugin::Stop;
use steadyiam_terraform::{Cause, Diagnostic, Field, Object, Result, StringSet};

use crate::client::Session;
use crate::fields::REGION;
use crate::iam::{Accounts, Iam, ReadCache, RefreshHints, SNAPSHOT_VARIABLE};
use crate::tags::{TAGS, TagRules};
use crate::{Client, regions};
use schema::{
    DEFAULT_TAGS, IGNORE_TAGS, INSECURE, KEY_PREFIXES, KEYS, MAX_RETRIES, RETRY_TOKENS, SKIP_REGION_VALIDATION,
    TAG_POLICY_COMPLIANCE,
};
use sdk::Sdk;
pub use settings::Environment;
use settings::Settings;

const DEFAULT_ATTEMPTS: u32 = 25;

/// What all of a run's provider blocks have in common.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub(crate) environment: Environment,
    pub(crate) run: RunState,
    pub(crate) accounts: Accounts,
    pub(crate) hints: RefreshHints,
}

pub(crate) async fn configure(
    Surroundings { environment, run, accounts, hints }: &Surroundings,
    block: &Object,
    stop: Stop,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Client> {
    refuse_unsupported(block, environment)?;
    let tags = Arc::new(tag_rules(block, environment));
    if let Some(pending) = unknown_setting(block) {
        let region = block
            .given(REGION)
            .or_else(|| environment.get(&["AWS_REGION", "AWS_DEFAULT_REGION"]).filter(|_| block.is_known(REGION)));
        return Ok(Client {
            region: region.ok_or_else(|| pending.clone()),
            session: Err(pending),
            tags,
            connection: run.connect(Site::new(Home::Unresolved(String::new()))),
        });
    }
    let settings = Settings::load(block, environment).await?;
    let region = region(&settings).await?;
    let sdk = Sdk { settings: &settings, region: &region, http: http::client(&settings)? };
    let credentials = sdk.credentials(warnings).await?;
    let settle = Settle::new(stop, limits(&settings)?, Pace::default());
    let iam = Iam::new(
        sdk.iam(&credentials)?,
        sdk.sts(Some(&credentials), RetryConfig::disabled())?,
        settle,
        ReadCache::new(hints.clone(), environment.get(&[SNAPSHOT_VARIABLE]).as_deref())?,
    );
    let session = account::identify(iam, block, &region).await?;
    let home = session.account.clone().map_or_else(|| account::unnamed(block), Home::Account);
    let session = Session { iam: session.iam.within(accounts, &home), ..session };
    let connection = run.connect(Site { home, region: region.clone() });
    Ok(Client { session: Ok(session), region: Ok(region), tags, connection })
}

fn refuse_unsupported(block: &Object, environment: &Environment) -> Result<()> {
    let refuse = |setting: &str, detail: &str| {
        Err(Diagnostic::error(format!("Cannot honour {setting}"), detail).at(setting).because(Cause::Unsupported))
    };
    if block.get(INSECURE) {
        return refuse(
            INSECURE.name,
            "This provider always verifies certificates. Trust the server's with custom_ca_bundle instead.",
        );
    }
    let compliance = block.given(TAG_POLICY_COMPLIANCE).or_else(|| environment.get(&["TF_AWS_TAG_POLICY_COMPLIANCE"]));
    if compliance.is_some_and(|level| level != "disabled") {
        return refuse(
            TAG_POLICY_COMPLIANCE.name,
            "This provider does not read an organization's tag policies. Set it to \"disabled\".",
        );
    }
    Ok(())
}

/// Stock takes an unknown setting as not set, and so can read with the wrong credentials.
fn unknown_setting(block: &Object) -> Option<Diagnostic> {
    let about_tags = |name: &str| name == DEFAULT_TAGS.name || name == IGNORE_TAGS.name;
    let (name, _) = block.iter().find(|(name, value)| !value.is_known() && !about_tags(name))?;
    Some(Diagnostic::error(
        format!("The provider's {name} is not known yet"),
        "It depends on a value that is known only after apply, so nothing can be read with this provider. Apply what it depends on first, with -target.",
    ))
}

async fn region(settings: &Settings<'_>) -> Result<String> {
    let region = match settings.text(REGION, &["AWS_REGION", "AWS_DEFAULT_REGION"], "region") {
        Some(region) => region,
        None => (metadata::region(settings).await?).ok_or_else(|| {
            Diagnostic::error("No AWS region is set", "Set region in the provider block or the profile, or AWS_REGION.")
        })?,
    };
    if !settings.block.get(SKIP_REGION_VALIDATION) && !regions::is_plausible(&region) {
        return Err(Diagnostic::error(
            format!("Invalid AWS region {region:?}"),
            "Use a name such as us-east-1, or set skip_region_validation.",
        ));
    }
    Ok(region)
}

fn limits(settings: &Settings<'_>) -> Result<Limits> {
    let count = |field: Field<i64>| settings.block.given(field).and_then(|count| u32::try_from(count).ok());
    let attempts = count(MAX_RETRIES).or_else(|| settings.ambient(&["AWS_MAX_ATTEMPTS"], "max_attempts")?.parse().ok());
    let window = window(settings.environment.get(&[WINDOW_VARIABLE]).as_deref())?;
    Ok(Limits {
        attempts: attempts.unwrap_or(DEFAULT_ATTEMPTS),
        window,
        retry_tokens: count(RETRY_TOKENS),
        first_pause: None,
    })
}

fn tag_rules(block: &Object, environment: &Environment) -> TagRules {
    let first = |field: Field<Vec<Object>>| block.get(field).pop().unwrap_or_default();
    let ignored = |field: Field<StringSet>, variable: &str| -> StringSet {
        let listed = environment.get(&[variable]).unwrap_or_default();
        let listed = listed.split(',').map(|key| key.trim().to_owned());
        first(IGNORE_TAGS).get(field).into_iter().chain(listed).filter(|key| !key.is_empty()).collect()
    };
    TagRules {
        defaults: environment.under("TF_AWS_DEFAULT_TAGS_").chain(first(DEFAULT_TAGS).get(TAGS)).collect(),
        ignored_keys: ignored(KEYS, "TF_AWS_IGNORE_TAGS_KEYS"),
        ignored_prefixes: ignored(KEY_PREFIXES, "TF_AWS_IGNORE_TAGS_KEY_PREFIXES"),
        known: block.is_known(DEFAULT_TAGS) && block.is_known(IGNORE_TAGS),
    }
}
