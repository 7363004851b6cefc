//! Functions on strings.

use super::table::{Function, MANY, as_strings, ascii, joined, known, list_of_strings};
use crate::evaluate::data::{ACCOUNTS, ARN_FIELDS, Datum, IDENTIFIERS, PARTITIONS, REGIONS, Text};
use crate::evaluate::limits::{BYTES_PER_STEP, allow_size};
use crate::evaluate::outcome::{Outcome, invalid};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("lower", 1..=1, |given| Datum::string(&ascii(&given[0])?.to_ascii_lowercase())),
    Function::new("upper", 1..=1, |given| Datum::string(&ascii(&given[0])?.to_ascii_uppercase())),
    Function::new("title", 1..=1, title),
    Function::new("chomp", 1..=1, |given| trimmed(&given[0], |text| text.trim_end_matches(['\r', '\n']))),
    Function::new("trimspace", 1..=1, |given| trimmed(&given[0], str::trim)),
    Function::new("trim", 2..=2, |given| {
        let cut = known(&given[1])?;
        Datum::string(known(&given[0])?.trim_matches(|c| cut.contains(c)))
    }),
    Function::new("trimprefix", 2..=2, |given| {
        let (text, prefix) = (given[0].text()?, known(&given[1])?);
        Datum::string(&text.with_symbols()[if starts_with(&text, &prefix)? { prefix.len() } else { 0 }..])
    }),
    Function::new("trimsuffix", 2..=2, |given| {
        let (text, suffix) = (given[0].text()?, known(&given[1])?);
        let cut = if ends_with(&text, &suffix)? { suffix.len() } else { 0 };
        Datum::string(&text.with_symbols()[..text.with_symbols().len() - cut])
    }),
    Function::new("startswith", 2..=2, |given| Ok(starts_with(&given[0].text()?, &known(&given[1])?)?.into())),
    Function::new("endswith", 2..=2, |given| Ok(ends_with(&given[0].text()?, &known(&given[1])?)?.into())),
    Function::new("strcontains", 2..=2, |given| {
        let (text, part) = (given[0].text()?, known(&given[1])?);
        Ok((text.in_order()?.contains(&part) || text.known()?.contains(&part)).into())
    }),
    Function::new("substr", 3..=3, substr),
    Function::new("indent", 2..=2, indent),
    Function::new("join", 2..=MANY, join),
    Function::new("split", 2..=2, split),
    Function::new("basename", 1..=1, |given| {
        let path = known(&given[0])?;
        let last = path.split('/').rfind(|step| !step.is_empty());
        Datum::string(last.unwrap_or(if path.is_empty() { "." } else { "/" }))
    }),
];

/// Trims white space. A symbol has none, so the result is in doubt only if it ends in a symbol that can be empty.
fn trimmed(given: &Datum, trim: fn(&str) -> &str) -> Outcome<Datum> {
    let text = given.text()?;
    let rest = trim(text.with_symbols());
    for end in [rest.chars().next(), rest.chars().next_back()].into_iter().flatten() {
        Text::assembled(&end.to_string(), false)?.is_empty()?;
    }
    Ok(Text::assembled(rest, text.is_loose())?.into())
}

fn starts_with(text: &Text, prefix: &str) -> Outcome<bool> {
    let start = text.start()?;
    let is_open = start.len() < prefix.len() && prefix.starts_with(start);
    Ok(if is_open { text.known()? } else { start }.starts_with(prefix))
}

fn ends_with(text: &Text, suffix: &str) -> Outcome<bool> {
    let end = text.end()?;
    let is_open =
        end.len() < suffix.len() && suffix.ends_with(end) && !suffix[..suffix.len() - end.len()].ends_with('*');
    Ok(if is_open { text.known()? } else { end }.ends_with(suffix))
}

fn title(given: &[Datum]) -> Outcome<Datum> {
    let text = ascii(&given[0])?;
    let before = [' '].into_iter().chain(text.chars());
    let letter = |(before, c): (char, char)| {
        if before.is_ascii_alphanumeric() || before == '_' { c } else { c.to_ascii_uppercase() }
    };
    Datum::string(&String::from_iter(before.zip(text.chars()).map(letter)))
}

fn substr(given: &[Datum]) -> Outcome<Datum> {
    let text = ascii(&given[0])?;
    let (offset, length) = (given[1].number()?.whole()?, given[2].number()?.whole()?);
    let start = if offset < 0 { offset + text.len() as i64 } else { offset }.clamp(0, text.len() as i64);
    let rest = &text[start as usize..];
    // If the offset counts from the end, the CLIs take the whole rest for a length of zero too.
    let takes_all = length < 0 || (length == 0 && offset < 0);
    Datum::string(if takes_all { rest } else { &rest[..rest.len().min(length as usize)] })
}

fn indent(given: &[Datum]) -> Outcome<Datum> {
    let Ok(width) = usize::try_from(given[0].number()?.whole()?) else { return invalid("the width is negative") };
    let text = given[1].text()?;
    allow_size(width.saturating_mul(1 + text.with_symbols().matches('\n').count()))?;
    Ok(Text::assembled(&text.with_symbols().replace('\n', &format!("\n{}", " ".repeat(width))), text.is_loose())?
        .into())
}

fn join(given: &[Datum]) -> Outcome<Datum> {
    let mut texts = Vec::new();
    for list in &given[1..] {
        texts.extend(as_strings(list)?.ordered_items()?.iter().map(Datum::text).collect::<Outcome<Vec<_>>>()?);
    }
    Ok(joined(&texts, given[0].text()?.in_order()?)?.into())
}

fn split(given: &[Datum]) -> Outcome<Datum> {
    let (separator, text) = (known(&given[0])?, given[1].text()?);
    let without_separator: &[_] = match separator.as_str() {
        "" => &[],
        ":" => &[ARN_FIELDS],
        "/" => &[PARTITIONS, REGIONS, ACCOUNTS],
        _ if separator.chars().all(|c| c.is_whitespace() || c == '*') => &[IDENTIFIERS, ARN_FIELDS],
        _ => &[],
    };
    let text = if text.has_symbols_only_from(without_separator) { text.in_order()? } else { text.known()? };
    allow_size(text.matches(&separator).count() * BYTES_PER_STEP)?;
    list_of_strings(text.split(&separator).filter(|part| !separator.is_empty() || !part.is_empty()))
}
