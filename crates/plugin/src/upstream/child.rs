//! One running copy of stock, and gRPC calls to it as plain bytes.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::future::{BoxFuture, FutureExt, Shared};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::sync::DropGuard;
use tonic::body::Body;
use tonic::{Code, Status, Streaming};

use super::child_log;
use crate::Stop;
use crate::serve::{COOKIE, CleanupGuard, MAX_MESSAGE, PROVIDER_SERVICE, RawCodec, STDIO, private_folder};
use steadyiam_terraform::{Diagnostic, Result};

/// As long as core gives a plugin to start.
const TIME_TO_START: Duration = Duration::from_secs(60);
const TIME_TO_DIE: Duration = Duration::from_secs(2);

pub(crate) struct Child {
    connection: Connection,
    process: Process,
}

/// The process, which ends when this is dropped.
struct Process {
    name: String,
    end: DropGuard,
    /// How it ended, once it has.
    ended: Shared<BoxFuture<'static, String>>,
}

impl Process {
    async fn failure(&self, cause: &str) -> Diagnostic {
        let ending = timeout(TIME_TO_DIE, self.ended.clone()).await.unwrap_or_else(|_| cause.to_owned());
        Diagnostic::error(
            format!("{} crashed or stopped answering", self.name),
            format!(
                "{ending}\n\nThe state keeps all that was finished. Run the command again, and check whether an object that was being created exists. If it happens again, try the command without steadyiam, and with TF_LOG=debug."
            ),
        )
    }
}

impl Child {
    pub(super) async fn start(program: &Path, name: &str, hides_bodies: Arc<AtomicBool>) -> Result<Self> {
        let (process, stdout) = spawn(program, name, hides_bodies).map_err(|error| {
            Diagnostic::error(format!("Cannot start {name}"), format!("{program:?}: {error}. Run init again."))
        })?;
        match timeout(TIME_TO_START, connect(stdout)).await.unwrap_or_else(|_| Err("It did not start in time.".into()))
        {
            Ok(connection) => {
                let child = Self { connection, process };
                // What it prints is queued for this stream, and would in the end block it.
                let printed = open(child.connection.clone(), STDIO.to_owned(), Bytes::new());
                tokio::spawn(async { printed.await?.try_for_each(async |_| Ok(())).await });
                Ok(child)
            }
            Err(cause) => Err(process.failure(&cause.to_string()).await),
        }
    }

    pub(crate) async fn stream(&self, method: &str, body: Bytes) -> std::result::Result<Streaming<Bytes>, Status> {
        open(self.connection.clone(), format!("{PROVIDER_SERVICE}{method}"), body).await
    }

    /// `None` if this version of stock does not implement the call.
    pub(crate) async fn call_if_known(&self, method: &str, body: Bytes) -> Result<Option<Bytes>> {
        let replies: std::result::Result<Vec<Bytes>, Status> =
            async { self.stream(method, body).await?.try_collect().await }.await;
        match replies.map(|mut replies| replies.pop()) {
            Ok(Some(reply)) => Ok(Some(reply)),
            Ok(None) => Err(self.process.failure("It sent no reply.").await),
            Err(status) if status.code() == Code::Unimplemented => Ok(None),
            Err(status) => Err(self.process.failure(status.message()).await),
        }
    }

    pub(crate) async fn call(&self, method: &str, body: Bytes) -> Result<Bytes> {
        self.call_if_known(method, body).await?.ok_or_else(|| {
            Diagnostic::error(
                format!("{} does not have the call {method}", self.process.name),
                "Upgrade that provider.",
            )
        })
    }

    pub(crate) async fn ask<A: Message + Default>(&self, method: &str, request: &impl Message) -> Result<A> {
        self.decode(self.call(method, request.encode_to_vec().into()).await?)
    }

    pub(crate) fn decode<A: Message + Default>(&self, reply: Bytes) -> Result<A> {
        A::decode(reply).map_err(|error| {
            let detail = format!("{error}. Try the command without steadyiam.");
            Diagnostic::error(format!("Cannot read a reply of {}", self.process.name), detail)
        })
    }

    pub(super) async fn end(&self) {
        self.process.end.token().cancel();
        self.process.ended.clone().await;
    }
}

fn spawn(program: &Path, name: &str, hides_bodies: Arc<AtomicBool>) -> std::io::Result<(Process, ChildStdout)> {
    // With no certificate its socket takes any caller, so it lies where only this user can reach it.
    let folder = private_folder()?;
    let mut command = Command::new(program);
    command.envs([COOKIE, ("PLUGIN_PROTOCOL_VERSIONS", "5")]).env("PLUGIN_UNIX_SOCKET_DIR", folder.path());
    if !tracing::enabled!(tracing::Level::ERROR) {
        // It would otherwise format a trace of every call, for nobody.
        command.env("TF_LOG_SDK", "off");
    }
    command.env_remove("PLUGIN_CLIENT_CERT").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = command.kill_on_drop(true).spawn()?;
    let cleanup_guard = CleanupGuard::new(folder, process.id())?;
    let stdout = process.stdout.take().expect("it was piped");
    let panic_text = tokio::spawn(child_log::drain(process.stderr.take().expect("it was piped"), hides_bodies));
    let end = Stop::new();
    let asked_to_end = end.clone();
    let watching = tokio::spawn(async move {
        if asked_to_end.run_until_cancelled(process.wait()).await.is_none() {
            let _ = process.start_kill();
        }
        let status = process.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        drop(cleanup_guard);
        let panic_text = timeout(TIME_TO_DIE / 2, panic_text).await.ok().and_then(std::result::Result::ok);
        format!("It ended with {status}.\n{}", panic_text.unwrap_or_default()).trim_end().to_owned()
    });
    let ended = watching.map(std::result::Result::unwrap_or_default).boxed().shared();
    Ok((Process { name: name.to_owned(), end: end.drop_guard(), ended }, stdout))
}

async fn connect(stdout: ChildStdout) -> std::result::Result<Connection, Box<dyn std::error::Error + Send + Sync>> {
    let mut stdout = BufReader::new(stdout);
    let mut line = String::new();
    stdout.read_line(&mut line).await?;
    let ["1", "5", "unix", socket, "grpc", ..] = line.trim_end().split('|').collect::<Vec<_>>()[..] else {
        return Err("It does not speak plugin protocol 5.".into());
    };
    let io = TokioIo::new(UnixStream::connect(socket).await?);
    let (sender, driver) = http2::handshake(TokioExecutor::new(), io).await?;
    tokio::spawn(driver);
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    Ok(Connection(sender))
}

async fn open(connection: Connection, path: String, body: Bytes) -> std::result::Result<Streaming<Bytes>, Status> {
    let mut grpc = tonic::client::Grpc::with_origin(connection, http::Uri::from_static("http://localhost"))
        .max_decoding_message_size(MAX_MESSAGE)
        .max_encoding_message_size(MAX_MESSAGE);
    grpc.ready().await.map_err(|error| Status::unavailable(error.to_string()))?;
    let path = path.parse().map_err(|_| Status::unimplemented(path))?;
    Ok(grpc.server_streaming(tonic::Request::new(body), path, RawCodec).await?.into_inner())
}

#[derive(Clone)]
struct Connection(SendRequest<Body>);

impl tower_service::Service<http::Request<Body>> for Connection {
    type Response = http::Response<hyper::body::Incoming>;
    type Error = hyper::Error;
    type Future = BoxFuture<'static, hyper::Result<Self::Response>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<hyper::Result<()>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        self.0.send_request(request).boxed()
    }
}
