//! The locks that keep a run's calls from getting in each other's way. One server can go by several addresses, so all
//! provider blocks share them.

use steadyiam_converge::Locks;
use tokio::sync::{Mutex, Semaphore};

pub(crate) struct ServerLocks {
    /// MinIO keeps a bucket's settings in one record, so of two writes at once one is lost, though both succeed.
    /// A grant's lock is taken before this one.
    pub(crate) buckets: Locks<String>,
    /// The older call for a group's policies replaces the whole list, so of two at once one is lost.
    pub(crate) whole_lists: Mutex<()>,
    /// Each run of Argon2 takes 64 MiB and a core, and core reads ten resources at once.
    pub(crate) derivations: Semaphore,
}

impl Default for ServerLocks {
    fn default() -> Self {
        Self { buckets: Locks::default(), whole_lists: Mutex::default(), derivations: Semaphore::new(2) }
    }
}
