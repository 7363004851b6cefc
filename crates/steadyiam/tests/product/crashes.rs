//! An apply that is killed or interrupted, and the one after it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process_group};
use steadyiam_testkit::proxy::Moment;
use steadyiam_testkit::soak::{configuration, holds_exactly};
use steadyiam_testkit::{Cli, Cloud, Stack, wait_until};

use crate::running::started;
use crate::steps::{GATE, faultless, hcl, stop_at_the_gate};
use crate::support::{standing_in, trust_ec2};

under_both!(one_more_apply_gives_exactly_the_stack);

const CREATES: [&str; 5] = ["CreateUser", "CreateGroup", "CreateRole", "CreatePolicy", "CreateInstanceProfile"];

/// Sends `signal` to an apply once `count` calls of `actions` have taken effect. The last of them gets no reply.
fn cut_off(cloud: &Cloud, stack: &Stack, (count, actions): (usize, &[&str]), signal: Signal) {
    let hold = cloud.hold_after(count - 1, actions, Moment::AfterEffect);
    let mut child = started(stack, &["apply", "-auto-approve", "-no-color"], "Creating...");
    wait_until(|| (hold.waiting() > 0 && cloud.is_idle()) || child.try_wait().unwrap().is_some());
    kill_process_group(Pid::from_child(&child), signal).unwrap();
    drop(hold);
    child.wait_with_output().unwrap();
    wait_until(|| cloud.is_idle());
}

fn journals(stack: &Stack) -> Vec<PathBuf> {
    let below = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    below(stack.folder().join(".terraform/steadyiam/journal")).flat_map(below).collect()
}

fn one_more_apply_gives_exactly_the_stack(cli: Cli) {
    let cloud = faultless();
    let stack = standing_in(cli, &cloud, "");
    stack.write("main.tf.json", &configuration());
    // Only the first run begins without a state, so only there does a lost state not look like another writer's change.
    for (creates, signal, lose_state) in
        [(24, Signal::KILL, true), (3, Signal::KILL, false), (18, Signal::KILL, false), (18, Signal::INT, false)]
    {
        cut_off(&cloud, &stack, (creates, &CREATES), signal);
        if lose_state {
            stack.write("terraform.tfstate", "");
            let journal = journals(&stack).pop().unwrap();
            assert_eq!(fs::metadata(&journal).unwrap().permissions().mode() & 0o777, 0o600);
            let text = fs::read_to_string(&journal).unwrap();
            assert!(!text.contains("Statement") && !text.contains("secret"));
            fs::write(journal, text + r#"{"format":1,"account":"1"#).unwrap();
        }
        let applied = stack.apply().success();
        assert_eq!(holds_exactly(&cloud, &stack), Ok(()), "after {creates} creates: {}", applied.stderr);
        if signal == Signal::KILL {
            applied.says("an apply was cut off").says("Took over what an interrupted apply made");
        }
        assert_eq!(stack.plan().success().stderr, "");
        assert_eq!(journals(&stack), Vec::<PathBuf>::new());
        stack.destroy().success();
    }
}

#[test]
fn another_workspace_takes_nothing_over_and_what_is_no_longer_wanted_goes() {
    let cloud = faultless();
    let policy = r#"jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:A", Resource = "*" }] })"#;
    let stack = standing_in(
        Cli::Tofu,
        &cloud,
        &format!(
            "resource \"aws_iam_policy\" \"p\" {{ policy = {policy} }}\nresource \"aws_iam_user\" \"u\" {{ name = \"u\" }}\n"
        ),
    );
    cut_off(&cloud, &stack, (2, &CREATES), Signal::KILL);
    stack.write("terraform.tfstate", "");
    stack.run(&["workspace", "new", "other"]).success();
    stack.run(&["apply", "-auto-approve", "-no-color", "-target=aws_iam_user.u"]).exits(1).says("EntityAlreadyExists");

    stack.run(&["workspace", "select", "default"]).success();
    stack.edit("s3:A", "s3:B");
    stack.apply().success().says("deleted what an interrupted apply left");
    assert_eq!(
        cloud.inventory(),
        ["User u".to_owned(), format!("Policy {}", stack.attribute("aws_iam_policy.p", "name"))]
    );
}

#[test]
fn a_leftover_that_is_imported_is_not_swept() {
    let cloud = faultless();
    let config = format!("resource \"aws_iam_role\" \"r\" {{ assume_role_policy = {:?} }}\n", trust_ec2());
    let stack = standing_in(Cli::Terraform, &cloud, &config);
    cut_off(&cloud, &stack, (1, &CREATES), Signal::KILL);
    stack.write("terraform.tfstate", "");
    let left = cloud.inventory();
    stack.write("import.tf", &format!("import {{\n to = aws_iam_role.r\n id = {:?}\n}}\n", &left[0]["Role ".len()..]));
    stack.apply().success().says("1 imported").never_says("deleted what");
    assert_eq!((cloud.inventory(), journals(&stack)), (left, Vec::new()));
}

const GENERATED_POLICY: &str = r#"
resource "aws_iam_policy" "p" {
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:A", Resource = "*" }] })
}
"#;

fn role(arguments: &str) -> String {
    format!(
        "resource \"aws_iam_role\" \"r\" {{\n name = \"r\"\n assume_role_policy = {:?}\n {arguments}\n}}\n",
        trust_ec2()
    )
}

fn is_attached(cloud: &Cloud) -> bool {
    cloud.iam("ListAttachedRolePolicies", &[("RoleName", "r")]).contains("terraform-")
}

#[test]
fn a_leftover_grant_that_a_role_only_mirrors_is_swept() {
    let cloud = faultless();
    let stack = standing_in(Cli::Tofu, &cloud, &(role("") + GENERATED_POLICY));
    let attachment = "resource \"aws_iam_role_policy_attachment\" \"a\" {\n role = aws_iam_role.r.name\n policy_arn = aws_iam_policy.p.arn\n}\n";
    stack.write("attachment.tf", attachment);
    // Only a grant that the service has confirmed is swept, so the apply is cut off after it.
    stack.write("gate.tf", &hcl(&format!("{GATE}; depends_on = [aws_iam_role_policy_attachment.a]")));
    stop_at_the_gate(&stack, Signal::KILL);
    stack.write("gate.tf", "");
    assert!(is_attached(&cloud));
    stack.write("terraform.tfstate", "");
    stack.write("attachment.tf", "");
    stack.apply().success().says("deleted what an interrupted apply left");
    assert_eq!((is_attached(&cloud), journals(&stack)), (false, Vec::new()));
}

#[test]
fn a_leftover_grant_that_a_role_lists_is_kept_though_no_update_follows() {
    let cloud = faultless();
    let stack = standing_in(Cli::Tofu, &cloud, "");
    stack.write("role.tf", &role(""));
    stack.apply().success();
    let before = fs::read_to_string(stack.folder().join("terraform.tfstate")).unwrap();
    stack.write("role.tf", &(role("managed_policy_arns = [aws_iam_policy.p.arn]") + GENERATED_POLICY));
    cut_off(&cloud, &stack, (1, &["AttachRolePolicy"]), Signal::KILL);
    stack.write("terraform.tfstate", &before);
    stack.apply().success().never_says("deleted what").never_says("were left");
    assert_eq!((is_attached(&cloud), journals(&stack)), (true, Vec::new()));
}
