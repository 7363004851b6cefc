//! `steadyiam review`, on real plans and on files that are not.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Output, Source, Stack};

use crate::commands::{resaved, steadyiam};
use crate::support::{S3_READ, STEADYIAM, allow, and, stack, trusting};

under_both!(a_real_plan_is_reviewed);

fn review(stack: &Stack, arguments: &[&str]) -> Output {
    Output::of(stack.command(STEADYIAM.as_ref()).arg("review").args(arguments))
}

/// Under Terraform the plans are stock's.
fn a_real_plan_is_reviewed(cli: Cli) {
    let cloud = Cloud::start(Default::default());
    let stack = stack(cli, &cloud, if cli == Cli::Tofu { Source::Ours } else { Source::Stock }, "");
    stack.write("main.tf", include_str!("review.tf"));
    stack.write("policy/source.tf", &stack.read("source.tf"));
    stack.write(
        "policy/main.tf",
        "variable \"document\" {}\nresource \"aws_iam_policy\" \"p\" { policy = var.document }\n",
    );
    stack.run(&["init"]).success();
    stack.apply().success();

    stack.run(&["plan", "-var=tag=b", "-out=saved"]).success();
    let program = cli.program();
    review(&stack, &["saved", "--cli", program.to_str().unwrap(), "--fail-on", "change"])
        .success()
        .says("3 predicted to be unchanged");

    stack.run(&["plan", "-var=tag=b", "-var=action=s3:*", "-var=wide=true", "-out=saved"]).success();
    stack.write("plan.json", &stack.run(&["show", "-json", "saved"]).success().stdout);
    let report = review(&stack, &["plan.json", "--format", "json"]).success().never_says("hush");
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    let row = |one: &Value| {
        format!("{} {} {}", one["address"].as_str().unwrap(), one["access"].as_str().unwrap(), one["predicted"])
    };
    assert_eq!(
        Vec::from_iter(report["policies"].as_array().unwrap().iter().map(row)),
        [
            "aws_iam_role.open more false",
            "aws_iam_policy.merged more true",
            "aws_iam_policy.secret more false",
            r#"module.policy["growing"].aws_iam_policy.p more true"#,
            "aws_iam_policy.late[0] unknown false",
            r#"module.policy["steady"].aws_iam_policy.p same true"#,
        ]
    );
    for format in ["text", "markdown"] {
        review(&stack, &["plan.json", "--fail-on", "more", "--format", format])
            .exits(1)
            .says("NEWLY PUBLIC")
            .says("not evaluated")
            .says("waits for aws_iam_group.new")
            .says(&format!(r#"user "app" gains policy "{S3_READ}""#))
            .says(r#"user "app" loses policy"#)
            .never_says("hush");
    }

    stack.write("log.json", &stack.run(&["plan", "-json", "-refresh=false"]).stdout);
    stack.write("state.json", &stack.run(&["show", "-json"]).stdout);
    for (file, what) in [
        ("terraform.tfstate", "is a state"),
        ("state.json", "is a state"),
        ("log.json", "is the log"),
        ("main.tf", "not JSON"),
    ] {
        review(&stack, &[file]).exits(2).says(what).says("terraform show -json FILE");
    }
}

fn plan_of(type_name: &str, before: Value, after: Value) -> String {
    let actions = if before.is_null() {
        "create"
    } else if after.is_null() {
        "delete"
    } else {
        "update"
    };
    let change = json!({"actions": [actions], "before": before, "after": after});
    let resource = json!({"address": format!("{type_name}.a[\"```\n<b>\u{1b}[2J\"]"), "mode": "managed", "type": type_name, "change": change});
    serde_json::to_string_pretty(
        &json!({"format_version": "1.2", "planned_values": {}, "resource_changes": [resource]}),
    )
    .unwrap()
}

#[test]
fn fail_on_takes_in_all_that_is_graver() {
    let policy = |text: String| json!({"policy": text});
    let deny = policy(allow("s3:A").replace("Allow", "Deny"));
    let cases = [
        (policy(allow("s3:A")), policy(allow("S3:a")), [0, 0, 0]),
        (policy(allow("s3:*")), policy(allow("s3:A")), [0, 0, 1]),
        (policy(allow("s3:A")), policy("{".to_owned()), [0, 1, 1]),
        (policy(allow("s3:A")), policy(allow("s3:B")), [1, 1, 1]),
        (deny, Value::Null, [1, 1, 1]),
    ];
    for (before, after, codes) in cases {
        let plan = plan_of("aws_iam_policy", before, after);
        let code = |bar| steadyiam(&[("plan", plan.as_bytes())], &["review", "plan", "--fail-on", bar]).code;
        assert_eq!(["more", "unknown", "change"].map(code), codes, "{plan}");
    }
}

#[test]
fn a_plans_text_stays_text_however_the_file_was_saved() {
    let foreign =
        trusting(json!({"AWS": "444455556666"})).replace("sts:AssumeRole", r"s3:`````\n# <img src=x>\u001b[31mé");
    let plan = plan_of("aws_s3_bucket_policy", Value::Null, json!({"policy": foreign}));
    let markdown =
        steadyiam(&[("plan", plan.as_bytes())], &["review", "plan", "--format", "markdown"]).success().stdout;
    let [before, inside, after] = markdown.split("``````").collect::<Vec<_>>()[..] else { panic!("{markdown}") };
    assert!(inside.contains("<img") && !format!("{before}{after}").contains(['<', '`']), "{markdown}");
    let text = steadyiam(&[("plan", plan.as_bytes())], &["review", "plan"])
        .says("NEWLY CROSS-ACCOUNT")
        .never_says("\u{1b}")
        .stdout;
    for copy in resaved(&plan) {
        assert_eq!(steadyiam(&[("plan", &copy)], &["review", "plan"]).stdout, text);
    }
}

fn reviewed(changes: Value, rest: Value) -> Output {
    let resource = |row: &Value| {
        let (before, after) = (&row[1], &row[2]);
        let action =
            [(before == after, "no-op"), (before.is_null(), "create"), (after.is_null(), "delete"), (true, "update")];
        let change = json!({"actions": [action.iter().find(|one| one.0).unwrap().1], "before": before, "after": after});
        let change = and(&change, row.get(3).cloned().unwrap_or(json!({})));
        json!({"address": row[0], "mode": "managed", "type": row[0].as_str().unwrap().split('.').next(), "change": change})
    };
    let all = |rows: &Value| Value::from_iter(rows.as_array().into_iter().flatten().map(resource));
    let plan = json!({"resource_changes": all(&changes), "resource_drift": all(&rest["drift"]), "configuration": rest["configuration"]});
    steadyiam(&[("plan", plan.to_string().as_bytes())], &["review", "plan", "--fail-on", "more"])
}

#[test]
fn access_that_grows_with_no_policy_edit_is_named() {
    let widening = [
        (
            json!(["aws_iam_role.r", {"permissions_boundary": S3_READ}, {"permissions_boundary": null}]),
            "loses its permissions boundary",
        ),
        (json!(["aws_lambda_permission.p", null, {"principal": "*"}]), "aws_lambda_permission.p makes a grant"),
        (json!(["aws_transfer_user.u", {"policy": allow("s3:A")}, {"policy": null}]), "more access"),
        (json!(["aws_vpc_endpoint_policy.p", {"policy": allow("s3:A")}, null]), "more access"),
    ];
    for (change, words) in widening {
        reviewed(json!([change]), json!({})).exits(1).says(words);
    }
    let (bare, with) =
        (json!({"name": "r", "managed_policy_arns": []}), json!({"name": "r", "managed_policy_arns": [S3_READ]}));
    let drift = json!({"drift": [["aws_iam_role.r", bare, with]]});
    reviewed(json!([["aws_iam_role.r", with, with]]), drift.clone()).exits(1).says("(aws_iam_role.r, drifted)");
    let attachment = json!({"role": "r", "policy_arn": S3_READ});
    reviewed(
        json!([["aws_iam_role.r", with, with], ["aws_iam_role_policy_attachment.a", attachment, attachment]]),
        drift,
    )
    .success();

    let moved = json!([
        ["aws_iam_role_policy_attachment.a", attachment, null],
        ["aws_iam_role_policy_attachment.b", null, attachment]
    ]);
    reviewed(moved.clone(), json!({})).success().says("0 gained, 0 lost");
    let aliased = json!({"configuration": {"provider_config": {"aws.prod": {"name": "aws", "alias": "prod"}}}});
    reviewed(moved, aliased).exits(1).says("1 gained, 1 lost");
}

#[test]
fn a_mirror_of_a_sensitive_policy_is_hidden_too() {
    let (secret, marks) = (allow("s3:Hush"), json!({"before_sensitive": {"policy": true}}));
    let role = json!({"inline_policy": [{"name": "s", "policy": secret}]});
    let changes = json!([["aws_iam_role_policy.s", {"policy": secret}, null, marks], ["aws_iam_role.r", role, {"inline_policy": []}]]);
    reviewed(changes, json!({})).says("aws_iam_role.r inline_policy").never_says("Hush");
}

#[test]
fn a_dynamic_block_is_not_predicted_from_its_static_neighbour() {
    let role = |extra: Value| json!({"inline_policy": [{"name": "base", "policy": allow("s3:A")}, {"name": "extra", "policy": extra}]});
    let unknown = json!({"after_unknown": {"inline_policy": [{}, {"policy": true}]}});
    let block = json!({"name": {"constant_value": "base"}, "policy": {"references": ["aws_iam_policy.p.policy"]}});
    let configuration = json!({"root_module": {"resources": [{"address": "aws_iam_role.r", "expressions": {"inline_policy": [block]}}]}});
    let policy = json!({"policy": allow("s3:A")});
    let changes = json!([
        ["aws_iam_policy.p", policy, policy],
        ["aws_iam_role.r", role(allow("s3:A").into()), role(Value::Null), unknown]
    ]);
    reviewed(changes, json!({"configuration": configuration})).says("1 not evaluated");
}

#[test]
fn a_plan_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((1 << 30) + 1).unwrap();
    steadyiam(&[], &["review", file.path().to_str().unwrap()]).exits(2).says("limit of 1 GiB");
}
