//! Statements from several writers in one policy, with reads that lag.

use std::time::Duration;

use serde_json::{Value, json};
use steadyiam_testkit::proxy::Lag;
use steadyiam_testkit::{Cli, Cloud, Faults, Guarded, Source, Stack, document, wait_until};

use super::{declare, empty_stack, on_each, roles, statement_type, with_sids};
use crate::support::{STEADYIAM, configured, provider, stale_until_repeated};

fn lagging(seconds: u64, rate: f64) -> Faults {
    Faults { lag: Some(Lag { time: Duration::from_secs(seconds), rate }), ..Faults::default() }
}

fn sids(prefix: &str) -> Vec<String> {
    (0..10).map(|number| format!("{prefix}{number}")).collect()
}

/// Two stacks with ten statements each for `bucket`, which also gets one by hand. Only the second stack uses `run`.
fn two_states(cloud: &Cloud, bucket: &Guarded) -> [Stack; 2] {
    cloud.put_policy(&bucket.owner, &document(bucket.statement("Hand", &roles(&["x"]))));
    let mut stacks = [(Cli::Tofu, "A"), (Cli::Terraform, "B")].map(|(cli, prefix)| {
        let stack = empty_stack(cli, cloud, Source::Ours);
        declare(
            &stack,
            sids(prefix).into_iter().map(|sid| (statement_type(bucket), sid.clone(), with_sids(bucket, &[&sid]))),
        );
        stack
    });
    stacks[1].through(STEADYIAM.as_ref(), &[]);
    stacks
}

#[test]
fn twenty_statements_from_two_states_share_a_bucket_with_one_by_hand() {
    let cloud = Cloud::start(lagging(3, 0.7));
    let bucket = Guarded::bucket(&cloud, "logs");
    let stacks = two_states(&cloud, &bucket);
    stacks.iter().for_each(|stack| drop(stack.apply().success()));
    assert_eq!(bucket.sids(&cloud), [sids("A"), sids("B"), vec!["Hand".to_owned()]].concat());
    stacks.iter().for_each(|stack| drop(stack.plan().success()));
    stacks[0].destroy().success();
    assert_eq!(bucket.sids(&cloud), [sids("B"), vec!["Hand".to_owned()]].concat());
    stacks[1].destroy().success();
    assert_eq!(bucket.sids(&cloud), ["Hand"]);
}

#[test]
fn applied_at_the_same_time_a_lost_statement_shows_in_its_owners_next_plan() {
    let cloud = Cloud::start(lagging(1, 1.0));
    let bucket = Guarded::bucket(&cloud, "logs");
    let stacks = two_states(&cloud, &bucket);
    std::thread::scope(|scope| stacks.iter().for_each(|stack| drop(scope.spawn(|| stack.apply()))));
    let mut policy = cloud.policy(&bucket.owner).unwrap();
    assert!(bucket.sids(&cloud).contains(&"Hand".to_owned()));
    // The race may or may not have lost a statement, so one is removed here to be certain.
    policy["Statement"].as_array_mut().unwrap().retain(|one| one["Sid"] != "A3");
    cloud.put_policy(&bucket.owner, &policy.to_string());
    cloud.catch_up();
    for (stack, prefix) in stacks.iter().zip(["A", "B"]) {
        stack.let_time_pass();
        let plan = stack.run(&["plan", "-no-color"]).success().stdout;
        for sid in sids(prefix) {
            assert_eq!(
                plan.contains(&format!(".{sid} will be created")),
                !bucket.sids(&cloud).contains(&sid),
                "{plan}"
            );
        }
    }
}

#[test]
fn a_write_that_another_undoes_is_made_again_beside_theirs() {
    let clouds = [0, 1, 6].map(|at| (Cloud::start(Faults::default()), at));
    let objects = Vec::from_iter(clouds.iter().map(|(cloud, at)| Guarded::all(cloud, "app").remove(*at)));
    on_each(&objects, |object| {
        let (cloud, _) = &clouds[objects.iter().position(|one| one.owner == object.owner).unwrap()];
        let overwrite_once = Some(document(object.statement("Rival", &roles(&["x"]))));
        cloud.set_faults(Faults { overwrite_once, ..Faults::default() });
        configured(cloud, json!({})).create(&statement_type(object), &with_sids(object, &["A"])).ok();
        assert_eq!(object.sids(cloud), ["A", "Rival"]);
    });
}

#[test]
fn a_statement_that_our_write_replaced_unseen_is_put_back() {
    let cloud = Cloud::start(Faults::default());
    let bucket = Guarded::bucket(&cloud, "logs");
    let driver = configured(&cloud, json!({}));
    driver.create(&statement_type(&bucket), &with_sids(&bucket, &["A"])).ok();
    cloud.catch_up();
    // The provider has read the policy back, so it believes the next read that shows the same.
    let mut policy = cloud.policy(&bucket.owner).unwrap();
    policy["Statement"].as_array_mut().unwrap().push(bucket.statement("Rival", &roles(&["x"])));
    cloud.put_policy(&bucket.owner, &policy.to_string());
    cloud.set_faults(stale_until_repeated(1));
    driver.create(&statement_type(&bucket), &with_sids(&bucket, &["B"])).ok();
    assert_eq!(bucket.sids(&cloud), ["A", "B", "Rival"]);
}

#[test]
fn a_stale_read_never_brings_back_what_this_state_removed() {
    let cloud = Cloud::start(Faults::default());
    let bucket = Guarded::bucket(&cloud, "logs");
    let stack = empty_stack(Cli::Tofu, &cloud, Source::Ours);
    let only = |sid: &str| declare(&stack, [(statement_type(&bucket), "it".to_owned(), with_sids(&bucket, &[sid]))]);
    only("Removed");
    stack.apply().success();
    stack.destroy().success();
    // The lag is longer than the time for which reads have to agree, so only the record of the removal shows that they
    // are stale.
    cloud.set_faults(lagging(11, 1.0));
    let without_refresh = ["apply", "-auto-approve", "-refresh=false"];
    only("New");
    cloud.take_calls();
    std::thread::scope(|scope| {
        let applying = scope.spawn(|| stack.run(&without_refresh));
        wait_until(|| cloud.writes_so_far() > 0 || applying.is_finished());
        wait_until(|| cloud.is_idle());
        cloud.catch_up();
        applying.join().unwrap().success();
    });
    assert_eq!(bucket.sids(&cloud), ["New"]);
}

#[test]
fn anothers_dead_principal_is_named_and_one_mistake_fails_only_its_own_resource() {
    let cloud = Cloud::start(Faults::default());
    let bucket = Guarded::bucket(&cloud, "logs");
    let driver = provider(&cloud, &[("STEADYIAM_SETTLE_SECONDS", "1")]);
    driver.configure(json!({})).ok();
    let dead = |sid| bucket.statement(sid, &["AROAEXAMPLEDELETED001".to_owned()]);
    let create = |config: Value| driver.create(&statement_type(&bucket), &config);
    std::thread::scope(|scope| {
        let good = scope.spawn(|| create(with_sids(&bucket, &["Good"])));
        assert!(create(bucket.config(&[dead("Bad")])).fails(&["Invalid principal"]).value.is_null());
        good.join().unwrap().ok();
    });
    assert_eq!(bucket.sids(&cloud), ["Good"]);
    cloud.put_policy(&bucket.owner, &document(dead("Theirs")));
    create(with_sids(&bucket, &["Next"])).fails(&[r#"The statements "Theirs" name a deleted principal"#]);
}
