//! The MinIO provider, against a real server.

mod access;
mod connecting;
mod crashes;
mod documents;
pub(crate) mod every_type;
mod plans;
mod reading_back;
mod removals;
mod statements;
mod traps;
mod witnesses;

use serde_json::{Value, json};
use steadyiam_minio::MinioProvider;
use steadyiam_plugin::Instance;
use steadyiam_testkit::{Cli, Driver, Minio, Source, Stack};

use crate::steps::hcl;
use crate::support::{STEADYIAM, mirror};

pub(crate) fn unconfigured(variables: Vec<(String, String)>) -> Driver {
    Driver::new(Instance::new(MinioProvider::new(variables, Default::default())))
}

/// A new provider, as each command of the CLI has.
pub(crate) fn provider(minio: &Minio) -> Driver {
    let driver = unconfigured(minio.environment());
    driver.configure(json!({})).ok();
    driver
}

pub(crate) fn stack(cli: Cli, minio: &Minio, config: &str) -> Stack {
    let stack = Stack::new(cli, mirror(), minio.environment());
    stack.write("main.tf", config);
    stack.init(Source::Minio);
    stack
}

/// A stack that is run through `steadyiam run`.
pub(crate) fn under_run(cli: Cli, minio: &Minio, config: &str) -> Stack {
    let mut stack = stack(cli, minio, config);
    stack.through(STEADYIAM.as_ref(), &[]);
    stack
}

/// A stack under `run`, with `lines` as its `main.tf`, and a policy in `local.read`.
pub(crate) fn declared(cli: Cli, minio: &Minio, lines: &str) -> Stack {
    let stack = under_run(cli, minio, &hcl(lines));
    stack.write("locals.tf", &format!("locals {{ read = {:?} }}\n", allow(&["s3:GetObject"], "logs/*")));
    stack
}

pub(crate) fn allow(actions: &[&str], resource: &str) -> String {
    json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": format!("arn:aws:s3:::{resource}")}]}).to_string()
}

pub(crate) fn policies_of(minio: &Minio, user: &str) -> Vec<String> {
    let info: Value = serde_json::from_str(&minio.admin("GET", &format!("user-info?accessKey={user}"), "")).unwrap();
    let mut names: Vec<String> =
        info["policyName"].as_str().unwrap_or_default().split_terminator(',').map(str::to_owned).collect();
    names.sort();
    names
}
