//! What the commands make of their input, without printing it or starting a program.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::Value as Json;
use steadyiam_terraform::configuration::Configuration;

use crate::review::{Audit, Review, ReviewInputs};
use crate::rules_file::RulesFile;
use crate::sources::{read_plan, read_source};
use crate::stack::{Invocation, SavedPlan, source_in};
pub use crate::trial::for_fuzzing::{disagreements, said_about};

/// One report, in each format.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub json: Json,
    pub text: String,
    pub markdown: String,
}

/// `steadyiam review` on a plan's JSON. With `configuration`, unknown policies are evaluated as in a saved plan.
pub fn review(plan: &Path, configuration: Option<Configuration>, rules: Option<&Path>) -> Result<Report> {
    let inputs = ReviewInputs { others: Vec::new(), lookup: false, rules: RulesFile::read(rules)? };
    let source = configuration.map(|configuration| source_in(Vec::new(), configuration, None));
    let review = Review::of(&read_plan(plan, None)?.0, source, Vec::new(), Some(inputs))?;
    Ok(Report { json: [review.json(), review.sarif()].into(), text: review.text(), markdown: review.markdown() })
}

/// `steadyiam access`, on any source but a saved plan.
pub fn access(source: &Path) -> Result<Report> {
    let audit = Audit::of(vec![read_source(source, None)?], false, RulesFile::default())?;
    Ok(Report { json: audit.json(), text: audit.text(), markdown: audit.markdown() })
}

/// Whether a saved plan has a note that `run` can read.
pub fn has_note(plan: &Path) -> bool {
    SavedPlan::open(plan).is_ok_and(|saved| saved.is_some_and(|saved| saved.note.is_some()))
}

/// How many options and operands `run` finds among the CLI's `arguments`.
pub fn words_read(arguments: Vec<OsString>) -> Result<usize> {
    let invocation = Invocation::new("/nonexistent/terraform".into(), arguments)?;
    drop((invocation.run_options(), invocation.plan_file()));
    Ok(invocation.options.len() + invocation.operands.len())
}
