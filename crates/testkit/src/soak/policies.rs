//! Every type that writes a resource policy or a statement, all at once: create, update and destroy, each with a plan after it.

use std::thread;

use serde_json::{Value, json};

use super::Verdict;
use crate::{Cloud, Driver, Guarded, Outcome, State, document};

/// Type, configuration, and the index of the object.
type Node = (String, Value, usize);

/// A whole policy on each object in the first half, and two statements on each of the others. All name `principals`.
fn nodes(objects: &[Guarded], principals: &[String]) -> Vec<Node> {
    let of = |(at, object): (usize, &Guarded)| {
        let config = |sid: &str| object.config(&[object.statement(sid, principals)]);
        match at < objects.len() / 2 {
            true => vec![(object.type_name.to_owned(), config("A"), at)],
            false => ["A", "B"].map(|sid| (format!("{}_statement", object.type_name), config(sid), at)).into(),
        }
    };
    objects.iter().enumerate().flat_map(of).collect()
}

fn at_once(step: &str, nodes: &[Node], act: impl Fn(usize, &Node) -> Outcome + Sync) -> Result<Vec<State>, String> {
    let act = &act;
    let outcomes = thread::scope(|scope| {
        let running = Vec::from_iter(nodes.iter().enumerate().map(|(at, node)| scope.spawn(move || act(at, node))));
        Vec::from_iter(running.into_iter().map(|one| one.join().expect("no panic")))
    });
    let checked = |(outcome, node): (Outcome, &Node)| match outcome.errors.is_empty() {
        true => Ok(outcome.state),
        false => Err(format!("{step}: {:?} ({})", outcome.errors, node.0)),
    };
    outcomes.into_iter().zip(nodes).map(checked).collect()
}

fn compare(cloud: &Cloud, objects: &[Guarded], nodes: &[Node], principal: Option<&String>) -> Verdict {
    for (at, object) in objects.iter().enumerate() {
        let expected = ["A", "B"].into_iter().take(nodes.iter().filter(|node| node.2 == at).count());
        let expected = Vec::from_iter(expected.chain((at >= objects.len() / 2).then_some("ByHand")));
        let policy = cloud.policy(&object.owner).unwrap_or_default().to_string();
        let named = principal.map(|arn| policy.matches(arn.as_str()).count());
        if object.sids(cloud) != expected || named.is_some_and(|count| count + at * 2 / objects.len() != expected.len())
        {
            return Err(format!("account: {:?} has {policy}", object.owner));
        }
    }
    Ok(())
}

/// Creates, updates and destroys the policies. `start` gives a new provider for each step, as each command of the CLI
/// has.
pub fn policies_in_process(cloud: &Cloud, start: impl Fn() -> Driver) -> Verdict {
    let objects = Vec::from_iter(["whole", "shared"].into_iter().flat_map(|name| Guarded::all(cloud, name)));
    let root = format!("arn:aws:iam::{}:root", cloud.account);
    for object in &objects[objects.len() / 2..] {
        cloud.put_policy(&object.owner, &document(object.statement("ByHand", std::slice::from_ref(&root))));
    }
    let configured = || {
        let driver = start();
        driver.configure(json!({})).ok();
        driver
    };
    let mut states = Vec::from_iter(nodes(&objects, &[]).iter().map(|node| State::none(&node.0)));
    for name in ["first", "second"] {
        cloud.iam("CreateRole", &[("RoleName", name), ("AssumeRolePolicyDocument", "{}")]);
        let role = format!("arn:aws:iam::{}:role/{name}", cloud.account);
        let (nodes, driver) = (nodes(&objects, &[root.clone(), role.clone()]), configured());
        states = at_once("apply", &nodes, |at, node| driver.apply(&states[at], &node.1))?;
        let driver = configured();
        states = at_once("plan", &nodes, |at, _| driver.refresh(&states[at]))?;
        let planned = at_once("plan", &nodes, |at, node| driver.plan(&states[at], &node.1))?;
        if let Some((had, planned)) = states.iter().zip(&planned).find(|(had, planned)| had.value != planned.value) {
            return Err(format!("plan: {} -> {}", had.value, planned.value));
        }
        compare(cloud, &objects, &nodes, Some(&role))?;
    }
    let driver = configured();
    at_once("destroy", &nodes(&objects, &[]), |at, _| driver.destroy(&states[at]))?;
    compare(cloud, &objects, &[], None)
}
