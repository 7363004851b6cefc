//! One source of credentials, whatever it is.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, future};
use futures_util::future::BoxFuture;
use steadyiam_converge::causes;
use steadyiam_terraform::{Diagnostic, Result};
use tokio::sync::Mutex;

const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(120);

type Fetch = Box<dyn Fn() -> BoxFuture<'static, Result<Credentials>> + Send + Sync>;

/// Credentials that are fetched at first use, and again shortly before they expire.
#[derive(Clone)]
pub(super) struct Source(Arc<(Fetch, Mutex<Option<Credentials>>)>);

impl Source {
    pub(super) fn new<F: Future<Output = Result<Credentials>> + Send + 'static>(
        fetch: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new((Box::new(move || Box::pin(fetch())), Mutex::new(None))))
    }

    pub(super) fn keys(id: &str, secret: &str, token: Option<String>) -> Self {
        let credentials = Credentials::new(id, secret, token, None, "keys");
        Self::new(move || std::future::ready(Ok(credentials.clone())))
    }

    /// One of the SDK's sources. `origin` and `advice` go into its errors.
    pub(super) fn of_sdk(provider: impl ProvideCredentials + 'static, origin: String, advice: &'static str) -> Self {
        let provider = Arc::new(provider);
        Self::new(move || {
            let provider = provider.clone();
            let summary = format!("Cannot get AWS credentials from {origin}");
            async move {
                provider
                    .provide_credentials()
                    .await
                    .map_err(|error| Diagnostic::error(summary, format!("{}. {advice}", causes(&error))))
            }
        })
    }

    pub(super) async fn get(&self) -> Result<Credentials> {
        let (fetch, cached) = &*self.0;
        let mut cached = cached.lock().await;
        let lasts = |credentials: &&Credentials| {
            credentials.expiry().is_none_or(|expiry| expiry > SystemTime::now() + RENEW_BEFORE_EXPIRY)
        };
        if let Some(credentials) = cached.as_ref().filter(lasts) {
            return Ok(credentials.clone());
        }
        Ok(cached.insert(fetch().await?).clone())
    }
}

impl ProvideCredentials for Source {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async { self.get().await.map_err(CredentialsError::provider_error) })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Source")
    }
}
