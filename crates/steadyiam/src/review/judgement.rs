//! Compares one policy's old text with its new one, which may have symbols for names that are known only after apply.

use steadyiam_policy::access::{Answer, Callers, Comparison, ContextValue, compare, gained_by};
use steadyiam_policy::{Change, Policy, Service, changes};
use steadyiam_terraform::evaluate::Symbols;

use super::lookups::{AsBefore, as_before};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exposure {
    Public,
    CrossAccount,
}

#[derive(Clone)]
pub(super) struct Judgement {
    pub(super) changes: Vec<Change>,
    pub(super) comparison: Comparison,
    pub(super) exposure: Option<Exposure>,
    /// The new text, with each symbol shown as the reference that it stands for.
    pub(super) document: Option<String>,
}

pub(super) struct Texts<'a> {
    pub(super) old: Option<&'a str>,
    pub(super) new: Option<&'a str>,
    pub(super) service: Service,
}

/// `None` if either text is not a policy. `own` gives the stack's own accounts, whose access is not cross-account.
pub(super) fn judge(
    Texts { old, new, service }: Texts<'_>,
    symbols: Option<&Symbols>,
    own: impl FnOnce() -> Vec<String>,
) -> Option<Judgement> {
    let parse = |text: Option<&str>| text.map_or(Ok(Policy::empty()), Policy::parse).ok();
    let symbolic = symbols.zip(new).filter(|(_, text)| Symbols::are_in(text));
    let document = symbolic.map(|(symbols, text)| symbols.shown_in_json(text)).or(new.map(str::to_owned));
    let (old, mut new) = (parse(old)?, parse(document.as_deref())?);
    let mut changes = changes(&old, &new, service);
    let as_before = symbolic.and_then(|(symbols, text)| as_before(&old, text, symbols, service));
    let symbolic = symbolic.map(|(symbols, text)| (symbols, as_before.as_ref().map_or(text, |one| &one.text)));
    if let Some((symbols, text)) = symbolic {
        new = Policy::parse(&symbols.shaped(text)).ok()?;
        // An old text can spell out the same characters as a shown reference. It still differs from the real value.
        if changes.is_empty() {
            changes = steadyiam_policy::changes(&Policy::empty(), &parse(document.as_deref())?, service);
        }
    }
    let nothing = Policy::empty();
    let mut comparison =
        if changes.is_empty() { compare(&nothing, &nothing, service) } else { compare(&old, &new, service) };
    let is_open_to_someone = comparison.gained.witness().is_some_and(|request| request.principal.is_some());
    let exposure = is_open_to_someone.then(|| expose(&mut comparison, &old, &new, service, &own())).flatten();
    if let Some((symbols, text)) = symbolic {
        doubt(&mut comparison, old.text(), text);
        name_symbols(&mut comparison, |piece| symbols.unshaped(piece, text));
    }
    if let Some(AsBefore { reference, .. }) = &as_before {
        doubt_lookup(&mut comparison, old.text(), reference);
    }
    Some(Judgement { changes, comparison, exposure, document })
}

/// Looks for a gain by the public, and then by another account. The first one found becomes the comparison's example.
fn expose(
    comparison: &mut Comparison,
    old: &Policy,
    new: &Policy,
    service: Service,
    own: &[String],
) -> Option<Exposure> {
    for (exposure, callers) in [(Exposure::Public, Callers::Public), (Exposure::CrossAccount, Callers::Outside(own))] {
        if let found @ Answer::Yes(_) = gained_by(old, new, service, callers) {
            comparison.gained = found;
            return Some(exposure);
        }
    }
    None
}

/// Turns a "no" into "unknown" where it may not hold for the real value of a symbol.
///
/// A stand-in matches only the patterns that every value would. So a "no" holds for the real value too, unless it rests
/// on a failed match: under a negation, a `?` that counts characters, or a Deny that the stand-in misses.
fn doubt(comparison: &mut Comparison, old: &str, new: &str) {
    let has = |text: &str, word: &str| text.to_ascii_lowercase().contains(word);
    let leaves_out = [old, new].iter().any(|text| has(text, "not") || text.contains(['?', '\\']));
    let in_doubt = [
        (&mut comparison.gained, leaves_out && has(old, "allow") && has(new, "allow")),
        (&mut comparison.undenied, leaves_out && has(old, "deny")),
    ];
    for (answer, _) in in_doubt.into_iter().filter(|(answer, is_in_doubt)| *is_in_doubt && **answer == Answer::No) {
        *answer = Answer::Unknown("it turns on a name that is known only after apply".to_owned());
    }
}

/// For a comparison that assumed a deferred data source to find its old value. A gain stands whatever it finds, but a
/// "no" becomes "unknown".
fn doubt_lookup(comparison: &mut Comparison, old: &str, reference: &str) {
    let undenied = old.to_ascii_lowercase().contains("deny").then_some(&mut comparison.undenied);
    for answer in [&mut comparison.gained].into_iter().chain(undenied).filter(|answer| **answer == Answer::No) {
        *answer = Answer::Unknown(format!(
            "it turns on whether {reference} is what it was, and that is read only during the apply"
        ));
    }
}

fn name_symbols(comparison: &mut Comparison, shown: impl Fn(&str) -> String) {
    for answer in [&mut comparison.gained, &mut comparison.lost, &mut comparison.undenied] {
        match answer {
            Answer::No => {}
            Answer::Unknown(reason) => *reason = shown(reason),
            Answer::Yes(request) => {
                request.resource = shown(&request.resource);
                request.principal = request.principal.as_deref().map(&shown);
                let value = |value: &ContextValue| match value {
                    ContextValue::One(one) => ContextValue::One(shown(one)),
                    ContextValue::Many(all) => ContextValue::Many(all.iter().map(|one| shown(one)).collect()),
                };
                request.context = request.context.iter().map(|(key, held)| (shown(key), value(held))).collect();
            }
        }
    }
}
