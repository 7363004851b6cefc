//! A model-based test of ownership, through `steadyiam run` and the real CLIs.
//!
//! A seed gives a `case`: random edits to a stack in two accounts, and applies of which some are interrupted. `edit` and
//! `rules` turn it into valid configurations, `oracle` says what each full apply must leave in the accounts, and `script`
//! puts both together. A `worker` runs the script. A failing case is shrunk by running smaller ones.

mod case;
mod config;
mod edit;
mod grant;
mod hcl;
mod notices;
mod oracle;
mod rules;
mod script;
mod service;
mod worker;

use std::path::Path;
use std::{fmt, fs};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

use crate::Cli;
pub use grant::Platform;
use script::Script;
pub use worker::Worker;

/// Shrinking stops after this many runs.
const SHRINK_LIMIT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// An account differs from the oracle, and the next plan is empty.
    WrongInSilence,
    PlanNotEmpty,
    ApplyFailed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// A killed apply left a grant, and a later command named it. The case ends there.
    PassedWithNamedLeftover,
    /// A kill damaged the CLI's state file.
    Discarded,
    /// With what differed.
    Failed(Failure, String),
}

pub struct Report {
    pub seed: u64,
    pub outcome: Outcome,
    script: Script,
    files: Vec<(String, String)>,
}

fn cli_for(seed: u64) -> Cli {
    if seed.is_multiple_of(2) { Cli::Terraform } else { Cli::Tofu }
}

impl Worker {
    /// Even seeds run under Terraform, and odd ones under OpenTofu.
    pub fn check(&mut self, seed: u64, shrink: bool) -> Report {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        let mut runner = TestRunner::new_with_rng(Default::default(), random);
        let mut tree = case::cases().new_tree(&mut runner).expect("no case is rejected");
        let mut smallest = self.report(seed, Script::of(&tree.current(), self.platform));
        let (Outcome::Failed(failure, _), true) = (smallest.outcome.clone(), shrink) else { return smallest };

        let (mut runs, mut passed, mut still_fails) = (0, Vec::new(), true);
        while runs < SHRINK_LIMIT && if still_fails { tree.simplify() } else { tree.complicate() } {
            let script = Script::of(&tree.current(), self.platform);
            still_fails = script == smallest.script;
            if still_fails || passed.contains(&script) {
                continue;
            }
            runs += 1;
            let report = self.report(seed, script);
            still_fails = matches!(report.outcome, Outcome::Failed(other, _) if other == failure);
            if still_fails { smallest = report } else { passed.push(report.script) }
        }
        smallest
    }

    fn report(&mut self, seed: u64, script: Script) -> Report {
        let (outcome, files) = self.run(&script, cli_for(seed));
        Report { seed, outcome, script, files }
    }
}

impl Report {
    /// Writes each step's configuration, and each command's output and state.
    pub fn keep(&self, folder: &Path) {
        fs::create_dir_all(folder).expect("a folder");
        self.files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).expect("a file"));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}, {:?}: ", self.seed, cli_for(self.seed))?;
        match &self.outcome {
            Outcome::Failed(failure, detail) => write!(f, "{failure:?}\n{}{detail}\n", self.script),
            outcome => write!(f, "{outcome:?}"),
        }
    }
}
