//! A loopback "AWS": moto behind a seeded proxy that adds faults, counts calls and fills moto's gaps.
//!
//! moto stores policies verbatim and is never late, so alone it proves little. The faults are our model of AWS,
//! not a recording of it.

mod call;
mod cloud;
mod gaps;
mod other_services;
mod paging;
mod xml;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use fastrand::Rng;

use crate::respeller::{Respelling, respell};
pub use call::Call;
use call::Reply;
pub use cloud::Cloud;
pub use xml::texts;

#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub seed: u64,
    /// Applied to every policy, on every read.
    pub respelling: Option<Respelling>,
    pub page_size: Option<usize>,
    /// Actions that get AccessDenied.
    pub denied: Vec<&'static str>,
}

#[derive(Default)]
struct State {
    faults: Faults,
    random: Rng,
    calls: Vec<Call>,
    user_boundaries: HashMap<String, String>,
    domain_policies: HashMap<String, serde_json::Value>,
    rests: Vec<Reply>,
}

#[derive(Default)]
struct Proxy(Mutex<State>);

impl Proxy {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("the proxy has not panicked")
    }

    /// `None` drops the connection.
    async fn answer(&self, call: &Call) -> Option<Reply> {
        self.state().calls.push(call.clone());
        if self.state().faults.denied.contains(&call.action.as_str()) {
            return Some(Reply::error(
                403,
                "AccessDenied",
                &format!("The caller is not authorized to perform: {}:{}", call.service, call.action),
            ));
        }
        Some(match call.service.as_str() {
            "iam" => self.iam(call).await,
            "" if call.action == "GET /federation/credentials" => single_sign_on(call),
            _ => self.other_service(call).await,
        })
    }

    async fn iam(&self, call: &Call) -> Reply {
        let whole = match self.continued(call) {
            Some(rest) => rest,
            None => self.truth(call).await,
        };
        let mut reply = self.first_page(call, whole);
        for tag in gaps::DOCUMENTS {
            reply.body =
                xml::rewrite(&reply.body, tag, |document| gaps::encode(&self.respelled(&gaps::decode(document))));
        }
        reply
    }

    fn respelled(&self, document: &str) -> String {
        let mut state = self.state();
        state.faults.respelling.map_or_else(|| document.to_owned(), |how| respell(document, how, &mut state.random))
    }
}

/// moto has no SSO portal. The keys that this gives belong to the account that was asked for.
fn single_sign_on(call: &Call) -> Reply {
    let query: HashMap<_, _> = form_urlencoded::parse(call.uri.query().unwrap_or_default().as_bytes()).collect();
    let keys = serde_json::json!({
        "accessKeyId": Cloud::key_for(&query["account_id"]), "secretAccessKey": "secret", "sessionToken": "token",
        "expiration": 4_102_444_800_000_u64,
    });
    Reply::new(200, serde_json::json!({"roleCredentials": keys}).to_string())
}
