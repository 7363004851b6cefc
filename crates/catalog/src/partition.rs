//! AWS's partitions, and which one a region is in.

#[derive(Clone, Copy)]
pub struct Partition {
    pub id: &'static str,
    pub dns_suffix: &'static str,
    /// The services whose principal ends in `dns_suffix`. All others end in `amazonaws.com`.
    pub local_principals: &'static [&'static str],
}

const fn partition(id: &'static str, dns_suffix: &'static str, local_principals: &'static [&'static str]) -> Partition {
    Partition { id, dns_suffix, local_principals }
}

const STANDARD: Partition = partition("aws", "amazonaws.com", &[]);

/// Each partition other than the standard one, with the prefix of its regions' names.
const PARTITIONS: &[(&str, Partition)] = &[
    ("cn-", partition("aws-cn", "amazonaws.com.cn", &["codedeploy", "ec2", "elasticmapreduce", "logs", "s3"])),
    ("us-gov-", partition("aws-us-gov", "amazonaws.com", &[])),
    ("us-iso-", partition("aws-iso", "c2s.ic.gov", &["cloudhsm", "config", "logs", "workspaces"])),
    ("us-isob-", partition("aws-iso-b", "sc2s.sgov.gov", &["dms", "logs"])),
    ("eu-isoe-", partition("aws-iso-e", "cloud.adc-e.uk", &[])),
    ("us-isof-", partition("aws-iso-f", "csp.hci.ic.gov", &[])),
    ("eusc-", partition("aws-eusc", "amazonaws.eu", &[])),
];

pub fn partition_of(region: &str) -> Partition {
    PARTITIONS.iter().find(|(start, _)| region.starts_with(start)).map_or(STANDARD, |(_, partition)| *partition)
}
