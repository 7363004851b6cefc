//! Functions on lists and tuples.

use std::collections::HashSet;

use super::table::{Function, MANY, as_strings, ascii, known};
use crate::evaluate::data::{
    Arrangement, DataType, Datum, Form, Number, Sequence, SequenceKind, convert, distinct, equals, unify,
};
use crate::evaluate::outcome::{Outcome, invalid, unknown};

const LONGEST_RANGE: i64 = 1024;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("length", 1..=1, length).picking(),
    Function::new("element", 2..=2, element).picking(),
    Function::new("one", 1..=1, one).picking(),
    Function::new("coalescelist", 1..=MANY, coalescelist).picking(),
    Function::new("coalesce", 1..=MANY, coalesce).moving(),
    Function::new("concat", 1..=MANY, concat).moving(),
    Function::new("flatten", 1..=1, flatten).moving(),
    Function::new("slice", 3..=3, slice).moving(),
    Function::new("reverse", 1..=1, reverse).moving(),
    Function::new("chunklist", 2..=2, chunklist).moving(),
    Function::new("compact", 1..=1, compact),
    Function::new("contains", 2..=2, contains),
    Function::new("index", 2..=2, index),
    Function::new("matchkeys", 3..=3, matchkeys),
    Function::new("distinct", 1..=1, without_repeats),
    Function::new("sort", 1..=1, sort),
    Function::new("range", 1..=3, range),
];

/// The argument as a list or a tuple. A set is an error.
fn indexed(given: &Datum) -> Outcome<&Sequence> {
    let sequence = given.as_sequence()?;
    if sequence.is_set() { invalid("a list is required, and not a set") } else { Ok(sequence) }
}

fn as_list(given: &Datum) -> Outcome<Datum> {
    convert(given, &DataType::List(DataType::Any.into()))
}

fn length(given: &[Datum]) -> Outcome<Datum> {
    match given[0].known()? {
        Form::Sequence(own) if own.arrangement == Arrangement::Uncounted => Ok(Form::Positive.into()),
        Form::Sequence(own) => Ok(own.items.len().into()),
        Form::Mapping(own) => Ok(own.entries.len().into()),
        Form::Text(text) if ascii(&given[0]).is_err() && !text.is_empty()? => Ok(Form::Positive.into()),
        Form::Text(text) => Ok(text.known()?.len().into()),
        _ => invalid("a string or a collection is required"),
    }
}

fn element(given: &[Datum]) -> Outcome<Datum> {
    let items = indexed(&given[0])?.in_order()?;
    match usize::try_from(given[1].number()?.whole()?) {
        _ if items.is_empty() => invalid("the list is empty"),
        Ok(at) => Ok(items[at % items.len()].clone()),
        Err(_) => unknown("the CLI's versions differ on a negative index"),
    }
}

fn one(given: &[Datum]) -> Outcome<Datum> {
    let sequence = given[0].as_sequence()?;
    match (&sequence.items[..], &sequence.kind) {
        ([only], _) => Ok(only.clone()),
        ([], SequenceKind::List(member) | SequenceKind::Set(member)) => Ok(Form::Null(member.clone()).into()),
        ([], SequenceKind::Tuple) => Ok(Datum::null()),
        ([], SequenceKind::Untyped) => Ok(Form::Null(DataType::Unsure).into()),
        _ if sequence.arrangement == Arrangement::Uncounted => {
            unknown("it counts names that are known only after apply")
        }
        _ => invalid("the list has more than one item"),
    }
}

fn coalescelist(given: &[Datum]) -> Outcome<Datum> {
    let given = Vec::from_iter(given.iter().filter(|one| !matches!(one.form, Form::Null(DataType::List(_)))));
    if given.iter().any(|one| matches!(one.form, Form::Null(_))) {
        return unknown("coalescelist is not evaluated on a null that may not be a list");
    }
    let lists = given.iter().copied().map(indexed).collect::<Outcome<Vec<_>>>()?;
    let first = lists.iter().position(|list| !list.items.is_empty());
    first.map_or_else(|| invalid("all the lists are empty"), |at| Ok(given[at].clone()))
}

fn coalesce(given: &[Datum]) -> Outcome<Datum> {
    let types = Vec::from_iter(given.iter().map(Datum::data_type));
    let are_alike = !given.windows(2).any(|pair| pair[0].cannot_share_type(&pair[1]));
    let Some(common) = unify(&Vec::from_iter(&types)).filter(|_| are_alike) else {
        return invalid("the arguments have no type in common");
    };
    for one in given {
        let is_empty = one.is_null()? || if let Form::Text(text) = &one.form { text.is_empty()? } else { false };
        if !is_empty {
            return convert(one, &common);
        }
    }
    invalid("all the arguments are null or empty")
}

fn concat(given: &[Datum]) -> Outcome<Datum> {
    let lists = given.iter().map(indexed).collect::<Outcome<Vec<_>>>()?;
    let arrangement = lists.iter().map(|list| list.arrangement).max().unwrap_or(Arrangement::Exact);
    let items = Vec::from_iter(lists.iter().flat_map(|list| list.items.iter().cloned()));
    if lists.iter().any(|list| matches!(list.kind, SequenceKind::Tuple)) {
        return Datum::sequence(SequenceKind::Tuple, items, arrangement);
    }
    let types = Vec::from_iter(given.iter().map(Datum::data_type));
    let (kind, member) = match unify(&Vec::from_iter(&types)) {
        None => (SequenceKind::Tuple, DataType::Any),
        Some(DataType::List(member)) if !member.contains(&DataType::Any) => {
            (SequenceKind::List((*member).clone()), (*member).clone())
        }
        _ => (SequenceKind::Untyped, DataType::Unsure),
    };
    Datum::sequence(kind, items.iter().map(|item| convert(item, &member)).collect::<Outcome<_>>()?, arrangement)
}

fn flatten(given: &[Datum]) -> Outcome<Datum> {
    fn add(sequence: &Sequence, flat: &mut Vec<Datum>, arrangement: &mut Arrangement) -> Outcome<()> {
        *arrangement = sequence.arrangement.max(*arrangement);
        for item in &sequence.items {
            match item.known()? {
                Form::Sequence(inner) => add(inner, flat, arrangement)?,
                _ => flat.push(item.clone()),
            }
        }
        Ok(())
    }
    let (mut flat, mut arrangement) = (Vec::new(), Arrangement::Exact);
    add(given[0].as_sequence()?, &mut flat, &mut arrangement)?;
    Datum::sequence(SequenceKind::Tuple, flat, arrangement)
}

fn slice(given: &[Datum]) -> Outcome<Datum> {
    let list = indexed(&given[0])?;
    let bounds =
        usize::try_from(given[1].number()?.whole()?).ok().zip(usize::try_from(given[2].number()?.whole()?).ok());
    let items = list.in_order()?;
    let Some(items) = bounds.and_then(|(start, end)| items.get(start..end)) else {
        return invalid("an index is out of range");
    };
    Datum::sequence(list.kind.clone(), items.to_vec(), Arrangement::Exact)
}

fn reverse(given: &[Datum]) -> Outcome<Datum> {
    let list = given[0].as_sequence()?;
    let kind =
        if let SequenceKind::Set(member) = &list.kind { SequenceKind::List(member.clone()) } else { list.kind.clone() };
    Datum::sequence(kind, list.items.iter().rev().cloned().collect(), list.arrangement)
}

fn chunklist(given: &[Datum]) -> Outcome<Datum> {
    let list = as_list(&given[0])?;
    let Ok(size) = usize::try_from(given[1].number()?.whole()?) else { return invalid("the size is negative") };
    let kind = &list.as_sequence()?.kind;
    let chunks = list.ordered_items()?.chunks(if size == 0 { usize::MAX } else { size });
    let chunks = chunks.map(|items| Datum::sequence(kind.clone(), items.to_vec(), Arrangement::Exact));
    Datum::sequence(SequenceKind::List(list.data_type()), chunks.collect::<Outcome<_>>()?, Arrangement::Exact)
}

fn compact(given: &[Datum]) -> Outcome<Datum> {
    let list = as_strings(&given[0])?;
    let mut kept = Vec::new();
    for item in list.items()? {
        if !item.is_null()? && !item.text()?.is_empty()? {
            kept.push(item.clone());
        }
    }
    Datum::sequence(SequenceKind::List(DataType::String), kept, list.as_sequence()?.arrangement)
}

fn contains(given: &[Datum]) -> Outcome<Datum> {
    let items = given[0].items()?;
    if given[1].is_null()? {
        return unknown("the CLI's versions differ on looking for a null");
    }
    let mut answer = Ok(false.into());
    for item in items {
        match equals(item, &given[1]) {
            Ok(true) => return Ok(true.into()),
            Ok(false) => {}
            Err(stop) => answer = Err(stop),
        }
    }
    answer
}

fn index(given: &[Datum]) -> Outcome<Datum> {
    for (at, item) in indexed(&given[0])?.in_order()?.iter().enumerate() {
        if !given[1].is_null()? && equals(item, &given[1])? {
            return Ok(at.into());
        }
    }
    invalid("the item is not in the list")
}

fn matchkeys(given: &[Datum]) -> Outcome<Datum> {
    let (values, keys, wanted) = (as_list(&given[0])?, as_strings(&given[1])?, as_strings(&given[2])?);
    let (values, keys) = (values.as_sequence()?, keys.ordered_items()?);
    if values.in_order()?.len() != keys.len() {
        return invalid("the lists differ in length");
    }
    let wanted = wanted.items()?.iter().map(known).collect::<Outcome<HashSet<_>>>()?;
    let mut found = Vec::new();
    for (value, key) in values.items.iter().zip(keys) {
        found.extend(wanted.contains(&known(key)?).then(|| value.clone()));
    }
    Datum::sequence(values.kind.clone(), found, Arrangement::Exact)
}

fn without_repeats(given: &[Datum]) -> Outcome<Datum> {
    let list = as_list(&given[0])?;
    let list = list.as_sequence()?;
    let (items, arrangement) = distinct(&list.items)?;
    Datum::sequence(list.kind.clone(), items, arrangement.max(list.arrangement))
}

fn sort(given: &[Datum]) -> Outcome<Datum> {
    let list = as_strings(&given[0])?;
    let mut texts = list.items()?.iter().map(Datum::text).collect::<Outcome<Vec<_>>>()?;
    texts.sort_by(|one, other| one.with_symbols().cmp(other.with_symbols()));
    let arrangement = match list.as_sequence()?.arrangement {
        Arrangement::Uncounted => Arrangement::Uncounted,
        _ if texts.iter().all(|text| text.known().is_ok()) => Arrangement::Exact,
        _ => Arrangement::Unordered,
    };
    Datum::sequence(SequenceKind::List(DataType::String), texts.into_iter().map(Datum::from).collect(), arrangement)
}

fn range(given: &[Datum]) -> Outcome<Datum> {
    let numbers = given.iter().map(Datum::number).collect::<Outcome<Vec<_>>>()?;
    let bounds = numbers.iter().map(|one| one.whole()).collect::<Outcome<Vec<_>>>();
    let bounds = bounds.or_else(|_| unknown("range is not evaluated on fractions"))?;
    let (start, end) = if let [start, end, ..] = bounds[..] { (start, end) } else { (0, bounds[0]) };
    let step = bounds.get(2).copied().unwrap_or(if end < start { -1 } else { 1 });
    if step == 0 {
        return unknown("range is not evaluated with a step of zero");
    }
    let count = ((end - start).abs() + step.abs() - 1) / step.abs();
    if (end - start).signum() == -step.signum() || count > LONGEST_RANGE {
        return invalid("the range runs the wrong way, or is too long");
    }
    let items = (0..count).map(|at| Ok(Number::checked((start + at * step) as f64)?.into()));
    Datum::sequence(SequenceKind::List(DataType::Number), items.collect::<Outcome<_>>()?, Arrangement::Exact)
}
