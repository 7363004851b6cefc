//! A string attribute that holds a policy. Declaring one gives it equivalence, re-spelling and plan-time checks.

use std::collections::BTreeSet;
use std::sync::Arc;

use steadyiam_plugin::stand_in::{Relayed, Text};
use steadyiam_policy::{
    Dialect, Finding, Policy, Quota, Service, Severity, changes, check, fingerprint, plain, respell,
};
use steadyiam_terraform::{Diagnostic, Meaning, Object};

use steadyiam_catalog::{Grant, Link, ObjectKind, Ownership, PolicySlot, TypeSpec, is_blank, spec};

use crate::digest;

#[derive(Clone, Copy)]
pub struct PolicyText {
    service: Service,
    quota: Option<Quota>,
}

impl PolicyText {
    pub fn on(service: Service) -> Self {
        Self { service, quota: Quota::of(service) }
    }

    pub fn of(slot: &PolicySlot) -> Self {
        Self { service: slot.service, quota: slot.quota }
    }

    /// That of the members of `ownership`. `None` unless they have documents.
    pub fn of_members(spec: &TypeSpec, ownership: &Ownership) -> Option<Self> {
        spec.slot_of(ownership).map(Self::of)
    }

    /// That of a native grant. `None` unless it has a document.
    pub(crate) fn of_link(link: &Link) -> Option<Self> {
        match link {
            Link::Inline { .. } => Some(Self::on(Service::Identity)),
            Link::Document { on } if on.kind == ObjectKind::MinioBucket => Some(Self::on(Service::MinioBucket)),
            Link::Document { on } if on.kind == ObjectKind::MinioPolicy => Some(Self::on(Service::MinioIdentity)),
            _ => None,
        }
    }

    pub fn is_same(&self, one: &str, other: &str) -> bool {
        one == other || self.respell(one, other, None) == other
    }

    /// The same for all spellings of `text`. The journal stores it.
    pub(crate) fn digest(&self, text: &str, partition: Option<&str>) -> String {
        digest(&self.key(text, partition))
    }

    pub fn service(self) -> Service {
        self.service
    }

    pub fn within(self, quota: Quota) -> Self {
        Self { quota: Some(quota), ..self }
    }

    /// A warning that `subject` is about to replace `existing`, unless `wanted` is the same policy.
    /// `wanted` is empty while it is not known. No value is quoted, since a policy can be marked sensitive.
    pub fn overwriting(&self, subject: &str, grant: &Grant, existing: &str, wanted: &str) -> Option<Diagnostic> {
        let parts = match (Policy::parse(existing), Policy::parse(wanted)) {
            (Ok(existing), Ok(wanted)) => changes(&existing, &wanted, self.service)
                .into_iter()
                .map(|change| change.statement.unwrap_or("the top level".to_owned()))
                .collect(),
            _ => BTreeSet::from(["ways that are not known yet".to_owned()]),
        };
        let list = Vec::from_iter(parts).join(", ");
        let detail = format!(
            "It exists already, and no resource in the state holds it. The documents differ in {list}.\n\nTo see the difference in the plan, import it first."
        );
        (!list.is_empty()).then(|| Diagnostic::warning(format!("{subject} will overwrite {grant}"), detail))
    }

    /// Of the other AWS services we know at most the quota, so their grammar gets only warnings.
    fn findings(&self, policy: &Policy) -> Vec<Finding> {
        let mut findings = check(policy, self.service, self.quota);
        if self.service == Service::Resource {
            let grammar = check(policy, self.service, None);
            findings.iter_mut().filter(|f| grammar.contains(f)).for_each(|f| f.severity = Severity::Warning);
        }
        findings
    }
}

impl Meaning for PolicyText {
    /// A text that does not parse is left as it is, so it shows as a change and never fails a refresh.
    fn respell(&self, text: &str, like: &str, partition: Option<&str>) -> String {
        match (Policy::parse(text), Policy::parse(like)) {
            (Ok(policy), Ok(like)) => respell(&policy, &like, Dialect::new(self.service, partition)),
            _ => text.to_owned(),
        }
    }

    fn key(&self, text: &str, partition: Option<&str>) -> String {
        Policy::parse(text)
            .map_or_else(|_| text.to_owned(), |policy| fingerprint(&policy, Dialect::new(self.service, partition)))
    }

    fn check(&self, text: &str, subject: &str, _: Option<&str>) -> Vec<Diagnostic> {
        let findings = match Policy::parse(text) {
            Ok(policy) => self.findings(&policy),
            Err(error) => {
                let detail =
                    format!("The text is not a policy: {error}. Give one JSON object, for example from jsonencode().");
                let mut diagnostic = Diagnostic::error(format!("Invalid {subject}"), detail);
                diagnostic.is_error = self.service != Service::Resource;
                return vec![diagnostic];
            }
        };
        let listed = |severity: Severity| {
            let lines: Vec<String> =
                findings.iter().filter(|f| f.severity == severity).map(Finding::to_string).collect();
            (!lines.is_empty()).then(|| lines.join("\n\n"))
        };
        let errors = listed(Severity::Error).map(|detail| Diagnostic::error(format!("Invalid {subject}"), detail));
        let warnings = listed(Severity::Warning).map(|detail| Diagnostic::warning(format!("Check {subject}"), detail));
        errors.into_iter().chain(warnings).collect()
    }
}

impl Relayed for PolicyText {
    fn is_blank(&self, text: &str) -> bool {
        is_blank(text)
    }

    fn for_stock(&self, text: &str) -> String {
        Policy::parse(text).map_or_else(|_| text.to_owned(), |policy| plain(&policy, self.service))
    }

    /// It grants nothing, in case some type ever writes its old value back.
    fn decoy(&self) -> &'static str {
        r#"{"Version":"2012-10-17","Statement":[{"Sid":"SteadyiamDecoy","Effect":"Deny","Action":"none:Nothing","Resource":"*"}]}"#
    }
}

/// The policies of a type that stock serves. `object` is its configuration or its state.
pub fn policy_texts(type_name: &str, object: &Object) -> Vec<Text> {
    let slots = spec(type_name).into_iter().flat_map(|spec| &spec.policies);
    let text = |slot: &PolicySlot| Text {
        block: slot.block,
        attribute: slot.attribute,
        meaning: Arc::new(PolicyText::of(slot)),
    };
    slots.filter(|slot| slot.applies_to(object) && !slot.is_canned).map(text).collect()
}

/// Whether taking the policy away could widen access. So it could if it cannot be read.
pub(crate) fn denies(text: &str) -> bool {
    Policy::parse(text).map_or(true, |policy| policy.for_sending().contains(r#""Deny""#))
}

/// A configured policy, as it is sent to a service.
pub fn for_sending(text: &str) -> String {
    Policy::parse(text).map_or_else(|_| text.to_owned(), |policy| policy.for_sending())
}

/// JSON with the escapes that Go's encoder adds, so that a document is stock's byte for byte.
pub fn as_go_writes(json: &str) -> String {
    let escape = |c: char| {
        if matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}') {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    json.chars().map(escape).collect()
}
