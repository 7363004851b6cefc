//! What a state and an account hold afterwards.

use steadyiam_testkit::{Cloud, Stack};

use crate::support::{attached, inline};

pub(crate) const NOTHING: [&str; 0] = [];

pub(crate) fn addresses(stack: &Stack) -> Vec<String> {
    stack.instances().into_iter().map(|(address, _)| address).collect()
}

/// Every grant in the account, sorted, as `NAME has POLICY`, `NAME inlines POLICY` or `NAME is in GROUP`.
pub(crate) fn grants(cloud: &Cloud) -> Vec<String> {
    let mut all = Vec::new();
    for kind in ["User", "Group", "Role"] {
        for name in cloud.list(&format!("List{kind}s"), &[], &format!("{kind}Name")) {
            let policies = attached(cloud, kind, &name);
            all.extend(policies.iter().map(|arn| format!("{name} has {}", arn.rsplit('/').next().unwrap())));
            all.extend(inline(cloud, kind, &name).iter().map(|policy| format!("{name} inlines {policy}")));
            if kind == "User" {
                let groups = cloud.list("ListGroupsForUser", &[("UserName", &name)], "GroupName");
                all.extend(groups.iter().map(|group| format!("{name} is in {group}")));
            }
        }
    }
    all.sort();
    all
}
