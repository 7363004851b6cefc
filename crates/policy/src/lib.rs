//! Access policies of AWS and MinIO, as pure functions: no I/O and no clock.
//!
//! Each question about two policies has its own function, and none stands in for another:
//! [`same`] says whether only spelling differs, [`respell`] writes one in the other's shape,
//! and [`changes`] lists what differs. [`check`] finds what a service would refuse or drop.

mod canonical;
mod changes;
mod check;
mod document;
mod grammar;
mod json;
mod operator;
mod pairing;
mod plain;
mod respell;
mod service;
mod text;

pub use canonical::{fingerprint, same};
pub use changes::{Change, changes};
pub use check::{Finding, Quota, Severity, check};
pub use document::{MAX_BYTES, Policy};
pub use json::ParseError;
pub use plain::plain;
pub use respell::respell;
pub use service::{Dialect, Service};
pub use text::{Position, quoted};
