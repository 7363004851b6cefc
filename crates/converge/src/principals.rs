//! The policies that name a user or role which the plan replaces. Pure.
//!
//! AWS stores a principal as its unique id, so a policy gives its successor nothing until it is written again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use steadyiam_catalog::{PolicyPurpose, Site, TypeSpec};
use steadyiam_policy::Arn;
use steadyiam_terraform::Object;

use crate::ledger::Party;
use crate::{PolicyText, digest};

/// A user or role, identified without its path, so that it matches a successor under another path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Principal {
    account: String,
    /// `user` or `role`.
    pub(crate) kind: &'static str,
    /// In lower case.
    pub(crate) name: String,
}

/// One policy of one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PolicyRef {
    pub(crate) party: Party,
    pub(crate) attribute: &'static str,
    /// The digest of its text in the state.
    text: String,
}

/// What a plan does with a policy that names a principal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PolicyPlan {
    Unchanged,
    Unknown,
    /// It is under `ignore_changes`, so that its text need not be the configuration's.
    Ignored,
}

#[derive(Clone)]
pub(crate) struct Mention {
    pub(crate) policy_ref: PolicyRef,
    pub(crate) site: Site,
    pub(crate) subject: String,
    pub(crate) policy_plan: PolicyPlan,
}

/// The policies that a plan has announced it will write again. A stored format, of digests.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rewrites {
    replaced: BTreeSet<String>,
    /// For each policy, the sites at which it is written again.
    due: BTreeMap<String, BTreeSet<String>>,
    /// As `due`, for the policies that are written again only if their text turns out unchanged.
    if_unchanged: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default)]
pub(crate) struct Principals {
    mentions: BTreeMap<Principal, Vec<Mention>>,
    /// The replaced principals, each with whether its successor has the same ARN.
    replaced: BTreeMap<Principal, bool>,
    /// The principals whose successors this apply has created.
    pub(crate) recreated: BTreeSet<Principal>,
}

impl Principal {
    /// From the ARN of a user, a role or a role's session.
    pub(crate) fn of(arn: &str) -> Option<Self> {
        let arn = Arn::parse(arn)?;
        let (kind, rest) = arn.resource.split_once('/')?;
        let (kind, name) = match (arn.service, kind) {
            ("iam", "user") => ("user", rest.rsplit('/').next()?),
            ("iam", "role") => ("role", rest.rsplit('/').next()?),
            ("sts", "assumed-role") => ("role", rest.split('/').next()?),
            _ => return None,
        };
        Some(Self { account: arn.account_id()?.to_owned(), kind, name: name.to_ascii_lowercase() })
    }

    fn key_digest(&self) -> String {
        digest(&json!([self.account, self.kind, self.name]).to_string())
    }
}

fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The `AWS` values of each `Principal` and `NotPrincipal`. AWS keeps an ARN in a resource or a condition as text, so
/// that needs no rewrite.
fn aws_principals(document: &str) -> Vec<String> {
    let policy: Json = serde_json::from_str(document).unwrap_or_default();
    let statements = items(&policy["Statement"]).iter();
    let named = statements.flat_map(|one| ["Principal", "NotPrincipal"].map(|key| items(&one[key]["AWS"]))).flatten();
    named.filter_map(Json::as_str).map(str::to_owned).collect()
}

fn named_in(document: &str) -> BTreeSet<Principal> {
    aws_principals(document).iter().filter_map(|arn| Principal::of(arn)).collect()
}

/// The principals that `document` gives by an id such as `AROA...`, as AWS does for one that has been deleted.
pub fn unique_ids(document: &str) -> BTreeSet<String> {
    aws_principals(document).into_iter().filter(|one| one.starts_with("AROA") || one.starts_with("AIDA")).collect()
}

impl PolicyRef {
    /// Each policy in `state` that names a user or role, with those that it names.
    pub(crate) fn all_in(spec: &TypeSpec, state: &Object) -> Vec<(Self, BTreeSet<Principal>)> {
        let mut all = Vec::new();
        // This saves parsing most policies. An escape can hide either word.
        let may_name_one = |text: &str| ["role", "user", r"\u"].iter().any(|word| text.contains(word));
        for policy in spec.policies_in(state).into_iter().filter(|one| one.purpose != PolicyPurpose::Identity) {
            let Some(text) = policy.value.as_str().filter(|text| may_name_one(text)) else {
                continue;
            };
            let parsed = PolicyText::on(policy.service).parse(text);
            let named = parsed.map(|parsed| named_in(&parsed.for_sending())).unwrap_or_default();
            let party = Party { type_name: spec.name.clone(), id: spec.id_of(state) };
            all.extend(
                (!named.is_empty()).then(|| (Self { party, attribute: policy.attribute, text: digest(text) }, named)),
            );
        }
        all
    }

    fn key_digest(&self) -> String {
        digest(&json!([self.party.type_name, self.party.id, self.attribute, self.text]).to_string())
    }
}

fn site_digest(site: &Site) -> String {
    digest(&json!(site).to_string())
}

impl Principals {
    /// Notes that a policy names `principal`. If that is known to be replaced, gives whether its successor has the same
    /// ARN.
    pub(crate) fn mentioned(&mut self, principal: &Principal, mention: Mention) -> Option<bool> {
        self.mentions.entry(principal.clone()).or_default().push(mention);
        self.replaced.get(principal).copied()
    }

    /// Notes that `principal` is replaced. Gives the policies planned so far that name it.
    pub(crate) fn replace(&mut self, principal: Principal, keeps_arn: bool) -> Vec<Mention> {
        self.replaced.insert(principal.clone(), keeps_arn);
        self.mentions.get(&principal).cloned().unwrap_or_default()
    }

    pub(crate) fn rewrites(&self) -> Rewrites {
        let mut rewrites = Rewrites::default();
        for (principal, _) in self.replaced.iter().filter(|(_, keeps_arn)| **keeps_arn) {
            rewrites.replaced.insert(principal.key_digest());
            for Mention { policy_ref, site, policy_plan, .. } in self.mentions.get(principal).into_iter().flatten() {
                let digests = match policy_plan {
                    PolicyPlan::Unchanged => &mut rewrites.due,
                    PolicyPlan::Unknown => &mut rewrites.if_unchanged,
                    PolicyPlan::Ignored => continue,
                };
                digests.entry(policy_ref.key_digest()).or_default().insert(site_digest(site));
            }
        }
        rewrites
    }
}

impl Rewrites {
    pub(crate) fn has_any(&self) -> bool {
        !self.due.is_empty() || !self.if_unchanged.is_empty()
    }

    pub(crate) fn replaces_any(&self) -> bool {
        !self.replaced.is_empty()
    }

    pub(crate) fn replaces(&self, principal: &Principal) -> bool {
        self.replaced.contains(&principal.key_digest())
    }

    /// The apply has found that a text which was not known is unchanged.
    pub(crate) fn confirm(&mut self, policy_ref: &PolicyRef, site: &Site) {
        if self.if_unchanged.get(&policy_ref.key_digest()).is_some_and(|sites| sites.contains(&site_digest(site))) {
            self.add(policy_ref, site);
        }
    }

    pub(crate) fn add(&mut self, policy_ref: &PolicyRef, site: &Site) {
        self.due.entry(policy_ref.key_digest()).or_default().insert(site_digest(site));
    }

    pub(crate) fn is_due(&self, policy_ref: &PolicyRef) -> bool {
        self.due.contains_key(&policy_ref.key_digest())
    }

    pub(crate) fn is_due_at(&self, policy_ref: &PolicyRef, site: &Site) -> bool {
        self.due.get(&policy_ref.key_digest()).is_some_and(|sites| sites.contains(&site_digest(site)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_principal_element_names_a_principal() {
        let names = |statement: Json| {
            Vec::from_iter(named_in(&json!({"Statement": statement}).to_string()).into_iter().map(|one| one.name))
        };
        let role = "arn:aws:iam::100000000001:role/team/App";
        let session = "arn:aws:sts::100000000001:assumed-role/ci/build";
        assert_eq!(names(json!({"Principal": {"AWS": [role, session, "100000000001"]}})), ["app", "ci"]);
        assert_eq!(names(json!([{"NotPrincipal": {"AWS": role}}])), ["app"]);
        let condition = json!({"ArnEquals": {"aws:PrincipalArn": role}});
        assert_eq!(names(json!({"Principal": "*", "Resource": role, "Condition": condition})), [""; 0]);
    }
}
