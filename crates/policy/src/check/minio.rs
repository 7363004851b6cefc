//! What a MinIO server would break on, refuse or silently widen. All of it was measured on release 2025-01-20.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv6Addr;

use super::Checker;
use super::statement::Fields;
use crate::Service;
use crate::canonical::Form;
use crate::grammar::Slot;
use crate::json::Node;

impl<'a> Checker<'a> {
    pub(super) fn on_minio(&mut self, fields: &Fields<'a>) {
        if let Some(node) = fields.get("NotAction") {
            let problem = match self.service {
                Service::MinioBucket => "MinIO fails on NotAction",
                _ => {
                    "MinIO stores NotAction, and then cannot read or list any policy, nor load its IAM after a restart"
                }
            };
            self.error(node.at, problem, "List the actions in Action, with a Deny for the exceptions.");
        }
        if let Some(node) = fields.get("NotPrincipal") {
            self.error(node.at, "MinIO drops NotPrincipal in silence", "Use Principal.");
        }
        if let Some(principal) = fields.get("Principal").filter(|_| self.service == Service::MinioBucket) {
            self.minio_principal(principal);
        }
        let resources =
            ["Resource", "NotResource"].into_iter().filter_map(|key| fields.get(key)).flat_map(|list| list.items());
        for star in resources.filter(|resource| resource.string() == Some("*")) {
            self.warn(
                star.at,
                "MinIO releases before April 2025 refuse the resource \"*\"",
                "Write \"arn:aws:s3:::*\".",
            );
        }
        fields.get("Condition").into_iter().for_each(|condition| self.minio_condition(condition));
    }

    fn minio_principal(&mut self, principal: &Node) {
        for member in principal.members().unwrap_or_default() {
            if !member.name().eq_ignore_ascii_case("AWS") {
                self.error(
                    member.at,
                    format!("MinIO drops or refuses {} principals", self.quote(member.name())),
                    "Use \"*\".",
                );
            } else if member.node.items().iter().all(|name| name.string() != Some("*")) {
                let problem =
                    "on MinIO a bucket policy governs only anonymous callers, so this statement applies to nobody";
                self.warn(member.at, problem, "Attach a policy to the user instead.");
            }
        }
    }

    fn minio_condition(&mut self, condition: &Node) {
        if condition.members().is_some_and(<[_]>::is_empty) {
            self.error(condition.at, "MinIO refuses an empty Condition", "Leave it out.");
        }
        for block in condition.members().unwrap_or_default() {
            let operator = block.name();
            if operator.contains("Arn") || (operator.ends_with("IfExists") && operator != "NumericGreaterThanIfExists")
            {
                self.warn(
                    block.at,
                    format!("MinIO is not known to have the operator {}", self.quote(operator)),
                    "Use a String operator.",
                );
            }
            for values in block.node.members().unwrap_or_default().iter().map(|test| &test.node) {
                let mut seen = BTreeSet::new();
                for (at, text) in values.items().iter().filter_map(|value| Some((value.at, value.scalar()?))) {
                    if operator.contains("IpAddress") && text.parse::<Ipv6Addr>().is_ok() {
                        let problem =
                            format!("MinIO takes the bare IPv6 address {} as a whole /32 network", self.quote(text));
                        self.error(at, problem, "Add /128.");
                    } else if !seen.insert(text) {
                        self.error(
                            at,
                            format!("MinIO refuses the repeated value {}", self.quote(text)),
                            "List it once.",
                        );
                    }
                }
            }
        }
    }

    /// Reports a statement that MinIO would wrongly drop as a repeat. MinIO compares statements by their values joined
    /// with spaces, so `["a b"]` equals `["a", "b"]`.
    pub(super) fn minio_lookalikes(&mut self, statements: &Node) {
        let mut seen = BTreeMap::new();
        for statement in statements.items() {
            let form = self.rules.repeat_key(&self.rules.form(Slot::Statement, statement));
            if *seen.entry(run_together(&form)).or_insert_with(|| form.clone()) != form {
                let problem = "MinIO takes this statement for a repeat of an earlier one, whose values differ only in where a space is, and drops it";
                self.error(statement.at, problem, "Merge the two.");
            }
        }
    }
}

fn run_together(form: &Form) -> String {
    match form {
        Form::Text(text) | Form::Literal(text) => text.clone(),
        Form::List(items) => items.iter().map(run_together).collect::<Vec<_>>().join(" "),
        Form::Set(items) => items.iter().map(run_together).collect::<Vec<_>>().join(" "),
        Form::Map(members) => members
            .iter()
            .map(|(key, values)| format!("{key}[{}]", values.iter().map(run_together).collect::<String>()))
            .collect(),
    }
}
