//! The native types for the policies of buckets, keys and the like, whole and by statement.

mod sharing;
mod statements;
mod stock_waits;
mod whole;

use serde_json::{Value, json};
use steadyiam_testkit::soak::{policies_in_process, scenarios};
use steadyiam_testkit::{Cli, Cloud, Guarded, Source, Stack};

use crate::support::{mirror, provider};

fn roles(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| format!("arn:aws:iam::111122223333:role/{name}")).collect()
}

fn statement_type(object: &Guarded) -> String {
    format!("{}_statement", object.type_name)
}

/// The configuration of a resource with a statement for each of `sids`.
fn with_sids(object: &Guarded, sids: &[&str]) -> Value {
    object.config(&Vec::from_iter(sids.iter().map(|sid| object.statement(sid, &roles(&[sid])))))
}

/// Each resource is a type, a name and its arguments.
fn declare(stack: &Stack, resources: impl IntoIterator<Item = (String, String, Value)>) {
    let mut types = json!({});
    resources.into_iter().for_each(|(kind, name, arguments)| types[kind][name] = arguments);
    stack.write("main.tf.json", &json!({"resource": types}).to_string());
}

fn empty_stack(cli: Cli, cloud: &Cloud, source: Source) -> Stack {
    let stack = Stack::new(cli, mirror(), cloud.environment());
    stack.init(source);
    stack
}

fn on_each(objects: &[Guarded], test: impl Fn(&Guarded) + Sync) {
    std::thread::scope(|scope| objects.iter().for_each(|object| drop(scope.spawn(|| test(object)))));
}

#[test]
fn every_type_converges_under_all_faults_at_once() {
    let (_, faults) = scenarios(1).pop().unwrap();
    let cloud = Cloud::start(steadyiam_testkit::Faults { calls_per_second: None, ..faults });
    assert_eq!(policies_in_process(&cloud, || provider(&cloud, &[])), Ok(()));
}
