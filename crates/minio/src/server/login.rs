//! The keys that sign requests: as configured, or temporary ones from the server's STS.

use std::time::{Duration, SystemTime};

use reqwest::Method;

use super::{Request, Server, ServerError, ServerResult, elements};

const RENEWED_BEFORE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub(crate) struct Keys {
    pub(crate) id: String,
    pub(crate) secret: String,
    pub(crate) token: Option<String>,
}

pub(crate) struct Login {
    pub(crate) keys: Option<Keys>,
    /// The parameters of a call to STS, if one is to be made.
    pub(crate) exchange: Vec<(&'static str, String)>,
}

impl Server {
    pub(crate) async fn keys(&self) -> ServerResult<Keys> {
        const DOING: &str = "get temporary credentials";
        if let Some(keys) = self.login.keys.as_ref().filter(|_| self.login.exchange.is_empty()) {
            return Ok(keys.clone());
        }
        let mut session = self.session.lock().await;
        if let Some((keys, _)) = session.as_ref().filter(|(_, expiry)| SystemTime::now() + RENEWED_BEFORE < *expiry) {
            return Ok(keys.clone());
        }
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("Version", "2011-06-15")
            .extend_pairs(&self.login.exchange)
            .finish();
        let request = Request::new(DOING.to_owned(), Method::POST, "/".to_owned())
            .header("content-type", "application/x-www-form-urlencoded");
        let reply = self.send_as(&request.body(form), self.login.keys.as_ref(), "sts").await?;
        let issued = elements(&reply, "Credentials").pop().and_then(|mut fields| {
            let keys = Keys {
                id: fields.remove("AccessKeyId")?,
                secret: fields.remove("SecretAccessKey")?,
                token: fields.remove("SessionToken"),
            };
            Some((keys, fields.get("Expiration")?.parse::<jiff::Timestamp>().ok()?.into()))
        });
        Ok(session.insert(issued.ok_or_else(|| ServerError::unreadable(DOING))?).0.clone())
    }
}
