//! The provider that we stand in for ("stock"): the binary that `init` installed, started only when a call needs it.

mod cache;
mod child;
mod child_log;
mod lock;
mod package;
mod pool;

use std::path::PathBuf;

use bytes::Bytes;
use prost::Message;

use crate::proto;
use crate::proto::{RawIndex, RawSchemas};
use cache::Cache;
pub(crate) use child::Child;
pub use lock::{Locked, read_lock_file};
pub use package::{Package, platform};
pub(crate) use pool::Pool;
use steadyiam_terraform::Mode;
use steadyiam_terraform::{Diagnostic, Result};

pub struct Upstream {
    pub(crate) schemas: RawSchemas,
    pub(crate) identities: RawIndex,
    pub(crate) children: Pool,
    pub(crate) name: String,
}

/// What is kept of a binary between runs.
#[derive(Clone, PartialEq, Message)]
struct Description {
    #[prost(message, required, tag = "1")]
    schemas: RawSchemas,
    #[prost(message, required, tag = "2")]
    identities: RawIndex,
}

impl Upstream {
    /// Checks the package against the lock file, and learns its schema. Both are remembered in `cache_folder`.
    pub async fn open(package: Package, cache_folder: PathBuf) -> Result<Self> {
        let cache = Cache::new(cache_folder);
        let (hash, program) = package.verify(&cache)?;
        let name = package.locked.to_string();
        let children = Pool::new(program, name.clone());
        let Description { schemas, identities } =
            match cache.get(&hash, "schema").and_then(|stored| Description::decode(stored).ok()) {
                Some(description) => description,
                None => {
                    let description = describe(&*children.unconfigured().await?, &name).await?;
                    cache.put(&hash, "schema", &description.encode_to_vec());
                    description
                }
            };
        children.needs_schema_call(!schemas.capabilities.as_ref().is_some_and(|can| can.get_provider_schema_optional));
        Ok(Self { schemas, identities, children, name })
    }

    pub fn has(&self, mode: Mode, type_name: &str) -> bool {
        self.schemas.of(mode).contains_key(type_name)
    }

    /// Ends every child, and waits for it.
    pub async fn close(&self) {
        self.children.close().await;
    }
}

async fn describe(child: &Child, name: &str) -> Result<Description> {
    let schemas: RawSchemas = child.ask("GetSchema", &proto::Empty {}).await?;
    if let Some(error) = schemas.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        let detail = format!("{}: {}\n\nTry the command without steadyiam.", error.summary, error.detail);
        return Err(Diagnostic::error(format!("{name} did not give its schema"), detail));
    }
    // Older providers lack the call.
    let identities = child.call_if_known("GetResourceIdentitySchemas", Bytes::new()).await?;
    Ok(Description { schemas, identities: child.decode(identities.unwrap_or_default())? })
}
