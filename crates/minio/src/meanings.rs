//! The texts that MinIO writes back in its own way.

use steadyiam_converge::PolicyText;
use steadyiam_plugin::stand_in::Relayed;
use steadyiam_plugin::{Diagnostic, Meaning};
use steadyiam_policy::{Quota, Service};

/// The realm under `s3_compat_mode`.
pub(crate) const OTHER_SERVER: &str = "s3";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stored {
    Canned,
    Key,
    Bucket,
}

/// The kind of a type's `policy`.
pub(crate) fn of(type_name: &str) -> Option<Stored> {
    match type_name.strip_prefix("minio_")? {
        "iam_policy" | "iam_group_policy" => Some(Stored::Canned),
        "iam_service_account" | "accesskey" => Some(Stored::Key),
        "s3_bucket_policy" | "s3_bucket_anonymous_access" => Some(Stored::Bucket),
        _ => None,
    }
}

impl Stored {
    pub(crate) fn on(self, realm: Option<&str>) -> PolicyText {
        match self {
            Self::Canned => PolicyText::on(Service::MinioIdentity),
            Self::Key => PolicyText::on(Service::MinioIdentity).within(Quota::MINIO_KEY),
            Self::Bucket if realm.is_some() => PolicyText::on(Service::S3),
            Self::Bucket => PolicyText::on(Service::MinioBucket),
        }
    }
}

impl Meaning for Stored {
    fn respell(&self, text: &str, like: &str, realm: Option<&str>) -> String {
        self.on(realm).respell(text, like, None)
    }

    fn check(&self, text: &str, subject: &str, realm: Option<&str>) -> Vec<Diagnostic> {
        match self {
            // Nothing is known of what another server refuses.
            Self::Bucket if realm.is_some() => PolicyText::on(Service::Resource).check(text, subject, None),
            // A new key's policy may lack one. An update may not, which the resource checks.
            Self::Key if !has_version(text) => {
                self.on(realm).check(&text.replacen('{', r#"{"Version":"2012-10-17","#, 1), subject, None)
            }
            _ => self.on(realm).check(text, subject, None),
        }
    }
}

pub(crate) fn has_version(policy: &str) -> bool {
    let Ok(serde_json::Value::Object(members)) = serde_json::from_str(policy) else { return true };
    members.is_empty() || members.keys().any(|key| key.eq_ignore_ascii_case("Version"))
}

impl Relayed for Stored {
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
pub(crate) struct Moment;

impl Meaning for Moment {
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
