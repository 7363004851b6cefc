//! A request to AWS, its reply, and forwarding to moto.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, header};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use regex::Regex;

use super::xml;

#[derive(Clone, Debug)]
pub struct Call {
    /// The service that the signature names. Empty for an unsigned request.
    pub service: String,
    pub region: String,
    pub access_key: String,
    /// Such as `GetRole`. For a REST service, the method and the path.
    pub action: String,
    /// The parameters of a query-protocol request.
    pub params: BTreeMap<String, String>,
    pub headers: HeaderMap,
    /// It includes the host only if the client used us as an HTTP proxy.
    pub uri: http::Uri,
    pub(super) account: Option<String>,
    pub(super) method: Method,
    pub body: Bytes,
}

#[derive(Clone)]
pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: String,
}

impl Call {
    pub(super) fn new(parts: http::request::Parts, body: Bytes, default_account: &str) -> Self {
        static SCOPE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"Credential=([^/]*)/\d+/([^/]*)/([^/]*)/").expect("a pattern"));
        let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let [access_key, region, service] =
            SCOPE.captures(header("authorization")).map_or([""; 3], |scope| scope.extract().1).map(str::to_owned);
        let is_form = header("content-type").starts_with("application/x-www-form-urlencoded");
        let params: BTreeMap<String, String> =
            if is_form { form_urlencoded::parse(&body).into_owned().collect() } else { BTreeMap::new() };
        let target = header("x-amz-target").rsplit('.').next().filter(|target| !target.is_empty()).map(str::to_owned);
        let action = params
            .get("Action")
            .cloned()
            .or(target)
            .unwrap_or_else(|| format!("{} {}", parts.method, parts.uri.path()));
        // moto knows the account of a session that it issued. Any other key names its account, or is in the default one.
        let named = access_key.get(4..16).filter(|digits| digits.parse::<u64>().is_ok());
        let account = (!access_key.starts_with("ASIA")).then(|| named.unwrap_or(default_account).to_owned());
        Self {
            service,
            region,
            access_key,
            action,
            params,
            headers: parts.headers,
            uri: parts.uri,
            account,
            method: parts.method,
            body,
        }
    }

    /// A call that the test makes itself, to an account in a region.
    pub(super) fn by_hand(
        (account, region): (&str, &str),
        service: &str,
        (method, path): (&str, &str),
        headers: &[(&str, &str)],
        body: &str,
    ) -> Self {
        let signature = format!(
            "AWS4-HMAC-SHA256 Credential=hand/20260101/{region}/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        let request = http::Request::builder().method(method).uri(path).header("authorization", signature);
        let request = headers.iter().fold(request, |all, (name, value)| all.header(*name, *value));
        Self::new(request.body(()).expect("a request").into_parts().0, body.to_owned().into(), account)
    }

    /// `target` is such as `AWSEvents.DescribeEventBus`.
    pub(super) fn json_by_hand(place: (&str, &str), service: &str, target: &str, body: &serde_json::Value) -> Self {
        let kind = if service == "sqs" { "application/x-amz-json-1.0" } else { "application/x-amz-json-1.1" };
        Self::by_hand(
            place,
            service,
            ("POST", "/"),
            &[("content-type", kind), ("x-amz-target", target)],
            &body.to_string(),
        )
    }

    pub(super) fn form_by_hand(place: (&str, &str), service: &str, params: &[(&str, &str)]) -> Self {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(params).finish();
        Self::by_hand(place, service, ("POST", "/"), &[("content-type", "application/x-www-form-urlencoded")], &body)
    }

    pub fn param(&self, name: &str) -> &str {
        self.params.get(name).map_or("", String::as_str)
    }

    pub fn is_read(&self) -> bool {
        ["Get", "List", "Describe", "GET ", "HEAD "].iter().any(|start| self.action.starts_with(start))
    }

    /// Another IAM call by the same caller.
    pub(super) fn sibling(&self, action: &str, params: &[(&str, &str)]) -> Self {
        let params = params
            .iter()
            .chain(&[("Action", action), ("Version", "2010-05-08")])
            .map(|(k, v)| ((*k).to_owned(), (*v).to_owned()))
            .collect();
        Self { action: action.to_owned(), params, ..self.clone() }
    }

    /// Sends the call to moto on loopback, whatever host the request names.
    pub(super) async fn forward(&self) -> Reply {
        let body = match self.params.is_empty() {
            true => self.body.clone(),
            false => form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.params).finish().into(),
        };
        let path = self.uri.path_and_query().map_or("/", |path| path.as_str());
        let length = body.len();
        let mut request = http::Request::new(Full::new(body));
        *request.uri_mut() = format!("http://127.0.0.1:{}{path}", crate::moto::port()).parse().expect("a URL");
        *request.method_mut() = self.method.clone();
        *request.headers_mut() = self.headers.clone();
        for name in [header::HOST, header::ACCEPT_ENCODING, header::EXPECT] {
            request.headers_mut().remove(name);
        }
        request.headers_mut().insert(header::CONTENT_LENGTH, length.into());
        if let Some(account) = &self.account {
            request.headers_mut().insert("x-moto-account-id", HeaderValue::from_str(account).expect("digits"));
        }
        let (parts, body) = Client::builder(TokioExecutor::new())
            .build_http()
            .request(request)
            .await
            .expect("moto answers")
            .into_parts();
        let body = String::from_utf8_lossy(&body.collect().await.expect("moto's reply").to_bytes()).into_owned();
        Reply { status: parts.status.as_u16(), headers: parts.headers, body }
    }
}

impl Reply {
    pub(super) fn new(status: u16, body: String) -> Self {
        Self { status, headers: HeaderMap::new(), body }
    }

    pub(super) fn error(status: u16, code: &str, message: &str) -> Self {
        let error = format!("<Type>Sender</Type><Code>{code}</Code><Message>{}</Message>", xml::escape(message));
        Self::new(status, format!("<ErrorResponse><Error>{error}</Error><RequestId>proxy</RequestId></ErrorResponse>"))
    }

    pub(super) fn result(action: &str, content: &str) -> Self {
        Self::new(200, format!("<{action}Response><{action}Result>{content}</{action}Result></{action}Response>"))
    }

    pub(super) fn is_ok(&self) -> bool {
        self.status < 300
    }

    pub(super) fn into_response(mut self) -> http::Response<Full<Bytes>> {
        for name in [header::CONTENT_LENGTH, header::CONNECTION, header::TRANSFER_ENCODING] {
            self.headers.remove(name);
        }
        self.headers.remove("x-amz-crc32");
        let mut response = http::Response::new(Full::from(self.body));
        *response.status_mut() = self.status.try_into().expect("a status");
        *response.headers_mut() = self.headers;
        response
    }
}
