//! What this run has just written to one account, which the service's reads may not show yet.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use steadyiam_plugin::locked;
use tokio::time::Instant;

/// Keys are compared without regard to case.
#[derive(Clone, Default)]
pub struct Recent(Arc<Mutex<HashMap<String, Instant>>>);

impl Recent {
    pub fn note(&self, key: &str) {
        locked(&self.0).insert(key.to_ascii_lowercase(), Instant::now());
    }

    pub fn forget(&self, key: &str) {
        locked(&self.0).remove(&key.to_ascii_lowercase());
    }

    pub fn has(&self, key: &str, within: Duration) -> bool {
        locked(&self.0).get(&key.to_ascii_lowercase()).is_some_and(|noted| noted.elapsed() < within)
    }
}
