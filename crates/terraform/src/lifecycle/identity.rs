//! Resource identities, which are derived from state and never stored apart from it.

use crate::{Diagnostic, Identity, Object, Result, Value};

impl Identity {
    /// Just the identity's attributes of `source`, with the scope from `scope` if that is given.
    pub fn of(&self, source: &Object, scope: Option<&str>) -> Object {
        let own =
            self.attributes.iter().chain(&self.optional).map(|name| ((*name).to_owned(), source.value(name).clone()));
        let scope =
            self.scope.map(|name| (name.to_owned(), scope.map_or_else(|| source.value(name).clone(), Value::from)));
        own.chain(scope).collect()
    }

    /// The attributes to import by. An object of the same name in another scope is another object, so that is refused.
    pub fn import(&self, identity: &Object, scope: Option<&str>) -> Result<Object> {
        if let Some(name) = self.attributes.iter().find(|name| identity.value(name).is_empty()) {
            return Err(Diagnostic::error(
                "Incomplete identity",
                format!("Set {name} in the import block's identity."),
            ));
        }
        let wanted = self.scope.and_then(|name| Some((name, identity.value(name).as_str()?)));
        match (wanted, scope) {
            (Some((name, wanted)), Some(actual)) if wanted != actual => Err(Diagnostic::error(
                format!("The identity's {name} is not the provider's"),
                format!(
                    "The import block has {name} {wanted:?}, but the provider works in {actual:?}. Correct it, or choose another provider alias."
                ),
            )),
            _ => Ok(identity.clone()),
        }
    }
}
