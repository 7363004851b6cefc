//! The SDK's clients, each with its endpoint pinned from the settings.

use std::sync::Arc;

use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_sdk_iam::config::{IdentityCache, SharedHttpClient};
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use steadyiam_converge::settle::Settle;
use steadyiam_terraform::{Diagnostic, Result};

use super::proxy::Proxies;
use super::schema::{S3_REGIONAL_ENDPOINT, S3_USE_PATH_STYLE, STS_REGION, USE_DUALSTACK, USE_FIPS};
use super::settings::Settings;
use super::source::Source;
use crate::call::{Endpoints, Service, Transport};
use steadyiam_catalog::partition_of;

const FIPS_VARIABLE: &str = "AWS_USE_FIPS_ENDPOINT";
const DUALSTACK_VARIABLE: &str = "AWS_USE_DUALSTACK_ENDPOINT";

fn checked(service: &str, url: String) -> Result<String> {
    if url.parse::<http::Uri>().is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https"))) {
        return Ok(url);
    }
    let detail =
        format!("endpoints.{service}, or the variable or profile that sets it, must be an http:// or https:// URL.");
    Err(Diagnostic::error(format!("Cannot use the endpoint for {service}"), detail))
}

pub(super) struct Sdk<'a> {
    pub(super) settings: &'a Settings<'a>,
    pub(super) region: &'a str,
    pub(super) proxies: Arc<Proxies>,
    pub(super) http: SharedHttpConnector,
    /// For the calls that fetch credentials.
    pub(super) settle: Arc<Settle>,
}

impl Sdk<'_> {
    /// The configuration of one SDK client. Its retries are off, since `settle` has to see each lost reply.
    fn config(&self, service: &str, region: String, credentials: Option<&Source>) -> Result<SdkConfig> {
        let settings = self.settings;
        let endpoint = settings.endpoint(service)?.map(|url| checked(service, url)).transpose()?;
        // Check the proxy here, while an error can still hand the block over to stock.
        let url = endpoint.clone().unwrap_or_else(|| format!("https://{service}.{}", partition_of(&region).dns_suffix));
        url.parse().map_or(Ok(None), |url| self.proxies.to(&url))?;
        // FIPS and dual stack choose among AWS's own endpoints, and the SDK refuses them beside a custom one.
        let variant = |field, variable| -> Result<bool> { Ok(endpoint.is_none() && settings.flag(field, variable)?) };
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region))
            .use_fips(variant(USE_FIPS, FIPS_VARIABLE)?)
            .use_dual_stack(variant(USE_DUALSTACK, DUALSTACK_VARIABLE)?)
            .http_client(self.http_client())
            .identity_cache(IdentityCache::no_cache())
            .timeout_config(TimeoutConfig::builder().operation_attempt_timeout(Transport::TIMEOUT).build())
            .retry_config(RetryConfig::disabled());
        config.set_sleep_impl(super::sleep()).set_endpoint_url(endpoint);
        config.set_credentials_provider(credentials.cloned().map(SharedCredentialsProvider::new));
        Ok(config.build())
    }

    pub(super) fn iam(&self, credentials: &Source) -> Result<aws_sdk_iam::Client> {
        Ok(aws_sdk_iam::Client::new(&self.config("iam", self.region.to_owned(), Some(credentials))?))
    }

    pub(super) fn sts(&self, credentials: Option<&Source>) -> Result<aws_sdk_sts::Client> {
        let region = self.settings.block.given(STS_REGION).unwrap_or_else(|| self.region.to_owned());
        Ok(aws_sdk_sts::Client::new(&self.config("sts", region, credentials)?))
    }

    fn http_client(&self) -> SharedHttpClient {
        let connector = self.http.clone();
        http_client_fn(move |_, _| connector.clone())
    }

    /// A setting that cannot be read fails only the calls that need it.
    pub(super) fn transport(&self, credentials: &Source) -> Transport {
        let settings = self.settings;
        let fips = settings.flag(USE_FIPS, FIPS_VARIABLE);
        let dual_stack = settings.flag(USE_DUALSTACK, DUALSTACK_VARIABLE);
        let custom = |service: Service| {
            let url = settings.endpoint(service.name()).transpose().map(|url| checked(service.name(), url?));
            Some((service, url.or_else(|| fips.clone().and(dual_stack.clone()).err().map(Err))?))
        };
        let regional =
            settings.text(S3_REGIONAL_ENDPOINT, &["AWS_S3_US_EAST_1_REGIONAL_ENDPOINT"], S3_REGIONAL_ENDPOINT.name);
        let endpoints = Endpoints {
            custom: Service::ALL.into_iter().filter_map(custom).collect(),
            uses_fips: fips.unwrap_or_default(),
            uses_dual_stack: dual_stack.unwrap_or_default(),
            has_bucket_in_path: settings.block.get(S3_USE_PATH_STYLE),
            uses_global_s3: regional.is_ok_and(|choice| choice.as_deref() == Some("legacy")),
        };
        Transport::new(self.http.clone(), SharedCredentialsProvider::new(credentials.clone()), endpoints)
    }

    /// For the SDK's own sources of credentials.
    pub(super) fn for_credentials(&self) -> ProviderConfig {
        ProviderConfig::without_region()
            .with_region(Some(Region::new(self.region.to_owned())))
            .with_http_client(self.http_client())
    }
}
