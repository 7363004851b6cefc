//! Seeded properties. A failure prints its seed.

use fastrand::Rng;
use serde_json::{Value, json};
use steadyiam_policy::{Service, changes, respell, same};
use steadyiam_respeller::{self as respeller, Respelling};

use crate::parse;

const SEEDS: u64 = 1500;

/// A random policy. The pools of values are small, so that statements often resemble or repeat each other.
fn generate(random: &mut Rng) -> Value {
    fn some(random: &mut Rng, pool: Value) -> Value {
        let pool = pool.as_array().unwrap();
        (0..random.usize(1..4)).map(|_| pool[random.usize(..pool.len())].clone()).collect()
    }
    let statement = |random: &mut Rng| {
        let mut statement = json!({"Effect": if random.u8(..4) == 0 { "Deny" } else { "Allow" }});
        let key = |random: &mut Rng, key: &str| if random.u8(..6) == 0 { format!("Not{key}") } else { key.to_owned() };
        let (action, resource, principal) = (key(random, "Action"), key(random, "Resource"), key(random, "Principal"));
        statement[action] = some(random, json!(["s3:GetObject", "s3:PutObject", "s3:List*", "kms:Decrypt"]));
        statement[resource] = some(random, json!(["*", "arn:aws:s3:::a/*", "arn:aws:s3:::A/*", "arn:aws:s3:::é&<"]));
        if random.bool() {
            statement["Sid"] = format!("S{}", random.u8(..4)).into();
        }
        if random.bool() {
            statement[principal] = json!({"AWS": some(random, json!(["111122223333", "arn:aws:iam::111122223333:role/r", "*"])), "Service": some(random, json!(["a", "b"]))});
        }
        if random.bool() {
            statement["Condition"] = json!({
                "StringEquals": {"aws:PrincipalTag/team": some(random, json!(["", "x", "X", 7])), "s3:prefix": "p"},
                "Bool": {"aws:SecureTransport": random.bool()},
            });
        }
        statement
    };
    let mut document = json!({"Statement": (0..random.usize(1..5)).map(|_| statement(random)).collect::<Value>()});
    if random.bool() {
        document["Version"] = "2012-10-17".into();
    }
    document
}

fn leaves<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| leaves(item, found)),
        Value::Object(members) => members.values_mut().for_each(|member| leaves(member, found)),
        leaf => found.push(leaf),
    }
}

fn mutate(document: &Value, random: &mut Rng) -> Value {
    let (mut mutated, mut found) = (document.clone(), Vec::new());
    leaves(&mut mutated, &mut found);
    let leaf = found.swap_remove(random.usize(..found.len()));
    *leaf = format!("{}{}", leaf.as_str().unwrap_or("other"), random.choice([" ", "0", "/", "*?"]).unwrap()).into();
    mutated
}

fn for_each_seed(property: impl Fn(u64, &mut Rng, Value, Service)) {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let (document, service) = (generate(&mut random), Service::ALL[random.usize(..8)]);
        property(seed, &mut random, document, service);
    }
}

fn scramble(document: &Value, random: &mut Rng) -> steadyiam_policy::Policy {
    parse(&respeller::respell(&document.to_string(), Respelling::Everything, random))
}

#[test]
fn any_respelling_is_the_same_policy_and_respells_to_the_others_text() {
    for_each_seed(|seed, random, document, service| {
        let (a, b) = (scramble(&document, random), parse(&document.to_string()));
        assert!(same(&a, &b, service), "seed {seed}");
        assert_eq!(respell(&a, &b, service), b.text(), "seed {seed}");
        assert_eq!(respell(&b, &a, service), a.text(), "seed {seed}");
    });
}

#[test]
fn any_one_value_mutation_is_another_policy() {
    for_each_seed(|seed, random, document, service| {
        let (a, b) = (scramble(&mutate(&document, random), random), scramble(&document, random));
        assert!(!same(&a, &b, service), "seed {seed}");
        assert!(!changes(&b, &a, service).is_empty(), "seed {seed}");
        assert_ne!(respell(&a, &b, service), b.text(), "seed {seed}");
    });
}

#[test]
fn respelling_keeps_the_policy_and_is_stable() {
    for_each_seed(|seed, random, document, _| {
        let other = if random.bool() { generate(random) } else { mutate(&document, random) };
        let (a, like) = (scramble(&document, random), scramble(&other, random));
        let service = Service::ALL[random.usize(..Service::ALL.len())];
        let respelled = parse(&respell(&a, &like, service));
        assert!(same(&respelled, &a, service), "seed {seed}");
        assert_eq!(respell(&a, &respelled, service), respelled.text(), "seed {seed}");
    });
}

#[test]
fn one_added_value_is_all_that_respelling_leaves() {
    for_each_seed(|seed, random, mut document, service| {
        // Each statement is made unique, since an edit to one of two equal statements could show in either.
        let statements = document["Statement"].as_array_mut().unwrap();
        statements
            .iter_mut()
            .enumerate()
            .for_each(|(index, statement)| statement["Condition"]["Null"] = json!({"k": index}));
        let (index, like) = (random.usize(..statements.len()), document.to_string());
        let statement = &mut document["Statement"][index];
        let key = if statement.get("Action").is_some() { "Action" } else { "NotAction" };
        statement[key].as_array_mut().unwrap().push("0:0".into());
        assert_eq!(respell(&scramble(&document, random), &parse(&like), service), document.to_string(), "seed {seed}");
    });
}
