//! `cargo xtask check-install`: each argument is an installed `steadyiam`, which must run `trial`, `run` and `review`.

use std::path::PathBuf;

use steadyiam_testkit::examples::{PASS_ROLE_FINDING, add_pass_role, start};
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack, tools};

fn main() {
    for steadyiam in std::env::args_os().skip(1).map(PathBuf::from) {
        assert!(!steadyiam.starts_with(tools::project_root()), "{steadyiam:?} is in the checkout");
        let cloud = Cloud::start(Faults::default());
        let mut stack = Stack::new(Cli::Terraform, &tools::path("current/plugins"), cloud.environment());
        // A new user has no cache.
        stack.set("XDG_CACHE_HOME", &stack.folder().with_file_name("cache").display().to_string());
        stack.through(&steadyiam, &[]);
        start(&stack, "gate");
        stack.apply().success();
        let with_cli = |words: &[&str]| Output::of(stack.command(&steadyiam).args(words).arg(Cli::Terraform.program()));
        with_cli(&["trial", "--"]).success();
        add_pass_role(&stack);
        stack.run(&["plan", "-out=saved"]).success();
        with_cli(&["review", "saved", "--fail-on", "high", "--cli"]).exits(1).says(PASS_ROLE_FINDING);
        println!("{} runs trial, run and review.", steadyiam.display());
    }
}
