//! `steadyiam review`: what a plan does to access, with an exit code for CI.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::review::{Gate, Review, ReviewInputs};
use crate::rules_file::RulesFile;
use crate::sources::{Reading, read_plan};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Sarif,
}

/// Say what a plan does to access: who can do what after it, the gravest first, and how each policy changes
///
/// Works offline, also on plans made without steadyiam. Exits with 1 if --fail-on is met, 2 on trouble, and else 0.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A saved plan, in its stack's folder; or the output of `show -json`, or - for standard input, which lacks the source
    plan: PathBuf,
    /// Exit with 1 if the plan has this
    #[arg(long, value_enum, value_name = "WHAT")]
    fail_on: Option<Gate>,
    /// A TOML file with rules, trusted accounts and waivers
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Another stack's plan or state, or the account's authorisation details. Can be repeated
    #[arg(long, value_name = "SOURCE")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let rules = RulesFile::read(arguments.rules.as_deref())?;
    let others = arguments.reading.read_all(&arguments.with)?;
    let (plan, source, leftovers) = read_plan(&arguments.plan, arguments.reading.cli)?;
    let review =
        Review::of(&plan, source, leftovers, Some(ReviewInputs { others, lookup: arguments.reading.lookup, rules }))?;
    crate::print(&match arguments.format {
        Format::Json => format!("{}\n", review.json()),
        Format::Sarif => format!("{}\n", review.sarif()),
        Format::Text => review.text(),
        Format::Markdown => review.markdown(),
    })?;
    let is_met = arguments.fail_on.is_some_and(|gate| review.meets(gate));
    // The process is about to end, and freeing a large plan is slow.
    std::mem::forget((plan, review));
    Ok(ExitCode::from(u8::from(is_met)))
}
