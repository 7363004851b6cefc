//! MinIO's admin API, version 3, as a real server was seen to behave.

mod attachments;
mod keys;
mod policies;
mod users_and_groups;

use reqwest::Method;
use serde::de::DeserializeOwned;

use crate::envelope::{self, Scheme, random};
use crate::server::{Request, Server, ServerError, ServerResult};
pub(crate) use attachments::Grantee;
pub(crate) use keys::KeyInfo;

pub(crate) fn call(doing: String, method: Method, name: &str) -> Request {
    Request::new(doing, method, format!("/minio/admin/v3/{name}"))
}

/// The server joins lists of policies with commas.
fn split(joined: &str) -> Vec<String> {
    joined.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

impl Server {
    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Request) -> ServerResult<T> {
        let doing = request.doing.clone();
        serde_json::from_slice(&self.send(request).await?).map_err(|_| ServerError::unreadable(&doing))
    }

    async fn ask_sealed<T: DeserializeOwned>(&self, request: Request) -> ServerResult<T> {
        let keys = self.keys().await?;
        let sealed = self.send_as(&request, Some(&keys), "s3").await?;
        let _guard = self.locks.derivations.acquire().await;
        let plain = tokio::task::spawn_blocking(move || envelope::open(&keys.secret, &sealed)).await.ok().flatten();
        plain
            .and_then(|plain| serde_json::from_slice(&plain).ok())
            .ok_or_else(|| ServerError::unreadable(&request.doing))
    }

    /// Sealed with PBKDF2, which every server takes and which costs it a twentieth of Argon2. Argon2 would add no
    /// protection: whoever captures the request can test guesses against its signature, which is cheaper still.
    async fn send_sealed(&self, request: Request, body: &serde_json::Value) -> ServerResult<()> {
        let keys = self.keys().await?;
        let sealed = envelope::seal(Scheme::Pbkdf2Aes, &keys.secret, random(), random(), body.to_string().as_bytes());
        let sealed = sealed.ok_or_else(|| ServerError::unreadable(&request.doing))?;
        self.send_as(&request.header("content-type", "application/octet-stream").body(sealed), Some(&keys), "s3")
            .await
            .map(drop)
    }
}
