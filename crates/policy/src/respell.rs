//! One document written in another's shape, so that a plain diff of the two shows only what really differs.

use std::collections::{BTreeMap, BTreeSet};

use crate::grammar::{Entry, Kind, Rules, Slot};
use crate::json::{Node, Value};
use crate::{Dialect, Policy};

/// `policy`, with the order and spelling of `like` wherever the two agree.
///
/// The result is always the same policy as `policy`: it is parsed again and compared, and if that fails `policy`'s
/// own text is returned. When the two are the same policy, the result is `like`'s text, byte for byte.
pub fn respell<'a>(policy: &'a Policy, like: &'a Policy, dialect: impl Into<Dialect<'a>>) -> String {
    let rules = Rules::new(dialect.into(), [policy, like]);
    if policy.text() == like.text() || rules.agree(Slot::Document, &policy.root, &like.root) {
        return like.text().to_owned();
    }
    let text = rules.reshape(Slot::Document, &policy.root, &like.root).compact();
    let faithful = Policy::parse(&text).is_ok_and(|result| rules.agree(Slot::Document, &result.root, &policy.root));
    if faithful { text } else { policy.text().to_owned() }
}

impl Rules<'_> {
    fn reshape(&self, slot: Slot, node: &Node, like: &Node) -> Node {
        if self.agree(slot, node, like) {
            return like.clone();
        }
        match slot {
            Slot::Statements => list_like(like, self.reshape_statements(node, like)),
            Slot::Values(kind) => list_like(like, self.reshape_values(kind, node, like)),
            _ => self.reshape_object(slot, node, like).unwrap_or_else(|| node.clone()),
        }
    }

    fn reshape_object(&self, slot: Slot, node: &Node, like: &Node) -> Option<Node> {
        let (entries, like_entries) = (self.entries(slot, node)?, self.entries(slot, like)?);
        let (mut wanted, had) = (by_key(&entries)?, by_key(&like_entries)?);
        let mut members = Vec::new();
        for old in &like_entries {
            if old.void {
                if had.contains_key(old.key.as_str()) || !wanted.contains_key(old.key.as_str()) {
                    members.push(old.member.clone());
                }
            } else if let Some(new) = wanted.remove(old.key.as_str()) {
                // The new entry's slot decides: what is spelling in an Allow may not be in a Deny.
                members.push(old.member.with(self.reshape(new.slot, &new.member.node, &old.member.node)));
            }
        }
        let added = entries.iter().filter(|new| !new.void && wanted.contains_key(new.key.as_str()));
        members.extend(added.map(|new| new.member.clone()));
        Some(node.with(Value::Object(members)))
    }

    fn reshape_values(&self, kind: Kind, node: &Node, like: &Node) -> Vec<Node> {
        let form = |item: &Node| self.form(Slot::Value(kind), item);
        let wanted: BTreeSet<_> = node.items().iter().map(form).collect();
        let mut present: BTreeSet<_> = like.items().iter().map(form).collect();
        let mut added = node.items().iter().filter(|item| present.insert(form(item))).cloned();
        // A new value takes the place of a removed one, so that an edit shows on neighbouring lines.
        let keep_or_replace = |old: &Node| if wanted.contains(&form(old)) { Some(old.clone()) } else { added.next() };
        let mut items: Vec<Node> = like.items().iter().filter_map(keep_or_replace).collect();
        items.extend(added);
        items
    }

    fn reshape_statements(&self, node: &Node, like: &Node) -> Vec<Node> {
        let (old, new) = (like.items(), node.items());
        let pairing = self.pair(like, node);
        let repeat_key = |statement: &Node| self.repeat_key(&self.form(Slot::Statement, statement));
        let mut kept = BTreeSet::new();
        let mut items = Vec::new();
        for (index, statement) in old.iter().enumerate() {
            match pairing.old.get(&index) {
                Some(Some(partner)) => {
                    kept.insert(repeat_key(&new[*partner]));
                    items.push(self.reshape(Slot::Statement, &new[*partner], statement));
                }
                // A repeated statement stays if the statement that it repeats does.
                None if kept.contains(&repeat_key(statement)) => items.push(statement.clone()),
                _ => {}
            }
        }
        // New statements go at the end. Anywhere else, core's renderer would pair one with an edited neighbour.
        items.extend(pairing.added.iter().map(|index| new[*index].clone()));
        items
    }
}

/// The entries that mean something, or `None` if a key is repeated among them.
pub(crate) fn by_key<'e, 'n>(entries: &'e [Entry<'n>]) -> Option<BTreeMap<&'e str, &'e Entry<'n>>> {
    let mut map = BTreeMap::new();
    let distinct =
        entries.iter().filter(|entry| !entry.void).all(|entry| map.insert(entry.key.as_str(), entry).is_none());
    distinct.then_some(map)
}

fn list_like(like: &Node, items: Vec<Node>) -> Node {
    match items.as_slice() {
        [only] if !like.is_array() && !only.is_array() => only.clone(),
        _ => like.with(Value::Array(items)),
    }
}
