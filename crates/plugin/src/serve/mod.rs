//! The transport: the handshake with core, mutual TLS, and gRPC with messages as plain bytes.

mod cleanup_guard;
mod grpc;
mod handshake;
mod log;
mod reattach;
mod tls;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use tonic::Status;

pub use cleanup_guard::CleanupGuard;
pub(crate) use grpc::{MAX_MESSAGE, PROVIDER_SERVICE, RawCodec, STDIO};
pub(crate) use handshake::{COOKIE, private_folder};
pub use handshake::{as_plugin, started_by_core};
pub use log::init_logging;
pub(crate) use log::{Censor, censor_log};
pub use reattach::{Listener, REATTACH_VARIABLE};

pub enum Reply {
    One(Bytes),
    Stream(BoxStream<'static, Result<Bytes, Status>>),
}

/// Answers the calls of the `tfplugin5.Provider` service.
#[async_trait]
pub trait Handler: Send + Sync + 'static {
    async fn call(&self, method: &str, body: Bytes) -> Result<Reply, Status>;
}
