//! An apply in progress. It always knows what the state should be if the operation stops here, by error or by panic.

use crate::{Block, Diagnostic, Field, FieldType, Object, Private, Value};

#[derive(Clone)]
pub struct Apply {
    pub type_name: String,
    prior: Object,
    planned: Object,
    config: Object,
    /// What the service is known to hold. `None` while there is no object.
    reached: Option<Object>,
    /// Each value given to [`Apply::passed`].
    history: Vec<(&'static str, Value)>,
    pub private: Private,
    pub warnings: Vec<Diagnostic>,
}

impl Apply {
    pub fn new(
        type_name: String,
        prior: Option<Object>,
        planned: Option<Object>,
        config: Option<Object>,
        private: Private,
    ) -> Self {
        Self {
            type_name,
            reached: prior.clone(),
            prior: prior.unwrap_or_default(),
            planned: planned.unwrap_or_default(),
            config: config.unwrap_or_default(),
            history: Vec::new(),
            private,
            warnings: Vec::new(),
        }
    }

    /// The prior state. Empty during a create.
    pub fn prior(&self) -> &Object {
        &self.prior
    }

    /// The planned state. Empty during a delete.
    pub fn planned(&self) -> &Object {
        &self.planned
    }

    /// The configuration, which has the user's own text where the plan has a re-spelled one.
    pub fn config(&self) -> &Object {
        &self.config
    }

    pub fn changes<T>(&self, field: Field<T>) -> bool {
        let before = self.prior.value(field.name);
        let after = self.planned.value(field.name);
        before != after && !(before.is_empty() && after.is_empty())
    }

    /// Gives an unknown field its value. A known field is left as it is, since what the plan promised cannot change.
    pub fn fill<T: FieldType>(&mut self, field: Field<T>, value: impl Into<T>) {
        if !self.planned.is_known(field) {
            self.planned.set(field, value);
            self.wrote(field);
        }
    }

    /// Stores another value than the plan gave. Core allows that under the legacy type system, and whatever was planned
    /// from the old value follows only in the next plan.
    pub fn revise<T: FieldType>(&mut self, field: Field<T>, value: impl Into<T>) {
        self.planned.set(field, value);
        self.wrote(field);
    }

    /// Records that the object exists. A new one is taken to be as planned.
    pub fn created(&mut self) {
        self.reached.get_or_insert_with(|| self.planned.clone());
    }

    /// Records that the service holds the planned value of `field`.
    pub fn wrote<T>(&mut self, field: Field<T>) {
        if let Some(reached) = &mut self.reached {
            reached.set_value(field.name, self.planned.value(field.name).clone());
        }
    }

    /// Records that the service holds `value`, a step on the way to the planned one. It is stored only if the operation
    /// fails.
    pub fn passed<T: FieldType>(&mut self, field: Field<T>, value: T) {
        let value = value.into_value();
        if let Some(reached) = &mut self.reached {
            reached.set_value(field.name, value.clone());
        }
        self.history.push((field.name, value));
    }

    /// The values that `attribute` has passed through.
    pub fn history(&self, attribute: &str) -> impl Iterator<Item = &Value> {
        self.history.iter().filter(move |(name, _)| *name == attribute).map(|(_, value)| value)
    }

    /// Turns a create into an update of `found`, an object that an earlier attempt made.
    /// What a read does not give, such as a secret, counts as not written yet.
    pub fn take_over(&mut self, block: &Block, found: &Object, realm: Option<&str>) {
        let known = block.map(|attribute| match found.value(attribute.name) {
            Value::Null => Value::Null,
            _ => self.planned.value(attribute.name).clone().without_unknowns(),
        });
        self.prior = block.refreshed(&known, found, realm);
        self.planned =
            block.map(|attribute| match (self.planned.value(attribute.name), self.prior.value(attribute.name)) {
                (Value::Unknown, found) if !found.is_null() => found.clone(),
                (planned, _) => planned.clone(),
            });
        self.reached = Some(self.prior.clone());
    }

    /// The state to store.
    pub fn outcome(&self, succeeded: bool) -> Option<Object> {
        let deleting = self.planned == Object::default();
        let state = if succeeded { (!deleting).then(|| self.planned.clone()) } else { self.reached.clone() };
        Object::from_value(state.map_or(Value::Null, Object::into_value).without_unknowns())
    }
}
