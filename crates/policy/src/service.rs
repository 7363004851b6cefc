//! The service that stores a policy. It decides what counts as spelling, and what is refused.

use std::fmt;

use crate::Policy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Service {
    /// A managed or inline IAM policy.
    Identity,
    /// A role's trust policy.
    Trust,
    S3,
    Kms,
    Ecr,
    Sqs,
    Sns,
    /// Any other AWS resource policy.
    Resource,
    /// A MinIO canned policy, or an access key's.
    MinioIdentity,
    MinioBucket,
}

impl Service {
    pub const ALL: &[Self] = &[
        Self::Identity,
        Self::Trust,
        Self::S3,
        Self::Kms,
        Self::Ecr,
        Self::Sqs,
        Self::Sns,
        Self::Resource,
        Self::MinioIdentity,
        Self::MinioBucket,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::Trust => "trust",
            Self::S3 => "s3",
            Self::Kms => "kms",
            Self::Ecr => "ecr",
            Self::Sqs => "sqs",
            Self::Sns => "sns",
            Self::Resource => "resource",
            Self::MinioIdentity => "minio-identity",
            Self::MinioBucket => "minio-bucket",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|service| service.name() == name)
    }

    /// The service to assume when none is given. These two have the fewest spelling rules, so a wrong guess hides
    /// nothing.
    pub fn guess(policies: &[&Policy]) -> Self {
        if policies.iter().any(|policy| policy.names_a_principal()) { Self::Resource } else { Self::Identity }
    }

    /// The services that a policy could be meant for, as far as its text tells.
    pub(crate) fn candidates(policy: &Policy) -> &'static [Self] {
        if policy.names_a_principal() {
            &[Self::Resource, Self::Trust, Self::S3, Self::Kms, Self::Ecr, Self::Sqs, Self::Sns, Self::MinioBucket]
        } else {
            // `Resource` stands for control, session and IoT policies too.
            &[Self::Identity, Self::Resource, Self::MinioIdentity]
        }
    }

    /// The AWS services on which a statement applies only to the principals that it names.
    pub(crate) fn needs_principal(self) -> bool {
        matches!(self, Self::Trust | Self::S3 | Self::Kms | Self::Ecr | Self::Sqs | Self::Sns)
    }

    pub(crate) fn is_minio(self) -> bool {
        matches!(self, Self::MinioIdentity | Self::MinioBucket)
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A service, and the AWS partition where that is known: an account id stands for its root ARN in one partition only.
#[derive(Clone, Copy, Debug)]
pub struct Dialect<'a> {
    pub(crate) service: Service,
    pub(crate) partition: Option<&'a str>,
    pub(crate) api: Option<&'a str>,
}

impl<'a> Dialect<'a> {
    pub fn new(service: Service, partition: Option<&'a str>) -> Self {
        Self { service, partition, api: None }
    }

    /// The dialect for the policy of the REST API with this execution ARN. There, `execute-api:` is short for that ARN.
    pub fn on_api(self, execution_arn: &'a str) -> Self {
        Self { api: Some(execution_arn), ..self }
    }
}

impl From<Service> for Dialect<'_> {
    fn from(service: Service) -> Self {
        Self::new(service, None)
    }
}
