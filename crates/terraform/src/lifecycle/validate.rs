//! Validation of a configuration, in which any part may still be unknown.

use crate::{Attribute, Block, Diagnostic, Object, Value};

impl Block {
    pub fn validate(&self, config: &Object) -> Vec<Diagnostic> {
        let problems = |attribute: &Attribute| {
            let found = attribute.validate(config);
            found.into_iter().map(|diagnostic| diagnostic.at(attribute.name)).collect::<Vec<_>>()
        };
        self.attributes.iter().flat_map(problems).collect()
    }
}

impl Attribute {
    fn validate(&self, config: &Object) -> Vec<Diagnostic> {
        let name = self.name;
        let value = config.value(self.name);
        if matches!(value, Value::Null | Value::Unknown) || (self.is_block && value.is_empty()) {
            return Vec::new();
        }
        let invalid =
            |problem: String| Diagnostic::error(format!("Invalid value for {name}"), format!("{name} {problem}."));
        let mut found: Vec<Diagnostic> = self.validators.iter().filter_map(|rule| rule(value)).map(invalid).collect();
        if !self.skips_nulls && value.items().iter().any(Value::is_null) {
            found.push(invalid("has a null item. Remove it, for example with compact()".to_owned()));
        }
        let is_set = |value: &Value| value.is_known() && !value.is_empty();
        for other in self.conflicts_with.iter().filter(|other| is_set(value) && is_set(config.value(other))) {
            found.push(Diagnostic::error(format!("{name} conflicts with {other}"), "Set only one of the two."));
        }
        if let Some(advice) = self.deprecated {
            found.push(Diagnostic::warning(format!("{name} is deprecated"), advice));
        }
        if let Some(block) = self.nested() {
            let items = value.items().iter().cloned().filter_map(Object::from_value);
            found.extend(items.flat_map(|item| block.validate(&item)));
        }
        found
    }
}
