//! Runs the soak's stack in process, imitating as much of core as it needs: references, order, and ten resources at a
//! time.

use std::collections::BTreeMap;
use std::sync::{Condvar, LazyLock, Mutex};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{Verdict, compare, stack};
use crate::{Cloud, Driver, Outcome, State};

const PARALLELISM: usize = 10;
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{(\w+\.\w+)\.(\w+)\}").expect("a pattern"));

struct Node {
    address: String,
    kind: &'static str,
    arguments: String,
}

impl Node {
    fn refers_to(&self, other: &Self) -> bool {
        self.arguments.contains(&format!("{{{}.", other.address))
    }

    fn config(&self, states: &Mutex<BTreeMap<String, State>>) -> Value {
        let states = states.lock().expect("no panic");
        let text =
            REFERENCE.replace_all(&self.arguments, |found: &Captures<'_>| states[&found[1]].text(&found[2]).to_owned());
        serde_json::from_str(&text).expect("JSON")
    }
}

/// Calls `visit` on each node once all that it `waits_for` are done.
fn walk(
    nodes: &[Node],
    waits_for: impl Fn(&Node, &Node) -> bool + Sync,
    visit: impl Fn(&Node) -> Verdict + Sync,
) -> Verdict {
    let (board, changed) = (Mutex::new((vec![None::<bool>; nodes.len()], Ok(()))), Condvar::new());
    let work = || loop {
        let mut now = board.lock().expect("no panic");
        if now.1.is_err() || now.0.iter().all(Option::is_some) {
            return;
        }
        let is_ready = |index: &usize| {
            now.0[*index].is_none()
                && nodes
                    .iter()
                    .zip(&now.0)
                    .all(|(other, done)| *done == Some(true) || !waits_for(&nodes[*index], other))
        };
        let Some(next) = (0..nodes.len()).find(is_ready) else {
            drop(changed.wait(now));
            continue;
        };
        now.0[next] = Some(false);
        drop(now);
        let verdict = visit(&nodes[next]).map_err(|error| format!("{error} ({})", nodes[next].address));
        let mut now = board.lock().expect("no panic");
        (now.0[next], now.1) = (Some(true), now.1.clone().and(verdict));
        changed.notify_all();
    };
    std::thread::scope(|scope| (0..PARALLELISM).for_each(|_| drop(scope.spawn(work))));
    board.into_inner().expect("no panic").1
}

/// Applies, plans and destroys the stack. `start` gives a new provider for each step, as each command of the CLI has.
pub fn in_process(cloud: &Cloud, start: impl Fn() -> Driver) -> Verdict {
    let node = |(kind, name, arguments): (_, String, Value)| Node {
        address: format!("{kind}.{name}"),
        kind,
        arguments: arguments.to_string(),
    };
    let (nodes, states) = (Vec::from_iter(stack::resources().into_iter().map(node)), Mutex::new(BTreeMap::new()));
    let stored = |node: &Node| -> State { Clone::clone(&states.lock().expect("no panic")[&node.address]) };
    let checked = |step: &str, outcome: Outcome| {
        if outcome.errors.is_empty() { Ok(outcome.state) } else { Err(format!("{step}: {:?}", outcome.errors)) }
    };
    let configured = || {
        let driver = start();
        driver.configure(json!({})).ok();
        driver
    };

    let driver = configured();
    walk(&nodes, Node::refers_to, |node| {
        let state = checked("apply", driver.create(node.kind, &node.config(&states)))?;
        states.lock().expect("no panic").insert(node.address.clone(), state);
        Ok(())
    })?;
    let driver = configured();
    walk(&nodes, Node::refers_to, |node| {
        let refreshed = checked("plan", driver.refresh(&stored(node)))?;
        let planned = checked("plan", driver.plan(&refreshed, &node.config(&states)))?;
        if planned.value == refreshed.value {
            Ok(())
        } else {
            Err(format!("plan: {} -> {}", refreshed.value, planned.value))
        }
    })?;
    let all = states.lock().expect("no panic").clone();
    compare(cloud, &stack::expected(all.values().map(|state| (state.type_name.as_str(), &state.value))))?;
    let driver = configured();
    walk(
        &nodes,
        |node, other| other.refers_to(node),
        |node| checked("destroy", driver.destroy(&stored(node))).map(drop),
    )?;
    compare(cloud, &Default::default())
}
