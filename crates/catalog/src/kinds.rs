//! The kinds of passed-through objects that a review treats specially. Each noun must be the one that the rows use.

use crate::{Entity, ObjectKind, ObjectKind::Other, Scope};

pub const BUCKET: ObjectKind = Other("bucket");
pub const KEY: ObjectKind = Other("KMS key");
pub const PERMISSION_SET: ObjectKind = Other("permission set");
pub const STORE_USER: ObjectKind = Other("identity store user");
pub const STORE_GROUP: ObjectKind = Other("identity store group");
/// A root, an organisational unit or an account, by its id.
pub const ORGANIZATION_TARGET: ObjectKind = Other("organization target");
/// A policy that is not named by the ARN of an IAM policy.
pub const OTHER_POLICY: ObjectKind = Other("service policy");
/// An endpoint's policy only narrows the requests that pass through it.
pub const VPC_ENDPOINT: ObjectKind = Other("VPC endpoint");

/// The control policy that allows everything, and that AWS attaches to every new target.
pub const FULL_ACCESS: &str = "p-FullAWSAccess";

/// The ARN of an object that has a policy, where that follows from the name by which the policy's resource knows it.
pub fn arn_of(object: &Entity, scope: &Scope, partition: &str, account: &str) -> Option<String> {
    let (name, region) = (object.name.as_str(), scope.region.as_deref().unwrap_or_default());
    let regional =
        |service: &str, kind: &str| Some(format!("arn:{partition}:{service}:{region}:{account}:{kind}{name}"));
    match object.kind {
        _ if name.starts_with("arn:") => Some(name.to_owned()),
        BUCKET | ObjectKind::MinioBucket => Some(format!("arn:{partition}:s3:::{name}")),
        KEY => regional("kms", "key/"),
        Other("ECR repository") => regional("ecr", "repository/"),
        Other("event bus") => regional("events", "event-bus/"),
        _ => {
            let [host, account, queue] = name.strip_prefix("https://sqs.")?.split('/').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(format!("arn:{partition}:sqs:{}:{account}:{queue}", host.split('.').next()?))
        }
    }
}

/// The accounts from which load balancers write their logs, one for each of the older regions.
pub const LOAD_BALANCER_ACCOUNTS: [&str; 26] = [
    "009996457667",
    "027434742980",
    "033677994240",
    "037604701340",
    "048591011584",
    "054676820928",
    "076674570225",
    "098369216593",
    "114774131450",
    "127311923021",
    "156460612806",
    "190560391635",
    "383597477331",
    "507241528517",
    "582318560864",
    "589379963580",
    "600734575887",
    "635631232127",
    "638102146993",
    "652711504416",
    "718504428378",
    "754344448648",
    "783225319266",
    "797873946194",
    "897822967062",
    "985666609251",
];
