//! The two accounts or servers of a worker, read and changed behind the provider's back.

mod aws;
mod minio;

use std::collections::{BTreeMap, BTreeSet};

use super::grant::{Document, Fact, Platform};
use crate::proxy::{Hold, Moment};

/// All that an account has. A policy comes with its document, if that is one of the model's.
pub(super) type Contents = BTreeMap<Fact, Option<Document>>;

pub(super) trait Service {
    fn environment(&self) -> Vec<(String, String)>;

    /// One `provider` block for each account.
    fn provider_blocks(&self) -> String;

    /// Reads an account. `names` must include every user and custom policy that may exist, since MinIO lists users only
    /// in an encrypted reply.
    fn contents(&self, account: usize, names: &BTreeSet<String>) -> Contents;

    fn grant_by_hand(&self, account: usize, fact: &Fact);

    /// Deletes `contents`, so that the next case can use the account.
    fn clear(&self, account: usize, contents: &Contents);

    fn deny_new_grants(&self, denied: bool);

    /// Lets about `passes` writes through, and leaves later ones unanswered until the holds are dropped.
    fn hold_writes_after(&self, passes: usize, moment: Moment) -> Vec<Hold>;
}

pub(super) fn start(platform: Platform) -> Box<dyn Service> {
    match platform {
        Platform::Aws => Box::new(aws::Accounts::start()),
        Platform::Minio => Box::new(minio::Servers::start()),
    }
}
