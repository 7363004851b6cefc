//! The search against every request of a small universe, judged by a second, naive evaluator. A failure prints its seed.

use std::collections::BTreeMap;
use std::net::IpAddr;

use fastrand::Rng;
use serde_json::{Value, json};
use steadyiam_policy::access::{Answer, ContextValue, Request, allows, compare};
use steadyiam_policy::{Service, split};

use crate::{document, parse};

const ROLE: &str = "arn:aws:iam::111122223333:role/r";
const ACTIONS: [&str; 5] = ["s3:GetObject", "s3:GetAcl", "s3:PutObject", "s3:PutAcl", "kms:Decrypt"];
const RESOURCES: [&str; 5] = ["a/x", "a/xy", "a/z", "ab", "c"];
const CALLERS: [&str; 5] =
    [ROLE, "arn:aws:iam::111122223333:user/u", "arn:aws:iam::444455556666:role/r", "ec2.amazonaws.com", "anonymous"];

/// A condition key, with the operators and values that policies use, and the values that requests have.
struct Key(&'static str, &'static [&'static str], &'static [&'static str], &'static [&'static str]);

const KEYS: [Key; 6] = [
    Key(
        "s3:max-keys",
        &[
            "NumericEquals",
            "NumericNotEquals",
            "NumericLessThan",
            "NumericGreaterThanEquals",
            "NumericLessThanEqualsIfExists",
        ],
        &["1", "2", "2.5"],
        &["0", "1", "1.5", "2", "2.25", "2.5", "3"],
    ),
    Key(
        "aws:CurrentTime",
        &["DateLessThan", "DateGreaterThan", "DateGreaterThanEquals", "DateNotEquals"],
        &["2030-01-01T00:00:00Z", "2030-01-01T02:00:00+02:00", "2031-01-01T00:00:00Z"],
        &[
            "2029-01-01T00:00:00Z",
            "2030-01-01T00:00:00Z",
            "2030-06-01T00:00:00Z",
            "2031-01-01T00:00:00Z",
            "2032-01-01T00:00:00Z",
        ],
    ),
    Key(
        "aws:SourceIp",
        &["IpAddress", "NotIpAddress", "IpAddressIfExists"],
        &["10.0.0.0/8", "10.0.0.0/9", "10.128.0.0/9", "0.0.0.0/0", "2001:db8::/32"],
        &["10.0.0.1", "10.200.0.1", "192.0.2.1", "2001:db8::1", "2001:db9::1"],
    ),
    Key(
        "s3:prefix",
        &[
            "StringEquals",
            "StringNotEquals",
            "StringLike",
            "StringNotLike",
            "StringEqualsIgnoreCase",
            "StringLikeIfExists",
        ],
        &["a", "A", "a*", "?b", "*b"],
        &["a", "A", "ab", "a*", "b", "cb", "ccb", "c"],
    ),
    Key(
        "aws:TagKeys",
        &[
            "ForAllValues:StringEquals",
            "ForAnyValue:StringEquals",
            "ForAllValues:StringNotLike",
            "ForAnyValue:StringNotEquals",
        ],
        &["a", "b", "c*"],
        &["a", "b", "a b", "cc", "a cc", "z", "a z", "b z"],
    ),
    Key("aws:SecureTransport", &["Bool", "BoolIfExists", "Null"], &["true", "false"], &["true", "false"]),
];

fn statement(random: &mut Rng, keys: [&Key; 2]) -> Value {
    let some = |random: &mut Rng, pool: &[&str]| -> Vec<String> {
        (0..random.usize(1..3)).map(|_| random.choice(pool).unwrap().to_string()).collect()
    };
    let name = |random: &mut Rng, key: &str| if random.u8(..5) == 0 { format!("Not{key}") } else { key.to_owned() };
    let mut statement = json!({"Effect": if random.u8(..4) == 0 { "Deny" } else { "Allow" }});
    statement[name(random, "Action")] =
        json!(some(random, &["*", "s3:*", "S3:get*", "s3:*Object", "s3:PutAcl", "s3:???Acl"]));
    let resources = some(random, &["*", "a*", "a/*", "a/x", "a/x?", "?/z"]);
    statement[name(random, "Resource")] = resources.iter().map(|name| format!("arn:aws:s3:::{name}")).collect();
    statement["Principal"] = match random.u8(..4) {
        0 => json!("*"),
        1 => json!({"Service": CALLERS[3]}),
        _ => json!({"AWS": some(random, &[ROLE, "111122223333", "arn:aws:iam::444455556666:root"])}),
    };
    for Key(key, operators, values, _) in keys {
        if random.bool() {
            let operator = *random.choice(*operators).unwrap();
            statement["Condition"][operator][key] = json!(some(random, values));
        }
    }
    statement
}

fn glob(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|at| glob(rest, &text[at..])),
        ([one, rest @ ..], [first, others @ ..]) => (one == first || *one == b'?') && glob(rest, others),
        _ => pattern.is_empty() && text.is_empty(),
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn fits(operator: &str, given: &str, listed: &str) -> bool {
    let number =
        |text: &str| text.parse().unwrap_or_else(|_| text.parse::<jiff::Timestamp>().unwrap().as_millisecond() as f64);
    match operator {
        "IpAddress" => listed.parse::<ipnet::IpNet>().unwrap().contains(&given.parse::<IpAddr>().unwrap()),
        "StringLike" => glob(listed.as_bytes(), given.as_bytes()),
        "StringEqualsIgnoreCase" => given.eq_ignore_ascii_case(listed),
        "StringEquals" | "Bool" => given == listed,
        _ => {
            let (given, listed) = (number(given), number(listed));
            (operator.contains("Less") && given < listed)
                || (operator.contains("Greater") && given > listed)
                || (operator.contains("Equals") && given == listed)
        }
    }
}

fn holds(operator: &str, listed: &Value, given: Option<&ContextValue>) -> bool {
    let (set, name) = operator.split_once(':').unwrap_or(("", operator));
    let (not, base) = (name.contains("Not"), name.trim_end_matches("IfExists").replace("Not", ""));
    let passes = |given: &String| texts(listed).any(|listed| fits(&base, given, listed)) != not;
    match (set, given) {
        _ if name == "Null" => texts(listed).any(|absent| (absent == "true") == given.is_none()),
        ("ForAllValues", _) => given.is_none_or(|given| given.values().iter().all(passes)),
        ("ForAnyValue", _) => given.is_some_and(|given| given.values().iter().any(passes)),
        (_, None) => not || name.ends_with("IfExists"),
        (_, Some(given)) => passes(&given.values()[0]),
    }
}

fn applies(statement: &Value, request: &Request) -> bool {
    let caller = request.principal.as_deref().unwrap();
    let account = |name: &str| name.split(':').nth(4).unwrap_or(name).to_owned();
    let names_caller = |name: &str| name == caller || (name != ROLE && account(name) == account(caller));
    let covers = |key: &str, not_key: &str, matches: &dyn Fn(&str) -> bool| {
        statement.get(key).map_or_else(|| !texts(&statement[not_key]).any(matches), |list| texts(list).any(matches))
    };
    let (principal, action) = (&statement["Principal"], request.action.to_lowercase());
    (principal == "*" || principal["Service"] == caller || texts(&principal["AWS"]).any(names_caller))
        && covers("Resource", "NotResource", &|pattern| glob(pattern.as_bytes(), request.resource.as_bytes()))
        && covers("Action", "NotAction", &|pattern| glob(pattern.to_lowercase().as_bytes(), action.as_bytes()))
        && statement["Condition"].as_object().into_iter().flatten().all(|(operator, tests)| {
            tests.as_object().unwrap().iter().all(|(key, listed)| holds(operator, listed, request.context.get(key)))
        })
}

/// Whether `statements` allow the request, and whether they deny it explicitly.
fn judge(statements: &[Value], request: &Request) -> (bool, bool) {
    let any = |effect: &str| statements.iter().any(|one| one["Effect"] == effect && applies(one, request));
    let denied = any("Deny");
    (!denied && any("Allow"), denied)
}

fn universe(keys: [&Key; 2]) -> Vec<Request> {
    let mut contexts = vec![BTreeMap::new()];
    for Key(key, .., values) in keys {
        for context in contexts.clone() {
            for value in *values {
                let value = ContextValue::Many(value.split(' ').map(str::to_owned).collect());
                contexts.push(context.clone().into_iter().chain([((*key).to_owned(), value)]).collect());
            }
        }
    }
    let request = |n: usize| Request {
        action: ACTIONS[n % 5].to_owned(),
        resource: format!("arn:aws:s3:::{}", RESOURCES[n / 5 % 5]),
        principal: Some(CALLERS[n / 25 % 5].to_owned()),
        context: contexts[n / 125].clone(),
    };
    (0..contexts.len() * 125).map(request).collect()
}

#[test]
fn no_request_contradicts_a_verdict() {
    let mut answers = [0; 2];
    for pair in 0..KEYS.len() {
        let keys = [&KEYS[pair], &KEYS[(pair + 1) % KEYS.len()]];
        let universe = universe(keys);
        for seed in (0..50).map(|n| n * 10 + pair as u64) {
            let random = &mut Rng::with_seed(seed);
            let old: Vec<Value> = (0..random.usize(1..4)).map(|_| statement(random, keys)).collect();
            let (mut new, other) = (old.clone(), statement(random, keys));
            let part = *random.choice(&["Principal", "Condition", "Effect", ""]).unwrap();
            match other.get(part) {
                Some(replacement) => new[0][part] = replacement.clone(),
                None => new.push(other),
            }
            let (before, after) = (parse(&document(json!(old))), parse(&document(json!(new))));
            let found = compare(&before, &after, Service::Resource);
            let kinds = |request: &Request| {
                let (old, new) = (judge(&old, request), judge(&new, request));
                [new.0 && !old.0, old.0 && !new.0, old.1 && !new.1]
            };
            let answered = [&found.gained, &found.lost, &found.undenied];
            for (kind, answer) in answered.into_iter().enumerate() {
                assert!(!matches!(answer, Answer::Unknown(_)), "seed {seed}: {answer:?}");
                assert!(answer.witness().is_none_or(|request| kinds(request)[kind]), "seed {seed}: {answer:?}");
                answers[usize::from(*answer == Answer::No)] += 1;
            }
            let is_missed = |request: &&Request| {
                kinds(request).iter().zip(answered).any(|(is, answer)| *is && *answer == Answer::No)
            };
            assert_eq!(universe.iter().find(is_missed), None, "seed {seed}");
            for request in random.choose_multiple(&universe, 10) {
                assert_eq!(
                    allows(&after, request, Service::Resource),
                    Ok(judge(&new, request).0),
                    "seed {seed}: {request:?}"
                );
            }
        }
    }
    assert!(answers.iter().all(|count| *count > 150), "{answers:?}");
}

#[test]
fn no_value_of_a_variable_contradicts_a_proof() {
    let pieces = ["a", "/", "*", "?", "${k:u}", "${k:v}"];
    let words = |length: u32| {
        (0..3_usize.pow(length))
            .map(move |n| (0..length).map(|at| ['a', 'b', '/'][n / 3_usize.pow(at) % 3]).collect::<String>())
    };
    let mut proofs = 0;
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let old: Vec<&str> = (0..random.usize(1..5)).map(|_| *random.choice(&pieces).unwrap()).collect();
        let mut new = old.clone();
        new.insert(random.usize(..=old.len()), random.choice(&pieces).unwrap());
        new.remove(random.usize(..new.len()));
        let policies = [&old, &new]
            .map(|pattern| parse(&crate::with(json!({"Resource": format!("arn:aws:s3:::{}", pattern.concat())}))));
        if old == new || compare(&policies[0], &policies[1], Service::Identity).gained != Answer::No {
            continue;
        }
        proofs += 1;
        for (u, v) in ["", "a", "b", "ab", "unset"].into_iter().flat_map(|u| ["", "a", "b/", "unset"].map(|v| (u, v))) {
            let [old, new] = [&old, &new].map(|pattern| pattern.concat().replace("${k:u}", u).replace("${k:v}", v));
            let is_gained =
                |name: &String| glob(new.as_bytes(), name.as_bytes()) && !glob(old.as_bytes(), name.as_bytes());
            assert_eq!((0..6).flat_map(words).find(is_gained), None, "seed {seed}: {old} to {new}");
        }
    }
    assert!(proofs > 20, "{proofs}");
}

#[test]
fn the_parts_of_a_split_fit_and_together_grant_the_same() {
    let mut several = 0;
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let whole = parse(&document((0..5).map(|_| statement(random, [&KEYS[0], &KEYS[3]])).collect()));
        let parts = split(&whole, 380).unwrap_or_else(|why| panic!("seed {seed}: {why}"));
        assert!(parts.iter().all(|part| part.len() <= 380), "seed {seed}");
        let statements =
            |part: &String| serde_json::from_str::<Value>(part).unwrap()["Statement"].as_array().unwrap().clone();
        let found = compare(&whole, &parse(&document(parts.iter().flat_map(statements).collect())), Service::Resource);
        assert_eq!([found.gained, found.lost, found.undenied], [Answer::No, Answer::No, Answer::No], "seed {seed}");
        several += usize::from(parts.len() > 1);
    }
    assert_eq!(several, 100);
}
