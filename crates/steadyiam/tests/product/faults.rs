//! Lag, lost replies, server errors and throttling.

use serde_json::json;
use steadyiam_testkit::proxy::Call;
use steadyiam_testkit::soak::{by_cli, configuration, in_process, scenarios};
use steadyiam_testkit::{Cli, Cloud, Driver, Faults, wait_for_a_later_date, wait_until};

use crate::support::{
    ALL_WRITES, LONGEST_WINDOW, S3_READ, SQS_READ, allow, and, attach, attached, provider, stale_until_repeated,
    standing_in, trust_ec2, trusting,
};

const WINDOW: &str = "STEADYIAM_SETTLE_SECONDS";

fn with_window(cloud: &Cloud, seconds: &str) -> Driver {
    let driver = provider(cloud, &[(WINDOW, seconds)]);
    driver.configure(json!({})).ok();
    driver
}

#[test]
fn the_stack_converges_under_each_fault() {
    std::thread::scope(|scope| {
        for (name, faults) in scenarios(1) {
            scope.spawn(move || {
                let cloud = Cloud::start(faults);
                assert_eq!(in_process(&cloud, || provider(&cloud, &[])), Ok(()), "{name}");
            });
        }
    });
}

under_both!(the_stack_converges_under_all_faults_at_once);

fn the_stack_converges_under_all_faults_at_once(cli: Cli) {
    let cloud = Cloud::start(scenarios(cli as u64 + 2).pop().unwrap().1);
    let stack = standing_in(cli, &cloud, "");
    stack.write("main.tf.json", &configuration());
    assert_eq!(by_cli(&cloud, &stack), Ok(()));
}

#[test]
fn a_refresh_waits_out_every_state_that_our_writes_passed_through() {
    let cloud = Cloud::start(Faults::default());
    let user = |action: &str, arn: &str| json!({"name": "u", "inline_policy": [{"name": "i", "policy": allow(action)}], "managed_policy_arns": [arn], "tags": {"k": action}});
    let mut state = with_window(&cloud, "").create("aws_iam_user", &user("s3:A", S3_READ)).ok();
    for config in [user("s3:B", SQS_READ), and(&user("s3:C", S3_READ), json!({"name": "renamed"}))] {
        state = with_window(&cloud, "").apply(&state, &config).ok();
    }
    let writes = cloud.take_writes().len();
    cloud.set_faults(stale_until_repeated(1));
    assert_eq!(with_window(&cloud, LONGEST_WINDOW.1).refresh(&state).ok(), state);
    assert!(cloud.calls_so_far("GetUser") > writes);
}

#[test]
fn the_note_only_delays_and_only_for_what_we_replaced() {
    let cloud = Cloud::start(Faults::default());
    let role = |description: &str| json!({"name": "r", "assume_role_policy": trust_ec2(), "description": description, "managed_policy_arns": [S3_READ]});
    let first = with_window(&cloud, "").create("aws_iam_role", &role("first")).ok();
    let state = with_window(&cloud, "").apply(&first, &role("second")).ok();
    let reads = |window: &str| {
        let driver = with_window(&cloud, window);
        cloud.take_calls();
        let refreshed = driver.refresh(&state).ok();
        (refreshed.value, cloud.take_calls().iter().filter(|call| call.action == "GetRole").count())
    };
    assert_eq!(reads(""), (state.value.clone(), 1));

    cloud.iam("UpdateRole", &[("RoleName", "r"), ("Description", "third")]);
    attach(&cloud, "Role", "r", SQS_READ);
    let (found, count) = reads("");
    assert_eq!(
        (&found["description"], &found["managed_policy_arns"], count),
        (&json!("third"), &json!([S3_READ, SQS_READ]), 1)
    );

    cloud.iam("UpdateRole", &[("RoleName", "r"), ("Description", "first")]);
    let (found, count) = reads("0");
    assert_eq!((&found["description"], count), (&json!("first"), 1));
    std::thread::scope(|scope| {
        let within_the_window = scope.spawn(|| with_window(&cloud, LONGEST_WINDOW.1).refresh(&state).ok());
        wait_until(|| cloud.calls_so_far("GetRole") > 1 || within_the_window.is_finished());
        cloud.iam("UpdateRole", &[("RoleName", "r"), ("Description", "fourth")]);
        assert_eq!(within_the_window.join().unwrap().text("description"), "fourth");
    });
    provider(&cloud, &[(WINDOW, "soon")]).configure(json!({})).fails(&["Invalid STEADYIAM_SETTLE_SECONDS"]);
}

#[test]
fn a_destroy_just_after_a_create_is_not_fooled_by_not_found() {
    let cloud = Cloud::start(stale_until_repeated(ALL_WRITES));
    let state = with_window(&cloud, "").create("aws_iam_group", &json!({"name": "g"})).ok();
    with_window(&cloud, LONGEST_WINDOW.1).destroy(&state).ok();
    assert_eq!(cloud.inventory(), [""; 0]);
}

#[test]
fn a_lost_reply_is_made_good_without_doing_the_work_twice() {
    let lost = [
        "CreateUser",
        "UpdateUser",
        "CreatePolicy",
        "CreatePolicyVersion",
        "CreateRole",
        "CreateInstanceProfile",
        "AddRoleToInstanceProfile",
    ];
    let cloud = Cloud::start(Faults { lose_once: lost.to_vec(), ..Faults::default() });
    let driver = with_window(&cloud, "");
    let user =
        driver.create("aws_iam_user", &json!({"name": "u", "managed_policy_arns": [S3_READ], "tags": {"k": "v"}})).ok();
    assert!(user.text("arn").ends_with(":user/u"));
    with_window(&cloud, "")
        .apply(&user, &json!({"name": "v", "managed_policy_arns": [S3_READ], "tags": {"k": "v"}}))
        .ok();
    assert_eq!(attached(&cloud, "User", "v"), [S3_READ]);
    let policy = driver.create("aws_iam_policy", &json!({"name": "p", "path": "/a/", "policy": allow("s3:A")})).ok();
    driver.apply(&policy, &json!({"name": "p", "path": "/a/", "policy": allow("s3:B")})).ok();
    assert_eq!(cloud.list("ListPolicyVersions", &[("PolicyArn", policy.text("arn"))], "VersionId"), ["v1", "v2"]);
    driver.create("aws_iam_role", &json!({"name": "r", "assume_role_policy": trust_ec2()})).ok();
    driver.create("aws_iam_instance_profile", &json!({"name": "i", "role": "r"})).ok();
    assert_eq!(cloud.inventory(), ["User v", "Role r", "InstanceProfile i", "Policy p"]);
}

#[test]
fn what_somebody_else_made_is_never_adopted() {
    let cloud = Cloud::start(Faults::default());
    let driver = with_window(&cloud, "");
    let refused = |name: &str, in_doubt: bool| {
        cloud.set_faults(Faults { fail_once: Vec::from_iter(in_doubt.then_some("CreateRole")), ..Faults::default() });
        let outcome = driver.create("aws_iam_role", &json!({"name": name, "assume_role_policy": trust_ec2()}));
        assert!(
            outcome
                .fails(&["EntityAlreadyExists", &format!("import {{\n  to = aws_iam_role.NAME\n  id = {name:?}")])
                .value
                .is_null()
        );
    };
    cloud.iam("CreateRole", &[("RoleName", "same"), ("AssumeRolePolicyDocument", &trust_ec2())]);
    refused("same", false);
    cloud.iam("CreateRole", &[("RoleName", "other"), ("AssumeRolePolicyDocument", &trusting(json!({"AWS": "*"})))]);
    refused("other", true);
    wait_for_a_later_date();
    refused("same", true);
}

#[test]
fn a_refusal_that_may_pass_says_what_was_awaited_and_a_permanent_one_is_not_repeated() {
    let cloud = Cloud::start(Faults::default());
    let driver = with_window(&cloud, "1");
    driver
        .create("aws_iam_role_policy", &json!({"role": "typo", "policy": allow("s3:*")}))
        .fails(&["Waited 1 s for IAM to know what the request names"]);
    cloud.take_calls();
    std::thread::scope(|scope| {
        let config = json!({"role": "late", "policy": allow("s3:*")});
        let patient = with_window(&cloud, LONGEST_WINDOW.1);
        let creating = scope.spawn(move || patient.create("aws_iam_role_policy", &config));
        wait_until(|| cloud.calls_so_far("PutRolePolicy") > 1 || creating.is_finished());
        cloud.iam("CreateRole", &[("RoleName", "late"), ("AssumeRolePolicyDocument", &trust_ec2())]);
        creating.join().unwrap().ok();
    });
    cloud.take_calls();

    cloud.iam("CreateGroup", &[("GroupName", "g")]);
    driver
        .create("aws_iam_group_policy_attachment", &json!({"group": "g", "policy_arn": "arn:aws:iam::aws:policy/Typo"}))
        .fails(&["NoSuchEntity"]);
    cloud.set_faults(Faults { denied: vec!["CreateUser"], ..Faults::default() });
    driver.create("aws_iam_user", &json!({"name": "u"})).fails(&["need the action iam:CreateUser"]);
    assert_eq!(cloud.take_writes(), ["AttachGroupPolicy", "CreateUser"]);
}

#[test]
fn a_create_that_fails_half_way_returns_what_it_did() {
    let cloud = Cloud::start(Faults { denied: vec!["AttachGroupPolicy"], ..Faults::default() });
    cloud.iam("CreateUser", &[("UserName", "u")]);
    let config = json!({"name": "a", "policy_arn": S3_READ, "users": ["u"], "groups": ["g"]});
    let state = with_window(&cloud, "").create("aws_iam_policy_attachment", &config).fails(&["AccessDenied"]);
    assert_eq!((&state.value["users"], &state.value["groups"]), (&json!(["u"]), &json!([])));
}

#[test]
fn a_unique_id_is_waited_out_if_it_is_live_and_explained_if_not() {
    let cloud = Cloud::start(Faults::default());
    let driver = with_window(&cloud, LONGEST_WINDOW.1);
    let new = driver.create("aws_iam_role", &json!({"name": "new", "assume_role_policy": trust_ec2()})).ok();
    let state = driver
        .create("aws_iam_role", &json!({"name": "r", "assume_role_policy": trusting(json!({"AWS": new.text("arn")}))}))
        .ok();
    let show = |principal: &str| {
        cloud.iam(
            "UpdateAssumeRolePolicy",
            &[("RoleName", "r"), ("PolicyDocument", &trusting(json!({"AWS": principal})))],
        )
    };

    show(new.text("unique_id"));
    cloud.take_calls();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let is_read = |call: &&Call| call.action == "GetRole" && call.params["RoleName"] == "r";
            let mut reads = 0;
            wait_until(|| {
                reads += cloud.take_calls().iter().filter(is_read).count();
                reads > 1
            });
            show(new.text("arn"));
        });
        let outcome = driver.refresh(&state);
        assert_eq!((outcome.warnings.len(), outcome.ok()), (0, state.clone()));
    });

    show("AROADELETED0000000001");
    let outcome = driver.refresh(&state);
    assert!(
        outcome.warnings.concat().contains("has been deleted") && outcome.warnings.concat().contains(new.text("arn"))
    );
    assert!(outcome.ok().text("assume_role_policy").contains("AROADELETED"));
}
