//! Faults in the calls that read or write a resource policy, such as a bucket's or a key's.

use std::time::Instant;

use super::Proxy;
use super::call::{Call, Reply};
use super::lag::Progress;
use super::policies::{Access, Owner};

/// What a read gave just before a write.
pub(super) struct Earlier {
    until: Instant,
    reply: Reply,
}

impl Proxy {
    /// The reply to a call about a resource policy. `None` drops the connection.
    pub(super) async fn policy_call(&self, call: &Call, owner: &Owner, access: &Access) -> Option<Reply> {
        let ((refusal, lost), progress) = {
            let mut state = self.state();
            (state.fate(&call.action), state.replica_progress(call))
        };
        if let Some(refusal) = refusal {
            return Some(refusal);
        }
        let reply = match access {
            Access::Read => {
                let stale = progress.and_then(|progress| self.stale_reply(owner, progress));
                if let Some(reply) = stale { reply } else { self.unfaulted(call).await }
            }
            Access::Write(text) => {
                let is_new = match progress {
                    Some(progress) => self.names_unknown_principal(call, text, progress).await,
                    None => false,
                };
                if is_new || text.contains("\"AROA") {
                    return Some(owner.invalid_principal());
                }
                let overwriting = self.state().faults.overwrite_once.take();
                let reply = self.write_policy(call, owner).await;
                if let Some(text) = overwriting {
                    self.write_policy(&owner.call(&Access::Write(text), &account_of(call), &call.region), owner).await;
                }
                reply
            }
        };
        (!lost).then(|| self.respelled_reply(call, reply))
    }

    /// The reply that a lagging read gets, or `None` if reads show the last write.
    fn stale_reply(&self, owner: &Owner, progress: Progress) -> Option<Reply> {
        let mut state = self.state();
        let earlier = state.earlier_policies.get_mut(owner)?;
        let outdated = progress.count(earlier.iter().map(|one| one.until));
        if let Progress::Oldest(_) = progress {
            earlier.drain(..outdated);
            return earlier.first().map(|one| one.reply.clone());
        }
        earlier.get(outdated).map(|one| one.reply.clone())
    }

    /// Writes a policy, and keeps the reply from before it for stale reads. Writes go one at a time, so that each has
    /// one version before it.
    pub(super) async fn write_policy(&self, call: &Call, owner: &Owner) -> Reply {
        let _turn = self.replicas.lock().await;
        let before = self.unfaulted(&owner.call(&Access::Read, &account_of(call), &call.region)).await;
        let reply = self.unfaulted(call).await;
        if reply.is_ok() {
            let earlier = Earlier { until: Instant::now(), reply: before };
            self.state().earlier_policies.entry(owner.clone()).or_default().push(earlier);
        }
        reply
    }
}

fn account_of(call: &Call) -> String {
    call.account.clone().unwrap_or_default()
}
