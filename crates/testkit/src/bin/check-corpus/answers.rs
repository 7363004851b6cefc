//! Holds `can` against recorded answers of AWS's policy simulator.

use serde_json::Value;
use steadyiam_access::{Decision, Files, PolicyFiles, Question};

fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(if value.is_null() { &[] } else { std::slice::from_ref(value) }, Vec::as_slice)
}

/// Whether `can` gives the row's answer. For a disputed row, where the simulator departs from AWS's guides, the guides'
/// answer is expected.
fn agrees(row: &Value) -> bool {
    let files =
        |policies: &Value| Files::from_iter(listed(policies).iter().map(|policy| (String::new(), policy.to_string())));
    let policies = PolicyFiles {
        identity: files(&row["policies"]),
        boundary: files(&row["boundary"]),
        resource_policy: files(&row["resourcePolicy"]),
        service_controls: listed(&row["scps"]).iter().map(|level| files(&level["policies"])).collect(),
        resource_controls: Vec::new(),
    };
    let text = |value: &Value| value.as_str().expect("a text").to_owned();
    let request = &row["request"];
    let context = request["context"].as_object().into_iter().flatten();
    let context = context.map(|(key, values)| (key.clone(), listed(values).iter().map(text).collect())).collect();
    let (action, resource) = (text(&request["action"]), text(&request["resource"]));
    let question = Question { action, resource, context, is_exact: true, owner: None };
    let found = match policies.can(None, &text(&request["principal"]), &question).expect("a principal").decision {
        Decision::Allowed => "allowed",
        Decision::Depends => "depends",
        Decision::ImplicitDeny => "implicitDeny",
        Decision::ExplicitDeny => "explicitDeny",
    };
    let expected = &row[if row["disputed"] == true { "guide" } else { "expected" }];
    if expected != found {
        println!("{}: expected {expected}, found {found}", row["name"]);
    }
    expected == found
}

pub(crate) fn check_answers(rows: &[Value]) {
    let [undisputed, disputed] = [false, true].map(|is_disputed| {
        let rows = Vec::from_iter(rows.iter().filter(|row| (row["disputed"] == true) == is_disputed));
        (rows.iter().filter(|row| agrees(row)).count(), rows.len())
    });
    println!(
        "{} of {} undisputed answers agree; {} of {} disputed ones are the guides'",
        undisputed.0, undisputed.1, disputed.0, disputed.1
    );
    assert_eq!(undisputed.0, undisputed.1);
}
