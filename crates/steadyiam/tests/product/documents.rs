//! `aws_iam_policy_document`.

use fastrand::Rng;
use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Source};

use crate::support::{account, cloud, stack};

fn some(random: &mut Rng, pool: &[&str], least: usize) -> Value {
    (0..random.usize(least..4)).map(|_| pool[random.usize(..pool.len())]).collect()
}

fn one(random: &mut Rng, pool: &[&str]) -> Value {
    pool[random.usize(..pool.len())].into()
}

const VALUES: &[&str] = &["*", "a", "B", "&{aws:username}", "%", "$", "<é>\u{2028}\t\"", "arn:aws:s3:::b/*", "z", ""];

fn block(random: &mut Rng, sid: &str) -> Value {
    let mut block = json!({"sid": sid, "effect": one(random, &["Allow", "Deny"])});
    for key in ["actions", "not_actions", "resources", "not_resources"] {
        block[key] = some(random, VALUES, 0);
    }
    for key in ["principals", "not_principals"] {
        let principal = |_| json!({"type": one(random, &["AWS", "AWS", "Service", "*"]), "identifiers": some(random, &VALUES[..9], 0)});
        block[key] = (0..sid.len() % 2 * 2 + 1).map(principal).collect();
    }
    let test = |_| json!({"test": one(random, &["StringLike", "Bool"]), "variable": one(random, &["k", "K&{"]), "values": some(random, VALUES, 0)});
    block["condition"] = (0..4).map(test).collect();
    block
}

fn merged(random: &mut Rng, sids: &[&str]) -> String {
    let mut statement = |sid: &&str| {
        json!({
            "Condition": {"StringLike": {"z": some(random, VALUES, 0), "a": true}, "Bool": {}},
            "Principal": if random.bool() { json!("*") } else { json!({"Service": one(random, VALUES), "AWS": some(random, VALUES, 0)}) },
            "resource": some(random, VALUES, 0), "Action": one(random, VALUES), "Effect": "Allow", "Sid": sid,
        })
    };
    let statements: Value = sids.iter().map(&mut statement).collect();
    json!({"Statement": statements, "Id": one(random, &["", "merged"]), "Version": one(random, &["2008-10-17", "2012-10-17"])}).to_string()
}

#[test]
fn seeded_documents_are_stocks_byte_for_byte() {
    let mut documents = json!({"empty": {}, "old": {"version": "2008-10-17", "policy_id": "id", "statement": [{}]}});
    documents["star"] = json!({"statement": [{"principals": [{"type": "*", "identifiers": ["*"]}], "not_principals": [{"type": "AWS", "identifiers": ["*"]}]}]});
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        documents[format!("seed{seed}")] = json!({
            "source_policy_documents": [merged(random, &["A", ""]), "", merged(random, &["BB"])],
            "statement": [block(random, ""), block(random, "A"), block(random, "C")],
            "override_policy_documents": [merged(random, if seed % 2 == 0 { &["BB", "D", "D"] } else { &[] })],
        });
    }
    let (config, cloud) = (json!({"data": {"aws_iam_policy_document": documents}}).to_string(), cloud());
    let [ours, stock] = [Source::Ours, Source::Stock].map(|source| {
        let stack = stack(Cli::Tofu, &cloud, source, "");
        stack.write("main.tf.json", &config);
        stack.apply().success();
        stack.instances()
    });
    assert_eq!(ours.len(), 63);
    for ((address, ours), (_, stock)) in ours.iter().zip(&stock) {
        for name in ["minified_json", "json", "id"] {
            assert_eq!(ours["attributes"][name], stock["attributes"][name], "{address}");
        }
    }
}

#[test]
fn nothing_in_a_merged_document_is_lost() {
    let (_cloud, driver) = account();
    let source = r#"{"Note":1,"Statement":{"Principal":"arn:aws:iam::1:root","Conditions":{},"Condition":{"N":{"a":12345678901234567890,"b":[true]}}}}"#;
    let kept = r#"{"Version":"2012-10-17","Statement":[{"Principal":"arn:aws:iam::1:root","Condition":{"N":{"a":"12345678901234567890","b":"true"}},"Conditions":{}}],"Note":1}"#;
    for field in ["source_policy_documents", "override_policy_documents"] {
        assert_eq!(
            driver.read_data("aws_iam_policy_document", &json!({field: [null, source]})).ok().text("minified_json"),
            kept
        );
    }
    let recased = json!({"source_policy_documents": [r#"{"Statement":[{"Effect":"Allow","effect":"Deny"}]}"#]});
    assert!(
        driver
            .read_data("aws_iam_policy_document", &recased)
            .ok()
            .text("minified_json")
            .ends_with(r#"[{"Effect":"Deny"}]}"#)
    );
    let repeated =
        driver.read_data("aws_iam_policy_document", &json!({"source_policy_documents": [r#"{"Id":"a","Id":"b"}"#]}));
    assert!(repeated.warnings.concat().contains("A key is repeated in source_policy_documents[0]"));
}

#[test]
fn mistakes_are_named() {
    let (_cloud, driver) = account();
    let named = r#"{"Statement":[{"Sid":"A"}]}"#;
    for (config, words) in [
        (json!({"source_policy_documents": [named, named]}), "Duplicate Sid \"A\" in source_policy_documents"),
        (json!({"statement": [{"sid": "A"}, {"sid": "A"}]}), "Duplicate Sid \"A\" in the statement blocks"),
        (
            json!({"override_policy_documents": [named, "{"]}),
            "override_policy_documents[1]: The text is not a policy: it is truncated",
        ),
        (json!({"version": "2008-10-17", "statement": [{"resources": ["&{a}"]}]}), "has a policy variable"),
        (json!({"statement": [{"effect": "allow"}]}), "effect must be one of"),
        (json!({"statement": [{"actions": [null]}]}), "actions has a null item"),
        (json!({"source_json": named}), "Give the document in source_policy_documents"),
    ] {
        driver.read_data("aws_iam_policy_document", &config).fails(&[words]);
    }
}
