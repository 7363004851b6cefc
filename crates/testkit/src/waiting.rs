//! Waiting for an event, so that no test has to guess how long something takes.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// This limit only ends a test that hangs. No machine that can run the tests comes near it.
const HANG_LIMIT: Duration = Duration::from_secs(600);

/// Blocks until `has_happened` holds.
#[track_caller]
pub fn wait_until(mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < HANG_LIMIT, "it never happened");
        sleep(Duration::from_millis(10));
    }
}

/// IAM's dates are in whole seconds. What is created after this has a later date than all that was created before.
pub fn wait_for_a_later_date() {
    let second = || jiff::Timestamp::now().as_second();
    let began = second();
    wait_until(|| second() > began);
}
