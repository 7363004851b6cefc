//! The operator `==`, which also compares types, and the removal of repeats that rests on it.

use std::collections::HashMap;

use super::datum::{Arrangement, Datum, Form};
use super::types::DataType;
use crate::evaluate::limits::{BYTES_PER_STEP, allow_size};
use crate::evaluate::outcome::{Outcome, unknown};

pub(crate) fn equals(one: &Datum, other: &Datum) -> Outcome<bool> {
    if !have_same_content(one, other)? {
        return Ok(false);
    }
    match [one, other].map(Datum::data_type) {
        _ if matches!(one.form, Form::Null(_)) => Ok(true),
        types if types.iter().any(|one| one.contains(&DataType::Unsure)) => {
            unknown("it compares collections whose types the plan does not give")
        }
        [one, other] => Ok(one == other),
    }
}

fn have_same_content(one: &Datum, other: &Datum) -> Outcome<bool> {
    match (one.known()?, other.known()?) {
        (Form::Null(_), _) => other.is_null(),
        (_, Form::Null(_)) => one.is_null(),
        (Form::Bool(one), Form::Bool(other)) => Ok(one == other),
        (Form::Number(one), Form::Number(other)) => Ok(one.exactly()? == other.exactly()?),
        (Form::Text(one), Form::Text(other)) => one.equals(other),
        (Form::Sequence(one), Form::Sequence(other)) => {
            let are_counted = one.arrangement.max(other.arrangement) < Arrangement::Uncounted;
            if one.items.len() != other.items.len() && (are_counted || one.items.is_empty() || other.items.is_empty()) {
                return Ok(false);
            }
            all_same(one.in_order()?.iter().zip(other.in_order()?))
        }
        (Form::Mapping(one), Form::Mapping(other)) if one.entries.keys().eq(other.entries.keys()) => {
            all_same(one.entries.values().zip(other.entries.values()))
        }
        (Form::Mapping(one), Form::Mapping(other))
            if one.entries.len() == other.entries.len() && (one.has_symbolic_keys || other.has_symbolic_keys) =>
        {
            unknown("it compares a name that is known only after apply")
        }
        _ => Ok(false),
    }
}

/// Whether all pairs are the same. One pair that differs decides it, whatever is not known of the others.
fn all_same<'a>(pairs: impl Iterator<Item = (&'a Datum, &'a Datum)>) -> Outcome<bool> {
    let mut answer = Ok(true);
    for (one, other) in pairs {
        match have_same_content(one, other) {
            Ok(false) => return Ok(false),
            same => answer = answer.and(same),
        }
    }
    answer
}

/// A key for finding repeats: values of one type have the same key exactly if they are spelled the same. `None` if a
/// part is unknown. Clears `is_plain` if values with different keys could still turn out equal.
fn spelling(datum: &Datum, is_plain: &mut bool) -> Option<String> {
    Some(match datum.known().ok()? {
        Form::Null(_) => "null".to_owned(),
        Form::Sequence(own) => {
            *is_plain &= own.arrangement == Arrangement::Exact;
            format!(
                "[{}]",
                own.items.iter().map(|item| spelling(item, is_plain)).collect::<Option<Vec<_>>>()?.join(",")
            )
        }
        Form::Mapping(own) => {
            *is_plain &= !own.has_symbolic_keys;
            let entries =
                own.entries.iter().map(|(key, member)| Some(format!("{key:?}={}", spelling(member, is_plain)?)));
            format!("{{{}}}", entries.collect::<Option<Vec<_>>>()?.join(","))
        }
        _ => {
            let text = datum.text().ok()?;
            *is_plain &= text.known().is_ok();
            format!("{:?}", text.with_symbols())
        }
    })
}

/// `items`, which have one type, without repeats. The result is `Uncounted` if two that are left may turn out equal.
pub(crate) fn distinct(items: &[Datum]) -> Outcome<(Vec<Datum>, Arrangement)> {
    let mut places = HashMap::new();
    let mut kept: Vec<Datum> = Vec::new();
    let mut are_plain = true;
    for item in items {
        let spelled = spelling(item, &mut are_plain);
        are_plain &= spelled.is_some();
        match spelled.map_or(kept.len(), |spelled| *places.entry(spelled).or_insert(kept.len())) {
            at if at == kept.len() => kept.push(item.clone()),
            at => kept[at] = kept[at].clone().marked_if(item.is_sensitive()),
        }
    }
    let are_few = allow_size(kept.len() * kept.len() * BYTES_PER_STEP * 16).is_ok();
    let differ = |at: usize| kept[..at].iter().all(|other| matches!(have_same_content(&kept[at], other), Ok(false)));
    let is_sure = are_plain || (are_few && (0..kept.len()).all(differ));
    Ok((kept, if is_sure { Arrangement::Exact } else { Arrangement::Uncounted }))
}
