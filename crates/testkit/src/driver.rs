//! Calls a provider in process as core would, for tests that take milliseconds.

use std::sync::Arc;

use prost::Message;
use serde_json::{Value as Json, json};
use steadyiam_plugin::proto;
use steadyiam_plugin::serve::{Handler, Reply};
use steadyiam_terraform::Value;

use crate::{block_on, notes};

#[derive(Clone)]
pub struct Driver(Arc<dyn Handler>);

/// One resource, as core stores it. Its value is null if the resource does not exist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub type_name: String,
    pub value: Json,
    pub private: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub state: State,
    /// The attributes that force a replacement, after a plan.
    pub replacing: Vec<String>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl State {
    pub fn none(type_name: &str) -> Self {
        Self { type_name: type_name.to_owned(), ..Self::default() }
    }

    /// This state as if an hour had gone by, after which a change by hand is no longer taken for a stale read.
    pub fn an_hour_later(&self) -> Self {
        Self { private: notes::in_private_data(&self.private, notes::an_hour_earlier), ..self.clone() }
    }

    pub fn text(&self, attribute: &str) -> &str {
        self.value[attribute].as_str().unwrap_or_else(|| panic!("no {attribute} in {}", self.value))
    }
}

impl Outcome {
    fn new(
        type_name: &str,
        value: Option<&proto::DynamicValue>,
        private: Vec<u8>,
        diagnostics: &[proto::Diagnostic],
    ) -> Self {
        let of = |severity| {
            diagnostics
                .iter()
                .filter(|d| d.severity == severity)
                .map(|d| format!("{}: {}", d.summary, d.detail))
                .collect()
        };
        let state =
            State { type_name: type_name.to_owned(), value: to_json(proto::decode(value).expect("a value")), private };
        Self {
            state,
            replacing: Vec::new(),
            errors: of(proto::Diagnostic::ERROR),
            warnings: of(proto::Diagnostic::WARNING),
        }
    }

    #[track_caller]
    pub fn ok(self) -> State {
        assert!(self.errors.is_empty(), "{:#?}", self.errors);
        self.state
    }

    /// Asserts an error that has each of `words`.
    #[track_caller]
    pub fn fails(self, words: &[&str]) -> State {
        assert!(
            self.errors.iter().any(|error| words.iter().all(|word| error.contains(word))),
            "no error has {words:?}: {:#?}",
            self.errors
        );
        self.state
    }
}

impl Driver {
    /// Stands for an unknown value, in configurations and in the states that come back.
    pub const UNKNOWN: &str = "(known after apply)";

    pub fn new(handler: impl Handler) -> Self {
        Self(Arc::new(handler))
    }

    /// Like `new`, for a caller that keeps its own reference to the provider.
    pub fn sharing(handler: Arc<dyn Handler>) -> Self {
        Self(handler)
    }

    pub fn call<A: Message + Default>(&self, method: &str, request: impl Message) -> A {
        match block_on(self.0.call(method, request.encode_to_vec().into())) {
            Ok(Reply::One(message)) => A::decode(message).expect("a reply of this type"),
            _ => panic!("{method} got no single reply"),
        }
    }

    pub fn configure(&self, config: Json) -> Outcome {
        let prepared: proto::PrepareConfigResponse =
            self.call("PrepareProviderConfig", proto::PrepareConfigRequest { config: encode(&config) });
        let mut diagnostics = prepared.diagnostics;
        if diagnostics.iter().all(|diagnostic| diagnostic.severity != proto::Diagnostic::ERROR) {
            let request = proto::ConfigureRequest { config: encode(&config), ..Default::default() };
            diagnostics.extend(self.call::<proto::DiagnosticsResponse>("Configure", request).diagnostics);
        }
        Outcome::new("", None, Vec::new(), &diagnostics)
    }

    fn validate(&self, method: &str, type_name: &str, config: &Json) -> Outcome {
        let request =
            proto::ValidateRequest { type_name: type_name.to_owned(), config: encode(config), capabilities: None };
        Outcome::new(type_name, None, Vec::new(), &self.call::<proto::DiagnosticsResponse>(method, request).diagnostics)
    }

    /// Validates and plans. A null `config` plans a destroy.
    pub fn plan(&self, prior: &State, config: &Json) -> Outcome {
        let validated = self.validate("ValidateResourceTypeConfig", &prior.type_name, config);
        if !config.is_null() && !validated.errors.is_empty() {
            return validated;
        }
        self.plan_validated(prior, config)
    }

    fn plan_validated(&self, prior: &State, config: &Json) -> Outcome {
        let State { type_name, value, private } = prior.clone();
        let request = proto::PlanRequest {
            type_name,
            prior: encode(&value),
            config: encode(config),
            proposed: encode(config),
            private,
            ..Default::default()
        };
        let reply: proto::PlanResponse = self.call("PlanResourceChange", request);
        let replacing = reply.requires_replace.iter().filter_map(|path| path.steps[0].attribute_name.clone()).collect();
        Outcome {
            replacing,
            ..Outcome::new(&prior.type_name, reply.planned.as_ref(), reply.private, &reply.diagnostics)
        }
    }

    /// Plans, and applies the plan if there is anything to do.
    pub fn apply(&self, prior: &State, config: &Json) -> Outcome {
        self.apply_plan(prior, self.plan(prior, config), config)
    }

    fn apply_plan(&self, prior: &State, plan: Outcome, config: &Json) -> Outcome {
        if !plan.errors.is_empty() || plan.state.value == prior.value {
            return Outcome { state: prior.clone(), ..plan };
        }
        if !plan.replacing.is_empty() {
            let destroyed = self.destroy(prior);
            if !destroyed.errors.is_empty() {
                return destroyed;
            }
            // Core does not validate a replacement's second plan.
            return self.apply_plan(&destroyed.state, self.plan_validated(&destroyed.state, config), config);
        }
        self.carry_out(prior, &plan.state, config)
    }

    /// Applies a plan that was made earlier.
    pub fn carry_out(&self, prior: &State, planned: &State, config: &Json) -> Outcome {
        let State { type_name, value, private } = planned.clone();
        let request = proto::ApplyRequest {
            type_name,
            prior: encode(&prior.value),
            planned: encode(&value),
            config: encode(config),
            private,
            ..Default::default()
        };
        let reply: proto::ApplyResponse = self.call("ApplyResourceChange", request);
        Outcome::new(&prior.type_name, reply.state.as_ref(), reply.private, &reply.diagnostics)
    }

    pub fn create(&self, type_name: &str, config: &Json) -> Outcome {
        self.apply(&State::none(type_name), config)
    }

    pub fn destroy(&self, prior: &State) -> Outcome {
        self.apply(prior, &Json::Null)
    }

    pub fn refresh(&self, prior: &State) -> Outcome {
        let State { type_name, value, private } = prior.clone();
        let reply: proto::ReadResponse = self.call(
            "ReadResource",
            proto::ReadRequest { type_name, state: encode(&value), private, ..Default::default() },
        );
        Outcome::new(&prior.type_name, reply.state.as_ref(), reply.private, &reply.diagnostics)
    }

    /// Imports by id, or by identity if `key` is an object, and refreshes.
    pub fn import(&self, type_name: &str, key: impl Into<Json>) -> Outcome {
        let key = key.into();
        let identity = key.is_object().then(|| proto::IdentityData { identity_data: encode(&key) });
        let request = proto::ImportRequest {
            type_name: type_name.to_owned(),
            id: key.as_str().unwrap_or_default().to_owned(),
            identity,
        };
        let mut reply: proto::ImportResponse = self.call("ImportResourceState", request);
        let imported = reply.imported.pop().unwrap_or_default();
        let outcome = Outcome::new(type_name, imported.state.as_ref(), imported.private, &reply.diagnostics);
        if outcome.errors.is_empty() { self.refresh(&outcome.state) } else { outcome }
    }

    pub fn read_data(&self, type_name: &str, config: &Json) -> Outcome {
        let validated = self.validate("ValidateDataSourceConfig", type_name, config);
        if !validated.errors.is_empty() {
            return validated;
        }
        let reply: proto::ReadDataResponse = self
            .call("ReadDataSource", proto::ReadDataRequest { type_name: type_name.to_owned(), config: encode(config) });
        Outcome::new(type_name, reply.state.as_ref(), Vec::new(), &reply.diagnostics)
    }

    pub fn function(&self, name: &str, arguments: &[Json]) -> Result<Json, String> {
        let request =
            proto::CallRequest { name: name.to_owned(), arguments: arguments.iter().filter_map(encode).collect() };
        let reply: proto::CallResponse = self.call("CallFunction", request);
        reply.error.map_or_else(
            || Ok(to_json(proto::decode(reply.result.as_ref()).expect("a value"))),
            |error| Err(error.text),
        )
    }

    pub fn stop(&self) {
        self.call::<proto::Empty>("Stop", proto::Empty {});
    }
}

fn encode(json: &Json) -> Option<proto::DynamicValue> {
    Some(proto::encode(&from_json(json)))
}

fn from_json(json: &Json) -> Value {
    match json {
        Json::String(text) if text == Driver::UNKNOWN => Value::Unknown,
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
        Json::Object(members) => {
            Value::Map(members.iter().map(|(key, value)| (key.clone(), from_json(value))).collect())
        }
        plain => plain.clone().into(),
    }
}

fn to_json(value: Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Unknown => Driver::UNKNOWN.into(),
        Value::Bool(flag) => flag.into(),
        Value::Number(digits) => serde_json::from_str(&digits).expect("a number"),
        Value::String(text) => text.into(),
        Value::Bytes(bytes) => json!(String::from_utf8_lossy(&bytes)),
        Value::List(items) => items.into_iter().map(to_json).collect(),
        Value::Map(members) => Json::Object(members.into_iter().map(|(key, value)| (key, to_json(value))).collect()),
    }
}
