//! An organisation's tree, permission sets and their assignments, and what gets a role's credentials.

use steadyiam_policy::Arn;
use steadyiam_terraform::Value;

use super::{Control, Implied, Located, Row, row, text_of};
use crate::ObjectKind::{self, MinioGroup, MinioUser, Role};
use crate::kinds::{PERMISSION_SET, STORE_GROUP, STORE_USER};

const SET: &str = "permission_set_arn";
const REFERENCE: &str = "customer_managed_policy_reference";

pub(super) const ROWS: &[Row] = &[
    row("aws_cognito_identity_pool_roles_attachment", &["identity_pool_id", "roles"], |at| {
        match at.object.value("roles") {
            Value::Map(roles) => {
                let bearer = |(kind, role)| {
                    bearer(&text_of(role), format!("{} {kind}", at.text("identity_pool_id")), "a pool's users")
                };
                roles.iter().map(bearer).collect()
            }
            other => vec![bearer(&text_of(other), at.text("identity_pool_id"), "a pool's users")],
        }
    }),
    row("aws_eks_pod_identity_association", &["cluster_name", "namespace", "service_account", "role_arn"], |at| {
        let id = ["cluster_name", "namespace", "service_account"].map(|name| at.text(name)).join("/");
        vec![bearer(&at.text("role_arn"), id, "pods")]
    }),
    row("aws_iam_access_key", &["user", "id"], |at| {
        vec![Implied::AccessKey { user: at.text("user"), id: at.text("id") }]
    }),
    row("aws_iam_instance_profile", &["name", "role"], |at| {
        let Some(role) = at.given("role") else { return Vec::new() };
        vec![bearer(&role, String::new(), "instances"), Implied::Profile { name: at.text("name"), role }]
    }),
    row("aws_iam_saml_provider", &["arn", "saml_metadata_document"], |at| {
        vec![Implied::Issuer { arn: at.text("arn"), keys: at.text("saml_metadata_document") }]
    }),
    row("aws_iam_user_login_profile", &["user"], |at| vec![Implied::Password { user: at.text("user") }]),
    row("aws_identitystore_group", &["group_id", "display_name"], |at| {
        named(at, STORE_GROUP, "group_id", "display_name")
    }),
    row("aws_identitystore_group_membership", &["group_id", "member_id"], |at| {
        vec![Implied::StoreMember { group: at.text("group_id"), user: at.text("member_id") }]
    }),
    row("aws_identitystore_user", &["user_id", "user_name"], |at| named(at, STORE_USER, "user_id", "user_name")),
    row("aws_organizations_account", &["id", "name", "parent_id", "role_name"], |at| {
        let name = at.given("role_name").unwrap_or("OrganizationAccountAccessRole".to_owned());
        [unit(at, "account"), vec![Implied::AdministratorRole { account: at.text("id"), name }]].concat()
    }),
    row("aws_organizations_organization", &[], |at| {
        Vec::from_iter(at.given("master_account_id").map(Implied::ManagementAccount))
    }),
    row("aws_organizations_organizational_unit", &["id", "name", "parent_id"], |at| unit(at, "organisational unit")),
    row("aws_organizations_policy", &["id", "name", "type", "content"], |at| {
        let control = match at.text("type").as_str() {
            "RESOURCE_CONTROL_POLICY" => Some(Control::Resource),
            other if other.ends_with("_POLICY") && other != "SERVICE_CONTROL_POLICY" => None,
            other => (!other.contains("_POLICY_")).then_some(Control::Service),
        };
        let policy =
            Implied::ControlPolicy { id: at.text("id"), name: at.text("name"), control, content: at.text("content") };
        [vec![policy], management(at)].concat()
    }),
    row("aws_ssoadmin_account_assignment", &[SET, "target_id", "principal_id", "principal_type"], |at| {
        let (account, assignee) = (at.text("target_id"), at.text("principal_id"));
        vec![Implied::Assignment {
            set: at.text(SET),
            account,
            assignee,
            is_group: at.text("principal_type") == "GROUP",
        }]
    }),
    row("aws_ssoadmin_customer_managed_policy_attachment", &[SET, REFERENCE], |at| {
        set_policies(at, at.object.value(REFERENCE), false)
    }),
    Row {
        outlasts_destroy: true,
        ..row("aws_ssoadmin_customer_managed_policy_attachments_exclusive", &[SET, REFERENCE], |at| {
            set_policies(at, at.object.value(REFERENCE), false)
        })
    },
    row("aws_ssoadmin_permission_set", &["arn", "name"], |at| named(at, PERMISSION_SET, "arn", "name")),
    row("aws_ssoadmin_permissions_boundary_attachment", &[SET, "permissions_boundary"], |at| {
        let blocks = at.object.value("permissions_boundary");
        let block = blocks.items().first().unwrap_or(blocks);
        let managed = Some(block.member("managed_policy_arn")).filter(|arn| !arn.is_empty());
        set_policies(at, managed.or(block.as_str().and(Some(block))).unwrap_or(block.member(REFERENCE)), true)
    }),
    row("minio_iam_group", &["name", "disable_group"], |at| disabled(at, MinioGroup, "disable_group")),
    row("minio_iam_user", &["name", "disable_user", "secret"], |at| {
        let secret = |id| Implied::Credential { of: MinioUser.named(&at.text("name")), id, bearer: None };
        disabled(at, MinioUser, "disable_user").into_iter().chain(at.given("secret").map(secret)).collect()
    }),
];

fn bearer(role: &str, id: String, bearer: &'static str) -> Implied {
    Implied::Credential { of: Role.named(role.rsplit('/').next().unwrap_or(role)), id, bearer: Some(bearer) }
}

fn named(at: Located<'_>, kind: ObjectKind, id: &str, name: &str) -> Vec<Implied> {
    vec![Implied::Named { id: at.text(id), kind, name: at.text(name) }]
}

/// The ARNs of an organisation's objects are in its management account.
fn management(at: Located<'_>) -> Vec<Implied> {
    let account = Arn::parse(&at.text("arn")).and_then(Arn::account_id).map(str::to_owned);
    Vec::from_iter(account.map(Implied::ManagementAccount))
}

fn unit(at: Located<'_>, noun: &str) -> Vec<Implied> {
    [
        vec![Implied::Unit {
            id: at.text("id"),
            label: format!("{noun} {:?}", at.text("name")),
            parent: at.given("parent_id"),
        }],
        management(at),
    ]
    .concat()
}

/// `listed` is an ARN, or blocks with a name and a path.
fn set_policies(at: Located<'_>, listed: &Value, is_boundary: bool) -> Vec<Implied> {
    let reference = |block: &Value| {
        let path = Some(text_of(block.member("path"))).filter(|path| !path.is_empty());
        path.unwrap_or("/".to_owned()) + &text_of(block.member("name"))
    };
    let policies = listed.as_text().into_iter().chain(listed.items().iter().map(reference));
    policies.map(|policy| Implied::SetPolicy { set: at.text(SET), policy, is_boundary }).collect()
}

fn disabled(at: Located<'_>, kind: ObjectKind, flag: &str) -> Vec<Implied> {
    Vec::from_iter(at.flag(flag).then(|| Implied::Disabled(kind.named(&at.text("name")))))
}
