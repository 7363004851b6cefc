//! `cargo xtask corpus FILE`: checks gzipped JSON lines of real identity policies, in pairs `a` and `b`.

use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::Value;
use steadyiam_policy::{Policy, Service, Severity, changes, check, respell, same};

fn main() {
    let file = File::open(std::env::args_os().nth(1).expect("the path of the corpus")).expect("the corpus");
    let (mut pairs, mut warnings) = (0, 0);
    for line in BufReader::new(GzDecoder::new(file)).lines() {
        let row: Value = serde_json::from_str(&line.expect("a line")).expect("a row");
        let (id, service) = (&row["id"], Service::Identity);
        let [a, b] = ["a", "b"].map(|side| Policy::parse(row[side].as_str().expect("a text")).expect("a policy"));
        // AWS's own policies are exempt from the size quota.
        for finding in [&a, &b].into_iter().flat_map(|policy| check(policy, service, None)) {
            assert_eq!(finding.severity, Severity::Warning, "{id}: {finding}");
            warnings += 1;
        }
        let reshaped = Policy::parse(&respell(&b, &a, service)).expect("a policy");
        assert!(same(&reshaped, &b, service), "{id}: re-spelling changed the policy");
        assert_eq!(changes(&a, &b, service).is_empty(), same(&a, &b, service), "{id}");
        pairs += 1;
    }
    assert!(pairs > 0, "the corpus is empty");
    println!("{pairs} pairs of policies: no grammar error, {warnings} warnings");
}
