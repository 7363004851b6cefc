//! `cargo xtask demo`. Its one argument is the `steadyiam` binary.

use std::path::{Path, PathBuf};
use std::process::Command;

use steadyiam_testkit::examples::{PASS_ROLE_FINDING, add_pass_role, add_principal_by_hand, start};
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Minio, Output, Stack, tools};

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

fn summarise(output: Output) {
    output.success().stdout.lines().filter(|line| line.contains(" complete!")).for_each(|line| println!("{line}"));
}

fn on_aws(steadyiam: &Path) {
    step("Starting moto on loopback, behind a proxy that re-spells every policy on every read");
    let cloud = Cloud::start(Faults { respelling: Some(Respelling::AsAws), ..Faults::default() });
    let mut stack = Stack::new(Cli::Tofu, &tools::path("current/plugins"), cloud.environment());
    stack.through(steadyiam, &[]);
    start(&stack, "trust");

    step("steadyiam run -- tofu apply, on examples/trust");
    summarise(stack.apply());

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
    summarise(stack.destroy());
    assert!(cloud.inventory().is_empty());
}

fn review(steadyiam: &Path) {
    let cloud = Cloud::start(Faults::default());
    let mut stack = Stack::new(Cli::Tofu, &tools::path("current/plugins"), cloud.environment());
    stack.through(steadyiam, &[]);
    start(&stack, "gate");

    step("steadyiam run -- tofu apply, on examples/gate");
    summarise(stack.apply());

    add_pass_role(&stack);
    step("A pull request adds one action: steadyiam run -- tofu plan -out=saved");
    show(&stack.run(&["plan", "-no-color", "-out=saved"]).success());

    step("steadyiam review saved --fail-on high");
    let mut review = stack.command(steadyiam);
    review.args(["review", "saved", "--fail-on", "high", "--cli"]).arg(Cli::Tofu.program());
    let stopped = Output::of(&mut review).exits(1).says(PASS_ROLE_FINDING);
    println!("{}It exits with {}, which stops the pull request.", stopped.stdout, stopped.code);
}

fn on_minio(steadyiam: &Path) {
    step("Starting a real MinIO on loopback. It gives a policy's lists in a new order on every read");
    let (minio, mirror) = (Minio::start(), tempfile::tempdir().expect("a folder"));
    Output::of(Command::new(steadyiam).arg("install").arg("--dir").arg(mirror.path())).success();
    let stack = Stack::new(Cli::Tofu, mirror.path(), minio.environment());
    start(&stack, "minio");

    step("tofu apply, on examples/minio");
    summarise(stack.apply());

    step("tofu plan");
    show(&stack.plan().success());

    step("tofu plan, after an action is added behind its back");
    let stored = minio.admin("GET", "info-canned-policy?name=wiki", "");
    minio.admin(
        "PUT",
        "add-canned-policy?name=wiki",
        &stored.replace(r#""s3:PutObject""#, r#""s3:DeleteBucket","s3:PutObject""#),
    );
    let plan = stack.plan().exits(2);
    show(&plan);
    assert_eq!(plan.changed_lines().len(), 1);

    step("tofu destroy");
    summarise(stack.destroy());
}

fn main() {
    let steadyiam = PathBuf::from(std::env::args_os().nth(1).expect("the path of steadyiam"));
    on_aws(&steadyiam);
    review(&steadyiam);
    on_minio(&steadyiam);
}
