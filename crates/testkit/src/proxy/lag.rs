//! IAM as a replica that is some seconds behind would answer.
//!
//! The replica is a second moto account, to which each write is replayed once it is old enough. A stale read is
//! therefore a whole and consistent earlier state, for every call there is.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::call::{Call, Reply};
use super::{Cloud, Proxy, State, xml};

#[derive(Clone, Copy, Debug)]
pub struct Lag {
    pub time: Duration,
    /// The chance that the replica, and not the primary, answers a call.
    pub rate: f64,
}

/// Which of its pending writes a replica catches up on before it answers a call.
#[derive(Clone, Copy)]
pub(super) enum Progress {
    OlderThan(Duration),
    Oldest(usize),
}

impl Progress {
    /// How many writes are due. `times` says when each was made, the oldest first.
    pub(super) fn count(self, times: impl Iterator<Item = Instant>) -> usize {
        match self {
            Self::OlderThan(lag) => times.take_while(|at| at.elapsed() >= lag).count(),
            Self::Oldest(count) => times.take(count).count(),
        }
    }
}

impl State {
    /// How far the replica catches up before this call, or `None` if the call goes to the primary.
    pub(super) fn replica_progress(&mut self, call: &Call) -> Option<Progress> {
        let Some(writes) = self.faults.writes_per_repeat else {
            return self.faults.lag.filter(|lag| self.chance(lag.rate)).map(|lag| Progress::OlderThan(lag.time));
        };
        let key = format!("{} {:?}", call.action, call.params);
        let is_repeat = self.unrepeated.contains(&key);
        if is_repeat {
            self.unrepeated.clear();
        }
        self.unrepeated.insert(key);
        Some(Progress::Oldest(if is_repeat { writes } else { 0 }))
    }
}

/// The fields that moto generates, and which therefore differ in the replica.
const CHOSEN: [&str; 6] = ["RoleId", "UserId", "GroupId", "PolicyId", "InstanceProfileId", "CreateDate"];
const NAMING: [&str; 6] =
    ["RoleName", "UserName", "GroupName", "InstanceProfileName", "PolicyArn", "PermissionsBoundary"];

#[derive(Default)]
pub(super) struct Replica {
    account: String,
    /// The writes that the replica has not seen, each with the primary's reply.
    pending: VecDeque<(Instant, Call, String)>,
    /// Each value that moto generated in the replica, with the primary's value.
    aliases: Vec<(String, String)>,
}

impl Replica {
    fn due(&self, progress: Progress) -> usize {
        progress.count(self.pending.iter().map(|(at, ..)| *at))
    }

    fn translated(&self, call: &Call) -> Call {
        let (real, mut call) = (call.account.clone().unwrap_or_default(), call.clone());
        call.params.values_mut().for_each(|value| *value = value.replace(&real, &self.account));
        call.account = Some(self.account.clone());
        call
    }

    /// The names and ARNs of what the pending writes create.
    fn unknown(&self) -> Vec<String> {
        let creates = self
            .pending
            .iter()
            .filter(|(_, call, _)| call.action.starts_with("Create") && call.action != "CreatePolicyVersion");
        let own = |(_, call, reply): &(_, Call, String)| {
            [
                call.param(&format!("{}Name", &call.action["Create".len()..])).to_owned(),
                xml::texts(reply, "Arn").concat(),
            ]
        };
        creates.flat_map(own).filter(|name| !name.is_empty()).collect()
    }

    /// The error for a write that names something the replica has not heard of, or deletes something it still sees in
    /// use.
    fn refusal(&self, call: &Call) -> Option<Reply> {
        let (unknown, action) = (self.unknown(), call.action.as_str());
        let trust = format!(
            "{}{}",
            call.param("AssumeRolePolicyDocument"),
            if action == "UpdateAssumeRolePolicy" { call.param("PolicyDocument") } else { "" }
        );
        if unknown.iter().any(|arn| arn.starts_with("arn:") && trust.contains(&format!("\"{arn}\""))) {
            return Some(Reply::error(400, "MalformedPolicyDocument", "Invalid principal in policy"));
        }
        let named = NAMING
            .iter()
            .filter(|name| format!("Create{name}") != format!("{action}Name"))
            .map(|name| call.param(name));
        if let Some(name) = named.clone().find(|name| unknown.iter().any(|new| new == name)) {
            return Some(Reply::error(404, "NoSuchEntity", &format!("The entity with name {name} cannot be found.")));
        }
        let frees = |earlier: &Call| {
            ["Detach", "Remove", "Delete"]
                .iter()
                .any(|start| earlier.action.starts_with(start) && earlier.action != action)
                && named.clone().any(|name| !name.is_empty() && NAMING.iter().any(|key| earlier.param(key) == name))
        };
        let deletes_entity =
            ["DeleteRole", "DeleteUser", "DeleteGroup", "DeletePolicy", "DeleteInstanceProfile"].contains(&action);
        (deletes_entity && self.pending.iter().any(|(_, earlier, _)| frees(earlier)))
            .then(|| Reply::error(409, "DeleteConflict", "Cannot delete entity, must remove what it holds first."))
    }
}

impl Proxy {
    /// Carries out a call, and queues a write for the replica. Writes go one at a time, so that the primary and the
    /// replica see one order.
    pub(super) async fn primary(&self, call: &Call) -> Reply {
        if call.is_read() {
            return self.truth(call).await;
        }
        let mut replicas = self.replicas.lock().await;
        let reply = self.truth(call).await;
        if reply.is_ok() {
            let new = || Replica { account: Cloud::new_account(), ..Replica::default() };
            let replica = replicas.entry(call.account.clone()).or_insert_with(new);
            replica.pending.push_back((Instant::now(), call.clone(), reply.body.clone()));
        }
        reply
    }

    async fn replay(&self, replica: &mut Replica, progress: Progress) {
        let due = replica.due(progress);
        for (_, write, real) in Vec::from_iter(replica.pending.drain(..due)) {
            let reply = self.truth(&replica.translated(&write)).await.body;
            replica
                .aliases
                .extend(CHOSEN.iter().flat_map(|tag| xml::texts(&reply, tag).into_iter().zip(xml::texts(&real, tag))));
        }
    }

    /// Whether a policy for another service names a user or role that the replica has not heard of.
    pub(super) async fn names_unknown_principal(&self, call: &Call, policy: &str, progress: Progress) -> bool {
        let mut replicas = self.replicas.lock().await;
        let Some(replica) = replicas.get_mut(&call.account) else { return false };
        self.replay(replica, progress).await;
        replica.unknown().iter().any(|arn| arn.starts_with("arn:") && policy.contains(&format!("\"{arn}\"")))
    }

    pub(super) async fn catch_up(&self) {
        self.state().earlier_policies.clear();
        for replica in self.replicas.lock().await.values_mut() {
            self.replay(replica, Progress::Oldest(usize::MAX)).await;
        }
    }

    /// What the replica would say, or `None` where that is what the primary says.
    pub(super) async fn behind(&self, call: &Call, progress: Progress) -> Option<Reply> {
        let mut replicas = self.replicas.lock().await;
        let replica = replicas.get_mut(&call.account)?;
        // If every pending write is old enough, the primary answers. That saves a replay, which costs as much as the
        // writes did.
        if matches!(progress, Progress::OlderThan(_)) && replica.due(progress) == replica.pending.len() {
            return None;
        }
        self.replay(replica, progress).await;
        if !call.is_read() {
            return replica.refusal(call);
        }
        let mut reply = self.truth(&replica.translated(call)).await;
        reply.body = reply.body.replace(&replica.account, call.account.as_deref().unwrap_or_default());
        for (chosen, real) in &replica.aliases {
            reply.body = if reply.body.contains(chosen) { reply.body.replace(chosen, real) } else { reply.body };
        }
        Some(reply)
    }
}
