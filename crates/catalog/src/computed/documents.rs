//! Renders a policy document data source that the CLI will read only during the apply.

use steadyiam_terraform::Object;
use steadyiam_terraform::evaluate::{Datum, Instance, Outcome, Symbols, Text, unknown};

pub(super) const BLOCKS: [&str; 4] = ["statement", "principals", "not_principals", "condition"];
/// The arguments of both providers' policy documents.
const ARGUMENTS: [&str; 7] =
    ["version", "policy_id", "statement", "source_policy_documents", OVERRIDES, "source_json", "override_json"];
const OVERRIDES: &str = "override_policy_documents";

pub(super) fn rendered(
    instance: &mut Instance<'_, '_>,
    attribute: &str,
    write: impl FnOnce(&Object) -> Option<[String; 2]>,
) -> Outcome<Option<Datum>> {
    let Some(form) = ["json", "minified_json"].iter().position(|name| *name == attribute) else { return Ok(None) };
    let (mut arguments, mut is_sensitive, mut is_loose) = (Object::default(), false, false);
    for name in ARGUMENTS {
        let given = instance.given(name)?;
        // The last statement with a Sid wins, so the order of the overrides must be known.
        if name == OVERRIDES && !given.is_null()? {
            given.ordered_items()?;
        }
        arguments.set_value(name, given.to_strings()?);
        is_sensitive |= given.is_sensitive();
        is_loose |= given.is_loose();
    }
    let Some(forms) = write(&arguments) else {
        return unknown(&format!("{} would fail with these arguments", instance.address));
    };
    // The provider sorts the document's lists, and a symbol need not sort as its value will.
    let text = Text::assembled(&forms[form], is_loose || Symbols::are_in(&forms[form]))?;
    Ok(Some(Datum::from(text).marked_if(is_sensitive)))
}
