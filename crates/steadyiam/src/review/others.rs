//! Changes that bear on access, but have no policy to compare. They are named, so that none passes in silence.

use steadyiam_plugin::Value;

use super::plan::{Plan, ResourceChange};
use super::predict::Predictor;
use crate::commands::review::FailOn;

/// Creating one of these grants something.
const GRANTING: [&str; 12] = [
    "aws_cloudwatch_event_permission",
    "aws_eks_access_policy_association",
    "aws_identitystore_group_membership",
    "aws_kms_grant",
    "aws_lakeformation_permissions",
    "aws_lambda_layer_version_permission",
    "aws_lambda_permission",
    "aws_ram_principal_association",
    "aws_s3control_access_grant",
    "aws_ssoadmin_account_assignment",
    "aws_ssoadmin_customer_managed_policy_attachment",
    "aws_ssoadmin_managed_policy_attachment",
];
/// These can grant or restrict.
const SHAPING: [&str; 5] = [
    "aws_organizations_policy_attachment",
    "aws_s3_account_public_access_block",
    "aws_s3_bucket_acl",
    "aws_s3_bucket_public_access_block",
    "aws_ssoadmin_permissions_boundary_attachment",
];

pub(super) struct Other {
    pub(super) address: String,
    pub(super) what: &'static str,
    /// `None` for a remark, which fails nothing.
    pub(super) gravity: Option<FailOn>,
}

fn judge(resource: &ResourceChange, predictor: &Predictor<'_>) -> Option<(&'static str, Option<FailOn>)> {
    let (change, type_name) = (&resource.change, resource.type_name.as_str());
    if GRANTING.contains(&type_name) {
        return Some(match change.after() {
            Some(_) => ("makes a grant, which is not evaluated", Some(FailOn::More)),
            None => ("removes a grant", Some(FailOn::Change)),
        });
    }
    if SHAPING.contains(&type_name) {
        return Some(("bears on access, and is not evaluated", Some(FailOn::Unknown)));
    }
    let after = ["aws_iam_role", "aws_iam_user"].contains(&type_name).then(|| change.after())??;
    let Some(before) = change.before() else {
        // An unset one looks the same in a plan.
        let may_hide = *after.value("inline_policy") == Value::Unknown
            && predictor.is_configured(resource, "inline_policy") == Some(false);
        return may_hide.then_some(("may have dynamic inline_policy blocks, which a plan does not show yet", None));
    };
    match [&before, &after].map(|object| Some(object.value("permissions_boundary")).filter(|arn| !arn.is_empty())) {
        [old, new] if old == new => None,
        [None, _] => Some(("gets a permissions boundary", Some(FailOn::Change))),
        [_, None] => Some(("loses its permissions boundary", Some(FailOn::More))),
        _ => Some(("gets another permissions boundary, which is not evaluated", Some(FailOn::Unknown))),
    }
}

pub(super) fn review(plan: &Plan, predictor: &Predictor<'_>) -> Vec<Other> {
    let changing = plan.resource_changes.iter().filter(|one| one.is_changed());
    let other = |one: &ResourceChange| {
        judge(one, predictor).map(|(what, gravity)| Other { address: one.address.clone(), what, gravity })
    };
    let mut all: Vec<Other> = changing.filter_map(other).collect();
    all.sort_by_key(|one| (one.gravity.is_none(), one.gravity));
    all
}
