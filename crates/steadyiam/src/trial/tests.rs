use serde_json::{Value as Json, json};
use steadyiam_terraform::plan::Plan;

use super::compare::compare;

const READ: &str = r#"{"Statement":[{"Effect":"Allow","Action":["s3:Get*","s3:List*"],"Resource":"*"}]}"#;
const READ_RESPELLED: &str = r#"{"Statement":{"Resource":["*"],"Action":["s3:List*","S3:get*"],"Effect":"Allow"}}"#;
const ALL: &str = r#"{"Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}"#;
/// Stands for a value that is known after apply.
const LATER: &str = "(later)";

fn unknowns(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.iter().map(unknowns).collect(),
        Json::Object(members) => members.iter().map(|(key, member)| (key.clone(), unknowns(member))).collect(),
        other => (other == LATER).into(),
    }
}

/// An entry of `resource_changes`. `actions` are separated by spaces.
fn entry(address: &str, actions: &str, before: Json, after: Json) -> Json {
    let (mode, local) = address.strip_prefix("data.").map_or(("managed", address), |local| ("data", local));
    let change = json!({
        "actions": Vec::from_iter(actions.split(' ')), "before": before, "after_unknown": unknowns(&after), "after": after,
    });
    json!({"address": address, "mode": mode, "type": local.split('.').next(), "change": change})
}

fn kept(address: &str, values: Json) -> Json {
    entry(address, "no-op", values.clone(), values)
}

fn updated(address: &str, before: Json, after: Json) -> Json {
    entry(address, "update", before, after)
}

fn created(address: &str, values: Json) -> Json {
    entry(address, "create", Json::Null, values)
}

fn with(mut entry: Json, pointer: &str, value: Json) -> Json {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    entry.pointer_mut(parent).unwrap()[key] = value;
    entry
}

fn policy(text: &str) -> Json {
    json!({"policy": text})
}

/// An entry can also have `depends_on`, and the action `read-now` for a data source that only the state has. In the
/// configuration, `policy` and `name` refer to something.
fn plan(entries: &[Json], rest: Json) -> Plan<Json> {
    let (outputs, resources): (Vec<&Json>, Vec<&Json>) = entries.iter().partition(|one| one["type"] == "output");
    let is_read_now = |one: &Json| one["change"]["actions"][0] == "read-now";
    let stored = resources.iter().filter(|one| !one["change"]["before"].is_null()).map(|one| {
        let depends_on = one.get("depends_on").cloned().unwrap_or(json!([]));
        json!({"address": one["address"], "mode": one["mode"], "type": one["type"], "deposed_key": one["deposed"], "values": one["change"]["before"], "depends_on": depends_on})
    });
    let refers = json!({"references": ["local.x"]});
    let expressions = json!({"policy": refers, "name": refers, "path": {"constant_value": "/"}});
    let blocks = resources.iter().map(|one| json!({"address": one["address"], "expressions": expressions}));
    let output = |one: &&Json| (one["address"].as_str().unwrap()["output.".len()..].to_owned(), one["change"].clone());
    let mut all = json!({
        "resource_changes": Vec::from_iter(resources.iter().filter(|one| !is_read_now(one))),
        "output_changes": Json::from_iter(outputs.iter().map(output)),
        "prior_state": {"values": {"root_module": {"resources": Json::from_iter(stored)}}},
        "configuration": {"root_module": {"resources": Json::from_iter(blocks)}},
    });
    all.as_object_mut().unwrap().extend(rest.as_object().cloned().unwrap_or_default());
    Plan::parse_whole(all.to_string().as_bytes()).unwrap()
}

/// `= address cause` for noise, and `! address attribute-or-kind reason` for a difference.
fn outcome(stock: &Plan<Json>, ours: &Plan<Json>) -> String {
    let comparison = compare(stock, ours, Some("aws"));
    let noise = comparison.noise.iter().map(|one| format!("= {} {}", one.address, one.cause.words().0));
    let differences = comparison.differences.iter().map(|one| {
        let what = one.attribute.as_deref().unwrap_or(one.kind.name());
        let reason = one.reason.map(|reason| format!(" {}", reason.words().0)).unwrap_or_default();
        format!("! {} {what}{reason}", one.address.as_deref().unwrap())
    });
    Vec::from_iter(noise.chain(differences)).join(", ")
}

/// Each row has its name, stock's entries, ours, and the outcome, in which `@` stands for the first address.
#[track_caller]
fn check(rows: Vec<(&str, Vec<Json>, Vec<Json>, &str)>) {
    for (name, stock, ours, expected) in rows {
        let expected = expected.replace('@', stock.iter().chain(&ours).next().unwrap()["address"].as_str().unwrap());
        assert_eq!(outcome(&plan(&stock, Json::Null), &plan(&ours, Json::Null)), expected, "{name}");
    }
}

const POLICY: &str = "aws_iam_policy.a";
const ROLE: &str = "aws_iam_role.a";
const OTHER: &str = "aws_thing.a";

fn noisy() -> Json {
    updated(POLICY, policy(READ_RESPELLED), policy(READ))
}

fn quiet() -> Json {
    kept(POLICY, policy(READ))
}

#[test]
#[rustfmt::skip]
fn policies_are_compared_by_meaning() {
    let inline = |one: &str, other: &str| json!({"inline_policy": [{"name": one, "policy": READ}, {"name": other, "policy": ALL}]});
    let respelled = json!({"inline_policy": [{"name": "b", "policy": ALL}, {"name": "a", "policy": READ_RESPELLED}]});
    let control = |text: &str| json!({"type": "TAG_POLICY", "content": text});
    check(vec![
        ("re-spelled", vec![noisy()], vec![quiet()], "= @ spelling"),
        ("an edit in two spellings", vec![updated(POLICY, policy(ALL), policy(READ))], vec![updated(POLICY, policy(ALL), policy(READ_RESPELLED))], ""),
        ("noise that only we have", vec![quiet()], vec![noisy()], "! @ action"),
        ("stock sees drift that we miss", vec![updated(POLICY, policy(ALL), policy(READ))], vec![quiet()], "! @ action, ! @ policy"),
        ("an edit that stock hides", vec![quiet()], vec![updated(POLICY, policy(READ), policy(ALL))], "! @ action hidden-edit, ! @ policy hidden-edit"),
        ("drift that stock hides", vec![quiet()], vec![updated(POLICY, policy(ALL), policy(READ))], "! @ action made-by-hand, ! @ policy made-by-hand"),
        ("other documents", vec![created(POLICY, policy(READ))], vec![created(POLICY, policy(ALL))], "! @ policy"),
        ("no policies", vec![created(POLICY, policy("a"))], vec![created(POLICY, policy("b"))], "! @ policy"),
        ("JSON that the catalog does not know", vec![created(OTHER, policy(READ))], vec![created(OTHER, policy(READ_RESPELLED))], "! @ policy"),
        ("JSON in another grammar", vec![created("aws_organizations_policy.a", control(READ))], vec![created("aws_organizations_policy.a", control(READ_RESPELLED))], "! @ content"),
        ("a set that its spelling reorders", vec![updated(ROLE, respelled, inline("a", "b"))], vec![kept(ROLE, inline("a", "b"))], "= @ spelling"),
        ("swapped documents", vec![created(ROLE, inline("a", "b"))], vec![created(ROLE, inline("b", "a"))], "! @ inline_policy"),
        ("replaced for its spelling", vec![entry(POLICY, "delete create", policy(READ_RESPELLED), policy(READ))], vec![quiet()], "! @ action replaced-for-noise"),
    ]);
}

#[test]
#[rustfmt::skip]
fn other_values_must_be_the_same_but_for_null_against_empty() {
    let v = |value: Json| json!({"v": value});
    let both = |name, stock: Json, ours: Json, expected| (name, vec![created(OTHER, v(stock))], vec![created(OTHER, v(ours))], expected);
    let arns = |arns: &[&str], tag: &str| json!({"managed_policy_arns": arns, "tags": {"a": tag}});
    let users = |users: &[&str]| json!({"users": users});
    let tagged = |own: Json, all: Json| json!({"tags": own, "tags_all": all});
    let retagged = |own: Json, found: &str| updated(ROLE, tagged(own, json!({"a": found})), tagged(Json::Null, json!({"a": "2"})));
    let shared = "aws_iam_policy_attachment.a";
    check(vec![
        both("null and an empty map", json!({}), Json::Null, ""),
        both("deep inside", json!([{"a": ""}]), json!([{"a": null}]), ""),
        both("null and false, when it is written", json!(false), Json::Null, "! @ v"),
        both("an empty tag and none", json!({"a": ""}), json!({}), "! @ v"),
        both("a list's order", json!(["a", "b"]), json!(["b", "a"]), "! @ v"),
        both("the order of blocks", json!([{"a": 1, "b": ""}, {"a": 2}]), json!([{"a": 2}, {"a": 1, "b": null}]), "! @ v"),
        both("only we do not know it", json!("a"), json!(LATER), "! @ v"),
        both("only stock does not know it", json!(LATER), json!("a"), "! @ v"),
        ("no tags", vec![created(ROLE, json!({"tags_all": LATER}))], vec![created(ROLE, json!({"tags_all": {}}))], ""),
        ("tags that only we add", vec![created(ROLE, json!({"tags_all": LATER}))], vec![created(ROLE, json!({"tags_all": {"a": "b"}}))], "! @ tags_all"),
        ("an empty tag", vec![created(ROLE, tagged(json!({"a": ""}), json!(LATER)))], vec![created(ROLE, tagged(json!({"a": ""}), json!({"a": "", "b": "c"})))], ""),
        ("an empty tag that we drop", vec![created(ROLE, tagged(json!({"a": ""}), json!(LATER)))], vec![created(ROLE, tagged(json!({"a": ""}), json!({})))], "! @ tags_all"),
        ("an edited default tag", vec![retagged(json!({"a": "1"}), "1")], vec![retagged(Json::Null, "1")], ""),
        ("other tags found", vec![retagged(json!({"a": "1"}), "1")], vec![retagged(Json::Null, "0")], "! @ tags, ! @ tags_all"),
        both("an empty set that stock cannot plan", json!(LATER), json!([]), ""),
        both("one unknown item", json!(LATER), json!(["a", LATER]), ""),
        ("null and false, when it is only read", vec![kept(OTHER, v(json!(false)))], vec![kept(OTHER, v(Json::Null))], ""),
        ("an update of null to empty", vec![updated(OTHER, v(Json::Null), v(json!([])))], vec![kept(OTHER, v(Json::Null))], "= @ empty"),
        ("an update of nothing", vec![updated(OTHER, v(json!(1)), v(json!(1)))], vec![kept(OTHER, v(json!(1)))], "! @ action"),
        ("only the state differs", vec![kept(OTHER, v(json!(1)))], vec![kept(OTHER, v(json!(2)))], "! @ v"),
        ("one end from two starts", vec![updated(ROLE, arns(&["a"], "1"), arns(&["a"], "2"))], vec![updated(ROLE, arns(&["a", "b"], "1"), arns(&["a"], "2"))], "! @ managed_policy_arns made-by-hand"),
        ("a member that another holds", vec![updated(shared, users(&["a", "b"]), users(&["a"]))], vec![kept(shared, users(&["a"]))], "! @ action shared-grant, ! @ users shared-grant"),
        ("a secret that we would print", vec![with(kept(OTHER, v(json!("a"))), "/change/after_sensitive", v(json!(true)))], vec![kept(OTHER, v(json!("a")))], "! @ v"),
    ]);
}

#[test]
#[rustfmt::skip]
fn actions_must_be_the_same() {
    let doing = |actions| entry(POLICY, actions, policy(READ), if actions == "delete" || actions == "forget" { Json::Null } else { policy(READ) });
    let importing = |entry: Json, id: &str| with(entry, "/change/importing", json!({"id": id}));
    let moved = |entry: Json| with(entry, "/previous_address", json!("aws_iam_policy.old"));
    let with_id = |last: &str| kept(OTHER, json!({"id": format!("terraform-2026010100000000000000000{last}")}));
    let deposed = with(doing("delete"), "/deposed", json!("0a"));
    check(vec![
        ("the same replacement", vec![doing("create delete")], vec![doing("create delete")], ""),
        ("its order", vec![doing("create delete")], vec![doing("delete create")], "! @ action"),
        ("forget and delete", vec![doing("forget")], vec![doing("delete")], "! @ action"),
        ("gone for one of them", vec![created(POLICY, policy(READ))], vec![quiet()], "! @ action"),
        ("only stock has it", vec![quiet()], vec![], "! @ action"),
        ("only we have it", vec![], vec![quiet()], "! @ action"),
        ("a noisy import", vec![importing(noisy(), "a")], vec![importing(quiet(), "a")], "= @ spelling"),
        ("ids that an import makes up", vec![importing(with_id("1"), "a")], vec![importing(with_id("2"), "a")], ""),
        ("such ids without an import", vec![with_id("1")], vec![with_id("2")], "! @ id"),
        ("two imports", vec![importing(quiet(), "a")], vec![importing(quiet(), "b")], "! @ action"),
        ("a noisy move", vec![moved(noisy())], vec![moved(quiet())], "= @ spelling"),
        ("one move", vec![moved(quiet())], vec![quiet()], "! @ action"),
        ("a deposed object", vec![deposed, quiet()], vec![quiet()], "! @ (deposed 0a) action"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_waits_for_the_apply_is_noise_only_behind_noise() {
    let deferred = || entry("data.doc.b", "read", Json::Null, json!({"json": LATER}));
    let read = || entry("data.doc.b", "read-now", json!({}), json!({}));
    let behind = |entry: Json, blocks: &[&str]| with(entry, "/depends_on", json!(blocks));
    let waiting = |blocks: &[&str]| behind(updated("aws_iam_policy.c", policy(ALL), policy(LATER)), blocks);
    let known = || kept("aws_iam_policy.c", policy(ALL));
    let real = || updated("aws_thing.d", json!({"v": 1}), json!({"v": 2}));
    let none = || kept("aws_thing.d", json!({"v": 1}));
    let path = |path: &str| json!({"path": path});
    let versioned = |text: &str, version: &str| json!({"policy": text, "version": version});
    check(vec![
        ("behind noise", vec![noisy(), deferred(), waiting(&[POLICY, "data.doc.b"])], vec![quiet(), read(), known()], "= @ spelling, = aws_iam_policy.c knock-on, = data.doc.b knock-on"),
        ("behind nothing", vec![deferred(), waiting(&["data.doc.b"])], vec![read(), known()], "! aws_iam_policy.c action, ! aws_iam_policy.c policy, ! @ action"),
        ("beside noise", vec![noisy(), waiting(&[])], vec![quiet(), known()], "= @ spelling, ! aws_iam_policy.c action, ! aws_iam_policy.c policy"),
        ("behind a real difference too", vec![noisy(), real(), waiting(&[POLICY, "aws_thing.d"])], vec![quiet(), none(), known()], "= @ spelling, ! aws_iam_policy.c action knock-on, ! aws_iam_policy.c policy knock-on, ! aws_thing.d action, ! aws_thing.d v"),
        ("beside a real difference", vec![noisy(), real(), waiting(&[POLICY])], vec![quiet(), none(), known()], "= @ spelling, = aws_iam_policy.c knock-on, ! aws_thing.d action, ! aws_thing.d v"),
        ("a constant does not wait", vec![noisy(), created(OTHER, path(LATER))], vec![quiet(), created(OTHER, path("/"))], "= @ spelling, ! aws_thing.a path"),
        ("only we wait", vec![noisy(), read()], vec![quiet(), deferred()], "= @ spelling, ! data.doc.b action"),
        ("we never read it", vec![noisy(), deferred()], vec![quiet()], "= @ spelling, ! data.doc.b action"),
        ("computed in a noisy update", vec![updated(POLICY, versioned(READ_RESPELLED, "1"), versioned(READ, LATER))], vec![kept(POLICY, versioned(READ, "1"))], "= @ spelling"),
        ("replaced for it", vec![noisy(), behind(entry(OTHER, "delete create", json!({"name": "a"}), json!({"name": LATER})), &[POLICY])], vec![quiet(), kept(OTHER, json!({"name": "a"}))], "= @ spelling, ! aws_thing.a action replaced-for-noise"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_output_is_a_policy_only_if_a_resource_has_it() {
    let output = |before: &str, after: &str| entry("output.o", if before == after { "no-op" } else { "update" }, json!([before]), json!([after]));
    let stocks = || kept(POLICY, policy(READ_RESPELLED));
    let copy = |text: &str| created(OTHER, json!({"value": text}));
    check(vec![
        ("a resource's policy", vec![output(READ, READ_RESPELLED), stocks()], vec![output(READ, READ), quiet()], "= @ spelling"),
        ("any other text", vec![output(READ, READ_RESPELLED)], vec![output(READ, READ)], "! @ action, ! @ value"),
        ("behind noise", vec![output("a", LATER), noisy()], vec![output("a", "a"), quiet()], "= aws_iam_policy.a spelling, = @ knock-on"),
        ("a copy that is written", vec![copy(READ_RESPELLED), stocks()], vec![copy(READ), quiet()], "! @ value"),
    ]);
}

#[test]
fn the_rest_of_a_plan_counts_too() {
    let at = |time: &str, text: &str| plan(&[created(OTHER, json!({"v": text}))], json!({"timestamp": time}));
    assert_eq!(outcome(&at("1:00", "at 1:00"), &at("1:07", "at 1:07")), "");
    assert_eq!(outcome(&at("1:00", "at 1:00"), &at("1:07", "by 1:07")), "! aws_thing.a v");

    let checked =
        |status: &str| plan(&[], json!({"checks": [{"address": {"to_display": "check.a"}, "status": status}]}));
    assert_eq!(outcome(&checked("pass"), &checked("fail")), "! check.a apply");
    assert_eq!(outcome(&checked("unknown"), &checked("pass")), "");

    let triggering = plan(&[noisy()], json!({"action_invocations": [{"address": "action.a.b"}]}));
    assert_eq!(outcome(&triggering, &plan(&[quiet()], Json::Null)), "= aws_iam_policy.a spelling, ! action.a.b action");

    let refreshed = |text: &str| plan(&[kept(POLICY, policy(text))], json!({"resource_changes": []}));
    assert_eq!(outcome(&refreshed(READ_RESPELLED), &refreshed(READ)), "");
    assert_eq!(outcome(&refreshed(ALL), &refreshed(READ)), "! aws_iam_policy.a policy");
}
