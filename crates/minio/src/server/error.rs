//! What went wrong with a request, and what to do about it.

use reqwest::{StatusCode, Url};
use steadyiam_converge::causes;
use steadyiam_converge::settle::{Class, Failure, GaveUp};
use steadyiam_terraform::{Cause, Diagnostic};

pub(crate) type ServerResult<T> = Result<T, ServerError>;

const SPEAKS_HTTPS: &str = "the server speaks https";

pub(crate) struct ServerError {
    /// Without the prefix `XMinioAdmin` or `XMinio`.
    code: String,
    /// Some attempt got no answer, and so may have taken effect.
    pub(crate) in_doubt: bool,
    diagnostic: Box<Diagnostic>,
}

pub(super) fn without_keys(error: ServerError) -> Failure {
    Failure::new(Class::Refused, "not sent", error.diagnostic.to_string())
}

pub(super) fn unsignable() -> Failure {
    Failure::new(
        Class::Refused,
        "not sent",
        "the credentials or the region hold characters that a header cannot".to_owned(),
    )
}

pub(super) fn of_transport(error: reqwest::Error) -> Failure {
    let class = if error.is_connect() || error.is_builder() { Class::Unreachable } else { Class::Unknown };
    // The URL names objects, and for a token exchange could hold more.
    Failure::new(class, "no reply", causes(&error.without_url()))
}

pub(super) fn of_reply(status: StatusCode, body: &[u8]) -> Failure {
    let text = String::from_utf8_lossy(body);
    if text.contains("HTTP request to an HTTPS server") || status == StatusCode::TEMPORARY_REDIRECT {
        return Failure::new(Class::Refused, SPEAKS_HTTPS, format!("HTTP {status}"));
    }
    let (json, xml) = (
        serde_json::from_slice::<serde_json::Value>(body).unwrap_or_default(),
        super::elements(body, "Error").pop().unwrap_or_default(),
    );
    let field = |name: &str| json[name].as_str().or(xml.get(name).map(String::as_str)).map(str::to_owned);
    // MinIO gives 500 for several mistakes of the caller's, so that is not tried again.
    let class = match status.as_u16() {
        429 | 503 => Class::Throttled,
        502 | 504 => Class::Unknown,
        _ => Class::Refused,
    };
    Failure::new(class, &field("Code").unwrap_or(format!("HTTP {status}")), field("Message").unwrap_or_default())
}

impl ServerError {
    pub(crate) fn new(doing: &str, url: &Url, gave_up: GaveUp) -> Self {
        let Failure { class, code, message, .. } = &gave_up.failure;
        let short = code.trim_start_matches("XMinio").trim_start_matches("Admin");
        let advice = match (class, short) {
            _ if gave_up.interrupted => "The run was interrupted. Run it again to finish.",
            (_, SPEAKS_HTTPS) => "Set minio_ssl = true.",
            (Class::Unreachable, _) if message.contains("corrupt message") => {
                "The server speaks plain http. Set minio_ssl = false."
            }
            (Class::Unreachable, _) if message.contains("certificate") => {
                "Its certificate is not trusted. Name its CA in minio_cacert_file."
            }
            (Class::Unreachable, _) => "Check that the server is running, and that minio_server is its API's address.",
            (Class::Throttled | Class::Unknown, _) => "Run it again, or raise max_retries or request_timeout_seconds.",
            (_, "SignatureDoesNotMatch" | "InvalidAccessKeyId" | "InvalidTokenId" | "ExpiredToken") => {
                "The credentials are wrong, disabled or expired. Check minio_user and minio_password."
            }
            (_, "AccessDenied") => "Give the provider's user a policy that allows this.",
            (_, "IAMPolicyInUse") => "Detach it from every user and group first.",
            (_, "GroupNotEmpty" | "BucketNotEmpty") => {
                "Nothing was removed. Empty it, or apply force_destroy = true first."
            }
            _ => "Correct what the message names, and run again.",
        };
        let detail =
            format!("{} at {url}\n\n{advice}", [code.as_str(), message].join(": ").trim_end_matches([':', ' ', '.']));
        Self {
            code: short.to_owned(),
            in_doubt: gave_up.in_doubt,
            diagnostic: Box::new(Diagnostic::error(format!("Cannot {doing}"), detail)),
        }
    }

    /// For a reply that came, but makes no sense.
    pub(crate) fn unreadable(doing: &str) -> Self {
        let detail = "The server's reply cannot be decrypted or parsed. Check that minio_server is a MinIO server's API address.";
        Self {
            code: String::new(),
            in_doubt: false,
            diagnostic: Box::new(Diagnostic::error(format!("Cannot {doing}"), detail)),
        }
    }

    pub(crate) fn is(&self, code: &str) -> bool {
        self.code == code
    }
}

impl From<ServerError> for Diagnostic {
    fn from(error: ServerError) -> Self {
        error.diagnostic.because(if error.in_doubt { Cause::Other } else { Cause::Refused })
    }
}

pub(crate) trait Tolerant<T> {
    /// `None` for an error with one of these codes.
    fn unless(self, codes: &[&str]) -> ServerResult<Option<T>>;
}

impl<T> Tolerant<T> for ServerResult<T> {
    fn unless(self, codes: &[&str]) -> ServerResult<Option<T>> {
        match self {
            Err(error) if codes.iter().any(|code| error.is(code)) => Ok(None),
            other => other.map(Some),
        }
    }
}
