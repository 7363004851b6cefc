//! The two tiers of tests: those that need no tools, and all.

use std::env;
use std::process::Command;
use std::thread;

use anyhow::Result;

use crate::{cargo, root, run, tools};

/// The modules of the `product` binary that the quick tier runs.
const QUICK_MODULES: [&str; 5] = ["access::", "fuzzed::", "manual::text::", "structure::", "timing::"];
/// The tests among those, and among the libraries' own, that are slow or need a tool.
const NOT_QUICK: [&str; 8] = [
    "brute_force::",
    "properties::",
    "minio::access::",
    "access::output::sarif_",
    "access::pull_requests::",
    "access::rules::a_waiver_covers_",
    "access::sources::a_plan_that_run_made_",
    "access::sources::only_a_lookup_",
];
const WORKFLOWS: [&str; 3] =
    [".github/workflows/test.yml", ".github/workflows/release.yml", "examples/pipelines/review.yml"];

/// The test kit then fails whatever asks for a tool, also where they are installed.
const WITHOUT_TOOLS: (&str, &str) = ("STEADYIAM_TEST_WITHOUT_TOOLS", "1");

pub(crate) fn quick() -> Result<()> {
    let test = |targets: &str| {
        let mut command = cargo("test --locked --workspace --quiet");
        command.args(targets.split(' ')).arg("--").args(NOT_QUICK.iter().flat_map(|name| ["--skip", name]));
        command.envs([WITHOUT_TOOLS]);
        command
    };
    run(&mut test("--lib --test policy"))?;
    run(test("--test product").args(QUICK_MODULES))
}

fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --locked --workspace --all-targets --features steadyiam-fuzz/targets -- --deny warnings"))
}

pub(crate) fn all(filter: &[String]) -> Result<()> {
    // Installing mostly waits for the network.
    let installing = thread::spawn(tools::install);
    let linted = lint();
    installing.join().expect("the installation does not panic")?;
    linted?;
    let tool = |name: &str| Command::new(root().join(".tools/extra/bin").join(name));
    run(tool("cargo-deny").args(["--locked", "check", "licenses", "bans"]))?;
    run(tool("actionlint").args(WORKFLOWS))?;
    // Many tests wait for a service or for the CLI, so one thread for each core would leave the cores idle.
    let threads = env::var("RUST_TEST_THREADS").unwrap_or((thread::available_parallelism()?.get() * 2).to_string());
    // The CLIs and stock are Go programs, and with its default they spend a fifth of their time collecting garbage.
    run(cargo("test --locked --workspace --").env("RUST_TEST_THREADS", threads).env("GOGC", "400").args(filter))
}
