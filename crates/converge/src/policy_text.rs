//! A string attribute that holds a policy. Declaring one gives it equivalence, re-spelling and plan-time checks.

use steadyiam_plugin::{Diagnostic, Meaning};
use steadyiam_policy::{Dialect, Finding, Policy, Quota, Service, Severity, check, respell};

#[derive(Clone, Copy)]
pub struct PolicyText {
    service: Service,
    quota: Option<Quota>,
}

impl PolicyText {
    pub fn on(service: Service) -> Self {
        Self { service, quota: Quota::of(service) }
    }

    pub fn within(self, quota: Quota) -> Self {
        Self { quota: Some(quota), ..self }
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

    fn check(&self, text: &str, subject: &str) -> Vec<Diagnostic> {
        let findings = match Policy::parse(text) {
            Ok(policy) => check(&policy, self.service, self.quota),
            Err(error) => {
                let detail =
                    format!("The text is not a policy: {error}. Give one JSON object, for example from jsonencode().");
                return vec![Diagnostic::error(format!("Invalid {subject}"), detail)];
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

/// A configured policy, as it is sent to a service.
pub fn for_sending(text: &str) -> String {
    Policy::parse(text).map_or_else(|_| text.to_owned(), |policy| policy.for_sending())
}
