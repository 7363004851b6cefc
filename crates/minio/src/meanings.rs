//! The texts that MinIO writes back in its own way.

use serde_json::{Value as Json, json};
use steadyiam_catalog::{PolicyPurpose, PolicySlot};
use steadyiam_converge::PolicyText;
use steadyiam_plugin::stand_in::Relayed;
use steadyiam_policy::{Quota, Service};
use steadyiam_terraform::{Diagnostic, Meaning};

/// The realm under `s3_compat_mode`.
pub(crate) const OTHER_SERVER: &str = "s3";

/// Where MinIO keeps a policy, which decides how it is spelled and checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PolicyKind {
    Canned,
    Key,
    Bucket,
}

impl PolicyKind {
    pub(crate) fn of(slot: &PolicySlot) -> Self {
        match slot.purpose {
            PolicyPurpose::Session => Self::Key,
            PolicyPurpose::Resource => Self::Bucket,
            _ => Self::Canned,
        }
    }

    pub(crate) fn on(self, realm: Option<&str>) -> PolicyText {
        match self {
            Self::Canned => PolicyText::on(Service::MinioIdentity),
            Self::Key => PolicyText::on(Service::MinioIdentity).within(Quota::MINIO_KEY),
            Self::Bucket if realm.is_some() => PolicyText::on(Service::S3),
            Self::Bucket => PolicyText::on(Service::MinioBucket),
        }
    }
}

impl Meaning for PolicyKind {
    fn respell(&self, text: &str, like: &str, realm: Option<&str>) -> String {
        self.on(realm).respell(text, like, None)
    }

    fn key(&self, text: &str, realm: Option<&str>) -> String {
        self.on(realm).key(text, None)
    }

    fn check(&self, text: &str, subject: &str, realm: Option<&str>) -> Vec<Diagnostic> {
        match self {
            // Nothing is known of what another server refuses.
            Self::Bucket if realm.is_some() => PolicyText::on(Service::Resource).check(text, subject, None),
            Self::Key if self.is_blank(text) => Vec::new(),
            // A new key's policy may lack a Version. An update's may not, which the resource checks.
            Self::Key if !has_version(text) => {
                self.on(realm).check(&text.replacen('{', r#"{"Version":"2012-10-17","#, 1), subject, None)
            }
            _ => self.on(realm).check(text, subject, None),
        }
    }
}

/// Whether the policy's member `name`, matched as MinIO matches keys, is not empty. True for a text that is no JSON
/// object, since that has its own error.
fn has(policy: &str, name: &str) -> bool {
    let Ok(Json::Object(members)) = serde_json::from_str(policy) else { return true };
    let last = members.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name));
    last.is_some_and(|(_, value)| ![Json::Null, json!(""), json!([])].contains(value))
}

pub(crate) fn has_version(policy: &str) -> bool {
    has(policy, "Version")
}

pub(crate) fn has_statements(policy: &str) -> bool {
    has(policy, "Statement")
}

impl Relayed for PolicyKind {
    fn is_blank(&self, text: &str) -> bool {
        self.on(None).is_blank(text)
    }

    fn for_stock(&self, text: &str) -> String {
        text.to_owned()
    }

    fn decoy(&self) -> &'static str {
        self.on(None).decoy()
    }
}

/// A time in RFC 3339, which the server gives back in UTC and whole seconds.
pub(crate) struct TimeText;

impl Meaning for TimeText {
    fn respell(&self, text: &str, like: &str, _: Option<&str>) -> String {
        let second = |text: &str| text.parse::<jiff::Timestamp>().ok().map(|time| time.as_second());
        if second(text).is_some() && second(text) == second(like) { like } else { text }.to_owned()
    }

    fn check(&self, text: &str, subject: &str, _: Option<&str>) -> Vec<Diagnostic> {
        let invalid = |_| {
            Diagnostic::error(format!("Invalid {subject}"), "Give a time in RFC 3339, such as 2030-01-31T12:00:00Z.")
        };
        Vec::from_iter(text.parse::<jiff::Timestamp>().err().map(invalid))
    }
}
