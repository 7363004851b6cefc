//! Compares one attribute's value in stock's plan with its value in ours, and tells noise from real differences. Pure.

use std::collections::BTreeSet;

use steadyiam_catalog::{PolicySlot, is_blank};
use steadyiam_policy::{Dialect, Policy, same};
use steadyiam_terraform::Value;

/// The ways in which two values differ. Nested values can differ in several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mismatch {
    /// A policy is the same, but spelled another way.
    pub(super) spelling: bool,
    /// One value is null where the other is empty.
    pub(super) empty: bool,
    /// Stock knows a part only after apply, and we know it now.
    pub(super) open: bool,
    /// The values differ in any other way.
    pub(super) real: bool,
}

const NONE: Mismatch = Mismatch { spelling: false, empty: false, open: false, real: false };
const SPELLING: Mismatch = Mismatch { spelling: true, ..NONE };
const EMPTY: Mismatch = Mismatch { empty: true, ..NONE };
const OPEN: Mismatch = Mismatch { open: true, ..NONE };
const REAL: Mismatch = Mismatch { real: true, ..NONE };

impl Mismatch {
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            spelling: self.spelling || other.spelling,
            empty: self.empty || other.empty,
            open: self.open || other.open,
            real: self.real || other.real,
        }
    }
}

/// The facts that hold for both plans as a whole.
#[derive(Default)]
pub(super) struct PlanContext<'a> {
    pub(super) partition: Option<&'a str>,
    /// The value of `plantimestamp()` in stock's plan, and in ours.
    pub(super) timestamps: Option<(&'a str, &'a str)>,
    /// Stock's text and ours, for each resource's policy that the two plans spell differently.
    pub(super) spellings: BTreeSet<(String, String)>,
}

/// What counts as noise in one attribute.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub(super) context: &'a PlanContext<'a>,
    /// The policy slots within the attribute.
    pub(super) slots: &'a [&'a PolicySlot],
    /// Our plan leaves the attribute as it is. Only then does null count as `false` or 0, since a service that is sent
    /// them may tell them apart.
    pub(super) is_kept: bool,
    /// The value goes to no service: it is an output, or a data source's argument. A copy of a policy in it may then
    /// differ in spelling.
    pub(super) is_local: bool,
    /// Neither plan writes the attribute, so the order of its blocks has no effect.
    pub(super) is_unwritten: bool,
    /// The attribute lists grants, so an empty name or a block with an empty part stands for no grant.
    pub(super) lists_grants: bool,
}

impl PlanContext<'_> {
    pub(super) fn is_same_policy(&self, slot: &PolicySlot, stock: &str, ours: &str) -> bool {
        match (Policy::parse(stock), Policy::parse(ours)) {
            _ if slot.is_canned => false,
            (Ok(stock), Ok(ours)) => same(&stock, &ours, Dialect::new(slot.service, self.partition)),
            _ => false,
        }
    }
}

impl Rules<'_> {
    pub(super) fn mismatch(&self, attribute: &str, stock: &Value, ours: &Value) -> Mismatch {
        let is_blank = |item: &Value| match item {
            Value::Map(parts) => parts.values().any(Value::is_empty),
            name => name.is_empty(),
        };
        let without_blanks = |value: &Value| match value {
            Value::List(items) => Value::List(items.iter().filter(|item| !is_blank(item)).cloned().collect()),
            other => other.clone(),
        };
        match self.within(&[attribute], stock, ours) {
            mismatch if mismatch.real && self.lists_grants => {
                EMPTY.and(self.within(&[attribute], &without_blanks(stock), &without_blanks(ours)))
            }
            mismatch => mismatch,
        }
    }

    /// Compares two values at `path`, which has the names that lead here, without list indices.
    fn within(&self, path: &[&str], stock: &Value, ours: &Value) -> Mismatch {
        let is_nothing = |value: &Value| match value {
            Value::Bool(_) | Value::Number(_) => self.is_kept && value.is_empty(),
            Value::String(text) => text.is_empty() || (self.slot_at(path).is_some() && is_blank(text)),
            other => other.is_empty(),
        };
        match (stock, ours) {
            _ if stock == ours => NONE,
            // Either provider can plan a whole collection as unknown when just one item is.
            (Value::Unknown, other) | (other, Value::Unknown) if !other.is_known() => NONE,
            (Value::Unknown, _) => OPEN,
            (Value::Null, other) | (other, Value::Null) if is_nothing(other) => EMPTY,
            (Value::String(_), Value::String(_)) if is_nothing(stock) && is_nothing(ours) => EMPTY,
            (Value::String(stock), Value::String(ours)) => self.texts(path, stock, ours),
            (Value::List(stock), Value::List(ours)) if stock.len() == ours.len() => self.lists(path, stock, ours),
            (Value::Map(stocks), Value::Map(our)) => {
                let keys = BTreeSet::from_iter(stocks.keys().chain(our.keys()));
                let member = |key: &String| match (stocks.get(key), our.get(key)) {
                    (Some(stock), Some(ours)) => self.within(&[path, &[key.as_str()]].concat(), stock, ours),
                    (Some(Value::Null), None) | (None, Some(Value::Null)) => EMPTY,
                    // A tag with an empty value is still a tag.
                    _ => REAL,
                };
                keys.into_iter().map(member).fold(NONE, Mismatch::and)
            }
            _ => REAL,
        }
    }

    fn slot_at(&self, path: &[&str]) -> Option<&PolicySlot> {
        self.slots.iter().copied().find(|slot| slot.block.into_iter().chain([slot.attribute]).eq(path.iter().copied()))
    }

    fn texts(&self, path: &[&str], stock: &str, ours: &str) -> Mismatch {
        let at_our_time =
            self.context.timestamps.map_or_else(|| stock.to_owned(), |(from, to)| stock.replace(from, to));
        if at_our_time == ours {
            return NONE;
        }
        let is_spelling = match self.slot_at(path) {
            Some(slot) => self.context.is_same_policy(slot, &at_our_time, ours),
            None => self.is_local && self.context.spellings.contains(&(stock.to_owned(), ours.to_owned())),
        };
        if is_spelling { SPELLING } else { REAL }
    }

    /// Compares two lists of one length, in any order where the order can be noise. A plan's JSON does not tell a set
    /// from a list, and a set's order changes with its items' spelling and nulls.
    fn lists(&self, path: &[&str], stock: &[Value], ours: &[Value]) -> Mismatch {
        let in_order =
            stock.iter().zip(ours).map(|(stock, ours)| self.within(path, stock, ours)).fold(NONE, Mismatch::and);
        let holds_policies = path.len() == 1 && self.slots.iter().any(|slot| slot.block.is_some());
        // An unknown item moves to the end of a set. Where we keep the value, the known items are in the state's order.
        let is_partly_open = !stock.iter().all(Value::is_known) && self.is_kept;
        let are_blocks = stock.iter().all(|item| matches!(item, Value::Map(_)));
        if !in_order.real || !(holds_policies || is_partly_open || (self.is_unwritten && are_blocks)) {
            return in_order;
        }
        let mut unmatched = Vec::from_iter(ours);
        let mut items = Vec::from_iter(stock);
        // An unknown item matches anything, so it is matched last.
        items.sort_by_key(|item| (**item == Value::Unknown, !item.is_known()));
        let mut all = NONE;
        for item in items {
            let mut mismatches = unmatched.iter().map(|other| self.within(path, item, other)).enumerate();
            let Some((at, mismatch)) = mismatches.find(|(_, mismatch)| !mismatch.real) else { return REAL };
            unmatched.remove(at);
            all = all.and(mismatch);
        }
        // A set of identical items would have one order. So this is a list, whose order counts.
        if all == NONE { REAL } else { all }
    }
}
