//! Size quotas. The AWS figures are from AWS's guides and service models; MinIO's were measured.

use super::{Checker, Severity};
use crate::Service;

/// How large a policy may be in the place where it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    holder: &'static str,
    limit: usize,
    /// An account can have it raised, so passing it is only a warning.
    adjustable: bool,
}

impl Quota {
    pub const MANAGED_POLICY: Self = Self::fixed("a managed policy", 6_144);
    pub const USER_INLINE: Self = Self::fixed("all of a user's inline policies together", 2_048);
    pub const GROUP_INLINE: Self = Self::fixed("all of a group's inline policies together", 5_120);
    pub const ROLE_INLINE: Self = Self::fixed("all of a role's inline policies together", 10_240);
    pub const MINIO_KEY: Self = Self::fixed("an access key's policy", 4_096);
    pub const SECRET: Self = Self::fixed("a secret's policy", 20_480);
    pub const CODEARTIFACT: Self = Self::fixed("a CodeArtifact policy", 7_168);

    const fn fixed(holder: &'static str, limit: usize) -> Self {
        Self { holder, limit, adjustable: false }
    }

    /// In characters.
    pub fn limit(self) -> usize {
        self.limit
    }

    /// What it is the quota for, such as "a managed policy".
    pub fn holder(self) -> &'static str {
        self.holder
    }

    /// The quota of a service that has just one.
    pub fn of(service: Service) -> Option<Self> {
        match service {
            Service::Trust => Some(Self { holder: "a trust policy, by default", limit: 2_048, adjustable: true }),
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
        let sent = self.policy.for_sending().chars().count();
        if sent <= quota.limit {
            return;
        }
        // AWS does not say whether escapes, or spaces inside strings, count. It is an error only if too large without them.
        let plain = self.policy.root.render(&|text| format!("\"{}\"", text.decoded));
        let least = plain.chars().filter(|c| !c.is_whitespace()).count();
        let certain = !quota.adjustable && (least > quota.limit || self.service.is_minio());
        let problem = format!("its size is {sent} characters, over the quota of {} for {}", quota.limit, quota.holder);
        let hint = if quota.adjustable {
            "Shorten it, unless this account's quota has been raised."
        } else {
            "Shorten it, or split it into several policies."
        };
        self.report(if certain { Severity::Error } else { Severity::Warning }, self.policy.root.at, problem, hint);
    }
}
