//! Two accounts on moto. They are reused, since a new one loads all of AWS's managed policies.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use super::{Contents, Service};
use crate::model::grant::{Document, Fact, Policy};
use crate::model::hcl::ACCOUNTS;
use crate::proxy::{Hold, Moment, texts};
use crate::{Cloud, Faults};

const ADDING_GRANTS: [&str; 8] = [
    "AttachUserPolicy",
    "AttachGroupPolicy",
    "AttachRolePolicy",
    "PutUserPolicy",
    "PutGroupPolicy",
    "PutRolePolicy",
    "AddUserToGroup",
    "AddRoleToInstanceProfile",
];

/// The provider reaches both accounts through the first proxy, since AWS has one endpoint for all accounts.
pub(super) struct Accounts([Cloud; 2]);

impl Accounts {
    pub(super) fn start() -> Self {
        Self(ACCOUNTS.map(|_| Cloud::start(Faults::default())))
    }

    fn arn(&self, account: usize, policy: &str) -> String {
        let owner = if Policy::is_custom(policy) { &self.0[account].account } else { "aws" };
        format!("arn:aws:iam::{owner}:policy/{policy}")
    }

    /// Calls an action such as `Attach*Policy`. An entity's name starts with its kind, which stands in for the star.
    fn call(&self, account: usize, action: &str, entity: &str, params: &[(&str, &str)]) {
        let kinds = ["User", "Group", "Role"];
        let kind =
            kinds.into_iter().find(|kind| entity.starts_with(&kind.to_lowercase())).expect("a name of the model");
        self.0[account]
            .iam(&action.replace('*', kind), &[&[(format!("{kind}Name").as_str(), entity)], params].concat());
    }
}

/// The items of the lists named `tag`.
fn members(xml: &str, tag: &str) -> Vec<String> {
    texts(&texts(xml, tag).concat(), "member")
}

impl Service for Accounts {
    fn environment(&self) -> Vec<(String, String)> {
        self.0[0].environment()
    }

    fn provider_blocks(&self) -> String {
        let block = |(alias, cloud): (&&str, &Cloud)| {
            let key = Cloud::key_for(&cloud.account);
            format!("provider \"aws\" {{\n  alias = {alias:?}\n  access_key = {key:?}\n  secret_key = \"secret\"\n}}\n")
        };
        ACCOUNTS.iter().zip(&self.0).map(block).collect()
    }

    fn contents(&self, account: usize, names: &BTreeSet<String>) -> Contents {
        let cloud = &self.0[account];
        let filter = [("Filter.member.1", "User"), ("Filter.member.2", "Group"), ("Filter.member.3", "Role")];
        let details = cloud.iam("GetAccountAuthorizationDetails", &filter);
        let mut contents = Contents::new();
        for kind in ["User", "Group", "Role"] {
            for entity in members(&details, &format!("{kind}DetailList")) {
                let name = texts(&entity, &format!("{kind}Name")).swap_remove(0);
                for policy in texts(&texts(&entity, "AttachedManagedPolicies").concat(), "PolicyName") {
                    contents.insert(Fact::Attached { to: name.clone(), policy }, None);
                }
                for inline in members(&entity, &format!("{kind}PolicyList")) {
                    let text = texts(&inline, "PolicyDocument").concat();
                    let fact = Fact::Inline { on: name.clone(), name: texts(&inline, "PolicyName").concat() };
                    contents.insert(fact, Document::of(&percent_decode_str(&text).decode_utf8_lossy()));
                }
                for group in members(&entity, "GroupList") {
                    contents.insert(Fact::Member { user: name.clone(), group }, None);
                }
                // A role comes with its instance profiles, whose paths are `/`.
                if let Some(path) = texts(&entity, "Path").into_iter().find(|path| path != "/") {
                    contents.insert(Fact::Path { of: name.clone(), path }, None);
                }
                contents.insert(Fact::Exists(name), None);
            }
        }
        for entry in members(&cloud.iam("ListInstanceProfiles", &[]), "InstanceProfiles") {
            let profile = texts(&entry, "InstanceProfileName").concat();
            for role in texts(&entry, "RoleName") {
                contents.insert(Fact::InProfile { role, profile: profile.clone() }, None);
            }
            contents.insert(Fact::Exists(profile), None);
        }
        for custom in names.iter().filter(|name| Policy::is_custom(name)) {
            if cloud.try_iam("GetPolicy", &[("PolicyArn", &self.arn(account, custom))]).is_ok() {
                contents.insert(Fact::Exists(custom.clone()), None);
            }
        }
        contents
    }

    fn grant_by_hand(&self, account: usize, fact: &Fact) {
        match fact {
            Fact::Attached { to, policy } => {
                self.call(account, "Attach*Policy", to, &[("PolicyArn", &self.arn(account, policy))]);
            }
            Fact::Inline { on, name } => {
                let document = Document::ByHand.identity_policy();
                self.call(account, "Put*Policy", on, &[("PolicyName", name), ("PolicyDocument", &document)]);
            }
            Fact::Member { user, group } => self.call(account, "Add*ToGroup", user, &[("GroupName", group)]),
            _ => unreachable!("{fact:?} is not made by hand"),
        }
    }

    fn clear(&self, account: usize, contents: &Contents) {
        // In reverse order, grants come before the entities.
        for fact in contents.keys().rev() {
            match fact {
                Fact::Attached { to, policy } => {
                    self.call(account, "Detach*Policy", to, &[("PolicyArn", &self.arn(account, policy))]);
                }
                Fact::Inline { on, name } => self.call(account, "Delete*Policy", on, &[("PolicyName", name)]),
                Fact::Member { user, group } => self.call(account, "Remove*FromGroup", user, &[("GroupName", group)]),
                Fact::InProfile { role, profile } => {
                    self.call(account, "Remove*FromInstanceProfile", role, &[("InstanceProfileName", profile)]);
                }
                Fact::Path { .. } => {}
                Fact::Exists(name) if name.starts_with("profile") => {
                    self.0[account].iam("DeleteInstanceProfile", &[("InstanceProfileName", name)]);
                }
                Fact::Exists(name) if Policy::is_custom(name) => {
                    self.0[account].iam("DeletePolicy", &[("PolicyArn", &self.arn(account, name))]);
                }
                Fact::Exists(name) => self.call(account, "Delete*", name, &[]),
                Fact::BucketPolicy { .. } => unreachable!("the model has no buckets on AWS"),
            }
        }
        self.0[account].take_calls();
    }

    fn deny_new_grants(&self, denied: bool) {
        self.0[0].set_faults(Faults {
            denied: if denied { ADDING_GRANTS.to_vec() } else { Vec::new() },
            ..Faults::default()
        });
    }

    fn hold_writes_after(&self, passes: usize, moment: Moment) -> Vec<Hold> {
        vec![self.0[0].hold_writes_after(passes, moment)]
    }
}
