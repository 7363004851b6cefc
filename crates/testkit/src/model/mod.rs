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
use case::Case;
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
    /// A refresh-only plan finds changes that the apply itself made.
    OwnWritesAsDrift,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// A killed apply left a grant or an object, and a later command named it. The case ends there.
    PassedWithNamedLeftover,
    /// A kill damaged the CLI's state file.
    Discarded,
    /// The kind of failure, and a description of what differed.
    Failed(Failure, String),
}

pub struct Report {
    platform: Platform,
    seed: u64,
    pub outcome: Outcome,
    script: Script,
    files: Vec<(String, String)>,
}

impl Outcome {
    pub fn failure(&self) -> Option<Failure> {
        if let Self::Failed(failure, _) = self { Some(*failure) } else { None }
    }
}

/// Even seeds run under Terraform, and odd ones under OpenTofu.
fn cli_for(seed: u64) -> Cli {
    if seed.is_multiple_of(2) { Cli::Terraform } else { Cli::Tofu }
}

fn case_for(seed: u64) -> impl ValueTree<Value = Case> {
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    case::cases().new_tree(&mut TestRunner::new_with_rng(Default::default(), random)).expect("no case is rejected")
}

impl Worker {
    pub fn check(&mut self, seed: u64) -> Report {
        self.report(seed, Script::of(&case_for(seed).current(), self.platform))
    }

    /// If the seed fails, reports the smallest case found that has the same kind of failure.
    pub fn check_and_shrink(&mut self, seed: u64) -> Report {
        let mut smallest = self.check(seed);
        let Some(failure) = smallest.outcome.failure() else { return smallest };

        let mut tree = case_for(seed);
        let (mut runs, mut passed, mut still_fails) = (0, Vec::new(), true);
        while runs < SHRINK_LIMIT && if still_fails { tree.simplify() } else { tree.complicate() } {
            let script = Script::of(&tree.current(), self.platform);
            still_fails = script.starts_with(&smallest.script);
            if still_fails || passed.contains(&script) {
                continue;
            }
            runs += 1;
            let report = self.report(seed, script.clone());
            still_fails = report.outcome.failure() == Some(failure);
            if still_fails { smallest = report } else { passed.push(script) }
        }
        smallest
    }

    /// Runs `script`. The report keeps only the stages that ran.
    fn report(&mut self, seed: u64, mut script: Script) -> Report {
        let (outcome, stages_run, files) = self.run(&script, cli_for(seed));
        script.0.truncate(stages_run);
        Report { platform: self.platform, seed, outcome, script, files }
    }
}

impl Report {
    /// One line, such as "aws seed 3, Tofu: Passed".
    pub fn heading(&self) -> String {
        let outcome = self.outcome.failure().map_or(format!("{:?}", self.outcome), |failure| format!("{failure:?}"));
        format!("{} seed {}, {:?}: {outcome}", self.platform, self.seed, cli_for(self.seed))
    }

    /// Writes the report, each step's configuration, and each command's output and state. Empties `folder` first.
    pub fn keep(&self, folder: &Path) {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder).expect("a folder");
        fs::write(folder.join("report.txt"), self.to_string()).expect("a file");
        self.files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).expect("a file"));
    }
}

/// The heading, and after a failure also the steps and what differed.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading())?;
        match &self.outcome {
            Outcome::Failed(_, detail) => writeln!(f, "\n{}{detail}", self.script),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::proxy::Moment;
    use crate::tools::project_root;

    fn stages(platform: Platform) -> Vec<script::Stage> {
        (0..100).flat_map(|seed| Script::of(&case_for(seed).current(), platform).0).collect()
    }

    /// The rules can turn down every edit of some kind, and no run would show it.
    #[test]
    fn the_seeds_make_every_kind_of_edit() {
        let aws = stages(Platform::Aws);
        let minio = stages(Platform::Minio);
        let makes =
            |stages: &[script::Stage], change| stages.iter().any(|stage| stage.changes.concat().contains(&change));
        for (_, change) in case::CHANGES {
            use case::Change::{IgnoreUnsetArgument, NewDescription, NewPath, Rename, RenameAndReuseName};
            let is_for_aws_only =
                matches!(change, Rename | RenameAndReuseName | NewPath | NewDescription | IgnoreUnsetArgument);
            assert!(makes(&aws, change), "{change:?} on AWS");
            assert_eq!(makes(&minio, change), !is_for_aws_only, "{change:?} on MinIO");
        }
    }

    #[test]
    fn the_seeds_delete_replace_and_rename_in_every_kind_of_apply() {
        use case::Apply::{Denied, Failing, FromSavedPlan, Full, Killed, KilledAtCall, Targeted};
        use case::Change::{DropEntity, Rename, RenameByReplacing, ReplaceEntity};
        let at_call = |moment| KilledAtCall { passes: 0, moment };
        let kills = [Killed, at_call(Moment::BeforeEffect), at_call(Moment::AfterEffect)];
        for platform in [Platform::Aws, Platform::Minio] {
            let stages = stages(platform);
            for apply in [Full, FromSavedPlan, Failing, Denied, Targeted].into_iter().chain(kills) {
                let of_this_kind = stages.iter().filter(|stage| match stage.apply {
                    KilledAtCall { moment, .. } => apply == at_call(moment),
                    other => apply == other,
                });
                let changes: Vec<_> = of_this_kind.flat_map(|stage| stage.changes.concat()).collect();
                for change in [DropEntity, ReplaceEntity, RenameByReplacing, Rename] {
                    let is_left_out = match platform {
                        Platform::Aws => (change, apply) == (Rename, Targeted),
                        Platform::Minio => change == Rename || apply == Denied,
                    };
                    assert!(is_left_out || changes.contains(&change), "{change:?} in {apply:?} on {platform}");
                }
            }
        }
    }

    #[test]
    fn the_seeds_replace_every_kind_of_object_under_every_kind_of_reference() {
        let aws = ["aws_iam_user", "aws_iam_group", "aws_iam_role", "aws_iam_policy"];
        let minio = ["minio_iam_user", "minio_iam_group", "minio_s3_bucket", "minio_iam_policy"];
        for (platform, types) in [(Platform::Aws, aws), (Platform::Minio, minio)] {
            let stages = stages(platform);
            let replaced = |stage: &script::Stage| {
                let text = stage.blocks.concat();
                stage.replaced.iter().map(|address| (address.clone(), text.clone())).collect::<Vec<_>>()
            };
            let replaced: Vec<_> = stages.iter().flat_map(replaced).collect();
            for type_name in types {
                let name = match type_name {
                    "aws_iam_policy" => ".arn",
                    "minio_s3_bucket" => ".bucket",
                    _ => ".name",
                };
                // The bracket ends a `depends_on`.
                for ending in [name, ".id", "]"] {
                    let is_made = replaced.iter().any(|(address, text)| {
                        address.starts_with(&format!("{type_name}.")) && text.contains(&format!("{address}{ending}"))
                    });
                    assert!(is_made, "{type_name}, by {ending}");
                }
            }
        }
    }

    #[test]
    fn the_seeds_use_every_native_type_that_holds_a_grant() {
        let mut unused = BTreeSet::new();
        for platform in [Platform::Aws, Platform::Minio] {
            let text = stages(platform).into_iter().flat_map(|stage| stage.blocks).collect::<String>();
            let pages = fs::read_dir(project_root().join(format!("docs/providers/{platform}/resources"))).unwrap();
            let types = pages.map(|page| format!("{platform}_{}", page.unwrap().path().file_stem().unwrap().display()));
            unused.extend(types.filter(|name| !text.contains(&format!("resource {name:?}"))));
        }
        // The soak has the policies of AWS's other services.
        unused.retain(|name| name.starts_with("aws_iam_") || name.starts_with("minio_"));
        let left_out = ["minio_accesskey", "minio_iam_service_account", "minio_s3_bucket_policy_statement"];
        assert_eq!(Vec::from_iter(unused), left_out);
    }
}
