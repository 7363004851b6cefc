//! `steadyiam trial`: one plan with stock and one with steadyiam, compared.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use super::{Format, Passing};
use crate::session::Options;
use crate::trial::{self, as_plan};

/// Plan with the installed provider and with steadyiam, and compare the two plans
///
/// It writes nothing to the account or the state, and takes no lock. The report holds no value of the stack, so it can go
/// into a bug report. Exits with 0 if the plans do the same, noise aside, 1 if they do not, and 2 on trouble.
#[derive(clap::Args)]
#[command(override_usage = "steadyiam trial [OPTIONS] -- terraform|tofu [PLAN OPTIONS]")]
pub(crate) struct Arguments {
    #[command(flatten)]
    passing: Passing,
    /// Read each IAM object by itself, and never the whole account in bulk
    #[arg(long)]
    no_snapshot: bool,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The CLI, then any -chdir and the options of its plan command, such as: terraform -var-file=prod.tfvars
    #[arg(required = true, trailing_var_arg = true, value_name = "terraform|tofu [PLAN OPTIONS]")]
    command: Vec<OsString>,
}

pub(crate) fn run(Arguments { passing, no_snapshot, format, command }: Arguments) -> Result<ExitCode> {
    let invocation = as_plan(command)?;
    let options = Options { by_stock: passing.stock, no_snapshot, names_leftovers: true, explain: false };
    let report = crate::block_on(trial::run(invocation, options))?;
    crate::print(&match format {
        Format::Json => format!("{}\n", report.json()),
        Format::Text => report.text(),
        Format::Markdown => report.markdown(),
    })?;
    Ok(ExitCode::from(u8::from(!report.agrees())))
}
