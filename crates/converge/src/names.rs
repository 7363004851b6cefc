//! Generated names, in the format of HashiCorp's SDK.

use std::sync::atomic::{AtomicU32, Ordering};

pub const DEFAULT_PREFIX: &str = "terraform-";
/// 18 digits of time and 8 hexadecimal digits of a counter.
pub const SUFFIX_LENGTH: usize = 26;

pub fn unique(prefix: Option<&str>) -> String {
    static COUNTER: AtomicU32 = AtomicU32::new(1);
    let now = jiff::Timestamp::now();
    let second = now.strftime("%Y%m%d%H%M%S");
    let fraction = now.subsec_microsecond() / 100;
    format!("{}{second}{fraction:04}{:08x}", prefix.unwrap_or(DEFAULT_PREFIX), COUNTER.fetch_add(1, Ordering::Relaxed))
}
