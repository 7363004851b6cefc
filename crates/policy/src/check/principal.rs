//! Checks of Principal and NotPrincipal.

use super::Checker;
use super::statement::Fields;
use crate::Service;
use crate::arn::is_account_id;
use crate::grammar::Slot;
use crate::json::Node;

/// The types of principal. `*` is undocumented, but `aws_iam_policy_document` writes it and some services take it.
pub(super) const TYPES: &[&str] = &["AWS", "Service", "Federated", "CanonicalUser", "*"];

impl<'a> Checker<'a> {
    pub(super) fn principals(&mut self, statement: &Node, fields: &Fields<'a>) {
        match (self.either(fields, "Principal"), self.service) {
            (None, Service::Identity | Service::MinioIdentity | Service::Resource) => {}
            (None, _) => {
                let severity = self.severity_on(&[Service::Trust, Service::S3, Service::Kms, Service::MinioBucket]);
                self.report(severity, statement.at, "there is no Principal", "Say whom the statement is about.");
            }
            (Some(principal), Service::Identity | Service::MinioIdentity) => {
                let hint = "Remove it: the policy applies to whoever it is attached to.";
                self.report(
                    self.severity_on(&[Service::Identity]),
                    principal.at,
                    "an identity policy has no Principal",
                    hint,
                );
            }
            (Some(principal), _) => self.principal(principal),
        }
    }

    fn principal(&mut self, principal: &'a Node) {
        match principal.string() {
            Some("*") if self.service == Service::Trust => {
                let hint = "Name who may assume the role. For any AWS principal, write {\"AWS\": \"*\"}.";
                self.error(principal.at, "IAM refuses the bare principal \"*\" in a trust policy", hint);
            }
            Some("*") => {}
            Some(text) => {
                let kind = if text.contains(".amazonaws.com") && !text.starts_with("arn:") { "Service" } else { "AWS" };
                let problem = format!("the principal {} has no type", self.quote(text));
                // Queue and topic policies descend from a grammar in which an account could stand alone.
                let severity =
                    self.severity_unless_on(if is_account_id(text) { &[Service::Sqs, Service::Sns] } else { &[] });
                self.report(severity, principal.at, problem, format!("Write {{\"{kind}\": {}}}.", self.quote(text)));
            }
            None if principal.members().is_none() => {
                let problem = format!("the principal is a {}", principal.type_name());
                self.error(principal.at, problem, "Use an object such as {\"AWS\": [...]}, or \"*\".");
            }
            None => {
                for (kind, identifiers) in self.fields(Slot::Principal { star_is_aws_star: false }, principal, TYPES) {
                    // An empty list beside a full one gets no warning. Modules write that for a type that is not used.
                    if !identifiers.is_nothing() || principal.names_nobody() {
                        self.values(&format!("{kind} principals"), identifiers);
                    }
                }
            }
        }
    }
}
