//! Guesses the values of deferred data sources from the old policy.
//!
//! A data source whose read is only put off usually finds what it found before. The old policy then has that value
//! where the new one has a symbol.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use steadyiam_policy::{Policy, Service, changes};
use steadyiam_terraform::evaluate::Symbols;

/// The most values that are tried, since each costs a comparison of the two texts.
const MOST_TRIES: usize = 200;

/// The new text with old values in place of some looked-up symbols.
pub(super) struct AsBefore {
    pub(super) text: String,
    /// The reference of one of those symbols, for the message.
    pub(super) reference: String,
}

fn strings_in(json: &Json, found: &mut BTreeSet<String>) {
    match json {
        Json::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        Json::Object(members) => members.values().for_each(|member| strings_in(member, found)),
        other => found.extend(other.as_str().map(str::to_owned)),
    }
}

/// Puts values from `old` in place of the data sources' symbols in `new`. `None` if none brings the two closer.
pub(super) fn as_before(old: &Policy, new: &str, symbols: &Symbols, service: Service) -> Option<AsBefore> {
    let looked_up = |c: char| {
        let reference = symbols.reference(&c.to_string())?;
        (reference.starts_with("data.") || reference.contains(".data.")).then_some((c, reference))
    };
    let looked_up = BTreeSet::from_iter(new.chars().filter(|c| !c.is_ascii()).filter_map(looked_up));
    looked_up.first()?;
    let [had, has] = [old.text(), new].map(|text| {
        let mut found = BTreeSet::new();
        strings_in(&serde_json::from_str(text).unwrap_or_default(), &mut found);
        found
    });
    let (gone, mut tries) = (&had - &has, 0..MOST_TRIES);
    let distance = |text: &str| Policy::parse(text).map_or(usize::MAX, |new| changes(old, &new, service).len());
    let (mut text, mut filled) = (new.to_owned(), None);
    // A statement with several symbols may match its old form only once all are filled in, so a tie is taken too.
    for (symbol, reference) in looked_up {
        let frames = has.iter().filter_map(|one| one.split_once(symbol));
        let values = frames
            .flat_map(|(start, end)| gone.iter().filter_map(move |one| one.strip_prefix(start)?.strip_suffix(end)));
        let is_name = |value: &&str| !value.is_empty() && !value.contains(['*', '?', '"', '\\', ' ']);
        let tried = values.filter(is_name).zip(&mut tries).map(|(value, _)| text.replace(symbol, value));
        if let Some((_, closest)) =
            tried.map(|one| (distance(&one), one)).min().filter(|(far, _)| *far <= distance(&text))
        {
            (text, filled) = (closest, filled.or(Some(reference)));
        }
    }
    Some(AsBefore { reference: filled.filter(|_| distance(&text) < distance(new))?.to_owned(), text })
}
