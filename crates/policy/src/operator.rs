//! The names of condition operators.

pub(crate) const BASES: &[&str] = &[
    "StringEquals",
    "StringNotEquals",
    "StringEqualsIgnoreCase",
    "StringNotEqualsIgnoreCase",
    "StringLike",
    "StringNotLike",
    "NumericEquals",
    "NumericNotEquals",
    "NumericLessThan",
    "NumericLessThanEquals",
    "NumericGreaterThan",
    "NumericGreaterThanEquals",
    "DateEquals",
    "DateNotEquals",
    "DateLessThan",
    "DateLessThanEquals",
    "DateGreaterThan",
    "DateGreaterThanEquals",
    "Bool",
    "BinaryEquals",
    "IpAddress",
    "NotIpAddress",
    "ArnEquals",
    "ArnNotEquals",
    "ArnLike",
    "ArnNotLike",
    "Null",
];

const QUALIFIERS: [&str; 2] = ["ForAllValues:", "ForAnyValue:"];
const IF_EXISTS: &str = "IfExists";

/// An operator without its set qualifier and its `IfExists`, if it is one that we know.
pub(crate) fn base(operator: &str) -> Option<&'static str> {
    let unqualified = QUALIFIERS.iter().find_map(|qualifier| operator.strip_prefix(qualifier)).unwrap_or(operator);
    let bare = unqualified.strip_suffix(IF_EXISTS).filter(|bare| *bare != "Null").unwrap_or(unqualified);
    BASES.iter().copied().find(|base| *base == bare)
}

/// Every operator that [`base`] knows.
pub(crate) fn all() -> impl Iterator<Item = String> {
    let forms =
        |base| ["", QUALIFIERS[0], QUALIFIERS[1]].map(|set| ["", IF_EXISTS].map(|end| format!("{set}{base}{end}")));
    BASES.iter().flat_map(forms).flatten().filter(|operator| base(operator).is_some())
}
