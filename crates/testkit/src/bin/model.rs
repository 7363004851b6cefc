//! Runs seeds of the model-based test, and counts those that fail. `cargo xtask model` starts it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;

use clap::Parser;
use steadyiam_testkit::Output;
use steadyiam_testkit::model::{Failure, Outcome, Platform, Worker};

/// Edits and applies random stacks. SEEDS is one seed, or a range such as 0..40, which leaves out its end.
/// With neither --aws nor --minio, it runs 0..500 on AWS and 0..100 on MinIO.
#[derive(Parser)]
#[command(name = "cargo xtask model", bin_name = "cargo xtask model")]
struct Arguments {
    /// The seeds to run on moto.
    #[arg(long, value_name = "SEEDS", value_parser = seeds)]
    aws: Option<Range<u64>>,
    /// The seeds to run on MinIO.
    #[arg(long, value_name = "SEEDS", value_parser = seeds)]
    minio: Option<Range<u64>>,
    /// The steadyiam to test, in place of the one that was built with this program.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Shrink each failing case, and print it.
    #[arg(long)]
    shrink: bool,
    /// Write each case that does not plainly pass, with its configurations, outputs and states, below this folder.
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// How many seeds run at once.
    #[arg(long, value_name = "N", default_value_t = 1)]
    workers: usize,
}

fn seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    match text.split_once("..") {
        Some((start, end)) => Ok(start.parse()?..end.parse()?),
        None => text.parse().map(|seed| seed..seed + 1),
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let steadyiam = match &arguments.binary {
        Some(binary) => std::path::absolute(binary),
        None => std::env::current_exe().map(|this| this.with_file_name("steadyiam")),
    };
    let steadyiam = steadyiam.expect("a path");
    let mirror = tempfile::tempdir().expect("a folder");
    Output::of(Command::new(&steadyiam).arg("install").arg("--dir").arg(mirror.path())).success();

    let (aws, minio) = match (arguments.aws.clone(), arguments.minio.clone()) {
        (None, None) => (0..500, 0..100),
        (aws, minio) => (aws.unwrap_or_default(), minio.unwrap_or_default()),
    };
    let results: Vec<(Platform, Vec<Outcome>)> = [(Platform::Aws, aws), (Platform::Minio, minio)]
        .into_iter()
        .filter(|(_, seeds)| !seeds.is_empty())
        .map(|(platform, seeds)| (platform, run(platform, seeds, &steadyiam, mirror.path(), &arguments)))
        .collect();
    for (platform, outcomes) in &results {
        println!("{platform}: {}", summary(outcomes));
    }
    let mut outcomes = results.iter().flat_map(|(_, outcomes)| outcomes);
    if outcomes.any(|outcome| outcome.failure().is_some()) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Prints each seed's outcome as soon as it is known.
fn run(platform: Platform, seeds: Range<u64>, steadyiam: &Path, mirror: &Path, arguments: &Arguments) -> Vec<Outcome> {
    let (queue, outcomes) = (Mutex::new(seeds.clone()), Mutex::new(Vec::new()));
    let next_seed = || queue.lock().expect("no panic").next();
    let work = || {
        let mut worker = Worker::start(platform, steadyiam, mirror);
        while let Some(seed) = next_seed() {
            let report = if arguments.shrink { worker.check_and_shrink(seed) } else { worker.check(seed) };
            println!("{}", if arguments.shrink { report.to_string() } else { report.heading() });
            if let Some(folder) = arguments.keep.as_ref().filter(|_| report.outcome != Outcome::Passed) {
                report.keep(&folder.join(format!("{platform}-{seed}")));
            }
            outcomes.lock().expect("no panic").push(report.outcome);
        }
    };
    std::thread::scope(|scope| seeds.take(arguments.workers.max(1)).for_each(|_| drop(scope.spawn(work))));
    outcomes.into_inner().expect("no panic")
}

fn summary(outcomes: &[Outcome]) -> String {
    let count = |wanted: Outcome| outcomes.iter().filter(|outcome| **outcome == wanted).count();
    let [silent, not_empty, loud, drift] =
        [Failure::WrongInSilence, Failure::PlanNotEmpty, Failure::ApplyFailed, Failure::OwnWritesAsDrift]
            .map(|failure| outcomes.iter().filter(|outcome| outcome.failure() == Some(failure)).count());
    let named = count(Outcome::PassedWithNamedLeftover);
    format!(
        "{} passed ({named} with a named leftover), {} discarded, {} failed: \
         {silent} account wrong in silence, {not_empty} plan not empty, {loud} apply failed, {drift} own writes as drift",
        count(Outcome::Passed) + named,
        count(Outcome::Discarded),
        silent + not_empty + loud + drift,
    )
}
