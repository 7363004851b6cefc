//! From a provider block, and the `MINIO_` variables that stand in for it, to a client. Sends no request.

mod schema;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Certificate, Identity, Url};
use steadyiam_catalog::{Home, Site};
use steadyiam_converge::run::RunState;
use steadyiam_converge::settle::{Backoff, Limits, Pace, Settle};
use steadyiam_plugin::Stop;
use steadyiam_terraform::{Cause, Diagnostic, Field, Object, Result};

use crate::Client;
use crate::fields::POLICY;
use crate::server::{Keys, Login, Server, ServerLocks};
pub(crate) use schema::schema;
use schema::{
    ACCESS_KEY, API_VERSION, ASSUME_ROLE, CACERT_FILE, CERT_FILE, COMPAT_MODE, DURATION, EXTERNAL_ID, INSECURE,
    KEY_FILE, MAX_RETRIES, PASSWORD, REGION, RETRY_DELAY, ROLE_ARN, SECRET_KEY, SERVER, SESSION_NAME, SESSION_TOKEN,
    SKIP_TAGGING, SSL, TIMEOUT, USER, WEB_IDENTITY, WEB_TOKEN, WEB_TOKEN_FILE,
};

struct Settings<'a> {
    block: &'a Object,
    environment: &'a HashMap<String, String>,
}

impl Settings<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(&format!("MINIO_{name}")).filter(|value| !value.is_empty()).cloned()
    }

    fn text(&self, field: Field<String>, variable: &str) -> Option<String> {
        self.block.given(field).or_else(|| self.variable(variable))
    }

    fn flag(&self, field: Field<bool>, variable: &str) -> Result<bool> {
        match (self.block.present(field), self.variable(variable).map(|text| text.to_lowercase()).as_deref()) {
            (Some(flag), _) => Ok(flag),
            (_, Some("true" | "t" | "1")) => Ok(true),
            (_, Some("false" | "f" | "0") | None) => Ok(false),
            _ => Err(Diagnostic::error(format!("Invalid MINIO_{variable}"), "Set it to true or false.")),
        }
    }

    fn number(&self, field: Field<i64>, variable: &str) -> Result<Option<u32>> {
        let text = self.block.given(field).map(|number| number.to_string()).or_else(|| self.variable(variable));
        text.map(|text| text.parse())
            .transpose()
            .map_err(|_| Diagnostic::error(format!("Invalid MINIO_{variable}"), "Set it to a whole number."))
    }

    fn file(&self, field: Field<String>, variable: &str) -> Result<Option<Vec<u8>>> {
        let read = |path: String| std::fs::read(&path).map_err(|error| unusable(field, &format!("{path:?}: {error}")));
        self.text(field, variable).map(read).transpose()
    }
}

fn unusable(field: Field<String>, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("Cannot use {}", field.name), format!("{cause}. Correct it, or its MINIO_ variable."))
}

pub(crate) fn configure(
    block: &Object,
    environment: &HashMap<String, String>,
    (run, locks): (&RunState, Arc<ServerLocks>),
    stop: Stop,
) -> Result<Client> {
    let settings = Settings { block, environment };
    let server = match block.iter().find(|(_, value)| !value.is_known()) {
        Some((name, _)) => Err(Diagnostic::error(
            format!("The provider's {name} is not known yet"),
            "Nothing can be read with this provider until it is. Apply what it depends on first, with -target.",
        )),
        None => Ok(server(&settings, stop, locks)?),
    };
    let home = server
        .as_ref()
        .map_or(Home::Unresolved(String::new()), |server| Home::Server(server.url.authority().to_owned()));
    Ok(Client {
        connection: run.connect(Site::new(home)),
        compatible: settings.flag(COMPAT_MODE, "S3_COMPAT_MODE")?,
        skip_tagging: settings.flag(SKIP_TAGGING, "SKIP_BUCKET_TAGGING")?,
        server,
    })
}

fn server(settings: &Settings<'_>, stop: Stop, locks: Arc<ServerLocks>) -> Result<Server> {
    if settings.block.get(API_VERSION) == "v2" {
        return Err(Diagnostic::error("Cannot honour minio_api_version", "This provider signs only with v4.")
            .because(Cause::Unsupported));
    }
    let host = settings
        .text(SERVER, "ENDPOINT")
        .ok_or_else(|| Diagnostic::error("No MinIO server is set", "Set minio_server, or MINIO_ENDPOINT."))?;
    let scheme = if settings.flag(SSL, "ENABLE_HTTPS")? { "https" } else { "http" };
    let url =
        Url::parse(&format!("{scheme}://{host}")).ok().filter(|url| url.path() == "/" && url.username().is_empty());
    let url =
        url.ok_or_else(|| unusable(SERVER, "It must be host:port, with no scheme or path; minio_ssl chooses https"))?;
    let limits = Limits {
        attempts: settings.number(MAX_RETRIES, "MAX_RETRIES")?.unwrap_or(6),
        window: Duration::ZERO,
        retry_tokens: None,
        backoff: Backoff::Brief {
            first_pause: settings
                .number(RETRY_DELAY, "RETRY_DELAY_MS")?
                .map(|pause| Duration::from_millis(pause.into())),
        },
    };
    let region = settings.block.given(REGION).unwrap_or("us-east-1".to_owned());
    Ok(Server::new(
        http(settings, &url)?,
        url,
        region,
        login(settings)?,
        Settle::new(stop, limits, Pace::default()),
        locks,
    ))
}

fn http(settings: &Settings<'_>, url: &Url) -> Result<reqwest::Client> {
    let timeout = Duration::from_secs(settings.number(TIMEOUT, "REQUEST_TIMEOUT_SECONDS")?.unwrap_or(30).into());
    let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(timeout);
    builder = builder.user_agent(concat!("steadyiam/", env!("CARGO_PKG_VERSION")));
    // As in stock, these never go through a proxy.
    if url.host_str().is_some_and(|host| host == "localhost" || host == "[::1]" || host.starts_with("127.")) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    } else if settings.flag(INSECURE, "INSECURE")? {
        builder = builder.tls_danger_accept_invalid_certs(true);
    } else if let Some(pem) = settings.file(CACERT_FILE, "CACERT_FILE")? {
        let certificates = Certificate::from_pem_bundle(&pem).ok().filter(|all| !all.is_empty());
        builder =
            builder.tls_certs_merge(certificates.ok_or_else(|| unusable(CACERT_FILE, "It holds no PEM certificate"))?);
    }
    if let Some(certificate) = settings.file(CERT_FILE, "CERT_FILE")? {
        let pem = [certificate, b"\n".to_vec(), settings.file(KEY_FILE, "KEY_FILE")?.unwrap_or_default()].concat();
        builder = builder.identity(
            Identity::from_pem(&pem)
                .map_err(|_| unusable(CERT_FILE, "With minio_key_file, it must give a PEM certificate and key"))?,
        );
    }
    builder.build().map_err(|error| {
        Diagnostic::error(
            "Cannot set up TLS",
            format!("{}. Check the certificate files.", steadyiam_converge::causes(&error)),
        )
    })
}

fn login(settings: &Settings<'_>) -> Result<Login> {
    let lasting = |block: &Object| ("DurationSeconds", Some(block.given(DURATION).unwrap_or(3600).to_string()));
    let given = |all: Vec<(&'static str, Option<String>)>| {
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    };
    if let Some(block) = settings.block.get(WEB_IDENTITY).first() {
        let inner = Settings { block, ..*settings };
        let token = match inner.text(WEB_TOKEN, "WEB_IDENTITY_TOKEN") {
            None => inner
                .file(WEB_TOKEN_FILE, "WEB_IDENTITY_TOKEN_FILE")?
                .map(|token| String::from_utf8_lossy(&token).trim().to_owned()),
            token => token,
        };
        let token = token.ok_or_else(|| unusable(WEB_TOKEN, "Neither it nor web_identity_token_file is set"))?;
        let exchange = vec![
            ("Action", Some("AssumeRoleWithWebIdentity".to_owned())),
            ("WebIdentityToken", Some(token)),
            lasting(block),
        ];
        return Ok(Login { keys: None, exchange: given(exchange) });
    }
    let id = settings.text(USER, "USER").or_else(|| settings.text(ACCESS_KEY, "ACCESS_KEY"));
    let secret = settings.text(PASSWORD, "PASSWORD").or_else(|| settings.text(SECRET_KEY, "SECRET_KEY"));
    let (id, secret) = id.zip(secret).ok_or_else(|| {
        Diagnostic::error(
            "No MinIO credentials are set",
            "Set minio_user and minio_password, or MINIO_USER and MINIO_PASSWORD.",
        )
    })?;
    let exchange = settings.block.get(ASSUME_ROLE).first().map_or(Vec::new(), |block| {
        vec![
            ("Action", Some("AssumeRole".to_owned())),
            ("RoleArn", block.given(ROLE_ARN).or_else(|| settings.variable("ASSUME_ROLE_ARN"))),
            ("RoleSessionName", block.given(SESSION_NAME).or(Some("terraform".to_owned()))),
            ("ExternalId", block.given(EXTERNAL_ID)),
            ("Policy", block.given(POLICY)),
            lasting(block),
        ]
    });
    Ok(Login {
        keys: Some(Keys { id, secret, token: settings.text(SESSION_TOKEN, "SESSION_TOKEN") }),
        exchange: given(exchange),
    })
}
