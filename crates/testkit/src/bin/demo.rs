//! `cargo xtask demo`. Its one argument is the `steadyiam` binary.

use std::path::{Path, PathBuf};

use serde_json::Value;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack, tools};

fn step(title: &str) {
    println!("\n== {title}");
}

/// Prints a plan from its first line of substance to its summary.
fn show(plan: &Output) {
    let lines = plan.stdout.lines().skip_while(|line| !line.starts_with("  # ") && !line.starts_with("No changes."));
    for line in lines {
        println!("{line}");
        if line.starts_with("Plan:") || line.starts_with("No changes.") {
            break;
        }
    }
}

fn add_principal_by_hand(cloud: &Cloud) {
    let stored = cloud.list("GetRole", &[("RoleName", "deploy")], "AssumeRolePolicyDocument").concat();
    let mut trust: Value = serde_json::from_str(&stored).expect("a policy");
    trust["Statement"][0]["Principal"]["AWS"]
        .as_array_mut()
        .expect("a list")
        .push("arn:aws:iam::999999999999:user/intruder".into());
    cloud.iam("UpdateAssumeRolePolicy", &[("RoleName", "deploy"), ("PolicyDocument", &trust.to_string())]);
}

fn demo(steadyiam: &Path) {
    step("Starting moto on loopback, behind a proxy that re-spells every policy on every read");
    let cloud = Cloud::start(Faults { respelling: Some(Respelling::AsAws), ..Faults::default() });
    let mut stack = Stack::new(Cli::Tofu, &tools::path("current/plugins"), cloud.environment());
    stack.through(steadyiam, &[]);
    stack.write(
        "main.tf",
        &std::fs::read_to_string(tools::project_root().join("examples/trust/main.tf")).expect("the example"),
    );
    stack.run(&["init"]).success();

    step("steadyiam run -- tofu apply, on examples/trust");
    stack
        .apply()
        .success()
        .stdout
        .lines()
        .filter(|line| line.contains(" complete"))
        .for_each(|line| println!("{line}"));

    step("steadyiam run -- tofu plan");
    show(&stack.plan().success());

    add_principal_by_hand(&cloud);
    step("A principal is added behind its back. First hashicorp/aws by itself: tofu plan");
    show(&stack.plain(&["plan", "-no-color", "-detailed-exitcode"]).exits(2));

    step("The same drift: steadyiam run -- tofu plan");
    let plan = stack.plan().exits(2);
    show(&plan);
    assert_eq!(plan.changed_lines().len(), 1);

    step("steadyiam run -- tofu destroy");
    stack
        .destroy()
        .success()
        .stdout
        .lines()
        .filter(|line| line.starts_with("Destroy complete"))
        .for_each(|line| println!("{line}"));
    assert!(cloud.inventory().is_empty());
}

fn main() {
    demo(&PathBuf::from(std::env::args_os().nth(1).expect("the path of steadyiam")));
}
