//! Warnings for statements that are valid, but grant very much. A plan does not show them, since they would come up on
//! every run; the review reports such access instead.

use super::{Checker, Finding};
use crate::access::{Callers, gained_by};
use crate::json::Node;
use crate::{Policy, Service};

const ASSUMING: &str = "sts:assumerole";

/// Warns of a statement that allows everything, or lets anyone assume a role. This serves `steadyiam check`, and is not
/// part of the stable interface.
pub fn check_breadth(policy: &Policy, service: Service) -> Vec<Finding> {
    let mut checker = Checker::new(policy, service, true);
    let is_open = |policy: &Policy| {
        let answer = gained_by(&Policy::empty(), policy, service, Callers::Public);
        answer
            .witness()
            .is_some_and(|request| service == Service::Trust || request.action.to_lowercase().starts_with(ASSUMING))
    };
    let has_open_trust = policy.names_a_principal() && is_open(policy);
    for (index, statement) in policy.statements().iter().enumerate() {
        let star =
            |key: &str| statement.get(key)?.items().iter().find(|item| matches!(item.string(), Some("*" | "*:*")));
        let alone = || Policy::parse(&format!("{{\"Statement\":[{}]}}", statement.compact()));
        checker.enter(index, statement);
        if has_open_trust && alone().is_ok_and(|alone| is_open(&alone)) {
            let at = statement.get("Principal").unwrap_or(statement).at;
            checker.warn(
                at,
                "anyone may assume this role",
                "Name who may, or add a condition that only they can meet.",
            );
        } else if let (Some(action), Some(_), None) = (star("Action"), star("Resource"), statement.get("Principal"))
            && statement.get("Effect").and_then(Node::string) == Some("Allow")
        {
            checker.warn(
                action.at,
                "it allows every action on every resource",
                "Unless this is for administrators, name the actions.",
            );
        }
    }
    checker.findings
}
