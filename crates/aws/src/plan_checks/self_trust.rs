//! A role whose trust policy names the role itself. IAM takes only principals that exist, so it refuses the create.

use steadyiam_catalog::{ObjectKind, TypeSpec};
use steadyiam_plugin::Change;
use steadyiam_policy::{Arn, Policy};
use steadyiam_terraform::{Cause, Diagnostic};

use crate::Client;
use crate::fields::{ASSUME_ROLE_POLICY, NAME, PATH};

const REMEDY: &str = "Trust the account instead, with a condition that aws:PrincipalArn is the role's ARN.";

pub(super) fn check(client: &Client, spec: &TypeSpec, change: Change<'_>) -> Option<Diagnostic> {
    let planned = change.planned.filter(|_| spec.object.is_some_and(|object| object.kind == ObjectKind::Role))?;
    let policy = Policy::parse(&change.config.given(ASSUME_ROLE_POLICY)?).ok()?;
    // An account has one role of a name, whatever its path.
    let trusts = |name: &str| {
        policy.principals("AWS").into_iter().filter_map(Arn::parse).any(|arn| {
            let role = arn.resource.strip_prefix("role/").and_then(|rest| rest.rsplit('/').next());
            role.is_some_and(|role| role.eq_ignore_ascii_case(name))
                && client.account().is_none_or(|account| account == arn.account)
        })
    };
    let name = planned.given(NAME)?;
    let summary = format!("{} trusts itself", change.subject);
    let old_name = change.prior.map(|prior| prior.get(NAME));
    // Core plans any other replacement a second time, as a create.
    let is_created = change.prior.is_none_or(|prior| planned.given(PATH).is_some_and(|path| path != prior.get(PATH)));
    let finding = if is_created && trusts(&name) {
        let facts = "IAM refuses to create a role whose trust policy names it, since it does not exist yet. A replacement would delete the old role first, and then fail.";
        match client.account() {
            Some(_) => Diagnostic::error(summary, format!("{facts} {REMEDY}")).because(Cause::Predicted),
            None => Diagnostic::warning(summary, format!("That is so if the ARN is in this account. {facts} {REMEDY}")),
        }
    } else if old_name.is_some_and(|old| !old.eq_ignore_ascii_case(&name) && trusts(&old)) {
        let facts =
            "Its trust policy names the role that it replaces. IAM refuses the create if that is deleted first.";
        Diagnostic::warning(summary, format!("{facts} {REMEDY}"))
    } else {
        return None;
    };
    Some(finding.at(ASSUME_ROLE_POLICY.name))
}
