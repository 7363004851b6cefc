//! `install --shim`, and real Terragrunt behind it.

use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack};

use crate::support::{mirror, shell};

const SHIMS: &str = "steadyiam install --shim ~/shims; PATH=~/shims:$PATH";

#[test]
fn terragrunt_runs_units_in_parallel_through_the_shims() {
    let cloud = Cloud::start(Faults::default());
    let stack = Stack::new(Cli::Tofu, mirror(), cloud.environment());
    let units = ["a", "b", "c"];
    for unit in units {
        // Stock would refuse `managed_policy_arns` on a user. The provisioner keeps each unit from ending before all
        // have begun.
        let meet = format!(
            "touch $HOME/{unit}; timeout 600 sh -c 'until [ -e $HOME/a -a -e $HOME/b -a -e $HOME/c ]; do sleep 0.1; done'"
        );
        let config = format!(
            "resource \"aws_iam_user\" \"u\" {{\n name = {unit:?}\n managed_policy_arns = []\n provisioner \"local-exec\" {{ command = {meet:?} }}\n}}\n"
        );
        stack.write(&format!("{unit}/main.tf"), &config);
        stack.write(&format!("{unit}/terragrunt.hcl"), "");
    }
    // Parallel inits that link from our mirror into one shared cache can remove each other's link.
    let all = "terragrunt run --all --non-interactive --no-auto-provider-cache-dir --parallelism 3 --";
    Output::of(&mut shell(&stack, &format!("{SHIMS}; {all} apply; {all} plan -detailed-exitcode"))).success();
    assert_eq!(cloud.inventory(), units.map(|unit| format!("User {unit}")));
}

#[test]
fn a_shim_never_replaces_or_starts_itself() {
    let stack = Stack::new(Cli::Terraform, mirror(), Vec::new());
    let run = |script: &str| Output::of(&mut shell(&stack, script));
    run(&format!("{SHIMS}; {SHIMS}; steadyiam install --shim ~/more; PATH=~/more:$PATH; terraform version; steadyiam run -- tofu version"))
        .success()
        .says("Terraform v1")
        .says("OpenTofu v1");
    run("PATH=~/shims; terraform version").exits(2).says("no \"terraform\" on the PATH but steadyiam's shim");
    stack.write("bin/tofu", "the real one");
    run("steadyiam install --shim bin").exits(2).says("is not a shim");
    assert!(stack.read("bin/tofu") == "the real one" && !stack.folder().join("bin/terraform").exists());
}

#[test]
fn completions_and_man_pages_know_the_options() {
    let stack = Stack::new(Cli::Terraform, mirror(), Vec::new());
    let script =
        "source <(steadyiam completions bash); complete -p steadyiam; steadyiam man man; cat man/steadyiam-review.1";
    Output::of(&mut shell(&stack, script)).success().says("-F _steadyiam").says(r"fail\-on");
}
