//! Buckets, through the S3 API. A caller that writes must hold the bucket's lock.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use reqwest::Method;
use serde_json::{Value as Json, json};
use steadyiam_converge::for_sending;
use steadyiam_terraform::{Diagnostic, Result, StringMap};

use crate::admin::call;
use crate::server::{Request, Server, ServerResult, Tolerant, elements};

fn on(bucket: &str, verb: &str, method: Method) -> Request {
    Request::new(format!("{verb} bucket {bucket:?}"), method, format!("/{bucket}"))
}

fn element(tag: &str, text: &str) -> String {
    format!(
        "<{tag}>{}</{tag}>",
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;")
    )
}

/// S3 wants a checksum on these bodies.
fn with_xml(request: Request, xml: String) -> Request {
    request.header("content-md5", &STANDARD.encode(Md5::digest(&xml))).body(xml)
}

/// `None` deletes the policy.
pub(crate) fn policy_write(bucket: &str, document: Option<&str>) -> Request {
    match document {
        Some(document) => {
            on(bucket, "write the policy of", Method::PUT).query("policy", "").body(for_sending(document))
        }
        None => on(bucket, "delete the policy of", Method::DELETE).query("policy", ""),
    }
}

impl Server {
    pub(crate) async fn has_bucket(&self, bucket: &str) -> ServerResult<bool> {
        Ok(self.send(on(bucket, "read", Method::GET).query("location", "")).await.unless(&["NoSuchBucket"])?.is_some())
    }

    /// When it was created, in Unix seconds.
    pub(crate) async fn bucket_date(&self, bucket: &str) -> ServerResult<Option<i64>> {
        let all = self.send(Request::new("list the buckets".to_owned(), Method::GET, "/".to_owned())).await?;
        let listed =
            elements(&all, "Bucket").into_iter().find(|one| one.get("Name").is_some_and(|name| name == bucket));
        Ok(listed.and_then(|one| one.get("CreationDate")?.parse::<jiff::Timestamp>().ok()).map(|time| time.as_second()))
    }

    pub(crate) async fn create_bucket(&self, bucket: &str, object_locking: bool) -> ServerResult<()> {
        let mut request = on(bucket, "create", Method::PUT);
        if object_locking {
            request = request.header("x-amz-bucket-object-lock-enabled", "true");
        }
        if self.region != "us-east-1" {
            request = request.body(format!(
                "<CreateBucketConfiguration>{}</CreateBucketConfiguration>",
                element("LocationConstraint", &self.region)
            ));
        }
        match self.send(request).await {
            Err(error) if error.in_doubt && error.is("BucketAlreadyOwnedByYou") => Ok(()),
            result => result.map(drop),
        }
    }

    pub(crate) async fn has_object_locking(&self, bucket: &str) -> ServerResult<bool> {
        let reply = self.send(on(bucket, "read the locking of", Method::GET).query("object-lock", "")).await;
        Ok(reply.unless(&["ObjectLockConfigurationNotFoundError", "NotImplemented"])?.is_some())
    }

    pub(crate) async fn remove_bucket(&self, bucket: &str) -> ServerResult<()> {
        self.send(on(bucket, "delete", Method::DELETE)).await.unless(&["NoSuchBucket"]).map(drop)
    }

    /// Deletes every version of every object, past governance locks.
    pub(crate) async fn empty_bucket(&self, bucket: &str) -> Result<()> {
        loop {
            let listing = self
                .send(on(bucket, "list", Method::GET).query("versions", ""))
                .await
                .unless(&["NoSuchBucket"])?
                .unwrap_or_default();
            let versions = [elements(&listing, "Version"), elements(&listing, "DeleteMarker")].concat();
            let object = |fields: &std::collections::HashMap<String, String>| {
                format!(
                    "<Object>{}</Object>",
                    ["Key", "VersionId"].map(|tag| element(tag, fields.get(tag).map_or("", String::as_str))).concat()
                )
            };
            if versions.is_empty() {
                return Ok(());
            }
            let request = on(bucket, "empty", Method::POST)
                .query("delete", "")
                .header("x-amz-bypass-governance-retention", "true");
            let reply = self
                .send(with_xml(
                    request,
                    format!("<Delete><Quiet>true</Quiet>{}</Delete>", versions.iter().map(object).collect::<String>()),
                ))
                .await?;
            if let Some(refusal) = elements(&reply, "Error").pop() {
                let [key, message] = ["Key", "Message"].map(|tag| refusal.get(tag).cloned().unwrap_or_default());
                return Err(Diagnostic::error(
                    format!("Cannot empty bucket {bucket:?}"),
                    format!("{key:?}: {message} Lift its lock, or wait for it to end."),
                ));
            }
        }
    }

    /// `None` if the bucket has no policy, or is gone.
    pub(crate) async fn bucket_policy(&self, bucket: &str) -> ServerResult<Option<String>> {
        let reply = self.send(on(bucket, "read the policy of", Method::GET).query("policy", "")).await;
        Ok(reply
            .unless(&["NoSuchBucketPolicy", "NoSuchBucket"])?
            .map(|text| String::from_utf8_lossy(&text).into_owned()))
    }

    pub(crate) async fn set_bucket_policy(&self, bucket: &str, document: Option<&str>) -> ServerResult<()> {
        let tolerated: &[&str] = if document.is_some() { &[] } else { &["NoSuchBucket"] };
        self.send(policy_write(bucket, document)).await.unless(tolerated).map(drop)
    }

    /// `None` if the server does not support tags.
    pub(crate) async fn tags(&self, bucket: &str) -> ServerResult<Option<StringMap>> {
        let reply =
            self.send(on(bucket, "read the tags of", Method::GET).query("tagging", "")).await.unless(&["NoSuchTagSet"]);
        let tags = |xml: Option<Vec<u8>>| {
            elements(&xml.unwrap_or_default(), "Tag")
                .into_iter()
                .filter_map(|mut tag| Some((tag.remove("Key")?, tag.remove("Value")?)))
                .collect()
        };
        Ok(reply.unless(&["NotImplemented"])?.map(tags))
    }

    pub(crate) async fn set_tags(&self, bucket: &str, tags: &StringMap) -> ServerResult<()> {
        let request = |method| on(bucket, "write the tags of", method).query("tagging", "");
        let set: String = tags
            .iter()
            .map(|(key, value)| format!("<Tag>{}{}</Tag>", element("Key", key), element("Value", value)))
            .collect();
        let request = if tags.is_empty() {
            request(Method::DELETE)
        } else {
            with_xml(request(Method::PUT), format!("<Tagging><TagSet>{set}</TagSet></Tagging>"))
        };
        self.send(request).await.map(drop)
    }

    /// In bytes, and 0 for none.
    pub(crate) async fn quota(&self, bucket: &str) -> ServerResult<i64> {
        let quota: Json = self
            .ask(
                call(format!("read the quota of bucket {bucket:?}"), Method::GET, "get-bucket-quota")
                    .query("bucket", bucket),
            )
            .await?;
        Ok(["size", "quota"].iter().filter_map(|name| quota[name].as_i64()).max().unwrap_or(0))
    }

    pub(crate) async fn set_quota(&self, bucket: &str, size: i64) -> ServerResult<()> {
        let request = call(format!("write the quota of bucket {bucket:?}"), Method::PUT, "set-bucket-quota")
            .query("bucket", bucket);
        self.send(request.body(json!({"size": size, "quota": size, "quotatype": "hard"}).to_string())).await.map(drop)
    }
}
