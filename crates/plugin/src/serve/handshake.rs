//! Running as a plugin that core has started.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::parent_id;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use super::grpc::serve_connection;
use super::{Handler, tls};
use crate::Stop;

pub(crate) const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");

pub fn started_by_core() -> bool {
    env::var(COOKIE.0).is_ok_and(|value| value == COOKIE.1)
}

/// A folder for sockets that only this user can enter.
pub(crate) fn private_folder() -> io::Result<tempfile::TempDir> {
    // A socket's whole path may have about 100 bytes.
    const LONGEST_PARENT: usize = 68;
    let wanted = std::path::absolute(env::var_os("PLUGIN_UNIX_SOCKET_DIR").map_or_else(env::temp_dir, Into::into))?;
    let parent = if wanted.as_os_str().len() <= LONGEST_PARENT { wanted } else { "/tmp".into() };
    tempfile::Builder::new().prefix("plugin").permissions(fs::Permissions::from_mode(0o700)).tempdir_in(parent)
}

/// Announces a socket on standard output, and serves until core says to exit or dies.
pub async fn as_plugin(handler: Arc<dyn Handler>) -> io::Result<()> {
    if env::var("PLUGIN_PROTOCOL_VERSIONS").is_ok_and(|offered| !offered.split(',').any(|version| version == "5")) {
        return Err(io::Error::other(
            "this CLI does not speak plugin protocol 5; use Terraform 1.5 or later, or OpenTofu",
        ));
    }
    // Ctrl-C reaches the whole process group. Core sends Stop for it; dying here would lose the object in flight.
    let _interrupts = signal(SignalKind::interrupt())?;
    let tls =
        env::var("PLUGIN_CLIENT_CERT").ok().filter(|pem| !pem.is_empty()).map(|pem| tls::server(&pem)).transpose()?;
    let folder = private_folder()?;
    let path = folder.path().join("socket");
    let listener = UnixListener::bind(&path)?;
    let certificate = tls.as_ref().map_or("", |tls| &tls.announced);
    writeln!(io::stdout(), "1|5|unix|{}|grpc|{certificate}", path.display())?;

    let shutdown = Stop::new();
    let parent = parent_id();
    let mut connections = JoinSet::new();
    let mut watch = tokio::time::interval(Duration::from_secs(1));
    loop {
        let socket = tokio::select! {
            accepted = listener.accept() => accepted?.0,
            () = shutdown.cancelled() => break,
            _ = watch.tick() => if parent_id() == parent { continue } else { break },
        };
        let handler = handler.clone();
        let shutdown = shutdown.clone();
        let acceptor = tls.as_ref().map(|tls| tls.acceptor.clone());
        connections.spawn(async move {
            let Some(acceptor) = acceptor else { return serve_connection(socket, handler, shutdown).await };
            match acceptor.accept(socket).await {
                Ok(stream) => serve_connection(stream, handler, shutdown).await,
                Err(error) => tracing::warn!("refused a connection: {error}"),
            }
        });
    }
    // Core hangs up once it has the reply to Shutdown.
    let _ = tokio::time::timeout(Duration::from_millis(500), connections.join_all()).await;
    Ok(())
}
