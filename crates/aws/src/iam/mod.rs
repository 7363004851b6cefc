//! IAM's API in the provider's terms. Every call goes through `settle`, and every write is safe to repeat.

/// Sends one SDK request, retried as `retry_rule` says. `about` is the object that it concerns, and the brackets hold a
/// name, ARN or document that may refer to something new. With `landed`, see [`Settle::call_checking`]; the reply is
/// then what `keep` makes of it.
macro_rules! send {
    ($iam:expr, $about:expr, $([$names:expr],)? $operation:ident($($setter:ident = $value:expr),*)) => {
        send!($iam, $about, $([$names],)? $operation($($setter = $value),*), keep = |reply| reply, landed = async { None })
    };
    ($iam:expr, $about:expr, $([$names:expr],)? $operation:ident($($setter:ident = $value:expr),*), keep = $keep:expr, landed = $landed:expr) => {{
        use futures_util::TryFutureExt;
        let request = $iam.sdk.$operation()$(.$setter($value))*;
        let names: &[&str] = &[$($names)?];
        let describe = || format!("{:?}", request.as_input());
        let about: $crate::iam::Subject<'_> = $about;
        let (operation, request_text) = (stringify!($operation), &describe);
        let call = $crate::call::Call { service: "iam", operation, about: (&about, about.name()), names, request: request_text };
        $iam.call(call, &|| Box::pin(request.clone().send().map_ok($keep).map_err($crate::call::classify)), &|| Box::pin($landed)).await
    }};
}

/// Collects `pick` of each page of a listing. A short page can still be truncated, so only the flag ends it.
macro_rules! pages {
    ($iam:expr, $about:expr, $operation:ident($($setter:ident = $value:expr),*), |$page:ident| $pick:expr) => {
        async {
            let (mut all, mut marker) = (Vec::new(), None::<String>);
            loop {
                let $page = send!($iam, $about, $operation($($setter = $value,)* max_items = 1000, set_marker = marker.take()))?;
                marker = $page.marker.clone().filter(|_| $page.is_truncated);
                all.extend($pick);
                if marker.is_none() {
                    return Ok::<_, $crate::call::ApiError>(all);
                }
            }
        }
        .await
    };
}

mod deletion;
mod entities;
mod grants;
mod holdings;
mod kind;
mod policies;
mod profiles;
mod read_source;
mod release;
mod retry_rules;
mod session;
mod snapshot;
mod snapshot_check;
mod tagging;
mod tolerant;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use steadyiam_converge::settle::{Class, Failure, Settle};

use crate::call::{Attempt, Call, Calls, classify};

pub(crate) use deletion::Emptying;
pub(crate) use entities::{Entity, NewEntity};
pub(crate) use holdings::Holding;
pub(crate) use kind::{Kind, Subject};
pub(crate) use policies::{ManagedPolicy, NewPolicy};
pub use read_source::SNAPSHOT_VARIABLE;
pub(crate) use read_source::Snapshots;
use read_source::Source;
pub(crate) use session::Session;
pub(crate) use tagging::Tagged;
pub(crate) use tolerant::{IamResult, Tolerant};

/// A clone is the same client. [`Iam::after_write`] and [`Iam::refreshing`] give ones that treat their calls otherwise.
#[derive(Clone)]
pub(crate) struct Iam {
    sdk: aws_sdk_iam::Client,
    sts: aws_sdk_sts::Client,
    calls: Calls,
    snapshots: Arc<Snapshots>,
    source: Source,
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) account: String,
    pub(crate) arn: String,
    pub(crate) user_id: String,
}

impl Iam {
    pub(crate) fn new(sdk: aws_sdk_iam::Client, sts: aws_sdk_sts::Client, calls: Calls, snapshots: Snapshots) -> Self {
        Self { sdk, sts, calls, snapshots: Arc::new(snapshots), source: Source::Direct }
    }

    pub(crate) fn calls(&self) -> &Calls {
        &self.calls
    }

    pub(crate) fn through(&self, calls: Calls) -> Self {
        Self { calls, ..self.clone() }
    }

    pub(crate) fn settle(&self) -> &Settle {
        &self.calls.settle
    }

    async fn call<'a, T: Clone + Send + Sync + 'static>(
        &self,
        call: Call<'_>,
        attempt: &Attempt<'_, 'static, T>,
        landed: &(dyn Fn() -> BoxFuture<'a, Option<T>> + Sync),
    ) -> IamResult<T> {
        let faults = &AtomicU32::new(0);
        // The single reads can take the snapshot's place, so it is not waited for, and its throttling does not slow them.
        let give_up_soon = move |mut failure: Failure| {
            let count_and_give_up = || match failure.class {
                Class::Throttled => true,
                _ => faults.fetch_add(1, Ordering::Relaxed) >= 2,
            };
            if snapshot::OPERATIONS.contains(&call.operation) && count_and_give_up() {
                failure.class = Class::Refused;
            }
            failure
        };
        let retry_rule = |failure: &Failure| self.retry_rule(call, failure);
        self.calls.send(call, &retry_rule, &|| Box::pin(attempt().map_err(give_up_soon)), landed).await
    }

    pub(crate) async fn caller(&self) -> IamResult<Caller> {
        let call = Call {
            service: "sts",
            operation: "get_caller_identity",
            about: (&Subject::Caller, ""),
            names: &[],
            request: &String::new,
        };
        let reply = self
            .call(call, &|| Box::pin(self.sts.get_caller_identity().send().map_err(classify)), &|| {
                Box::pin(async { None })
            })
            .await?;
        let text = Option::unwrap_or_default;
        Ok(Caller { account: text(reply.account), arn: text(reply.arn), user_id: text(reply.user_id) })
    }

    pub(crate) async fn own_arn(&self) -> IamResult<String> {
        Ok(send!(self, Subject::Caller, get_user())?.user.map(|user| user.arn).unwrap_or_default())
    }
}

/// IAM percent-encodes documents. They are decoded once, and `+` stays a plus.
fn decoded(document: &str) -> String {
    percent_encoding::percent_decode_str(document).decode_utf8_lossy().into_owned()
}

fn timestamp(time: &aws_smithy_types::DateTime) -> String {
    jiff::Timestamp::from_second(time.secs()).map(|time| time.to_string()).unwrap_or_default()
}
