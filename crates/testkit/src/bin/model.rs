//! Runs seeds of the model-based test on one platform. `cargo xtask model` runs it on both.

use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Mutex;

use clap::Parser;
use steadyiam_testkit::Output;
use steadyiam_testkit::model::{Failure, Outcome, Platform, Worker};

#[derive(Parser)]
struct Arguments {
    /// The binary to test.
    steadyiam: PathBuf,
    #[arg(value_parser = ["aws", "minio"])]
    platform: String,
    /// One seed, or a range such as 0..500, which leaves out its end.
    #[arg(value_parser = seeds)]
    seeds: Range<u64>,
    /// Print a failing case as it was generated.
    #[arg(long)]
    no_shrink: bool,
    /// How many seeds run at once.
    #[arg(long, default_value_t = 4)]
    workers: usize,
    /// Write the configurations, outputs and states of each failing seed into a folder below this one.
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

fn seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    match text.split_once("..") {
        Some((start, end)) => Ok(start.parse()?..end.parse()?),
        None => text.parse().map(|seed| seed..seed + 1),
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let platform = if arguments.platform == "aws" { Platform::Aws } else { Platform::Minio };
    let steadyiam = std::path::absolute(&arguments.steadyiam).expect("a path");
    let mirror = tempfile::tempdir().expect("a folder");
    Output::of(Command::new(&steadyiam).arg("install").arg("--dir").arg(mirror.path())).success();

    let (seeds, outcomes) = (Mutex::new(arguments.seeds.clone()), Mutex::new(Vec::new()));
    let work = || {
        let mut worker = Worker::start(platform, &steadyiam, mirror.path());
        while let Some(seed) = { seeds.lock().expect("no panic").next() } {
            let report = worker.check(seed, !arguments.no_shrink);
            println!("{report}");
            if let (Some(folder), Outcome::Failed(..)) = (&arguments.keep, &report.outcome) {
                report.keep(&folder.join(format!("{}-{seed}", arguments.platform)));
            }
            outcomes.lock().expect("no panic").push(report.outcome);
        }
    };
    let workers = arguments.seeds.clone().take(arguments.workers.max(1));
    std::thread::scope(|scope| workers.for_each(|_| drop(scope.spawn(work))));

    let outcomes = outcomes.into_inner().expect("no panic");
    let count = |wanted: Outcome| outcomes.iter().filter(|outcome| **outcome == wanted).count();
    let [silent, not_empty, loud] =
        [Failure::WrongInSilence, Failure::PlanNotEmpty, Failure::ApplyFailed].map(|kind| {
            outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Failed(other, _) if *other == kind)).count()
        });
    let (named, failed) = (count(Outcome::PassedWithNamedLeftover), silent + not_empty + loud);
    println!(
        "{}: {} passed ({named} with a named leftover), {} discarded, {failed} failed: \
         {silent} account wrong in silence, {not_empty} plan not empty, {loud} apply failed",
        arguments.platform,
        count(Outcome::Passed) + named,
        count(Outcome::Discarded),
    );
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
