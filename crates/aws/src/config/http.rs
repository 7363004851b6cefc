//! The HTTP client: proxies, trusted certificates and the User-Agent header.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{self, TlsContext, TrustStore};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use steadyiam_terraform::{Diagnostic, Result};

use super::proxy::Proxies;
use super::schema::{CUSTOM_CA_BUNDLE, USER_AGENT};
use super::settings::Settings;

pub(super) fn client(settings: &Settings<'_>, proxies: Arc<Proxies>) -> Result<SharedHttpConnector> {
    let block = settings.block;
    let environment = settings.environment;
    let products = block.get(USER_AGENT).into_iter().chain(environment.get(&["TF_APPEND_USER_AGENT"]));
    let user_agent =
        products.fold(format!("steadyiam/{}", env!("CARGO_PKG_VERSION")), |all, product| format!("{all} {product}"));
    if http::HeaderValue::from_str(&user_agent).is_err() {
        return Err(Diagnostic::error(
            "Invalid user_agent",
            "It goes into an HTTP header, so remove its control characters.",
        ));
    }
    let routes = Inner { proxies, connectors: Default::default(), trust: trust(settings)?, user_agent };
    Ok(SharedHttpConnector::new(Routes(Arc::new(routes))))
}

fn trust(settings: &Settings<'_>) -> Result<TlsContext> {
    let Some(path) = settings.text(CUSTOM_CA_BUNDLE, &["AWS_CA_BUNDLE"], "ca_bundle")? else {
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

struct Routes(Arc<Inner>);

struct Inner {
    proxies: Arc<Proxies>,
    /// The SDK's connector takes one proxy, so there is one for each scheme, direct and not. Each is made at first use,
    /// as loading roots is slow.
    connectors: [[OnceLock<Connector>; 2]; 2],
    trust: TlsContext,
    user_agent: String,
}

impl HttpConnector for Routes {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        let Inner { proxies, connectors, trust, user_agent } = &*self.0;
        let is_secure = request.uri().starts_with("https:");
        let proxy = match request.uri().parse().map_or(Ok(None), |url| proxies.to(&url)) {
            Ok(proxy) => proxy,
            Err(error) => return HttpConnectorFuture::ready(Err(ConnectorError::user(error.into()))),
        };
        let connector = connectors[usize::from(is_secure)][usize::from(proxy.is_some())].get_or_init(|| {
            let timeouts = HttpConnectorSettings::builder().connect_timeout(Duration::from_secs(10)).build();
            let needs_tls = is_secure || proxy.is_some();
            let proxy = proxy.unwrap_or_else(ProxyConfig::disabled);
            let mut builder = Connector::builder().connector_settings(timeouts).proxy_config(proxy);
            builder.set_sleep_impl(super::sleep());
            if needs_tls {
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
