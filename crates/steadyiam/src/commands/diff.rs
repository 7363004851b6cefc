//! `steadyiam diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, ensure};
use serde_json::json;
use steadyiam_policy::{Change, Service, changes};

use super::{Format, service_parser};
use crate::input::{is_stdin, read_policy};

/// Show what differs between two policies, apart from spelling
///
/// Exits with 0 if only spelling differs, 1 if the policies differ, and 2 on trouble.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The old policy's file, or - for standard input
    old: PathBuf,
    /// The new policy's file, or - for standard input
    new: PathBuf,
    /// Whose spelling rules apply [default: resource if a Principal is present, else identity]
    #[arg(long, value_parser = service_parser())]
    service: Option<Service>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    ensure!(
        !(is_stdin(&arguments.old) && is_stdin(&arguments.new)),
        "only one of OLD and NEW can be -; give a file for the other"
    );
    let (old, new) = (read_policy(&arguments.old)?, read_policy(&arguments.new)?);
    let service = arguments.service.unwrap_or_else(|| Service::guess(&[&old, &new]));
    let changes = changes(&old, &new, service);
    crate::print(&match arguments.format {
        Format::Json => as_json(service, &changes),
        _ if changes.is_empty() => "Only spelling differs.\n".to_owned(),
        Format::Text => lines(&changes).map(|(style, line)| format!("{style}{line}{style:#}\n")).collect(),
        Format::Markdown => as_markdown(&changes),
    })?;
    Ok(if changes.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn as_json(service: Service, changes: &[Change]) -> String {
    let change = |change: &Change| json!({"statement": change.statement, "path": change.path, "old": change.old, "new": change.new});
    let changes_json: Vec<_> = changes.iter().map(change).collect();
    format!("{}\n", json!({"spelling_only": changes.is_empty(), "service": service.name(), "changes": changes_json}))
}

/// Inside a fence, and with a sign at the start of each line, nothing that a policy holds can end the block.
fn as_markdown(changes: &[Change]) -> String {
    format!("```diff\n{}```\n", lines(changes).map(|(_, line)| line + "\n").collect::<String>())
}

fn lines(changes: &[Change]) -> impl Iterator<Item = (Style, String)> {
    changes.iter().map(|change| {
        let place = [change.statement.as_deref().unwrap_or_default(), &change.path].join(" ");
        let place = place.trim();
        let (colour, line) = match (&change.old, &change.new) {
            (Some(old), Some(new)) => (AnsiColor::Yellow, format!("~ {place}: {old} -> {new}")),
            (Some(old), None) => (AnsiColor::Red, format!("- {place}: {old}")),
            (None, new) => (AnsiColor::Green, format!("+ {place}: {}", new.as_deref().unwrap_or_default())),
        };
        (colour.on_default(), line)
    })
}
