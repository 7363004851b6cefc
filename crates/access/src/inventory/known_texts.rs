//! The built-in policies whose text needs no look-up. A test checks MinIO's against a real server.

use steadyiam_catalog::kinds::FULL_ACCESS;
use steadyiam_policy::Service;

const EVERYTHING: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}"#;

const BUILT_INTO_MINIO: [(&str, &str); 5] = [
    (
        "consoleAdmin",
        r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["admin:*"]},{"Effect":"Allow","Action":["kms:*"]},{"Effect":"Allow","Action":["s3:*"],"Resource":["arn:aws:s3:::*"]}]}"#,
    ),
    (
        "diagnostics",
        r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["admin:BandwidthMonitor","admin:ConsoleLog","admin:OBDInfo","admin:Profiling","admin:Prometheus","admin:ServerInfo","admin:ServerTrace","admin:TopLocksInfo"],"Resource":["arn:aws:s3:::*"]}]}"#,
    ),
    (
        "readonly",
        r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:GetBucketLocation","s3:GetObject"],"Resource":["arn:aws:s3:::*"]}]}"#,
    ),
    (
        "readwrite",
        r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:*"],"Resource":["arn:aws:s3:::*"]}]}"#,
    ),
    (
        "writeonly",
        r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:PutObject"],"Resource":["arn:aws:s3:::*"]}]}"#,
    ),
];

pub(super) fn text_of(name: &str, service: Service) -> Option<&'static str> {
    if service == Service::MinioIdentity {
        return BUILT_INTO_MINIO.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
    }
    let is_administrator = name.starts_with("arn:") && name.ends_with(":iam::aws:policy/AdministratorAccess");
    (is_administrator || name == FULL_ACCESS).then_some(EVERYTHING)
}
