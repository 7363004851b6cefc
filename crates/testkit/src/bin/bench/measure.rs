//! What one command costs. The figures come from `/proc`, so this runs on Linux only.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use steadyiam_testkit::Output;

/// The unit of CPU time in `/proc`, on every Linux.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) wall: f64,
    /// CPU seconds of the CLI and all providers.
    pub(crate) cpu: f64,
    /// CPU seconds of steadyiam and stock, as last sampled before they exited.
    pub(crate) provider_cpu: f64,
    pub(crate) provider_megabytes: f64,
    pub(crate) calls: f64,
}

/// The sum of two neighbouring fields of a process's `stat`, counted from the one after its name.
fn seconds(process: &str, field: usize) -> Option<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let ticks = stat.rsplit_once(") ")?.1.split(' ').skip(field).take(2).filter_map(|ticks| ticks.parse::<f64>().ok());
    Some(ticks.sum::<f64>() / TICKS_PER_SECOND)
}

fn peak_megabytes_of_provider(process: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    field("Name:").filter(|name| ["steadyiam", "terraform-provi"].contains(name))?;
    Some(field("VmHWM:")?.parse::<f64>().ok()? / 1024.0)
}

fn with_descendants(process: String) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    children.split_whitespace().flat_map(|child| with_descendants(child.to_owned())).chain([process]).collect()
}

/// Runs a command that must succeed.
pub(crate) fn measure(command: &mut Command) -> Cost {
    measure_with(command, |output| drop(output.success()))
}

pub(crate) fn measure_any_ending(command: &mut Command) -> Cost {
    measure_with(command, drop)
}

fn measure_with(command: &mut Command, check: fn(Output)) -> Cost {
    let spent_by_children = || seconds("self", 13).expect("/proc");
    let (before, began, is_done) = (spent_by_children(), Instant::now(), AtomicBool::new(false));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the program starts");
    let root = child.id().to_string();
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let (mut cpu, mut peak) = (std::collections::HashMap::new(), 0.0_f64);
            while !is_done.load(Ordering::Relaxed) {
                let mut total = 0.0;
                for process in with_descendants(root.clone()) {
                    let Some(megabytes) = peak_megabytes_of_provider(&process) else { continue };
                    total += megabytes;
                    cpu.extend(seconds(&process, 11).map(|spent| (process, spent)));
                }
                peak = peak.max(total);
                std::thread::sleep(Duration::from_millis(25));
            }
            (cpu.into_values().fold(0.0, |sum, spent| sum + spent), peak)
        });
        let output = child.wait_with_output();
        let wall = began.elapsed().as_secs_f64();
        is_done.store(true, Ordering::Relaxed);
        check(Output::from(output.expect("its output")));
        let (provider_cpu, provider_megabytes) = watcher.join().expect("no panic");
        Cost { wall, cpu: spent_by_children() - before, provider_cpu, provider_megabytes, calls: 0.0 }
    })
}

pub(crate) fn median(costs: &[Cost]) -> Cost {
    let of = |part: fn(&Cost) -> f64| {
        let mut all: Vec<f64> = costs.iter().map(part).collect();
        all.sort_by(f64::total_cmp);
        all[all.len() / 2]
    };
    Cost {
        wall: of(|cost| cost.wall),
        cpu: of(|cost| cost.cpu),
        provider_cpu: of(|cost| cost.provider_cpu),
        provider_megabytes: of(|cost| cost.provider_megabytes),
        calls: of(|cost| cost.calls),
    }
}
