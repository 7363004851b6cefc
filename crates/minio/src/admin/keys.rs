//! Access keys, which the API calls service accounts.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use steadyiam_converge::for_sending;

use super::call;
use crate::server::{Server, ServerResult, Tolerant};

/// How the API says "never expires".
const NEVER: &str = "1970-01-01T00:00:00Z";
const GONE: &[&str] = &["InvalidIAMCredentials", "ServiceAccountNotFound"];

/// An access key's settings. An empty text means that the setting is not there.
#[derive(Clone, Default)]
pub(crate) struct KeyInfo {
    pub(crate) user: String,
    pub(crate) disabled: bool,
    /// The key's own policy. Without one, it has all its user's rights.
    pub(crate) policy: String,
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) expiration: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply {
    parent_user: String,
    account_status: String,
    implied_policy: bool,
    policy: String,
    name: String,
    description: String,
    expiration: Option<String>,
}

/// A key's policy as the API takes it: a JSON object, which is empty for no policy.
fn as_object(policy: &str) -> Json {
    if policy.is_empty() {
        json!({})
    } else {
        serde_json::from_str(&for_sending(policy)).unwrap_or_else(|_| policy.into())
    }
}

impl Server {
    /// A key's id is half a credential, so messages name its user instead.
    pub(crate) async fn key(&self, id: &str, user: &str) -> ServerResult<Option<KeyInfo>> {
        let request =
            call(format!("read a key of user {user:?}"), Method::GET, "info-service-account").query("accessKey", id);
        Ok(self.ask_sealed::<Reply>(request).await.unless(GONE)?.map(|reply| KeyInfo {
            user: reply.parent_user,
            disabled: reply.account_status != "on",
            policy: if reply.implied_policy { String::new() } else { for_sending(&reply.policy) },
            name: reply.name,
            description: reply.description,
            expiration: reply.expiration.filter(|time| time != NEVER).unwrap_or_default(),
        }))
    }

    /// The key starts enabled, and with its policy, so it never has more than it should.
    pub(crate) async fn add_key(&self, id: &str, secret: &str, key: &KeyInfo) -> ServerResult<()> {
        let mut body = json!({"targetUser": key.user, "accessKey": id, "secretKey": secret, "name": key.name, "description": key.description});
        if !key.policy.is_empty() {
            body["policy"] = as_object(&key.policy);
        }
        if !key.expiration.is_empty() {
            body["expiration"] = key.expiration.clone().into();
        }
        match self
            .send_sealed(
                call(format!("create a key for user {:?}", key.user), Method::PUT, "add-service-account"),
                &body,
            )
            .await
        {
            Err(error) if error.in_doubt && error.is("IAMServiceAccountNotAllowed") => {
                self.key(id, &key.user).await?.filter(|found| found.user == key.user).map(drop).ok_or(error)
            }
            result => result,
        }
    }

    /// The policy always goes in, since the server erases it otherwise. `expiration` is `None` to leave it.
    pub(crate) async fn update_key(
        &self,
        id: &str,
        key: &KeyInfo,
        secret: Option<&str>,
        expiration: Option<&str>,
    ) -> ServerResult<()> {
        let status = if key.disabled { "off" } else { "on" };
        let mut body = json!({"newPolicy": as_object(&key.policy), "newStatus": status, "newName": key.name, "newDescription": key.description});
        let expiration = expiration.map(|time| if time.is_empty() { NEVER } else { time });
        for (name, value) in [("newSecretKey", secret), ("newExpiration", expiration)] {
            value.into_iter().for_each(|value| body[name] = value.into());
        }
        let request = call(format!("change a key of user {:?}", key.user), Method::POST, "update-service-account");
        self.send_sealed(request.query("accessKey", id), &body).await
    }

    pub(crate) async fn remove_key(&self, id: &str, user: &str) -> ServerResult<()> {
        let request = call(format!("delete a key of user {user:?}"), Method::DELETE, "delete-service-account");
        self.send(request.query("accessKey", id)).await.unless(GONE).map(drop)
    }
}
