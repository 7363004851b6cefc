//! Real CLIs, moto and a fault proxy, all on loopback, for the tests and the demo. Anything that goes wrong here panics.

mod driver;
pub mod estate;
pub mod examples;
mod guarded;
mod minio;
pub mod model;
mod moto;
pub mod notes;
mod output;
pub mod predictions;
pub mod proxy;
pub mod reference;
pub mod soak;
mod stack;
pub mod tools;
pub mod verify;
mod waiting;

use std::sync::LazyLock;

use serde_json::{Value, json};

pub use driver::{Driver, Outcome, State};
pub use guarded::Guarded;
pub use minio::Minio;
pub use output::Output;
pub use proxy::{Cloud, Faults};
pub use stack::{Cli, Source, Stack};
pub use steadyiam_respeller as respeller;
pub use waiting::{wait_for_a_later_date, wait_until};

/// Runs a future on the one runtime that all proxies and drivers share.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().expect("a runtime"));
    RUNTIME.block_on(future)
}

/// The text of a policy with one statement.
pub fn document(statement: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
}
