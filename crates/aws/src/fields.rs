//! Attributes that several types have.

use steadyiam_terraform::{Attribute, Field, Identity, Object, StringSet};

pub(crate) const ID: Field<String> = Field::new("id");
pub(crate) const ACCOUNT_ID: Field<String> = Field::new("account_id");
pub(crate) const ARN: Field<String> = Field::new("arn");
pub(crate) const NAME: Field<String> = Field::new("name");
pub(crate) const NAME_PREFIX: Field<String> = Field::new("name_prefix");
pub(crate) const PATH: Field<String> = Field::new("path");
pub(crate) const DESCRIPTION: Field<String> = Field::new("description");
pub(crate) const UNIQUE_ID: Field<String> = Field::new("unique_id");
pub(crate) const CREATE_DATE: Field<String> = Field::new("create_date");
pub(crate) const POLICY: Field<String> = Field::new("policy");
pub(crate) const POLICY_ID: Field<String> = Field::new("policy_id");
pub(crate) const POLICY_ARN: Field<String> = Field::new("policy_arn");
pub(crate) const POLICY_ARNS: Field<StringSet> = Field::new("policy_arns");
pub(crate) const POLICY_NAMES: Field<StringSet> = Field::new("policy_names");
pub(crate) const GROUP_NAMES: Field<StringSet> = Field::new("group_names");
pub(crate) const INLINE_POLICY: Field<Vec<Object>> = Field::new("inline_policy");
pub(crate) const MANAGED_POLICY_ARNS: Field<StringSet> = Field::new("managed_policy_arns");
pub(crate) const ATTACHMENT_COUNT: Field<i64> = Field::new("attachment_count");
pub(crate) const PERMISSIONS_BOUNDARY: Field<String> = Field::new("permissions_boundary");
pub(crate) const ASSUME_ROLE_POLICY: Field<String> = Field::new("assume_role_policy");
pub(crate) const MAX_SESSION_DURATION: Field<i64> = Field::new("max_session_duration");
pub(crate) const POLICY_REVISION: Field<String> = Field::new("policy_revision");
pub(crate) const REGISTRY_ID: Field<String> = Field::new("registry_id");
pub(crate) const REGION: Field<String> = Field::new("region");

/// Stock's schema marks `id` optional, though it cannot be set.
pub(crate) fn id(description: &str) -> Attribute {
    ID.optional_computed(description).validated(|_| Some("is set by the provider. Remove it".to_owned()))
}

pub(crate) fn path() -> Attribute {
    PATH.defaulting("/", "The path, with a slash at each end.").each_text(|path| {
        let valid = path.starts_with('/') && path.ends_with('/') && path.len() <= 512;
        (!valid && !path.is_empty())
            .then(|| "must begin and end with a slash, and have at most 512 characters".to_owned())
    })
}

pub(crate) fn in_account(attributes: &[&'static str]) -> Identity {
    Identity { attributes: attributes.to_vec(), scope: Some(ACCOUNT_ID.name), ..Identity::default() }
}
