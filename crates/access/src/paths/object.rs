//! What a step's request is about, and the condition keys that it has.

use std::collections::BTreeMap;

use steadyiam_catalog::is_stand_in_account;
use steadyiam_policy::Arn;
use steadyiam_policy::access::layered::Given;

use crate::document::UNKNOWN_MARK;
use crate::estate::{ATTACHED_POLICY, Principal};
use crate::rules::given_for;

pub(super) const BOUNDARY: &str = "iam:permissionsboundary";
pub(super) const PASSED_TO: &str = "iam:passedtoservice";
const STEP_KEYS: [&str; 3] = [ATTACHED_POLICY, BOUNDARY, PASSED_TO];
/// Prefixes of the condition keys that a caller's direct request lacks, unless the step sets them. The caller can
/// choose or meet any other key.
const ABSENT: [&str; 10] = [
    "aws:calledvia",
    "aws:principaltag/",
    "aws:sourceaccount",
    "aws:sourcearn",
    "aws:sourceorg",
    "aws:sourceowner",
    "iam:awsservicename",
    ATTACHED_POLICY,
    BOUNDARY,
    PASSED_TO,
];

/// The resource of a step's request, with the condition keys that the step sets.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Object {
    /// An ARN, or a pattern.
    pub(super) arn: String,
    /// For a new resource, the placeholder that policies which refer to it have in place of its ARN.
    pub(super) symbol: Option<String>,
    pub(super) except: Vec<String>,
    pub(super) context: BTreeMap<String, String>,
    /// `None` if the tags are not known, and so can be any.
    pub(super) tags: Option<BTreeMap<String, String>>,
    /// The keys that a step sets, such as `iam:PassedToService`, can have any value.
    pub(super) is_open: bool,
}

fn is_absent(key: &str) -> bool {
    ABSENT.iter().any(|start| key.starts_with(start))
}

impl Object {
    /// The object with this ARN. A region or account that is not known becomes `*`.
    pub(super) fn at(arn: &str) -> Self {
        let open = |Arn { partition, service, region, account, resource }: Arn<'_>| {
            let region = if region.contains('<') || (region.is_empty() && service != "iam") { "*" } else { region };
            let account = if is_stand_in_account(account) { "*" } else { account };
            format!("arn:{partition}:{service}:{region}:{account}:{resource}")
        };
        Self { arn: Arn::parse(arn).map_or(arn.to_owned(), open), ..Self::default() }
    }

    pub(super) fn of(principal: &Principal) -> Self {
        Self { tags: Some(principal.tags.clone()), ..Self::at(&principal.arn) }
    }

    pub(super) fn with(mut self, key: &str, value: Option<&str>) -> Self {
        self.context.remove(key);
        self.context.extend(value.map(|value| (key.to_owned(), value.to_owned())));
        self
    }

    /// The fixed parts of the actor's request for `action` on this object.
    pub(super) fn given(&self, actor: &Principal, action: &str) -> Given {
        let mut given = given_for(actor);
        let mut set = |key: String, value: &str| drop(given.context.insert(key, vec![value.to_owned()]));
        set("aws:viaawsservice".to_owned(), "false");
        let region = Arn::parse(&self.arn).map(|arn| arn.region).filter(|region| !["", "*"].contains(region));
        region.into_iter().for_each(|region| set("aws:requestedregion".to_owned(), region));
        let account = Arn::parse(&self.arn).and_then(Arn::account_id);
        account.into_iter().for_each(|account| set("aws:resourceaccount".to_owned(), account));
        // Only the Attach and Detach actions have `iam:PolicyARN`.
        for (key, value) in self.context.iter().filter(|(key, _)| *key != ATTACHED_POLICY || action.contains("tach")) {
            set(key.clone(), value);
        }
        let is_known = |tags: &&BTreeMap<String, String>| !tags.values().any(|value| value.contains(UNKNOWN_MARK));
        let tags = self.tags.as_ref().filter(is_known);
        for (key, value) in tags.into_iter().flatten() {
            for service in ["aws", action.split(':').next().unwrap_or_default(), "ec2", "iam"] {
                set(format!("{service}:resourcetag/{key}"), value);
            }
        }
        let is_absent: fn(&str) -> bool = match (self.is_open, is_known(&&actor.tags), tags) {
            (true, false, _) => {
                |key| is_absent(key) && !STEP_KEYS.contains(&key) && !key.starts_with("aws:principaltag/")
            }
            (true, ..) => |key| is_absent(key) && !STEP_KEYS.contains(&key),
            (_, false, _) => |key| is_absent(key) && !key.starts_with("aws:principaltag/"),
            (.., Some(_)) => |key| is_absent(key) || key.contains(":resourcetag/"),
            _ => is_absent,
        };
        let resource = Some(self.arn.clone()).filter(|arn| !arn.contains(['*', '?']) && self.except.is_empty());
        Given { action: Some(action.to_owned()), resource, is_absent: Some(is_absent), ..given }
    }
}
