//! Showing later that a user or key has a certain secret, without keeping the secret. MinIO gives a user no date.
//!
//! A receipt is the query of a presigned request for the location of a bucket that nobody has, so it opens nothing.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Method;

use super::{Request, Server};

const PATH: &str = "/steadyiam-receipt-of-no-bucket";
/// The most that the server takes.
const VALID_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const SIGNATURE: &str = "X-Amz-Signature";
const PARAMETERS: [&str; 6] =
    ["X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-SignedHeaders", SIGNATURE];

impl Server {
    /// Makes a receipt, and sends nothing. A guess at a weak secret can be tested against it, so store it only for a
    /// generated one.
    pub(crate) fn receipt(&self, id: &str, secret: &str) -> Option<String> {
        let mut settings = SigningSettings::default();
        (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, Some(VALID_FOR));
        let identity = Credentials::new(id, secret, None, None, "minio").into();
        let params =
            SigningParams::builder().identity(&identity).region(&self.region).name("s3").time(SystemTime::now());
        let url = self.url.join(&format!("{PATH}?location=")).ok()?;
        let request =
            SignableRequest::new("GET", url.as_str(), std::iter::empty(), SignableBody::UnsignedPayload).ok()?;
        let (instructions, _) = sign(request, &params.settings(settings).build().ok()?.into()).ok()?.into_parts();
        let value = |name: &str| {
            instructions.params().iter().find(|(other, _)| *other == name).map(|(_, value)| value.as_ref())
        };
        Some(PARAMETERS.into_iter().map(value).collect::<Option<Vec<_>>>()?.join("\n"))
    }

    /// Whether the server accepts the receipt's signature. `None` if it does not get as far as checking that, as for a
    /// disabled user or an old receipt.
    pub(crate) async fn accepts_receipt(&self, receipt: &str) -> Option<bool> {
        let is_refused = async |is_forged: bool| {
            let mut request =
                Request::new("check a secret".to_owned(), Method::GET, PATH.to_owned()).query("location", "");
            for (name, value) in PARAMETERS.into_iter().zip(receipt.lines()) {
                request = request.query(
                    name,
                    &if is_forged && name == SIGNATURE { "0".repeat(value.len()) } else { value.to_owned() },
                );
            }
            match self.send_as(&request, None, "s3").await {
                Err(error) if error.is("SignatureDoesNotMatch") => Some(true),
                Err(error) if !error.is("AccessDenied") && !error.is("NoSuchBucket") => None,
                _ => Some(false),
            }
        };
        if is_refused(true).await? { Some(!is_refused(false).await?) } else { None }
    }
}
