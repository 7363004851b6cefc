//! Compares, checks and re-spells pairs of real policies.

use std::time::Instant;

use serde_json::Value;
use steadyiam_policy::access::{Answer, allows, compare};
use steadyiam_policy::{Policy, Service, Severity, changes, check, respell, same};

pub(crate) fn check_pairs(rows: &[Value]) {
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
