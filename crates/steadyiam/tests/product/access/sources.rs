//! Other stacks, authorisation details, and look-ups.

use steadyiam_testkit::{Cli, Cloud, Faults, Stack};

use super::*;
use crate::commands::resaved;
use crate::support::{S3_READ, STEADYIAM, allow, mirror, standing_in};

#[test]
fn every_kind_of_source_describes_a_group_that_the_plan_only_names() {
    let resources = [
        ("aws_iam_group", named("group", "admins")),
        ("aws_iam_group_policy_attachment", attachment("group", "admins", ADMIN)),
    ];
    let stored = resources.clone().map(|(kind, values)| {
        json!({"mode": "managed", "type": kind, "name": "a", "provider": "provider[\"a/b/aws\"]", "instances": [{"attributes": values}]})
    });
    let shown = resources.clone().map(
        |(kind, values)| json!({"address": format!("{kind}.a"), "mode": "managed", "type": kind, "values": values}),
    );
    let group = json!({"Arn": iam("group/admins"), "GroupPolicyList": [{"PolicyName": "all", "PolicyDocument": {"Statement": may("*", "*")}}]});
    let sources = [
        json!({"version": 4, "lineage": "l", "resources": stored}),
        json!({"format_version": "1.0", "values": {"root_module": {"resources": shown}}}),
        plan(&resources.map(|(kind, values)| created(&format!("{kind}.a"), values))),
        json!({"UserDetailList": [], "GroupDetailList": [group]}),
    ];
    // This plan has no ARN, so the account has to come from the other source.
    let joining = json!({"resource_changes": [created("aws_iam_user_group_membership.m", json!({"user": "ann", "groups": ["admins"]}))]});
    let with = |source: &[u8]| {
        steadyiam(
            &[("plan", joining.to_string().as_bytes()), ("other", source)],
            &["review", "plan", "--with", "other", "--format", "json"],
        )
    };
    for source in sources.map(|source| format!("{source:#}")) {
        for saved in resaved(&source).into_iter().chain([source.clone().into_bytes()]) {
            let findings = parsed(with(&saved))["findings"].take();
            assert_eq!(
                (ratings(&findings), &findings[0]["principal"]),
                ("critical admin".to_owned(), &json!(iam("user/ann"))),
                "{source}"
            );
        }
    }
    with(br#"{"UserDetailList": [], "IsTruncated": true}"#).exits(2).says("only one page");
    with(allow("s3:*").as_bytes()).exits(2).says("is not a source");
    with(b"").exits(2).says("empty");
}

#[test]
fn a_deleted_resource_is_placed_in_the_account_that_bears_it_out() {
    let elsewhere = and(&role("app"), json!({"arn": format!("arn:aws:iam::{OTHER}:role/app")}));
    let guarded =
        and(&role("app"), json!({"inline_policy": [{"name": "own", "policy": document(may_not("iam:*", "*"))}]}));
    let changes = [
        kept("aws_iam_role.elsewhere", elsewhere),
        kept("aws_iam_role.app", guarded),
        deleted("aws_iam_role_policy.own", inline("app", may_not("iam:*", "*"))),
    ];
    assert_eq!(rated(&changes, "high guardrail")[0]["principals"], json!([iam("role/app")]));
}

#[test]
fn only_a_lookup_uses_the_network_and_only_the_policies_of_aws_are_kept() {
    let cloud = Cloud::start(Faults::default());
    cloud.iam("CreatePolicy", &[("PolicyName", "own"), ("PolicyDocument", &allow("s3:*"))]);
    let own = cloud.list("ListPolicies", &[("Scope", "Local")], "Arn").concat();
    let mut stack = Stack::new(Cli::Terraform, mirror(), cloud.environment());
    stack.set("XDG_CACHE_HOME", stack.scratch().to_str().unwrap());
    let attaching = |arn: &str, options: &[&str]| {
        stack.write(
            "plan",
            &plan(&[created("aws_iam_role_policy_attachment.a", attachment("role", "app", arn))]).to_string(),
        );
        cloud.take_calls();
        let found = parsed(Output::of(
            stack.command(STEADYIAM.as_ref()).args(["review", "plan", "--format", "json"]).args(options),
        ));
        (ratings(&found["findings"]), cloud.take_calls().len(), found["findings"][0]["statement"]["policy"].to_string())
    };
    let outcome = |arn: &str, options: &[&str]| {
        let (rating, calls, _) = attaching(arn, options);
        format!("{rating} after {calls}")
    };
    assert_eq!(outcome(S3_READ, &[]), "unknown unknown after 0");
    assert_eq!(outcome(ADMIN, &["--lookup"]), "critical admin after 0");
    assert_eq!(outcome(S3_READ, &["--lookup"]), "medium gain after 2");
    assert_eq!(outcome(S3_READ, &["--lookup"]), "medium gain after 0");
    assert!(attaching(S3_READ, &["--lookup"]).2.contains(", read 20"));
    assert_eq!([(); 2].map(|()| outcome(&own, &["--lookup"])), ["high gain after 2"; 2]);
    assert_eq!(outcome(&format!("{own}-gone"), &["--lookup"]), "unknown unknown after 1");
}

#[test]
fn a_plan_that_run_made_keeps_what_another_resource_holds() {
    let cloud = Cloud::start(Faults::default());
    let deny = document(may_not("iam:*", "*"));
    let config = format!(
        r#"
        variable "holders" {{ default = 2 }}
        resource "aws_iam_user" "u" {{ name = "u" }}
        resource "aws_iam_policy" "no" {{ policy = {deny:?} }}
        resource "aws_iam_user_policy_attachment" "no" {{
          count      = var.holders
          user       = aws_iam_user.u.name
          policy_arn = aws_iam_policy.no.arn
        }}"#
    );
    let stack = standing_in(Cli::Tofu, &cloud, &config);
    stack.apply().success();
    stack.run(&["plan", "-var=holders=1", "-out=by-run"]).success();
    stack.plain(&["plan", "-var=holders=1", "-refresh=false", "-out=plain"]).success();
    // The review runs from the parent folder, and its `--with` paths are relative to that.
    stack.write("../other.json", r#"{"UserDetailList": []}"#);
    let gate = |plan: &str| {
        let mut review = stack.command(STEADYIAM.as_ref());
        review
            .current_dir(stack.folder().join(".."))
            .args(["review", plan, "--fail-on", "medium", "--cli"])
            .arg(Cli::Tofu.program());
        Output::of(review.args(["--with", "work/by-run", "--with", "other.json"])).code
    };
    assert_eq!(["work/by-run", "work/plain"].map(gate), [0, 1]);
}
