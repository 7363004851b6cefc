//! The AWS types outside IAM that have a policy. Most write some object's one policy, which two resources can then both
//! hold.

use steadyiam_policy::{Quota, Service};

use crate::ownership::Reach;
use crate::{Listing, ObjectKind, Ownership, PolicyPurpose, PolicySlot, Presence, Relation, Style, TypeSpec};

fn on(path: &'static str, service: Service) -> PolicySlot {
    PolicySlot::new(path, PolicyPurpose::Resource, service)
}

/// A resource policy of a service whose spelling rules we do not know.
fn resource(path: &'static str) -> PolicySlot {
    on(path, Service::Resource)
}

fn of_api(id: &'static str) -> PolicySlot {
    PolicySlot { api_id: Some(id), ..resource("policy") }
}

struct Row(TypeSpec);

impl Row {
    fn new(name: &str, policy: PolicySlot) -> Self {
        Self(TypeSpec::new(name).with(policy))
    }

    fn and(self, policy: PolicySlot) -> Self {
        Self(self.0.with(policy))
    }

    /// The type writes the one policy of the object that `owner` names. By default, that name is also its import id.
    fn writes(self, noun: &'static str, owner: &'static [&'static str], reach: Reach) -> Self {
        let listing = Listing::Document(self.0.policies[0].top_level());
        let ownership = Ownership::new(Relation::Document(ObjectKind::Other(noun)), owner, listing, Style::Additive);
        Self(self.0.owning(Ownership { reach, import_id: Some("{owner}"), ..ownership }))
    }

    fn anywhere(self, noun: &'static str, owner: &'static [&'static str]) -> Self {
        self.writes(noun, owner, Reach::Global)
    }

    /// The owner is named by an ARN or a URL, which is unique everywhere.
    fn by_arn(self, owner: &'static [&'static str]) -> Self {
        self.anywhere("resource", owner)
    }

    fn in_account(self, noun: &'static str, owner: &'static [&'static str]) -> Self {
        self.writes(noun, owner, Reach::Account)
    }

    fn in_region(self, noun: &'static str, owner: &'static [&'static str]) -> Self {
        self.writes(noun, owner, Reach::Region)
    }

    fn amend(mut self, change: impl FnOnce(&mut Ownership)) -> Self {
        change(&mut self.0.owns[0]);
        self
    }

    /// The type is the object itself, and shows the policy even when another resource writes it.
    fn mirrored(self) -> Self {
        self.amend(|ownership| ownership.presence = Presence::Mirrored)
    }

    /// The object can have several policies, each under a name.
    fn named_by(self, name: &'static [&'static str]) -> Self {
        self.amend(|ownership| {
            ownership.relation = Relation::InlinePolicies(ownership.relation.owner_kind());
            ownership.listing = Listing::One(name);
        })
    }

    fn with_statements(self) -> Self {
        Self(TypeSpec { has_statement_type: true, ..self.0 })
    }

    fn account_in(self, attribute: &'static str) -> Self {
        self.amend(|ownership| ownership.account = Some(attribute))
    }

    /// Sets the form of the import id. `None` if stock cannot import by the arguments, or the object always has a
    /// policy.
    fn imported_by(self, import_id: Option<&'static str>) -> Self {
        self.amend(|ownership| ownership.import_id = import_id)
    }
}

pub(super) fn rows() -> Vec<TypeSpec> {
    let rows = [
        Row::new("aws_acmpca_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new("aws_api_gateway_domain_name", resource("policy")),
        Row::new("aws_api_gateway_rest_api", of_api("id")).in_region("REST API", &["id"]).mirrored(),
        Row::new("aws_api_gateway_rest_api_policy", of_api("rest_api_id")).in_region("REST API", &["rest_api_id"]),
        Row::new("aws_backup_vault_policy", resource("policy")).in_region("backup vault", &["backup_vault_name"]),
        Row::new("aws_cloudsearch_domain_service_access_policy", resource("access_policy"))
            .in_region("CloudSearch domain", &["domain_name"]),
        Row::new("aws_cloudwatch_event_bus_policy", resource("policy"))
            .in_region("event bus", &["event_bus_name=default"]),
        Row::new("aws_cloudwatch_log_delivery_destination_policy", resource("delivery_destination_policy"))
            .in_region("log delivery destination", &["delivery_destination_name"]),
        Row::new("aws_cloudwatch_log_destination_policy", resource("access_policy"))
            .in_region("log destination", &["destination_name"]),
        Row::new("aws_cloudwatch_log_resource_policy", resource("policy_document"))
            .in_region("log resource", &["policy_name=", "resource_arn="]),
        Row::new("aws_codeartifact_domain_permissions_policy", resource("policy_document").within(Quota::CODEARTIFACT))
            .in_region("CodeArtifact domain", &["domain"])
            .account_in("domain_owner")
            .imported_by(Some("arn:{partition}:codeartifact:{region}:{account}:domain/{domain}"))
            .with_statements(),
        Row::new(
            "aws_codeartifact_repository_permissions_policy",
            resource("policy_document").within(Quota::CODEARTIFACT),
        )
        .in_region("CodeArtifact repository", &["repository", "domain"])
        .account_in("domain_owner")
        .imported_by(Some("arn:{partition}:codeartifact:{region}:{account}:repository/{domain}/{repository}"))
        .with_statements(),
        Row::new("aws_codebuild_resource_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new("aws_dynamodb_resource_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new("aws_ecr_registry_policy", resource("policy"))
            .in_region("ECR", &["=registry"])
            .imported_by(Some("{account}")),
        Row::new("aws_ecr_repository_creation_template", resource("repository_policy")),
        Row::new("aws_ecr_repository_policy", on("policy", Service::Ecr))
            .in_region("ECR repository", &["repository"])
            .with_statements(),
        Row::new("aws_ecrpublic_repository_policy", resource("policy"))
            .in_account("public ECR repository", &["repository_name"]),
        Row::new("aws_efs_file_system_policy", resource("policy")).in_region("file system", &["file_system_id"]),
        Row::new("aws_elasticsearch_domain", resource("access_policies"))
            .in_region("search domain", &["domain_name"])
            .mirrored(),
        Row::new("aws_elasticsearch_domain_policy", resource("access_policies"))
            .in_region("search domain", &["domain_name"])
            .imported_by(None),
        Row::new("aws_fsx_s3_access_point_attachment", resource("s3_access_point.policy")),
        Row::new("aws_glacier_vault", resource("access_policy")),
        Row::new("aws_glacier_vault_lock", resource("policy")),
        Row::new("aws_glue_resource_policy", resource("policy"))
            .in_region("Glue", &["=catalog"])
            .imported_by(Some("{region}")),
        Row::new("aws_iot_policy", resource("policy")),
        Row::new("aws_kinesis_resource_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new("aws_kms_external_key", on("policy", Service::Kms)).in_region("KMS key", &["id"]).mirrored(),
        Row::new("aws_kms_key", on("policy", Service::Kms)).in_region("KMS key", &["id"]).mirrored(),
        Row::new("aws_kms_key_policy", on("policy", Service::Kms))
            .in_region("KMS key", &["key_id"])
            .amend(|ownership| ownership.left_if = Some("bypass_policy_lockout_safety_check"))
            .with_statements(),
        Row::new("aws_kms_replica_external_key", on("policy", Service::Kms)).in_region("KMS key", &["id"]).mirrored(),
        Row::new("aws_kms_replica_key", on("policy", Service::Kms)).in_region("KMS key", &["id"]).mirrored(),
        Row::new("aws_media_store_container_policy", resource("policy"))
            .in_region("MediaStore container", &["container_name"]),
        Row::new("aws_msk_cluster_policy", resource("policy")).by_arn(&["cluster_arn"]),
        Row::new("aws_networkfirewall_resource_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new("aws_oam_sink_policy", resource("policy")).in_region("OAM sink", &["sink_identifier"]),
        Row::new("aws_odb_network", resource("kms_policy_document"))
            .and(resource("s3_policy_document"))
            .and(resource("sts_policy_document")),
        Row::new("aws_opensearch_domain", resource("access_policies"))
            .in_region("search domain", &["domain_name"])
            .mirrored(),
        Row::new("aws_opensearch_domain_policy", resource("access_policies"))
            .in_region("search domain", &["domain_name"])
            .imported_by(None),
        Row::new("aws_organizations_policy", PolicySlot::new("content", PolicyPurpose::Control, Service::Resource)),
        Row::new("aws_organizations_resource_policy", resource("content"))
            .in_account("Organizations", &["=delegation"])
            .imported_by(None),
        Row::new("aws_prometheus_resource_policy", resource("policy_document"))
            .in_region("Prometheus workspace", &["workspace_id"]),
        Row::new("aws_redshift_resource_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new("aws_redshiftserverless_resource_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new(
            "aws_rolesanywhere_profile",
            PolicySlot::new("session_policy", PolicyPurpose::Session, Service::Resource),
        ),
        Row::new("aws_s3_access_point", resource("policy")).by_arn(&["arn"]).mirrored(),
        Row::new("aws_s3_bucket", on("policy", Service::S3)).in_account("bucket", &["bucket"]).mirrored(),
        Row::new("aws_s3_bucket_policy", on("policy", Service::S3)).in_account("bucket", &["bucket"]).with_statements(),
        Row::new("aws_s3control_access_grants_instance_resource_policy", resource("policy"))
            .in_region("S3 Access Grants", &["=instance"])
            .account_in("account_id")
            .imported_by(Some("{account}")),
        Row::new("aws_s3control_access_point_policy", resource("policy")).by_arn(&["access_point_arn"]),
        Row::new("aws_s3control_bucket_policy", resource("policy")).by_arn(&["bucket"]),
        Row::new("aws_s3control_multi_region_access_point_policy", resource("details.policy"))
            .in_account("multi-region access point", &["details.name"])
            .account_in("account_id")
            .imported_by(None),
        Row::new("aws_s3control_object_lambda_access_point_policy", resource("policy"))
            .in_region("Object Lambda access point", &["name"])
            .account_in("account_id")
            .imported_by(Some("{account}:{name}")),
        Row::new("aws_s3files_file_system_policy", resource("policy")).in_region("S3 file system", &["file_system_id"]),
        Row::new("aws_s3tables_table_bucket_policy", resource("resource_policy")).by_arn(&["table_bucket_arn"]),
        Row::new("aws_s3tables_table_policy", resource("resource_policy"))
            .anywhere("table", &["name", "namespace", "table_bucket_arn"])
            .imported_by(Some("{table_bucket_arn};{namespace};{name}")),
        Row::new("aws_s3vectors_vector_bucket_policy", resource("policy")).by_arn(&["vector_bucket_arn"]),
        Row::new("aws_sagemaker_model_package_group_policy", resource("resource_policy"))
            .in_region("model package group", &["model_package_group_name"]),
        Row::new("aws_schemas_registry_policy", resource("policy")).in_region("schema registry", &["registry_name"]),
        Row::new("aws_secretsmanager_secret", resource("policy").within(Quota::SECRET)).by_arn(&["arn"]).mirrored(),
        Row::new("aws_secretsmanager_secret_policy", resource("policy").within(Quota::SECRET))
            .by_arn(&["secret_arn"])
            .with_statements(),
        Row::new("aws_ses_identity_policy", resource("policy"))
            .in_region("SES identity", &["identity"])
            .named_by(&["name"])
            .imported_by(Some("{identity}|{name}")),
        Row::new("aws_sesv2_email_identity_policy", resource("policy"))
            .in_region("SES identity", &["email_identity"])
            .named_by(&["policy_name"])
            .imported_by(Some("{email_identity}|{policy_name}")),
        Row::new("aws_sns_topic", on("policy", Service::Sns)).by_arn(&["arn"]).mirrored(),
        Row::new("aws_sns_topic_policy", on("policy", Service::Sns)).by_arn(&["arn"]).with_statements(),
        Row::new("aws_sqs_queue", on("policy", Service::Sqs)).by_arn(&["url"]).mirrored(),
        Row::new("aws_sqs_queue_policy", on("policy", Service::Sqs)).by_arn(&["queue_url"]).with_statements(),
        Row::new(
            "aws_ssoadmin_permission_set_inline_policy",
            PolicySlot::new("inline_policy", PolicyPurpose::Identity, Service::Resource),
        )
        .anywhere("permission set", &["permission_set_arn"])
        .imported_by(Some("{permission_set_arn},{instance_arn}")),
        Row::new("aws_transfer_access", PolicySlot::new("policy", PolicyPurpose::Session, Service::Resource)),
        Row::new("aws_transfer_user", PolicySlot::new("policy", PolicyPurpose::Session, Service::Resource)),
        Row::new("aws_vpc_endpoint", resource("policy")).in_region("VPC endpoint", &["id"]).mirrored(),
        Row::new("aws_vpc_endpoint_policy", PolicySlot::new("policy", PolicyPurpose::Session, Service::Resource))
            .in_region("VPC endpoint", &["vpc_endpoint_id"])
            .imported_by(None),
        Row::new("aws_vpclattice_auth_policy", resource("policy"))
            .in_region("VPC Lattice service", &["resource_identifier"]),
        Row::new("aws_vpclattice_resource_policy", resource("policy")).by_arn(&["resource_arn"]),
        Row::new("aws_xray_resource_policy", resource("policy_document")).in_region("X-Ray resource", &["policy_name"]),
    ];
    rows.into_iter().map(|row| row.0).collect()
}
