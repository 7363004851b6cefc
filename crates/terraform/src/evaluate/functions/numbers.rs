//! Functions on numbers and on bools.

use super::table::{Function, MANY};
use crate::evaluate::data::{DataType, Datum, Number, convert};
use crate::evaluate::outcome::{Outcome, invalid};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("abs", 1..=1, |given| Ok(Number::checked(given[0].number()?.exactly()?.abs())?.into())),
    Function::new("ceil", 1..=1, |given| rounded(given, f64::ceil)),
    Function::new("floor", 1..=1, |given| rounded(given, f64::floor)),
    Function::new("max", 1..=MANY, |given| extreme(given, f64::max)),
    Function::new("min", 1..=MANY, |given| extreme(given, f64::min)),
    Function::new("sum", 1..=1, sum),
    Function::new("alltrue", 1..=1, |given| Ok((!has_flag(&given[0], false)?).into())),
    Function::new("anytrue", 1..=1, |given| Ok(has_flag(&given[0], true)?.into())),
];

fn rounded(given: &[Datum], round: fn(f64) -> f64) -> Outcome<Datum> {
    // Adding zero drops the sign of a zero.
    Ok(Number::checked(round(given[0].number()?.approximately()) + 0.0)?.into())
}

fn extreme(given: &[Datum], choose: fn(f64, f64) -> f64) -> Outcome<Datum> {
    let all = given.iter().map(|one| one.number()?.exactly()).collect::<Outcome<Vec<_>>>()?;
    Ok(Number::checked(all.into_iter().reduce(choose).unwrap_or_default())?.into())
}

fn sum(given: &[Datum]) -> Outcome<Datum> {
    let Some((first, rest)) = given[0].ordered_items()?.split_first() else { return invalid("the list is empty") };
    Ok(rest.iter().try_fold(first.number()?, |sum, one| sum.combine(one.number()?, |a, b| a + b))?.into())
}

/// Whether the list has the bool `wanted`. A null counts as false.
fn has_flag(list: &Datum, wanted: bool) -> Outcome<bool> {
    let mut found = false;
    for item in convert(list, &DataType::List(DataType::Bool.into()))?.items()? {
        found |= (!item.is_null()? && item.flag()?) == wanted;
    }
    Ok(found)
}
