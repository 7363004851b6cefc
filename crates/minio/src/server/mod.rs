//! Signed requests to the server, each through `settle`.

mod error;
mod locks;
mod login;
mod receipt;

use std::sync::Arc;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, Url};
use steadyiam_converge::settle::{Failure, Settle};

pub(crate) use error::{ServerError, ServerResult, Tolerant};
pub(crate) use locks::ServerLocks;
pub(crate) use login::{Keys, Login};

/// All but the characters that a signature leaves as they are.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(crate) struct Server {
    http: reqwest::Client,
    pub(crate) url: Url,
    pub(crate) region: String,
    login: Login,
    /// Temporary keys, and when to renew them.
    session: tokio::sync::Mutex<Option<(Keys, SystemTime)>>,
    pub(crate) settle: Settle,
    pub(crate) locks: Arc<ServerLocks>,
}

pub(crate) struct Request {
    /// What is being done, and to what, such as `read user "ci"`.
    pub(crate) doing: String,
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) query: Vec<(&'static str, String)>,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    pub(crate) fn new(doing: String, method: Method, path: String) -> Self {
        Self { doing, method, path, query: Vec::new(), headers: Vec::new(), body: Vec::new() }
    }

    pub(crate) fn query(mut self, name: &'static str, value: &str) -> Self {
        self.query.push((name, value.to_owned()));
        self
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub(crate) fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }
}

impl Server {
    pub(crate) fn new(
        http: reqwest::Client,
        url: Url,
        region: String,
        login: Login,
        settle: Settle,
        locks: Arc<ServerLocks>,
    ) -> Self {
        Self { http, url, region, login, session: Default::default(), settle, locks }
    }

    /// The body of a successful reply.
    pub(crate) async fn send(&self, request: Request) -> ServerResult<Vec<u8>> {
        self.send_as(&request, Some(&self.keys().await?), "s3").await
    }

    /// One attempt, for a caller that makes its own retries.
    pub(crate) async fn send_once(&self, request: &Request) -> Result<Vec<u8>, Failure> {
        tracing::debug!("{}", request.doing);
        self.attempt(request, Some(&self.keys().await.map_err(error::without_keys)?), "s3").await
    }

    pub(crate) async fn send_as(&self, request: &Request, keys: Option<&Keys>, service: &str) -> ServerResult<Vec<u8>> {
        tracing::debug!("{}", request.doing);
        let result = self.settle.call(|_| None, || self.attempt(request, keys, service)).await;
        result.map_err(|gave_up| ServerError::new(&request.doing, &self.url, gave_up))
    }

    async fn attempt(&self, request: &Request, keys: Option<&Keys>, service: &str) -> Result<Vec<u8>, Failure> {
        let escape = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let mut url = self.url.clone();
        url.set_path(&request.path.split('/').map(escape).collect::<Vec<_>>().join("/"));
        let query: Vec<String> =
            request.query.iter().map(|(name, value)| format!("{name}={}", escape(value))).collect();
        url.set_query(Some(query.join("&")).filter(|query| !query.is_empty()).as_deref());
        let mut headers: Vec<(&str, String)> = request.headers.clone();
        if let Some(keys) = keys {
            headers.extend(self.signature(request, &url, keys, service).ok_or_else(error::unsignable)?);
        }
        // MinIO wants a length even for an empty body.
        headers.push(("content-length", request.body.len().to_string()));
        let builder = self.http.request(request.method.clone(), url).body(request.body.clone());
        let response = headers
            .into_iter()
            .fold(builder, |builder, (name, value)| builder.header(name, value))
            .send()
            .await
            .map_err(error::of_transport)?;
        let status = response.status();
        let body = response.bytes().await.map_err(error::of_transport)?;
        if status.is_success() { Ok(body.into()) } else { Err(error::of_reply(status, &body)) }
    }

    fn signature(
        &self,
        request: &Request,
        url: &Url,
        keys: &Keys,
        service: &str,
    ) -> Option<Vec<(&'static str, String)>> {
        let mut settings = SigningSettings::default();
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        let identity = Credentials::new(&keys.id, &keys.secret, keys.token.clone(), None, "minio").into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(service)
            .time(SystemTime::now())
            .settings(settings);
        let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
        let signable =
            SignableRequest::new(request.method.as_str(), url.as_str(), headers, SignableBody::Bytes(&request.body))
                .ok()?;
        let (instructions, _) = sign(signable, &params.build().ok()?.into()).ok()?.into_parts();
        Some(instructions.into_parts().0.iter().map(|header| (header.name(), header.value().to_owned())).collect())
    }
}

/// The text of each child of each `tag` in an XML reply, by the child's name.
pub(crate) fn elements(xml: &[u8], tag: &str) -> Vec<std::collections::HashMap<String, String>> {
    let text = String::from_utf8_lossy(xml);
    let Ok(document) = roxmltree::Document::parse(&text) else { return Vec::new() };
    let children = |node: roxmltree::Node<'_, '_>| {
        node.children()
            .map(|child| (child.tag_name().name().to_owned(), child.text().unwrap_or_default().to_owned()))
            .collect()
    };
    document.descendants().filter(|node| node.tag_name().name() == tag).map(children).collect()
}
