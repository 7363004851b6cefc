//! The rules file: rules, trusted accounts and waivers.

use super::steps::{all_of, boss, bounded, me};
use super::*;

const VAULT: &str = "arn:aws:s3:::vault/*";

fn rules() -> String {
    include_str!("../../../../../examples/steadyiam.toml").to_owned()
}

fn with_rules(command: &str, changes: &[Value], rules: &[u8], options: &[&str]) -> Output {
    let plan = plan(changes).to_string();
    steadyiam(
        &[("plan", plan.as_bytes()), ("rules", rules)],
        &[&[command, "plan", "--rules", "rules"], options].concat(),
    )
}

fn findings(changes: &[Value], rules: &str) -> Value {
    parsed(with_rules("review", changes, rules.as_bytes(), &["--format", "json"]))["findings"].take()
}

#[track_caller]
fn breaches(changes: &[Value]) -> usize {
    findings(changes, &rules()).as_array().unwrap().iter().filter(|one| one["kind"] == "rule").count()
}

fn granted(role: &str, statement: Value) -> Value {
    created("aws_iam_role_policy.new", and(&inline(role, statement), json!({"name": "new"})))
}

fn vault(statements: Value) -> Value {
    json!({"bucket": "vault", "policy": document(statements)})
}

#[test]
fn no_pattern_slips_past_a_rule() {
    let not = |key: &str, value: &str, rest: Value| and(&rest, json!({"Effect": "Allow", key: value}));
    for (statement, expected) in [
        (may("s3:GetObject", "arn:aws:s3:::vault/keys"), 1),
        (may("S3:g?t*", "arn:aws:s3:::v*"), 1),
        (may("s3:*Object", "arn:aws:*:vault/*"), 1),
        (not("NotAction", "iam:*", json!({"Resource": "*"})), 1),
        (not("NotResource", "arn:aws:s3:::vault/public/*", json!({"Action": "s3:GetObject"})), 1),
        (when(may("s3:GetObject", VAULT), "Bool", "aws:SecureTransport", "true"), 1),
        (not("NotResource", VAULT, json!({"Action": "s3:GetObject"})), 0),
        (may("s3:GetObject", "arn:aws:s3:::vault-logs/*"), 0),
        (may("s3:PutObject", VAULT), 0),
    ] {
        assert_eq!(breaches(&[granted("app", statement.clone())]), expected, "{statement}");
    }
    let by_variable = [granted("app", may("s3:GetObject", "arn:aws:s3:::${aws:PrincipalTag/bucket}/*"))];
    with_rules("review", &by_variable, rules().as_bytes(), &[]).says("the rule \"only backup");
    let reading = [granted("app", may("s3:GetObject", VAULT))];
    let found = &findings(&reading, &rules())[0];
    assert_eq!(found["summary"], "Role \"app\" will have access, against the rule \"only backup reads the vault\".");
    assert_eq!(with_rules("review", &reading, rules().as_bytes(), &["--fail-on", "critical"]).code, 1);
    assert_eq!(breaches(&[granted("backup", may("s3:GetObject", VAULT))]), 0);
}

#[test]
fn a_rule_is_proved_against_all_layers_together() {
    let reading = || granted("me", may("s3:GetObject", "*"));
    assert_eq!(breaches(&[me("role", json!([may_not("s3:*", VAULT)])), vec![reading()]].concat()), 0);
    assert_eq!(breaches(&[bounded("role", json!([]), json!([all_of("ec2:*")])), vec![reading()]].concat()), 0);
    let ban =
        when(to(json!("*"), may_not("s3:GetObject", VAULT)), "ArnNotLike", "aws:PrincipalArn", &iam("role/backup"));
    assert_eq!(breaches(&[kept("aws_s3_bucket_policy.v", vault(json!([ban]))), reading()]), 0);

    let holding = me("role", json!([may("s3:GetObject", "*")]));
    assert_eq!(breaches(&[&holding[..], &[deleted("aws_s3_bucket_policy.v", vault(json!([ban])))]].concat()), 1);
    assert_eq!(breaches(&[&holding[..], &[granted("me", all_of("ec2:RunInstances"))]].concat()), 0);
    let standing = parsed(with_rules("access", &holding, rules().as_bytes(), &["--format", "json"]));
    assert_eq!(ratings(&standing["rules"]), "critical rule");

    let unread = created(
        "aws_iam_role_policy_attachment.a",
        attachment("role", "app", "arn:aws:iam::aws:policy/ReadOnlyAccess"),
    );
    with_rules("review", &[unread], rules().as_bytes(), &[]).says("may break the rule");
}

#[test]
fn a_resources_own_policy_can_break_a_rule() {
    let reading = |principal: Value| to(principal, may("s3:GetObject", VAULT));
    let foreign = |name: &str| json!({"AWS": format!("arn:aws:iam::{OTHER}:{name}")});
    for (statement, expected) in [
        (reading(json!("*")), 1),
        (reading(json!({"AWS": iam("role/app")})), 1),
        (reading(json!({"AWS": iam("role/unseen")})), 1),
        (reading(json!({"Service": "cloudfront.amazonaws.com"})), 1),
        (reading(foreign("root")), 1),
        (reading(foreign("role/backup")), 0),
        (reading(json!({"AWS": iam("root")})), 0),
        (when(reading(json!("*")), "ArnLike", "aws:PrincipalArn", "arn:aws:iam::*:role/backup"), 0),
        (when(reading(json!("*")), "ArnLike", "aws:PrincipalArn", "arn:aws:iam::*:role/backup*"), 1),
    ] {
        assert_eq!(
            breaches(&[created("aws_s3_bucket_policy.v", vault(json!([statement])))]).min(1),
            expected,
            "{statement}"
        );
    }
}

#[test]
fn a_trusted_account_is_an_ordinary_gain_but_for_an_administrators_role() {
    let sharing = |accounts: Value| {
        let statement = to(json!({"AWS": accounts}), may("s3:ListBucket", "arn:aws:s3:::vault"));
        [created("aws_s3_bucket_policy.v", vault(statement))]
    };
    assert_eq!(ratings(&findings(&sharing(json!(OTHER)), &rules())), "medium gain");
    assert_eq!(
        ratings(&findings(&sharing(json!([OTHER, "777788889999"])), &rules())),
        "high cross-account, medium gain"
    );
    with_rules("access", &sharing(json!(OTHER)), rules().as_bytes(), &[]).says("Findings on exposure: 0.");
    let mut opened = boss(json!({"AWS": OTHER}));
    opened[0] = change("aws_iam_role.boss", role("boss"), opened[0]["change"]["after"].clone());
    assert_eq!(ratings(&findings(&opened, &rules())), "critical path, low loss");
}

#[test]
fn a_waiver_covers_one_finding_until_its_last_day() {
    let admin = |role: &str| [created("aws_iam_role_policy_attachment.a", attachment("role", role, ADMIN))];
    let id = findings(&admin("app"), "")[0]["id"].take();
    review(&plan(&admin("app")), &[]).says(&format!("Id: {}", id.as_str().unwrap()));
    let waiver = |until: &str| format!("[[waive]]\nid = {id}\nreason = \"the move\"\nuntil = {until}\n");
    let gated = |role, until, format| {
        with_rules("review", &admin(role), waiver(until).as_bytes(), &["--fail-on", "medium", "--format", format])
    };
    gated("app", "2999-01-01", "text").success().says("CRITICAL, WAIVED").says("Waived until 2999-01-01: the move");
    assert_eq!(findings(&admin("app"), &waiver("2999-01-01"))[0]["waived"], true);
    let log = gated("app", "2999-01-01", "sarif").success().says("\"justification\":\"the move\"").stdout;
    super::output::validate(&log);
    assert_eq!(gated("app", "2020-01-01", "text").says("Its waiver ended on 2020-01-01").code, 1);
    assert_eq!(gated("other", "2999-01-01", "text").code, 1);
}

#[test]
fn a_mistake_in_the_file_is_an_error_with_its_line() {
    let rule = |rest: &str| format!("[[rule]]\nname = \"r\"\nresources = [\"*\"]\n{rest}\n");
    let waiver = |rest: &str| format!("\n[[waive]]\nid = \"x\"\n{rest}\n");
    for (text, line, cause) in [
        ("\ntrusted_acounts = []".to_owned(), 2, "unknown field `trusted_acounts`"),
        ("trusted_accounts = [\n\"4444\"]".to_owned(), 2, "twelve digits"),
        (rule("actions = [\"*\"]\nexcpet = []"), 5, "unknown field `excpet`"),
        (rule("actions = []"), 4, "matches nothing"),
        (rule("actions = [\"GetObject\"]"), 4, "give an action"),
        (rule(""), 1, "missing field `actions`"),
        (waiver("reason = \"r\""), 2, "missing field `until`"),
        (waiver("reason = \" \"\nuntil = 2027-03-01"), 4, "give the reason"),
        (waiver("reason = \"r\"\nuntil = 2027-02-30"), 5, "date"),
        (waiver("reason = \"r\"\nuntil = \"2027-03-01\""), 5, "without quotes"),
        ("[[rule]\n".to_owned(), 1, "]"),
    ] {
        assert_eq!(with_rules("review", &[], text.as_bytes(), &[]).says(&format!("line {line}:")).says(cause).code, 2);
    }
    let reading = [granted("app", may("s3:GetObject", VAULT))];
    let saved = format!("\u{feff}{}", rules().replace('\n', "\r\n"));
    for bytes in [saved.as_bytes().to_vec(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        with_rules("review", &reading, &bytes, &[]).says("against the rule");
    }
    with_rules("access", &[], &vec![b' '; (1 << 20) + 1], &[]).says("larger than 1 MiB");
}

#[test]
fn a_new_tag_or_path_can_break_a_rule() {
    let user = |more: Value| and(&named("user", "me"), more);
    let own = |statement: Value| {
        kept("aws_iam_user_policy.p", json!({"user": "me", "name": "p", "policy": document(statement)}))
    };
    let by_tag = own(when(may("s3:GetObject", VAULT), "StringEquals", "aws:PrincipalTag/team", "backup"));
    for (team, expected) in [("backup", 1), ("web", 0)] {
        let [old, new] = ["data", team].map(|team| user(json!({"tags": {"team": team}})));
        assert_eq!(breaches(&[change("aws_iam_user.me", old, new), by_tag.clone()]), expected);
    }
    let moved = change("aws_iam_user.me", user(json!({"path": "/backup/"})), user(json!({"path": "/"})));
    let found = findings(&[moved, own(may("s3:GetObject", VAULT))], &rules().replace("role/backup", "user/backup/*"));
    assert_eq!(ratings(&found), "critical rule");
}

#[test]
fn each_account_breaks_a_rule_by_itself_and_can_be_excepted() {
    let statement = to(json!({"AWS": [OTHER, "777788889999"]}), may("s3:GetObject", VAULT));
    let shared =
        [me("role", json!([may("s3:GetObject", VAULT)])), vec![kept("aws_s3_bucket_policy.v", vault(statement))]]
            .concat();
    for (exception, expected) in
        [("nobody", 3), (OTHER, 2), (&format!("arn:aws:iam::{OTHER}:root"), 2), (&iam("root"), 3)]
    {
        let rules = rules().replace("arn:aws:iam::*:role/backup", exception);
        let found = parsed(with_rules("access", &shared, rules.as_bytes(), &["--format", "json"]))["rules"].take();
        assert_eq!(found.as_array().unwrap().len(), expected, "{exception}: {found:#}");
    }
}

#[test]
fn a_rule_that_cannot_match_gets_a_warning() {
    for (old, new, warning) in [("GetObject", "GetObjects", "s3:GetObjects"), ("vault/*", "vault", "can never match")] {
        with_rules("review", &[], rules().replace(old, new).as_bytes(), &[])
            .success()
            .says("may match less")
            .says(warning);
    }
    with_rules("review", &[], rules().as_bytes(), &[]).never_says("may match less");
}

#[test]
fn a_waiver_for_one_weakening_of_a_deny_covers_no_other() {
    let denying = |resources: Value| json!({"Effect": "Deny", "Action": "s3:*", "Resource": resources});
    let (both, objects) = (json!(["arn:aws:s3:::vault", VAULT]), json!(VAULT));
    let of_bucket =
        |resources: &Value| json!({"bucket": "vault", "policy": document(to(json!("*"), denying(resources.clone())))});
    let of_role = |resources: &Value| inline("app", denying(resources.clone()));
    for (address, values) in
        [("aws_s3_bucket_policy.it", &of_bucket as &dyn Fn(&Value) -> Value), ("aws_iam_role_policy.it", &of_role)]
    {
        let id = |after: Value| {
            let found = findings(&[change(address, values(&both), after)], "");
            assert_eq!(found[0]["kind"], "guardrail");
            found[0]["id"].to_string()
        };
        let narrowed = id(values(&objects));
        assert_eq!(narrowed, id(values(&json!([VAULT]))));
        assert_ne!(narrowed, id(values(&json!("arn:aws:s3:::vault/old/*"))));
        assert_ne!(narrowed, id(NONE));
    }
}

#[test]
fn a_gain_by_a_role_that_another_account_can_assume_names_that_account() {
    let trust = crate::support::trusting(json!({"AWS": [format!("arn:aws:iam::{OTHER}:root"), iam("root")]}));
    let changes = [
        kept("aws_iam_role.app", and(&role("app"), json!({"assume_role_policy": trust}))),
        granted("app", may("sqs:SendMessage", "*")),
    ];
    assert_eq!(findings(&changes, "")[0]["note"], format!("The trust of role \"app\" names another account: {OTHER}."));
    assert_eq!(findings(&changes, &format!("trusted_accounts = [{OTHER:?}]"))[0]["note"], NONE);
}
