//! The running copies of stock. Each costs hundreds of megabytes and can be configured once, so there is one for each
//! distinct provider block, and the one that validated the configuration goes on to serve the first of them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::OnceCell;

use super::Child;
use crate::{locked, proto};
use steadyiam_terraform::{Result, Value};

/// An apply that waited longer than this for approval gets a new child, which reads the credentials afresh.
const FRESH_FOR: Duration = Duration::from_secs(60);

pub(crate) struct Pool {
    program: PathBuf,
    name: String,
    needs_schema_call: AtomicBool,
    /// Shared with each child's log, since a child can start before this is known.
    hides_bodies: Arc<AtomicBool>,
    spare: tokio::sync::Mutex<Option<Arc<Child>>>,
    configured: Mutex<BTreeMap<Value, Arc<Slot>>>,
    all: Mutex<Vec<Weak<Child>>>,
}

struct Slot {
    made: Instant,
    /// The child, with the diagnostics of its Configure call.
    child: OnceCell<Result<(Arc<Child>, Vec<proto::Diagnostic>)>>,
}

impl Pool {
    pub(super) fn new(program: PathBuf, name: String) -> Self {
        let (needs_schema_call, hides_bodies, spare, configured, all) = Default::default();
        Self { program, name, needs_schema_call, hides_bodies, spare, configured, all }
    }

    /// Some providers work only after they have been asked for their schema.
    pub(super) fn needs_schema_call(&self, needs: bool) {
        self.needs_schema_call.store(needs, Ordering::Relaxed);
    }

    pub(crate) fn hide_bodies(&self, hides: bool) {
        self.hides_bodies.store(hides, Ordering::Relaxed);
    }

    async fn start(&self) -> Result<Arc<Child>> {
        tracing::debug!("starting {}", self.name);
        let child = Arc::new(Child::start(&self.program, &self.name, self.hides_bodies.clone()).await?);
        locked(&self.all).push(Arc::downgrade(&child));
        if self.needs_schema_call.load(Ordering::Relaxed) {
            child.call("GetSchema", Bytes::new()).await?;
        }
        Ok(child)
    }

    pub(crate) async fn unconfigured(&self) -> Result<Arc<Child>> {
        let mut spare = self.spare.lock().await;
        match &*spare {
            Some(child) => Ok(child.clone()),
            None => Ok(spare.insert(self.start().await?).clone()),
        }
    }

    pub(crate) fn retire_if_stale(&self, config: &Value) {
        locked(&self.configured).retain(|block, slot| block != config || slot.made.elapsed() < FRESH_FOR);
    }

    /// The child for the provider block `config`, which `request` carries.
    pub(crate) async fn configured(
        &self,
        config: &Value,
        request: &Bytes,
    ) -> Result<(Arc<Child>, Vec<proto::Diagnostic>)> {
        let new = || Arc::new(Slot { made: Instant::now(), child: OnceCell::new() });
        let slot = locked(&self.configured).entry(config.clone()).or_insert_with(new).clone();
        let configure = async || {
            let spare = self.spare.lock().await.take();
            let child = if let Some(child) = spare { child } else { self.start().await? };
            let reply: proto::DiagnosticsResponse = child.decode(child.call("Configure", request.clone()).await?)?;
            Ok((child, reply.diagnostics))
        };
        slot.child.get_or_init(configure).await.clone()
    }

    fn running(&self) -> Vec<Arc<Child>> {
        locked(&self.all).iter().filter_map(Weak::upgrade).collect()
    }

    /// Core stops all its providers at once, so this need not ask which child is whose.
    pub(crate) async fn stop(&self) {
        for child in self.running() {
            let _ = child.call("Stop", Bytes::new()).await;
        }
    }

    pub(super) async fn close(&self) {
        futures_util::future::join_all(self.running().iter().map(|child| child.end())).await;
    }
}
