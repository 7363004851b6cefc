//! A string attribute that holds a policy. Declaring one gives it equivalence, re-spelling and plan-time checks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use steadyiam_plugin::stand_in::{Relayed, Text};
use steadyiam_policy::{
    Dialect, Finding, ParseError, Policy, Quota, Service, Severity, changes, check, check_without_values, fingerprint,
    plain, respell,
};
use steadyiam_terraform::{Diagnostic, Meaning, Object};

use steadyiam_catalog::{Grant, Link, ObjectKind, Ownership, PolicySlot, TypeSpec, is_blank, spec};

use crate::default_policy::is_default;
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

    /// The dialect of the documents that the members of `ownership` have. `None` if they have none.
    pub fn of_members(spec: &TypeSpec, ownership: &Ownership) -> Option<Self> {
        spec.slot_of(ownership).map(Self::of)
    }

    /// The dialect of a native grant's document. `None` if it has none.
    pub(crate) fn of_link(link: &Link) -> Option<Self> {
        match link {
            Link::Inline { .. } => Some(Self::on(Service::Identity)),
            Link::Document { on } if on.kind == ObjectKind::Policy => Some(Self::on(Service::Identity)),
            Link::Document { on } if on.kind == ObjectKind::MinioBucket => Some(Self::on(Service::MinioBucket)),
            Link::Document { on } if on.kind == ObjectKind::MinioPolicy => Some(Self::on(Service::MinioIdentity)),
            _ => None,
        }
    }

    pub fn is_same(&self, one: &str, other: &str) -> bool {
        one == other || self.respell(one, other, None) == other
    }

    /// A digest that is the same for all spellings of `text`. The journal stores it.
    pub(crate) fn digest(&self, text: &str, partition: Option<&str>) -> String {
        digest(&self.key(text, partition))
    }

    pub fn service(self) -> Service {
        self.service
    }

    pub fn within(self, quota: Quota) -> Self {
        Self { quota: Some(quota), ..self }
    }

    /// A warning that `subject` is about to replace `existing`, unless `wanted` is the same policy or nobody wrote `existing`.
    /// `wanted` is empty while it is not known.
    pub fn overwriting(&self, subject: &str, grant: &Grant, existing: &str, wanted: &str) -> Option<Diagnostic> {
        let detail = |sids: Sids| {
            let list = match (self.parse(existing), self.parse(wanted)) {
                (Ok(existing), Ok(wanted)) => where_different(&existing, &wanted, self.service, sids),
                _ => "ways that are not known yet".to_owned(),
            };
            format!(
                "It exists already, and no resource in the state holds it. The documents differ in {list}.\n\nTo see the difference in the plan, import it first."
            )
        };
        let warning = || Diagnostic::warning(format!("{subject} will overwrite {grant}"), detail(Sids::Shown));
        (!self.is_same(wanted, existing) && !is_default(self.service, grant, existing))
            .then(|| warning().or_without_values(detail(Sids::Hidden)))
    }

    /// Also accepts `[{...}]`, since hashicorp/aws takes a list of one policy for that policy.
    pub(crate) fn parse(&self, text: &str) -> Result<Policy, ParseError> {
        let takes_list = !matches!(self.service, Service::MinioIdentity | Service::MinioBucket);
        let inner = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|_| takes_list);
        Policy::parse(text).or_else(|error| inner.and_then(|inner| Policy::parse(inner).ok()).ok_or(error))
    }

    /// A text that does not parse is left as it is, so it shows as a change and never fails a refresh.
    pub(crate) fn respell_in(&self, dialect: Dialect<'_>, text: &str, like: &str) -> String {
        let (Ok(policy), Ok(shape)) = (self.parse(text), self.parse(like)) else { return text.to_owned() };
        let respelled = respell(&policy, &shape, dialect);
        if respelled == shape.text() { like.to_owned() } else { respelled }
    }

    /// Of the other AWS services we know at most the quota, so their grammar gets only warnings.
    fn findings(&self, policy: &Policy, check: fn(&Policy, Service, Option<Quota>) -> Vec<Finding>) -> Vec<Finding> {
        let mut findings = check(policy, self.service, self.quota);
        if self.service == Service::Resource {
            let grammar = check(policy, self.service, None);
            findings.iter_mut().filter(|f| grammar.contains(f)).for_each(|f| f.severity = Severity::Warning);
        }
        findings
    }
}

/// How a message names a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sids {
    Shown,
    /// By its number and the elements that differ, since a Sid can be sensitive.
    Hidden,
}

/// Where two policies differ, such as `statement 1 (Action, Condition), statement 3`. It quotes no value.
pub(crate) fn where_different(old: &Policy, new: &Policy, service: Service, sids: Sids) -> String {
    const ELEMENTS: [&str; 9] =
        ["Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition"];
    let mut places = BTreeMap::<String, BTreeSet<&str>>::new();
    for change in changes(old, new, service) {
        let label = change.statement.as_deref().unwrap_or("the top level");
        let label = label.split_once(" (").filter(|_| sids == Sids::Hidden).map_or(label, |(number, _)| number);
        let element = ELEMENTS.into_iter().find(|element| change.path.split('.').next() == Some(element));
        places.entry(label.to_owned()).or_default().extend(element.filter(|_| sids == Sids::Hidden));
    }
    let place = |(label, elements): (String, BTreeSet<&str>)| {
        if elements.is_empty() { label } else { format!("{label} ({})", Vec::from_iter(elements).join(", ")) }
    };
    Vec::from_iter(places.into_iter().map(place)).join(", ")
}

impl Meaning for PolicyText {
    fn respell(&self, text: &str, like: &str, partition: Option<&str>) -> String {
        self.respell_in(Dialect::new(self.service, partition), text, like)
    }

    fn key(&self, text: &str, partition: Option<&str>) -> String {
        self.parse(text)
            .map_or_else(|_| text.to_owned(), |policy| fingerprint(&policy, Dialect::new(self.service, partition)))
    }

    fn check(&self, text: &str, subject: &str, _: Option<&str>) -> Vec<Diagnostic> {
        // For IAM's own policies, hashicorp/aws refuses a list of one policy too.
        let is_iam = matches!(self.service, Service::Identity | Service::Trust);
        let policy = match if is_iam { Policy::parse(text) } else { self.parse(text) } {
            Ok(policy) => policy,
            Err(error) => {
                let detail =
                    format!("The text is not a policy: {error}. Give one JSON object, for example from jsonencode().");
                let mut diagnostic = Diagnostic::error(format!("Invalid {subject}"), detail);
                diagnostic.is_error = self.service != Service::Resource;
                return vec![diagnostic];
            }
        };
        let findings = self.findings(&policy, check);
        let listed = |findings: &[Finding], severity: Severity| {
            Vec::from_iter(findings.iter().filter(|f| f.severity == severity).map(Finding::to_string)).join("\n\n")
        };
        let report = |(severity, verb): (Severity, &str)| {
            let detail = Some(listed(&findings, severity)).filter(|detail| !detail.is_empty())?;
            let diagnostic = Diagnostic::error(format!("{verb} {subject}"), detail)
                .or_without_values(listed(&self.findings(&policy, check_without_values), severity));
            Some(Diagnostic { is_error: severity == Severity::Error, ..diagnostic })
        };
        [(Severity::Error, "Invalid"), (Severity::Warning, "Check")].into_iter().filter_map(report).collect()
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
        meaning: Arc::new(PolicyText { service: slot.service, quota: slot.quota_in(object) }),
    };
    slots.filter(|slot| slot.applies_to(object) && !slot.is_canned).map(text).collect()
}

/// Whether the policy has a Deny, so that taking it away could widen access. True if it does not parse.
pub(crate) fn denies(text: &str) -> bool {
    may_have_effect(text, "deny")
}

/// Whether any string in the policy is `effect`, in any case and however it is escaped. True if it does not parse.
pub(crate) fn may_have_effect(text: &str, effect: &str) -> bool {
    let Ok(written) = Policy::parse(text).map(|policy| policy.for_sending()) else { return true };
    // Decoding drops all but the last of a repeated key, so both forms are searched.
    let Ok(decoded) = serde_json::from_str::<serde_json::Value>(&written) else { return true };
    [written, decoded.to_string()].iter().any(|form| form.to_ascii_lowercase().contains(&format!("{effect:?}")))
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
