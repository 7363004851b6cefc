//! `cargo xtask bench [NAME...]`: times stock, steadyiam and the floor (the CLI with no provider), in turns. The first
//! argument is steadyiam's path.

mod access;
mod chart;
mod measure;
mod review;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use measure::{Cost, measure, median};
use serde_json::json;
use steadyiam_testkit::estate::Estate;
use steadyiam_testkit::{Cli, Cloud, Faults, Guarded, Source, Stack, document, tools};

const ROUNDS: usize = 5;
/// A command gets no further round once its runs have taken this long.
const ENOUGH_SECONDS: f64 = 45.0;
const PLAN: [&str; 3] = ["plan", "-no-color", "-detailed-exitcode"];
const APPLY: [&str; 3] = ["apply", "-no-color", "-auto-approve"];
const CONTENDERS: [&str; 3] = ["stock", "steadyiam", "floor"];
/// The chart is drawn only if all of these benchmarks ran.
const CHARTED: [&str; 3] = ["1", "100", "250"];
/// The benchmarks. The last takes stock over half an hour, so it runs only if it is named.
const NAMES: [&str; 17] = [
    "user",
    "bucket",
    "passed",
    "1",
    "100",
    "250",
    "2500",
    "apply",
    "review",
    "predict",
    "principals",
    "intricate",
    "access",
    "1-throttled",
    "100-throttled",
    "250-throttled",
    "2500-throttled",
];

fn stack(cloud: &Cloud) -> Stack {
    let stack = floor(cloud);
    stack.init(Source::Stock);
    stack
}

fn floor(cloud: &Cloud) -> Stack {
    Stack::new(Cli::Terraform, &tools::path("current/plugins"), cloud.environment())
}

fn timed(cloud: &Cloud, stack: &Stack, in_front: Option<&Path>, arguments: &[&str]) -> Cost {
    let mut command = in_front.map_or_else(|| stack.cli(), |steadyiam| stack.command(steadyiam));
    if in_front.is_some() {
        command.args(["run", "--"]).arg(Cli::Terraform.program());
    }
    cloud.take_calls();
    let cost = measure(command.args(arguments));
    Cost { calls: cloud.take_calls().len() as f64, ..cost }
}

/// Prints a row of median costs for each contender, and returns their median seconds. `run` gets a contender's index.
fn race(work: &str, contenders: &[&str], run: impl Fn(usize) -> Cost) -> Vec<f64> {
    let mut costs: Vec<Vec<Cost>> = vec![Vec::new(); contenders.len()];
    for contender in (0..ROUNDS).flat_map(|_| 0..contenders.len()) {
        if costs[contender].iter().map(|cost| cost.wall).sum::<f64>() < ENOUGH_SECONDS {
            costs[contender].push(run(contender));
        }
    }
    for (name, costs) in contenders.iter().zip(&costs) {
        let Cost { wall, cpu, provider_cpu, provider_megabytes, calls } = median(costs);
        println!(
            "| {work} | {name} | {} | {wall:.2} | {cpu:.2} | {provider_cpu:.2} | {provider_megabytes:.0} | {calls} |",
            costs.len()
        );
    }
    costs.iter().map(|costs| median(costs).wall).collect()
}

fn plans(steadyiam: &Path, name: &str) -> chart::Point {
    let (size, is_throttled) = name.strip_suffix("-throttled").map_or((name, false), |size| (size, true));
    let (cloud, estate) = (Cloud::start(Faults::default()), Estate::of(size.parse().unwrap_or(0)));
    let (stack, floor) = (stack(&cloud), floor(&cloud));
    estate.plant(&cloud, &stack);
    estate.plant_floor(&floor);
    if name == "passed" {
        stack.write("topic.tf", "resource \"aws_sns_topic\" \"t\" { name = \"t\" }\n");
    }
    // This warms steadyiam's cache, and leaves the state as the CLI writes it.
    timed(&cloud, &stack, Some(steadyiam), &APPLY);
    if is_throttled {
        cloud.set_faults(Faults {
            calls_per_second: Some(10.0),
            latency: Duration::from_millis(50),
            ..Faults::default()
        });
    }
    let work = match name {
        "user" => "Plan one user".to_owned(),
        "passed" => "Plan a user and an SNS topic".to_owned(),
        _ => {
            let (plural, throttled) =
                (if size == "1" { "" } else { "s" }, if is_throttled { ", throttled" } else { "" });
            format!("Plan {size} role{plural} ({} resources){throttled}", estate.size())
        }
    };
    let seconds = race(&work, &CONTENDERS, |contender| {
        // The pause refills the throttle, so that each contender starts with a whole burst.
        std::thread::sleep(Duration::from_secs(is_throttled.into()));
        timed(&cloud, if contender == 2 { &floor } else { &stack }, (contender == 1).then_some(steadyiam), &PLAN)
    });
    (estate.size(), seconds)
}

fn role_and_bucket_policy(steadyiam: &Path) {
    let cloud = Cloud::start(Faults::default());
    let (stack, floor, bucket) = (stack(&cloud), floor(&cloud), Guarded::bucket(&cloud, "logs"));
    let trust = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}});
    let resources = json!({
        "aws_iam_role": {"app": {"name": "app", "assume_role_policy": document(trust)}},
        bucket.type_name: {"logs": bucket.config(&[bucket.statement("Read", &["${aws_iam_role.app.arn}".to_owned()])])},
    });
    stack.write("main.tf.json", &json!({"resource": resources}).to_string());
    floor.write("main.tf", "resource \"terraform_data\" \"it\" { count = 2 }\n");
    timed(&cloud, &stack, Some(steadyiam), &APPLY);
    timed(&cloud, &floor, None, &APPLY);
    race("Plan a role and a bucket policy", &CONTENDERS, |contender| {
        timed(&cloud, if contender == 2 { &floor } else { &stack }, (contender == 1).then_some(steadyiam), &PLAN)
    });
}

fn first_apply(steadyiam: &Path) {
    let estate = Estate::of(250);
    race("First apply of 250 roles", &CONTENDERS, |contender| {
        let cloud = Cloud::start(Faults::default());
        let (stack, text) =
            if contender == 2 { (floor(&cloud), estate.floor()) } else { (stack(&cloud), estate.configuration()) };
        stack.write("main.tf.json", &text);
        timed(&cloud, &stack, (contender == 1).then_some(steadyiam), &APPLY)
    });
}

/// Times the CLI's hashing of stock's binary, which precedes every command. With no state, `state pull` does nothing
/// else.
fn hashing() {
    let cloud = Cloud::start(Faults::default());
    let (stack, began) = (stack(&cloud), Instant::now());
    stack.run(&["state", "pull"]).success();
    println!("\nThe CLI takes {:.2} s to start and hash stock's binary.", began.elapsed().as_secs_f64());
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (steadyiam, named) = (Path::new(&arguments[0]), Vec::from_iter(arguments[1..].iter().map(String::as_str)));
    assert!(
        named.iter().all(|name| NAMES.contains(name) || Path::new(name).is_dir()),
        "give a stack's folder, or one of {NAMES:?}"
    );
    println!(
        "| Work | By | Runs | Wall s | CPU s | Provider CPU s | Provider MB | Calls |\n|---|---|---|---|---|---|---|---|"
    );
    let mut points = BTreeMap::new();
    for name in if named.is_empty() { &NAMES[..NAMES.len() - 1] } else { &named[..] } {
        match *name {
            "bucket" => role_and_bucket_policy(steadyiam),
            "apply" => first_apply(steadyiam),
            "review" => review::changed_policies(steadyiam),
            "predict" => review::first_plans(steadyiam),
            "principals" => review::principals(steadyiam),
            "intricate" => review::intricate(steadyiam),
            "access" => access::growing(steadyiam),
            folder if !NAMES.contains(&folder) => access::beside_others(steadyiam, Path::new(folder)),
            _ => drop(points.insert(*name, plans(steadyiam, name))),
        }
    }
    hashing();
    if let Some(points) = CHARTED.iter().map(|name| points.remove(name)).collect::<Option<Vec<_>>>() {
        chart::draw(&points).expect("the chart is written");
    }
}
