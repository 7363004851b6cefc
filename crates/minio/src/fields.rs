//! Attributes that several types have.

use steadyiam_terraform::{Attribute, Field, Object};

pub(crate) const ACCESS_KEY: Field<String> = Field::new("access_key");
pub(crate) const ARN: Field<String> = Field::new("arn");
pub(crate) const BUCKET_PREFIX: Field<String> = Field::new("bucket_prefix");
pub(crate) const NAME_PREFIX: Field<String> = Field::new("name_prefix");
pub(crate) const SECRET: Field<String> = Field::new("secret");
pub(crate) const ID: Field<String> = Field::new("id");
pub(crate) const NAME: Field<String> = Field::new("name");
pub(crate) const POLICY: Field<String> = Field::new("policy");
pub(crate) const BUCKET: Field<String> = Field::new("bucket");
pub(crate) const GROUP: Field<String> = Field::new("group");
pub(crate) const GROUP_NAME: Field<String> = Field::new("group_name");
pub(crate) const STATUS: Field<String> = Field::new("status");
pub(crate) const TAGS: Field<steadyiam_terraform::StringMap> = Field::new("tags");
pub(crate) const FORCE_DESTROY: Field<bool> = Field::new("force_destroy");
pub(crate) const DISABLE_USER: Field<bool> = Field::new("disable_user");
pub(crate) const UPDATE_SECRET: Field<bool> = Field::new("update_secret");

/// Stock's schema marks `id` optional, though it cannot be set.
pub(crate) fn id(description: &str) -> Attribute {
    ID.optional_computed(description).validated(|_| Some("is set by the provider. Remove it".to_owned()))
}

pub(crate) fn timeouts() -> Attribute {
    let steps = ["create", "read", "update", "delete"].map(|step| Field::<String>::new(step).optional(""));
    Field::<Vec<Object>>::new("timeouts")
        .single(steps.to_vec(), "Accepted. Nothing polls, so request_timeout_seconds and max_retries bound the time.")
        .only_in_state()
}

/// A validator for the name of a user, group or policy.
pub(crate) fn name_rule(name: &str) -> Option<String> {
    let valid = (1..=255).contains(&name.len()) && name.trim() == name;
    (!valid).then(|| "must have 1 to 255 bytes, and no space at either end".to_owned())
}

/// The start of a state, for a type whose id is the attribute `field`.
pub(crate) fn imported(field: Field<String>, id: &str) -> Option<Object> {
    (!id.is_empty()).then(|| Object::default().with(ID, id).with(field, id))
}
