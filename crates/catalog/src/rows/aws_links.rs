//! The passed-through types that link a policy or a member to something, or bear on access without a policy.

use crate::Listing::{Many, One};
use crate::ObjectKind::{Other, Policy};
use crate::Relation::{AttachedPolicies, UsersOfGroup};
use crate::kinds::{ORGANIZATION_TARGET, OTHER_POLICY, PERMISSION_SET};
use crate::ownership::Reach;
use crate::{AccessImpact, Listing, Ownership, Relation, Style, TypeSpec};

type Paths = &'static [&'static str];

/// A link of one member. Stock's create of most links fails if the link is already there.
fn link(relation: Relation, owner: Paths, member: Paths, reach: Reach) -> Ownership {
    Ownership { reach, refuses_repeats: true, ..Ownership::new(relation, owner, One(member), Style::Additive) }
}

fn attachment(noun: &'static str, owner: Paths, policy: Paths, reach: Reach) -> Ownership {
    link(AttachedPolicies(Other(noun), OTHER_POLICY), owner, policy, reach)
}

fn membership(noun: &'static str, group: Paths, member: Paths, reach: Reach) -> Ownership {
    link(UsersOfGroup(Other(noun), Other("principal")), group, member, reach)
}

fn on_quicksight(ownership: Ownership) -> Ownership {
    Ownership { account: Some("aws_account_id"), ..ownership }
}

/// For a link with settings of its own, which a second create overwrites instead of failing.
fn overwritten(ownership: Ownership) -> Ownership {
    Ownership { refuses_repeats: false, ..ownership }
}

fn guardrail(ownership: Ownership) -> Ownership {
    Ownership { is_guardrail: true, ..ownership }
}

fn granting() -> Vec<(&'static str, Ownership)> {
    use Reach::{Global, Region};
    let set: Paths = &["permission_set_arn"];
    let customer_managed: Paths =
        &["customer_managed_policy_reference.name", "customer_managed_policy_reference.path=/"];
    let managed = AttachedPolicies(PERMISSION_SET, Policy);
    let all_managed = Ownership::new(managed, set, Many("managed_policy_arns"), Style::Exclusive);
    vec![
        (
            "aws_cognito_user_in_group",
            membership("Cognito group", &["group_name", "user_pool_id"], &["username"], Global),
        ),
        (
            "aws_eks_access_policy_association",
            overwritten(attachment("EKS access entry", &["cluster_name", "principal_arn"], &["policy_arn"], Region)),
        ),
        (
            "aws_identitystore_group_membership",
            membership("identity store group", &["group_id", "identity_store_id"], &["member_id"], Global),
        ),
        ("aws_iot_policy_attachment", attachment("IoT target", &["target"], &["policy"], Region)),
        (
            "aws_iot_thing_group_membership",
            membership("IoT thing group", &["thing_group_name"], &["thing_name"], Region),
        ),
        (
            "aws_iot_thing_principal_attachment",
            overwritten(membership("IoT thing", &["thing"], &["principal"], Region)),
        ),
        (
            "aws_quicksight_folder_membership",
            on_quicksight(membership("QuickSight folder", &["folder_id"], &["member_id", "member_type"], Region)),
        ),
        (
            "aws_quicksight_group_membership",
            on_quicksight(membership(
                "QuickSight group",
                &["group_name", "namespace=default"],
                &["member_name"],
                Region,
            )),
        ),
        (
            "aws_quicksight_role_membership",
            on_quicksight(membership("QuickSight role", &["role", "namespace=default"], &["member_name"], Region)),
        ),
        (
            "aws_ram_principal_association",
            membership("resource share", &["resource_share_arn"], &["principal"], Global),
        ),
        (
            "aws_servicecatalog_principal_portfolio_association",
            membership("portfolio", &["portfolio_id"], &["principal_arn"], Region),
        ),
        (
            "aws_ssoadmin_account_assignment",
            membership("account assignment", &["permission_set_arn", "target_id"], &["principal_id"], Global),
        ),
        (
            "aws_ssoadmin_application_assignment",
            membership("application", &["application_arn"], &["principal_id"], Global),
        ),
        (
            "aws_ssoadmin_customer_managed_policy_attachment",
            link(AttachedPolicies(PERMISSION_SET, OTHER_POLICY), set, customer_managed, Global),
        ),
        ("aws_ssoadmin_managed_policy_attachment", link(managed, set, &["managed_policy_arn"], Global)),
        (
            "aws_ssoadmin_managed_policy_attachments_exclusive",
            Ownership { reach: Global, outlasts_destroy: true, ..all_managed },
        ),
    ]
}

fn restricting() -> [(&'static str, Ownership); 2] {
    // A permission set has one boundary, and writing another replaces it.
    let boundary = Ownership::new(
        Relation::Document(Other("permission set's boundary")),
        &["permission_set_arn"],
        Listing::Document("permissions_boundary"),
        Style::Additive,
    );
    [
        (
            "aws_organizations_policy_attachment",
            guardrail(attachment(ORGANIZATION_TARGET.noun(), &["target_id"], &["policy_id"], Reach::Global)),
        ),
        ("aws_ssoadmin_permissions_boundary_attachment", guardrail(Ownership { reach: Reach::Global, ..boundary })),
    ]
}

/// Types that bear on access, but whose grants the ledger does not track. Two resources cannot share one: each has an
/// id of its own, or the service refuses a second of the same name.
const UNTRACKED: [(&str, AccessImpact); 10] = [
    ("aws_cloudwatch_event_permission", AccessImpact::Grants),
    ("aws_kms_grant", AccessImpact::Grants),
    ("aws_lakeformation_permissions", AccessImpact::Grants),
    ("aws_lambda_layer_version_permission", AccessImpact::Grants),
    ("aws_lambda_permission", AccessImpact::Grants),
    ("aws_s3_account_public_access_block", AccessImpact::Shapes),
    ("aws_s3_bucket_acl", AccessImpact::Shapes),
    ("aws_s3_bucket_public_access_block", AccessImpact::Shapes),
    ("aws_s3control_access_grant", AccessImpact::Grants),
    ("aws_ssoadmin_customer_managed_policy_attachments_exclusive", AccessImpact::Grants),
];

pub(super) fn rows() -> Vec<TypeSpec> {
    let row = |(name, ownership), effect| TypeSpec::new(name).owning(ownership).effect(effect);
    let granting = granting().into_iter().map(|named: (&str, _)| row(named, AccessImpact::Grants));
    let restricting = restricting().map(|named| row(named, AccessImpact::Shapes));
    granting.chain(restricting).chain(UNTRACKED.map(|(name, effect)| TypeSpec::new(name).effect(effect))).collect()
}
