//! One binary: the `steadyiam` command, and the provider when Terraform or OpenTofu starts it.

mod commands;
mod input;
mod plugin;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A Terraform and OpenTofu provider for access policies, whose plans can be trusted.
#[derive(Parser)]
#[command(name = "steadyiam", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(commands::install::Arguments),
    Diff(commands::diff::Arguments),
}

/// The exit code of every command that could not do its job.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let result = if plugin::is_wanted() {
        plugin::serve()
    } else {
        match Cli::parse().command {
            Command::Install(arguments) => commands::install::run(&arguments),
            Command::Diff(arguments) => commands::diff::run(&arguments),
        }
    };
    result.unwrap_or_else(|error| {
        anstream::eprintln!("steadyiam: {error:#}");
        ExitCode::from(TROUBLE)
    })
}

/// Writes a command's output, with colour only on a terminal. A reader that has gone away is no error.
fn print(text: &str) -> io::Result<()> {
    use io::Write;
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
