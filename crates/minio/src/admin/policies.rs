//! The admin calls for canned policies, which are MinIO's managed policies.

use reqwest::Method;
use serde::Deserialize;
use serde_json::value::RawValue;
use steadyiam_converge::for_sending;

use super::call;
use crate::server::{Server, ServerResult, Tolerant};

#[derive(Deserialize)]
struct Canned {
    #[serde(rename = "Policy")]
    policy: Box<RawValue>,
}

impl Server {
    pub(crate) async fn policy(&self, name: &str) -> ServerResult<Option<String>> {
        let request = call(format!("read policy {name:?}"), Method::GET, "info-canned-policy")
            .query("name", name)
            .query("v", "2");
        Ok(self.ask::<Canned>(request).await.unless(&["NoSuchPolicy"])?.map(|canned| for_sending(canned.policy.get())))
    }

    pub(crate) async fn put_policy(&self, name: &str, document: &str) -> ServerResult<()> {
        let request = call(format!("write policy {name:?}"), Method::PUT, "add-canned-policy").query("name", name);
        self.send(request.body(for_sending(document))).await.map(drop)
    }

    pub(crate) async fn remove_policy(&self, name: &str) -> ServerResult<()> {
        self.send(call(format!("delete policy {name:?}"), Method::DELETE, "remove-canned-policy").query("name", name))
            .await
            .map(drop)
    }
}
