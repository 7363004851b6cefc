//! Serving a CLI that we start ourselves, through `TF_REATTACH_PROVIDERS`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::net::UnixListener;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tonic::Status;

use super::grpc::serve_connection;
use super::{CleanupGuard, Handler, Reply, private_folder};
use crate::Stop;

pub const REATTACH_VARIABLE: &str = "TF_REATTACH_PROVIDERS";

type Connect = Arc<dyn Fn() -> BoxFuture<'static, Arc<dyn Handler>> + Send + Sync>;

/// A socket that only this user can reach. It is gone when this is dropped.
pub struct Listener {
    path: PathBuf,
    accepting: JoinHandle<()>,
    _tether: CleanupGuard,
}

impl Listener {
    /// Core makes a connection for each provider configuration, so each gets its own handler, from `connect`.
    pub fn new(connect: impl Fn() -> BoxFuture<'static, Arc<dyn Handler>> + Send + Sync + 'static) -> io::Result<Self> {
        let cleanup_guard = CleanupGuard::new(private_folder()?, None)?;
        let path = cleanup_guard.folder.path().join("socket");
        let (listener, connect): (_, Connect) = (UnixListener::bind(&path)?, Arc::new(connect));
        let accepting = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let handler = OnFirstCall { connect: connect.clone(), handler: OnceCell::new() };
                tokio::spawn(serve_connection(socket, Arc::new(handler), Stop::new()));
            }
        });
        Ok(Self { path, accepting, _tether: cleanup_guard })
    }

    /// The member of [`REATTACH_VARIABLE`] that leads core here. With `Test`, core never tries to end the process.
    pub fn entry(&self) -> serde_json::Value {
        entry(&self.path)
    }

    /// An entry at which nothing listens, for a command that must not call a provider.
    pub fn dead_end(&self) -> serde_json::Value {
        entry(&self.path.with_file_name("none"))
    }
}

fn entry(socket: &Path) -> serde_json::Value {
    let address = json!({"Network": "unix", "String": socket.to_string_lossy()});
    json!({"Protocol": "grpc", "ProtocolVersion": 5, "Pid": std::process::id(), "Test": true, "Addr": address})
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

/// Makes its handler at the first call, since half of core's connections only check that the socket is there.
struct OnFirstCall {
    connect: Connect,
    handler: OnceCell<Arc<dyn Handler>>,
}

#[async_trait]
impl Handler for OnFirstCall {
    async fn call(&self, method: &str, body: Bytes) -> Result<Reply, Status> {
        self.handler.get_or_init(|| (self.connect)()).await.call(method, body).await
    }
}
