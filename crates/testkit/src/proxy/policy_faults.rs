//! The faults of the calls for a bucket's policy, a key's and the like.

use std::time::Instant;

use super::Proxy;
use super::call::{Call, Reply};
use super::policies::{Access, Owner};

/// What a read gave just before a write.
pub(super) struct Earlier {
    owner: Owner,
    until: Instant,
    reply: Reply,
}

impl Proxy {
    /// `None` drops the connection.
    pub(super) async fn policy_call(&self, call: &Call, owner: &Owner, access: &Access) -> Option<Reply> {
        let ((refusal, lost), lag) = {
            let mut state = self.state();
            (state.fate(&call.action), state.faults.lag.filter(|lag| state.chance(lag.rate)))
        };
        if let Some(refusal) = refusal {
            return Some(refusal);
        }
        let reply = match access {
            Access::Read => {
                let is_unseen =
                    |one: &&Earlier| one.owner == *owner && lag.is_some_and(|lag| one.until.elapsed() < lag.time);
                let stale = self.state().earlier_policies.iter().find(is_unseen).map(|one| one.reply.clone());
                if let Some(reply) = stale { reply } else { self.unfaulted(call).await }
            }
            Access::Write(text) => {
                let is_new = match lag {
                    Some(lag) => self.names_unknown_principal(call, text, lag.time).await,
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

    /// Writes go one at a time, so that each has one version before it.
    pub(super) async fn write_policy(&self, call: &Call, owner: &Owner) -> Reply {
        let _turn = self.replicas.lock().await;
        let before = self.unfaulted(&owner.call(&Access::Read, &account_of(call), &call.region)).await;
        let reply = self.unfaulted(call).await;
        if reply.is_ok() {
            self.state().earlier_policies.push(Earlier { owner: owner.clone(), until: Instant::now(), reply: before });
        }
        reply
    }
}

fn account_of(call: &Call) -> String {
    call.account.clone().unwrap_or_default()
}
