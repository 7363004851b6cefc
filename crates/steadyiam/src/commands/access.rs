//! `steadyiam access`: an audit of who has administrator access, and what is exposed.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::Format;
use crate::review::Audit;
use crate::rules_file::RulesFile;
use crate::sources::Reading;

/// List who is an administrator, who can become one and how, and what is open to the public or to other accounts
///
/// Works offline, and only describes a path. Exits with 0, or with 2 on trouble.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A plan as after its apply, a state, the JSON of either, or an account's authorisation details
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// A TOML file with rules, trusted accounts and waivers
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let rules = RulesFile::read(arguments.rules.as_deref())?;
    let audit = Audit::of(arguments.reading.read_all(&arguments.sources)?, arguments.reading.lookup, rules)?;
    crate::print(&match arguments.format {
        Format::Json => format!("{}\n", audit.json()),
        Format::Text => audit.text(),
        Format::Markdown => audit.markdown(),
    })?;
    Ok(ExitCode::SUCCESS)
}
