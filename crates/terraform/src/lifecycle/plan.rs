//! Planning: a pure function of the prior state and the configuration.

use super::blend::{is_blank, partner};
use crate::{Attribute, Declaration, Diagnostic, Object, Private, Type, Value};

pub struct Plan {
    /// `None` for a create.
    pub prior: Option<Object>,
    pub config: Object,
    pub planned: Object,
    pub private: Private,
    pub diagnostics: Vec<Diagnostic>,
}

impl Plan {
    pub fn new(
        declaration: &Declaration,
        prior: Option<Object>,
        config: Object,
        private: Private,
        realm: Option<&str>,
    ) -> Self {
        let block = &declaration.block;
        let mut planned = block.map(|attribute| {
            attribute.plan(config.value(attribute.name), prior.as_ref().map(|prior| prior.value(attribute.name)), realm)
        });
        let mut diagnostics = Vec::new();
        let subject = declaration.subject(&planned);
        for attribute in &block.attributes {
            let before = |name: &str| prior.as_ref().map_or(&Value::Null, |prior| prior.value(name));
            if attribute.follows.iter().any(|source| planned.value(source) != before(source)) {
                planned.set_value(attribute.name, Value::Unknown);
            }
            let name = attribute.name;
            let found = attribute.check(config.value(name), planned.value(name), before(name), &subject, realm);
            diagnostics.extend(found.into_iter().map(|diagnostic| diagnostic.at(name)));
        }
        Self { prior, config, planned, private, diagnostics }
    }

    /// The attributes whose change replaces the object.
    pub fn replacing(&self, declaration: &Declaration) -> Vec<&'static str> {
        let Some(prior) = &self.prior else { return Vec::new() };
        let replaces = |attribute: &&Attribute| {
            attribute.replaces && self.planned.value(attribute.name) != prior.value(attribute.name)
        };
        declaration.block.attributes.iter().filter(replaces).map(|attribute| attribute.name).collect()
    }
}

impl Attribute {
    fn plan(&self, config: &Value, prior: Option<&Value>, realm: Option<&str>) -> Value {
        let blank = config.as_str() == Some("") || (self.is_block && config.is_empty());
        let unset = config.is_null() || blank;
        let wanted = match (&self.default, prior) {
            _ if self.write_only => return Value::Null,
            _ if self.null_is_not_empty || matches!(self.kind, Type::Object(_)) => config,
            (_, Some(prior)) if unset && self.computed => return prior.clone(),
            (_, None) if unset && self.computed && !self.is_block => return Value::Unknown,
            (Some(default), _) if unset => default,
            _ => config,
        };
        if self.may_change_shape(wanted, prior) {
            return Value::Unknown;
        }
        prior.map_or_else(|| wanted.clone(), |prior| self.blend(wanted, prior, realm))
    }

    /// Whether the known parts of `wanted` could be planned differently once the rest is known. Core would refuse that,
    /// so the whole value must be planned as unknown.
    fn may_change_shape(&self, wanted: &Value, prior: Option<&Value>) -> bool {
        let blocks = wanted.items().iter().chain(prior.iter().flat_map(|prior| prior.items()));
        let unsettled = |key: &str| blocks.clone().any(|block| !block.member(key).is_known() || is_blank(block));
        // An entry that turns out null is dropped from its map.
        !wanted.is_known() && (matches!(self.kind, Type::Map(_)) || self.keyed_by.is_some_and(unsettled))
    }

    /// Only what is about to be written is checked: a policy that is already in place never blocks a plan.
    fn check(
        &self,
        config: &Value,
        planned: &Value,
        prior: &Value,
        subject: &str,
        realm: Option<&str>,
    ) -> Vec<Diagnostic> {
        if planned == prior {
            return Vec::new();
        }
        if let (Some(meaning), Some(text)) = (&self.meaning, config.as_str()) {
            let left_out = text.is_empty() && !self.required;
            return if left_out {
                Vec::new()
            } else {
                meaning.check(text, &format!("{} of {subject}", self.name), realm)
            };
        }
        let (Some(block), Some(key)) = (self.nested(), self.keyed_by) else { return Vec::new() };
        let mut found = Vec::new();
        for item in config.items() {
            let planned = partner(item, key, planned).unwrap_or(item);
            let prior = partner(item, key, prior).unwrap_or(&Value::Null);
            let subject = format!("{} {:?} of {subject}", self.name, item.member(key).as_str().unwrap_or_default());
            for inner in &block.attributes {
                found.extend(inner.check(
                    item.member(inner.name),
                    planned.member(inner.name),
                    prior.member(inner.name),
                    &subject,
                    realm,
                ));
            }
        }
        found
    }
}
