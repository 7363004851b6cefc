//! Every attribute of stock that holds a policy in IAM's grammar. No other JSON attribute is ever touched.
//!
//! The list is model-labelled, from the schema of hashicorp/aws 6.46.0.

use std::sync::Arc;

use steadyiam_converge::PolicyText;
use steadyiam_converge::explain::Placed;
use steadyiam_plugin::stand_in::Text;
use steadyiam_plugin::{Object, Value};
use steadyiam_policy::{Quota, Service};

use crate::iam::Kind;
use Store::{ControlPolicy, Inline, Managed, On, Other, Within};

/// What is known of where a policy is stored.
#[derive(Clone, Copy)]
enum Store {
    On(Service),
    Managed,
    Inline(Kind),
    /// Only the quota is known.
    Within(Quota),
    /// In IAM's grammar only for some values of `type`.
    ControlPolicy,
    Other,
}

/// Type, path and store.
const ATTRIBUTES: &[(&str, &str, Store)] = &[
    ("aws_acmpca_policy", "policy", Other),
    ("aws_api_gateway_domain_name", "policy", Other),
    ("aws_api_gateway_rest_api", "policy", Other),
    ("aws_api_gateway_rest_api_policy", "policy", Other),
    ("aws_backup_vault_policy", "policy", Other),
    ("aws_cloudsearch_domain_service_access_policy", "access_policy", Other),
    ("aws_cloudwatch_event_bus_policy", "policy", Other),
    ("aws_cloudwatch_log_delivery_destination_policy", "delivery_destination_policy", Other),
    ("aws_cloudwatch_log_destination_policy", "access_policy", Other),
    ("aws_cloudwatch_log_resource_policy", "policy_document", Other),
    ("aws_codeartifact_domain_permissions_policy", "policy_document", Within(Quota::CODEARTIFACT)),
    ("aws_codeartifact_repository_permissions_policy", "policy_document", Within(Quota::CODEARTIFACT)),
    ("aws_codebuild_resource_policy", "policy", Other),
    ("aws_dynamodb_resource_policy", "policy", Other),
    ("aws_ecr_registry_policy", "policy", Other),
    ("aws_ecr_repository_creation_template", "repository_policy", Other),
    ("aws_ecr_repository_policy", "policy", On(Service::Ecr)),
    ("aws_ecrpublic_repository_policy", "policy", Other),
    ("aws_efs_file_system_policy", "policy", Other),
    ("aws_elasticsearch_domain", "access_policies", Other),
    ("aws_elasticsearch_domain_policy", "access_policies", Other),
    ("aws_fsx_s3_access_point_attachment", "s3_access_point.policy", Other),
    ("aws_glacier_vault", "access_policy", Other),
    ("aws_glacier_vault_lock", "policy", Other),
    ("aws_glue_resource_policy", "policy", Other),
    ("aws_iam_group_policy", "policy", Inline(Kind::Group)),
    ("aws_iam_policy", "policy", Managed),
    ("aws_iam_role", "assume_role_policy", On(Service::Trust)),
    ("aws_iam_role", "inline_policy.policy", Inline(Kind::Role)),
    ("aws_iam_role_policy", "policy", Inline(Kind::Role)),
    ("aws_iam_user_policy", "policy", Inline(Kind::User)),
    ("aws_iot_policy", "policy", Other),
    ("aws_kinesis_resource_policy", "policy", Other),
    ("aws_kms_external_key", "policy", On(Service::Kms)),
    ("aws_kms_key", "policy", On(Service::Kms)),
    ("aws_kms_key_policy", "policy", On(Service::Kms)),
    ("aws_kms_replica_external_key", "policy", On(Service::Kms)),
    ("aws_kms_replica_key", "policy", On(Service::Kms)),
    ("aws_media_store_container_policy", "policy", Other),
    ("aws_msk_cluster_policy", "policy", Other),
    ("aws_networkfirewall_resource_policy", "policy", Other),
    ("aws_oam_sink_policy", "policy", Other),
    ("aws_odb_network", "kms_policy_document", Other),
    ("aws_odb_network", "s3_policy_document", Other),
    ("aws_odb_network", "sts_policy_document", Other),
    ("aws_opensearch_domain", "access_policies", Other),
    ("aws_opensearch_domain_policy", "access_policies", Other),
    ("aws_organizations_policy", "content", ControlPolicy),
    ("aws_organizations_resource_policy", "content", Other),
    ("aws_prometheus_resource_policy", "policy_document", Other),
    ("aws_redshift_resource_policy", "policy", Other),
    ("aws_redshiftserverless_resource_policy", "policy", Other),
    ("aws_rolesanywhere_profile", "session_policy", Other),
    ("aws_s3_access_point", "policy", Other),
    ("aws_s3_bucket", "policy", On(Service::S3)),
    ("aws_s3_bucket_policy", "policy", On(Service::S3)),
    ("aws_s3control_access_grants_instance_resource_policy", "policy", Other),
    ("aws_s3control_access_point_policy", "policy", Other),
    ("aws_s3control_bucket_policy", "policy", Other),
    ("aws_s3control_multi_region_access_point_policy", "details.policy", Other),
    ("aws_s3control_object_lambda_access_point_policy", "policy", Other),
    ("aws_s3files_file_system_policy", "policy", Other),
    ("aws_s3tables_table_bucket_policy", "resource_policy", Other),
    ("aws_s3tables_table_policy", "resource_policy", Other),
    ("aws_s3vectors_vector_bucket_policy", "policy", Other),
    ("aws_sagemaker_model_package_group_policy", "resource_policy", Other),
    ("aws_schemas_registry_policy", "policy", Other),
    ("aws_secretsmanager_secret", "policy", Within(Quota::SECRET)),
    ("aws_secretsmanager_secret_policy", "policy", Within(Quota::SECRET)),
    ("aws_ses_identity_policy", "policy", Other),
    ("aws_sesv2_email_identity_policy", "policy", Other),
    ("aws_sns_topic", "policy", On(Service::Sns)),
    ("aws_sns_topic_policy", "policy", On(Service::Sns)),
    ("aws_sqs_queue", "policy", On(Service::Sqs)),
    ("aws_sqs_queue_policy", "policy", On(Service::Sqs)),
    ("aws_ssoadmin_permission_set_inline_policy", "inline_policy", Other),
    ("aws_transfer_access", "policy", Other),
    ("aws_transfer_user", "policy", Other),
    ("aws_vpc_endpoint", "policy", Other),
    ("aws_vpc_endpoint_policy", "policy", Other),
    ("aws_vpclattice_auth_policy", "policy", Other),
    ("aws_vpclattice_resource_policy", "policy", Other),
    ("aws_xray_resource_policy", "policy_document", Other),
];

/// Their policy only narrows, so having none allows all that their role or their callers may do.
const NARROWING: [&str; 4] =
    ["aws_rolesanywhere_profile", "aws_transfer_access", "aws_transfer_user", "aws_vpc_endpoint_policy"];
const ALLOW_ALL: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}"#;

impl Store {
    fn meaning(self) -> PolicyText {
        match self {
            On(service) => PolicyText::on(service),
            Managed => PolicyText::on(Service::Identity).within(Quota::MANAGED_POLICY),
            Inline(kind) => PolicyText::on(Service::Identity).within(kind.inline_quota()),
            Within(quota) => PolicyText::on(Service::Resource).within(quota),
            ControlPolicy | Other => PolicyText::on(Service::Resource),
        }
    }
}

fn rows<'a>(type_name: &'a str, object: &'a Object) -> impl Iterator<Item = (&'a str, &'static str, Store)> {
    let applies = |store: &Store| !matches!(store, ControlPolicy) || is_control_policy(object.value("type"));
    ATTRIBUTES
        .iter()
        .copied()
        .filter(move |(name, _, store)| *name == type_name && applies(store))
        .map(|row| (row.0, row.1, row.2))
}

pub(crate) fn texts(type_name: &str, object: &Object) -> Vec<Text> {
    let text = |(_, path, store): (&str, &'static str, Store)| {
        let (block, attribute) = path.split_once('.').map_or((None, path), |(block, name)| (Some(block), name));
        Text { block, attribute, meaning: Arc::new(store.meaning()) }
    };
    rows(type_name, object).map(text).collect()
}

/// Every policy in a resource, native or not.
pub fn policies_in(type_name: &str, object: &Object) -> Vec<Placed> {
    // Users and groups have the role's blocks too, when we serve them.
    let own = crate::EXTRAS.0.contains(&type_name).then_some((type_name, "inline_policy.policy", Inline(Kind::User)));
    let mut all = Vec::new();
    for (_, path, store) in rows(type_name, object).chain(own) {
        let service = store.meaning().service();
        let Some((block, inner)) = path.split_once('.') else {
            let is_open = object.value(path).is_empty() && NARROWING.contains(&type_name);
            let value = if is_open { ALLOW_ALL.into() } else { object.value(path).clone() };
            all.push(Placed { path: path.to_owned(), attribute: path, service, value });
            continue;
        };
        let placed = |path: String, value: &Value| Placed { path, attribute: block, service, value: value.clone() };
        all.extend((*object.value(block) == Value::Unknown).then(|| placed(block.to_owned(), &Value::Unknown)));
        for item in object.value(block).items() {
            let key =
                item.member("name").as_str().filter(|_| block == "inline_policy").map(|name| format!("[{name:?}]"));
            all.push(placed(
                format!("{block}{}.{inner}", key.unwrap_or_default()),
                if *item == Value::Unknown { item } else { item.member(inner) },
            ));
        }
    }
    all
}

/// For a type that has one policy.
pub(super) fn meaning(type_name: &str) -> Option<PolicyText> {
    ATTRIBUTES.iter().find(|(name, ..)| *name == type_name).map(|(.., store)| store.meaning())
}

/// The default is a service control policy.
fn is_control_policy(kind: &Value) -> bool {
    kind.is_null() || matches!(kind.as_str(), Some("SERVICE_CONTROL_POLICY" | "RESOURCE_CONTROL_POLICY"))
}
