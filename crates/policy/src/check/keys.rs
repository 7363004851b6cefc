//! Unknown and repeated keys, and the nearest known word to a misspelt one.

use std::collections::BTreeMap;

use super::{Checker, Severity};
use crate::Service;
use crate::grammar::{Entry, Slot};
use crate::json::Node;

impl<'a> Checker<'a> {
    /// The members of an object at `slot`, after reporting those that repeat a key.
    pub(super) fn distinct(&mut self, slot: Slot, node: &'a Node) -> Vec<Entry<'a>> {
        let entries = self.rules.entries(slot, node).unwrap_or_default();
        let mut firsts = BTreeMap::new();
        for entry in &entries {
            let first = *firsts.entry(entry.key.as_str()).or_insert(entry.member);
            if first.at == entry.member.at {
                continue;
            }
            // An exact copy is only a warning, since `for_sending` leaves it out.
            let is_copy = first.name() == entry.member.name() && first.node.compact() == entry.member.node.compact();
            let severity = if is_copy { Severity::Warning } else { Severity::Error };
            let problem = format!("the key {} is repeated", self.quote(entry.member.name()));
            self.report(severity, entry.member.at, problem, "Merge the two into one.");
        }
        entries
    }

    /// The members of an object by key, after reporting those that are repeated or not `known`.
    pub(super) fn fields(&mut self, slot: Slot, node: &'a Node, known: &[&str]) -> BTreeMap<String, &'a Node> {
        let mut fields = BTreeMap::new();
        for entry in self.distinct(slot, node) {
            if known.contains(&entry.key.as_str()) && entry.member.node.is_null() && !self.service.is_minio() {
                self.warn(
                    entry.member.at,
                    format!("{} is null", entry.key),
                    "The service may refuse that: leave it out.",
                );
                continue;
            }
            if known.contains(&entry.key.as_str()) {
                fields.insert(entry.key, &entry.member.node);
                continue;
            }
            // Dropping an unknown top-level key widens nothing. MinIO does drop it, and these services may.
            let may_be_dropped = slot == Slot::Document
                && (entry.void || matches!(self.service, Service::Ecr | Service::Sqs | Service::Sns));
            let severity = if may_be_dropped { Severity::Warning } else { Severity::Error };
            let hint = did_you_mean(&entry.key, known.iter().map(|key| (*key).to_owned()))
                .unwrap_or_else(|| format!("The keys allowed here are {}.", known.join(", ")));
            self.report(severity, entry.member.at, format!("unknown key {}", self.quote(&entry.key)), hint);
        }
        fields
    }
}

pub(super) fn did_you_mean(word: &str, known: impl Iterator<Item = String>) -> Option<String> {
    const LONGEST_KNOWN: usize = 64;
    const MOST_EDITS: usize = 3;
    if word.len() > LONGEST_KNOWN {
        return None;
    }
    let word = word.to_lowercase();
    let (edits, nearest) = known.map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known)).min()?;
    (edits <= MOST_EDITS.min(nearest.len() / 3)).then(|| format!("Did you mean {nearest:?}?"))
}
