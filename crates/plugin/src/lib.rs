//! Serves a Terraform or OpenTofu provider over plugin protocol 5. Knows nothing of IAM.
//!
//! A resource gives a [`Declaration`] and four operations. Validation, planning, import and state upgrade are
//! derived from the declaration, in `lifecycle`.

mod diagnostic;
mod instance;
mod lifecycle;
mod object;
pub mod proto;
mod provider;
mod schema;
pub mod serve;
pub mod stand_in;
pub mod state_file;
pub mod upstream;
mod value;
mod wire;

pub use async_trait::async_trait;
pub use diagnostic::{Cause, Diagnostic};
pub use instance::Instance;
pub use lifecycle::{Apply, Change, Plan, Private, Refresh};
pub use object::{Field, FieldType, Object, StringMap, StringSet};
pub use provider::{
    CHECKS_VARIABLE, DataSource, Declaration, Function, Identity, Occasion, Provider, Resource, Signature,
};
pub use schema::{Attribute, Block, Meaning, Type};
pub use tokio_util::sync::CancellationToken as Stop;
pub use value::Value;

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// For a lock whose content is valid after every statement, so that a panic elsewhere does not spoil it.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
