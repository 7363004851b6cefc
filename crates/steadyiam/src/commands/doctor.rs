//! `steadyiam doctor`: what `run` would do for a stack, and the problems that it would meet.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use steadyiam_aws::accounts_in;
use steadyiam_catalog::type_names::Provider;
use steadyiam_converge::audit::{Audit, audit, stray_inline_policies};
use steadyiam_plugin::stand_in::{StandIn, StandsIn};
use steadyiam_terraform::Mode;
use steadyiam_terraform::state::StateFile;

use super::Passing;
use crate::session::{NAMESPACE, Options, Session, is_served};
use crate::shim::cli_named;
use crate::stack::{Invocation, Survey, usual_cli};

/// Say what `run` would do for this stack, and what is in its way
///
/// To learn the accounts, it makes a plan without refresh or lock, and changes nothing.
/// Exits with 0 if all is well, 1 if it found problems, and 2 on trouble.
#[derive(clap::Args)]
#[command(override_usage = "steadyiam doctor [OPTIONS] [-- terraform|tofu OPTIONS...]")]
pub(crate) struct Arguments {
    #[command(flatten)]
    passing: Passing,
    /// The CLI or the stack's folder, then any -chdir, -var and -var-file options [default: the CLI that wrote the lock file]
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "terraform|tofu OPTIONS")]
    command: Vec<OsString>,
}

#[derive(Default)]
struct Report {
    facts: Vec<String>,
    problems: Vec<String>,
}

impl Report {
    fn fact(&mut self, label: &str, text: impl Display) {
        self.facts.push(format!("{label:<16}{text}"));
    }

    fn problem(&mut self, text: impl Display) {
        self.problems.push(format!("- {}", text.to_string().split_whitespace().collect::<Vec<_>>().join(" ")));
    }

    fn text(&self) -> String {
        let verdict = if self.problems.is_empty() { "No problems found." } else { "Problems:" };
        let lines =
            self.facts.iter().map(String::as_str).chain(["", verdict]).chain(self.problems.iter().map(String::as_str));
        lines.map(|line| line.replace(char::is_control, "\u{fffd}") + "\n").collect()
    }
}

pub(crate) fn run(Arguments { passing, command }: Arguments) -> Result<ExitCode> {
    let mut report = Report::default();
    report.fact("steadyiam", env!("CARGO_PKG_VERSION"));
    let invocation = as_plan(command)?;
    crate::block_on(async {
        if let Err(error) = examine(invocation, passing, &mut report).await {
            report.problem(format!("{error:#}"));
        }
        Ok(())
    })?;
    crate::print(&report.text())?;
    Ok(if report.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn as_plan(mut command: Vec<OsString>) -> Result<Invocation> {
    if let Some(folder) = command.first_mut().filter(|first| Path::new(first).is_dir() && cli_named(first).is_none()) {
        *folder = [OsStr::new("-chdir="), folder].into_iter().collect();
    }
    let first = command.first().map(|word| word.to_string_lossy().into_owned());
    let program = match first.as_deref() {
        Some(word) if !word.starts_with('-') => command.remove(0),
        option => usual_cli(Path::new(option.and_then(|option| option.strip_prefix("-chdir=")).unwrap_or("."))).into(),
    };
    let global = command.iter().take_while(|word| word.to_string_lossy().starts_with("-chdir=")).count();
    command.insert(global, "plan".into());
    Invocation::new(program, command)
}

async fn examine(invocation: Invocation, passing: Passing, report: &mut Report) -> Result<()> {
    let name = invocation.name();
    if let Some(backend) = invocation.remote_backend() {
        report.fact(
            "Backend",
            format!("{backend}: steadyiam has no effect unless the workspace's execution mode is local"),
        );
    }
    let version: serde_json::Value = serde_json::from_slice(&invocation.ask(&["version", "-json"], &[], "").await?)?;
    report.fact("CLI", format!("{name} {}", version["terraform_version"].as_str().unwrap_or("of unknown version")));
    let locked: Vec<_> = invocation.locked_providers()?.into_iter().filter(is_served).collect();
    for locked in &locked {
        report.fact(
            "Provider",
            format!(
                "{locked}{}",
                if locked.address.starts_with(NAMESPACE) { ", whose types are all native" } else { "" }
            ),
        );
    }
    anyhow::ensure!(
        !locked.is_empty(),
        "No lock file here names hashicorp/aws or aminueza/minio, so `run` has nothing to stand in for. Go to the stack's folder, and run `{name} init`."
    );
    let session =
        Session::open(invocation, Options { by_stock: passing.stock, names_leftovers: true, ..Options::default() })
            .await?;
    match session.check().await {
        Ok(()) => examine_session(&session, report).await,
        Err(error) => report.problem(format!("{error:#}")),
    }
    session.close().await;
    Ok(())
}

async fn examine_session(session: &Session, report: &mut Report) {
    let invocation = &session.shared.invocation;
    let survey = &session.shared.survey().await;
    if let Err(error) = &survey.state {
        report.problem(format!("The state cannot be read: {error:#}"));
    }
    // With a remote backend, this plan would start a real run on the server.
    if invocation.remote_backend().is_none()
        && let Err(error) = session.configure_providers().await
    {
        explain_failed_plan(&format!("{error:#}"), &invocation.name(), report);
    }
    let needs = session.shared.needs().await;
    let stand_ins = Vec::from_iter(session.aws.iter().filter_map(|one| one.stand_in(needs)));
    let refusals = stand_ins.iter().flat_map(|stand_in| stand_in.configured()).filter_map(Result::err);
    accounts(session, refusals.map(|reason| reason.to_string()).collect(), survey, report);
    for stand_in in stand_ins {
        types(session, survey, Provider::Aws.prefix(), stand_in, report);
    }
    for stand_in in session.minio.iter().filter_map(|one| one.stand_in(needs)) {
        types(session, survey, Provider::Minio.prefix(), stand_in, report);
    }
    if let Ok(state) = &survey.state {
        strays(session, state, report).await;
    }
    for leftover in session.shared.leftovers().await {
        report.problem(format!("When an apply was interrupted, {leftover} Apply through `steadyiam run`."));
    }
    if let Ok(Audit { shared, conflicts }) = survey.state.as_ref().map(audit) {
        shared.iter().for_each(|what| report.fact("Shared", format!("{what}: safe only under `steadyiam run`")));
        conflicts.iter().for_each(|conflict| report.problem(conflict));
    }
}

/// Reports each of the CLI's errors as a problem, except those that only follow from another.
fn explain_failed_plan(said: &str, cli: &str, report: &mut Report) {
    let (start, errors) = said.split_once("Error: ").unwrap_or(("", said));
    let (echoes, causes): (Vec<&str>, Vec<&str>) =
        errors.split(" Error: ").partition(|error| error.contains("requires explicit configuration"));
    for error in if causes.is_empty() { echoes } else { causes } {
        let remedy = if error.contains("No value for required variable") {
            format!(" Pass it: steadyiam doctor -- {cli} -var-file=FILE")
        } else {
            String::new()
        };
        report.problem(format!("{}{error}{remedy}", if start.is_empty() { "" } else { "A plan fails: " }));
    }
}

async fn strays(session: &Session, state: &StateFile, report: &mut Report) {
    let configured = session.instances();
    let mut accounts = BTreeSet::new();
    let clients = configured.iter().filter_map(|instance| instance.configured());
    for client in clients.filter(|client| accounts.insert(client.account())) {
        match stray_inline_policies(client, state).await {
            Ok(strays) => strays.iter().for_each(|stray| report.problem(stray)),
            Err(error) => report.problem(format!("Cannot look for stray inline policies. {error}")),
        }
    }
}

/// Reports the accounts that the provider blocks reach, and stored objects that are in none of them. `reasons` say why
/// some blocks are left to stock; their accounts are not known.
fn accounts(session: &Session, reasons: BTreeSet<String>, survey: &Survey, report: &mut Report) {
    let instances = session.instances();
    let clients = instances.iter().filter_map(|instance| instance.configured());
    let places = BTreeSet::from_iter(clients.clone().map(|client| {
        let account = client.account().unwrap_or("not known, so the account checks are off");
        format!("{account}, in {}", client.region().unwrap_or("a region that is not known yet"))
    }));
    let reached =
        clients.map(|client| client.account()).collect::<Option<BTreeSet<&str>>>().filter(|_| reasons.is_empty());
    for (provider, stored) in survey.state.iter().flat_map(accounts_in) {
        if reached.as_ref().is_some_and(|reached| {
            !reached.is_empty() && stored.iter().all(|account| !reached.contains(account.as_str()))
        }) {
            let stored = Vec::from_iter(stored).join(" and ");
            report.problem(format!("The objects of {provider} are in account {stored}, which no provider block reaches. Use that account's credentials, or the right workspace."));
        }
    }
    places.iter().for_each(|place| report.fact("Account", place));
    reasons
        .iter()
        .for_each(|reason| report.problem(format!("A provider block has all its types passed through. {reason}")));
}

fn types<P: StandsIn>(session: &Session, survey: &Survey, prefix: &str, stand_in: &StandIn<P>, report: &mut Report) {
    let declared = survey
        .configuration
        .iter()
        .flat_map(|all| all.declared(prefix))
        .map(|block| (block.mode, block.type_name.clone()));
    let stored = survey
        .state
        .iter()
        .flat_map(|state| &state.resources)
        .map(|resource| (resource.mode(), resource.type_name.clone()));
    let configured = stand_in.configured();
    let mut rows = BTreeSet::new();
    let all_left = !configured.is_empty() && configured.iter().all(Result::is_err);
    for (mode, type_name) in declared.chain(stored).filter(|(_, name)| name.starts_with(prefix)) {
        let name = format!("{}{type_name}", if mode == Mode::Data { "data." } else { "" });
        rows.extend(
            match stand_in.why_passed(mode, &type_name).or(all_left.then_some("its provider block is left to stock")) {
                None => Some(("Native", name)),
                Some(reason) => {
                    session.stock_has(mode, &type_name).then(|| ("Passed through", format!("{name}: {reason}")))
                }
            },
        );
    }
    rows.into_iter().for_each(|(label, text)| report.fact(label, text));
}
