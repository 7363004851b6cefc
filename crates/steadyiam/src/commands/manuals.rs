//! `steadyiam completions` and `steadyiam man`, both made from the command line's own declaration.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap_complete::Shell;

/// Print a shell's completions for steadyiam
#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

/// Write the man pages into a folder
#[derive(clap::Args)]
pub(crate) struct Man {
    /// The folder, such as ~/.local/share/man/man1
    dir: PathBuf,
}

pub(crate) fn completions(arguments: &Completions, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "steadyiam", &mut script);
    crate::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn man(Man { dir }: &Man, command: clap::Command) -> Result<ExitCode> {
    std::fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(command.propagate_version(true), dir))
        .with_context(|| format!("cannot write to {dir:?}; check its permissions, or give another folder"))?;
    Ok(ExitCode::SUCCESS)
}
