//! A test's handle on its own proxy and account.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::policies::{Access, Owner};
use super::{ANY_WRITE, Call, Faults, Hold, Moment, Proxy, gaps, xml};
use crate::block_on;

const REGION: &str = "us-east-1";

pub struct Cloud {
    pub url: String,
    pub account: String,
    proxy: Arc<Proxy>,
    listening: JoinHandle<()>,
}

impl Cloud {
    /// Starts a proxy in front of a new, empty account.
    pub fn start(faults: Faults) -> Self {
        Self::start_in(&Self::new_account(), faults)
    }

    /// Like `start`, for a given account, which no other test may use.
    pub fn start_in(account: &str, faults: Faults) -> Self {
        crate::moto::port();
        let (proxy, account) = (Arc::new(Proxy::default()), account.to_owned());
        let (url, listening) = block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
            let url = format!("http://{}", listener.local_addr().expect("an address"));
            (url, tokio::spawn(listen(listener, proxy.clone(), account.clone())))
        });
        let cloud = Self { url, account, proxy, listening };
        cloud.set_faults(faults);
        cloud
    }

    pub fn new_account() -> String {
        static NEXT: AtomicU64 = AtomicU64::new(100_000_000_001);
        NEXT.fetch_add(1, Ordering::Relaxed).to_string()
    }

    /// An access key that the proxy takes as belonging to `account`.
    pub fn key_for(account: &str) -> String {
        format!("AKIA{account}TEST")
    }

    pub fn set_faults(&self, faults: Faults) {
        let mut state = self.proxy.state();
        state.random.seed(faults.seed);
        state.faults = faults;
        state.outage_began = None;
        state.unrepeated.clear();
    }

    /// Lets even a lagging read show every write so far.
    pub fn catch_up(&self) {
        block_on(self.proxy.catch_up());
    }

    /// Leaves every call of these actions unanswered, for as long as the result lives.
    pub fn hold(&self, actions: &[&str], moment: Moment) -> Hold {
        self.hold_after(0, actions, moment)
    }

    /// Like `hold`, once `passes` of these calls have been answered.
    pub fn hold_after(&self, passes: usize, actions: &[&str], moment: Moment) -> Hold {
        self.proxy.holds.add(actions, passes, moment)
    }

    /// Like `hold`, for every write after the first `passes`.
    pub fn hold_writes_after(&self, passes: usize, moment: Moment) -> Hold {
        self.proxy.holds.add(&[ANY_WRITE], passes, moment)
    }

    /// The environment variables that keep a provider on loopback, and give it this account.
    pub fn environment(&self) -> Vec<(String, String)> {
        let variables = [
            ("AWS_ENDPOINT_URL", self.url.as_str()),
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", &Self::key_for(&self.account)),
            ("AWS_SECRET_ACCESS_KEY", "the-secret-access-key"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            // Stock prefixes the host with the account id for S3 Control. Through a proxy, that name is never looked
            // up.
            ("HTTP_PROXY", &self.url),
            ("HTTPS_PROXY", &self.url),
            ("NO_PROXY", "127.0.0.1"),
        ];
        variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
    }

    /// Removes and returns the calls that the proxy has recorded.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.proxy.state().calls)
    }

    /// How many calls of `action` there have been since calls were last taken.
    pub fn calls_so_far(&self, action: &str) -> usize {
        self.proxy.state().calls.iter().filter(|call| call.action == action).count()
    }

    /// Whether every call that has come is answered or held.
    pub fn is_idle(&self) -> bool {
        self.proxy.state().in_flight == 0
    }

    /// How many writes there have been since calls were last taken.
    pub fn writes_so_far(&self) -> usize {
        self.proxy.state().calls.iter().filter(|call| !call.is_read()).count()
    }

    /// The actions of the writes since calls were last taken.
    pub fn take_writes(&self) -> Vec<String> {
        self.take_calls().into_iter().filter(|call| !call.is_read()).map(|call| call.action).collect()
    }

    /// An IAM call by hand: behind the provider's back, uncounted, and with no fault. Gives the XML, or the error's code.
    pub fn try_iam(&self, action: &str, params: &[(&str, &str)]) -> Result<String, String> {
        let call = Call::form_by_hand(self.place(), "iam", &[]).sibling(action, params);
        let reply = block_on(self.proxy.primary(&call));
        if reply.is_ok() { Ok(reply.body) } else { Err(xml::texts(&reply.body, "Code").concat()) }
    }

    pub fn iam(&self, action: &str, params: &[(&str, &str)]) -> String {
        self.try_iam(action, params).unwrap_or_else(|code| panic!("{action} {params:?} failed: {code}"))
    }

    /// A call by hand to a service that speaks JSON. `target` is such as `AWSEvents.DescribeEventBus`. Gives any reply.
    pub fn json(&self, service: &str, target: &str, body: &Value) -> Value {
        let call = Call::json_by_hand(self.place(), service, target, body);
        serde_json::from_str(&block_on(call.forward()).body).unwrap_or_default()
    }

    /// A call by hand to a service that takes a form. Gives the XML of any reply.
    pub fn form(&self, service: &str, params: &[(&str, &str)]) -> String {
        block_on(Call::form_by_hand(self.place(), service, params).forward()).body
    }

    pub fn make_bucket(&self, name: &str) {
        assert!(block_on(Call::by_hand(self.place(), "s3", ("PUT", &format!("/{name}")), &[], "").forward()).is_ok());
    }

    /// The object's current policy, read with no fault.
    pub fn policy(&self, owner: &Owner) -> Option<Value> {
        owner.policy_in(&block_on(self.proxy.unfaulted(&owner.call(&Access::Read, &self.account, REGION))))
    }

    /// A write by hand, which lagging reads show late. An empty text deletes the policy.
    pub fn put_policy(&self, owner: &Owner, text: &str) {
        let call = owner.call(&Access::Write(text.to_owned()), &self.account, REGION);
        let reply = block_on(self.proxy.write_policy(&call, owner));
        assert!(reply.is_ok(), "{owner:?}: {}", reply.body);
    }

    fn place(&self) -> (&str, &str) {
        (&self.account, REGION)
    }

    /// The text of each `tag` in the reply to a call by hand, sorted, with documents decoded.
    pub fn list(&self, action: &str, params: &[(&str, &str)], tag: &str) -> Vec<String> {
        let mut texts = xml::texts(&self.iam(action, params), tag);
        if gaps::DOCUMENTS.contains(&tag) {
            texts = texts.iter().map(|text| gaps::decode(text)).collect();
        }
        texts.sort();
        texts
    }

    /// The names of all users, groups, roles, instance profiles and customer policies.
    pub fn inventory(&self) -> Vec<String> {
        let kinds = [
            ("Users", "User"),
            ("Groups", "Group"),
            ("Roles", "Role"),
            ("InstanceProfiles", "InstanceProfile"),
            ("Policies", "Policy"),
        ];
        let of_kind = |(plural, kind)| {
            self.list(&format!("List{plural}"), &[("Scope", "Local")], &format!("{kind}Name"))
                .into_iter()
                .map(move |name| format!("{kind} {name}"))
        };
        kinds.into_iter().flat_map(of_kind).collect()
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

async fn listen(listener: TcpListener, proxy: Arc<Proxy>, account: String) {
    while let Ok((socket, _)) = listener.accept().await {
        let (proxy, account) = (proxy.clone(), account.clone());
        let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
            let (proxy, account) = (proxy.clone(), account.clone());
            async move {
                let (parts, body) = request.into_parts();
                if parts.method == http::Method::CONNECT {
                    return Err(io::Error::other("nothing is tunnelled"));
                }
                let call = Call::new(parts, body.collect().await.map_err(io::Error::other)?.to_bytes(), &account);
                // In a task of its own, so that a write whose sender dies still takes its whole effect.
                let reply = tokio::spawn(async move { proxy.answer_unless_held(&call).await }).await?;
                reply.map(super::Reply::into_response).ok_or_else(|| io::Error::other("the reply is lost"))
            }
        });
        let _ = socket.set_nodelay(true);
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}
