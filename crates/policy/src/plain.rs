//! A policy in the spelling that a service gives back, for a caller that compares the two more strictly than we do.

use std::collections::BTreeSet;

use crate::grammar::{Rules, Slot};
use crate::json::{Node, Value};
use crate::{Policy, Service, same};

/// The same policy with its numbers and booleans quoted, since a reader that takes a number as a float would lose
/// digits. For KMS and SQS, which hashicorp/aws polls until their answer matches, the result also has a `Version`, and
/// no repeats or empty `Condition`.
///
/// If there is nothing to change, the result is the policy's own text.
pub fn plain(policy: &Policy, service: Service) -> String {
    let plainer = Plainer {
        rules: Rules::new(service.into(), [policy, policy]),
        thorough: matches!(service, Service::Kms | Service::Sqs),
    };
    let mut text = plainer.node(Slot::Document, &policy.root).compact();
    if plainer.thorough && policy.root.get("Version").is_none() {
        text = text.replacen('{', r#"{"Version":"2008-10-17","#, 1);
    }
    let wanted =
        text != policy.root.compact() && Policy::parse(&text).is_ok_and(|result| same(&result, policy, service));
    if wanted { text } else { policy.text().to_owned() }
}

struct Plainer<'a> {
    rules: Rules<'a>,
    thorough: bool,
}

impl Plainer<'_> {
    fn node(&self, slot: Slot, node: &Node) -> Node {
        if let Some(entries) = self.rules.entries(slot, node) {
            let kept = entries.iter().filter(|entry| !(self.thorough && entry.void && entry.key == "Condition"));
            let members = kept.map(|entry| entry.member.with(self.node(entry.slot, &entry.member.node)));
            return node.with(Value::Object(members.collect()));
        }
        match (slot, &node.value) {
            (Slot::Statements, _) => self.items(Slot::Statement, node),
            (Slot::Values(kind), _) => self.items(Slot::Value(kind), node),
            (Slot::Value(_), Value::Bare(text)) => node.with(Value::Bare(format!("\"{text}\""))),
            _ => node.clone(),
        }
    }

    fn items(&self, slot: Slot, list: &Node) -> Node {
        if !list.is_array() {
            return self.node(slot, list);
        }
        let mut seen = BTreeSet::new();
        let kept = list.items().iter().filter(|item| !self.thorough || seen.insert(self.rules.form(slot, item)));
        list.with(Value::Array(kept.map(|item| self.node(slot, item)).collect()))
    }
}
