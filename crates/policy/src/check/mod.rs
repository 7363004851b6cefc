//! What a service would refuse, or take and silently drop.
//!
//! An error is only for what is known. Anything uncertain is a warning, since a false error blocks a working stack.

mod breadth;
mod condition;
mod keys;
mod minio;
mod names;
mod principal;
mod quota;
mod statement;

use std::fmt;

use crate::changes::statement_label;
use crate::grammar::{DOCUMENT_KEYS, Rules, STATEMENT_KEYS, Slot};
use crate::json::Node;
use crate::text::{Position, quoted};
use crate::{Policy, Service, operator};
pub use breadth::check_breadth;
pub use quota::{Quota, Size};

/// The most findings of one severity. More help nobody, and each costs a pass over the text.
const MAX_FINDINGS: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

/// A problem with a policy. All its texts are safe to print on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    pub severity: Severity,
    /// Such as `statement 2 ("Read")`.
    pub statement: Option<String>,
    pub position: Position,
    pub problem: String,
    /// What to do about it, as a sentence.
    pub hint: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.statement.as_deref().unwrap_or("the document");
        write!(f, "In {place}, at {}: {}. {}", self.position, self.problem, self.hint)
    }
}

/// Checks a policy's grammar for a service, and its size if a quota is given.
/// With [`Quota::MANAGED_POLICY`], it also checks what IAM asks only of a managed policy.
pub fn check(policy: &Policy, service: Service, quota: Option<Quota>) -> Vec<Finding> {
    Checker::run(policy, service, quota, true)
}

/// The findings of [`check`], for a policy that may hold a secret. They quote nothing but the grammar's own words.
pub fn check_without_values(policy: &Policy, service: Service, quota: Option<Quota>) -> Vec<Finding> {
    Checker::run(policy, service, quota, false)
}

/// The findings of [`check`], where `service` and `quota` are only a guess. The size is then never an error, and nor is
/// anything in a policy that another service would take.
pub fn check_on_a_guess(policy: &Policy, service: Service, quota: Option<Quota>) -> Vec<Finding> {
    let has_error = |findings: &[Finding]| findings.iter().any(|finding| finding.severity == Severity::Error);
    let mut grammar = check(policy, service, None);
    if has_error(&grammar) && Service::candidates(policy).iter().any(|other| !has_error(&check(policy, *other, None))) {
        grammar.clear();
    }
    let mut findings = check(policy, service, quota);
    for finding in findings.iter_mut().filter(|f| f.severity == Severity::Error && !grammar.contains(f)) {
        finding.severity = Severity::Warning;
        finding.hint += " That the policy is of this kind is a guess.";
    }
    findings
}

struct Checker<'a> {
    policy: &'a Policy,
    service: Service,
    rules: Rules<'a>,
    shows_values: bool,
    statement: Option<String>,
    findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    fn new(policy: &'a Policy, service: Service, shows_values: bool) -> Self {
        let rules = Rules::new(service.into(), [policy, policy]);
        Self { policy, service, rules, shows_values, statement: None, findings: Vec::new() }
    }

    fn run(policy: &'a Policy, service: Service, quota: Option<Quota>, shows_values: bool) -> Vec<Finding> {
        let mut checker = Self::new(policy, service, shows_values);
        checker.document(quota == Some(Quota::MANAGED_POLICY));
        if let Some(quota) = quota {
            checker.size(quota);
        }
        checker.findings
    }

    /// Quotes a text for a finding, or hides it if values are not shown. A policy's text gets into findings only here.
    fn quote(&self, text: &str) -> String {
        let is_grammar = [DOCUMENT_KEYS, STATEMENT_KEYS, principal::TYPES].concat().contains(&text);
        if self.shows_values || is_grammar || operator::base(text).is_some() {
            quoted(text)
        } else {
            "(not shown)".to_owned()
        }
    }

    fn enter(&mut self, index: usize, statement: &Node) {
        let label =
            if self.shows_values { statement_label(index, statement) } else { format!("statement {}", index + 1) };
        self.statement = Some(label);
    }

    fn has_room(&self, severity: Severity) -> bool {
        self.findings.iter().filter(|finding| finding.severity == severity).count() < MAX_FINDINGS
    }

    fn report(&mut self, severity: Severity, at: usize, problem: impl Into<String>, hint: impl Into<String>) {
        if self.has_room(severity) {
            let (statement, position) = (self.statement.clone(), Position::of(self.policy.text(), at));
            self.findings.push(Finding { severity, statement, position, problem: problem.into(), hint: hint.into() });
        }
    }

    fn error(&mut self, at: usize, problem: impl Into<String>, hint: impl Into<String>) {
        self.report(Severity::Error, at, problem, hint);
    }

    fn warn(&mut self, at: usize, problem: impl Into<String>, hint: impl Into<String>) {
        self.report(Severity::Warning, at, problem, hint);
    }

    /// An error on the services that are known to refuse it, and a warning on the others.
    fn severity_on(&self, refusing: &[Service]) -> Severity {
        if refusing.contains(&self.service) { Severity::Error } else { Severity::Warning }
    }

    /// A warning on the services that accept it or may do so, and an error on the others.
    fn severity_unless_on(&self, taking: &[Service]) -> Severity {
        if taking.contains(&self.service) { Severity::Warning } else { Severity::Error }
    }

    fn document(&mut self, is_managed: bool) {
        let root = &self.policy.root;
        let fields = self.fields(Slot::Document, root, DOCUMENT_KEYS);
        self.version(fields.get("Version").copied(), is_managed);
        let Some(statements) = fields.get("Statement") else {
            let severity = self.severity_on(&[
                Service::Identity,
                Service::Trust,
                Service::S3,
                Service::Kms,
                Service::MinioIdentity,
            ]);
            return self.report(severity, root.at, "there is no Statement", "Add a Statement list.");
        };
        if statements.items().is_empty() {
            self.warn(statements.at, "the Statement list is empty", "Most services refuse that: add a statement.");
        }
        if self.service.is_minio() {
            self.minio_lookalikes(statements);
        }
        self.sids(statements.items());
        for (index, statement) in statements.items().iter().enumerate() {
            self.enter(index, statement);
            self.check_statement(statement);
        }
        self.statement = None;
    }

    fn version(&mut self, version: Option<&Node>, is_managed: bool) {
        const HINT: &str = "Set Version to \"2012-10-17\".";
        let at = version.unwrap_or(&self.policy.root).at;
        match version.map(Node::string) {
            Some(Some("2012-10-17")) => {}
            // IAM is reported to accept these versions in an inline policy. moto refuses them there too.
            None | Some(Some("2008-10-17")) if is_managed => {
                self.error(at, "IAM takes a managed policy only with Version 2012-10-17", HINT);
            }
            None | Some(Some("2008-10-17")) if !self.service.is_minio() => {
                let mut has_variable = false;
                self.policy
                    .root
                    .walk(&mut |node| has_variable |= node.string().is_some_and(|text| text.contains("${")));
                if has_variable {
                    self.warn(at, "policy variables are plain text without Version 2012-10-17", HINT);
                }
            }
            None => self.error(at, "there is no Version", HINT),
            Some(_) => self.error(at, "the service does not know this Version", HINT),
        }
    }
}
