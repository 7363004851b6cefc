//! The statement that KMS puts in the policy of a key that is created without one.

use serde_json::{Value as Json, json};

/// The Sid that KMS gives its default statement.
pub const DEFAULT_KEY_SID: &str = "Enable IAM User Permissions";

/// The statement that lets an account's IAM policies decide all access to its key. `account` is an id or a root ARN.
pub fn default_key_statement(sid: Option<&str>, account: &str) -> Json {
    let grant = [
        ("Effect", json!("Allow")),
        ("Principal", json!({"AWS": account})),
        ("Action", json!("kms:*")),
        ("Resource", json!("*")),
    ];
    sid.map(|sid| ("Sid", json!(sid))).into_iter().chain(grant).collect()
}
