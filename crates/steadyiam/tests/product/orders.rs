//! Random holders, edits by hand and apply orders, against what the configuration wants.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use fastrand::Rng;
use serde_json::{Value, json};
use steadyiam_aws::AwsProvider;
use steadyiam_converge::run::{Opening, RunState};
use steadyiam_plugin::Instance;
use steadyiam_terraform::state::StateFile;
use steadyiam_testkit::{Cloud, Driver, Faults, State};

use crate::support::{S3_READ, attach};

const USERS: [&str; 4] = ["a", "b", "c", "d"];
const SHARED: &str = "aws_iam_policy_attachment";
const SINGLE: &str = "aws_iam_user_policy_attachment";

/// By type and name.
type Resources<T> = BTreeMap<(&'static str, usize), T>;

fn configuration(random: &mut Rng) -> Resources<Value> {
    let mut all = Resources::new();
    for index in 0..3 {
        let users: Vec<&str> = USERS.into_iter().filter(|_| random.u8(..3) == 0).collect();
        // The names repeat, as they do where a for_each leaves the key out.
        let shared = json!({"name": format!("n{}", index % 2), "policy_arn": S3_READ, "users": users});
        let single = json!({"user": random.choice(USERS), "policy_arn": S3_READ});
        all.extend([((SHARED, index), shared), ((SINGLE, index), single)].into_iter().filter(|_| random.bool()));
    }
    all
}

fn users_in<'a>(values: impl Iterator<Item = &'a Value>) -> BTreeSet<String> {
    let of = |value: &'a Value| value["users"].as_array().into_iter().flatten().chain([&value["user"]]);
    values.flat_map(of).filter_map(Value::as_str).map(str::to_owned).collect()
}

/// One connection for the plan and one for the apply, as `run` has.
fn connections(cloud: &Cloud, state: &Resources<State>) -> [Driver; 2] {
    let resource = |((kind, index), state): (&(&str, usize), &State)| json!({"mode": "managed", "type": kind, "name": format!("r{index}"), "instances": [{"attributes": state.value}]});
    let file = json!({"version": 4, "resources": state.iter().map(resource).collect::<Vec<_>>()});
    let (state, run) = (StateFile::parse(file.to_string().as_bytes()).unwrap(), RunState::default());
    let removals_file = PathBuf::new();
    run.open(Opening {
        state: Ok(state.into()),
        configuration: None,
        options: Default::default(),
        saved_note: None,
        journal: None,
        removals_file,
    });
    let provider = AwsProvider::new(cloud.environment().into_iter().collect(), run);
    [(); 2].map(|()| {
        let driver = Driver::new(Instance::new(provider.clone()));
        driver.configure(json!({})).ok();
        driver
    })
}

fn plan_and_apply(cloud: &Cloud, state: &mut Resources<State>, config: &Resources<Value>, random: &mut Rng) -> usize {
    let [planner, applier] = connections(cloud, state);
    let mut keys = Vec::from_iter(state.keys().chain(config.keys()).copied().collect::<BTreeSet<_>>());
    random.shuffle(&mut keys);
    let mut work = Vec::new();
    for key in keys {
        let prior =
            state.remove(&key).map_or(State::none(key.0), |stored| planner.refresh(&stored.an_hour_later()).ok());
        let wanted = config.get(&key).cloned().unwrap_or_default();
        let plan = planner.plan(&prior, &wanted);
        let replaced = !plan.replacing.is_empty();
        if replaced {
            planner.plan(&State::none(key.0), &wanted).ok();
        }
        if plan.ok().value != prior.value {
            work.push((key, if replaced { vec![wanted, Value::Null] } else { vec![wanted] }));
        }
        state.insert(key, prior);
    }
    let changes = work.len();
    while !work.is_empty() {
        let turn = random.usize(..work.len());
        let (key, steps) = &mut work[turn];
        state.insert(*key, applier.apply(&state[key], &steps.pop().unwrap()).ok());
        work.retain(|(_, steps)| !steps.is_empty());
    }
    state.retain(|_, stored| !stored.value.is_null());
    changes
}

#[test]
fn no_order_removes_a_grant_that_a_holder_still_wants() {
    let cloud = Cloud::start(Faults::default());
    USERS.iter().for_each(|user| drop(cloud.iam("CreateUser", &[("UserName", user)])));
    let granted = || BTreeSet::from_iter(cloud.list("ListEntitiesForPolicy", &[("PolicyArn", S3_READ)], "UserName"));
    let (mut state, mut random) = (Resources::<State>::new(), Rng::with_seed(4));
    let mut settled = 0;
    for round in 0..80 {
        match (random.u8(..3), random.choice(USERS).unwrap()) {
            (0, user) => attach(&cloud, "User", user, S3_READ),
            (1, user) => drop(cloud.try_iam("DetachUserPolicy", &[("UserName", user), ("PolicyArn", S3_READ)])),
            _ => {}
        }
        let (config, held) = (configuration(&mut random), users_in(state.values().map(|stored| &stored.value)));
        let (wanted, strays) = (users_in(config.values()), &granted() - &held);
        cloud.take_calls();
        plan_and_apply(&cloud, &mut state, &config, &mut random);
        let detached = cloud.take_calls().into_iter().filter(|call| call.action == "DetachUserPolicy");
        assert!(detached.into_iter().all(|call| !wanted.contains(call.param("UserName"))), "round {round}");
        let now = granted();
        assert!(wanted.is_subset(&now) && (&now - &wanted).is_subset(&strays), "round {round}: {now:?} for {wanted:?}");
        if now == wanted {
            assert_eq!(plan_and_apply(&cloud, &mut state, &config, &mut random), 0, "round {round}");
            settled += 1;
        }
    }
    assert!(settled > 0);
}
