use serde_json::{Value, json};
use steadyiam_policy::{Service, changes, respell};

use crate::{document, parse, with};

fn allow(actions: Value, resource: &str) -> Value {
    json!({"Effect": "Allow", "Action": actions, "Resource": resource})
}

#[test]
fn only_the_real_change_is_left() {
    let sid = |sid: &str, action: &str| json!({"Sid": sid, "Effect": "Allow", "Action": action});
    let (read, write) = (allow(json!(["s3:Get", "s3:List"]), "logs"), allow(json!(["s3:Put", "s3:Delete"]), "data"));
    let rows = [
        (
            "an added value goes last",
            with(json!({"Action": ["c", "a", "b"]})),
            with(json!({"Action": ["A", "b", "c", "new"]})),
            with(json!({"Action": ["c", "a", "b", "new"]})),
        ),
        (
            "an edited value stays put",
            with(json!({"Action": ["c", "a", "b"]})),
            with(json!({"Action": ["b", "c", "x"]})),
            with(json!({"Action": ["c", "x", "b"]})),
        ),
        (
            "a list stays a list",
            with(json!({"Action": ["a", "b"]})),
            with(json!({"Action": "b"})),
            with(json!({"Action": ["b"]})),
        ),
        (
            "a lone value stays alone",
            with(json!({"Action": "a"})),
            with(json!({"Action": ["b"]})),
            with(json!({"Action": "b"})),
        ),
        (
            "what means nothing is as it was",
            with(json!({"Sid": "", "Action": ["a", "a"]})),
            with(json!({"Condition": {}, "Action": ["b", "a"]})),
            with(json!({"Sid": "", "Action": ["a", "a", "b"]})),
        ),
        (
            "a moved statement is found by likeness",
            document(json!([read, write])),
            document(json!([
                allow(json!(["s3:Delete", "s3:Put"]), "other"),
                allow(json!(["s3:List", "s3:Get", "s3:Head"]), "logs")
            ])),
            document(json!([
                allow(json!(["s3:Get", "s3:List", "s3:Head"]), "logs"),
                allow(json!(["s3:Put", "s3:Delete"]), "other")
            ])),
        ),
        (
            "a Sid beats likeness",
            document(json!([sid("A", "one"), sid("B", "two")])),
            document(json!([sid("B", "one"), sid("A", "two")])),
            document(json!([sid("A", "two"), sid("B", "one")])),
        ),
        (
            "a new statement goes last",
            document(json!([read])),
            document(json!([write, read])),
            document(json!([read, write])),
        ),
        (
            "a repeated statement stays",
            document(json!([read, read])),
            document(json!([write, read])),
            document(json!([read, read, write])),
        ),
        (
            "a star is not folded once the statement denies",
            with(json!({"Principal": "*"})),
            with(json!({"Effect": "Deny", "Principal": {"AWS": "*"}})),
            with(json!({"Effect": "Deny", "Principal": {"AWS": "*"}})),
        ),
    ];
    for (name, like, policy, expected) in rows {
        assert_eq!(respell(&parse(&policy), &parse(&like), Service::S3), expected, "{name}");
    }
}

#[test]
fn changes_name_the_statement_and_are_safe_to_print() {
    let old = parse(&with(json!({"Sid": "S", "Principal": {"AWS": ["a", "b"]}})));
    let new = parse(&with(json!({"Sid": "S", "Principal": {"AWS": ["b", "\u{1b}[2J\u{202e}", "a"]}, "Resource": "x"})));
    let listed: Vec<_> = changes(&old, &new, Service::S3)
        .into_iter()
        .map(|c| {
            format!("{} {} {:?}", c.statement.unwrap(), c.path, [c.old, c.new].map(Option::unwrap_or_default).join(">"))
        })
        .collect();
    let expected = [("Resource", r#""*">"x""#), ("Principal.AWS", r#">"\u{1b}[2J\u{202e}""#)];
    assert_eq!(listed, expected.map(|(path, values)| format!("statement 1 (\"S\") {path} {values:?}")));
}
