//! Runs scripts through `steadyiam run` and a real CLI, one after another, and compares the accounts with the oracle.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::case::Apply;
use super::grant::{Fact, Grant, Platform};
use super::hcl::ACCOUNTS;
use super::oracle::Expected;
use super::script::{Expectation, GATE_REACHED, Script, Stage};
use super::service::{self, Contents, Service};
use super::{Failure, Outcome, notices};
use crate::{Cli, Output, Source, Stack};

const STATE: &str = "terraform.tfstate";
const SETTLE_SECONDS: &str = "STEADYIAM_SETTLE_SECONDS";
const COMMAND_LIMIT: Duration = Duration::from_secs(600);

pub struct Worker {
    pub(super) platform: Platform,
    steadyiam: PathBuf,
    mirror: PathBuf,
    service: Box<dyn Service>,
    /// One stack for each CLI, initialised when it is first needed.
    stacks: Vec<(Cli, Stack)>,
}

/// One script, as far as it has run.
struct Run<'a> {
    stack: &'a Stack,
    service: &'a dyn Service,
    names: &'a BTreeSet<String>,
    /// The grants that the last check found, each with its account.
    found: BTreeSet<(usize, Grant)>,
    /// Whether an apply was killed since the last check. A `KilledAtCall` apply may finish instead.
    was_killed: bool,
    /// What the commands since the last kill have printed.
    outputs: Vec<Output>,
    /// The configuration, output and state of each command, by a file's name.
    files: Vec<(String, String)>,
}

impl Worker {
    /// `mirror` is where `steadyiam install` has put our providers.
    pub fn start(platform: Platform, steadyiam: &Path, mirror: &Path) -> Self {
        let (steadyiam, mirror) = (steadyiam.to_owned(), mirror.to_owned());
        Self { platform, steadyiam, mirror, service: service::start(platform), stacks: Vec::new() }
    }

    /// Runs a script, and empties the accounts. Gives its outcome, the number of stages that ran, and the files that
    /// record each command.
    pub(super) fn run(&mut self, script: &Script, cli: Cli) -> (Outcome, usize, Vec<(String, String)>) {
        if self.stacks.iter().all(|(other, _)| *other != cli) {
            self.stacks.push((cli, self.new_stack(cli)));
        }
        let (_, stack) = self.stacks.iter().find(|(other, _)| *other == cli).expect("a stack for this CLI");
        let facts = script.0.iter().flat_map(|stage| &stage.expectations).map(|expectation| &expectation.fact);
        let names = facts.flat_map(Fact::names).map(str::to_owned).collect();
        let service = self.service.as_ref();
        let mut run = Run {
            stack,
            service,
            names: &names,
            found: BTreeSet::new(),
            was_killed: false,
            outputs: Vec::new(),
            files: Vec::new(),
        };
        let mut stages = script.0.iter().enumerate();
        let ending = stages.find_map(|(number, stage)| run.stage(number, stage, number + 1 == script.0.len()).err());
        for account in 0..ACCOUNTS.len() {
            service.clear(account, &service.contents(account, &names));
        }
        remove_all_but(&stack.folder(), &["source.tf", "providers.tf", ".terraform", ".terraform.lock.hcl"]);
        remove_all_but(&stack.folder().join(".terraform"), &["providers"]);
        remove_all_but(&stack.scratch(), &[]);
        (ending.unwrap_or(Outcome::Passed), script.0.len() - stages.len(), run.files)
    }

    fn new_stack(&self, cli: Cli) -> Stack {
        let mut stack = Stack::new(cli, &self.mirror, self.service.environment());
        // An empty value gives the default settle window. A shorter window hides faults in what is remembered of recent
        // writes.
        stack.set(SETTLE_SECONDS, "");
        // These only save time: the CLI collects less garbage, and each provider parses one root certificate.
        stack.set("GOGC", "800");
        stack.set("GOMAXPROCS", "1");
        stack.write("../root.pem", &rcgen::generate_simple_self_signed([]).expect("a certificate").cert.pem());
        stack.set("SSL_CERT_FILE", "../root.pem");
        stack.through(&self.steadyiam, &[]);
        stack.write("providers.tf", &self.service.provider_blocks());
        stack.init(if self.platform == Platform::Aws { Source::Ours } else { Source::Minio });
        stack
    }
}

fn remove_all_but(folder: &Path, kept: &[&str]) {
    for entry in fs::read_dir(folder).expect("a folder").map(|entry| entry.expect("an entry")) {
        if kept.iter().all(|name| entry.file_name() != *name) {
            let path = entry.path();
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.expect("it can be removed");
        }
    }
}

fn failed(step: usize, failure: Failure, detail: &str) -> Outcome {
    Outcome::Failed(failure, format!("In step {step}: {detail}"))
}

impl Run<'_> {
    /// Runs one stage. `Err` ends the script with that outcome, which need not be a failure.
    fn stage(&mut self, number: usize, stage: &Stage, is_last: bool) -> Result<(), Outcome> {
        self.apply(number, stage)?;
        if stage.apply.is_full() {
            self.check(number, stage)?;
        }
        // Drift is checked only at the end, since each command takes as long as a small apply.
        if is_last && stage.by_hand.is_empty() {
            self.check_for_drift(number)?;
        }
        Ok(())
    }

    fn apply(&mut self, number: usize, stage: &Stage) -> Result<(), Outcome> {
        self.stack.write("main.tf", &stage.blocks.concat());
        self.files.push((format!("step{number}.tf"), stage.blocks.concat()));
        self.service.deny_new_grants(stage.apply == Apply::Denied);
        let holds = match stage.apply {
            Apply::KilledAtCall { passes, moment } => self.service.hold_writes_after(passes, moment),
            _ => Vec::new(),
        };
        let gate = self.stack.folder().join(GATE_REACHED);
        let is_time_to_kill =
            || (stage.apply == Apply::Killed && gate.exists()) || holds.iter().any(|hold| hold.waiting() > 0);
        for arguments in stage.commands() {
            let output = self.command(number, self.stack.cli(), &arguments, is_time_to_kill);
            let was_killed = is_time_to_kill();
            let reached_gate = fs::remove_file(&gate).is_ok();
            let errors = output.stderr.matches("Error: ").count();
            let is_as_meant = match stage.apply {
                Apply::Full | Apply::FromSavedPlan => output.code == 0,
                Apply::Targeted => output.code == 0 || (stage.may_refuse && output.code == 1),
                Apply::Denied => output.code == 0 || output.stderr.contains("AccessDenied"),
                Apply::Failing => reached_gate && output.code == 1 && errors == 1,
                Apply::Killed => was_killed && errors == 0,
                Apply::KilledAtCall { .. } => output.code == 0 || (was_killed && errors == 0),
            };
            if !is_as_meant {
                let detail = format!("{} exited with {}\n{output}", arguments[0], output.code);
                return Err(failed(number, Failure::ApplyFailed, &detail));
            }
            self.outputs.push(output);
            if was_killed {
                self.was_killed = true;
                self.outputs.clear();
                serde_json::from_str::<serde_json::Value>(&self.state()).map_err(|_| Outcome::Discarded)?;
            }
        }
        Ok(())
    }

    /// Checks that the accounts are as the oracle expects, and that the next plan is empty.
    fn check(&mut self, number: usize, stage: &Stage) -> Result<(), Outcome> {
        stage.by_hand.iter().for_each(|(account, fact)| self.service.grant_by_hand(*account, fact));
        let contents = [0, 1].map(|account| self.service.contents(account, self.names));
        let mut cli = self.stack.cli();
        // Every leftover counts as named here, since the next plan may yet name it.
        if !self.differences(&stage.expectations, &contents, |_| true).is_empty() {
            // The case has failed, and the plan only tells whether it did so silently. With a settle window, the plan
            // would first wait for the difference to go away.
            cli.env(SETTLE_SECONDS, "0");
        }
        let plan = self.command(number, cli, &["plan", "-no-color", "-detailed-exitcode"].map(str::to_owned), || false);
        let (plan_code, plan_text) = (plan.code, plan.to_string());
        self.outputs.push(plan);

        let is_there = |expectation: &&Expectation| contents[expectation.account].contains_key(&expectation.fact);
        let there: Vec<&Expectation> = stage.expectations.iter().filter(is_there).collect();
        let leftovers: Vec<_> =
            there.iter().filter(|expectation| expectation.expected == Expected::AbsentOrNamed).collect();
        let is_named = |fact: &Fact| self.outputs.iter().any(|output| notices::names(output, fact));
        let differences = self.differences(&stage.expectations, &contents, is_named).join("\n");
        let is_drift_expected = plan_code == 2 && leftovers.iter().any(|leftover| leftover.is_watched);
        if plan_code != 0 && !(is_drift_expected && differences.is_empty()) {
            let detail = format!("the next plan exited with {plan_code}\n{plan_text}\n{differences}");
            return Err(failed(number, Failure::PlanNotEmpty, &detail));
        }
        if !differences.is_empty() {
            return Err(failed(
                number,
                Failure::WrongInSilence,
                &format!("the next plan is empty, but\n{differences}"),
            ));
        }
        self.was_killed = false;
        self.found = there.iter().filter_map(|expectation| Some((expectation.account, expectation.grant?))).collect();
        // The later steps were worked out for an account without leftovers.
        if leftovers.is_empty() { Ok(()) } else { Err(Outcome::PassedWithNamedLeftover) }
    }

    /// Nobody else has touched the accounts since the apply, so a refresh must find nothing.
    fn check_for_drift(&mut self, number: usize) -> Result<(), Outcome> {
        let arguments = ["plan", "-no-color", "-refresh-only", "-detailed-exitcode"].map(str::to_owned);
        let plan = self.command(number, self.stack.cli(), &arguments, || false);
        let detail = format!("a refresh-only plan exited with {}\n{plan}", plan.code);
        if plan.code == 0 { Ok(()) } else { Err(failed(number, Failure::OwnWritesAsDrift, &detail)) }
    }

    /// How the accounts differ from `expectations`. `is_named` says whether a command has told the user of a leftover.
    fn differences(
        &self,
        expectations: &[Expectation],
        contents: &[Contents; 2],
        is_named: impl Fn(&Fact) -> bool,
    ) -> Vec<String> {
        let (mut unlisted, mut differences) = (contents.clone(), Vec::new());
        // A message that names a leftover object covers that object's grants too.
        for left in expectations.iter().filter(|expectation| expectation.expected == Expected::AbsentOrNamed) {
            if let Fact::Exists(name) = &left.fact
                && contents[left.account].contains_key(&left.fact)
            {
                unlisted[left.account].retain(|fact, _| *fact == left.fact || !fact.names().contains(&name.as_str()));
            }
        }
        for Expectation { account, fact, grant, expected, .. } in expectations {
            let found = unlisted[*account].remove(fact);
            let was_found = grant.is_some_and(|grant| self.found.contains(&(*account, grant)));
            let difference = match (*expected, found) {
                (Expected::Present(_), None) => "is missing".to_owned(),
                (Expected::Present(Some(wanted)), Some(document)) if document != Some(wanted) => {
                    format!("has the document {document:?}, not {wanted:?}")
                }
                (Expected::Absent, Some(_)) => "should be gone".to_owned(),
                (Expected::AbsentOrNamed, Some(_)) if !self.was_killed => "should be gone".to_owned(),
                (Expected::AbsentOrNamed, Some(_)) if !is_named(fact) => {
                    "is left after a kill, and no command has named it".to_owned()
                }
                (Expected::Unchanged, _) if found.is_some() != was_found => {
                    "came or went, though nothing holds it".to_owned()
                }
                _ => continue,
            };
            differences.push(format!("in {}, {fact:?} {difference}", ACCOUNTS[*account]));
        }
        for (alias, contents) in ACCOUNTS.iter().zip(&unlisted) {
            differences.extend(contents.keys().map(|fact| format!("in {alias}, {fact:?} should not be there")));
        }
        differences
    }

    fn state(&self) -> String {
        fs::read_to_string(self.stack.folder().join(STATE)).unwrap_or_default()
    }

    /// Runs the CLI in a process group of its own, which is killed if it hangs.
    fn command(
        &mut self,
        step: usize,
        mut cli: Command,
        arguments: &[String],
        is_time_to_kill: impl Fn() -> bool,
    ) -> Output {
        let folder = self.stack.folder();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(folder.join(name)).expect("a file"));
        let mut child = cli.args(arguments).stdout(stdout).stderr(stderr).process_group(0).spawn().expect("it starts");
        let started = Instant::now();
        while child.try_wait().expect("a status").is_none() {
            if is_time_to_kill() || started.elapsed() > COMMAND_LIMIT {
                kill_process_group(Pid::from_child(&child), Signal::KILL).expect("the group is ours");
                break;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let code = child.wait().expect("a status").code().unwrap_or(-1);
        let output = Output { code, stdout: self.stack.read("stdout"), stderr: self.stack.read("stderr") };
        let name = format!("step{step}-{:02}-{}", self.files.len(), arguments[0]);
        let heading = format!("$ {}\nexit {code}, after {:.1?}", arguments.join(" "), started.elapsed());
        self.files.push((format!("{name}.log"), format!("{heading}\n{}{}", output.stdout, output.stderr)));
        self.files.push((format!("{name}.tfstate"), self.state()));
        output
    }
}
