//! A request to a service for which we have no SDK, in one of AWS's three protocols, and its reply.

use http::Method;
use serde_json::Value as Json;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// In the SDK's spelling, such as `get_key_policy`.
    pub(crate) operation: &'static str,
    pub(super) method: Method,
    /// S3's bucket, which goes into the host or the path.
    pub(super) bucket: Option<String>,
    pub(super) path: &'static str,
    pub(super) query: Vec<(&'static str, String)>,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: String,
}

/// The body of a successful reply.
#[derive(Clone)]
pub(crate) struct Reply(pub(crate) String);

/// As AWS names it, such as `GetRole` for `get_role`.
pub(super) fn action_of(operation: &str) -> String {
    let capitalise = |word: &str| match word {
        "mfa" | "ssh" => word.to_ascii_uppercase(),
        _ => word[..1].to_ascii_uppercase() + &word[1..],
    };
    operation.split('_').map(capitalise).collect()
}

impl Request {
    pub(crate) fn rest(operation: &'static str, method: Method, path: &'static str) -> Self {
        Self { operation, method, bucket: None, path, query: Vec::new(), headers: Vec::new(), body: String::new() }
    }

    /// `target` and `version` are the service's own.
    pub(crate) fn json(operation: &'static str, (target, version): (&str, &str), body: Json) -> Self {
        let request = Self::rest(operation, Method::POST, "/");
        let request = request.header("x-amz-target", format!("{target}.{}", action_of(operation)));
        request.json_body(&format!("application/x-amz-json-{version}"), body)
    }

    pub(crate) fn form(operation: &'static str, version: &str, parameters: &[(&str, &str)]) -> Self {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("Action", &action_of(operation)).append_pair("Version", version).extend_pairs(parameters);
        Self::rest(operation, Method::POST, "/").body("application/x-www-form-urlencoded", form.finish())
    }

    pub(crate) fn on_bucket(self, bucket: &str) -> Self {
        Self { bucket: Some(bucket.to_owned()), ..self }
    }

    pub(crate) fn query(mut self, name: &'static str, value: Option<&str>) -> Self {
        self.query.extend(value.map(|value| (name, value.to_owned())));
        self
    }

    pub(crate) fn header(mut self, name: &'static str, value: String) -> Self {
        self.headers.push((name, value));
        self
    }

    pub(crate) fn body(self, content_type: &str, body: String) -> Self {
        Self { body, ..self }.header("content-type", content_type.to_owned())
    }

    /// A member that is null is left out.
    pub(crate) fn json_body(self, content_type: &str, mut body: Json) -> Self {
        body.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
        self.body(content_type, body.to_string())
    }
}

impl Reply {
    /// The body as JSON. `None` unless it is a JSON object.
    pub(crate) fn json(&self) -> Option<Json> {
        serde_json::from_str(&self.0).ok().filter(Json::is_object)
    }

    /// The text of each element of these names, in their order. `None` unless it is XML.
    pub(crate) fn xml(&self, names: &[&str]) -> Option<Vec<String>> {
        let document = roxmltree::Document::parse(&self.0).ok()?;
        let named = document.descendants().filter(|node| names.contains(&node.tag_name().name()));
        Some(named.map(|node| node.text().unwrap_or_default().to_owned()).collect())
    }

    /// The code and the message of an error, in any of the protocols.
    pub(super) fn error(&self) -> [Option<String>; 2] {
        let json = self.json().unwrap_or_default();
        [["__type", "Code"], ["message", "Message"]].map(|names| {
            let in_json = names.iter().find_map(|name| json[name].as_str().map(str::to_owned));
            in_json.or_else(|| self.xml(&names)?.into_iter().next())
        })
    }
}
