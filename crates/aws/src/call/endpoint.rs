//! The URL of a request, by the rules of AWS's endpoint models.

use std::collections::BTreeMap;
use std::net::IpAddr;

use http::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use steadyiam_catalog::partition_of;
use steadyiam_terraform::{Diagnostic, Result};

use super::request::Request;

/// All but the characters that a signature leaves as they are.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const DIRECTORY_BUCKET: &str = "--x-s3";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Service {
    CodeArtifact,
    Ecr,
    Kms,
    S3,
    SecretsManager,
    Sns,
    Sqs,
}

impl Service {
    pub(crate) const ALL: [Self; 7] =
        [Self::CodeArtifact, Self::Ecr, Self::Kms, Self::S3, Self::SecretsManager, Self::Sns, Self::Sqs];

    /// Its name in a permission, a signature, a host and the provider's `endpoints` block.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::CodeArtifact => "codeartifact",
            Self::Ecr => "ecr",
            Self::Kms => "kms",
            Self::S3 => "s3",
            Self::SecretsManager => "secretsmanager",
            Self::Sns => "sns",
            Self::Sqs => "sqs",
        }
    }
}

/// What a provider block says of where the services are.
#[derive(Clone, Default)]
pub(crate) struct Endpoints {
    /// The URLs to use in place of AWS's. One that cannot be worked out fails only the calls that need it.
    pub(crate) custom: BTreeMap<Service, Result<String>>,
    pub(crate) uses_fips: bool,
    pub(crate) uses_dual_stack: bool,
    pub(crate) has_bucket_in_path: bool,
    /// S3's global endpoint stands for us-east-1.
    pub(crate) uses_global_s3: bool,
}

fn is_label(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    is_plain && (1..=63).contains(&text.len()) && !text.starts_with('-') && !text.ends_with('-')
}

pub(super) fn signing_name(service: Service, request: &Request) -> &'static str {
    if request.bucket.as_ref().is_some_and(|name| name.ends_with(DIRECTORY_BUCKET)) {
        "s3express"
    } else {
        service.name()
    }
}

impl Endpoints {
    fn host(&self, service: Service, region: &str, request: &Request) -> String {
        let (name, suffix) = (service.name(), partition_of(region).dns_suffix);
        // In GovCloud, the ordinary endpoints of SNS and SQS are the FIPS ones.
        let is_always_fips = region.starts_with("us-gov-") && matches!(service, Service::Sns | Service::Sqs);
        let fips = if self.uses_fips && (self.uses_dual_stack || !is_always_fips) { "-fips" } else { "" };
        match (service, self.uses_dual_stack) {
            _ if signing_name(service, request) != name => format!("s3express-control{fips}.{region}.{suffix}"),
            (Service::S3, true) => format!("s3{fips}.dualstack.{region}.{suffix}"),
            (Service::S3, false) if self.uses_global_s3 && region == "us-east-1" && !self.uses_fips => {
                format!("s3.{suffix}")
            }
            (Service::Ecr, false) => format!("api.ecr{fips}.{region}.{suffix}"),
            (Service::SecretsManager, _) | (_, false) => format!("{name}{fips}.{region}.{suffix}"),
            (_, true) if region.starts_with("cn-") => format!("{name}{fips}.{region}.api.amazonwebservices.com.cn"),
            (_, true) => format!("{name}{fips}.{region}.api.aws"),
        }
    }

    pub(super) fn url(&self, service: Service, region: &str, request: &Request) -> Result<String> {
        let base = match self.custom.get(&service) {
            Some(custom) => custom.clone()?,
            None if is_label(region) => format!("https://{}", self.host(service, region, request)),
            None => {
                return Err(Diagnostic::error(
                    format!("Invalid AWS region {region:?}"),
                    "Use a name such as us-east-1.",
                ));
            }
        };
        let base: Uri = base.parse().unwrap_or_default();
        let (scheme, authority) =
            (base.scheme_str().unwrap_or_default(), base.authority().map_or("", |one| one.as_str()));
        let (prefix, escape) = (base.path().trim_end_matches('/'), |text| utf8_percent_encode(text, ESCAPED));
        let is_address = base.host().is_some_and(|host| host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok());
        // A certificate does not cover a name with a dot.
        let fits_host = |bucket: &str| {
            let is_name = if scheme == "https" { is_label(bucket) } else { bucket.split('.').all(is_label) };
            is_name && bucket.len() >= 3 && bucket.parse::<IpAddr>().is_err() && !bucket.ends_with(DIRECTORY_BUCKET)
        };
        let url = match &request.bucket {
            Some(bucket) if fits_host(bucket) && !is_address && !self.has_bucket_in_path => {
                format!("{scheme}://{bucket}.{authority}{prefix}/")
            }
            Some(bucket) => format!("{scheme}://{authority}{prefix}/{}", escape(bucket)),
            None => format!("{scheme}://{authority}{prefix}{}", request.path),
        };
        let query = Vec::from_iter(request.query.iter().map(|(name, value)| format!("{name}={}", escape(value))));
        Ok(if query.is_empty() { url } else { format!("{url}?{}", query.join("&")) })
    }
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::Service::{Ecr, Kms, S3, SecretsManager, Sqs};
    use super::*;

    /// The hosts are those that botocore resolves.
    #[test]
    fn a_url_follows_the_region_the_variant_and_the_buckets_name() {
        let plain = Endpoints::default();
        let (fips, dual) =
            (Endpoints { uses_fips: true, ..plain.clone() }, Endpoints { uses_dual_stack: true, ..plain.clone() });
        let by_path = Endpoints { has_bucket_in_path: true, ..plain.clone() };
        let global = Endpoints { uses_global_s3: true, ..plain.clone() };
        let custom = |url: &str| Endpoints { custom: [(S3, Ok(url.to_owned()))].into(), ..plain.clone() };
        for (endpoints, service, region, bucket, url) in [
            (&plain, S3, "us-east-1", "logs", "https://logs.s3.us-east-1.amazonaws.com/"),
            (&global, S3, "us-east-1", "logs", "https://logs.s3.amazonaws.com/"),
            (&plain, S3, "cn-north-1", "a.b.c", "https://s3.cn-north-1.amazonaws.com.cn/a.b.c"),
            (&plain, S3, "us-east-1", "Old/x?", "https://s3.us-east-1.amazonaws.com/Old%2Fx%3F"),
            (
                &plain,
                S3,
                "us-east-1",
                "b--use1-az4--x-s3",
                "https://s3express-control.us-east-1.amazonaws.com/b--use1-az4--x-s3",
            ),
            (&by_path, S3, "eu-west-1", "logs", "https://s3.eu-west-1.amazonaws.com/logs"),
            (&dual, S3, "us-east-2", "logs", "https://logs.s3.dualstack.us-east-2.amazonaws.com/"),
            (&custom("http://127.0.0.1:1/"), S3, "auto", "logs", "http://127.0.0.1:1/logs"),
            (&custom("http://store.invalid/s3"), S3, "auto", "a.b", "http://a.b.store.invalid/s3/"),
            (&fips, Kms, "us-gov-west-1", "", "https://kms-fips.us-gov-west-1.amazonaws.com/"),
            (&fips, Sqs, "us-gov-west-1", "", "https://sqs.us-gov-west-1.amazonaws.com/"),
            (&fips, Ecr, "us-east-2", "", "https://api.ecr-fips.us-east-2.amazonaws.com/"),
            (&dual, Ecr, "us-east-2", "", "https://ecr.us-east-2.api.aws/"),
            (&dual, Sqs, "cn-north-1", "", "https://sqs.cn-north-1.api.amazonwebservices.com.cn/"),
            (&dual, SecretsManager, "us-east-2", "", "https://secretsmanager.us-east-2.amazonaws.com/"),
        ] {
            let request = Request::rest("get", Method::GET, "/");
            let request = if bucket.is_empty() { request } else { request.on_bucket(bucket) };
            assert_eq!(endpoints.url(service, region, &request).unwrap(), url);
        }
        assert!(plain.url(Kms, "x.invalid/", &Request::rest("get", Method::GET, "/")).is_err());
    }
}
