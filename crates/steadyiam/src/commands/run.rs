//! `steadyiam run`: starts the CLI with steadyiam as its provider, and finishes the apply's work when the CLI ends.

use std::env;
use std::ffi::OsString;
use std::fs::OpenOptions;
use std::os::unix::process::CommandExt;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::Result;
use steadyiam_plugin::serve::{REATTACH_VARIABLE, init_logging};

use super::Passing;
use crate::review::print_note;
use crate::session::signals::{end_like, exit_code, run_cli};
use crate::session::{Options, Session, is_served};
use crate::shim::CLIS;
use crate::stack::Invocation;

/// A CLI that plans on this machine has called its providers within this time.
const TIME_TO_FIRST_CALL: Duration = Duration::from_secs(10);

/// The subcommands that a new user may type in place of the CLI's name.
pub(crate) const CLI_COMMANDS: [&str; 5] = ["init", "plan", "apply", "destroy", "import"];
const VARIABLES: &str = "Environment:
  STEADYIAM_CHECKS=warn       Make the plan-time checks' errors warnings
  STEADYIAM_PREDICTIONS=off   The same as --no-predictions
  STEADYIAM_SETTLE_SECONDS=N  How long a read may lag behind a write [default: 30]
  STEADYIAM_SNAPSHOT=off      The same as --no-snapshot";

/// Run terraform or tofu with steadyiam standing in for hashicorp/aws and aminueza/minio
///
/// Nothing in the configuration or the lock file changes. Input, output, signals and the exit code are the CLI's own,
/// but an apply exits with 1 if it could not remove or put back something that its plan named.
#[derive(Default, clap::Args)]
#[command(override_usage = "steadyiam run [OPTIONS] -- terraform|tofu ARGS...", after_long_help = VARIABLES)]
pub(crate) struct Arguments {
    #[command(flatten)]
    passing: Passing,
    /// Warn of each planned policy that grants more, with an example request
    #[arg(long)]
    explain: bool,
    /// Read each IAM object by itself, and never the whole account in bulk
    #[arg(long)]
    no_snapshot: bool,
    /// After a plan, do not work out the policies that are known only after apply
    #[arg(long)]
    no_predictions: bool,
    /// The command, such as: terraform plan
    #[arg(required = true, trailing_var_arg = true, value_name = "terraform|tofu ARGS")]
    command: Vec<OsString>,
}

/// The entry point of a shim: `run` on the real CLI of the same name.
pub(crate) fn as_shim(name: &str) -> Result<ExitCode> {
    let command = [crate::shim::real(name.as_ref())?].into_iter().chain(env::args_os().skip(1)).collect();
    run(Arguments { command, ..Arguments::default() })
}

pub(crate) fn run(
    Arguments { passing, explain, no_snapshot, no_predictions, mut command }: Arguments,
) -> Result<ExitCode> {
    if let Some(word) = CLI_COMMANDS.iter().find(|word| command[0] == **word) {
        anyhow::bail!("{word} needs the CLI's name before it: steadyiam run -- terraform {word}");
    }
    let invocation = Invocation::new(command.remove(0), command)?;
    // With nothing to stand in for, become the CLI. That includes a folder without `init`, which the CLI reports.
    if !invocation.needs_providers() || !invocation.locked_providers()?.iter().any(is_served) {
        if !CLIS.iter().any(|cli| invocation.name().contains(cli)) {
            anstream::eprintln!(
                "steadyiam: {} runs without steadyiam. Put terraform or tofu itself after --.",
                invocation.name()
            );
        }
        return Err(invocation.cannot_start(&invocation.command().exec()));
    }
    let log = env::var_os("TF_LOG_PATH").and_then(|path| OpenOptions::new().create(true).append(true).open(path).ok());
    init_logging("steadyiam", log);
    let (status, is_settled) = crate::block_on(async {
        let options = Options { by_stock: passing.stock, explain, no_snapshot, names_leftovers: false };
        let session = Session::open(invocation.clone(), options.clone()).await?;
        let result = run_with_session(&session).await;
        let is_planned = invocation.subcommand == "plan"
            && matches!(&result, Ok((status, _)) if matches!(status.code(), Some(0 | 2)));
        let needs_note = is_planned && session.has_unknown_policy();
        session.close().await;
        if needs_note && !no_predictions && env::var_os("STEADYIAM_PREDICTIONS").is_none_or(|value| value != "off") {
            print_note(invocation, options).await;
        }
        result
    })?;
    end_like(status);
    Ok(if status.success() && !is_settled { ExitCode::FAILURE } else { exit_code(status).into() })
}

/// Runs the CLI against the session. Returns its exit status, and whether all that its plan showed or announced has
/// been done.
async fn run_with_session(session: &Session) -> Result<(ExitStatus, bool)> {
    session.check().await?;
    session.recall_plan().await?;
    let invocation = &session.shared.invocation;
    let saved_before = session.plan_saved_at();
    let mut command = invocation.command();
    command.env(REATTACH_VARIABLE, &session.reattach);
    let mut running = Box::pin(run_cli(command));
    let early = tokio::time::timeout(TIME_TO_FIRST_CALL, &mut running).await.ok();
    say_if_remote(session);
    let status = if let Some(status) = early { status } else { running.await };
    let status = status.map_err(|error| invocation.cannot_start(&error))?;
    // The CLI also saves a plan that failed. That one cannot be applied, so needs no note.
    if status.code() != Some(1) && session.plan_saved_at() != saved_before {
        session.annotate_plan()?;
    }
    if status.code() == Some(2) && session.reported_drift_in_error().await {
        return Ok((ExitStatus::default(), true));
    }
    Ok((status, session.settle(status).await))
}

/// Warns if the plan seems to run remotely. Only the server knows the workspace's execution mode, but in a remote run
/// the CLI never calls us.
fn say_if_remote(session: &Session) {
    let invocation = &session.shared.invocation;
    if let Some(backend) = invocation.remote_backend().filter(|_| invocation.makes_a_plan() && !session.was_used()) {
        anstream::eprintln!(
            "steadyiam: {} has not called steadyiam, and the {backend} backend can run plans remotely. steadyiam has no effect on a remote run. To use it, set the workspace's execution mode to local.",
            invocation.name()
        );
    }
}
