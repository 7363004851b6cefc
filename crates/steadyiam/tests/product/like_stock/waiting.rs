//! Throttling and lag are outlasted, and nothing is waited for when nothing lags.

use std::time::Duration;

use steadyiam_testkit::estate::Estate;
use steadyiam_testkit::proxy::Outage;
use steadyiam_testkit::{Cli, Cloud, Faults, wait_until};

use crate::support::{allow, standing_in, trust_ec2};

fn outage(action: &'static str, code: &'static str, seconds: u64) -> Faults {
    Faults { outage: Some(Outage { action, code, lasts: Duration::from_secs(seconds) }), ..Faults::default() }
}

fn count(cloud: &Cloud, action: &str) -> usize {
    cloud.take_calls().iter().filter(|call| call.action == action).count()
}

fn role() -> String {
    format!("resource \"aws_iam_role\" \"it\" {{\n name = \"it\"\n assume_role_policy = {:?}\n}}\n", trust_ec2())
}

#[test]
fn aws_max_attempts_does_not_cut_throttling_short() {
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Tofu, &cloud, &role());
    stack.set("AWS_MAX_ATTEMPTS", "2");
    stack.apply().success();
    cloud.set_faults(outage("GetRole", "Throttling", 4));
    stack.plain(&["plan", "-detailed-exitcode"]).success();
    cloud.set_faults(outage("GetRole", "Throttling", 4));
    stack.plan().success();
}

#[test]
fn a_throttled_bulk_read_is_asked_for_once() {
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Terraform, &cloud, "");
    Estate::of(10).plant(&cloud, &stack);
    for action in ["GetAccountAuthorizationDetails", "GetAccountSummary"] {
        cloud.set_faults(outage(action, "Throttling", 3600));
        stack.plan().success().never_says("Warning");
        assert_eq!(count(&cloud, action), 1);
    }
    stack.plain(&["plan", "-detailed-exitcode"]).success();
}

#[test]
fn after_a_replacement_the_next_plan_reads_as_little_as_stock() {
    let cloud = Cloud::start(Faults::default());
    let rest = format!(
        r#"resource "aws_iam_policy" "it" {{
          name        = "it"
          description = "first"
          policy      = {:?}
        }}
        resource "aws_iam_role_policy_attachment" "it" {{
          role       = aws_iam_role.it.id
          policy_arn = aws_iam_policy.it.arn
        }}"#,
        allow("s3:GetObject")
    );
    let stack = standing_in(Cli::Terraform, &cloud, &[role(), rest].concat());
    stack.apply().success();
    stack.run(&["apply", "-auto-approve", "-refresh-only"]).success();
    stack.edit("first", "second");
    stack.run(&["apply", "-auto-approve", "-replace=aws_iam_role.it"]).success();
    cloud.take_calls();
    stack.plan().success();
    let ours = cloud.take_calls().len();
    stack.plain(&["plan", "-detailed-exitcode"]).success();
    assert!(ours <= cloud.take_calls().len(), "{ours} calls");
}

#[test]
fn a_policy_that_others_have_just_made_is_waited_for() {
    for is_stock in [false, true] {
        let cloud = Cloud::start(Faults::default());
        let stack = standing_in(Cli::Tofu, &cloud, r#"data "aws_iam_policy" "it" { name = "late" }"#);
        let plan = || if is_stock { stack.plain(&["plan"]) } else { stack.run(&["plan"]) };
        std::thread::scope(|scope| {
            let planning = scope.spawn(plan);
            // The second search shows that the first found nothing.
            wait_until(|| cloud.calls_so_far("ListPolicies") > 1 || planning.is_finished());
            cloud.iam("CreatePolicy", &[("PolicyName", "late"), ("PolicyDocument", &allow("s3:GetObject"))]);
            planning.join().unwrap().success();
        });
    }
}

/// The outage is longer than the settle window, which is as long as other writes wait for an object that this run did
/// not create.
#[test]
fn a_role_that_others_have_just_made_is_waited_for_by_an_instance_profile() {
    let with = |is_stock: bool| {
        let cloud = Cloud::start(outage("AddRoleToInstanceProfile", "NoSuchEntity", 34));
        cloud.iam("CreateRole", &[("RoleName", "it"), ("AssumeRolePolicyDocument", &trust_ec2())]);
        let stack = standing_in(Cli::Tofu, &cloud, r#"resource "aws_iam_instance_profile" "it" { role = "it" }"#);
        if is_stock { stack.plain(&["apply", "-auto-approve"]) } else { stack.apply() }.success();
    };
    std::thread::scope(|scope| {
        scope.spawn(|| with(true));
        with(false);
    });
}
