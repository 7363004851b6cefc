//! Making one of the plans, and reading it back.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, PipeReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value as Json;
use steadyiam_plugin::calls;
use steadyiam_plugin::serve::{CleanupGuard, REATTACH_VARIABLE};
use steadyiam_terraform::plan::Plan;
use tokio::task::spawn_blocking;

use super::log::{self, Event, Message};
use crate::session::interrupt::Interrupt;
use crate::session::signals::run_cli;
use crate::stack::Invocation;

const BETWEEN_REPORTS: Duration = Duration::from_secs(5);
/// These options come last, and so win over the user's.
const FIXED_OPTIONS: [&str; 5] = ["-no-color", "-json", "-lock=false", "-input=false", "-detailed-exitcode=false"];

#[derive(Clone, Copy)]
pub(super) enum Side<'a> {
    Stock,
    /// Stock's second plan. Only its values are needed, so its lines are not counted.
    StockAgain,
    /// With the value of `TF_REATTACH_PROVIDERS` that leads the CLI to us.
    Ours(&'a str),
}

#[derive(Clone, Copy)]
pub(super) struct Figures {
    /// How many changed lines the plan's text has. `None` if the plan failed.
    pub(super) lines: Option<usize>,
    pub(super) time: Duration,
    /// How many calls went to AWS, if that could be counted.
    pub(super) calls: Option<u64>,
}

pub(super) struct Planned {
    /// `None` if the plan failed.
    pub(super) plan: Option<Plan<Json>>,
    pub(super) messages: BTreeSet<Message>,
    pub(super) figures: Figures,
}

pub(super) struct Planner<'a> {
    invocation: &'a Invocation,
    interrupt: &'a Interrupt,
    /// The folder for the saved plans, which hold every secret of the stack.
    private: CleanupGuard,
}

pub(super) fn progress(text: &str) {
    // Unlike `eprintln`, this survives a terminal that has gone away.
    let _ = io::Write::write_all(&mut io::stderr(), format!("steadyiam: {text}\n").as_bytes());
}

fn lines_of(pipe: PipeReader) -> impl Iterator<Item = Vec<u8>> {
    BufReader::new(pipe).split(b'\n').map_while(io::Result::ok)
}

fn messages_in(pipe: PipeReader, read: &AtomicUsize) -> BTreeSet<Message> {
    let mut messages = BTreeSet::new();
    for event in lines_of(pipe).filter_map(|line| log::event(&line)) {
        match event {
            Event::Read => _ = read.fetch_add(1, Ordering::Relaxed),
            Event::Said(message) => _ = messages.insert(message),
        }
    }
    messages
}

/// Counts the AWS calls in stock's log. The log holds secrets, so it is read as it passes and never stored.
fn calls_in(log: PipeReader) -> u64 {
    let is_call = |line: &str| line.contains("] provider.terraform-provider-aws") && line.contains(calls::LOGGED_AS);
    lines_of(log).filter(|line| is_call(&String::from_utf8_lossy(line))).map(|_| 1).sum()
}

async fn with_progress<T>(work: impl Future<Output = T>, read: &AtomicUsize) -> T {
    let started = Instant::now();
    let mut work = Box::pin(work);
    loop {
        match tokio::time::timeout(BETWEEN_REPORTS, &mut work).await {
            Ok(done) => return done,
            Err(_) => {
                progress(&format!("{} read after {} s", read.load(Ordering::Relaxed), started.elapsed().as_secs()))
            }
        }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn new(invocation: &'a Invocation, interrupt: &'a Interrupt) -> Result<Self> {
        let private = CleanupGuard::private().context("cannot make a folder for the plans; check TMPDIR")?;
        Ok(Self { invocation, interrupt, private })
    }

    pub(super) async fn plan(&self, side: Side<'_>) -> Result<Planned> {
        let file = self.private.folder.path().join("plan");
        // Calls are counted from stock's log, which the user's own settings can filter or send elsewhere.
        let can_count =
            env::vars_os().all(|(name, value)| !name.to_string_lossy().starts_with("TF_LOG") || value.is_empty());
        let mut command = self.invocation.command();
        // A remote backend would otherwise start a run on its server, where both plans would be stock's.
        command.args(FIXED_OPTIONS).arg(format!("-out={}", file.display())).env("TF_FORCE_LOCAL_BACKEND", "1");
        match side {
            Side::Stock => command.envs(can_count.then_some(("TF_LOG_PROVIDER", "debug"))),
            Side::StockAgain => &mut command,
            Side::Ours(reattach) => command.env(REATTACH_VARIABLE, reattach),
        };
        let (output, output_end) = io::pipe()?;
        let (log, log_end) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(output_end).stderr(log_end);
        let read = Arc::new(AtomicUsize::new(0));
        let counted = read.clone();
        let messages = spawn_blocking(move || messages_in(output, &counted));
        let logged_calls = spawn_blocking(move || calls_in(log));

        let calls_before = calls::so_far();
        let started = Instant::now();
        self.interrupt.check()?;
        // On a signal we still wait for the CLI, which gets the signal too, so that it can end its providers.
        let status = with_progress(run_cli(command), &read).await;
        let time = started.elapsed();
        let status = status.map_err(|error| self.invocation.cannot_start(&error))?;
        let messages = self.interrupt.or(messages).await??;
        let calls = match side {
            Side::Stock | Side::StockAgain => self.interrupt.or(logged_calls).await??,
            Side::Ours(_) => calls::so_far() - calls_before,
        };
        let shown = if status.success() { Some(self.interrupt.or(self.show(side, &file)).await??) } else { None };
        let _ = fs::remove_file(file);
        let (plan, lines) = shown.unzip();
        let calls = Some(calls).filter(|calls| can_count && *calls > 0);
        Ok(Planned { plan, messages, figures: Figures { lines, time, calls } })
    }

    /// Reads the saved plan back, and counts the changed lines in its text.
    async fn show(&self, side: Side<'_>, file: &Path) -> Result<(Plan<Json>, usize)> {
        let inherited = env::var(REATTACH_VARIABLE).unwrap_or_default();
        let reattach = if let Side::Ours(reattach) = side { reattach } else { &inherited };
        let file = file.to_string_lossy();
        // The errors of the CLI and of serde are dropped, since they can quote a value.
        let show = async |form: &str| self.invocation.ask(&["show", form], &[&file], reattach).await.ok();
        let unreadable = || {
            let cli = self.invocation.name();
            format!(
                "{cli} made a plan that trial cannot read back. To see why, run `{cli} plan -out=FILE` and `{cli} show -json FILE`."
            )
        };
        let json = show("-json").await;
        let plan = json.and_then(|json| Plan::parse_whole(&json).ok());
        let is_known_form = |plan: &Plan<Json>| {
            plan.planned_values.is_some()
                && plan.format_version.as_ref().is_some_and(|version| version.starts_with(['0', '1']))
        };
        let plan = plan.filter(is_known_form).with_context(unreadable)?;
        let mut changes = plan.resource_changes.iter().map(|one| &one.change).chain(plan.output_changes.values());
        let is_empty = plan.resource_drift.is_empty() && changes.all(|change| change.does("no-op"));
        // Showing the text starts stock once more, which takes seconds. It is skipped where the count is not needed.
        if is_empty || matches!(side, Side::StockAgain) {
            return Ok((plan, 0));
        }
        let text = show("-no-color").await.with_context(unreadable)?;
        Ok((plan, log::changed_lines(&String::from_utf8_lossy(&text))))
    }
}
