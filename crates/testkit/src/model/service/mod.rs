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

    /// One block for each account.
    fn provider_blocks(&self) -> String;

    /// `names` has those of all users and custom policies that may exist. MinIO lists users only in an encrypted reply.
    fn contents(&self, account: usize, names: &BTreeSet<String>) -> Contents;

    fn grant_by_hand(&self, account: usize, fact: &Fact);

    /// Deletes `contents`, so that the next case can use the account.
    fn clear(&self, account: usize, contents: &Contents);

    fn deny_new_grants(&self, denied: bool);

    /// Leaves the writes unanswered that come after about `passes` others, for as long as the result lives.
    fn hold_writes_after(&self, passes: usize, moment: Moment) -> Vec<Hold>;
}

pub(super) fn start(platform: Platform) -> Box<dyn Service> {
    match platform {
        Platform::Aws => Box::new(aws::Accounts::start()),
        Platform::Minio => Box::new(minio::Servers::start()),
    }
}
