//! What a type's name alone tells, for the types that need no row: data sources, and the thousands without a policy.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Aws,
    Minio,
}

impl Provider {
    /// The prefix of the names of all the provider's types.
    pub fn prefix(self) -> &'static str {
        if self == Self::Aws { "aws_" } else { "minio_" }
    }
}

/// The data source that gives a provider block's account.
pub const CALLER_IDENTITY: &str = "aws_caller_identity";
/// The data source that gives a provider block's region.
pub const REGION: &str = "aws_region";

pub fn provider_of(type_name: &str) -> Option<Provider> {
    [Provider::Aws, Provider::Minio].into_iter().find(|provider| type_name.starts_with(provider.prefix()))
}

/// The type that owns single statements of the policy which `whole` writes.
pub fn statement_type(whole: &str) -> String {
    format!("{whole}_statement")
}

/// Whether the type belongs to AWS's IAM, whose objects show their account in their ARN.
pub fn is_iam(type_name: &str) -> bool {
    type_name.starts_with("aws_iam_")
}

/// For a data source that writes a policy from its blocks, the provider whose format it has.
pub fn policy_document_of(type_name: &str) -> Option<Provider> {
    provider_of(type_name).filter(|_| matches!(type_name, "aws_iam_policy_document" | "minio_iam_policy_document"))
}

/// Whether the type's `arn` is in the provider's own account. A link, such as a subscription, can carry the ARN of
/// another account's object.
pub fn has_own_arn(type_name: &str) -> bool {
    let links =
        ["_subscription", "_accepter", "_association", "_attachment", "_member", "_share", "_grant", "_authorization"];
    provider_of(type_name) == Some(Provider::Aws)
        && !links.iter().any(|end| type_name.ends_with(end))
        && !type_name.starts_with("aws_organizations_")
}

/// Whether a MinIO type that names a bucket writes to the bucket's one record of settings. Objects do not.
pub fn writes_bucket_settings(type_name: &str) -> bool {
    !type_name.starts_with("minio_s3_object")
}

/// Whether applying a resource of this type can attach and detach in IAM, though no row shows it.
pub fn writes_iam_unseen(type_name: &str) -> bool {
    let starts = [
        "aws_cloudcontrolapi_",
        "aws_cloudformation_",
        "aws_serverlessapplicationrepository_",
        "aws_servicecatalog_",
        "aws_ssoadmin_",
        "awscc_",
        "vault_aws_",
    ];
    starts.iter().any(|start| type_name.starts_with(start))
}
