//! The list of policy checks. Each row is what the checks really say of an example, on each service.

use steadyiam_policy::{Finding, Policy, Quota, Service, Severity, check, check_breadth};

use super::{names, table};

const POLICY: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:GetObject","Resource":"arn:aws:s3:::logs/*"}]}"#;
const EFFECT: &str = r#""Effect":"Allow""#;

/// Each row has words from a check's message, a text in [`POLICY`], and the replacement for that text that triggers the
/// check.
pub const EXAMPLES: &[(&str, &str, &str)] = &[
    ("there is no Statement", r#""Statement""#, r#""Other""#),
    ("Statement list is empty", r#""Statement""#, r#""Statement":[],"Other""#),
    ("there is no Version", r#""Version":"2012-10-17","#, ""),
    ("does not know this Version", "2012-10-17", "2020-01-01"),
    ("managed policy only with", "2012-10-17", "2008-10-17"),
    ("policy variables are plain text", r#""Version":"2012-10-17""#, r#""Id":"${aws:username}""#),
    ("not an object", "[{", r#"["text",{"#),
    ("unknown key", r#""Effect""#, r#""Efect""#),
    ("is repeated", EFFECT, r#""Effect":"Allow","Effect":"Deny""#),
    ("is null", EFFECT, r#""Effect":"Allow","Sid":null"#),
    ("letters and digits", EFFECT, r#""Effect":"Allow","Sid":"a-b""#),
    ("same Sid", "[{", r#"[{"Sid":"A"},{"Sid":"A","#),
    ("there is no Effect", EFFECT, r#""Sid":"A""#),
    ("unknown Effect", r#""Allow""#, r#""allow""#),
    ("Effect is a", r#""Allow""#, "1"),
    ("there is no Action", r#""Action""#, r#""Sid""#),
    ("has no effect", r#""Resource""#, r#""Sid""#),
    ("both Action and", EFFECT, r#""Effect":"Allow","NotAction":"s3:PutObject""#),
    ("both Resource and", EFFECT, r#""Effect":"Allow","NotResource":[]"#),
    ("is empty", r#""s3:GetObject""#, "[]"),
    ("stands among", r#""s3:GetObject""#, r#"[["s3:GetObject"]]"#),
    ("look like an action", "s3:GetObject", "GetObject"),
    ("the service of", "s3:GetObject", "s33:GetObject"),
    ("no known action", "GetObject", "GetObjekt"),
    ("can never match", "logs/*", "logs"),
    ("there is no Resource", r#""Resource""#, r#""Sid""#),
    ("trust policy has no Resource", "", ""),
    ("look like an ARN", "arn:aws:s3:::", ""),
    ("there is no Principal", r#""Principal":"*","#, ""),
    ("identity policy has no Principal", "", ""),
    ("bare principal", "", ""),
    ("has no type", r#""*""#, r#""111122223333""#),
    ("the principal is a", r#""*""#, r#"["*"]"#),
    ("Condition is a", EFFECT, r#""Effect":"Allow","Condition":[1]"#),
    ("holds a", EFFECT, r#""Effect":"Allow","Condition":{"Bool":true}"#),
    ("unknown condition operator", EFFECT, r#""Effect":"Allow","Condition":{"StringEqual":{"aws:username":"a"}}"#),
    ("condition key", EFFECT, r#""Effect":"Allow","Condition":{"StringEquals":{"aws:usrname":"a"}}"#),
    (
        "every action on every resource",
        r#""Principal":"*","Action":"s3:GetObject","Resource":"arn:aws:s3:::logs/*""#,
        r#""Action":"*","Resource":"*""#,
    ),
    (
        "anyone may assume",
        r#""*","Action":"s3:GetObject","Resource":"arn:aws:s3:::logs/*""#,
        r#"{"AWS":"*"},"Action":"sts:AssumeRole""#,
    ),
    ("MinIO stores NotAction", r#""Action""#, r#""NotAction""#),
    ("drops NotPrincipal", r#""Principal""#, r#""NotPrincipal""#),
    ("drops or refuses", r#""*""#, r#"{"Service":"a"}"#),
    ("only anonymous callers", r#""*""#, r#"{"AWS":"a"}"#),
    ("before April 2025", "arn:aws:s3:::logs/*", "*"),
    ("an empty Condition", EFFECT, r#""Effect":"Allow","Condition":{}"#),
    ("to have the operator", EFFECT, r#""Effect":"Allow","Condition":{"ArnLike":{"aws:SourceArn":"a"}}"#),
    ("bare IPv6", EFFECT, r#""Effect":"Allow","Condition":{"IpAddress":{"aws:SourceIp":"2001:db8::1"}}"#),
    ("repeated value", EFFECT, r#""Effect":"Allow","Condition":{"StringEquals":{"aws:username":["a","a"]}}"#),
    ("for a repeat of", "[{", r#"[{"Action":["a","b"]},{"Action":"a b"},{"#),
];

const QUOTAS: [Quota; 9] = [
    Quota::MANAGED_POLICY,
    Quota::USER_INLINE,
    Quota::GROUP_INLINE,
    Quota::ROLE_INLINE,
    Quota::SERVICE_CONTROL,
    Quota::RESOURCE_CONTROL,
    Quota::SECRET,
    Quota::CODEARTIFACT,
    Quota::MINIO_KEY,
];

fn row(&(words, old, new): &(&str, &str, &str)) -> [String; 3] {
    let policy = Policy::parse(&POLICY.replacen(old, new, 1)).expect("an example parses");
    let on = |service: &Service| {
        let quota = (*service == Service::Identity).then_some(Quota::MANAGED_POLICY);
        let mut findings = check(&policy, *service, quota).into_iter().chain(check_breadth(&policy, *service));
        Some((service.name(), findings.find(|finding| finding.problem.contains(words))?))
    };
    let mut found: Vec<(&str, Finding)> = Service::ALL.iter().filter_map(on).collect();
    let problem = found.first().unwrap_or_else(|| panic!("no check says {words:?}")).1.problem.clone();
    found.retain(|(_, finding)| finding.problem == problem);
    let services = |severity: Severity| {
        let all = Vec::from_iter(found.iter().filter(|(_, one)| one.severity == severity).map(|(name, _)| name));
        let is_all_aws = Service::ALL.iter().all(|one| all.contains(&&one.name()) != one.name().starts_with("minio"));
        match all.len() {
            count if count == Service::ALL.len() => "all".to_owned(),
            _ if is_all_aws => "all on AWS".to_owned(),
            _ => names(all),
        }
    };
    [problem.replace('*', "\\*"), services(Severity::Error), services(Severity::Warning)]
}

pub(super) fn page() -> String {
    let quotas = QUOTAS.into_iter().chain(Service::ALL.iter().filter_map(|service| Quota::of(*service)));
    let mut quotas = Vec::from_iter(quotas.map(|quota| [quota.holder().to_owned(), quota.limit().to_string()]));
    quotas.sort();
    quotas.dedup();
    format!(
        "# Checks

A plan and `steadyiam check` run these on a policy, though a plan leaves the two about broad access to the review. [Policies](policies.md#checks) says when, and has the checks that span several resources.

## Grammar

Each row is the message for one example, with the values of `--service` for which it is an error or a warning. Here `identity` is a managed policy.

{}
## Sizes

A policy past its quota is an error, or a warning where [a refusal is not certain](policies.md#checks).

{}",
        table(["Message", "Error on", "Warning on"], EXAMPLES.iter().map(row)),
        table(["Quota for", "Characters"], quotas),
    )
}
