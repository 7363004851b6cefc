//! Filling in from the configuration's source what a plan has as "known after apply".

use std::cell::{Ref, RefCell};
use std::collections::HashMap;

use serde_json::Value as Json;
use steadyiam_catalog::type_names::Provider;
use steadyiam_catalog::{Computed, PolicyPurpose, PolicySlot, ProviderCode, TypeSpec};
use steadyiam_terraform::evaluate::{Datum, Evaluated, Evaluator, Gap, Outcome, Source, Stop, Symbols, unknown};
use steadyiam_terraform::plan::{Plan, ResourceChange};
use steadyiam_terraform::{Object, Value};

pub(crate) const PROVIDER_CODE: ProviderCode = ProviderCode {
    policy_document: |provider, arguments| match provider {
        Provider::Aws => steadyiam_aws::policy_document(arguments).ok(),
        Provider::Minio => steadyiam_minio::policy_document(arguments).ok().map(|json| [json.clone(), json]),
    },
    function: steadyiam_aws::call_function,
};

const PROVIDER_DECIDES: &str = "it turns out unset, and the provider then decides whether the old policy stays";

pub(crate) struct SourceEvaluator<'p> {
    evaluator: RefCell<Evaluator<'p>>,
    /// By address, each completion with the attributes that it filled in. A resource is completed twice, for its
    /// policies and for the findings, and evaluating it again would spend the budget twice.
    completed: RefCell<HashMap<String, (Completion, Object)>>,
    pub(crate) computed: &'p Computed<'p>,
}

/// Why a policy is not evaluated.
#[derive(Clone)]
pub(crate) struct Obstacle {
    pub(crate) cause: String,
    /// The file and the line.
    pub(crate) place: Option<(String, usize)>,
}

/// How a policy that is unknown in the plan was evaluated.
#[derive(Clone, Default)]
pub(crate) struct Derivation {
    pub(crate) sensitive: bool,
    pub(crate) deferred_by: Vec<String>,
    pub(crate) obstacle: Option<Obstacle>,
}

/// The outcome of evaluating one resource's unknown policies.
#[derive(Clone, Default)]
pub(crate) struct Completion {
    /// By each policy's path.
    pub(crate) derivations: HashMap<String, Derivation>,
    /// For each attribute that was evaluated, whether it is unset and so left to the service.
    pub(crate) is_unset: HashMap<&'static str, bool>,
}

impl From<Gap> for Obstacle {
    fn from(Gap { cause, place }: Gap) -> Self {
        Self { cause: cause.to_string(), place: place.map(|place| (place.file.to_string(), place.line)) }
    }
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.place.iter().try_for_each(|(file, line)| write!(f, "{file}, line {line}: "))?;
        f.write_str(&self.cause)
    }
}

/// The text of an evaluated policy, with its symbols. The policy counts as evaluated only if its statements, effects,
/// actions and operators are all known.
fn policy_text(value: &Datum) -> Outcome<Value> {
    if value.is_null()? {
        return Ok(Value::Null);
    }
    let text = value.text()?;
    if text.has_symbols()
        && !serde_json::from_str(text.with_symbols()).is_ok_and(|json| has_symbols_only_in_names(&json))
    {
        return unknown("more than the names in it is known only after apply");
    }
    if Symbols::can_widen(text.with_symbols()) {
        return unknown("a name that may be empty stands beside a wildcard");
    }
    Ok(text.with_symbols().into())
}

fn has_symbols_only_in_names(level: &Json) -> bool {
    match level {
        Json::Array(statements) => statements.iter().all(has_symbols_only_in_names),
        Json::Object(members) => members.iter().all(|(key, value)| match key.as_str() {
            "Id" | "Sid" | "Resource" | "NotResource" => true,
            "Principal" | "NotPrincipal" | "Condition" => {
                value.as_object().is_some_and(|kinds| !kinds.keys().any(|kind| Symbols::are_in(kind))) || *value == "*"
            }
            _ => !Symbols::are_in(key) && has_symbols_only_in_names(value),
        }),
        other => !other.as_str().is_some_and(Symbols::are_in),
    }
}

impl<'p> SourceEvaluator<'p> {
    pub(crate) fn new(plan: &'p Plan, source: &'p Source, computed: &'p Computed<'p>) -> Self {
        Self {
            evaluator: RefCell::new(Evaluator::new(plan, source, computed)),
            completed: RefCell::default(),
            computed,
        }
    }

    pub(crate) fn symbols(&self) -> Ref<'_, Symbols> {
        Ref::map(self.evaluator.borrow(), Evaluator::symbols)
    }

    /// Evaluates the resource's unknown policies, and puts their texts into `after`, with their symbols.
    pub(crate) fn complete(&self, resource: &ResourceChange, spec: &TypeSpec, after: &mut Object) -> Completion {
        if let Some((completion, filled)) = self.completed.borrow_mut().remove(&resource.address) {
            filled.iter().for_each(|(name, value)| after.set_value(name, value.clone()));
            return completion;
        }
        let completion = self.work_out(resource, spec, after);
        if !completion.is_unset.is_empty() {
            let filled = completion.is_unset.keys().map(|name| ((*name).to_owned(), after.value(name).clone()));
            self.completed.borrow_mut().insert(resource.address.clone(), (completion.clone(), filled.collect()));
        }
        completion
    }

    fn work_out(&self, resource: &ResourceChange, spec: &TypeSpec, after: &mut Object) -> Completion {
        let mut completion = Completion::default();
        let policies = spec.policies_in(after);
        for slot in &spec.policies {
            let name = slot.top_level();
            if !policies.iter().any(|policy| policy.attribute == name && policy.value == Value::Unknown) {
                continue;
            }
            let Evaluated { value, place, deferred_by } =
                self.evaluator.borrow_mut().evaluate_argument(&resource.address, name);
            let value = value.map_err(Stop::Unknown);
            let is_unset = value
                .as_ref()
                .is_ok_and(|value| value.is_null().unwrap_or(false) || value.items().is_ok_and(<[_]>::is_empty));
            // An argument that is not written at all has no place in the source. The plan's own rules then apply.
            let is_left_to_service = is_unset
                && (place.is_none() || (resource.change.does("create") && slot.purpose != PolicyPurpose::Session));
            completion.is_unset.insert(name, is_left_to_service);
            let sensitive = value.as_ref().is_ok_and(Datum::is_sensitive);
            let outcomes = match value {
                _ if is_left_to_service => continue,
                _ if is_unset && !spec.is_only_a_policy() && slot.purpose != PolicyPurpose::Session => {
                    Err(Stop::Unknown(Gap::new(PROVIDER_DECIDES)))
                }
                value => value.and_then(|value| self.fill(slot, &value, after)),
            };
            let outcomes = outcomes.unwrap_or_else(|stop| vec![Some(Err(stop)); policies.len()]);
            let filled = spec.policies_in(after).into_iter().filter(|policy| policy.attribute == name);
            for (policy, outcome) in filled.zip(outcomes).filter_map(|(policy, outcome)| Some((policy, outcome?))) {
                let gap =
                    outcome.err().map(Stop::into_gap).map(|gap| Gap { place: gap.place.or(place.clone()), ..gap });
                let derivation = completion.derivations.entry(policy.path).or_default();
                let obstacle = gap.map(Obstacle::from).or(derivation.obstacle.take());
                *derivation = Derivation { sensitive, deferred_by: deferred_by.clone(), obstacle };
            }
        }
        completion
    }

    /// Puts `value` into the slot in `after`. Returns each policy's outcome in order, with `None` for one that the plan
    /// already knows.
    fn fill(&self, slot: &PolicySlot, value: &Datum, after: &mut Object) -> Outcome<Vec<Option<Outcome<()>>>> {
        let Some(block) = slot.block else {
            after.set_value(slot.attribute, policy_text(value)?);
            return Ok(vec![Some(Ok(()))]);
        };
        let (mut items, mut outcomes) = (Vec::new(), Vec::new());
        for item in value.items()? {
            let name = item.member("name").map_or(Value::Unknown, |name| self.in_words(&name, |shown| shown));
            let is_planned = |one: &&Value| {
                *one.member("name") == name && name.as_str().is_some() && one.member(slot.attribute).is_known()
            };
            if let Some(planned) =
                after.value(block).items().iter().find(is_planned).filter(|planned| !items.contains(*planned))
            {
                items.push(planned.clone());
                outcomes.push(None);
                continue;
            }
            let text = item.member(slot.attribute).and_then(|policy| policy_text(&policy));
            items.push(Value::Map(
                [("name".to_owned(), name), (slot.attribute.to_owned(), text.clone().unwrap_or(Value::Unknown))].into(),
            ));
            outcomes.push(Some(text.map(drop)));
        }
        after.set_value(block, Value::List(items));
        Ok(outcomes)
    }

    /// The value of an argument that is a name or a list of names. `late` gives words for a name that has symbols. The
    /// result is unknown if the value is sensitive or cannot be evaluated.
    pub(crate) fn argument(
        &self,
        resource: &ResourceChange,
        name: &str,
        late: impl Fn(String) -> String + Copy,
    ) -> Value {
        let value = self.evaluator.borrow_mut().evaluate_argument(&resource.address, name).value;
        value.map_or(Value::Unknown, |value| self.in_words(&value, late))
    }

    /// Like [`Self::argument`], for an attribute as other resources see it, such as a computed ARN.
    pub(crate) fn attribute(
        &self,
        resource: &ResourceChange,
        name: &str,
        late: impl Fn(String) -> String + Copy,
    ) -> Value {
        let value = self.evaluator.borrow_mut().attribute_at(&resource.address, name);
        value.map_or(Value::Unknown, |value| self.in_words(&value, late))
    }

    /// An argument with its symbols, and whether it is sensitive. One that is not set is null, or with `or_computed`
    /// what the provider will compute.
    pub(crate) fn symbolic(&self, resource: &ResourceChange, name: &str, or_computed: bool) -> (Value, bool) {
        fn partly(value: &Datum) -> Value {
            let by_item = || Some(Value::List(value.items().ok()?.iter().map(partly).collect()));
            value.to_strings().ok().or_else(by_item).unwrap_or(Value::Unknown)
        }
        let mut evaluator = self.evaluator.borrow_mut();
        let given = evaluator.evaluate_argument(&resource.address, name).value.ok();
        let is_unset = given.as_ref().is_some_and(|given| given.is_null().unwrap_or(false));
        let computed = || evaluator.attribute_at(&resource.address, name).ok().filter(|value| value.text().is_ok());
        let value = (or_computed && (is_unset || given.is_none())).then(computed).flatten().or(given);
        value.map_or((Value::Unknown, false), |value| (partly(&value), value.is_sensitive()))
    }

    /// The file and the line of an argument, or else of its resource.
    pub(crate) fn place(&self, address: &str, name: &str) -> Option<(String, usize)> {
        self.evaluator.borrow_mut().place_at(address, name).map(|place| (place.file.to_string(), place.line))
    }

    fn in_words(&self, value: &Datum, late: impl Fn(String) -> String + Copy) -> Value {
        match (value.items(), value.text()) {
            _ if value.is_sensitive() => Value::Unknown,
            (Ok(items), _) => Value::List(items.iter().map(|item| self.in_words(item, late)).collect()),
            (_, Ok(text)) if text.has_symbols() => Value::String(late(self.symbols().shown(text.with_symbols()))),
            (_, Ok(text)) => text.known().map_or(Value::Unknown, Value::from),
            _ if value.is_null().unwrap_or(false) => Value::Null,
            _ => Value::Unknown,
        }
    }
}
