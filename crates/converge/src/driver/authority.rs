//! Some arguments write a document only when they change, as a MinIO bucket's `acl` does. This tells whether such an
//! argument owns the document that a refresh finds, so that a difference is drift.

use steadyiam_catalog::{Presence, spec};
use steadyiam_terraform::Refresh;
use steadyiam_terraform::address::without_keys;

use crate::inventory::party;
use crate::ledger::Row;
use crate::run::{Connection, Ignored, StateView};

/// How far the argument decides what the document should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// Another resource holds the document, or `ignore_changes` covers the argument.
    Ceded,
    /// The argument is written out, and no resource in the state holds the document.
    Sole,
    /// No resource in the state is known to hold it, but the argument may be left at its default.
    Unsure,
    /// The state is not in view, so another resource may well hold it.
    NoState,
}

pub fn authority(connection: &Connection, refresh: &Refresh) -> Authority {
    let Some(spec) = spec(&refresh.type_name) else { return Authority::Ceded };
    let ownership = spec.owns.iter().find(|ownership| ownership.presence == Presence::WrittenOnChange);
    let set = ownership.and_then(|ownership| ownership.set(&refresh.prior, connection.site()));
    let Some((ownership, set)) = ownership.zip(set) else { return Authority::Ceded };
    let (grant, party, argument) = (set.grant(""), party(spec, &refresh.prior), ownership.attribute());
    let mut book = connection.book();
    if book.state_view != StateView::Whole {
        return Authority::NoState;
    }
    let ignored = book.ignored(&party, argument);
    if book.options.is_destroying
        || book.has_holder_here(&grant)
        || book.has_statement_in(&grant)
        || ignored == Ignored::Yes
    {
        return Authority::Ceded;
    }
    let is_written = |row: &Row| {
        let mut blocks = book.configuration.iter().flat_map(|all| all.declared(&spec.name));
        blocks.any(|block| block.address == without_keys(&row.address) && block.sets(argument))
    };
    // A resource that this plan imports has no row yet.
    let is_written = book.rows.get(&party).is_some_and(|rows| rows.iter().all(is_written));
    if is_written && ignored == Ignored::No && !book.has_sure_holder(&grant) {
        Authority::Sole
    } else {
        Authority::Unsure
    }
}
