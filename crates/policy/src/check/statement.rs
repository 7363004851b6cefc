//! Checks of a statement's Sid, Effect, actions and resources.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::did_you_mean;
use super::{Checker, Severity};
use crate::Service;
use crate::grammar::{STATEMENT_KEYS, Slot};
use crate::json::Node;

pub(super) type Fields<'a> = BTreeMap<String, &'a Node>;

impl<'a> Checker<'a> {
    pub(super) fn check_statement(&mut self, statement: &'a Node) {
        if statement.members().is_none() {
            let problem = format!("it is a {}, not an object", statement.type_name());
            return self.error(statement.at, problem, "Statement takes one flat list of objects.");
        }
        let fields = self.fields(Slot::Statement, statement, STATEMENT_KEYS);
        self.effect(statement, fields.get("Effect").copied());
        self.actions(statement, &fields);
        self.resources(statement, &fields);
        if let (Some(actions), Some(resources)) = (fields.get("Action"), fields.get("Resource")) {
            self.actions_on(actions, resources);
        }
        self.principals(statement, &fields);
        if self.service.is_minio() {
            self.on_minio(&fields);
        }
        if let Some(condition) = fields.get("Condition") {
            self.condition(condition);
        }
    }

    pub(super) fn sids(&mut self, statements: &[Node]) {
        let iam = matches!(self.service, Service::Identity | Service::Trust);
        let mut seen = BTreeSet::new();
        for (index, statement) in statements.iter().enumerate() {
            let Some((node, sid)) = statement.get("Sid").and_then(|node| Some((node, node.scalar()?))) else {
                continue;
            };
            self.enter(index, statement);
            if iam && !sid.chars().all(|c| c.is_ascii_alphanumeric()) {
                self.warn(node.at, "IAM documents only letters and digits in a Sid", "Remove the other characters.");
            }
            if (iam || self.service == Service::Sns) && !sid.is_empty() && !seen.insert(sid) {
                self.warn(node.at, "an earlier statement has the same Sid", "Give each statement its own.");
            }
        }
    }

    fn effect(&mut self, statement: &Node, effect: Option<&Node>) {
        const HINT: &str = "Set Effect to \"Allow\" or \"Deny\".";
        let Some(effect) = effect else { return self.error(statement.at, "there is no Effect", HINT) };
        match effect.string() {
            Some("Allow" | "Deny") => {}
            Some(other) => {
                let hint = did_you_mean(other, ["Allow", "Deny"].map(String::from).into_iter());
                // IAM is reported to refuse "allow" in an identity policy. hashicorp/aws expects it to pass in others.
                let is_recased = ["Allow", "Deny"].iter().any(|known| known.eq_ignore_ascii_case(other));
                let lenient = [Service::Trust, Service::S3, Service::Kms, Service::Ecr, Service::Sqs, Service::Sns];
                let severity = self.severity_unless_on(if is_recased { &lenient } else { &[] });
                let problem = format!("unknown Effect {}", self.quote(other));
                self.report(severity, effect.at, problem, hint.as_deref().unwrap_or(HINT));
            }
            None => self.error(effect.at, format!("Effect is a {}", effect.type_name()), HINT),
        }
    }

    /// Whichever of `key` and its negation is there, after reporting if both are.
    pub(super) fn either(&mut self, fields: &Fields<'a>, key: &str) -> Option<&'a Node> {
        let (plain, negated) = (fields.get(key), fields.get(&format!("Not{key}")));
        if let (Some(plain), Some(negated)) = (plain.filter(|node| !node.items().is_empty()), negated) {
            let problem = format!("it has both {key} and Not{key}");
            // An empty `Not` list excepts nothing, and a service may drop it.
            if negated.names_nobody() && !self.service.is_minio() {
                self.warn(negated.at, problem, "Leave the empty one out.");
                return Some(plain);
            }
            self.error(negated.at, problem, "Keep one, or write two statements.");
        }
        negated.or(plain).copied()
    }

    /// The values of a list with their offsets, after reporting the items that are lists, objects or null.
    pub(super) fn values(&mut self, what: &str, list: &'a Node) -> Vec<(usize, &'a str)> {
        if list.items().is_empty() {
            self.warn(list.at, format!("the list of {what} is empty"), "Add a value, or remove the statement.");
        }
        for item in list.items().iter().filter(|item| item.scalar().is_none()) {
            let problem = format!("a {} stands among the {what}", item.type_name());
            self.error(item.at, problem, "Use a string, or one flat list of strings.");
        }
        list.items().iter().filter_map(|item| Some((item.at, item.scalar()?))).collect()
    }

    fn actions(&mut self, statement: &Node, fields: &Fields<'a>) {
        let Some(actions) = self.either(fields, "Action") else {
            if self.service == Service::Kms {
                return self.warn_of_no_effect(statement, "Action");
            }
            return self.error(statement.at, "there is no Action", "Add Action or NotAction.");
        };
        for (at, action) in self.values("actions", actions) {
            if action != "*" && (action.matches(':').count() != 1 || action.contains(char::is_whitespace)) {
                let problem = format!("{} does not look like an action", self.quote(action));
                self.warn(at, problem, "Write it as \"service:Name\", without spaces.");
            } else {
                self.action_name(at, action);
            }
        }
    }

    /// Warns of a key policy's statement that lacks an action or a resource. KMS accepts it, and does nothing with it.
    fn warn_of_no_effect(&mut self, statement: &Node, missing: &str) {
        let hint = format!("Remove it if it is not needed. Adding {missing} would put it into force.");
        self.warn(statement.at, format!("there is no {missing}, so the statement has no effect"), hint);
    }

    fn resources(&mut self, statement: &Node, fields: &Fields<'a>) {
        let needed = matches!(self.service, Service::Identity | Service::S3 | Service::Kms | Service::MinioBucket);
        let Some(resources) = self.either(fields, "Resource") else {
            if self.service == Service::Kms {
                self.warn_of_no_effect(statement, "Resource");
            } else if needed {
                self.error(statement.at, "there is no Resource", "Add Resource or NotResource; \"*\" means all.");
            }
            return;
        };
        if self.service == Service::Trust {
            let hint = "IAM is reported to refuse it: remove it, since the role itself is the resource.";
            self.report(Severity::Warning, resources.at, "a trust policy has no Resource", hint);
        }
        for (at, resource) in self.values("resources", resources) {
            let is_arn = resource == "*" || resource.starts_with("arn:") || resource.starts_with("${");
            if needed && !is_arn {
                self.warn(at, format!("{} does not look like an ARN", self.quote(resource)), "Use an ARN, or \"*\".");
            }
        }
    }
}
