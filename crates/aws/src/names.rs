//! Names: the characters that IAM allows, and the names that the provider generates, in stock's format.

use steadyiam_converge::names::SUFFIX_LENGTH;
pub(crate) use steadyiam_converge::names::unique;
use steadyiam_terraform::{Apply, Attribute, Object};

use crate::fields::{NAME, NAME_PREFIX};

pub(crate) fn name_rule(longest: usize) -> impl Fn(&str) -> Option<String> {
    move |name| {
        let valid = name.len() <= longest && name.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c));
        (!valid).then(|| {
            format!("must have at most {longest} letters, digits and characters of _+=,.@-, and {name:?} does not")
        })
    }
}

/// `name` and `name_prefix`, for a type whose name can be generated.
pub(crate) fn generatable(longest: usize) -> [Attribute; 2] {
    [
        NAME.optional_computed("The name. If it is not set, one is generated, once.")
            .replaces()
            .conflicts_with(NAME_PREFIX)
            .each_text(name_rule(longest)),
        NAME_PREFIX
            .optional_computed("The start of a generated name.")
            .replaces()
            .each_text(name_rule(longest - SUFFIX_LENGTH)),
    ]
}

/// The name to create an object under. Only a create calls this, so a generated name survives every update.
pub(crate) fn choose(apply: &mut Apply) -> String {
    let name = apply.planned().given(NAME).unwrap_or_else(|| unique(apply.planned().given(NAME_PREFIX).as_deref()));
    apply.fill(NAME, &name);
    apply.fill(NAME_PREFIX, prefix_of(&name));
    name
}

/// The start of a read's result: the name, and the prefix that it shows.
pub(crate) fn named(name: &str) -> Object {
    Object::default().with(NAME, name).with(NAME_PREFIX, prefix_of(name))
}

/// Empty unless the name looks generated.
fn prefix_of(name: &str) -> &str {
    let parts = name.len().checked_sub(SUFFIX_LENGTH).and_then(|start| name.split_at_checked(start));
    parts.filter(|(_, suffix)| suffix.chars().all(|c| c.is_ascii_hexdigit())).map_or("", |(prefix, _)| prefix)
}

/// The start of a state, for a type that is imported by its name.
pub(crate) fn importable(id: &str) -> Option<Object> {
    (!id.is_empty() && name_rule(128)(id).is_none()).then(|| Object::default().with(NAME, id))
}
