//! Which proxy a request goes through, by stock's rules.

use aws_smithy_http_client::proxy::ProxyConfig;
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use steadyiam_terraform::{Diagnostic, Result};

use super::schema::{HTTP_PROXY, HTTPS_PROXY, NO_PROXY};
use super::settings::Settings;

/// As in stock, these never go through a proxy.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

pub(super) struct Proxies {
    /// A proxy URL that cannot be used fails only the requests that need it.
    for_http: Option<Result<ProxyConfig>>,
    for_https: Option<Result<ProxyConfig>>,
    /// The list in `no_proxy`.
    exempt: String,
}

impl Proxies {
    pub(super) fn new(Settings { block, environment, .. }: &Settings<'_>) -> Self {
        // An empty string in the block turns the environment's proxy off.
        let for_http = block.present(HTTP_PROXY).or_else(|| environment.get(&["HTTP_PROXY", "http_proxy"]));
        let for_https = block
            .present(HTTPS_PROXY)
            .or_else(|| environment.get(&["HTTPS_PROXY", "https_proxy"]))
            .or(block.given(HTTP_PROXY));
        let exempt = block.given(NO_PROXY).or_else(|| environment.get(&["NO_PROXY", "no_proxy"]));
        Self {
            for_http: for_http.filter(|url| !url.is_empty()).map(|url| parse(HTTP_PROXY.name, url)),
            for_https: for_https.filter(|url| !url.is_empty()).map(|url| parse(HTTPS_PROXY.name, url)),
            exempt: format!("{LOOPBACK},{}", exempt.unwrap_or_default()),
        }
    }

    /// `None` for a direct connection.
    pub(super) fn to(&self, url: &Uri) -> Result<Option<ProxyConfig>> {
        let proxy = if url.scheme_str() == Some("https") { &self.for_https } else { &self.for_http };
        proxy.as_ref().filter(|_| !self.is_exempt(url)).cloned().transpose()
    }

    /// Whether `no_proxy` covers `url`. Entries are rewritten first, since the library's matcher knows neither
    /// `*.example.com` nor `example.com:443`.
    fn is_exempt(&self, url: &Uri) -> bool {
        let port = url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 });
        let port = format!(":{port}");
        let entries = self.exempt.split(',').map(str::trim);
        let hosts = entries.clone().map(|entry| entry.strip_suffix(&port).unwrap_or(entry).trim_start_matches('*'));
        let matcher = Matcher::builder().all("http://proxy.invalid").no(Vec::from_iter(hosts).join(",")).build();
        entries.clone().any(|entry| entry == "*") || matcher.intercept(url).is_none()
    }
}

fn parse(setting: &str, url: String) -> Result<ProxyConfig> {
    let url = if url.contains("://") { url } else { format!("http://{url}") };
    // The URL can hold a password, so neither it nor the library's message is shown.
    ProxyConfig::all(url).map_err(|_| {
        Diagnostic::error(
            format!("Cannot use {setting}"),
            "It, or its environment variable, must be an http:// or https:// URL.",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_has_stocks_forms() {
        for (exempt, is_direct) in [
            ("*.amazonaws.com", true),
            (".amazonaws.com", true),
            ("other, AMAZONAWS.com", true),
            ("iam.amazonaws.com:443", true),
            ("other,*", true),
            ("iam.amazonaws.com:80", false),
            ("*.s3.amazonaws.com", false),
            ("zonaws.com", false),
            ("", false),
        ] {
            let for_https = Some(parse("https_proxy", "proxy.invalid:3128".to_owned()));
            let proxies = Proxies { for_http: None, for_https, exempt: exempt.to_owned() };
            let proxy = proxies.to(&Uri::from_static("https://iam.amazonaws.com/")).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{exempt}");
        }
    }
}
