//! One binary: the `steadyiam` command, and the provider when Terraform or OpenTofu starts it.
//!
//! It is a library only so that the fuzzers can link it. Nothing here is a stable interface.

mod cache;
mod commands;
pub mod for_fuzzing;
mod input;
mod plugin;
mod render;
mod review;
mod rules_file;
mod session;
mod shim;
mod sources;
mod stack;
mod trial;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A Terraform and OpenTofu provider for access policies, whose plans can be trusted
///
/// Start with `steadyiam trial -- terraform`, in any initialised stack, and then `steadyiam run -- terraform plan`.
/// It needs no edit, and to go back you leave it out.
#[derive(Parser)]
#[command(name = "steadyiam", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Trial(commands::trial::Arguments),
    Run(commands::run::Arguments),
    Doctor(commands::doctor::Arguments),
    Install(commands::install::Arguments),
    Diff(commands::diff::Arguments),
    Check(commands::check::Arguments),
    Review(commands::review::Arguments),
    Access(commands::access::Arguments),
    Can(commands::can::Can),
    WhoCan(commands::can::WhoCan),
    Completions(commands::manuals::Completions),
    Man(commands::manuals::Man),
}

/// The exit code of every command that could not do its job.
const TROUBLE: u8 = 2;

pub fn main() -> ExitCode {
    let result = if let Some(name) = shim::started_as() {
        commands::run::as_shim(name)
    } else if plugin::is_wanted() {
        plugin::serve()
    } else if let Some(advice) = for_forgotten_run() {
        Err(anyhow::anyhow!(advice))
    } else {
        match Cli::parse().command {
            Command::Trial(arguments) => commands::trial::run(arguments),
            Command::Run(arguments) => commands::run::run(arguments),
            Command::Doctor(arguments) => commands::doctor::run(arguments),
            Command::Install(arguments) => commands::install::run(&arguments),
            Command::Check(arguments) => commands::check::run(&arguments),
            Command::Review(arguments) => commands::review::run(arguments),
            Command::Access(arguments) => commands::access::run(&arguments),
            Command::Can(arguments) => commands::can::can(&arguments),
            Command::WhoCan(arguments) => commands::can::who_can(&arguments),
            Command::Diff(arguments) => commands::diff::run(&arguments),
            Command::Completions(arguments) => commands::manuals::completions(&arguments, Cli::command()),
            Command::Man(arguments) => commands::manuals::man(&arguments, Cli::command()),
        }
    };
    result.unwrap_or_else(|error| {
        anstream::eprintln!("steadyiam: {error:#}");
        ExitCode::from(TROUBLE)
    })
}

fn for_forgotten_run() -> Option<String> {
    let first = std::env::args_os().nth(1)?;
    let word = commands::run::CLI_COMMANDS.into_iter().find(|word| first == *word);
    let command = word.or(shim::cli_named(&first).and(Some("plan")))?;
    Some(format!("the CLI's commands go after `run --`, as in: steadyiam run -- terraform {command}"))
}

/// Runs `work`, and does not wait for the tasks that it leaves behind.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

/// Writes a command's output, with colour only on a terminal. A reader that has gone away is no error.
fn print(text: &str) -> io::Result<()> {
    use io::Write;
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
