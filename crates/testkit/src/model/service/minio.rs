//! Two real MinIO servers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Contents, Service};
use crate::Minio;
use crate::model::grant::{Document, Fact, Policy};
use crate::model::hcl::ACCOUNTS;
use crate::proxy::{Hold, Moment, Relay, texts};

pub(super) struct Servers {
    servers: [Minio; 2],
    /// The provider reaches the servers through these.
    relays: [Relay; 2],
}

impl Servers {
    pub(super) fn start() -> Self {
        let servers = ACCOUNTS.map(|_| Minio::start());
        Self { relays: servers.each_ref().map(Minio::relay), servers }
    }
}

/// The reply to a GET of `target`, or `None` for a 404.
fn find(server: &Minio, target: &str) -> Option<String> {
    (server.status(Some(Minio::ROOT), "GET", target) != 404).then(|| server.by_hand("GET", target, ""))
}

/// What the server says of a user or group. An entity's name starts with its kind.
fn describe(server: &Minio, name: &str) -> Option<Value> {
    let call = if name.starts_with("group") { "group?group" } else { "user-info?accessKey" };
    find(server, &format!("/minio/admin/v3/{call}={name}")).map(|reply| serde_json::from_str(&reply).expect("JSON"))
}

fn policies(description: &Value) -> Vec<String> {
    let list = description["policyName"].as_str().or(description["policy"].as_str()).unwrap_or_default();
    list.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn strings(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned)
}

fn change_members(server: &Minio, group: &str, members: &[&str], remove: bool) {
    server.admin(
        "PUT",
        "update-group-members",
        &json!({"group": group, "members": members, "isRemove": remove}).to_string(),
    );
}

impl Service for Servers {
    fn environment(&self) -> Vec<(String, String)> {
        self.servers[0].environment()
    }

    fn provider_blocks(&self) -> String {
        let block = |(alias, relay): (&&str, &Relay)| {
            format!("provider \"minio\" {{\n  alias = {alias:?}\n  minio_server = {:?}\n}}\n", relay.address)
        };
        ACCOUNTS.iter().zip(&self.relays).map(block).collect()
    }

    fn contents(&self, account: usize, names: &BTreeSet<String>) -> Contents {
        let (server, mut contents) = (&self.servers[account], Contents::new());
        let groups: Value = serde_json::from_str(&server.admin("GET", "groups", "")).expect("JSON");
        for name in names.iter().filter(|name| name.starts_with("user")).cloned().chain(strings(&groups)) {
            let Some(description) = describe(server, &name) else { continue };
            for policy in policies(&description) {
                contents.insert(Fact::Attached { to: name.clone(), policy }, None);
            }
            for user in strings(&description["members"]) {
                contents.insert(Fact::Member { user, group: name.clone() }, None);
            }
            contents.insert(Fact::Exists(name), None);
        }
        for bucket in texts(&server.by_hand("GET", "/", ""), "Name") {
            if let Some(policy) = find(server, &format!("/{bucket}?policy=")) {
                contents.insert(Fact::BucketPolicy { on: bucket.clone() }, Document::of(&policy));
            }
            contents.insert(Fact::Exists(bucket), None);
        }
        for custom in names.iter().filter(|name| Policy::is_custom(name)) {
            if let Some(policy) = find(server, &format!("/minio/admin/v3/info-canned-policy?name={custom}")) {
                contents.insert(Fact::Exists(custom.clone()), Document::of(&policy));
            }
        }
        contents
    }

    fn grant_by_hand(&self, account: usize, fact: &Fact) {
        let server = &self.servers[account];
        match fact {
            Fact::Attached { to, policy } => {
                let mut all = describe(server, to).as_ref().map(policies).unwrap_or_default();
                all.push(policy.clone());
                let (all, is_group) = (all.join("%2C"), to.starts_with("group"));
                server.admin(
                    "PUT",
                    &format!("set-user-or-group-policy?policyName={all}&userOrGroup={to}&isGroup={is_group}"),
                    "",
                );
            }
            Fact::Member { user, group } => change_members(server, group, &[user], false),
            _ => unreachable!("{fact:?} is not made by hand"),
        }
    }

    fn clear(&self, account: usize, contents: &Contents) {
        let server = &self.servers[account];
        // In reverse order of their names: users, groups, the policy, buckets. Each takes its grants along.
        for fact in contents.keys().rev() {
            let Fact::Exists(name) = fact else { continue };
            match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == 'x') {
                "user" => drop(server.admin("DELETE", &format!("remove-user?accessKey={name}"), "")),
                "group" => change_members(server, name, &[], true),
                "bucket" => drop(server.by_hand("DELETE", &format!("/{name}"), "")),
                _ => drop(server.admin("DELETE", &format!("remove-canned-policy?name={name}"), "")),
            }
        }
    }

    fn deny_new_grants(&self, denied: bool) {
        assert!(!denied, "no script for MinIO has a denied apply");
    }

    /// Each of the two servers lets half of `passes` through.
    fn hold_writes_after(&self, passes: usize, moment: Moment) -> Vec<Hold> {
        self.relays.iter().map(|relay| relay.hold_writes_after(passes / 2, moment)).collect()
    }
}
