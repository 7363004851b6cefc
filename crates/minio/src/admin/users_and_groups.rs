//! The admin calls for users, groups and memberships.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::{call, split};
use crate::server::{Server, ServerResult, Tolerant};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct User {
    pub(crate) status: String,
    #[serde(default)]
    policy_name: String,
    pub(crate) member_of: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(crate) struct Group {
    pub(crate) status: String,
    pub(crate) members: Option<Vec<String>>,
    /// Empty while the group is disabled, whatever it has.
    #[serde(default)]
    pub(super) policy: String,
}

impl User {
    pub(crate) fn policies(&self) -> Vec<String> {
        split(&self.policy_name)
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.status != status(false)
    }
}

impl Group {
    pub(crate) fn is_disabled(&self) -> bool {
        self.status != status(false)
    }
}

fn status(disabled: bool) -> &'static str {
    if disabled { "disabled" } else { "enabled" }
}

impl Server {
    pub(crate) async fn user(&self, name: &str) -> ServerResult<Option<User>> {
        self.ask(call(format!("read user {name:?}"), Method::GET, "user-info").query("accessKey", name))
            .await
            .unless(&["NoSuchUser"])
    }

    /// Creates the user, or changes its secret. The status is always sent, since the call would otherwise disable the
    /// user.
    pub(crate) async fn put_user(&self, name: &str, secret: &str, disabled: bool) -> ServerResult<()> {
        let request = call(format!("write user {name:?}"), Method::PUT, "add-user").query("accessKey", name);
        self.send_sealed(request, &json!({"secretKey": secret, "status": status(disabled)})).await
    }

    pub(crate) async fn disable_user(&self, name: &str, disabled: bool) -> ServerResult<()> {
        let request = call(format!("set the status of user {name:?}"), Method::PUT, "set-user-status");
        self.send(request.query("accessKey", name).query("status", status(disabled))).await.map(drop)
    }

    /// Its keys, memberships and attachments go with it.
    pub(crate) async fn remove_user(&self, name: &str) -> ServerResult<()> {
        self.send(call(format!("delete user {name:?}"), Method::DELETE, "remove-user").query("accessKey", name))
            .await
            .unless(&["NoSuchUser"])
            .map(drop)
    }

    pub(crate) async fn group(&self, name: &str) -> ServerResult<Option<Group>> {
        self.ask(call(format!("read group {name:?}"), Method::GET, "group").query("group", name))
            .await
            .unless(&["NoSuchGroup"])
    }

    async fn change_members(&self, doing: String, group: &str, user: Option<&str>, remove: bool) -> ServerResult<()> {
        let body = json!({"group": group, "members": Vec::from_iter(user), "isRemove": remove});
        self.send(call(doing, Method::PUT, "update-group-members").body(body.to_string())).await.map(drop)
    }

    pub(crate) async fn create_group(&self, name: &str) -> ServerResult<()> {
        self.change_members(format!("create group {name:?}"), name, None, false).await
    }

    /// Removing nobody is how the API deletes a group.
    pub(crate) async fn remove_group(&self, name: &str) -> ServerResult<()> {
        self.change_members(format!("delete group {name:?}"), name, None, true).await.unless(&["NoSuchGroup"]).map(drop)
    }

    pub(crate) async fn join(&self, user: &str, group: &str) -> ServerResult<()> {
        self.change_members(format!("add user {user:?} to group {group:?}"), group, Some(user), false).await
    }

    pub(crate) async fn leave(&self, user: &str, group: &str) -> ServerResult<()> {
        let removal =
            self.change_members(format!("remove user {user:?} from group {group:?}"), group, Some(user), true);
        removal.await.unless(&["NoSuchUser", "NoSuchGroup"]).map(drop)
    }

    pub(crate) async fn disable_group(&self, name: &str, disabled: bool) -> ServerResult<()> {
        let request = call(format!("set the status of group {name:?}"), Method::PUT, "set-group-status");
        self.send(request.query("group", name).query("status", status(disabled))).await.map(drop)
    }
}
