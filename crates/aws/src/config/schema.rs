//! The provider block. It has all of stock's arguments, so that any existing block is valid.

use steadyiam_terraform::{Attribute, Block, Field, Object, StringMap, StringSet};

use crate::arn::must_be_arn;
use crate::fields::{POLICY, POLICY_ARNS, REGION};
use crate::tags::TAGS;

pub(super) const ACCESS_KEY: Field<String> = Field::new("access_key");
pub(super) const SECRET_KEY: Field<String> = Field::new("secret_key");
pub(super) const TOKEN: Field<String> = Field::new("token");
pub(super) const PROFILE: Field<String> = Field::new("profile");
pub(super) const SHARED_CONFIG_FILES: Field<Vec<String>> = Field::new("shared_config_files");
pub(super) const SHARED_CREDENTIALS_FILES: Field<Vec<String>> = Field::new("shared_credentials_files");
pub(super) const ALLOWED_ACCOUNT_IDS: Field<StringSet> = Field::new("allowed_account_ids");
pub(super) const FORBIDDEN_ACCOUNT_IDS: Field<StringSet> = Field::new("forbidden_account_ids");
pub(super) const CUSTOM_CA_BUNDLE: Field<String> = Field::new("custom_ca_bundle");
pub(super) const HTTP_PROXY: Field<String> = Field::new("http_proxy");
pub(super) const HTTPS_PROXY: Field<String> = Field::new("https_proxy");
pub(super) const NO_PROXY: Field<String> = Field::new("no_proxy");
pub(super) const INSECURE: Field<bool> = Field::new("insecure");
pub(super) const USER_AGENT: Field<Vec<String>> = Field::new("user_agent");
pub(super) const METADATA_ENDPOINT: Field<String> = Field::new("ec2_metadata_service_endpoint");
pub(super) const METADATA_ENDPOINT_MODE: Field<String> = Field::new("ec2_metadata_service_endpoint_mode");
pub(super) const SKIP_METADATA_API_CHECK: Field<String> = Field::new("skip_metadata_api_check");
pub(crate) const SKIP_CREDENTIALS_VALIDATION: Field<bool> = Field::new("skip_credentials_validation");
pub(super) const SKIP_REGION_VALIDATION: Field<bool> = Field::new("skip_region_validation");
pub(crate) const SKIP_REQUESTING_ACCOUNT_ID: Field<bool> = Field::new("skip_requesting_account_id");
pub(crate) const MAX_RETRIES: Field<i64> = Field::new("max_retries");
pub(super) const RETRY_TOKENS: Field<i64> = Field::new("token_bucket_rate_limiter_capacity");
pub(super) const STS_REGION: Field<String> = Field::new("sts_region");
pub(super) const USE_DUALSTACK: Field<bool> = Field::new("use_dualstack_endpoint");
pub(super) const USE_FIPS: Field<bool> = Field::new("use_fips_endpoint");
pub(super) const TAG_POLICY_COMPLIANCE: Field<String> = Field::new("tag_policy_compliance");
pub(super) const ENDPOINTS: Field<Vec<Object>> = Field::new("endpoints");
const RETRY_MODE: Field<String> = Field::new("retry_mode");
pub(super) const S3_REGIONAL_ENDPOINT: Field<String> = Field::new("s3_us_east_1_regional_endpoint");
pub(super) const S3_USE_PATH_STYLE: Field<bool> = Field::new("s3_use_path_style");

pub(super) const DEFAULT_TAGS: Field<Vec<Object>> = Field::new("default_tags");
pub(super) const IGNORE_TAGS: Field<Vec<Object>> = Field::new("ignore_tags");
pub(super) const KEYS: Field<StringSet> = Field::new("keys");
pub(super) const KEY_PREFIXES: Field<StringSet> = Field::new("key_prefixes");

pub(super) const ASSUME_ROLE: Field<Vec<Object>> = Field::new("assume_role");
pub(super) const WEB_IDENTITY: Field<Vec<Object>> = Field::new("assume_role_with_web_identity");
pub(super) const ROLE_ARN: Field<String> = Field::new("role_arn");
pub(super) const SESSION_NAME: Field<String> = Field::new("session_name");
pub(super) const DURATION: Field<String> = Field::new("duration");
pub(super) const EXTERNAL_ID: Field<String> = Field::new("external_id");
pub(super) const SOURCE_IDENTITY: Field<String> = Field::new("source_identity");
pub(super) const SESSION_TAGS: Field<StringMap> = Field::new("tags");
pub(super) const TRANSITIVE_TAG_KEYS: Field<StringSet> = Field::new("transitive_tag_keys");
pub(super) const WEB_IDENTITY_TOKEN: Field<String> = Field::new("web_identity_token");
pub(super) const WEB_IDENTITY_TOKEN_FILE: Field<String> = Field::new("web_identity_token_file");

pub(crate) fn provider() -> Block {
    let endpoints =
        include_str!("endpoint_names.txt").split_whitespace().map(|name| Field::<String>::new(name).optional(""));
    vec![
        REGION.optional("The default region, which also selects the partition."),
        ACCESS_KEY.optional("A static access key id."),
        SECRET_KEY.optional("The secret of access_key."),
        TOKEN.optional("The session token of a temporary access_key."),
        PROFILE.optional("A profile in the shared files. It takes precedence over keys in the environment."),
        SHARED_CONFIG_FILES.optional("Files to read in place of ~/.aws/config."),
        SHARED_CREDENTIALS_FILES.optional("Files to read in place of ~/.aws/credentials."),
        ASSUME_ROLE.list_of(assume_role(), "Roles to assume, each with the credentials of the one before."),
        WEB_IDENTITY.list_of(web_identity(), "A role to assume with an OpenID Connect token.").at_most_one(),
        ALLOWED_ACCOUNT_IDS.optional("Stop unless the account is one of these.").conflicts_with(FORBIDDEN_ACCOUNT_IDS),
        FORBIDDEN_ACCOUNT_IDS.optional("Stop if the account is one of these."),
        DEFAULT_TAGS
            .list_of(vec![TAGS.optional("The tags.")], "Tags for every resource that can have them.")
            .at_most_one(),
        IGNORE_TAGS
            .list_of(
                vec![KEYS.optional("Whole keys."), KEY_PREFIXES.optional("Starts of keys.")],
                "Tags that are neither compared nor removed.",
            )
            .at_most_one(),
        ENDPOINTS.set_of(endpoints.collect(), "URLs to use in place of AWS's. This provider calls iam, sts, sso, and the service of each policy that it writes."),
        STS_REGION.optional("The region for calls to STS."),
        USE_FIPS.optional("Use FIPS endpoints."),
        USE_DUALSTACK.optional("Use endpoints that have IPv6."),
        HTTP_PROXY.optional("A proxy for http URLs, and for https URLs if they have none."),
        HTTPS_PROXY.optional("A proxy for https URLs."),
        NO_PROXY.optional("Hosts to reach without a proxy, separated by commas."),
        CUSTOM_CA_BUNDLE.optional("A PEM file of the certificates to trust, in place of the system's."),
        INSECURE.optional("Not supported: true is an error. Use custom_ca_bundle."),
        USER_AGENT.optional("Products to append to the User-Agent header."),
        MAX_RETRIES
            .optional("The most attempts at one call under throttling and server errors. Default: 25.")
            .between(0, i32::MAX.into()),
        RETRY_MODE
            .optional("Either way, calls are retried with backoff, and all slow down together when throttled.")
            .one_of(&["", "standard", "adaptive"]),
        RETRY_TOKENS
            .optional("A budget for all retries: each costs 5, and a success gives 1 back.")
            .between(0, i32::MAX.into()),
        METADATA_ENDPOINT.optional("The URL of the instance metadata service."),
        METADATA_ENDPOINT_MODE.optional("IPv4 or IPv6, for the instance metadata service."),
        SKIP_METADATA_API_CHECK.optional("Never ask the instance metadata service."),
        SKIP_CREDENTIALS_VALIDATION.optional("Do not check the credentials with STS."),
        SKIP_REQUESTING_ACCOUNT_ID.optional("With skip_credentials_validation, do not look up the account."),
        SKIP_REGION_VALIDATION.optional("Accept any region name."),
        TAG_POLICY_COMPLIANCE.optional("Not supported: anything but \"disabled\" is an error."),
        S3_REGIONAL_ENDPOINT.optional("legacy, to reach the buckets in us-east-1 through S3's global endpoint."),
        S3_USE_PATH_STYLE.optional("Name a bucket in the URL's path, and not in its host."),
    ]
    .into()
}

pub(crate) fn module_meta() -> Block {
    vec![USER_AGENT.optional("Accepted so that modules which set it work. It is not sent.")].into()
}

fn session(own: impl IntoIterator<Item = Attribute>) -> Vec<Attribute> {
    let shared = [
        ROLE_ARN.optional("The role.").each_text(must_be_arn),
        SESSION_NAME.optional("The session's name."),
        DURATION.optional("How long the session lasts, such as 1h30m.").each_text(|text| {
            let valid =
                text.is_empty() || parse_duration(text).is_some_and(|seconds| (900..=43_200).contains(&seconds));
            (!valid).then(|| "must be from 15m to 12h".to_owned())
        }),
        POLICY.optional("A policy that narrows the session."),
        POLICY_ARNS.optional("Managed policies that narrow the session.").each_text(must_be_arn),
    ];
    shared.into_iter().chain(own).collect()
}

fn assume_role() -> Vec<Attribute> {
    session([
        EXTERNAL_ID.optional("The external id that the role's trust policy asks for."),
        SOURCE_IDENTITY.optional("The session's source identity."),
        SESSION_TAGS.optional("The session's tags."),
        TRANSITIVE_TAG_KEYS.optional("The tags that pass on to later sessions."),
    ])
}

fn web_identity() -> Vec<Attribute> {
    session([
        WEB_IDENTITY_TOKEN.optional("The token.").conflicts_with(WEB_IDENTITY_TOKEN_FILE),
        WEB_IDENTITY_TOKEN_FILE.optional("A file that holds the token."),
    ])
}

/// Seconds, from a text such as `1h30m`.
pub(super) fn parse_duration(text: &str) -> Option<i32> {
    text.parse::<jiff::SignedDuration>().ok()?.as_secs().try_into().ok()
}
