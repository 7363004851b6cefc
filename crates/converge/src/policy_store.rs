//! What a service supplies, so that one implementation can write the policy of a bucket, a key, a queue and the like.

use async_trait::async_trait;
use steadyiam_terraform::{Diagnostic, Meaning, Object, Result};

use crate::PolicyText;
use crate::settle::{Failure, GaveUp, Settle, Wait};

/// What a service has for an object that exists.
#[derive(Clone, Default)]
pub struct StoredPolicy {
    /// `None` if it has no policy.
    pub text: Option<String>,
    /// The policy's revision, if the service can make a write conditional on it.
    pub revision: Option<String>,
    /// What the reply says of a resource's other attributes.
    pub attributes: Object,
}

#[derive(Clone, Copy)]
pub enum Write<'a> {
    Put(&'a str),
    /// Goes back to this default policy, or to none. It succeeds if the object is gone.
    Reset(Option<&'a str>),
}

impl<'a> Write<'a> {
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Put(text) => Some(text),
            Self::Reset(default) => default,
        }
    }
}

/// The calls for one object's one policy.
#[async_trait]
pub trait PolicyStore: Send + Sync {
    fn meaning(&self) -> PolicyText;

    /// What a policy's meaning depends on, such as AWS's partition.
    fn realm(&self) -> Option<&str>;

    fn settle(&self) -> &Settle;

    /// Whether a read can be from before a write that has succeeded.
    fn lags(&self) -> bool;

    /// What goes with a write besides the text. Two resources' edits share one write only if this is the same.
    fn options(&self) -> String {
        String::new()
    }

    /// `None` if the object is gone.
    async fn read(&self) -> Result<Option<StoredPolicy>>;

    /// The policy of a new object, for a kind that cannot be without one, such as a key.
    async fn default_policy(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// One attempt, which must be safe to repeat. Gives what the reply says of a resource's other attributes.
    async fn send(&self, write: Write<'_>, revision: Option<&str>) -> std::result::Result<Object, Failure>;

    /// How long to keep trying, if this refusal of a write may pass with time.
    fn retry_rule(&self, _write: Write<'_>, _failure: &Failure) -> Option<Wait> {
        None
    }

    fn explain(&self, write: Write<'_>, gave_up: GaveUp) -> Diagnostic;
}

impl dyn PolicyStore + '_ {
    pub(crate) fn is_same(&self, one: &str, other: &str) -> bool {
        one == other || self.meaning().respell(one, other, self.realm()) == other
    }

    /// A digest that is the same for all spellings of `text`.
    pub(crate) fn digest(&self, text: &str) -> String {
        self.meaning().digest(text, self.realm())
    }

    pub(crate) async fn text(&self) -> Result<Option<String>> {
        Ok(self.read().await?.and_then(|stored| stored.text))
    }
}
