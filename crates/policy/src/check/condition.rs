//! Checks of a Condition block.

use super::keys::did_you_mean;
use super::{Checker, Severity};
use crate::grammar::Slot;
use crate::json::{Member, Node};
use crate::operator;

impl<'a> Checker<'a> {
    pub(super) fn condition(&mut self, condition: &'a Node) {
        const SHAPE: &str = "Write it as {\"Operator\": {\"key\": \"value\"}}.";
        if condition.members().is_none() {
            return self.error(condition.at, format!("Condition is a {}", condition.type_name()), SHAPE);
        }
        for block in self.distinct(Slot::Condition, condition) {
            self.operator(block.member);
            let tests = &block.member.node;
            if tests.members().is_none() {
                self.error(tests.at, format!("{} holds a {}", self.quote(&block.key), tests.type_name()), SHAPE);
            }
            for test in self.distinct(block.slot, tests) {
                self.key_name(test.member);
                self.values(&format!("values for {}", self.quote(test.member.name())), &test.member.node);
            }
        }
    }

    fn operator(&mut self, block: &Member) {
        let name = block.name();
        if operator::base(name).is_some() {
            return;
        }
        // We have no evidence on whether AWS minds the case of an operator. MinIO does.
        let uncertain = !self.service.is_minio() && operator::all().any(|known| known.eq_ignore_ascii_case(name));
        let severity = if uncertain { Severity::Warning } else { Severity::Error };
        if self.has_room(severity) {
            let hint = did_you_mean(name, operator::all());
            let hint = hint.as_deref().unwrap_or("Use one of IAM's operators, such as \"StringEquals\".");
            self.report(severity, block.at, format!("unknown condition operator {}", self.quote(name)), hint);
        }
    }
}
