//! One apply is enough: afterwards the account matches the configuration, or the plan said why it cannot.

mod doomed;
mod drift;
mod minio;
mod order;
mod principals;
mod putting_back;
mod renames;

use steadyiam_testkit::{Cloud, Output, Stack};

/// The writes since calls were last taken, each with the last part of its policy's name if it has one.
fn writes(cloud: &Cloud) -> Vec<String> {
    let calls = cloud.take_calls().into_iter().filter(|call| !call.is_read());
    let describe = |call: steadyiam_testkit::proxy::Call| {
        let policy = ["PolicyName", "PolicyArn"].iter().find_map(|name| call.params.get(*name)?.rsplit('/').next());
        policy.map_or(call.action.clone(), |policy| format!("{} {policy}", call.action))
    };
    calls.map(describe).collect()
}

/// Asserts that `writes` has every item of `order`, and that their last occurrences are in that order.
#[track_caller]
fn in_order(writes: &[String], order: &[&str]) {
    let places = Vec::from_iter(order.iter().map(|one| writes.iter().rposition(|write| write == one)));
    assert!(places.iter().all(Option::is_some) && places.is_sorted(), "{order:?} in {writes:#?}");
}

fn apply_with(stack: &Stack, options: &[&str]) -> Output {
    stack.run(&[&["apply", "-no-color", "-auto-approve"], options].concat())
}

fn by_stock(stack: &Stack, options: &[&str]) -> Output {
    stack.plain(&[&["apply", "-no-color", "-auto-approve"], options].concat())
}

fn drift(stack: &Stack) -> Output {
    stack.run(&["plan", "-no-color", "-refresh-only", "-detailed-exitcode"])
}
