//! What differs between two policies, as a short list for people. Spelling is left out.

use std::collections::BTreeSet;

use crate::grammar::{Kind, Rules, Slot};
use crate::json::{Node, Value};
use crate::respell::by_key;
use crate::text::{bare_or_quoted, quoted};
use crate::{Dialect, Policy};

/// One value added, removed or replaced. All its texts are safe to print on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Such as `statement 2 ("Read")`, counted in the new policy unless it was removed. `None` at the top level.
    pub statement: Option<String>,
    /// Such as `Principal.AWS`. Empty for a whole statement.
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Empty exactly when [`crate::same`] is true.
pub fn changes<'a>(old: &'a Policy, new: &'a Policy, dialect: impl Into<Dialect<'a>>) -> Vec<Change> {
    let mut walk = Walk { rules: Rules::new(dialect.into(), [old, new]), statement: None, changes: Vec::new() };
    walk.compare(Slot::Document, "", &old.root, &new.root);
    walk.changes
}

pub(crate) fn statement_label(index: usize, statement: &Node) -> String {
    match statement.get("Sid").and_then(Node::scalar).filter(|sid| !sid.is_empty()) {
        Some(sid) => format!("statement {} ({})", index + 1, quoted(sid)),
        None => format!("statement {}", index + 1),
    }
}

struct Walk<'a> {
    rules: Rules<'a>,
    statement: Option<String>,
    changes: Vec<Change>,
}

impl Walk<'_> {
    fn push(&mut self, path: &str, old: Option<&Node>, new: Option<&Node>) {
        let show = |node: &Node| node.render(&|text| format!("{:?}", text.decoded));
        let statement = self.statement.clone();
        self.changes.push(Change { statement, path: path.to_owned(), old: old.map(show), new: new.map(show) });
    }

    fn compare(&mut self, slot: Slot, path: &str, old: &Node, new: &Node) {
        if self.rules.agree(slot, old, new) {
            return;
        }
        let before = self.changes.len();
        match slot {
            Slot::Statements => self.statements(old, new),
            Slot::Values(kind) => self.values(kind, path, old, new),
            _ => self.members(slot, path, old, new).unwrap_or_default(),
        }
        // Whatever could not be taken apart is shown whole.
        if self.changes.len() == before {
            self.push(path, Some(old), Some(new));
        }
    }

    fn members(&mut self, slot: Slot, path: &str, old: &Node, new: &Node) -> Option<()> {
        let (old, new) = (self.rules.entries(slot, old)?, self.rules.entries(slot, new)?);
        let (had, has) = (by_key(&old)?, by_key(&new)?);
        // A policy without `Statement` counts as an empty list, so that the other's statements are listed one by one.
        let none_like = |list: &Node| list.with(Value::Array(Vec::new()));
        let below = |name: &str| {
            if path.is_empty() { bare_or_quoted(name) } else { format!("{path}.{}", bare_or_quoted(name)) }
        };
        for entry in old.iter().filter(|entry| !entry.void && !has.contains_key(entry.key.as_str())) {
            let node = &entry.member.node;
            match entry.slot {
                Slot::Statements => self.statements(node, &none_like(node)),
                _ => self.push(&below(entry.member.name()), Some(node), None),
            }
        }
        for entry in new.iter().filter(|entry| !entry.void) {
            let (path, node) = (below(entry.member.name()), &entry.member.node);
            match had.get(entry.key.as_str()) {
                Some(old) => self.compare(entry.slot, &path, &old.member.node, node),
                None if entry.slot == Slot::Statements => self.statements(&none_like(node), node),
                None => self.push(&path, None, Some(node)),
            }
        }
        Some(())
    }

    fn values(&mut self, kind: Kind, path: &str, old: &Node, new: &Node) {
        let rules = self.rules;
        let form = |item: &Node| rules.form(Slot::Value(kind), item);
        let missing_from = |list: &Node, other: &Node| -> Vec<Node> {
            let mut seen: BTreeSet<_> = other.items().iter().map(form).collect();
            list.items().iter().filter(|item| seen.insert(form(item))).cloned().collect()
        };
        let (removed, added) = (missing_from(old, new), missing_from(new, old));
        if let ([removed], [added]) = (removed.as_slice(), added.as_slice()) {
            return self.push(path, Some(removed), Some(added));
        }
        removed.iter().for_each(|item| self.push(path, Some(item), None));
        added.iter().for_each(|item| self.push(path, None, Some(item)));
    }

    fn statements(&mut self, old: &Node, new: &Node) {
        let pairing = self.rules.pair(old, new);
        let (old, new) = (old.items(), new.items());
        for (index, partner) in pairing.old {
            if let Some(partner) = partner {
                self.statement = Some(statement_label(partner, &new[partner]));
                self.compare(Slot::Statement, "", &old[index], &new[partner]);
            } else {
                self.statement = Some(statement_label(index, &old[index]));
                self.push("", Some(&old[index]), None);
            }
        }
        for index in pairing.added {
            self.statement = Some(statement_label(index, &new[index]));
            self.push("", None, Some(&new[index]));
        }
        self.statement = None;
    }
}
