//! What a resource's configuration asks of one set, without the stored values that `ignore_changes` has put in.

use steadyiam_catalog::{Ownership, TypeSpec};
use steadyiam_terraform::Object;

use crate::inventory::party;
use crate::run::{Connection, Desired, Ignored};

/// `None` if the configuration does not set the attribute. `prior` is `None` for a create, which ignores nothing.
pub(super) fn desired(
    connection: &Connection,
    (spec, ownership): (&TypeSpec, &Ownership),
    prior: Option<&Object>,
    planned: &Object,
    config: &Object,
) -> Option<Desired> {
    let mut book = connection.book();
    // An ignored value never changes.
    let unchanged =
        prior.zip(ownership.refreshed_attribute()).filter(|(prior, name)| prior.value(name) == planned.value(name));
    let ignored = unchanged.map_or(Ignored::No, |(prior, attribute)| book.ignored(&party(spec, prior), attribute));
    book.as_written.desired((&spec.name, ownership, connection.site()), planned, config, ignored)
}
