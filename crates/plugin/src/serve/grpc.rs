//! One gRPC connection from core.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::{Grpc, ServerStreamingService};
use tonic::{Request, Response, Status};

use super::{Handler, Reply};
use crate::Stop;

/// Core's own limit. gRPC's usual 4 MiB is less than some schemas.
pub(crate) const MAX_MESSAGE: usize = 256 << 20;
pub(crate) const PROVIDER_SERVICE: &str = "/tfplugin5.Provider/";
pub(crate) const STDIO: &str = "/plugin.GRPCStdio/StreamStdio";
const SHUTDOWN: &str = "/plugin.GRPCController/Shutdown";

/// Serves until core hangs up. `shutdown` is fired if core asks the plugin to exit.
pub(crate) async fn serve_connection(
    io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    handler: Arc<dyn Handler>,
    shutdown: Stop,
) {
    let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
        let call = Call { path: request.uri().path().to_owned(), handler: handler.clone(), shutdown: shutdown.clone() };
        async move {
            let mut grpc =
                Grpc::new(RawCodec).max_decoding_message_size(MAX_MESSAGE).max_encoding_message_size(MAX_MESSAGE);
            // On the wire, a single reply is a stream of one.
            Ok::<_, Infallible>(grpc.server_streaming(call, request).await)
        }
    });
    let mut server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
    if let Err(error) = server.max_concurrent_streams(None).serve_connection(TokioIo::new(io), service).await {
        tracing::debug!("a connection ended: {error}");
    }
}

#[derive(Clone)]
struct Call {
    path: String,
    handler: Arc<dyn Handler>,
    shutdown: Stop,
}

impl Call {
    async fn answer(self, body: Bytes) -> Result<Reply, Status> {
        if self.path == SHUTDOWN {
            self.shutdown.cancel();
            return Ok(Reply::One(Bytes::new()));
        }
        if self.path == STDIO {
            // Held open, or core's gRPC would close a connection that idles, and its configuration with it.
            return Ok(Reply::Stream(stream::pending().boxed()));
        }
        let method = self.path.strip_prefix(PROVIDER_SERVICE).ok_or_else(|| Status::unimplemented(&self.path))?;
        self.handler.call(method, body).await
    }
}

impl ServerStreamingService<Bytes> for Call {
    type Response = Bytes;
    type ResponseStream = BoxStream<'static, Result<Bytes, Status>>;
    type Future = BoxFuture<'static, Result<Response<Self::ResponseStream>, Status>>;

    fn call(&mut self, request: Request<Bytes>) -> Self::Future {
        // In a task of its own, so that a call which core abandons is not dropped between two writes.
        let task = tokio::spawn(self.clone().answer(request.into_inner()));
        Box::pin(async move {
            Ok(Response::new(match task.await.map_err(|_| Status::internal("the provider panicked"))?? {
                Reply::One(message) => stream::iter([Ok(message)]).boxed(),
                Reply::Stream(messages) => messages,
            }))
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct RawCodec;

impl Codec for RawCodec {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put(message);
        Ok(())
    }
}

impl Decoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
