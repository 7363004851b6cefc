//! What went wrong with a call, and what to do about it.

use std::error::Error;

use aws_runtime::retries::classifiers::{THROTTLING_ERRORS, TRANSIENT_ERRORS};
use aws_sdk_iam::config::http::HttpResponse;
use aws_sdk_iam::error::{ProvideErrorMetadata, SdkError};
use aws_smithy_types::date_time::{DateTime, Format};
use steadyiam_converge::Refusal;
use steadyiam_converge::settle::{Class, Failure, GaveUp};
use steadyiam_converge::{causes, chain};
use steadyiam_terraform::{Cause, Diagnostic};

use super::Call;
use super::request::action_of;

pub(crate) type ApiResult<T> = Result<T, ApiError>;

#[derive(Clone, Debug)]
pub(crate) struct ApiError(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    service: &'static str,
    /// As AWS names it, such as `GetRole`.
    action: String,
    about: String,
    gave_up: GaveUp,
}

/// The class of an error reply, by its status and code.
pub(super) fn class_of(status: u16, code: &str) -> Class {
    match status {
        _ if status == 429 || THROTTLING_ERRORS.contains(&code) || code == "Throttled" => Class::Throttled,
        300..500 if !TRANSIENT_ERRORS.contains(&code) => Class::Refused,
        _ => Class::Unknown,
    }
}

pub(crate) fn classify<E: ProvideErrorMetadata + Error + 'static>(error: SdkError<E, HttpResponse>) -> Failure {
    let status = error.raw_response().map(|response| response.status().as_u16());
    let class = match (&error, status) {
        (SdkError::ServiceError(_), Some(status)) => class_of(status, error.code().unwrap_or_default()),
        (_, Some(429)) => Class::Throttled,
        (SdkError::ConstructionFailure(_), _) => Class::Refused,
        (SdkError::DispatchFailure(_), _) if never_left(&error) => Class::Unreachable,
        _ => Class::Unknown,
    };
    let code = error
        .code()
        .map(str::to_owned)
        .or(status.map(|status| format!("HTTP {status}")))
        .unwrap_or("no reply".to_owned());
    let skew = error.raw_response().and_then(skew).unwrap_or(0);
    Failure { class, code, skew, message: error.message().map_or_else(|| causes(&error), str::to_owned) }
}

/// How many seconds the service's clock is ahead of ours. The Date header has whole seconds, so a small difference says
/// nothing.
fn skew(response: &HttpResponse) -> Option<i64> {
    let theirs = DateTime::from_str(response.headers().get("date")?, Format::HttpDate).ok()?;
    Some(theirs.secs() - jiff::Timestamp::now().as_second()).filter(|skew| skew.abs() > 2)
}

pub(super) fn never_left(error: &(dyn Error + 'static)) -> bool {
    let no_connection =
        |cause: &(dyn Error + 'static)| cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect);
    // A diagnostic among the causes comes from renewing the credentials.
    chain(error).any(|cause| no_connection(cause) || cause.is::<Diagnostic>())
}

impl ApiError {
    pub(crate) fn new(call: Call<'_>, gave_up: GaveUp) -> Self {
        let (service, action, about) = (call.service, action_of(call.operation), call.about.0.to_string());
        Self(Box::new(Details { service, action, about, gave_up }))
    }

    pub(crate) fn failure(&self) -> &Failure {
        &self.0.gave_up.failure
    }

    pub(crate) fn is(&self, code: &str) -> bool {
        self.0.gave_up.failure.code == code
    }

    pub(crate) fn is_denied(&self) -> bool {
        self.is("AccessDenied") || self.is("AccessDeniedException")
    }

    pub(crate) fn mentions(&self, words: &str) -> bool {
        self.0.gave_up.failure.message.to_ascii_lowercase().contains(words)
    }

    fn advice(&self) -> String {
        let Details { service, action, gave_up, .. } = &*self.0;
        if gave_up.interrupted {
            return "The run was interrupted before this could be tried again. Run it again to finish.".to_owned();
        }
        if let Some(wait) = gave_up.waited {
            return format!(
                "Waited {} s for {}. Check the names, and that the resource refers to what it needs.",
                wait.limit.as_secs(),
                wait.awaited
            );
        }
        match (gave_up.failure.class, gave_up.failure.code.as_str()) {
            (Class::Unreachable, _) => {
                "Check the network, the endpoints, the proxy and the trusted certificates.".to_owned()
            }
            (Class::Throttled | Class::Unknown, _) => {
                let doubt = if gave_up.in_doubt { " It may have taken effect." } else { "" };
                format!("Gave up after {} attempts.{doubt} Run it again, or raise max_retries.", gave_up.attempts)
            }
            (_, "AccessDenied" | "AccessDeniedException" | "AuthorizationError") => {
                let block = " A public access block, or the bucket's present policy, can also refuse it.";
                let also = if action == "PutBucketPolicy" { block } else { "" };
                format!("The provider's credentials need the action {service}:{action}.{also}")
            }
            (_, "InvalidClientTokenId" | "SignatureDoesNotMatch" | "ExpiredToken") => {
                "The credentials are wrong or have expired. Renew them.".to_owned()
            }
            (_, "EntityAlreadyExists") => "Choose another name, or import it.".to_owned(),
            (_, "ConflictException") => "Somebody else has changed it since it was read. Plan again.".to_owned(),
            (_, "LimitExceeded" | "LimitExceededException") => "Remove something, or have the quota raised.".to_owned(),
            _ => "Correct what the message names, and run again.".to_owned(),
        }
    }
}

impl From<ApiError> for Diagnostic {
    fn from(error: ApiError) -> Self {
        let Details { action, about, gave_up: GaveUp { failure, in_doubt, .. }, .. } = &*error.0;
        let cause = match in_doubt {
            _ if error.is("EntityAlreadyExists") => Cause::Taken { in_doubt: *in_doubt, skew: failure.skew },
            true => Cause::Other,
            false => Cause::Refused,
        };
        Self::error(
            format!("{action} failed for {about}"),
            format!("{}: {}\n\n{}", failure.code, failure.message, error.advice()),
        )
        .because(cause)
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        if error.is("LimitExceeded") { Self::Full(error.into()) } else { Self::Other(error.into()) }
    }
}
