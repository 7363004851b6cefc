//! Chains of steps, what stops them, and how `access` and `review` show them.

use super::steps::{ME, access, all_of, assessed, boss, bounded, holder, me, service, stands, trusting};
use super::*;

const TO_LAMBDA: &str = "iam:PassRole lambda:CreateFunction lambda:InvokeFunction";

fn assumable(name: &str, statements: Value, by: &str) -> Vec<Value> {
    holder("role", name, statements, json!({"assume_role_policy": trusting(json!({"AWS": by}))}))
}

/// The user `me`, a role `ci` with `statements` that the user can assume, and an administrator role that Lambda can
/// use.
fn chain(statements: Value) -> Vec<Value> {
    [me("user", json!([])), assumable("ci", statements, &iam("user/me")), boss(service("lambda"))].concat()
}

#[test]
fn the_shortest_chain_is_shown_and_a_circle_is_none() {
    let long = chain(json!([all_of(TO_LAMBDA)]));
    stands(std::slice::from_ref(&long), "assume role ci; pass role boss to a new Lambda function");
    let short = assumable("root", json!([all_of("*")]), &iam("user/me"));
    stands(&[long, short], "assume role root");
    stands(&[assumable(ME, json!([]), &iam("role/other")), assumable("other", json!([]), &iam("role/me"))], "ordinary");
}

#[test]
fn a_chain_crosses_accounts_only_where_both_sides_allow() {
    let foreign = |name: &str| format!("arn:aws:iam::{OTHER}:{name}");
    let details = |own: Value, trusted: Value| {
        let inline = |statement: Value| json!([{"PolicyName": "own", "PolicyDocument": {"Statement": [statement]}}]);
        json!({
            "UserDetailList": [{"Arn": iam("user/me"), "UserPolicyList": inline(own)}],
            "RoleDetailList": [{"Arn": foreign("role/boss"), "AssumeRolePolicyDocument": trusting(trusted), "RolePolicyList": inline(all_of("*"))}],
        })
    };
    for (own, trusted, expected) in [
        (may("sts:AssumeRole", &foreign("role/*")), json!({"AWS": OWN}), "reaches-admin"),
        (all_of("sts:AssumeRole"), json!({"AWS": iam("user/me")}), "reaches-admin"),
        (all_of("s3:GetObject"), json!({"AWS": iam("user/me")}), "ordinary"),
        (all_of("s3:GetObject"), json!({"AWS": "*"}), "ordinary"),
        (all_of("sts:AssumeRole"), json!({"AWS": OTHER}), "latent"),
        (all_of(TO_LAMBDA), service("lambda"), "latent"),
    ] {
        assert_eq!(assessed(&details(own.clone(), trusted), ME)["standing"], expected, "{own}");
    }
}

#[test]
fn the_management_account_reaches_a_member_through_its_first_role() {
    let member = vec![kept("aws_organizations_account.a", json!({"id": OTHER, "name": "a", "role_name": "first"}))];
    stands(
        &[me("user", json!([all_of("sts:AssumeRole")])), member.clone()],
        "assume role first of account 444455556666",
    );
    stands(&[me("user", json!([])), member], "ordinary");
}

#[test]
fn a_boundary_a_control_policy_and_a_condition_that_it_cannot_meet_each_stop_a_step() {
    let (target, words) = (boss(service("lambda")), "pass role boss to a new Lambda function");
    stands(&[bounded("role", json!([all_of(TO_LAMBDA)]), json!([all_of("lambda:*")])), target.clone()], "ordinary");
    let content = document(may_not("iam:PassRole", &iam("role/boss")));
    let control = vec![
        kept("aws_organizations_policy.p", json!({"id": "p-1", "name": "p", "content": content})),
        kept("aws_organizations_policy_attachment.p", json!({"policy_id": "p-1", "target_id": OWN})),
    ];
    stands(&[me("role", json!([all_of(TO_LAMBDA)])), target.clone(), control], "latent");
    for (operator, key, value, expected) in [
        ("Bool", "aws:MultiFactorAuthPresent", "true", words),
        ("DateLessThan", "aws:CurrentTime", "2999-01-01T00:00:00Z", words),
        ("DateLessThan", "aws:CurrentTime", "2020-01-01T00:00:00Z", "ordinary"),
        ("DateLessThan", "aws:TokenIssueTime", "2020-01-01T00:00:00Z", "ordinary"),
        ("StringEquals", "aws:PrincipalTag/team", "platform", words),
        ("StringEquals", "aws:PrincipalTag/team", "data", "ordinary"),
        ("ForAnyValue:StringEquals", "aws:CalledVia", "cloudformation.amazonaws.com", "ordinary"),
    ] {
        let statements = json!([when(all_of(TO_LAMBDA), operator, key, value)]);
        let twin = holder("role", "twin", statements.clone(), json!({"tags": {"team": "data"}}));
        stands(
            &[holder("role", ME, statements, json!({"tags": {"team": "platform"}})), twin, target.clone()],
            expected,
        );
    }
}

#[test]
fn what_is_not_in_view_makes_a_standing_unknown_and_never_ordinary() {
    let unread = |role: &str| {
        let link = attachment("role", role, "arn:aws:iam::aws:policy/PowerUserAccess");
        vec![kept("aws_iam_role_policy_attachment.a", link)]
    };
    stands(&[me("role", json!([])), unread(ME)], "unknown");
    let parts = [me("user", json!([])), assumable("ci", json!([]), &iam("user/me")), unread("ci")].concat();
    let found = assessed(&plan(&parts), ME);
    assert!(found["standing"] == "unknown" && found["notes"][0].as_str().unwrap().contains("add --lookup"), "{found}");
    stands(&[bounded("role", json!([all_of("*")]), json!([]))[..2].to_vec()], "unknown");

    let trusting_me = and(&role("ci"), json!({"assume_role_policy": trusting(json!({"AWS": iam("user/me")}))}));
    let opened = [me("user", json!([])), vec![change("aws_iam_role.ci", role("ci"), trusting_me)], unread("ci")];
    rated(&opened.concat(), "unknown unknown, medium gain, low loss");
}

#[test]
fn a_review_reports_a_new_path_wherever_it_opens_and_an_old_one_not_at_all() {
    let whole = chain(json!([all_of(TO_LAMBDA)]));
    rated(
        &[
            &whole[..],
            &[created(
                "aws_iam_role_policy.more",
                json!({"role": "ci", "name": "more", "policy": document(may("s3:GetObject", "*"))}),
            )],
        ]
        .concat(),
        "medium gain",
    );
    let with_new = |address: &str, before: Value| {
        let renew = |one: &Value| match one["address"] == address {
            true => change(address, before.clone(), one["change"]["after"].clone()),
            false => one.clone(),
        };
        Vec::from_iter(whole.iter().map(renew))
    };
    let findings = rated(&with_new("aws_iam_role_policy.ci", NONE), "critical path, critical path, medium gain");
    let of_user = findings.as_array().unwrap().iter().find(|one| one["principal"] == iam("user/me")).unwrap();
    assert_eq!(
        of_user["summary"],
        "User \"me\" will be able to assume role \"ci\", and so get administrator access in 2 steps."
    );
    assert_eq!([&of_user["addresses"], &of_user["example"]], [&json!(["aws_iam_role_policy.ci"]), &NONE]);
    assert_eq!(of_user["path"][1]["actions"], json!(Vec::from_iter(TO_LAMBDA.split(' '))));
    let findings = rated(&with_new("aws_iam_role.ci", role("ci")), "critical path, low loss");
    assert_eq!(findings[0]["example"]["resource"], iam("role/ci"));
    rated(&with_new("aws_iam_role_policy.boss", NONE), "critical admin, critical path, critical path");

    let foreign = and(&role("ci"), json!({"assume_role_policy": trusting(json!({"AWS": OTHER}))}));
    let opened = [&whole[2..], &[change("aws_iam_role.ci", role("ci"), foreign)]].concat();
    let findings = rated(&opened, "critical path, low loss");
    assert!(findings[0]["summary"].as_str().unwrap().ends_with("and it can become an administrator."));

    let changer = [me("role", json!([all_of("lambda:UpdateFunctionCode")])), boss(service("lambda"))].concat();
    let function = created("aws_lambda_function.f", json!({"function_name": "f", "role": iam("role/boss")}));
    assert_eq!(
        rated(&[changer, vec![function]].concat(), "critical path")[0]["addresses"],
        json!(["aws_lambda_function.f"])
    );
}

#[test]
fn markdown_draws_a_path_and_a_name_stays_text_in_it() {
    let name = "x\"]\nclick n0 call alert()\n``` %%{init}%% <b>";
    let own = created("aws_iam_role_policy.a", inline(name, all_of(TO_LAMBDA)));
    let source = plan(
        &[boss(service("lambda")), vec![kept("aws_iam_role.x", and(&role("x"), json!({"name": name}))), own]].concat(),
    );
    for output in [review(&source, &["--format", "markdown"]), access(&source, &["--format", "markdown"])] {
        let text = output.success().stdout;
        let diagram = text.split_once("```mermaid\n").unwrap().1.split_once("```\n").unwrap().0;
        let lines = Vec::from_iter(diagram.lines());
        assert!(
            lines.len() == 5 && lines[1].starts_with("  n0[\"role #34;x") && !lines[1].contains(['`', '%', '<', '(']),
            "{diagram}"
        );
        assert_eq!(
            lines[2..],
            [
                "  n1[\"role #34;boss#34;\"]",
                "  n0 -->|\"step 1, iam#58;PassRole, lambda#58;CreateFunction, lambda#58;InvokeFunction\"| n1",
                "  n1 -.-> admin([\"administrator access\"])",
            ][..]
        );
    }
}

#[test]
fn a_path_through_a_sensitive_policy_is_reported_without_its_steps() {
    let mut own = created("aws_iam_role_policy.a", inline("app", all_of(TO_LAMBDA)));
    own["change"]["after_sensitive"] = json!({"policy": true});
    let source = plan(&[boss(service("lambda")), vec![own]].concat());
    for format in ["text", "json", "markdown"] {
        review(&source, &["--format", format])
            .says("a path to administrator")
            .never_says("PassRole")
            .never_says("Lambda");
        access(&source, &["--format", format]).says("reaches-admin").never_says("PassRole").never_says("Lambda");
    }
}

#[test]
fn access_lists_what_is_open_to_the_public_and_to_other_accounts() {
    let bucket = |name: &str, principal: Value| {
        let statement = to(principal, may("s3:GetObject", &format!("arn:aws:s3:::{name}/*")));
        kept(&format!("aws_s3_bucket_policy.{name}"), json!({"bucket": name, "policy": document(statement)}))
    };
    // `block_public_policy` only refuses a new policy, so the bucket stays open.
    let block = kept("aws_s3_bucket_public_access_block.b", json!({"bucket": "open", "block_public_policy": true}));
    let buckets = [("open", json!("*")), ("shared", json!({"AWS": OTHER})), ("own", json!({"AWS": iam("root")}))];
    let all =
        [buckets.map(|(name, principal)| bucket(name, principal)).into(), boss(json!({"AWS": OTHER})), vec![block]];
    let report = parsed(access(&plan(&all.concat()), &["--format", "json"]));
    assert_eq!(
        Vec::from_iter(report["exposure"].as_array().unwrap().iter().map(|one| one["summary"].as_str().unwrap())),
        [
            "Bucket \"open\" is open to anyone.",
            "Role \"boss\" trusts another account, 444455556666, and it has administrator access.",
            "Bucket \"shared\" gives access to another account, 444455556666.",
        ]
    );
    access(&plan(&all.concat()), &[]).success().says("Principals: 1 admin, 1 ordinary. Findings on exposure: 3.");
}

#[test]
fn access_follows_a_sole_reference_in_a_plans_json_and_says_so() {
    let unknown = |mut change: Value, attribute: &str| {
        change["change"]["after_unknown"] = json!({attribute: true});
        change
    };
    let rewriting = document(may("iam:CreatePolicyVersion", &iam("policy/own-*")));
    let mut source = plan(&[
        unknown(created("aws_iam_policy.p", json!({"name": "own-p", "path": "/", "policy": rewriting})), "arn"),
        unknown(created("aws_iam_role_policy_attachment.a", json!({"role": "app"})), "policy_arn"),
    ]);
    let expressions = json!({"policy_arn": {"references": ["aws_iam_policy.p.arn", "aws_iam_policy.p"]}});
    source["configuration"] = json!({"root_module": {"resources": [{"address": "aws_iam_role_policy_attachment.a", "expressions": expressions}]}});
    access(&source, &[]).success().says("reaches-admin: role \"app\"").says("taken from its one reference");
    assert!(ratings(&report(&source)["findings"]).contains("unknown"));
}

#[test]
fn a_workload_that_the_plan_makes_fits_a_pattern_and_a_reference_to_it() {
    let symbol = "arn:aws:<aws_codebuild_project.x.arn>::111122223333:<aws_codebuild_project.x.arn>";
    let project =
        vec![created("aws_codebuild_project.x", json!({"name": "x", "arn": symbol, "service_role": iam("role/boss")}))];
    let (words, all) =
        ("start a build of CodeBuild project x, which runs as role boss", "arn:aws:codebuild:*:*:project/*");
    for (statements, expected) in [
        (json!([may("codebuild:StartBuild", all)]), words),
        (json!([may("codebuild:StartBuild", symbol)]), words),
        (json!([all_of("codebuild:StartBuild"), may_not("codebuild:*", all)]), "ordinary"),
    ] {
        stands(&[me("user", statements), boss(service("codebuild")), project.clone()], expected);
    }
}

#[test]
fn what_falls_just_short_of_a_step_is_latent_and_a_review_says_so() {
    stands(&[me("user", json!([all_of("iam:PassRole eks:*")])), boss(service("eks"))], "latent");
    stands(&[me("user", json!([may("iam:PassRole", &iam("role/app"))])), boss(service("eks"))], "ordinary");
    let assuming = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": iam("user/me")}});
    let trust = document(when(assuming, "StringEquals", "aws:PrincipalTag/team", "ops"));
    let by_tag = holder("role", "boss", json!([all_of("*")]), json!({"assume_role_policy": trust}));
    stands(&[me("user", json!([may("iam:TagUser", &iam("user/me"))])), by_tag], "latent");
    stands(&[me("user", json!([all_of("iam:TagUser")]))], "ordinary");
    let findings = rated(&[created("aws_iam_role_policy.a", inline("app", all_of(TO_LAMBDA)))], "medium gain");
    assert!(findings[0]["note"].as_str().unwrap().contains("--with"));
}

#[test]
fn half_a_step_beside_a_policy_that_is_not_read_is_unknown() {
    let unread = kept(
        "aws_iam_role_policy_attachment.a",
        attachment("role", "app", "arn:aws:iam::aws:policy/AWSLambda_FullAccess"),
    );
    for (statement, expected) in [
        (may("iam:PassRole", &iam("role/boss")), "unknown unknown, medium gain"),
        (all_of("lambda:UpdateFunctionConfiguration"), "unknown unknown, medium gain"),
        (may("iam:PassRole", &iam("role/app")), "medium gain"),
        (all_of("ec2:RunInstances"), "medium gain"),
    ] {
        let new = created("aws_iam_role_policy.new", inline("app", statement));
        rated(&[boss(service("lambda")), vec![unread.clone(), new]].concat(), expected);
    }
}

#[test]
fn a_new_key_for_a_user_with_a_path_is_high() {
    let key = created("aws_iam_access_key.k", json!({"user": ME, "id": "K"}));
    rated(&[chain(json!([all_of(TO_LAMBDA)])), vec![key]].concat(), "high credentials");
}

#[test]
fn a_pattern_finds_its_target_wherever_its_wildcards_stand() {
    let to_lambda = all_of("lambda:CreateFunction lambda:InvokeFunction");
    for (pattern, holds) in
        [("role/b*", true), ("role/*ss", true), ("*os*", true), ("role/?os?", true), ("role/*x*", false)]
    {
        let own = me("user", json!([to_lambda, may("iam:PassRole", &iam(pattern))]));
        let found = assessed(&plan(&[own, boss(service("lambda"))].concat()), ME);
        assert_eq!(found["standing"] == "reaches-admin", holds, "{pattern}");
    }
}

#[test]
fn one_with_more_edits_than_are_tried_is_unknown() {
    let group =
        |n| holder("group", &format!("g{n}"), json!([may("sts:AssumeRole", &iam(&format!("role/r{n}")))]), json!({}));
    for (count, expected) in [(2, "latent"), (70, "unknown")] {
        stands(&[me("user", json!([all_of("iam:AddUserToGroup")])), (0..count).flat_map(group).collect()], expected);
    }
}

#[test]
fn a_user_on_minio_has_a_standing_too() {
    for (policy, expected) in
        [("consoleAdmin", "admin"), ("users", "latent"), ("readonly", "ordinary"), ("unseen", "unknown")]
    {
        let users = document(json!([{"Effect": "Allow", "Action": "admin:CreateUser"}]));
        let all = vec![
            kept("minio_iam_user.me", json!({"name": ME})),
            kept("minio_iam_policy.users", json!({"name": "users", "policy": users})),
            kept("minio_iam_user_policy_attachment.a", json!({"user_name": ME, "policy_name": policy})),
        ];
        stands(&[all], expected);
    }
}
