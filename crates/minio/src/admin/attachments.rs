//! Lists, attaches and detaches the policies of a user or group, disabled ones included.

use reqwest::Method;
use serde_json::{Value as Json, json};
use steadyiam_terraform::{Diagnostic, Result};

use super::{call, split};
use crate::server::{Server, ServerResult, Tolerant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grantee {
    User,
    Group,
}

impl Grantee {
    pub(crate) fn word(self) -> &'static str {
        if self == Self::User { "user" } else { "group" }
    }
}

impl Server {
    /// `None` if the holder is gone.
    pub(crate) async fn attached(&self, holder: Grantee, name: &str) -> ServerResult<Option<Vec<String>>> {
        if holder == Grantee::User {
            return Ok(self.user(name).await?.map(|user| user.policies()));
        }
        match self.group(name).await? {
            // Only this slower call tells the truth about a disabled group.
            Some(group) if group.is_disabled() => {
                let request =
                    call(format!("read the policies of group {name:?}"), Method::GET, "idp/builtin/policy-entities");
                let entities: Json = self.ask_sealed(request.query("group", name)).await?;
                let mappings = entities["groupMappings"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|mapping| mapping["group"] == name);
                let names =
                    mappings.filter_map(|mapping| mapping["policies"].as_array()).flatten().filter_map(Json::as_str);
                Ok(Some(names.map(str::to_owned).collect()))
            }
            group => Ok(group.map(|group| split(&group.policy))),
        }
    }

    pub(crate) async fn holders_of(&self, policy: &str) -> ServerResult<Vec<(Grantee, String)>> {
        let request = call(format!("read who has policy {policy:?}"), Method::GET, "idp/builtin/policy-entities");
        let entities: Json = self.ask_sealed(request.query("policy", policy)).await?;
        let named = |(holder, list): (Grantee, &str)| {
            let names = entities["policyMappings"][0][list].as_array().into_iter().flatten().filter_map(Json::as_str);
            names.map(move |name| (holder, name.to_owned()))
        };
        Ok([(Grantee::User, "users"), (Grantee::Group, "groups")].into_iter().flat_map(named).collect())
    }

    pub(crate) async fn attach(&self, holder: Grantee, name: &str, policy: &str) -> Result<()> {
        self.set_attached(holder, name, policy, true).await
    }

    pub(crate) async fn detach(&self, holder: Grantee, name: &str, policy: &str) -> Result<()> {
        self.set_attached(holder, name, policy, false).await
    }

    /// Attaches or detaches one policy, and leaves the others alone.
    async fn set_attached(&self, holder: Grantee, name: &str, policy: &str, attach: bool) -> Result<()> {
        let verb = if attach { "attach" } else { "detach" };
        let word = holder.word();
        let doing = format!("{verb} policy {policy:?} of {word} {name:?}");
        let request = call(doing.clone(), Method::POST, &format!("idp/builtin/policy/{verb}"));
        let Err(error) = self
            .send_sealed(request, &json!({"policies": [policy], word: name}))
            .await
            .unless(&["PolicyChangeAlreadyApplied"])
        else {
            return Ok(());
        };
        // The call says that a disabled user does not exist, and fails outright for a disabled group.
        let disabled = match holder {
            Grantee::User if error.is("NoSuchUser") => self.user(name).await?.map(|user| user.is_disabled()),
            Grantee::Group if error.is("InternalError") || error.is("NoSuchGroup") => {
                self.group(name).await?.map(|group| group.is_disabled())
            }
            _ => Some(false),
        };
        let _guard = match disabled {
            None if !attach => return Ok(()),
            None | Some(false) => return Err(error.into()),
            Some(true) => self.locks.whole_lists.lock().await,
        };
        let mut policies = self.attached(holder, name).await?.unwrap_or_default();
        if policies.iter().any(|held| held == policy) == attach {
            return Ok(());
        }
        if holder == Grantee::User {
            let detail = "The user is disabled, and MinIO does not change a disabled user's policies. Enable it first, in an apply of its own. To destroy the user too, do that in the same apply under `steadyiam run`, or first take this resource out of the state with `state rm`: a user's attachments go with it.";
            return Err(Diagnostic::error(format!("Cannot {doing}"), detail));
        }
        policies.retain(|held| held != policy);
        policies.extend(attach.then(|| policy.to_owned()));
        let request = call(doing, Method::PUT, "set-user-or-group-policy").query("policyName", &policies.join(","));
        Ok(self.send(request.query("userOrGroup", name).query("isGroup", "true")).await.map(drop)?)
    }
}
