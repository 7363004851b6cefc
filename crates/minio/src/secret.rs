//! Secrets: given, generated, or write-only.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use steadyiam_terraform::{Apply, Attribute, Diagnostic, Field, Object, Plan, Value};

use crate::envelope::random;

pub(crate) const UNREADABLE: &str = "The server never gives a secret out.";

/// A secret that stays out of plans and state. A change of its version is what sends it.
#[derive(Clone, Copy)]
pub(crate) struct WriteOnly {
    pub(crate) secret: Field<String>,
    pub(crate) version: Field<i64>,
}

pub(crate) fn long_enough(secret: &str) -> Option<String> {
    (!secret.is_empty() && secret.trim().len() < 8).then(|| "must have at least 8 characters".to_owned())
}

/// A secret made from `N` random bytes.
pub(crate) fn generate<const N: usize>() -> String {
    URL_SAFE.encode(random::<N>())
}

/// A random id for an access key.
pub(crate) fn generate_id() -> String {
    random::<20>().iter().map(|byte| char::from(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[usize::from(byte % 32)])).collect()
}

/// Adds an error unless both attributes are set, or neither.
pub(crate) fn together(plan: &mut Plan, one: &str, other: &str) {
    if plan.config.value(one).is_empty() != plan.config.value(other).is_empty() {
        plan.diagnostics.push(
            Diagnostic::error(
                format!("{one} and {other} go together"),
                "Set both, and change the version to send a new secret.",
            )
            .at(one),
        );
    }
}

/// Whether the plan changes anything yet.
pub(crate) fn is_update(plan: &Plan) -> bool {
    plan.prior.as_ref().is_some_and(|prior| *prior != plan.planned)
}

impl WriteOnly {
    pub(crate) fn attributes<T>(self, instead_of: Field<T>) -> [Attribute; 2] {
        [
            self.secret
                .optional("The secret, kept out of plans and state.")
                .write_only()
                .conflicts_with(instead_of)
                .each_text(long_enough)
                .not_read_back(UNREADABLE),
            self.version
                .optional(format!("Change it to send {} again.", self.secret.name))
                .between(1, i64::MAX)
                .only_in_state(),
        ]
    }

    pub(crate) fn is_used(self, object: &Object) -> bool {
        !object.value(self.version.name).is_empty()
    }

    /// `stored` is the attribute that holds the secret otherwise, and is empty when this one is used.
    pub(crate) fn plan(self, plan: &mut Plan, stored: Field<String>) {
        together(plan, self.secret.name, self.version.name);
        let had = plan.prior.as_ref().map_or(&Value::Unknown, |prior| prior.value(stored.name));
        if self.is_used(&plan.config) && !had.is_empty() {
            plan.planned.set(stored, "");
        }
    }

    /// The secret, if this apply is to send it.
    pub(crate) fn to_send(self, apply: &Apply) -> Option<String> {
        apply.config().given(self.secret).filter(|_| apply.changes(self.version)).map(|secret| secret.trim().to_owned())
    }
}
