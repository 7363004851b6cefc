use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use steadyiam_aws::AwsProvider;
use steadyiam_plugin::{Instance, Provider};
use steadyiam_terraform::Declaration;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Driver, Faults, Output, Source, Stack, tools};

pub(crate) const STEADYIAM: &str = env!("CARGO_BIN_EXE_steadyiam");
pub(crate) const S3_READ: &str = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess";
pub(crate) const SQS_READ: &str = "arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess";

pub(crate) fn mirror() -> &'static Path {
    static MIRROR: LazyLock<PathBuf> = LazyLock::new(|| {
        let mirror = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mirror");
        Output::of(Command::new(STEADYIAM).arg("install").arg("--dir").arg(&mirror)).success();
        mirror
    });
    &MIRROR
}

pub(crate) fn respelling(how: Respelling) -> Faults {
    Faults { seed: 7, respelling: Some(how), ..Faults::default() }
}

/// Reads lack every write since the last catch-up, and gain `writes` of them each time that a call is repeated.
pub(crate) fn stale_until_repeated(writes: usize) -> Faults {
    Faults { writes_per_repeat: Some(writes), ..Faults::default() }
}

/// For [`stale_until_repeated`]: one repeated call catches up with every write.
pub(crate) const ALL_WRITES: usize = usize::MAX;

/// The longest settle window, for a test that has to read within the window of a write. It adds no waiting once reads
/// have caught up.
pub(crate) const LONGEST_WINDOW: (&str, &str) = ("STEADYIAM_SETTLE_SECONDS", "3600");

/// An account that re-spells in every way, and gives one item a page.
pub(crate) fn cloud() -> Cloud {
    Cloud::start(Faults { page_size: Some(1), ..respelling(Respelling::Everything) })
}

pub(crate) fn stack(cli: Cli, cloud: &Cloud, source: Source, config: &str) -> Stack {
    let stack = Stack::new(cli, mirror(), cloud.environment());
    stack.write("main.tf", config);
    stack.init(source);
    stack
}

/// A stack that names hashicorp/aws, and is run through `steadyiam run`.
pub(crate) fn standing_in(cli: Cli, cloud: &Cloud, config: &str) -> Stack {
    standing_in_for(Source::Stock, cli, cloud, config)
}

pub(crate) fn standing_in_for(source: Source, cli: Cli, cloud: &Cloud, config: &str) -> Stack {
    let mut stack = Stack::new(cli, mirror(), cloud.environment());
    stack.through(STEADYIAM.as_ref(), &[]);
    stack.write("main.tf", config);
    stack.init(source);
    stack
}

/// Changes the account as `edit` would, and leaves the configuration and the state as they were.
pub(crate) fn behind_its_back(stack: &Stack, from: &str, to: &str) {
    let (config, state) = (stack.read("main.tf"), stack.read("terraform.tfstate"));
    stack.edit(from, to);
    stack.apply().success();
    stack.write("main.tf", &config);
    stack.write("terraform.tfstate", &state);
}

pub(crate) fn attached(cloud: &Cloud, kind: &str, name: &str) -> Vec<String> {
    cloud.list(&format!("ListAttached{kind}Policies"), &[(&format!("{kind}Name"), name)], "PolicyArn")
}

pub(crate) fn attach(cloud: &Cloud, kind: &str, name: &str, arn: &str) {
    cloud.iam(&format!("Attach{kind}Policy"), &[(&format!("{kind}Name"), name), ("PolicyArn", arn)]);
}

pub(crate) fn inline(cloud: &Cloud, kind: &str, name: &str) -> Vec<String> {
    cloud.list(&format!("List{kind}Policies"), &[(&format!("{kind}Name"), name)], "member")
}

pub(crate) fn put_inline(cloud: &Cloud, kind: &str, name: &str, policy: &str) {
    cloud.iam(
        &format!("Put{kind}Policy"),
        &[(&format!("{kind}Name"), name), ("PolicyName", policy), ("PolicyDocument", &allow("iam:*"))],
    );
}

/// The writes that took something away, since calls were last taken.
pub(crate) fn removals(cloud: &Cloud) -> Vec<String> {
    let calls = cloud.take_calls().into_iter().filter(|call| {
        ["De", "Remove", "DELETE"].iter().any(|start| call.action.starts_with(start)) && !call.is_read()
    });
    let names = ["RoleName", "UserName", "PolicyName"];
    calls
        .map(|call| {
            names
                .iter()
                .filter_map(|name| call.params.get(*name))
                .fold(call.action.clone(), |all, name| format!("{all} {name}"))
        })
        .collect()
}

/// An unconfigured provider in process. `variables` are laid over the cloud's, and an empty one is unset.
pub(crate) fn provider(cloud: &Cloud, variables: &[(&str, &str)]) -> Driver {
    let variables = [("HOME", "/nonexistent")]
        .iter()
        .chain(variables)
        .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
    Driver::new(Instance::new(AwsProvider::new(
        cloud.environment().into_iter().chain(variables).collect(),
        Default::default(),
    )))
}

pub(crate) fn configured(cloud: &Cloud, block: Value) -> Driver {
    let driver = provider(cloud, &[]);
    driver.configure(block).ok();
    driver
}

pub(crate) fn account() -> (Cloud, Driver) {
    let cloud = cloud();
    let driver = configured(&cloud, json!({}));
    (cloud, driver)
}

pub(crate) fn allow(action: &str) -> String {
    json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, "Resource": "*"}]}).to_string()
}

pub(crate) fn trusting(principals: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principals}]}).to_string()
}

pub(crate) fn trust_ec2() -> String {
    trusting(json!({"Service": "ec2.amazonaws.com"}))
}

/// `config` with `members` laid over it.
pub(crate) fn and(config: &Value, members: Value) -> Value {
    let mut config = config.clone();
    config.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    config
}

pub(crate) fn crypto() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}

/// Runs a script that stops at its first failure, with steadyiam and the real tools on the `PATH`.
pub(crate) fn shell(stack: &Stack, script: &str) -> Command {
    let folders =
        [Path::new(STEADYIAM).parent().unwrap().to_owned(), tools::path("current/bin"), tools::path("extra/bin")];
    let mut command = stack.command("/bin/bash".as_ref());
    command.env(
        "PATH",
        std::env::join_paths(folders.into_iter().chain(["/usr/bin".into(), "/bin".into(), tools::path("venv/bin")]))
            .unwrap(),
    );
    command.args(["-ec", script]);
    command
}

pub(crate) fn declarations(provider: &impl Provider) -> Vec<Declaration> {
    provider.resources().iter().map(|resource| resource.declaration()).collect()
}
