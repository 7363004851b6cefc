//! `cargo xtask corpus FILE`: checks JSON lines of real policies, gzipped or not, in pairs `a` and `b`.
//!
//! Where a row has `b_grants_new_access`, that is the expected answer. Otherwise the pair is two versions of an
//! identity policy. A row with a `request` is instead an answer of AWS's policy simulator, which must be ours unless it
//! is `disputed`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::time::Instant;

use flate2::read::GzDecoder;
use serde_json::Value;
use steadyiam_access::{Decision, Files, PolicyFiles, Question};
use steadyiam_policy::access::{Answer, allows, compare};
use steadyiam_policy::{Policy, Service, Severity, changes, check, respell, same};

fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(if value.is_null() { &[] } else { std::slice::from_ref(value) }, Vec::as_slice)
}

/// Whether `can` gives the row's answer. For a disputed row, where the simulator departs from AWS's guides, the guides'
/// answer is expected.
fn agrees(row: &Value) -> bool {
    let files =
        |policies: &Value| Files::from_iter(listed(policies).iter().map(|policy| (String::new(), policy.to_string())));
    let files = PolicyFiles {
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
    let found = match files.can(None, &text(&request["principal"]), &question).expect("a principal").decision {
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

fn check_answers(rows: &[Value]) {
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

fn main() {
    let path = std::env::args().nth(1).expect("the path of the corpus");
    let file = File::open(&path).expect("the corpus");
    let source: Box<dyn Read> = if path.ends_with(".gz") { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    let lines = BufReader::new(source).lines();
    let rows: Vec<Value> = lines.map(|line| serde_json::from_str(&line.expect("a line")).expect("a row")).collect();
    if rows.first().expect("a row")["request"].is_object() { check_answers(&rows) } else { check_pairs(&rows) }
}

fn check_pairs(rows: &[Value]) {
    let (mut times, mut unknown, mut wrong) = (Vec::new(), 0, 0);
    for row in rows {
        let (id, service) = (&row["id"], row["kind"].as_str().and_then(Service::named).unwrap_or(Service::Identity));
        let [a, b] = ["a", "b"].map(|side| Policy::parse(row[side].as_str().expect("a text")).expect("a policy"));
        let began = Instant::now();
        let comparison = compare(&a, &b, service);
        times.push(began.elapsed());
        for (request, gainer, other) in [(&comparison.gained, &b, &a), (&comparison.lost, &a, &b)] {
            let replays =
                |request| allows(gainer, request, service) == Ok(true) && allows(other, request, service) == Ok(false);
            assert!(request.witness().is_none_or(replays), "{id}: {request:?} does not replay");
        }
        if let Some(reason) = comparison.reason() {
            println!("{id}: unknown, since {reason}");
            unknown += 1;
        }
        if let Some(expected) = row["b_grants_new_access"].as_bool() {
            let is_right =
                if expected { comparison.gained.witness().is_some() } else { comparison.gained == Answer::No };
            if !is_right {
                println!("{id}: expected {expected}, found {:?}", comparison.gained);
                wrong += 1;
            }
            continue;
        }
        // AWS's own policies are exempt from the size quota.
        [&a, &b]
            .into_iter()
            .flat_map(|policy| check(policy, service, None))
            .for_each(|finding| assert_eq!(finding.severity, Severity::Warning, "{id}: {finding}"));
        let reshaped = Policy::parse(&respell(&b, &a, service)).expect("a policy");
        assert!(same(&reshaped, &b, service), "{id}: re-spelling changed the policy");
        assert_eq!(changes(&a, &b, service).is_empty(), same(&a, &b, service), "{id}");
    }
    times.sort();
    let at = |percent: usize| times[(times.len() - 1) * percent / 100];
    println!(
        "{} pairs: {wrong} wrong, {unknown} unknown; median {:?}, 99th percentile {:?}, longest {:?}",
        times.len(),
        at(50),
        at(99),
        at(100)
    );
    assert!(wrong == 0 && unknown <= 1);
}
