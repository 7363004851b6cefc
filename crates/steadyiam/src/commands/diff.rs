//! `steadyiam diff`: the differences in meaning between two policy files.

use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::Style;
use anyhow::{Result, ensure};
use steadyiam_converge::verdict;
use steadyiam_policy::access::compare;
use steadyiam_policy::{Policy, Service, changes};

use super::{Format, service_parser};
use crate::input::{is_stdin, read_policy};
use crate::render::{change_lines, changes_json, coloured, fenced, verdict_words, witness_lines};

/// Show what differs between two policies, apart from spelling, and what that does to access
///
/// Exits with 0 if only spelling differs, 1 if the policies differ, and 2 on trouble.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The old policy's file, or - for standard input
    old: PathBuf,
    /// The new policy's file, or - for standard input
    new: PathBuf,
    /// Whose rules apply [default: resource if a Principal is present, else identity]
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
    let old = read_policy(&arguments.old)?;
    let new = read_policy(&arguments.new)?;
    let service = arguments.service.unwrap_or_else(|| Service::guess(&[&old, &new]));
    let changes = changes(&old, &new, service);
    // The same policy needs no search, which could give up on an operator that it does not understand.
    let comparison = if changes.is_empty() {
        compare(&Policy::empty(), &Policy::empty(), service)
    } else {
        compare(&old, &new, service)
    };
    let verdict = (Style::new().bold(), format!("The new policy, taken alone, gives {}.", verdict_words(&comparison)));
    let lines = change_lines(&changes).chain([verdict]).chain(witness_lines(&comparison));
    crate::print(&match arguments.format {
        Format::Json => {
            let mut json = verdict::json(changes.is_empty(), &comparison);
            (json["service"], json["changes"]) = (service.name().into(), changes_json(&changes));
            format!("{json}\n")
        }
        _ if changes.is_empty() => "Only spelling differs.\n".to_owned(),
        Format::Text => coloured(lines, ""),
        Format::Markdown => fenced(lines),
    })?;
    Ok(if changes.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
