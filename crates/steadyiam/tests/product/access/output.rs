//! The forms of a review: ids, SARIF, and what must stay text or stay secret.

use std::process::Command;

use steadyiam_testkit::tools;

use super::*;

const HOSTILE: &str = "x](http://e.example) {0} <img src=x>\n```\n# \u{1b}[2J";

/// Fails unless `log` is valid SARIF 2.1.0.
pub(super) fn validate(log: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    let script = "import json, sys, jsonschema; jsonschema.validate(*(json.load(open(path)) for path in sys.argv[1:]))";
    let mut python = Command::new(tools::path("venv/bin/python"));
    Output::of(python.args(["-c", script]).arg(file.path()).arg(tools::path("sarif-schema.json"))).success();
}

fn hostile() -> Value {
    let statement = and(&may("*", "*"), json!({"Sid": HOSTILE}));
    plan(&[created(&format!("aws_iam_role_policy.a[{HOSTILE:?}]"), inline(HOSTILE, statement))])
}

#[test]
fn sarif_is_valid_and_users_text_stays_text() {
    let log = review(&hostile(), &["--format", "sarif"]).success().stdout;
    validate(&log);
    assert!(std::panic::catch_unwind(|| validate(&log.replace(r#""level":"error""#, r#""level":"grave""#))).is_err());
    let result = &serde_json::from_str::<Value>(&log).unwrap()["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "admin");
    let text = result["message"]["text"].as_str().unwrap();
    assert!(text.contains(r"x\](http://e.example) {{0}} \<img") && !text.contains(['\u{1b}']), "{text}");
}

#[test]
fn markdown_has_users_text_only_inside_fences() {
    let markdown = review(&hostile(), &["--format", "markdown"]).success().never_says("\u{1b}").stdout;
    assert!(markdown.starts_with("### Access review\n\n**Do not approve"), "{markdown}");
    let outside = String::from_iter(markdown.split("````").step_by(2));
    assert!(markdown.contains("<img") && !outside.contains(['<', '`', '[']), "{markdown}");
}

#[test]
fn an_id_outlasts_other_changes_but_not_a_change_to_its_finding() {
    let id = |address: &str, role: &str, action: &str, others: &[Value]| {
        let changes = [others, &[created(address, inline(role, may(action, "*")))]].concat();
        report(&plan(&changes))["findings"].as_array().unwrap().last().unwrap()["id"].clone()
    };
    let first = id("aws_iam_role_policy.a", "app", "s3:GetObject", &[]);
    let other = created("aws_iam_role_policy_attachment.x", attachment("role", "other", ADMIN));
    assert_eq!(id("aws_iam_role_policy.renamed", "app", "s3:GetObject", &[other]), first);
    assert_ne!(id("aws_iam_role_policy.a", "web", "s3:GetObject", &[]), first);
    assert_ne!(id("aws_iam_role_policy.a", "app", "s3:PutObject", &[]), first);
}

#[test]
fn no_format_shows_a_sensitive_policy_or_name() {
    let marked = |mut change: Value, attribute: &str| {
        change["change"]["after_sensitive"] = json!({attribute: true});
        change
    };
    let shared = json!({"bucket": "b", "policy": document(to(json!({"AWS": OTHER}), may("s3:GetObject", "arn:aws:s3:::b/hush")))});
    let secret = plan(&[
        marked(created("aws_iam_role_policy.a", inline("app", may("hush:*", "*"))), "policy"),
        marked(created("aws_s3_bucket_policy.b", shared), "policy"),
        marked(created("aws_iam_user_policy_attachment.c", attachment("user", "hush-name", ADMIN)), "user"),
    ]);
    assert_eq!(ratings(&report(&secret)["findings"]), "critical admin, high cross-account, high gain");
    for format in ["text", "json", "markdown", "sarif"] {
        review(&secret, &["--format", format]).success().never_says("hush").never_says(OTHER);
    }
    let asked = ["who-can", "s3:GetObject", "arn:aws:s3:::b/x", "--in", "plan"];
    steadyiam(&[("plan", secret.to_string().as_bytes())], &asked).success().says("(sensitive)").never_says("hush");
}

#[test]
fn a_secret_that_lost_its_mark_stays_hidden_and_a_short_one_garbles_nothing() {
    let text = document(when(may("s3:GetObject", "*"), "StringEquals", "aws:Referer", "hush-hush"));
    let unmarked = plan(&[created("aws_iam_role_policy.a", json!({"role": "app", "name": "own", "policy": text}))]);
    let stored = json!({"address": "data.d.d", "mode": "data", "type": "aws_iam_policy_document", "values": {"json": text}, "sensitive_values": {"statement": true}});
    let declared = json!({"root_module": {"variables": {"v": {"sensitive": true}}}});
    for evidence in [
        json!({"prior_state": {"values": {"root_module": {"resources": [stored]}}}}),
        json!({"variables": {"v": {"value": "hush-hush"}}, "configuration": declared}),
    ] {
        for format in ["text", "json"] {
            review(&and(&unmarked, evidence.clone()), &["--format", format])
                .says("will gain access")
                .never_says("hush");
        }
    }
    let mut short = created("aws_iam_role_policy_attachment.a", attachment("role", "e", ADMIN));
    short["change"]["after_sensitive"] = json!({"role": true});
    assert_eq!(
        rated(&[short], "critical admin")[0]["summary"],
        r#"Role "(sensitive)" will have administrator access."#
    );
}

#[test]
fn a_gain_shows_its_gravest_action_and_is_summed_up_by_service_and_level() {
    let reads = ["s3:GetObject", "s3:GetObjectAcl", "s3:GetObjectVersion", "s3:GetObjectTagging"];
    let more = [&["ecs:ListTasks", "s3:PutObjectAcl"][..], &reads].concat();
    let [old, new] = [&reads[..1], &more]
        .map(|actions| inline("app", json!({"Effect": "Allow", "Action": actions, "Resource": "*"})));
    let plan = plan(&[change("aws_iam_role_policy.own", old, new)]);
    let finding = &report(&plan)["findings"][0];
    assert_eq!(finding["example"]["action"], "s3:PutObjectAcl");
    assert_eq!(finding["gains"], json!({"ecs": {"list": 1}, "s3": {"permissions": 1, "read": 3}}));
    review(&plan, &[]).says("New actions: s3: 1 permissions, 3 read; ecs: 1 list Decided by");
}
