//! One stack under each kind of fault: apply, plan at once, compare the account, destroy.

mod in_process;
mod policies;
mod stack;

use std::time::Duration;

use crate::proxy::Lag;
use crate::{Cloud, Faults, Stack};
pub use in_process::in_process;
pub use policies::policies_in_process;
pub use stack::configuration;

/// The first thing that went wrong.
pub type Verdict = Result<(), String>;

pub fn scenarios(seed: u64) -> Vec<(&'static str, Faults)> {
    let (none, lag) = (Faults { seed, ..Faults::default() }, |rate| Some(Lag { time: Duration::from_secs(3), rate }));
    let all = Faults {
        lag: lag(0.5),
        lost_replies: 0.1,
        server_errors: 0.1,
        calls_per_second: Some(10.0),
        page_size: Some(1),
        ..none.clone()
    };
    vec![
        ("3 s of lag, half of reads stale", Faults { lag: lag(0.5), ..none.clone() }),
        ("3 s of lag, all reads stale", Faults { lag: lag(1.0), ..none.clone() }),
        ("10% of replies lost", Faults { lost_replies: 0.1, ..none.clone() }),
        ("10% server errors", Faults { server_errors: 0.1, ..none.clone() }),
        ("10 calls a second", Faults { calls_per_second: Some(10.0), ..none.clone() }),
        ("pages of one item", Faults { page_size: Some(1), ..none }),
        ("all at once", all),
    ]
}

fn compare(cloud: &Cloud, expected: &std::collections::BTreeSet<String>) -> Verdict {
    let actual = stack::actual(cloud);
    if actual == *expected {
        Ok(())
    } else {
        Err(format!("account: has {:?}, lacks {:?}", &actual - expected, expected - &actual))
    }
}

/// Checks that the CLI's state has the whole stack, and that the account holds exactly what the state does.
pub fn holds_exactly(cloud: &Cloud, cli: &Stack) -> Verdict {
    let instances = cli.instances();
    if instances.len() != stack::resources().len() {
        return Err(format!("state: has {} resources", instances.len()));
    }
    let kinds = instances
        .iter()
        .map(|(address, instance)| (address.split('.').next().unwrap_or_default(), &instance["attributes"]));
    compare(cloud, &stack::expected(kinds))
}

/// The same steps as [`in_process`], by a real CLI on [`configuration`].
pub fn by_cli(cloud: &Cloud, cli: &Stack) -> Verdict {
    let step =
        |name: &str, output: crate::Output| if output.code == 0 { Ok(()) } else { Err(format!("{name}: {output}")) };
    step("apply", cli.apply())?;
    step("plan", cli.plan())?;
    holds_exactly(cloud, cli)?;
    step("destroy", cli.destroy())?;
    compare(cloud, &Default::default())
}
