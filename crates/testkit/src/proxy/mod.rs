//! A loopback "AWS": moto behind a seeded proxy that adds faults, counts calls and fills moto's gaps.
//!
//! moto stores policies verbatim and is never late, so alone it proves little. The faults are our model of AWS,
//! not a recording of it.

mod artifacts;
mod call;
mod cloud;
mod gaps;
mod hold;
mod lag;
mod other_services;
mod paging;
mod policies;
mod policy_faults;
mod relay;
mod xml;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::respeller::{Respelling, respell};
pub use call::Call;
use call::Reply;
pub use cloud::Cloud;
use hold::Holds;
pub use hold::{Hold, Moment};
pub use lag::Lag;
pub use policies::Owner;
pub use relay::Relay;
pub use xml::texts;

/// In a hold's patterns, this stands for every action that is not a read.
const ANY_WRITE: &str = "any write";

#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub seed: u64,
    /// Applied to every policy, on every read.
    pub respelling: Option<Respelling>,
    pub page_size: Option<usize>,
    /// Actions that get AccessDenied.
    pub denied: Vec<&'static str>,
    /// If given, only these calls to IAM are allowed. Each is an action, and a text that one of its parameters must
    /// contain.
    pub allowed: Option<Vec<(String, String)>>,
    /// In every policy that a service beside IAM gives back, the second text stands in place of the first.
    pub rewriting: Option<(String, String)>,
    /// Another writer puts this policy just after the next write of one.
    pub overwrite_once: Option<String>,
    pub outage: Option<Outage>,
    /// An XML element that is emptied in the replies of `GetAccountAuthorizationDetails`.
    pub left_out_of_bulk: Option<&'static str>,
    /// Stale reads, and refusals of writes that name something new. This fault and those below apply to IAM, and to the
    /// calls about an [`Owner`]'s policy.
    pub lag: Option<Lag>,
    /// The same lag without a clock, for a test that must meet a stale answer however slow the machine is. Reads lack every write
    /// since [`Cloud::catch_up`], and each time that a call is repeated they gain this many.
    pub writes_per_repeat: Option<usize>,
    /// The chance that a call takes effect and its reply is lost.
    pub lost_replies: f64,
    /// The chance of a 5xx, before the call has any effect.
    pub server_errors: f64,
    /// Actions whose next call loses its reply, or gets a 5xx.
    pub lose_once: Vec<&'static str>,
    pub fail_once: Vec<&'static str>,
    pub calls_per_second: Option<f64>,
    pub latency: Duration,
}

/// One action is refused for a time, which starts at its first call.
#[derive(Clone, Copy, Debug)]
pub struct Outage {
    pub action: &'static str,
    pub code: &'static str,
    pub lasts: Duration,
}

#[derive(Default)]
struct State {
    faults: Faults,
    outage_began: Option<Instant>,
    random: Rng,
    calls: Vec<Call>,
    /// By account and name.
    user_boundaries: HashMap<(Option<String>, String), String>,
    /// The throttle's clock: when the calls so far will have been spread out at the allowed rate.
    paid_until: Option<Instant>,
    artifacts: artifacts::Artifacts,
    earlier_policies: HashMap<Owner, Vec<policy_faults::Earlier>>,
    rests: Vec<Reply>,
    /// The calls that have been made since reads last gained a write.
    unrepeated: HashSet<String>,
    /// How many calls have come and are neither answered nor held.
    in_flight: usize,
}

#[derive(Default)]
struct Proxy {
    state: Mutex<State>,
    holds: Holds,
    replicas: tokio::sync::Mutex<HashMap<Option<String>, lag::Replica>>,
}

impl State {
    fn chance(&mut self, rate: f64) -> bool {
        rate > 0.0 && self.random.f64() < rate
    }

    /// Allows bursts of one second's calls.
    fn is_throttled(&mut self) -> bool {
        let Some(rate) = self.faults.calls_per_second else { return false };
        let (now, until) = (Instant::now(), self.paid_until.unwrap_or_else(Instant::now));
        let over = until.saturating_duration_since(now) >= Duration::from_secs(1);
        self.paid_until = Some(if over { until } else { until.max(now) + Duration::from_secs_f64(1.0 / rate) });
        over
    }

    /// The error that the caller's permissions or an outage give a call, on any service.
    fn refusal(&mut self, call: &Call) -> Option<Reply> {
        let Faults { denied, allowed, outage, .. } = &self.faults;
        let covers = |(action, text): &(String, String)| {
            *action == call.action && call.params.values().any(|value| value.contains(text))
        };
        let is_unlisted = call.service == "iam" && allowed.as_ref().is_some_and(|all| !all.iter().any(covers));
        if is_unlisted || denied.contains(&call.action.as_str()) {
            let message = format!("The caller is not authorized to perform: {}:{}", call.service, call.action);
            return Some(Reply::error(403, "AccessDenied", &message));
        }
        let Outage { code, lasts, .. } = outage.filter(|outage| outage.action == call.action)?;
        let message = "The role with name it cannot be found, or the rate is exceeded.";
        (self.outage_began.get_or_insert_with(Instant::now).elapsed() < lasts).then(|| Reply::error(400, code, message))
    }

    /// The refusal that a call gets before it has any effect, and whether its reply will be lost.
    fn fate(&mut self, action: &str) -> (Option<Reply>, bool) {
        let once = |actions: &mut Vec<&str>| {
            actions.iter().position(|other| *other == action).map(|at| actions.remove(at)).is_some()
        };
        if self.is_throttled() {
            return (Some(Reply::error(400, "Throttling", "Rate exceeded")), false);
        }
        if once(&mut self.faults.fail_once) || self.chance(self.faults.server_errors) {
            return (Some(Reply::error(503, "ServiceUnavailable", "Try again later.")), false);
        }
        (None, once(&mut self.faults.lose_once) || self.chance(self.faults.lost_replies))
    }
}

impl Proxy {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the proxy has not panicked")
    }

    async fn answer_unless_held(&self, call: &Call) -> Option<Reply> {
        let matches = |action: &str| action == call.action || (action == ANY_WRITE && !call.is_read());
        self.state().in_flight += 1;
        let held = self.holds.find(matches);
        let takes_effect = held.as_ref().is_none_or(|held| held.moment == Moment::AfterEffect);
        let reply = if takes_effect { self.answer(call).await } else { None };
        self.state().in_flight -= 1;
        let Some(held) = held else { return reply };
        let _ = tokio::task::spawn_blocking(move || held.wait()).await;
        None
    }

    /// The reply to a call, with all faults. `None` drops the connection.
    async fn answer(&self, call: &Call) -> Option<Reply> {
        self.state().calls.push(call.clone());
        if let Some(refusal) = self.state().refusal(call) {
            return Some(refusal);
        }
        Some(match call.service.as_str() {
            "iam" => self.iam(call).await?,
            "" if call.action == "GET /federation/credentials" => single_sign_on(call),
            _ => match Owner::of(call) {
                Some((owner, access)) => self.policy_call(call, &owner, &access).await?,
                None => self.respelled_reply(call, self.unfaulted(call).await),
            },
        })
    }

    async fn iam(&self, call: &Call) -> Option<Reply> {
        let ((refusal, lost), progress, latency) = {
            let mut state = self.state();
            (state.fate(&call.action), state.replica_progress(call), state.faults.latency)
        };
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }
        let early = match (refusal.or_else(|| self.continued(call)), progress) {
            (None, Some(progress)) => self.behind(call, progress).await,
            (early, _) => early,
        };
        let whole = if let Some(reply) = early { reply } else { self.primary(call).await };
        let mut reply = self.first_page(call, whole);
        if let Some(tag) =
            self.state().faults.left_out_of_bulk.filter(|_| call.action.ends_with("AuthorizationDetails"))
        {
            reply.body = xml::rewrite(&reply.body, tag, |_| String::new());
        }
        for tag in gaps::DOCUMENTS {
            reply.body =
                xml::rewrite(&reply.body, tag, |document| gaps::encode(&self.respelled(&gaps::decode(document))));
        }
        (!lost).then_some(reply)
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
