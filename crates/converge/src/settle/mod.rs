//! All waiting and retrying. Nothing else sleeps.

mod backoff;
mod pace;
mod recent;
mod removals;
mod superseded;
mod written;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use steadyiam_plugin::{Stop, locked};
use steadyiam_terraform::Diagnostic;
use tokio::time::{Instant, sleep};

pub use backoff::Backoff;
pub use pace::Pace;
pub use recent::Recent;
pub use removals::Removals;
pub(crate) use superseded::Superseded;
pub use written::{Lens, Written};

/// How many times to try a server that has never been reached. That is usually a wrong address, which will not pass.
const ATTEMPTS_TO_CONNECT: u32 = 4;
/// How many times to try a server that has answered before. hashicorp/aws tries as often.
const ATTEMPTS_TO_RECONNECT: u32 = 9;
/// How long hashicorp/aws waits for a write to reach all of IAM.
const STOCKS_PROPAGATION: Duration = Duration::from_secs(120);
pub const WINDOW_VARIABLE: &str = "STEADYIAM_SETTLE_SECONDS";
pub(crate) const DEFAULT_WINDOW: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Why one attempt failed.
#[derive(Clone, Debug)]
pub struct Failure {
    pub class: Class,
    pub code: String,
    pub message: String,
    /// How many seconds the service's clock is ahead of ours, if its reply says.
    pub skew: i64,
}

impl Failure {
    /// A failure that tells nothing of the service's clock.
    pub fn new(class: Class, code: &str, message: String) -> Self {
        Self { class, code: code.to_owned(), message, skew: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The service said no, and did nothing.
    Refused,
    Throttled,
    /// The request never left.
    Unreachable,
    /// No reply, or a server error: the request may or may not have taken effect.
    Unknown,
}

/// A refusal that may pass with time: what is being waited for, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub awaited: &'static str,
    pub limit: Duration,
}

/// Why a call failed for good.
#[derive(Clone, Debug)]
pub struct GaveUp {
    pub failure: Failure,
    pub attempts: u32,
    /// Some attempt had an unknown outcome, so the call may have taken effect.
    pub in_doubt: bool,
    pub waited: Option<Wait>,
    pub interrupted: bool,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most attempts at one call under throttling, lost replies and server errors.
    pub attempts: u32,
    /// How long the service is taken to need before every read shows a write.
    pub window: Duration,
    /// A budget that all calls share: a retry costs 5, and a success gives 1 back.
    pub retry_tokens: Option<u32>,
    pub backoff: Backoff,
}

pub struct Settle {
    stop: Stop,
    limits: Limits,
    pace: Pace,
    tokens_spent: Mutex<u32>,
    has_answered: Arc<AtomicBool>,
}

/// The window from the text of `STEADYIAM_SETTLE_SECONDS`.
pub fn window(setting: Option<&str>) -> steadyiam_terraform::Result<Duration> {
    let Some(text) = setting else { return Ok(DEFAULT_WINDOW) };
    text.parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds)).map(Duration::from_secs_f64).ok_or_else(|| {
        Diagnostic::error(
            format!("Invalid {WINDOW_VARIABLE}"),
            format!("{text:?} is not a number of seconds from 0 to 3600. Correct it, or unset it."),
        )
    })
}

impl Settle {
    pub fn new(stop: Stop, limits: Limits, pace: Pace) -> Self {
        Self { stop, limits, pace, tokens_spent: Mutex::new(0), has_answered: Arc::default() }
    }

    /// A copy that keeps `pace`, for use once a first call has told which account's pace that is.
    pub fn at_pace(&self, pace: Pace) -> Self {
        Self { has_answered: self.has_answered.clone(), ..Self::new(self.stop.clone(), self.limits, pace) }
    }

    pub fn window(&self) -> Duration {
        self.limits.window
    }

    /// How long to wait for something that others may have just written. A window below the default shortens this too.
    pub fn propagation(&self) -> Duration {
        if self.window() < DEFAULT_WINDOW { self.window() } else { self.window().max(STOCKS_PROPAGATION) }
    }

    /// Repeats `attempt` until it succeeds, fails for good, or the user interrupts.
    ///
    /// `attempt` must be safe to repeat. An attempt in flight is never abandoned, so that its outcome is known.
    /// `retry_rule` says which refusals may pass.
    pub async fn call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        retry_rule: impl Fn(&Failure) -> Option<Wait>,
        attempt: impl Fn() -> F,
    ) -> Result<T, GaveUp> {
        self.call_checking(retry_rule, attempt, || async { None }).await
    }

    /// As [`Self::call`], for a write that is not safe to repeat blindly. Once an attempt's outcome is unknown,
    /// `landed` is asked before each further one whether it took effect after all.
    pub async fn call_checking<T, F: Future<Output = Result<T, Failure>>, L: Future<Output = Option<T>>>(
        &self,
        retry_rule: impl Fn(&Failure) -> Option<Wait>,
        attempt: impl Fn() -> F,
        landed: impl Fn() -> L,
    ) -> Result<T, GaveUp> {
        let mut pauses = self.pauses();
        let mut attempts = 0;
        let mut faults = 0;
        let mut in_doubt = false;
        loop {
            let ticket = self.pace.admit(&self.stop).await;
            let failure = match attempt().await {
                Ok(answer) => {
                    self.pace.succeeded();
                    self.refund();
                    self.has_answered.store(true, Ordering::Relaxed);
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            attempts += 1;
            faults += u32::from(failure.class != Class::Refused);
            in_doubt |= failure.class == Class::Unknown;
            if failure.class == Class::Throttled {
                self.pace.throttled(ticket);
            }
            let waited = retry_rule(&failure).filter(|_| failure.class == Class::Refused);
            let allowed = self.attempts_after(failure.class);
            let again = match failure.class {
                Class::Refused => waited.is_some_and(|wait| pauses.started.elapsed() < wait.limit),
                Class::Unreachable => faults < allowed,
                Class::Throttled | Class::Unknown => faults < allowed && self.spend(),
            };
            if !again || !pauses.pause(self.limits.backoff.earliest(failure.class, faults, allowed)).await {
                return Err(GaveUp { failure, attempts, in_doubt, waited, interrupted: again });
            }
            if in_doubt && let Some(answer) = landed().await {
                return Ok(answer);
            }
            tracing::debug!("trying again after {:?} {}", failure.class, failure.code);
        }
    }

    /// Repeats `read` for as long as `doubt` says that its answer may be stale. The last answer stands, whatever it is.
    pub async fn until_believed<T, E, F: Future<Output = Result<T, E>>>(
        &self,
        read: impl Fn() -> F,
        doubt: impl Fn(&T) -> Duration,
    ) -> Result<T, E> {
        let mut pauses = self.pauses();
        loop {
            let answer = read().await?;
            let left = doubt(&answer);
            let limit = self.window().min(pauses.started.elapsed() + left);
            if left.is_zero() || !pauses.within(limit).await {
                return Ok(answer);
            }
        }
    }

    /// Pauses for a loop that polls.
    pub fn pauses(&self) -> Pauses<'_> {
        let next =
            if let Backoff::Brief { first_pause: Some(pause) } = self.limits.backoff { pause } else { FIRST_PAUSE };
        Pauses { settle: self, started: Instant::now(), next }
    }

    /// Sleeps for `time`. False if the user interrupted.
    pub async fn sleep(&self, time: Duration) -> bool {
        self.stop.run_until_cancelled(sleep(time)).await.is_some()
    }

    fn attempts_after(&self, class: Class) -> u32 {
        match class {
            Class::Unreachable if self.has_answered.load(Ordering::Relaxed) => ATTEMPTS_TO_RECONNECT,
            Class::Unreachable => ATTEMPTS_TO_CONNECT,
            _ => u32::MAX,
        }
        .min(self.limits.attempts)
    }

    fn spend(&self) -> bool {
        let Some(capacity) = self.limits.retry_tokens else { return true };
        let mut spent = locked(&self.tokens_spent);
        let affordable = *spent + 5 <= capacity;
        *spent += if affordable { 5 } else { 0 };
        affordable
    }

    fn refund(&self) {
        let mut spent = locked(&self.tokens_spent);
        *spent = spent.saturating_sub(1);
    }
}

/// Growing pauses, with jitter so that parallel resources do not retry in step.
pub struct Pauses<'a> {
    settle: &'a Settle,
    started: Instant,
    next: Duration,
}

impl Pauses<'_> {
    /// Makes the next pause, which ends no sooner than `earliest` after the loop began. False if the user interrupted.
    async fn pause(&mut self, earliest: Duration) -> bool {
        let time = self.next.mul_f64(0.5 + fastrand::f64() / 2.0).max(earliest.saturating_sub(self.started.elapsed()));
        self.next = (self.next * 2).min(LONGEST_PAUSE.max(self.next));
        self.settle.sleep(time).await
    }

    /// Pauses, unless `limit` has passed since the loop began. False then, and if the user interrupted.
    pub async fn within(&mut self, limit: Duration) -> bool {
        let left = limit.saturating_sub(self.started.elapsed());
        self.next = self.next.min((left * 2).max(FIRST_PAUSE));
        !left.is_zero() && self.pause(Duration::ZERO).await
    }
}
