//! A bucket's policy, for the resources that own single statements of it.

use steadyiam_converge::settle::{Failure, GaveUp, Settle};
use steadyiam_converge::{PolicyStore, PolicyText, StoredPolicy, Write};
use steadyiam_plugin::async_trait;
use steadyiam_terraform::{Diagnostic, Object, Result};

use crate::buckets::policy_write;
use crate::server::{Server, ServerError};

pub(crate) struct BucketStore<'a> {
    pub(crate) server: &'a Server,
    pub(crate) bucket: String,
    pub(crate) meaning: PolicyText,
}

#[async_trait]
impl PolicyStore for BucketStore<'_> {
    fn meaning(&self) -> PolicyText {
        self.meaning
    }

    fn realm(&self) -> Option<&str> {
        None
    }

    fn settle(&self) -> &Settle {
        &self.server.settle
    }

    fn lags(&self) -> bool {
        false
    }

    /// A bucket that is gone reads as one without a policy, and a write then says so.
    async fn read(&self) -> Result<Option<StoredPolicy>> {
        Ok(Some(StoredPolicy { text: self.server.bucket_policy(&self.bucket).await?, ..StoredPolicy::default() }))
    }

    async fn send(&self, write: Write<'_>, _: Option<&str>) -> std::result::Result<Object, Failure> {
        let _lock = self.server.locks.buckets.lock(self.bucket.clone()).await;
        match self.server.send_once(&policy_write(&self.bucket, write.text())).await {
            Err(failure) if failure.code != "NoSuchBucket" || write.text().is_some() => Err(failure),
            _ => Ok(Object::default()),
        }
    }

    fn explain(&self, write: Write<'_>, gave_up: GaveUp) -> Diagnostic {
        ServerError::new(&policy_write(&self.bucket, write.text()).doing, &self.server.url, gave_up).into()
    }
}
