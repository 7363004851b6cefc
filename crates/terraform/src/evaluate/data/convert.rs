//! Converts a value to a type, as the language does for a variable, a function's argument or a conditional.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::datum::{Arrangement, Datum, Form, MappingKind, SequenceKind};
use super::equality::distinct;
use super::types::{DataType, unify};
use crate::evaluate::outcome::{Gap, Outcome, Stop, invalid, unknown};

const MISMATCH: &str = "a value does not have the type that is required";

pub(crate) fn convert(datum: &Datum, wanted: &DataType) -> Outcome<Datum> {
    let converted = match (&datum.form, wanted) {
        (_, DataType::Any) | (Form::Unknown(_), _) | (Form::Positive, DataType::Number) => return Ok(datum.clone()),
        (_, DataType::Unsure) => return loosened(datum),
        (Form::Null(own), _) if !own.converts_to(wanted) => return invalid(MISMATCH),
        (Form::Null(own), _) if *own != DataType::Any && own != wanted && wanted.contains(&DataType::Any) => {
            Form::Null(DataType::Unsure).into()
        }
        (Form::Null(_), _) => Form::Null(wanted.clone()).into(),
        (_, DataType::String) => datum.text()?.into(),
        (_, DataType::Number) => datum.number()?.into(),
        (_, DataType::Bool) => datum.flag()?.into(),
        (Form::Sequence(own), DataType::List(member)) if matches!(&own.kind, SequenceKind::List(its) if its == &**member) =>
        {
            return Ok(datum.clone());
        }
        (Form::Sequence(own), DataType::List(member) | DataType::Set(member)) => {
            let (member, items) = members(datum, &own.items, member)?;
            if matches!(wanted, DataType::Set(_)) {
                set_of(member, &items, own.arrangement)?
            } else {
                Datum::sequence(SequenceKind::List(member), items, own.arrangement)?
            }
        }
        (Form::Sequence(own), DataType::Tuple(members))
            if matches!(own.kind, SequenceKind::Tuple | SequenceKind::Untyped) && own.items.len() == members.len() =>
        {
            let items = if members.iter().all(|one| *one == members[0]) { &own.items } else { own.in_order()? };
            let items = items.iter().zip(&**members).map(|(item, member)| convert(item, member));
            Datum::sequence(SequenceKind::Tuple, items.collect::<Outcome<_>>()?, own.arrangement)?
        }
        (Form::Mapping(own), DataType::Map(member)) => {
            let (member, values) = members(datum, &Vec::from_iter(own.entries.values().cloned()), member)?;
            Datum::mapping(MappingKind::Map(member), own.entries.keys().cloned().zip(values).collect())?
        }
        (Form::Mapping(own), DataType::Object(members)) => {
            let entry = |(name, member): (&String, &DataType)| match own.entries.get(name) {
                Some(value) => Ok((name.clone(), convert(value, member)?)),
                None if own.has_symbolic_keys => unknown("it needs a name that is known only after apply"),
                None => invalid(MISMATCH),
            };
            Datum::object(members.iter().map(entry).collect::<Outcome<_>>()?)?
        }
        _ => return invalid(MISMATCH),
    };
    // As in the language, a set is sensitive as a whole if any member is.
    Ok(converted.marked_if(datum.is_marked || (matches!(wanted, DataType::Set(_)) && datum.is_sensitive())))
}

/// Converts the members of `collection` to `wanted`. Also returns the type that they then have, if `wanted` has `any`.
fn members(collection: &Datum, items: &[Datum], wanted: &DataType) -> Outcome<(DataType, Vec<Datum>)> {
    let converted = items.iter().map(|item| convert(item, wanted)).collect::<Outcome<Vec<_>>>()?;
    match collection.data_type() {
        own if !own.converts_to(&DataType::List(wanted.clone().into()))
            && !own.converts_to(&DataType::Map(wanted.clone().into())) =>
        {
            invalid(MISMATCH)
        }
        _ if !wanted.contains(&DataType::Any) => Ok((wanted.clone(), converted)),
        _ if !items.is_empty() => unify_items(&converted),
        DataType::List(own) | DataType::Set(own) | DataType::Map(own) if *wanted == DataType::Any => {
            Ok(((*own).clone(), converted))
        }
        DataType::Tuple(_) | DataType::Object(_) => Ok((wanted.clone(), converted)),
        _ => Ok((DataType::Unsure, converted)),
    }
}

/// Converts `items`, which must not be empty, to the type that they have in common.
fn unify_items(items: &[Datum]) -> Outcome<(DataType, Vec<Datum>)> {
    let types = Vec::from_iter(items.iter().map(Datum::data_type));
    let Some(common) = unify(&Vec::from_iter(&types)) else { return invalid("the members have no type in common") };
    if items.len() == 1 || (types.iter().all(|one| *one == common) && !common.contains(&DataType::Unsure)) {
        return Ok((common, items.to_vec()));
    }
    let items = items.iter().map(|item| convert(item, &common)).collect::<Outcome<Vec<_>>>()?;
    // Where a bare `null` has left the type open, the CLI's versions give different results.
    let is_open = common.contains(&DataType::Any) && items.iter().any(|item| item.data_type() != common);
    if is_open {
        return Ok((DataType::Unsure, items.iter().map(loosened).collect::<Outcome<_>>()?));
    }
    Ok((common, items))
}

/// A set of `items`, without repeats. The language sorts a set of primitives; any other's order is left unsure.
fn set_of(member: DataType, items: &[Datum], given: Arrangement) -> Outcome<Datum> {
    let (mut items, counted) = distinct(items)?;
    let is_sortable = |item: &Datum| match &item.form {
        Form::Text(text) => text.known().is_ok(),
        form => matches!(form, Form::Null(_) | Form::Bool(_) | Form::Number(_)),
    };
    let mut arrangement = counted.max(Arrangement::Unordered);
    if items.iter().all(is_sortable) {
        arrangement = counted;
        items.sort_by(|one, other| match (&one.form, &other.form) {
            (Form::Text(one), Form::Text(other)) => one.with_symbols().cmp(other.with_symbols()),
            (Form::Number(one), Form::Number(other)) => one.approximately().total_cmp(&other.approximately()),
            (Form::Bool(one), Form::Bool(other)) => one.cmp(other),
            (Form::Null(_), _) => Ordering::Greater,
            _ => Ordering::Less,
        });
    }
    let is_uncounted = given == Arrangement::Uncounted && arrangement != Arrangement::Exact;
    Datum::sequence(SequenceKind::Set(member), items, if is_uncounted { given } else { arrangement })
}

/// Keeps only what is sure of a value that is converted to a type that we do not know. A number may become a string,
/// and a tuple a set.
pub(crate) fn loosened(datum: &Datum) -> Outcome<Datum> {
    let loose = match &datum.form {
        Form::Text(_) | Form::Unknown(_) => return Ok(datum.clone()),
        Form::Null(_) => Form::Null(DataType::Unsure).into(),
        Form::Bool(_) | Form::Number(_) | Form::Positive => {
            Gap::new("its type depends on a value that is not known").into()
        }
        Form::Sequence(own) => {
            let arrangement =
                if matches!(own.kind, SequenceKind::Tuple) { Arrangement::Uncounted } else { own.arrangement };
            Datum::sequence(
                SequenceKind::Untyped,
                own.items.iter().map(loosened).collect::<Outcome<_>>()?,
                arrangement,
            )?
        }
        Form::Mapping(own) => {
            let entries = own.entries.iter().map(|(key, member)| Ok((key.clone(), loosened(member)?)));
            Datum::mapping(MappingKind::Untyped, entries.collect::<Result<BTreeMap<_, _>, Stop>>()?)?
        }
    };
    Ok(loose.marked_if(datum.is_marked))
}
