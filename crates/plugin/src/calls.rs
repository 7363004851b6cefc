//! How many requests this process, and the copies of stock that it has started, have sent to AWS.

use std::sync::atomic::{AtomicU64, Ordering};

/// What stock logs, at debug level, for each request.
pub const LOGGED_AS: &str = "HTTP Request Sent";

static SENT: AtomicU64 = AtomicU64::new(0);

pub fn count_one() {
    SENT.fetch_add(1, Ordering::Relaxed);
}

pub fn so_far() -> u64 {
    SENT.load(Ordering::Relaxed)
}
