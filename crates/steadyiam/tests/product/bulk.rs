//! Shared reads and the snapshot: fewer calls, and the same plans.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use steadyiam_testkit::estate::Estate;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Source, Stack};

use crate::support::{
    ALL_WRITES, LONGEST_WINDOW, S3_READ, SQS_READ, STEADYIAM, allow, attach, configured, provider, respelling, stack,
    stale_until_repeated, standing_in, trusting,
};

const DETAILS: &str = "GetAccountAuthorizationDetails";

fn actions(cloud: &Cloud) -> Vec<String> {
    cloud.take_calls().into_iter().map(|call| call.action).collect()
}

/// Runs a plan that must be empty, and gives the actions of its calls.
fn calls_of_empty_plan(cloud: &Cloud, stack: &Stack, options: &[&str]) -> Vec<String> {
    cloud.take_calls();
    assert_eq!(stack.run(&[&["plan", "-detailed-exitcode"], options].concat()).success().stderr, "");
    actions(cloud)
}

#[test]
fn a_large_refresh_takes_a_tenth_of_stocks_calls() {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    let mut stack = standing_in(Cli::Terraform, &cloud, "");
    Estate::of(25).plant(&cloud, &stack);
    // Stock makes 191 calls. Ours are for the caller, the summary, the details, the roles, and each policy's tags.
    assert_eq!(calls_of_empty_plan(&cloud, &stack, &[]).len(), 4 + 5);
    assert_eq!(calls_of_empty_plan(&cloud, &stack, &["-target=aws_iam_user.u0"]), ["GetCallerIdentity", "GetUser"]);
    assert_eq!(calls_of_empty_plan(&cloud, &stack, &["-refresh=false"]), ["GetCallerIdentity"]);

    // Each role's four reads are shared with its three other resources.
    let singly = 1 + 25 * 4 + 5 * 2 + 5;
    cloud.set_faults(Faults { denied: vec!["GetAccountSummary"], ..Faults::default() });
    assert_eq!(calls_of_empty_plan(&cloud, &stack, &[]).len(), singly + 1);
    cloud.set_faults(Faults { denied: vec![DETAILS], ..Faults::default() });
    assert!((singly + 2..=singly + 3).contains(&calls_of_empty_plan(&cloud, &stack, &[]).len()));
    cloud.set_faults(Faults { fail_once: vec![DETAILS; 9], ..Faults::default() });
    assert_eq!(calls_of_empty_plan(&cloud, &stack, &[]).iter().filter(|action| *action == DETAILS).count(), 3);
    stack.through(STEADYIAM.as_ref(), &["--no-snapshot"]);
    assert_eq!(calls_of_empty_plan(&cloud, &stack, &[]).len(), singly);
}

#[test]
fn a_small_part_of_an_account_is_read_singly() {
    let cloud = Cloud::start(Faults::default());
    let stack = stack(
        Cli::Tofu,
        &cloud,
        Source::Ours,
        "resource \"aws_iam_group\" \"g\" {\n count = 31\n name = \"g${count.index}\"\n}\n",
    );
    stack.apply().success();
    assert!(calls_of_empty_plan(&cloud, &stack, &[]).contains(&DETAILS.to_owned()));
    (0..280).for_each(|n| drop(cloud.iam("CreateGroup", &[("GroupName", &format!("other{n}"))])));
    assert!(!calls_of_empty_plan(&cloud, &stack, &[]).contains(&DETAILS.to_owned()));
}

#[test]
fn identical_reads_are_shared_until_the_first_write() {
    let cloud = Cloud::start(Faults::default());
    let user = configured(&cloud, json!({})).create("aws_iam_user", &json!({"name": "u"})).ok();
    let driver = configured(&cloud, json!({}));
    let reads = || {
        cloud.take_calls();
        driver.refresh(&user).ok();
        driver.read_data("aws_iam_user", &json!({"user_name": "u"})).ok();
        actions(&cloud).len()
    };
    assert_eq!([reads(), reads()], [1, 0]);
    driver.create("aws_iam_group", &json!({"name": "g"})).ok();
    assert_eq!(reads(), 2);
}

#[test]
fn a_reply_that_was_found_stale_is_not_shared() {
    let cloud = Cloud::start(Faults::default());
    let new_provider = || configured(&cloud, json!({}));
    let role = |account: &str| json!({"name": "r", "assume_role_policy": trusting(json!({"AWS": account}))});
    let state = new_provider().create("aws_iam_role", &role("111122223333")).ok();
    cloud.catch_up();
    let state = new_provider().apply(&state, &role("444455556666")).ok();
    cloud.set_faults(stale_until_repeated(ALL_WRITES));
    let driver = provider(&cloud, &[LONGEST_WINDOW]);
    driver.configure(json!({})).ok();
    cloud.take_calls();
    driver.refresh(&state).ok();
    assert!(cloud.calls_so_far("GetRole") > 1);
    assert!(
        driver
            .read_data("aws_iam_role", &json!({"name": "r"}))
            .ok()
            .text("assume_role_policy")
            .contains("444455556666")
    );
}

/// One change by hand, of any kind, to the stack of every type. Many are refused, which does no harm.
fn drift(cloud: &Cloud, random: &mut Rng) {
    let pick = |random: &mut Rng, all: Vec<String>| random.choice(all).unwrap_or_default();
    let of =
        |random: &mut Rng, kind: &str| pick(random, cloud.list(&format!("List{kind}s"), &[], &format!("{kind}Name")));
    let kind = *random.choice(&["User", "Group", "Role"]).unwrap();
    let (key, name, user, group, role) =
        (format!("{kind}Name"), of(random, kind), of(random, "User"), of(random, "Group"), of(random, "Role"));
    let (holder, role) = ((key.as_str(), name.as_str()), ("RoleName", role.as_str()));
    let own = pick(random, cloud.list("ListPolicies", &[("Scope", "Local")], "Arn"));
    let inline = pick(random, cloud.list(&format!("List{kind}Policies"), &[holder], "member"));
    let attached = pick(random, cloud.list(&format!("ListAttached{kind}Policies"), &[holder], "PolicyArn"));
    let (document, trust) = (allow(&format!("s3:A{}%20+é", random.u8(..))), trusting(json!({"AWS": "444455556666"})));
    let (tag, membership) = (
        [("Tags.member.1.Key", "Hand"), ("Tags.member.1.Value", "x")],
        vec![("UserName", user.as_str()), ("GroupName", &group)],
    );
    let calls = [
        ("Put{}Policy", vec![holder, ("PolicyName", "stray"), ("PolicyDocument", &document)]),
        ("Put{}Policy", vec![holder, ("PolicyName", &inline), ("PolicyDocument", &document)]),
        ("Delete{}Policy", vec![holder, ("PolicyName", &inline)]),
        ("Attach{}Policy", vec![holder, ("PolicyArn", &own)]),
        ("Attach{}Policy", vec![holder, ("PolicyArn", SQS_READ)]),
        ("Detach{}Policy", vec![holder, ("PolicyArn", &attached)]),
        ("Tag{}", [&[holder][..], &tag].concat()),
        ("Untag{}", vec![holder, ("TagKeys.member.1", "Stack")]),
        ("Put{}PermissionsBoundary", vec![holder, ("PermissionsBoundary", &own)]),
        ("Delete{}PermissionsBoundary", vec![holder]),
        ("Delete{}", vec![holder]),
        ("AddUserToGroup", membership.clone()),
        ("RemoveUserFromGroup", membership),
        ("UpdateUser", vec![("UserName", &user), ("NewPath", "/moved/")]),
        ("UpdateRole", vec![role, ("Description", "by hand"), ("MaxSessionDuration", "4000")]),
        ("UpdateAssumeRolePolicy", vec![role, ("PolicyDocument", &trust)]),
        ("CreatePolicyVersion", vec![("PolicyArn", &own), ("PolicyDocument", &document), ("SetAsDefault", "true")]),
        ("CreatePolicyVersion", vec![("PolicyArn", &own), ("PolicyDocument", &document)]),
        ("TagPolicy", [&[("PolicyArn", own.as_str())][..], &tag].concat()),
    ];
    let (action, params) = random.choice(calls).unwrap();
    let is_offered = kind != "Group" || !(action.contains("ag{}") || action.contains("Boundary"));
    if is_offered && params.iter().all(|(_, value)| !value.is_empty()) {
        drop(cloud.try_iam(&action.replace("{}", kind), &params));
    }
}

/// What a plan found, and would do.
fn drift_and_changes(cloud: &Cloud, stack: &mut Stack, snapshot: &str) -> Value {
    stack.set("STEADYIAM_SNAPSHOT", snapshot);
    cloud.take_calls();
    let planned = stack.run(&["plan", "-no-color", "-out=saved"]);
    assert_eq!(actions(cloud).contains(&DETAILS.to_owned()), snapshot == "on");
    let plan: Value = serde_json::from_str(&stack.run(&["show", "-json", "saved"]).success().stdout).unwrap();
    json!([planned.code, plan["resource_drift"], plan["resource_changes"], plan["prior_state"]])
}

#[test]
fn random_drift_gives_the_same_plan_with_and_without_the_snapshot() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..3 {
        let cloud = Cloud::start(Faults { page_size: [None, Some(1), Some(3)][seed], ..Faults::default() });
        let mut stack = stack(Cli::Tofu, &cloud, Source::Ours, include_str!("every_type.tf"));
        stack.write("more.tf", "resource \"aws_iam_user\" \"owner\" {\n count = 3\n name = \"o${count.index}\"\n inline_policy = []\n managed_policy_arns = []\n}\n");
        stack.through(STEADYIAM.as_ref(), &[]);
        stack.apply().success();
        stack.let_time_pass();
        let random = &mut Rng::with_seed(seed as u64);
        for round in 0..4 {
            (0..10).for_each(|_| drift(&cloud, random));
            let with = drift_and_changes(&cloud, &mut stack, "on");
            assert_eq!(with, drift_and_changes(&cloud, &mut stack, "off"), "seed {seed}, round {round}");
            outcomes.insert(with.to_string());
        }
    }
    assert!(outcomes.len() >= 9, "most rounds change the plan");
}

#[test]
fn a_stale_snapshot_is_not_believed() {
    let cloud = Cloud::start(Faults::default());
    let config = format!(
        "resource \"aws_iam_user\" \"u\" {{\n count = 30\n name = \"u${{count.index}}\"\n managed_policy_arns = [\"{S3_READ}\"]\n tags = {{ a = \"old\" }}\n}}\n"
    );
    let mut stack = standing_in(Cli::Terraform, &cloud, &config);
    stack.set(LONGEST_WINDOW.0, LONGEST_WINDOW.1);
    stack.apply().success();
    cloud.catch_up();
    stack.edit("\"old\"", "\"new\"");
    stack.edit(S3_READ, SQS_READ);
    stack.apply().success();
    cloud.set_faults(Faults { page_size: Some(7), ..stale_until_repeated(ALL_WRITES) });
    let asked = calls_of_empty_plan(&cloud, &stack, &[]);
    assert!([DETAILS, "GetUser"].iter().all(|action| asked.contains(&(*action).to_owned())), "{asked:?}");
    cloud.set_faults(Faults::default());
    attach(&cloud, "User", "u7", "arn:aws:iam::aws:policy/AdministratorAccess");
    assert_eq!(stack.plan().exits(2).changed_lines(), [r#"- "arn:aws:iam::aws:policy/AdministratorAccess","#]);
}
