//! Serves a Terraform or OpenTofu provider over plugin protocol 5, alone or standing in for another. Knows nothing of IAM.
//!
//! A resource gives a declaration and four operations. Validation, planning, import and state upgrade are derived from
//! the declaration, by the rules in the `terraform` crate.

pub mod calls;
mod function;
mod instance;
pub mod proto;
mod provider;
pub mod serve;
pub mod stand_in;
mod stock;
pub mod upstream;

pub use async_trait::async_trait;
pub use function::{Function, Signature};
pub use instance::Instance;
pub use provider::{Applied, CHECKS_VARIABLE, Change, DataSource, Provider, Read, ReadOutcome, Resource};
pub use stock::Stock;
pub use tokio_util::sync::CancellationToken as Stop;

/// Locks `mutex` even if it is poisoned. Use it only where the content is valid after every statement.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
