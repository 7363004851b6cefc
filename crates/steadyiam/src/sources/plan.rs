//! Reading the plan that is to be reviewed: a saved one, or its JSON.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};
use steadyiam_converge::run::NamedLeftover;
use steadyiam_terraform::evaluate::Source;
use steadyiam_terraform::plan::Plan;

use super::damage;
use crate::input::{decode, is_stdin, name_of, read_at_most};
use crate::session::{Options, Session};
use crate::stack::{Invocation, usual_cli};

const MAX_PLAN: u64 = 1 << 30;
const HOW: &str = "Run `terraform plan -out=FILE`, and give FILE or the output of `terraform show -json FILE`";

/// Reads a plan. A saved plan also gives its source, and what interrupted applies left behind.
pub(crate) fn read_plan(path: &Path, cli: Option<OsString>) -> Result<(Plan, Option<Source>, Vec<NamedLeftover>)> {
    plan_in(path, &read_whole(path)?, cli)
}

pub(super) fn read_whole(path: &Path) -> Result<Vec<u8>> {
    read_at_most(path, MAX_PLAN)?.with_context(|| {
        format!("{} is larger than the limit of 1 GiB. Review a plan of part of the stack.", name_of(path))
    })
}

pub(super) fn is_saved(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(crate::stack::PLAN_PREFIX)
}

pub(super) fn plan_in(
    path: &Path,
    bytes: &[u8],
    cli: Option<OsString>,
) -> Result<(Plan, Option<Source>, Vec<NamedLeftover>)> {
    let name = name_of(path);
    let saved = || -> Result<_> {
        anyhow::ensure!(!is_stdin(path), "a saved plan cannot come from standard input. Give its path.");
        let (json, source, leftovers) = show(path, cli.clone())?;
        Ok((
            Plan::parse(&json).ok().with_context(|| format!("the CLI's JSON for {name} has an unknown form"))?,
            source,
            leftovers,
        ))
    };
    if is_saved(bytes) {
        return saved();
    }
    let text = decode(bytes, &name)?;
    if text.lines().next().is_some_and(|line| line.contains("\"@level\"")) {
        bail!("{name} is the log of `plan -json`, which holds no values. {HOW}.");
    }
    damage::refuse_if_flattened(&text, &name)?;
    let plan = Plan::parse(text.as_bytes())
        .map_err(|error| anyhow::anyhow!("{name} is not a plan: {}. {HOW}.", damage::cause(&text, &error)))?;
    let is_plan = plan.planned_values.is_some()
        || !plan.resource_changes.is_empty()
        || !plan.resource_drift.is_empty()
        || text.contains("\"resource_changes\"");
    match plan.format_version.as_deref() {
        _ if plan.encrypted_data.is_some() => saved(),
        Some(version) if is_plan && !version.starts_with("0.") && !version.starts_with("1.") => {
            bail!("{name} has the format {version:?}, and steadyiam reads 1.x. Upgrade steadyiam.")
        }
        _ if is_plan => Ok((plan, None, Vec::new())),
        version if version.is_some() || plan.values.is_some() || plan.lineage.is_some() => {
            bail!("{name} is a state, not a plan. {HOW}.")
        }
        _ => bail!("{name} is not a plan. {HOW}. For two policies, use `steadyiam diff`."),
    }
}

/// Has the CLI print a saved plan as JSON. That goes through a session, since stock alone cannot read a plan that has
/// steadyiam's extra arguments.
fn show(path: &Path, cli: Option<OsString>) -> Result<(Vec<u8>, Option<Source>, Vec<NamedLeftover>)> {
    let path = std::path::absolute(path)?;
    // The CLI must run in the plan's stack: the current folder if it has a lock file, or else the plan's own.
    let beside = path
        .parent()
        .filter(|folder| !Path::new(".terraform.lock.hcl").exists() && folder.join(".terraform.lock.hcl").exists());
    let program = cli.unwrap_or_else(|| usual_cli(beside.unwrap_or(Path::new("."))).into());
    let chdir = beside.map(|folder| OsString::from(format!("-chdir={}", folder.display())));
    let invocation = Invocation::new(program, chdir.into_iter().chain(["show".into(), path.clone().into()]).collect())?;
    // A session changes the current folder, and the other sources' paths are relative to this one.
    let here = std::env::current_dir()?;
    let shown = crate::block_on(async {
        let session = Session::open(invocation, Options { names_leftovers: true, ..Options::default() }).await?;
        let readable = session.readable_plan().unwrap_or(&path).to_string_lossy().into_owned();
        let shown = session.shared.invocation.ask(&["show", "-json"], &[&readable], &session.reattach).await;
        let leftovers = session.shared.leftovers().await.to_vec();
        let source = session.source(&path);
        session.close().await;
        shown
            .map(|json| (json, source, leftovers))
            .context("cannot read the saved plan; go to its initialised stack, or give the output of `show -json`")
    });
    std::env::set_current_dir(here)?;
    shown
}
