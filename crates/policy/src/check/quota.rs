//! Size quotas. The AWS figures are from AWS's guides and service models; MinIO's were measured.

use super::{Checker, Severity};
use crate::{Policy, Service};

/// How large a policy may be in the place where it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    holder: &'static str,
    limit: usize,
    /// The size above which a refusal is certain. `None` if an account can have the limit raised.
    refused_above: Option<usize>,
    /// The service gets the text as it is written, and may count its white space.
    counts_layout: bool,
}

/// A policy's size in characters. AWS does not say whether escapes, or spaces inside strings, count towards it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// The size without escapes and without any white space.
    pub least: usize,
    /// The size as it is sent, with its escapes and the spaces inside its strings.
    pub sent: usize,
}

impl Size {
    pub fn of(policy: &Policy) -> Self {
        let sent = policy.for_sending();
        let plain = Policy::parse(&sent).map(|sent| sent.root.render(&|text| format!("\"{}\"", text.decoded)));
        let least = plain.unwrap_or_default().chars().filter(|c| !c.is_whitespace()).count();
        Self { least, sent: sent.chars().count() }
    }
}

impl Quota {
    pub const MANAGED_POLICY: Self = Self::fixed("a managed policy", 6_144);
    pub const USER_INLINE: Self = Self::fixed("all of a user's inline policies together", 2_048);
    pub const GROUP_INLINE: Self = Self::fixed("all of a group's inline policies together", 5_120);
    pub const ROLE_INLINE: Self = Self::fixed("all of a role's inline policies together", 10_240);
    pub const MINIO_KEY: Self = Self::fixed("an access key's policy", 4_096);
    pub const SECRET: Self = Self::fixed("a secret's policy", 20_480);
    pub const CODEARTIFACT: Self = Self::fixed("a CodeArtifact policy", 7_168);
    pub const SERVICE_CONTROL: Self = Self { counts_layout: true, ..Self::fixed("a service control policy", 10_240) };
    /// AWS has doubled the quota of service control policies, and may have done so for these since.
    pub const RESOURCE_CONTROL: Self =
        Self { holder: "a resource control policy", limit: 5_120, ..Self::SERVICE_CONTROL };

    const fn fixed(holder: &'static str, limit: usize) -> Self {
        Self { holder, limit, refused_above: Some(limit), counts_layout: false }
    }

    /// The limit, in characters.
    pub fn limit(self) -> usize {
        self.limit
    }

    /// What the quota applies to, such as "a managed policy".
    pub fn holder(self) -> &'static str {
        self.holder
    }

    /// The quota of a service that has just one.
    pub fn of(service: Service) -> Option<Self> {
        match service {
            Service::Trust => Some(Self { refused_above: None, ..Self::fixed("a trust policy, by default", 2_048) }),
            Service::S3 | Service::MinioBucket => Some(Self::fixed("a bucket policy", 20_480)),
            Service::Kms => Some(Self::fixed("a key policy", 32_768)),
            Service::Ecr => Some(Self::fixed("a repository policy", 10_240)),
            Service::Sqs => Some(Self::fixed("a queue policy", 8_192)),
            Service::MinioIdentity => Some(Self::fixed("a canned policy", 20_480)),
            Service::Identity | Service::Sns | Service::Resource => None,
        }
    }
}

impl Checker<'_> {
    pub(super) fn size(&mut self, quota: Quota) {
        let Size { least, sent } = Size::of(self.policy);
        let size = if quota.counts_layout { self.policy.text().chars().count() } else { sent };
        if size <= quota.limit {
            return;
        }
        let certain = quota.refused_above.is_some_and(|most| least > most || self.service.is_minio());
        let problem = format!("its size is {size} characters, over the quota of {} for {}", quota.limit, quota.holder);
        let hint = match quota.refused_above {
            None => "Shorten it, unless this account's quota has been raised.",
            Some(_) if sent <= quota.limit => {
                "White space can count here: write it with jsonencode() or minified_json."
            }
            Some(_) => "Shorten it, or split it into several policies.",
        };
        self.report(if certain { Severity::Error } else { Severity::Warning }, self.policy.root.at, problem, hint);
    }
}
