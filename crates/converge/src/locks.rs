//! A lock for each key. A key's lock exists only while somebody holds it or waits for it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use steadyiam_plugin::locked;
use tokio::sync::OwnedMutexGuard;

pub struct Locks<K>(Mutex<BTreeMap<K, Weak<tokio::sync::Mutex<()>>>>);

impl<K> Default for Locks<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord> Locks<K> {
    pub async fn lock(&self, key: K) -> OwnedMutexGuard<()> {
        let lock = {
            let mut all = locked(&self.0);
            all.retain(|_, lock| lock.strong_count() > 0);
            let lock = all.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            all.insert(key, Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
