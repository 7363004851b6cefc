//! The project's tasks. They need Rust and Python 3, and install the rest themselves.

mod tools;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "usage: cargo xtask TASK

  test [FILTER]   check the format, run clippy, and run the tests
  demo            apply an example on moto, and show its plans
  soak [N [M]]    apply a stack under faults: N seeds (100), and stock M times (2) for each fault
  bench [NAME..]  time stock, steadyiam and the CLI alone, in a release build
  corpus FILE     check and compare the pairs of real policies in FILE; add --release to time that
  tools           only install moto, terraform, tofu and hashicorp/aws into .tools";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the project's root")
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.current_dir(root()).status().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} failed with {status}");
    Ok(())
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // `cargo run` sets these for xtask. Build scripts that watch them would be run again, and all above them rebuilt.
    for (name, _) in env::vars_os().filter(|(name, _)| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.to_string_lossy().starts_with(start))
    }) {
        command.env_remove(name);
    }
    command.args(arguments.split(' '));
    command
}

/// A binary of the workspace, which cargo puts beside this one.
fn built(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}

fn test(filter: &[String]) -> Result<()> {
    tools::install()?;
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --locked --workspace --all-targets -- --deny warnings"))?;
    run(cargo("test --locked --workspace --").args(filter))
}

/// The whole workspace, so that every task uses one set of features.
fn build() -> Result<()> {
    run(&mut cargo("build --locked --workspace --exclude xtask"))
}

/// Builds the workspace, and gives the folder of its binaries.
fn build_release() -> Result<PathBuf> {
    run(&mut cargo("build --release --locked --workspace --exclude xtask"))?;
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask is not in cargo's folder")?.join("release"))
}

fn bench(names: &[String]) -> Result<()> {
    tools::install()?;
    let release = build_release()?;
    run(Command::new(release.join("bench")).arg(release.join("steadyiam")).args(names))
}

fn demo() -> Result<()> {
    tools::install()?;
    build()?;
    run(Command::new(built("demo")?).arg(built("steadyiam")?))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", filter)) => test(filter),
        Some(("demo", [])) => demo(),
        Some(("corpus", [file])) => {
            build().and_then(|()| run(Command::new(built("check-corpus")?).arg(std::path::absolute(file)?)))
        }
        Some(("corpus", [file, flag])) if flag == "--release" => {
            run(Command::new(build_release()?.join("check-corpus")).arg(std::path::absolute(file)?))
        }
        Some(("bench", names)) => bench(names),
        Some(("soak", numbers)) => {
            tools::install().and_then(|()| build()).and_then(|()| run(Command::new(built("soak")?).args(numbers)))
        }
        Some(("tools", [])) => tools::install(),
        _ => bail!(USAGE),
    }
}
