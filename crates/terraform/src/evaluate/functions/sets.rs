//! Functions on sets.

use super::table::{Function, MANY};
use crate::evaluate::data::{Arrangement, DataType, Datum, SequenceKind, convert, equals, unify};
use crate::evaluate::limits::{BYTES_PER_STEP, allow_size};
use crate::evaluate::outcome::{Outcome, invalid, unknown};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("setunion", 1..=MANY, |given| {
        let (common, sets) = of_one_type(given)?;
        let members = sets.iter().map(Datum::items).collect::<Outcome<Vec<_>>>()?.concat();
        set_of(&common, members)
    }),
    Function::new("setintersection", 1..=MANY, |given| filtered(given, true)),
    Function::new("setsubtract", 2..=2, |given| filtered(given, false)),
    Function::new("setproduct", 2..=MANY, product),
];

fn set_of(member: &DataType, items: Vec<Datum>) -> Outcome<Datum> {
    let list = Datum::sequence(SequenceKind::List(member.clone()), items, Arrangement::Exact)?;
    convert(&list, &DataType::Set(member.clone().into()))
}

/// The arguments as sets, and the common type of their members. An empty tuple has no say in that type.
fn of_one_type(given: &[Datum]) -> Outcome<(DataType, Vec<Datum>)> {
    let sets =
        given.iter().map(|one| convert(one, &DataType::Set(DataType::Any.into()))).collect::<Outcome<Vec<_>>>()?;
    let mut types = Vec::new();
    for set in &sets {
        match &set.as_sequence()?.kind {
            SequenceKind::Set(DataType::Any) if set.items()?.is_empty() => {}
            SequenceKind::Set(member) if !member.contains(&DataType::Any) => types.push(member),
            _ => return unknown("a set's members have no sure type"),
        }
    }
    let common = if types.is_empty() { Some(DataType::Any) } else { unify(&types) };
    let Some(common) = common else { return invalid("the sets have no type in common") };
    let sets = sets.iter().map(|set| convert(set, &DataType::Set(common.clone().into())));
    sets.collect::<Outcome<_>>().map(|sets| (common, sets))
}

/// The members of the first set that are in all the others if `is_in`, and else those that are in none.
fn filtered(given: &[Datum], is_in: bool) -> Outcome<Datum> {
    let (common, sets) = of_one_type(given)?;
    let mut kept = sets[0].items()?.to_vec();
    for other in &sets[1..] {
        allow_size(kept.len() * other.bytes() / BYTES_PER_STEP)?;
        for member in std::mem::take(&mut kept) {
            let answers = Vec::from_iter(other.items()?.iter().map(|one| equals(&member, one)));
            let is_found = answers.iter().any(|answer| matches!(answer, Ok(true)));
            if !is_found {
                answers.into_iter().try_for_each(|answer| answer.map(drop))?;
            }
            kept.extend((is_found == is_in).then_some(member));
        }
    }
    set_of(&common, kept)
}

fn product(given: &[Datum]) -> Outcome<Datum> {
    let (mut rows, mut types, mut arrangement) = (vec![Vec::new()], Vec::new(), Arrangement::Exact);
    let mut row_bytes = BYTES_PER_STEP;
    for one in given {
        let list = convert(one, &DataType::List(DataType::Any.into()))?;
        let list = list.as_sequence()?;
        let SequenceKind::List(member) = &list.kind else { return unknown("a set's members have no sure type") };
        types.push(member.clone());
        arrangement = arrangement.max(list.arrangement);
        row_bytes += BYTES_PER_STEP;
        allow_size(rows.len() * list.items.len() * row_bytes)?;
        let longer = |row: &Vec<Datum>| {
            Vec::from_iter(list.items.iter().map(|item| [&row[..], std::slice::from_ref(item)].concat()))
        };
        rows = rows.iter().flat_map(longer).collect();
    }
    let member = DataType::Tuple(types.into());
    let rows = rows.into_iter().map(Datum::tuple).collect::<Outcome<_>>()?;
    let kinds = given.iter().map(|one| Ok(&one.as_sequence()?.kind)).collect::<Outcome<Vec<_>>>()?;
    if kinds.iter().any(|kind| matches!(kind, SequenceKind::Set(_))) {
        set_of(&member, rows)
    } else if kinds.iter().any(|kind| matches!(kind, SequenceKind::Untyped)) {
        Datum::sequence(SequenceKind::Untyped, rows, Arrangement::Uncounted)
    } else {
        Datum::sequence(SequenceKind::List(member), rows, arrangement)
    }
}
