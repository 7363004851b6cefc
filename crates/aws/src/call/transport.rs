//! Signing and sending one request, through the same HTTP client as the SDK's.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use steadyiam_converge::causes;
use steadyiam_converge::settle::{Class, Failure, Pace};
use steadyiam_plugin::locked;

use super::endpoint::{Endpoints, Service, signing_name};
use super::error::{class_of, never_left};
use super::request::{Reply, Request};

pub(crate) struct Transport {
    http: SharedHttpConnector,
    credentials: SharedCredentialsProvider,
    endpoints: Endpoints,
    paces: Mutex<BTreeMap<(Service, String), Pace>>,
}

impl Transport {
    /// After this long without a reply, a request's outcome counts as unknown.
    pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

    pub(crate) fn new(http: SharedHttpConnector, credentials: SharedCredentialsProvider, endpoints: Endpoints) -> Self {
        Self { http, credentials, endpoints, paces: Mutex::default() }
    }

    /// Each service throttles by itself, in each region.
    pub(crate) fn pace(&self, service: Service, region: &str) -> Pace {
        locked(&self.paces).entry((service, region.to_owned())).or_default().clone()
    }

    /// One attempt. S3 names the region of a bucket that is asked for in another, and is then asked there.
    pub(crate) async fn send(&self, service: Service, region: &str, request: &Request) -> Result<Reply, Failure> {
        let exchange = async {
            match self.exchange(service, region, request).await? {
                (Err(_), Some(elsewhere)) if elsewhere != region => {
                    self.exchange(service, &elsewhere, request).await?.0
                }
                (result, _) => result,
            }
        };
        let late = |_| Failure::new(Class::Unknown, "no reply", "the request timed out".to_owned());
        tokio::time::timeout(Self::TIMEOUT, exchange).await.map_err(late)?
    }

    /// The service's answer, with the region that it gives for the bucket.
    async fn exchange(
        &self,
        service: Service,
        region: &str,
        request: &Request,
    ) -> Result<(Result<Reply, Failure>, Option<String>), Failure> {
        let mut response = self.http.call(self.signed(service, region, request).await?).await.map_err(|error| {
            Failure::new(
                if never_left(&error) { Class::Unreachable } else { Class::Unknown },
                "no reply",
                causes(&error),
            )
        })?;
        let body = ByteStream::new(response.take_body()).collect().await;
        let body = body.map_err(|error| Failure::new(Class::Unknown, "no reply", causes(&error)))?;
        let reply = Reply(String::from_utf8_lossy(&body.into_bytes()).into_owned());
        let (status, header) = (response.status().as_u16(), |name| response.headers().get(name).map(str::to_owned));
        if response.status().is_success() {
            return Ok((Ok(reply), None));
        }
        let [code, message] = reply.error();
        // A code can come with a namespace before it, and a URL after it.
        let bare = |code: String| code.split(':').next().and_then(|code| code.rsplit('#').next()).map(str::to_owned);
        let code = header("x-amzn-errortype").or(code).and_then(bare).unwrap_or_else(|| format!("HTTP {status}"));
        // The SDKs take this one for throttling, but here it means that a policy is too large.
        let class = if code == "LimitExceededException" { Class::Refused } else { class_of(status, &code) };
        let elsewhere = header("x-amz-bucket-region").filter(|_| matches!(status, 301 | 307 | 400));
        Ok((Err(Failure::new(class, &code, message.unwrap_or_default())), elsewhere))
    }

    async fn signed(&self, service: Service, region: &str, request: &Request) -> Result<HttpRequest, Failure> {
        let unsent = |error: &dyn std::fmt::Display| Failure::new(Class::Refused, "not sent", error.to_string());
        let url = self.endpoints.url(service, region, request).map_err(|error| unsent(&error))?;
        let credentials = self.credentials.provide_credentials().await;
        let identity =
            credentials.map_err(|error| Failure::new(Class::Unreachable, "not sent", causes(&error)))?.into();
        let mut settings = SigningSettings::default();
        if service == Service::S3 {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let params = SigningParams::builder().identity(&identity).region(region).name(signing_name(service, request));
        let params = params.time(SystemTime::now()).settings(settings).build().map_err(|error| unsent(&error))?;
        let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
        let body = SignableBody::Bytes(request.body.as_bytes());
        let signature = SignableRequest::new(request.method.as_str(), &url, headers.clone(), body)
            .and_then(|signable| sign(signable, &params.into()))
            .map_err(|error| unsent(&error))?;
        let builder = http::Request::builder().method(request.method.clone()).uri(&url);
        let builder =
            headers.chain(signature.output().headers()).fold(builder, |all, (name, value)| all.header(name, value));
        let built = builder.body(SdkBody::from(request.body.as_str())).map_err(|error| unsent(&error))?;
        built.try_into().map_err(|error| unsent(&error))
    }
}
