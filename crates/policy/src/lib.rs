//! Access policies of AWS and MinIO, as pure functions: no I/O and no clock.
//!
//! Each question about two policies has its own function, and none stands in for another:
//! [`same`] says whether only spelling differs, [`respell`] writes one in the other's shape,
//! [`changes`] lists what differs, and [`access::compare`] says what that does to access.
//! [`check`] finds what a service would refuse or drop.

pub mod access;
mod arn;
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
mod split;
mod text;

pub use arn::Arn;
pub use canonical::{fingerprint, same};
pub use changes::{Change, changes};
#[doc(hidden)]
pub use check::check_breadth;
pub use check::{Finding, Quota, Severity, Size, check, check_on_a_guess, check_without_values};
pub use document::{MAX_BYTES, Policy};
pub use json::ParseError;
pub use plain::plain;
pub use respell::respell;
pub use service::{Dialect, Service};
pub use split::split;
pub use text::{Position, quoted};
