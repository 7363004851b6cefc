//! The HTTP client: proxies, trusted certificates and the User-Agent header.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{self, TlsContext, TrustStore};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use steadyiam_terraform::{Diagnostic, Result};

use super::schema::{CUSTOM_CA_BUNDLE, HTTP_PROXY, HTTPS_PROXY, NO_PROXY, USER_AGENT};
use super::settings::Settings;

/// As in stock, these never go through a proxy.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

pub(super) fn client(settings: &Settings<'_>) -> Result<SharedHttpClient> {
    let block = settings.block;
    let environment = settings.environment;
    // An empty string in the block turns the environment's proxy off.
    let for_http = block.present(HTTP_PROXY).or_else(|| environment.get(&["HTTP_PROXY", "http_proxy"]));
    let for_https = block
        .present(HTTPS_PROXY)
        .or_else(|| environment.get(&["HTTPS_PROXY", "https_proxy"]))
        .or(block.given(HTTP_PROXY));
    let direct = block.given(NO_PROXY).or_else(|| environment.get(&["NO_PROXY", "no_proxy"])).unwrap_or_default();
    let products = block.get(USER_AGENT).into_iter().chain(environment.get(&["TF_APPEND_USER_AGENT"]));
    let user_agent =
        products.fold(format!("steadyiam/{}", env!("CARGO_PKG_VERSION")), |all, product| format!("{all} {product}"));
    if http::HeaderValue::from_str(&user_agent).is_err() {
        return Err(Diagnostic::error(
            "Invalid user_agent",
            "It goes into an HTTP header, so remove its control characters.",
        ));
    }
    let routes = SharedHttpConnector::new(Routes(Arc::new(Inner {
        http: Route::new(proxy(HTTP_PROXY.name, for_http, &direct)?),
        https: Route::new(proxy(HTTPS_PROXY.name, for_https, &direct)?),
        trust: trust(settings)?,
        user_agent,
    })));
    Ok(http_client_fn(move |_, _| routes.clone()))
}

fn proxy(setting: &str, url: Option<String>, direct: &str) -> Result<ProxyConfig> {
    let Some(url) = url.filter(|url| !url.is_empty() && direct.trim() != "*") else {
        return Ok(ProxyConfig::disabled());
    };
    let url = if url.contains("://") { url } else { format!("http://{url}") };
    // The URL can hold a password, so neither it nor the library's message is shown.
    let invalid = |_| {
        Diagnostic::error(
            format!("Cannot use {setting}"),
            "It, or its environment variable, must be an http:// or https:// URL.",
        )
    };
    Ok(ProxyConfig::all(url).map_err(invalid)?.no_proxy(format!("{LOOPBACK},{direct}")))
}

fn trust(settings: &Settings<'_>) -> Result<TlsContext> {
    let Some(path) = settings.text(CUSTOM_CA_BUNDLE, &["AWS_CA_BUNDLE"], "ca_bundle") else {
        return Ok(TlsContext::default());
    };
    let unusable = |cause: &dyn fmt::Display| {
        Diagnostic::error(
            "Cannot use custom_ca_bundle",
            format!("{path:?}: {cause}. It, or AWS_CA_BUNDLE, must name a PEM file of certificates."),
        )
    };
    let pem = std::fs::read(settings.environment.path(&path)).map_err(|error| unusable(&error))?;
    // The HTTP client panics on a certificate that it cannot use, so each is tried here first.
    let mut roots = rustls::RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(&pem) {
        roots.add(certificate.map_err(|error| unusable(&error))?).map_err(|error| unusable(&error))?;
    }
    if roots.is_empty() {
        return Err(unusable(&"it holds no certificate"));
    }
    TlsContext::builder()
        .with_trust_store(TrustStore::empty().with_pem_certificate(pem))
        .build()
        .map_err(|error| unusable(&error))
}

/// The SDK's connector takes one proxy, so there is one for each scheme. Each is made at first use, as loading roots is slow.
struct Routes(Arc<Inner>);

struct Inner {
    http: Route,
    https: Route,
    trust: TlsContext,
    user_agent: String,
}

struct Route {
    proxy: ProxyConfig,
    connector: OnceLock<Connector>,
}

impl Route {
    fn new(proxy: ProxyConfig) -> Self {
        Self { proxy, connector: OnceLock::new() }
    }
}

impl HttpConnector for Routes {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        let Inner { http, https, trust, user_agent } = &*self.0;
        let secure = request.uri().starts_with("https:");
        let route = if secure { https } else { http };
        let connector = route.connector.get_or_init(|| {
            let timeouts = HttpConnectorSettings::builder().connect_timeout(Duration::from_secs(10)).build();
            let mut builder = Connector::builder().connector_settings(timeouts).proxy_config(route.proxy.clone());
            builder.set_sleep_impl(super::sleep());
            if secure || !route.proxy.is_disabled() {
                builder.tls_provider(tls::Provider::Rustls(CryptoMode::AwsLc)).tls_context(trust.clone()).build()
            } else {
                builder.build_http()
            }
        });
        // This header is not signed.
        let products = format!("{} {user_agent}", request.headers().get("user-agent").unwrap_or_default());
        request.headers_mut().insert("user-agent", products);
        steadyiam_plugin::calls::count_one();
        connector.call(request)
    }
}

impl fmt::Debug for Routes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Routes")
    }
}
