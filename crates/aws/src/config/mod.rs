//! From a provider block to a client.

mod account;
mod ambiguity;
mod assume;
mod credentials;
mod environment;
mod http;
mod metadata;
mod profile;
mod proxy;
pub(crate) mod schema;
mod sdk;
mod settings;
mod shared_files;
mod source;
mod unknown;

use std::sync::Arc;
use std::time::Duration;

use aws_smithy_async::rt::sleep::default_async_sleep as sleep;
use steadyiam_catalog::{Home, Site};
use steadyiam_converge::run::RunState;
use steadyiam_converge::settle::{Backoff, Limits, Pace, Settle, WINDOW_VARIABLE, window};
use steadyiam_plugin::Stop;
use steadyiam_terraform::{Cause, Diagnostic, Field, Object, Result, StringSet};

use crate::call::{Accounts, Calls, RefreshHints};
use crate::fields::REGION;
use crate::iam::{Iam, SNAPSHOT_VARIABLE, Session, Snapshots};
use crate::provisional::Provisional;
use crate::tags::{TAGS, TagRules};
use crate::{Client, regions};
pub use ambiguity::is_ambiguous;
pub use environment::Environment;
use proxy::Proxies;
use schema::{
    DEFAULT_TAGS, IGNORE_TAGS, INSECURE, KEY_PREFIXES, KEYS, MAX_RETRIES, RETRY_TOKENS, SKIP_REGION_VALIDATION,
    TAG_POLICY_COMPLIANCE,
};
use sdk::Sdk;
use settings::Settings;

const DEFAULT_ATTEMPTS: u32 = 25;
pub(crate) const REGION_VARIABLES: &[&str] = &["AWS_REGION", "AWS_DEFAULT_REGION"];

/// What all of a run's provider blocks have in common.
#[derive(Clone)]
pub(crate) struct RunContext {
    pub(crate) environment: Environment,
    pub(crate) run: RunState,
    pub(crate) accounts: Accounts,
    pub(crate) hints: RefreshHints,
}

/// An error is [`Cause::Unsupported`] if stock may get further with the same block.
pub(crate) async fn configure(
    context: &RunContext,
    block: &Object,
    stop: Stop,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Client> {
    let RunContext { environment, run, .. } = context;
    refuse_unsupported(block, environment)?;
    let tags = Arc::new(tag_rules(block, environment));
    let connecting = Connecting {
        context: context.clone(),
        block: unknown::as_not_set(block),
        stop,
        window: window(environment.get(&[WINDOW_VARIABLE]).as_deref())?,
        snapshots: Snapshots::new(environment.get(&[SNAPSHOT_VARIABLE]).as_deref())?,
    };
    let unknown_region = (!block.is_known(REGION)).then(|| unknown::not_known_yet(REGION.name));
    let pending = |setting: &str, provisional: Option<Provisional>| {
        let pending = unknown::not_known_yet(setting);
        let region = block.given(REGION).or_else(|| environment.get(REGION_VARIABLES));
        Client {
            region: unknown_region.clone().map_or_else(|| region.ok_or_else(|| pending.clone()), Err),
            provisional,
            tags: tags.clone(),
            ..Client::unconnected(pending, run)
        }
    };
    if let Some(setting) = unknown::account_setting(block) {
        let session = async move { Some(connecting.connect(&mut Vec::new()).await.ok()?.0) };
        return Ok(pending(setting, Some(Provisional::new(session))));
    }
    match (connecting.connect(warnings).await, unknown::any_setting(block)) {
        (Ok((session, site)), _) => {
            account::check_allowed(&unknown::as_not_set(block), session.account.as_deref())?;
            let region = unknown_region.clone().map_or(Ok(site.region.clone()), Err);
            Ok(Client { session: Ok(session), provisional: None, region, tags, connection: run.connect(site) })
        }
        // The unknown value may be what is missing.
        (Err(error), Some(setting)) if error.cause != Cause::Unsupported => Ok(pending(setting, None)),
        (Err(error), _) => Err(error.because(Cause::Unsupported)),
    }
}

/// All that it takes to reach an account.
struct Connecting {
    context: RunContext,
    /// Without unknown values.
    block: Object,
    stop: Stop,
    window: Duration,
    snapshots: Snapshots,
}

impl Connecting {
    async fn connect(self, warnings: &mut Vec<Diagnostic>) -> Result<(Session, Site)> {
        let Self { context, block, stop, window, snapshots } = self;
        let settings = Settings::load(&block, &context.environment).await?;
        let region = region(&settings).await?;
        let proxies = Arc::new(Proxies::new(&settings));
        let settle = Arc::new(Settle::new(stop, limits(&settings, window), Pace::default()));
        let http = http::client(&settings, proxies.clone())?;
        let sdk = Sdk { settings: &settings, region: &region, proxies, http, settle: settle.clone() };
        let credentials = sdk.credentials(warnings).await?;
        let iam = Iam::new(
            sdk.iam(&credentials)?,
            sdk.sts(Some(&credentials))?,
            Calls::new(settle, context.hints.clone()),
            snapshots,
        );
        let session = account::identify(iam, Arc::new(sdk.transport(&credentials)), &block, &region).await?;
        let home = session.account.clone().map_or_else(|| account::unknown_account(&block), Home::Account);
        let session =
            Session { iam: session.iam.through(session.iam.calls().within(&context.accounts, &home)), ..session };
        Ok((session, Site { home, region }))
    }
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

async fn region(settings: &Settings<'_>) -> Result<String> {
    let region = match settings.text(REGION, REGION_VARIABLES, "region")? {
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

fn limits(settings: &Settings<'_>, window: Duration) -> Limits {
    let count = |field: Field<i64>| settings.block.given(field).and_then(|count| u32::try_from(count).ok());
    // Stock ignores the variable and the profile's setting, so here they can only add attempts.
    let ambient = settings.ambient(&["AWS_MAX_ATTEMPTS"], "max_attempts").ok().flatten();
    let ambient = ambient.and_then(|text| text.parse::<u32>().ok()).unwrap_or_default();
    Limits {
        attempts: count(MAX_RETRIES).unwrap_or(ambient.max(DEFAULT_ATTEMPTS)),
        window,
        retry_tokens: count(RETRY_TOKENS),
        backoff: Backoff::AsLongAsStock,
    }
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
