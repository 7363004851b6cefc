//! Pairs the statements of an old and a new document: equal ones first, then by Sid, then by likeness.
//!
//! A pairing only shapes how a change is shown. A poor one makes a diff longer, and can never hide anything.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::canonical::Form;
use crate::grammar::Rules;
use crate::json::Node;

/// Past this many candidate pairs, likeness is not scored. No stored policy comes near it.
const MAX_SCORED_PAIRS: usize = 250_000;

/// A statement that is not a repeat: its index in its list, and its canonical form.
type Counted = (usize, Form);

pub(crate) struct Pairing {
    /// The index of each old statement that is not a repeat, with that of the new statement that it became.
    pub(crate) old: BTreeMap<usize, Option<usize>>,
    /// The indexes of the new statements that have no old one, in order.
    pub(crate) added: Vec<usize>,
}

impl Rules<'_> {
    pub(crate) fn pair(&self, old: &Node, new: &Node) -> Pairing {
        let (old, new) = (self.statements(old), self.statements(new));
        let mut pairs = Pairs { old: old.iter().map(|(index, _)| (*index, None)).collect(), taken: BTreeSet::new() };
        pairs.by_key(&old, &new, Some);
        pairs.by_key(&old, &new, sid);
        pairs.by_likeness(&old, &new);
        let added = new.iter().map(|(index, _)| *index).filter(|index| !pairs.taken.contains(index)).collect();
        Pairing { old: pairs.old, added }
    }
}

struct Pairs {
    old: BTreeMap<usize, Option<usize>>,
    taken: BTreeSet<usize>,
}

impl Pairs {
    fn join(&mut self, old: usize, new: usize) {
        if self.old[&old].is_none() && self.taken.insert(new) {
            self.old.insert(old, Some(new));
        }
    }

    fn open<'a>(&self, old: &'a [Counted], new: &'a [Counted]) -> (Vec<&'a Counted>, Vec<&'a Counted>) {
        (
            old.iter().filter(|(index, _)| self.old[index].is_none()).collect(),
            new.iter().filter(|(index, _)| !self.taken.contains(index)).collect(),
        )
    }

    /// Joins statements whose key occurs once on each side. A repeated Sid is left to likeness.
    fn by_key<'a>(&mut self, old: &'a [Counted], new: &'a [Counted], key: impl Fn(&'a Form) -> Option<&'a Form>) {
        let (old, new) = self.open(old, new);
        let mut sides = BTreeMap::<&Form, [Vec<usize>; 2]>::new();
        for (side, statements) in [old, new].into_iter().enumerate() {
            for (index, key) in statements.into_iter().filter_map(|(index, form)| Some((*index, key(form)?))) {
                sides.entry(key).or_default()[side].push(index);
            }
        }
        for [old, new] in sides.values() {
            if let ([old], [new]) = (old.as_slice(), new.as_slice()) {
                self.join(*old, *new);
            }
        }
    }

    fn by_likeness(&mut self, old: &[Counted], new: &[Counted]) {
        let (old, new) = self.open(old, new);
        if old.len() * new.len() > MAX_SCORED_PAIRS {
            return;
        }
        let mut numbering = Numbering::default();
        let mut number = |side: Vec<&Counted>| -> Vec<(usize, BTreeSet<usize>)> {
            side.into_iter().map(|(index, form)| (*index, numbering.facts(form))).collect()
        };
        let (old, new) = (number(old), number(new));
        let mut candidates = Vec::new();
        for (old_index, old_facts) in &old {
            for (new_index, new_facts) in &new {
                let (shared, all) = (old_facts.intersection(new_facts).count(), old_facts.len() + new_facts.len());
                // One shared fact is usually just the Effect, which makes nothing alike.
                if shared > 1 || (old.len(), new.len()) == (1, 1) {
                    let likeness = 2000 * shared / all.max(1);
                    candidates.push((Reverse(likeness), old_index.abs_diff(*new_index), *old_index, *new_index));
                }
            }
        }
        candidates.sort_unstable();
        for (_, _, old_index, new_index) in candidates {
            self.join(old_index, new_index);
        }
    }
}

fn sid(statement: &Form) -> Option<&Form> {
    match statement {
        Form::Map(members) => members.get("Sid")?.first(),
        _ => None,
    }
}

/// Gives a number to each distinct fact, which is a value at a path, so that scoring compares integers.
#[derive(Default)]
struct Numbering {
    known: BTreeMap<(usize, Form), usize>,
}

impl Numbering {
    fn facts(&mut self, statement: &Form) -> BTreeSet<usize> {
        let mut facts = BTreeSet::new();
        self.collect(0, statement, &mut facts);
        facts
    }

    fn number(&mut self, path: usize, step: Form) -> usize {
        let next = self.known.len() + 1;
        *self.known.entry((path, step)).or_insert(next)
    }

    fn collect(&mut self, path: usize, form: &Form, facts: &mut BTreeSet<usize>) {
        match form {
            Form::Map(members) => {
                for (key, values) in members {
                    let below = self.number(path, Form::Literal(key.clone()));
                    values.iter().for_each(|value| self.collect(below, value, facts));
                }
            }
            Form::Set(items) => items.iter().for_each(|item| self.collect(path, item, facts)),
            leaf => {
                facts.insert(self.number(path, leaf.clone()));
            }
        }
    }
}
