//! The plan reports what a service would refuse only in the apply. moto enforces few of IAM's limits, so the figures
//! come from the IAM guide.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Driver, Minio, Outcome, State};

use crate::minio;
use crate::steps::{declare, declared, faultless};
use crate::support::{and, attach, configured, inline, provider, trust_ec2, trusting};

/// A policy of exactly `size` characters.
fn sized(size: usize) -> String {
    let with = |name: &str| {
        steadyiam_testkit::document(
            json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": format!("arn:aws:s3:::b/{name}")}),
        )
    };
    with(&"a".repeat(size - with("").len()))
}

/// A provider that has planned nothing yet.
fn fresh(cloud: &Cloud) -> Driver {
    configured(cloud, json!({}))
}

fn plan_new(driver: &Driver, type_name: &str, config: &Value) -> Outcome {
    driver.plan(&State::none(type_name), config)
}

#[track_caller]
fn assert_quiet(outcome: Outcome) {
    assert_eq!([outcome.errors, outcome.warnings].concat(), [""; 0]);
}

#[track_caller]
fn assert_warns(outcome: Outcome, words: &[&str]) {
    assert!(outcome.warnings.iter().any(|one| words.iter().all(|word| one.contains(word))), "{outcome:#?}");
    outcome.ok();
}

fn on_user(name: Option<&str>, size: usize) -> Value {
    json!({"user": "u", "name": name, "policy": sized(size)})
}

const USER_POLICY: &str = "aws_iam_user_policy";

#[test]
fn inline_policies_are_added_up_across_blocks_and_resources() {
    let cloud = faultless();
    for (kind, limit) in [("user", 2048), ("group", 5120), ("role", 10_240)] {
        let [owner, separate] = [format!("aws_iam_{kind}"), format!("aws_iam_{kind}_policy")];
        let with_blocks = |second: usize| {
            let blocks = json!([{"name": "a", "policy": sized(1000)}, {"name": "b", "policy": sized(second)}]);
            json!({"name": "it", "assume_role_policy": trust_ec2(), "inline_policy": blocks})
        };
        let figures = format!("{} characters, and IAM allows {limit}", limit + 1);
        assert_quiet(plan_new(&fresh(&cloud), &owner, &with_blocks(limit - 1000)));
        plan_new(&fresh(&cloud), &owner, &with_blocks(limit - 999)).fails(&["too large", &figures, r#""a": 1000"#]);
        let unnamed = and(&with_blocks(limit - 999), json!({"name": Driver::UNKNOWN}));
        plan_new(&fresh(&cloud), &owner, &unnamed).fails(&[&figures]);

        let driver = fresh(&cloud);
        let policy = |name: Option<&str>, size| json!({kind: "IT", "name": name, "policy": sized(size)});
        cloud.take_calls();
        assert_quiet(plan_new(&driver, &owner, &json!({"name": "it", "assume_role_policy": trust_ec2()})));
        // However often a resource is planned, it counts once.
        for _ in 0..3 {
            assert_quiet(plan_new(&driver, &separate, &policy(None, limit - 1000)));
        }
        assert_eq!(cloud.take_calls().len(), 0, "a new {kind} has nothing to read");
        plan_new(&driver, &separate, &policy(Some("a"), 1001)).fails(&[&figures, "STEADYIAM_CHECKS=warn"]);
    }
    let lenient = provider(&cloud, &[("STEADYIAM_CHECKS", "warn")]);
    lenient.configure(json!({})).ok();
    assert_quiet(plan_new(&lenient, USER_POLICY, &on_user(Some("a"), 1500)));
    assert_warns(plan_new(&lenient, USER_POLICY, &on_user(Some("b"), 1500)), &["are too large"]);
}

#[test]
fn inline_policies_that_name_a_new_owner_by_its_id_are_warned_of_once_they_cannot_fit() {
    let cloud = faultless();
    for (owners, fit) in [(["u"].as_slice(), false), (&["u", "v"], true)] {
        let driver = fresh(&cloud);
        owners.iter().for_each(|name| assert_quiet(plan_new(&driver, "aws_iam_user", &json!({"name": name}))));
        let plan =
            |name| plan_new(&driver, USER_POLICY, &and(&on_user(Some(name), 1500), json!({"user": Driver::UNKNOWN})));
        assert_quiet(plan("a"));
        if fit {
            assert_quiet(plan("b"))
        } else {
            assert_warns(plan("b"), &["of a new user may be too large", "3000 characters"])
        }
    }
}

#[test]
fn a_sum_is_an_error_only_if_no_later_plan_can_make_room() {
    let cloud = faultless();
    cloud.iam("CreateUser", &[("UserName", "u")]);
    let (old, new) = (on_user(Some("old"), 1500), on_user(Some("new"), 1000));
    let state = fresh(&cloud).create(USER_POLICY, &old).ok();

    // The old policy has not been planned yet, so the sum only warns. Once its plan shows that it stays, the sum is an
    // error.
    let driver = fresh(&cloud);
    assert_warns(plan_new(&driver, USER_POLICY, &new), &["may be too large", r#""old": 1500, in IAM now"#]);
    driver.plan(&state, &old).fails(&["are too large"]);

    let exclusive = json!({"user_name": "u", "policy_names": ["new"]});
    let making_room = [
        (state.clone(), Value::Null),
        (state.clone(), on_user(Some("old"), 1048)),
        (State::none("aws_iam_user_policies_exclusive"), exclusive),
    ];
    for (prior, config) in making_room {
        let driver = fresh(&cloud);
        driver.plan(&prior, &config).ok();
        assert_quiet(plan_new(&driver, USER_POLICY, &new));
        let driver = fresh(&cloud);
        plan_new(&driver, USER_POLICY, &new).ok();
        driver.plan(&prior, &config).ok();
    }

    // Spaces inside strings may not count.
    let spaced = json!({"user": "other", "name": "b", "policy": sized(600).replace("aa", "a ")});
    let driver = fresh(&cloud);
    assert_quiet(plan_new(&driver, USER_POLICY, &and(&old, json!({"user": "other"}))));
    assert_warns(plan_new(&driver, USER_POLICY, &spaced), &["spaces inside"]);
}

#[test]
fn what_is_in_place_blocks_nothing_and_costs_no_call() {
    let cloud = faultless();
    cloud.iam("CreateUser", &[("UserName", "u")]);
    let configs = [on_user(Some("a"), 1500), on_user(Some("b"), 1500)];
    let states = configs.clone().map(|config| fresh(&cloud).create(USER_POLICY, &config).ok());
    let (driver, shrinking) = (fresh(&cloud), fresh(&cloud));
    cloud.take_calls();
    states.iter().zip(&configs).for_each(|(state, config)| assert_quiet(driver.plan(state, config)));
    assert_quiet(shrinking.plan(&states[1], &configs[1]));
    assert_quiet(shrinking.plan(&states[0], &on_user(Some("a"), 1400)));
    assert_eq!(cloud.take_calls().len(), 0);

    // A deployer who may not list inline policies can still plan, and makes only one denied call.
    cloud.set_faults(steadyiam_testkit::Faults { denied: vec!["ListUserPolicies"], ..Default::default() });
    let driver = fresh(&cloud);
    cloud.take_calls();
    assert_quiet(driver.plan(&states[0], &on_user(Some("a"), 1600)));
    let attachment = json!({"user": "u", "policy_arn": crate::support::S3_READ});
    assert_quiet(plan_new(&driver, "aws_iam_user_policy_attachment", &attachment));
    assert_eq!(cloud.take_calls().len(), 1);
}

#[test]
fn too_many_attachments_or_groups_are_warned_of() {
    let cloud = faultless();
    let arns = |count: usize| Vec::from_iter((0..count).map(|n| format!("arn:aws:iam::{}:policy/p{n}", cloud.account)));
    for kind in ["user", "group", "role"] {
        let owner =
            |count| json!({"name": "it", "assume_role_policy": trust_ec2(), "managed_policy_arns": arns(count)});
        assert_quiet(plan_new(&fresh(&cloud), &format!("aws_iam_{kind}"), &owner(10)));
        assert_warns(plan_new(&fresh(&cloud), &format!("aws_iam_{kind}"), &owner(11)), &["at least 11", "quota is 10"]);

        // Policies that the same apply creates have no ARN yet.
        let (driver, type_name) = (fresh(&cloud), format!("aws_iam_{kind}_policy_attachment"));
        let attachment = json!({kind: "it", "policy_arn": Driver::UNKNOWN});
        (0..10).for_each(|_| assert_quiet(plan_new(&driver, &type_name, &attachment)));
        assert_warns(
            plan_new(&driver, &type_name, &attachment),
            &[&format!(r#"Too many attached policies for {kind} "it""#)],
        );
    }

    cloud.iam("CreateUser", &[("UserName", "u")]);
    let give = |n: usize| {
        cloud.iam("CreatePolicy", &[("PolicyName", &format!("p{n}")), ("PolicyDocument", &sized(200))]);
        attach(&cloud, "User", "u", &arns(n + 1)[n]);
    };
    let one_more = json!({"name": "label", "policy_arn": arns(30)[29], "users": ["u"]});
    (0..10).for_each(give);
    assert_warns(
        plan_new(&fresh(&cloud), "aws_iam_policy_attachment", &one_more),
        &["in IAM now, or this account's quota"],
    );
    // With 11 in place, the quota has been raised.
    give(10);
    assert_quiet(plan_new(&fresh(&cloud), "aws_iam_policy_attachment", &one_more));

    let (driver, groups) = (fresh(&cloud), Vec::from_iter((0..10).map(|n| format!("g{n}"))));
    assert_quiet(plan_new(&driver, "aws_iam_user_group_membership", &json!({"user": "u", "groups": groups})));
    let membership = json!({"name": "label", "group": "another", "users": ["u"]});
    assert_warns(plan_new(&driver, "aws_iam_group_membership", &membership), &[r#"Too many groups for user "u""#]);
}

#[test]
fn tags_are_checked_together_with_the_default_tags() {
    let cloud = faultless();
    let driver = configured(&cloud, json!({"default_tags": [{"tags": {"Team": "all"}}]}));
    let base = json!({"name": "it", "assume_role_policy": trust_ec2(), "policy": sized(200)});
    let with = |tags: Value| and(&base, json!({"tags": tags}));
    let many = |count: usize| with(Value::from_iter((0..count).map(|n| (format!("k{n}"), "v"))));
    for (kind, ignores_case) in [("user", true), ("role", true), ("policy", false), ("instance_profile", false)] {
        let plan = |config: Value| plan_new(&driver, &format!("aws_iam_{kind}"), &config);
        assert_quiet(plan(many(49)));
        assert_quiet(plan(with(json!({"Team": "own"}))));
        plan(many(50)).fails(&["it has 51, and IAM allows 50"]);
        plan(with(json!({"k": "v".repeat(257)}))).fails(&["too long"]);
        if ignores_case {
            plan(with(json!({"team": "own"}))).fails(&[r#""Team" and "team""#]);
        } else {
            assert_quiet(plan(with(json!({"team": "own"}))));
        }
    }
    // An update sends only the new key, which IAM takes.
    let state = driver.create("aws_iam_user", &base).ok();
    assert_warns(driver.plan(&state, &with(json!({"team": "own"}))), &["overwrites one with the other"]);
}

#[test]
fn a_minio_bucket_gets_no_more_tags_than_the_server_takes() {
    let server = Minio::start();
    let bucket = |count: usize| json!({"bucket": format!("tags{count}"), "tags": Value::from_iter((0..count).map(|n| (format!("k{n}"), "v")))});
    minio::provider(&server).create("minio_s3_bucket", &bucket(50)).ok();
    plan_new(&minio::provider(&server), "minio_s3_bucket", &bucket(51)).fails(&["MinIO allows 50"]);
    let lenient =
        minio::unconfigured([server.environment(), vec![("STEADYIAM_CHECKS".into(), "warn".into())]].concat());
    lenient.configure(json!({})).ok();
    lenient.create("minio_s3_bucket", &bucket(51)).fails(&["Cannot write the tags"]);
}

#[test]
fn a_role_may_trust_itself_only_once_it_exists() {
    let cloud = faultless();
    let role = |account: &str, trusted: &str| {
        let principals = json!({"AWS": [format!("arn:aws:iam::{account}:role/{trusted}")]});
        json!({"name": "app", "assume_role_policy": trusting(principals)})
    };
    let (driver, itself) = (fresh(&cloud), role(&cloud.account, "app"));
    plan_new(&driver, "aws_iam_role", &itself).fails(&["trusts itself", "aws:PrincipalArn"]);
    assert_quiet(plan_new(&driver, "aws_iam_role", &role("111122223333", "app")));
    let unsure = configured(&cloud, json!({"skip_credentials_validation": true, "skip_requesting_account_id": true}));
    assert_warns(plan_new(&unsure, "aws_iam_role", &itself), &["if the ARN is in this account"]);

    let state = driver.create("aws_iam_role", &role(&cloud.account, "app/other")).ok();
    assert_quiet(driver.plan(&state, &itself));
    driver.plan(&state, &and(&itself, json!({"path": "/moved/"}))).fails(&["trusts itself"]);
    assert_warns(driver.plan(&state, &and(&itself, json!({"name": "next"}))), &["the role that it replaces"]);
}

#[test]
fn only_a_managed_policy_needs_the_newer_version() {
    let cloud = faultless();
    let driver = fresh(&cloud);
    for policy in [sized(200).replace("2012", "2008"), sized(200).replace(r#""Version":"2012-10-17","#, "")] {
        plan_new(&driver, "aws_iam_policy", &json!({"policy": policy})).fails(&["only with Version 2012-10-17"]);
        assert_quiet(plan_new(&driver, USER_POLICY, &json!({"user": "u", "policy": policy})));
    }
}

const DOOMED: &str = r#"
    aws_organizations_policy.large: name = "large"; content = file("scp.json")
    aws_organizations_policy.spaced: name = "spaced"; content = file("spaced.json")
    aws_organizations_policy.rcp: name = "rcp"; type = "RESOURCE_CONTROL_POLICY"; content = file("half.json")
    aws_iam_role.full: name = "full"; assume_role_policy = local.trust
    aws_iam_role_policy.half: count = 2; name = "p${count.index}"; role = aws_iam_role.full.name; policy = file("half.json")
    aws_iam_user.tagged: name = "tagged"; tags = { team = "a", Team = "b" }
    aws_iam_role.itself: name = "itself"; assume_role_policy = file("itself.json")
    aws_iam_policy.old: name = "old"; policy = replace(local.allow, "2012", "2008")
"#;

#[test]
fn stock_plans_all_of_these_without_a_word() {
    let cloud = faultless();
    let stack = declared(Cli::Tofu, &cloud, DOOMED);
    stack.write("scp.json", &sized(10_241));
    stack.write("spaced.json", &sized(10_240).replace(',', ", "));
    stack.write("half.json", &sized(6000));
    stack.write("itself.json", &trusting(json!({"AWS": format!("arn:aws:iam::{}:role/itself", cloud.account)})));
    stack.plain(&["plan", "-no-color"]).success().says("9 to add").never_says("Warning");
    stack
        .plan()
        .exits(1)
        .says(r#"Error: Invalid content of aws_organizations_policy "large""#)
        .says("over the quota of 10240 for a service control policy")
        .says(r#"Warning: Check content of aws_organizations_policy "spaced""#)
        .says(r#"Warning: Check content of aws_organizations_policy "rcp""#)
        .says(r#"Error: The inline policies of role "full" are too large"#)
        .says(r#"Error: Tag keys of aws_iam_user "tagged" differ only in case"#)
        .says(r#"Error: aws_iam_role "itself" trusts itself"#)
        .says(r#"Error: Invalid policy of aws_iam_policy "old""#);
}

#[test]
fn a_replacement_counts_once_and_is_stopped_before_it_deletes_a_role_that_trusts_itself() {
    let cloud = faultless();
    let lines = r#"
        aws_iam_role.app: name = "app"; assume_role_policy = file("trust.json")
        aws_iam_role_policy.generated: role = aws_iam_role.app.name; policy = file("large.json")
    "#;
    let stack = declared(Cli::Terraform, &cloud, lines);
    stack.write("trust.json", &trust_ec2());
    stack.write("large.json", &sized(6000));
    stack.apply().success().never_says("Warning");
    stack.write("trust.json", &trusting(json!({"AWS": format!("arn:aws:iam::{}:role/app", cloud.account)})));
    stack.write("large.json", &sized(7000));
    let replace = |address: &str| stack.run(&["apply", "-no-color", "-auto-approve", "-replace", address]);
    replace("aws_iam_role_policy.generated").success().never_says("too large");
    replace("aws_iam_role.app").exits(1).says("trusts itself");
    assert_eq!(inline(&cloud, "Role", "app").len(), 1);

    declare(&stack, "more.tf", r#"aws_iam_role_policy.more: role = "app"; name = "more"; policy = file("large.json")"#);
    stack.plan().exits(1).says("Together they have 14000 characters");
}
