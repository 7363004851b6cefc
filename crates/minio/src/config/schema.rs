//! The provider block's arguments.

use steadyiam_terraform::{Block, Field, Object};

use crate::fields::POLICY;

pub(super) const SERVER: Field<String> = Field::new("minio_server");
pub(super) const REGION: Field<String> = Field::new("minio_region");
pub(super) const USER: Field<String> = Field::new("minio_user");
pub(super) const PASSWORD: Field<String> = Field::new("minio_password");
pub(super) const ACCESS_KEY: Field<String> = Field::new("minio_access_key");
pub(super) const SECRET_KEY: Field<String> = Field::new("minio_secret_key");
pub(super) const SESSION_TOKEN: Field<String> = Field::new("minio_session_token");
pub(super) const API_VERSION: Field<String> = Field::new("minio_api_version");
pub(super) const SSL: Field<bool> = Field::new("minio_ssl");
pub(super) const INSECURE: Field<bool> = Field::new("minio_insecure");
pub(super) const CACERT_FILE: Field<String> = Field::new("minio_cacert_file");
pub(super) const CERT_FILE: Field<String> = Field::new("minio_cert_file");
pub(super) const KEY_FILE: Field<String> = Field::new("minio_key_file");
pub(super) const SKIP_TAGGING: Field<bool> = Field::new("skip_bucket_tagging");
pub(super) const COMPAT_MODE: Field<bool> = Field::new("s3_compat_mode");
pub(super) const TIMEOUT: Field<i64> = Field::new("request_timeout_seconds");
pub(super) const MAX_RETRIES: Field<i64> = Field::new("max_retries");
pub(super) const RETRY_DELAY: Field<i64> = Field::new("retry_delay_ms");
pub(super) const ASSUME_ROLE: Field<Vec<Object>> = Field::new("assume_role");
pub(super) const ROLE_ARN: Field<String> = Field::new("role_arn");
pub(super) const SESSION_NAME: Field<String> = Field::new("session_name");
pub(super) const EXTERNAL_ID: Field<String> = Field::new("external_id");
pub(super) const DURATION: Field<i64> = Field::new("duration_seconds");
pub(super) const WEB_IDENTITY: Field<Vec<Object>> = Field::new("assume_role_with_web_identity");
pub(super) const WEB_TOKEN: Field<String> = Field::new("web_identity_token");
pub(super) const WEB_TOKEN_FILE: Field<String> = Field::new("web_identity_token_file");

pub(crate) fn schema() -> Block {
    let duration = || DURATION.optional("How long the session lasts. Default: 3600.");
    let role = vec![
        ROLE_ARN.optional("The role (MINIO_ASSUME_ROLE_ARN)."),
        SESSION_NAME.optional("Default: terraform."),
        duration(),
        POLICY.optional("A policy that narrows the session."),
        EXTERNAL_ID.optional("An external id."),
    ];
    let web = vec![
        WEB_TOKEN.optional("The token (MINIO_WEB_IDENTITY_TOKEN).").sensitive(),
        WEB_TOKEN_FILE.optional("A file that holds it (MINIO_WEB_IDENTITY_TOKEN_FILE)."),
        duration(),
    ];
    vec![
        SERVER.optional("The server, as host:port (MINIO_ENDPOINT)."),
        REGION.optional("Default: us-east-1."),
        USER.optional("A user or access key (MINIO_USER).").conflicts_with(ACCESS_KEY),
        PASSWORD.optional("Its secret (MINIO_PASSWORD).").sensitive().conflicts_with(SECRET_KEY),
        ACCESS_KEY.optional("The same as minio_user (MINIO_ACCESS_KEY).").deprecated("Use minio_user."),
        SECRET_KEY
            .optional("The same as minio_password (MINIO_SECRET_KEY).")
            .sensitive()
            .deprecated("Use minio_password."),
        SESSION_TOKEN.optional("The token of a temporary key (MINIO_SESSION_TOKEN).").sensitive(),
        API_VERSION.optional("The signature's version. Only v4 is supported.").one_of(&["v2", "v4"]),
        SSL.optional("Use https (MINIO_ENABLE_HTTPS)."),
        INSECURE.optional("Do not verify the server's certificate (MINIO_INSECURE)."),
        CACERT_FILE.optional("A PEM file of more certificates to trust (MINIO_CACERT_FILE)."),
        CERT_FILE.optional("A PEM file of a client certificate (MINIO_CERT_FILE)."),
        KEY_FILE.optional("A PEM file of its key (MINIO_KEY_FILE).").sensitive(),
        Field::<bool>::new("minio_debug").optional("Has no effect. Use TF_LOG, which shows no secret."),
        Field::<String>::new("minio_edition").optional("Has no effect on the types of this provider."),
        SKIP_TAGGING.optional("Neither read nor write buckets' tags (MINIO_SKIP_BUCKET_TAGGING)."),
        COMPAT_MODE
            .optional("The server is another S3, so MinIO's rules for policies do not apply (MINIO_S3_COMPAT_MODE)."),
        TIMEOUT.optional("For one request. Default: 30 (MINIO_REQUEST_TIMEOUT_SECONDS).").between(0, 86_400),
        MAX_RETRIES.optional("The most attempts at one request. Default: 6 (MINIO_MAX_RETRIES).").between(0, 1000),
        RETRY_DELAY.optional("The first pause between attempts (MINIO_RETRY_DELAY_MS).").between(0, 600_000),
        ASSUME_ROLE.list_of(role, "Exchange the credentials for temporary ones.").at_most_one(),
        WEB_IDENTITY.list_of(web, "Get credentials with an OpenID Connect token.").at_most_one(),
    ]
    .into()
}
