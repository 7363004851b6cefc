//! How the attempts at one call are spread over time. Pure.

use std::time::Duration;

use super::Class;

/// Each of the last attempts comes this many times later than the one before.
const STRETCH: f64 = 1.6;
/// In seconds, as are the constants below. hashicorp/aws doubles each pause, up to this.
const STOCKS_LONGEST_PAUSE: f64 = 300.0;
const STOCKS_UNIT_WHEN_THROTTLED: f64 = 1.0;
const STOCKS_UNIT: f64 = 0.06;
/// A create whose outcome is in doubt must end soon, since its date is part of the proof that an object is ours.
const LONGEST_IN_DOUBT: f64 = 180.0;

#[derive(Clone, Copy)]
pub enum Backoff {
    /// Pauses of two seconds at most, unless the first one is longer.
    Brief { first_pause: Option<Duration> },
    /// The first attempts follow each other quickly, and the last comes no sooner than that of hashicorp/aws.
    AsLongAsStock,
}

impl Backoff {
    /// How long after the first attempt the next may come at the earliest, once `faults` of `attempts` have failed.
    pub(super) fn earliest(self, class: Class, faults: u32, attempts: u32) -> Duration {
        let (unit, longest) = match (self, class) {
            (Self::Brief { .. }, _) | (_, Class::Refused) => return Duration::ZERO,
            (_, Class::Throttled) => (STOCKS_UNIT_WHEN_THROTTLED, f64::MAX),
            (_, Class::Unknown | Class::Unreachable) => (STOCKS_UNIT, LONGEST_IN_DOUBT),
        };
        let growing = attempts.min(16);
        let pauses = (1..growing).map(|attempt| (unit * f64::from(1 << attempt)).min(STOCKS_LONGEST_PAUSE));
        let total = pauses.sum::<f64>() + f64::from(attempts - growing) * STOCKS_LONGEST_PAUSE;
        Duration::from_secs_f64(total.min(longest) / STRETCH.powf(attempts.saturating_sub(faults + 1).into()))
    }
}
