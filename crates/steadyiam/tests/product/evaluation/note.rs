//! What `run` says after a plan about the policies that the CLI shows as "known after apply".

use steadyiam_testkit::{Cli, Cloud};

use super::DEFERRING;
use crate::support::{STEADYIAM, standing_in};

under_both!(a_deferred_policy_is_said_to_stay_or_its_change_is_given);

const POLICIES: &str = r#"
variable "more" {
  type    = list(string)
  default = []
}
resource "aws_iam_policy" "steady" { policy = data.aws_iam_policy_document.d.json }
data "aws_iam_policy_document" "growing" {
  statement {
    actions   = concat(["iam:GetRole"], var.more)
    resources = [aws_iam_role.app.arn]
  }
}
resource "aws_iam_policy" "growing" { policy = data.aws_iam_policy_document.growing.json }
"#;

fn a_deferred_policy_is_said_to_stay_or_its_change_is_given(cli: Cli) {
    let cloud = Cloud::start(Default::default());
    let mut stack = standing_in(cli, &cloud, &format!("{DEFERRING}{POLICIES}"));
    stack.apply().success();
    let plan = ["plan", "-no-color", "-detailed-exitcode", "-var=tag=b", "-var", r#"more=["iam:DeleteRole"]"#];
    let calls = || cloud.take_calls().len();
    calls();

    // With no deferred policy there is no note, and a saved plan needs no second plan.
    assert_eq!(stack.plan().success().stderr, "");
    let of_one_plan = calls();
    let saved = stack.run(&[&plan[..], &["-out=saved"]].concat()).exits(2);
    assert_eq!(calls(), of_one_plan);
    let note = saved.stderr.clone();
    saved
        .says("aws_iam_policy.steady policy stays unchanged. Deferred by aws_iam_role.app.")
        .says("aws_iam_policy.growing policy is changed: more access. Deferred by aws_iam_role.app.");
    assert!(crate::manual::blocks("text").contains(&note), "the manual should have:\n{note}");

    let unsaved = stack.run(&plan).exits(2).says("Planning once more");
    assert!(unsaved.stderr.ends_with(&note) && !unsaved.stdout.contains("steadyiam"), "{unsaved}");
    assert_eq!(cloud.take_writes(), [""; 0]);
    assert_eq!(std::fs::read_dir(stack.scratch()).unwrap().count(), 0);

    stack.through(STEADYIAM.as_ref(), &["--no-predictions"]);
    assert_eq!(stack.run(&plan).exits(2).stderr, "");
    assert_eq!(calls(), of_one_plan);
    stack.through(STEADYIAM.as_ref(), &[]);
    stack.set("STEADYIAM_PREDICTIONS", "off");
    assert_eq!(stack.run(&plan).exits(2).stderr, "");
}
