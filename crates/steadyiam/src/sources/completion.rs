//! Completes a planned resource. Each unknown value that bears on access becomes its evaluated value, or a marked text
//! that says why it is not known.

use std::collections::BTreeMap;

use steadyiam_access::{Planned, UNKNOWN_MARK, reads};
use steadyiam_catalog::{TypeSpec, spec};
use steadyiam_terraform::plan::ResourceChange;
use steadyiam_terraform::{Object, Value};

use super::evaluator::SourceEvaluator;
use super::predict::Predictor;
use super::secrets::Secrets;

/// The attributes by which other resources refer to an object. The service chooses them unless they are set.
const IDENTIFIERS: [&str; 9] = ["access_key", "arn", "bucket", "group_id", "id", "key_id", "name", "url", "user_id"];

pub(super) struct Completer<'a, 'p> {
    pub(super) predictor: &'a Predictor<'p>,
    pub(super) evaluator: Option<&'a SourceEvaluator<'p>>,
    /// For each of the evaluator's stand-in accounts, the account that the sources show.
    pub(super) adopted: BTreeMap<String, String>,
    pub(super) secrets: &'a mut Secrets,
    /// Without the plan's source, an argument with one reference is taken to have the value that it refers to.
    pub(super) follows_references: bool,
    pub(super) has_followed: bool,
}

/// `value` with a text from `mark` in place of each unknown part. `mark` gets a number, to tell the parts apart.
fn marked(value: &Value, mark: &impl Fn(usize) -> String, count: &mut usize) -> Value {
    match value {
        Value::Unknown => {
            *count += 1;
            Value::String(mark(*count))
        }
        Value::List(items) => Value::List(items.iter().map(|item| marked(item, mark, count)).collect()),
        Value::Map(members) => {
            Value::Map(members.iter().map(|(key, member)| (key.clone(), marked(member, mark, count))).collect())
        }
        known => known.clone(),
    }
}

fn placeholder(resource: &ResourceChange, attribute: &str) -> String {
    format!("<{}.{attribute}>", resource.address.replace(['/', ':', '*', '?'], "_"))
}

impl Completer<'_, '_> {
    /// What the plan does to the resource, and the attributes that evaluating showed to be sensitive.
    pub(super) fn planned(&mut self, resource: &ResourceChange) -> (Planned, Vec<&'static str>) {
        let (change, mut sensitive) = (&resource.change, Vec::new());
        let mut after = match change.after() {
            // No change, or a `forget`, which leaves the object as it is.
            _ if !resource.is_changed() && !change.does("create") => return (Planned::Kept, sensitive),
            Some(after) => after,
            None => return (Planned::Deleted, sensitive),
        };
        let spec = spec(&resource.type_name);
        let policies = spec.map_or(Vec::new(), |spec| self.policies(resource, spec, &mut after, &mut sensitive));
        for name in reads(&resource.type_name).into_iter().filter(|name| !policies.contains(name)) {
            if !after.value(name).is_known() {
                let followed = self.followed(resource, name);
                self.has_followed |= followed.is_some();
                let (value, is_sensitive) =
                    followed.unwrap_or_else(|| self.argument(resource, name, after.value(name)));
                sensitive.extend(is_sensitive.then_some(name));
                after.set_value(name, value);
            }
        }
        (if change.does("create") { Planned::Created(after) } else { Planned::Updated(after) }, sensitive)
    }

    /// `value` with each symbol spelled out as a stand-in name, in the account that the sources show.
    fn spelled(&self, value: &Value) -> Value {
        match (value, self.evaluator) {
            (Value::String(text), Some(evaluator)) => {
                let text = evaluator.symbols().spelled(text);
                let adopt = |field| self.adopted.get(field).map_or(field, String::as_str);
                Value::String(Vec::from_iter(text.split(':').map(adopt)).join(":"))
            }
            (Value::List(items), _) => Value::List(items.iter().map(|item| self.spelled(item)).collect()),
            (Value::Map(members), _) => {
                Value::Map(members.iter().map(|(key, member)| (key.clone(), self.spelled(member))).collect())
            }
            _ => value.clone(),
        }
    }

    /// Fills the unknown policies into `after`. Returns all the type's policy attributes, which need no further work.
    fn policies(
        &self,
        resource: &ResourceChange,
        spec: &TypeSpec,
        after: &mut Object,
        sensitive: &mut Vec<&'static str>,
    ) -> Vec<&'static str> {
        let all = Vec::from_iter(spec.policies.iter().map(|slot| slot.top_level()));
        let unknown = Vec::from_iter(all.iter().copied().filter(|name| !after.value(name).is_known()));
        let completion =
            self.evaluator.filter(|_| !unknown.is_empty()).map(|evaluator| evaluator.complete(resource, spec, after));
        for name in unknown {
            let is_unset = completion.as_ref().and_then(|completion| completion.is_unset.get(name).copied());
            let is_unset = is_unset.unwrap_or_else(|| self.predictor.is_configured(resource, name) == Some(false));
            if is_unset && *after.value(name) == Value::Unknown {
                continue;
            }
            let mut derivations =
                completion.iter().flat_map(|all| &all.derivations).filter(|(path, _)| path.starts_with(name));
            sensitive.extend(derivations.clone().any(|(_, derivation)| derivation.sensitive).then_some(name));
            let why = derivations.find_map(|(_, derivation)| Some(derivation.obstacle.as_ref()?.to_string()));
            let advice = if self.evaluator.is_some() { "" } else { "; review the saved plan itself" };
            let why = why.map_or(advice.to_owned(), |why| format!(" ({why})"));
            let mark = |nth: usize| {
                let part = if nth > 1 { format!(", part {nth},") } else { String::new() };
                format!("{UNKNOWN_MARK}{}.{name}{part} is known only after apply{why}", resource.address)
            };
            after.set_value(name, marked(&self.spelled(after.value(name)), &mark, &mut 0));
        }
        all
    }

    /// The value of an argument that only refers to a new object: that object's name, or a placeholder for its ARN, and
    /// whether it is sensitive. A role's name does for its ARN wherever a role is meant.
    fn followed(&self, resource: &ResourceChange, name: &str) -> Option<(Value, bool)> {
        (self.follows_references && self.evaluator.is_none()).then_some(())?;
        let (other, attribute) = self.predictor.sole_reference(resource, name)?;
        let object = spec(&other.type_name)?.object.filter(|_| IDENTIFIERS.contains(&attribute))?;
        let (own, referred) = (other.change.known_after()[object.name].as_str(), object.referred_by);
        let text = own.filter(|_| referred == object.name).map_or_else(|| placeholder(other, referred), str::to_owned);
        Some((Value::String(text), other.change.is_sensitive(Some(object.name))))
    }

    /// The value of an unknown argument, and whether it is sensitive. It stays unknown if it is left to the service.
    fn argument(&self, resource: &ResourceChange, name: &str, planned: &Value) -> (Value, bool) {
        let reference = placeholder(resource, name);
        let (value, is_sensitive) = match self.evaluator {
            Some(evaluator) => evaluator.symbolic(resource, name, IDENTIFIERS.contains(&name)),
            None if *planned == Value::Unknown && self.predictor.is_configured(resource, name) != Some(true) => {
                // If the plan lacks the configuration, only identifiers and tags are taken to be left to the service.
                let is_unset = self.predictor.is_configured(resource, name).is_some()
                    || IDENTIFIERS.contains(&name)
                    || name.starts_with("tags");
                (if is_unset { Value::Null } else { Value::Unknown }, false)
            }
            None => (Value::Unknown, false),
        };
        let value = match value {
            Value::Null if IDENTIFIERS.contains(&name) => return (Value::String(reference), is_sensitive),
            Value::Null => return (planned.clone(), is_sensitive),
            Value::Unknown => planned.clone(),
            value => self.spelled(&value),
        };
        (marked(&value, &|nth| format!("{UNKNOWN_MARK}{reference}{}", "'".repeat(nth - 1)), &mut 0), is_sensitive)
    }
}
