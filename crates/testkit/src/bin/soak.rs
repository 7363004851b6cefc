//! `cargo xtask soak [SEEDS [STOCK_SEEDS [POLICY_SEEDS]]]`. SEEDS is a total, which is divided among the scenarios. The
//! other two are counts for each scenario.

use std::sync::Mutex;

use steadyiam_aws::AwsProvider;
use steadyiam_plugin::Instance;
use steadyiam_testkit::soak::{Verdict, by_cli, configuration, in_process, policies_in_process, scenarios};
use steadyiam_testkit::{Cli, Cloud, Driver, Faults, Source, Stack, tools};

/// How many seeds run at once. Most of a run is spent waiting, but one moto serves them all.
const AT_ONCE: usize = 6;

fn provider(cloud: &Cloud) -> Driver {
    Driver::new(Instance::new(AwsProvider::new(cloud.environment().into_iter().collect(), Default::default())))
}

fn ours(faults: Faults) -> Verdict {
    let cloud = Cloud::start(faults);
    in_process(&cloud, || provider(&cloud))
}

fn policies(faults: Faults) -> Verdict {
    let cloud = Cloud::start(faults);
    policies_in_process(&cloud, || provider(&cloud))
}

fn stock(faults: Faults) -> Verdict {
    let cloud = Cloud::start(faults);
    let stack = Stack::new(Cli::Tofu, &tools::path("current/plugins"), cloud.environment());
    stack.write("main.tf.json", &configuration());
    stack.init(Source::Stock);
    by_cli(&cloud, &stack)
}

/// The verdicts of `runs` seeds, by scenario.
fn soak(runs: usize, at_once: usize, run: fn(Faults) -> Verdict) -> Vec<Vec<Verdict>> {
    let count = scenarios(0).len();
    let (seeds, verdicts) = (Mutex::new(0..runs), Mutex::new(vec![Vec::new(); count]));
    let work = || {
        while let Some(seed) = { seeds.lock().expect("no panic").next() } {
            let (name, faults) = scenarios(seed as u64).swap_remove(seed % count);
            let verdict = run(faults);
            eprintln!(
                "seed {seed}, {name}: {}",
                verdict.as_ref().map_or_else(|error| error.lines().next().unwrap_or_default(), |()| "passed")
            );
            verdicts.lock().expect("no panic")[seed % count].push(verdict);
        }
    };
    std::thread::scope(|scope| (0..at_once).for_each(|_| drop(scope.spawn(work))));
    verdicts.into_inner().expect("no panic")
}

fn cell(verdicts: &[Verdict]) -> String {
    let mut steps: Vec<&str> =
        verdicts.iter().filter_map(|verdict| verdict.as_ref().err()?.split(':').next()).collect();
    let passed = format!("{} of {}", verdicts.len() - steps.len(), verdicts.len());
    steps.sort_unstable();
    steps.dedup();
    if steps.is_empty() { passed } else { format!("{passed} (failed in {})", steps.join(", ")) }
}

fn main() {
    let number = |index: usize, default: usize| {
        std::env::args().nth(index).map_or(default, |text| text.parse().expect("a number"))
    };
    let (ours, stock) = (soak(number(1, 100), AT_ONCE, ours), soak(number(2, 2) * scenarios(0).len(), 3, stock));
    let policies = soak(number(3, 2) * scenarios(0).len(), AT_ONCE, policies);
    println!("| Faults | steadyiam | Stock | Resource policies |\n|---|---|---|---|");
    for (at, (name, _)) in scenarios(0).iter().enumerate() {
        println!("| {name} | {} | {} | {} |", cell(&ours[at]), cell(&stock[at]), cell(&policies[at]));
    }
    assert!(ours.iter().chain(&policies).flatten().all(Result::is_ok), "steadyiam failed on some seeds");
}
