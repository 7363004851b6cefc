//! steadyiam works for a deployer who may make only stock's calls, and for one with the first release's documented
//! policy.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};
use steadyiam_plugin::proto;
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack};

use crate::support::{allow, and, provider, put_inline, standing_in, trust_ec2, trusting};

/// Each type with its arguments, another value for each argument, and its import id.
///
/// `@` stands for the name of one case, which has one update. `@user1` and the like are made by hand.
fn types() -> Vec<(String, Value, Value, String)> {
    let (policy, other) = (allow("s3:GetObject"), allow("s3:PutObject"));
    let [arn, other_arn] = ["arn:aws:iam::ACCOUNT:policy/@policy1", "arn:aws:iam::ACCOUNT:policy/@policy2"];
    let tags = json!({"kept": "1", "dropped": "1"});
    let common = json!({"name": "@renamed", "path": "/moved/", "tags": {"kept": "2"}});
    let prefixed = json!({"name_prefix": "@prefix"});
    let role = json!({
        "name": "@", "assume_role_policy": trust_ec2(), "tags": tags, "managed_policy_arns": [arn], "permissions_boundary": arn,
        "inline_policy": [{"name": "first", "policy": policy}],
    });
    let role_updates = json!({
        "assume_role_policy": trusting(json!({"Service": "lambda.amazonaws.com"})), "description": "new", "max_session_duration": 7200,
        "managed_policy_arns": [other_arn], "inline_policy": [{"name": "second", "policy": other}], "permissions_boundary": other_arn,
        "force_detach_policies": true,
    });
    let policy_updates = json!({"policy": other, "description": "new", "delay_after_policy_creation_in_ms": 1});
    let generatable = |updates: Value| and(&and(&common, prefixed.clone()), updates);
    let mut all = Vec::from_iter(
        [
            ("role", role, generatable(role_updates), "@"),
            (
                "user",
                json!({"name": "@", "tags": tags, "permissions_boundary": arn}),
                and(&common, json!({"permissions_boundary": null, "force_destroy": true})),
                "@",
            ),
            ("group", json!({"name": "@"}), json!({"name": "@renamed", "path": "/moved/"}), "@"),
            ("policy", json!({"name": "@", "policy": policy, "tags": tags}), generatable(policy_updates), "arn:aws:iam::ACCOUNT:policy/@"),
            ("instance_profile", json!({"name": "@", "role": "@role1", "tags": tags}), generatable(json!({"role": "@role2"})), "@"),
            (
                "group_membership",
                json!({"name": "@", "group": "@group1", "users": ["@user1"]}),
                json!({"name": "@renamed", "group": "@group2", "users": ["@user2"]}),
                "",
            ),
            (
                "user_group_membership",
                json!({"user": "@user1", "groups": ["@group1"]}),
                json!({"user": "@user2", "groups": ["@group2"]}),
                "@user1/@group1",
            ),
            (
                "policy_attachment",
                json!({"name": "@", "policy_arn": arn, "users": ["@user1"], "groups": ["@group1"], "roles": ["@role1"]}),
                json!({"name": "@renamed", "policy_arn": other_arn, "users": ["@user2"], "groups": ["@group2"], "roles": ["@role2"]}),
                "",
            ),
        ]
        .map(|(name, base, updates, id)| (name.to_owned(), base, updates, id.to_owned())),
    );
    for kind in ["user", "group", "role"] {
        let [one, two, named] = [format!("@{kind}1"), format!("@{kind}2"), format!("{kind}_name")];
        all.extend([
            (
                format!("{kind}_policy"),
                json!({kind: one, "name": "own", "policy": policy}),
                json!({kind: two, "name": "renamed", "name_prefix": "prefix", "policy": other}),
                format!("{one}:own"),
            ),
            (
                format!("{kind}_policy_attachment"),
                json!({kind: one, "policy_arn": arn}),
                json!({kind: two, "policy_arn": other_arn}),
                format!("{one}/{arn}"),
            ),
            (
                format!("{kind}_policies_exclusive"),
                json!({&named: one, "policy_names": ["first", "second"]}),
                json!({&named: two, "policy_names": ["first"]}),
                one.clone(),
            ),
            (
                format!("{kind}_policy_attachments_exclusive"),
                json!({&named: one, "policy_arns": [arn]}),
                json!({&named: two, "policy_arns": [other_arn]}),
                one,
            ),
        ]);
    }
    all.into_iter().map(|(name, base, updates, id)| (format!("aws_iam_{name}"), base, updates, id)).collect()
}

#[test]
fn every_argument_of_every_iam_type_that_stock_has_is_updated() {
    let schema: proto::SchemaResponse =
        provider(&Cloud::start(Faults::default()), &[]).call("GetSchema", proto::Empty {});
    let types = types();
    for (name, schema) in schema
        .resources
        .iter()
        .filter(|(name, _)| name.starts_with("aws_iam_") && !name.ends_with("memberships_exclusive"))
    {
        let (.., updates, _) = types.iter().find(|(other, ..)| other == name).unwrap_or_else(|| panic!("no {name}"));
        let is_ours_alone =
            |argument: &str| name != "aws_iam_role" && ["inline_policy", "managed_policy_arns"].contains(&argument);
        for argument in
            schema.block.iter().flat_map(|block| &block.attributes).filter(|one| one.optional || one.required)
        {
            let argument = argument.name.as_str();
            let is_covered =
                updates.get(argument).is_some() || ["id", "tags_all"].contains(&argument) || is_ours_alone(argument);
            assert!(is_covered, "{name}.{argument}");
        }
    }
}

/// The configuration before and after the updates, and the import blocks.
fn configurations(account: &str) -> [String; 3] {
    let (mut before, mut after, mut imports) = (Map::new(), Map::new(), Vec::new());
    for (index, (type_name, base, updates, id)) in types().into_iter().enumerate() {
        for (position, (argument, value)) in updates.as_object().unwrap().iter().enumerate() {
            let name = format!("case{index:02}{position:02}");
            let named = |value: &Value| -> Value {
                serde_json::from_str(&value.to_string().replace('@', &name).replace("ACCOUNT", account)).unwrap()
            };
            let unnamed = if argument == "name_prefix" { json!({"name": null}) } else { json!({}) };
            before.entry(&type_name).or_insert(json!({}))[&name] = named(&base);
            after.entry(&type_name).or_insert(json!({}))[&name] =
                named(&and(&and(&base, unnamed), json!({argument: value})));
            imports.extend(
                (position == 0 && !id.is_empty()).then(|| named(&json!({"to": format!("{type_name}.@"), "id": id}))),
            );
        }
    }
    [json!({"resource": before}), json!({"resource": after}), json!({"import": imports})]
        .map(|json| format!("{json:#}"))
}

fn make_by_hand(cloud: &Cloud, config: &str) {
    let names = Regex::new(r"case(\d\d)\d\d(user|group|role|policy)\d").unwrap();
    let types = types();
    for (name, [index, kind]) in BTreeSet::from_iter(names.captures_iter(config).map(|found| found.extract())) {
        let kind = kind[..1].to_uppercase() + &kind[1..];
        let documents = [("AssumeRolePolicyDocument", &*trust_ec2()), ("PolicyDocument", &allow("s3:GetObject"))];
        cloud.iam(&format!("Create{kind}"), &[&[(&*format!("{kind}Name"), name)], &documents[..]].concat());
        if types[index.parse::<usize>().unwrap()].0.ends_with("policies_exclusive") {
            ["first", "second"].iter().for_each(|policy| put_inline(cloud, &kind, name, policy));
        }
    }
}

/// Creates, imports, updates, refreshes and deletes every case. `run` gets the number of the step, and its arguments.
fn run_lifecycle(cloud: &Cloud, mut run: impl FnMut(&Stack, usize, &[&str]) -> Output) {
    let [before, after, imports] = configurations(&cloud.account);
    make_by_hand(cloud, &[&*before, &after].concat());
    let stack = standing_in(Cli::Tofu, cloud, "");
    let apply = ["apply", "-no-color", "-auto-approve", "-refresh=false", "-parallelism=30"];
    stack.write("main.tf.json", &before);
    run(&stack, 0, &apply).success();
    stack.write("imports.tf.json", &imports);
    run(&stack, 1, &["plan", "-no-color", "-state=none.tfstate"]).success().says("18 to import");
    stack.write("imports.tf.json", "{}");
    stack.write("main.tf.json", &after);
    run(&stack, 2, &apply).success();
    run(&stack, 3, &["plan", "-no-color", "-detailed-exitcode"]).success();
    run(&stack, 4, &[&apply[..], &["-destroy"]].concat()).success();
}

/// Each action, with the case that it was called for.
fn calls(cloud: &Cloud) -> Vec<(String, String)> {
    static CASE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"case\d{4}").unwrap());
    let case = |call: &steadyiam_testkit::proxy::Call| {
        Some(call.params.values().find_map(|value| CASE.find(value))?.as_str().to_owned())
    };
    BTreeSet::from_iter(cloud.take_calls().iter().filter_map(|call| Some((call.action.clone(), case(call)?))))
        .into_iter()
        .collect()
}

#[test]
fn each_operation_needs_only_the_actions_that_stock_calls_for_it() {
    let theirs = Cloud::start(Faults::default());
    let mut stocks = Vec::new();
    run_lifecycle(&theirs, |stack, _, arguments| {
        let output = stack.plain(arguments);
        stocks.push(calls(&theirs));
        output
    });
    let ours = Cloud::start(Faults::default());
    run_lifecycle(&ours, |stack, step, arguments| {
        ours.set_faults(Faults { allowed: Some(stocks[step].clone()), ..Faults::default() });
        stack.run(arguments)
    });
    assert!(ours.inventory().iter().all(|left| left.ends_with(['1', '2'])) && ours.inventory() == theirs.inventory());
}

#[test]
fn the_first_releases_policy_is_enough_without_a_warning() {
    let actions = include_str!("../released/permissions.txt").split_whitespace();
    let allowed = Some(actions.map(|action| (action.to_owned(), String::new())).collect());
    let cloud = Cloud::start(Faults { allowed, ..Faults::default() });
    run_lifecycle(&cloud, |stack, _, arguments| stack.run(arguments).never_says("AccessDenied"));
}
