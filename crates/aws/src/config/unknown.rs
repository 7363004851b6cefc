//! A provider block with values that are known only after apply. Stock takes each as not set.

use steadyiam_terraform::{Diagnostic, Object, Value};

use super::schema::{
    ACCESS_KEY, ASSUME_ROLE, DEFAULT_TAGS, ENDPOINTS, IGNORE_TAGS, PROFILE, ROLE_ARN, SECRET_KEY, SHARED_CONFIG_FILES,
    SHARED_CREDENTIALS_FILES, TOKEN, WEB_IDENTITY, WEB_IDENTITY_TOKEN, WEB_IDENTITY_TOKEN_FILE,
};

/// The settings that decide which account is reached. For a nested block, also which of its arguments do.
const ACCOUNT_SETTINGS: &[(&str, &[&str])] = &[
    (ACCESS_KEY.name, &[]),
    (SECRET_KEY.name, &[]),
    (TOKEN.name, &[]),
    (PROFILE.name, &[]),
    (SHARED_CONFIG_FILES.name, &[]),
    (SHARED_CREDENTIALS_FILES.name, &[]),
    (ASSUME_ROLE.name, &[ROLE_ARN.name]),
    (WEB_IDENTITY.name, &[ROLE_ARN.name, WEB_IDENTITY_TOKEN.name, WEB_IDENTITY_TOKEN_FILE.name]),
    (ENDPOINTS.name, &["iam", "sts", "sso"]),
];

pub(super) fn not_known_yet(setting: &str) -> Diagnostic {
    Diagnostic::error(
        format!("The provider's {setting} is not known yet"),
        "It depends on a value that is known only after apply, so this cannot be read with the provider. Apply what it depends on first, with -target.",
    )
}

/// An unknown setting without which the block could lead to another account.
pub(super) fn account_setting(block: &Object) -> Option<&'static str> {
    let is_unknown = |value: &Value, parts: &[&str]| {
        let lacks_part =
            |item: &Value| *item == Value::Unknown || parts.iter().any(|part| !item.member(part).is_known());
        *value == Value::Unknown || value.items().iter().any(lacks_part)
    };
    ACCOUNT_SETTINGS.iter().find(|(name, parts)| is_unknown(block.value(name), parts)).map(|(name, _)| *name)
}

/// Any unknown setting that a call could need, such as an external id.
pub(super) fn any_setting(block: &Object) -> Option<&str> {
    let is_about_tags = |name: &str| name == DEFAULT_TAGS.name || name == IGNORE_TAGS.name;
    block.iter().find(|(name, value)| !value.is_known() && !is_about_tags(name)).map(|(name, _)| name)
}

/// `block` with each unknown value unset. A list that is partly unknown is unset whole, since half a list of accounts
/// would rule out the wrong ones.
pub(super) fn as_not_set(block: &Object) -> Object {
    let known = |value: &Value| {
        if value.items().contains(&Value::Unknown) { Value::Null } else { value.clone().without_unknowns() }
    };
    block.iter().map(|(name, value)| (name.to_owned(), known(value))).collect()
}
