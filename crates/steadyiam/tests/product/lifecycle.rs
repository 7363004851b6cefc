//! The rules that `lifecycle` gives every resource, on a provider that exists only here.

use serde_json::json;
use steadyiam_plugin::*;
use steadyiam_terraform::*;
use steadyiam_testkit::{Driver, State};

const ID: Field<String> = Field::new("id");
const NAME: Field<String> = Field::new("name");
const ZONE: Field<String> = Field::new("zone");
const NOTE: Field<String> = Field::new("note");
const SIZE: Field<i64> = Field::new("size");

struct Toy;

/// A meaning under which texts that differ only in case are the same.
struct AnyCase;

impl Meaning for AnyCase {
    fn respell(&self, text: &str, like: &str, _: Option<&str>) -> String {
        if text.eq_ignore_ascii_case(like) { like } else { text }.to_owned()
    }

    fn check(&self, text: &str, subject: &str, _: Option<&str>) -> Vec<Diagnostic> {
        text.contains("bad").then(|| Diagnostic::error(format!("Invalid {subject}"), "\u{1b}[2J")).into_iter().collect()
    }
}

fn misbehave(object: &Object, step: &str) -> Result<()> {
    let note = object.get(NOTE);
    assert!(note != format!("panic {step}"), "the secret is {note}");
    if note == format!("fail {step}") { Err(Diagnostic::error("Failed", step)) } else { Ok(()) }
}

#[async_trait]
impl Resource<()> for Toy {
    fn declaration(&self) -> Declaration {
        let attributes = vec![
            ID.computed("").follows(NAME),
            NAME.required(""),
            ZONE.optional("").replaces(),
            NOTE.optional("").means(AnyCase),
            SIZE.defaulting(1, "").between(1, 9),
        ];
        Declaration::new("toy", "", attributes).named_by(&["name"])
    }

    async fn create(&self, _: &(), apply: &mut Apply) -> Result<()> {
        misbehave(apply.planned(), "before")?;
        apply.created();
        apply.fill(ID, "made");
        apply.fill(NAME, "not what was planned");
        apply.private.set("ours", &1);
        misbehave(apply.planned(), "after")
    }

    async fn read(&self, _: &(), refresh: &mut Refresh) -> Result<Option<Object>> {
        misbehave(&refresh.prior, "read")?;
        if refresh.prior.get(NOTE) == "hang" {
            std::future::pending::<()>().await;
        }
        Ok(Some(Object::default().with(NOTE, refresh.prior.get(NOTE).to_uppercase()).with(ZONE, "")))
    }

    async fn update(&self, _: &(), apply: &mut Apply) -> Result<()> {
        apply.wrote(SIZE);
        misbehave(apply.planned(), "after")
    }

    async fn delete(&self, _: &(), apply: &mut Apply) -> Result<()> {
        misbehave(apply.prior(), "delete")
    }

    fn parse_import_id(&self, _: &str) -> Option<Object> {
        None
    }
}

#[async_trait]
impl Provider for Toy {
    type Client = ();

    fn schema(&self) -> Block {
        Block::default()
    }

    fn resources(&self) -> Vec<Box<dyn Resource<()>>> {
        vec![Box::new(Toy)]
    }

    fn data_sources(&self) -> Vec<Box<dyn DataSource<()>>> {
        Vec::new()
    }

    async fn configure(&self, _: &Object, _: Stop, _: &mut Vec<Diagnostic>) -> Result<()> {
        Ok(())
    }
}

fn driver() -> Driver {
    let driver = Driver::new(Instance::new(Toy));
    driver.configure(json!({})).ok();
    driver
}

fn made(driver: &Driver, note: &str) -> State {
    driver.create("toy", &json!({"name": "a", "note": note})).ok()
}

#[test]
fn a_plan_departs_from_the_configuration_only_by_a_default_an_empty_value_or_a_spelling() {
    let (driver, unknown) = (driver(), Driver::UNKNOWN);
    let state = made(&driver, "text");
    assert_eq!(state.value, json!({"id": "made", "name": "a", "note": "text", "size": 1, "zone": null}));
    let rows = [
        (json!({"name": "a", "note": "TEXT", "zone": "", "size": 1}), json!({}), false),
        (json!({"name": "a"}), json!({"note": null}), false),
        (json!({"name": "b", "note": "text"}), json!({"name": "b", "id": unknown}), false),
        (json!({"name": "a", "note": unknown}), json!({"note": unknown}), false),
        (json!({"name": "a", "note": "text", "zone": unknown}), json!({"zone": unknown}), true),
    ];
    for (config, differences, replaces) in rows {
        let (plan, mut expected) = (driver.plan(&state, &config), state.value.clone());
        expected.as_object_mut().unwrap().extend(differences.as_object().unwrap().clone());
        assert_eq!((!plan.replacing.is_empty(), plan.ok().value), (replaces, expected), "{config}");
    }
}

#[test]
fn only_what_is_about_to_be_written_is_checked() {
    let driver = driver();
    let mut state = made(&driver, "text");
    driver.plan(&state, &json!({"name": "a", "note": "bad"})).fails(&["Invalid note of toy \"a\": \\u{1b}[2J"]);
    driver.plan(&state, &json!({"name": "a", "size": 1.5})).fails(&["size must be a whole number from 1 to 9"]);
    state.value["note"] = "bad".into();
    driver.plan(&state, &json!({"name": "a", "note": "bad", "size": 2})).ok();
}

#[test]
fn a_refresh_keeps_the_prior_spelling_and_private_data() {
    let driver = driver();
    let state = State { private: br#"{"schema_version":"0"}"#.to_vec(), ..made(&driver, "text") };
    assert_eq!(driver.refresh(&state).ok(), state);
    assert_eq!(made(&driver, "text").private, br#"{"ours":"MQ=="}"#);
}

#[test]
fn neither_an_error_nor_a_panic_loses_state() {
    let driver = driver();
    for (how, words) in [("fail", "Failed"), ("panic", "hit a bug")] {
        let config = |step: &str| json!({"name": "a", "note": format!("{how} {step}"), "size": 2});
        assert!(driver.create("toy", &config("before")).fails(&[words]).value.is_null());
        let partial = driver.create("toy", &config("after"));
        assert!(!partial.errors.concat().contains("secret"));
        assert_eq!(partial.fails(&[words]).text("id"), "made");

        let updated = driver.apply(&made(&driver, "old"), &config("after")).fails(&[words]);
        assert_eq!((updated.text("note"), &updated.value["size"]), ("old", &json!(2)));

        let [unreadable, undeletable] = ["read", "delete"].map(|step| made(&driver, &format!("{how} {step}")));
        assert_eq!(driver.refresh(&unreadable).fails(&[words]), unreadable);
        assert_eq!(driver.destroy(&undeletable).fails(&[words]), undeletable);
    }
}

#[test]
fn stop_ends_a_read_and_an_unconfigured_instance_answers_none() {
    let driver = driver();
    let state = made(&driver, "hang");
    Driver::new(Instance::new(Toy)).refresh(&state).fails(&["not configured"]);
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| driver.refresh(&state));
        driver.stop();
        assert_eq!(reading.join().unwrap().fails(&["Interrupted"]), state);
    });
}

#[test]
fn stored_state_is_fitted_to_the_schema_unless_it_is_newer_or_of_another_type() {
    let (driver, raw) = (driver(), Some(proto::RawState { json: br#"{"name":"a","size":3,"dropped":true}"#.to_vec() }));
    let expected =
        Some(proto::encode(&Value::from(json!({"id": null, "name": "a", "note": null, "size": 3, "zone": null}))));
    for (version, source, fits) in [(0, "toy", true), (1, "toy", false), (0, "other", false)] {
        let request = proto::MoveRequest {
            source_type_name: source.into(),
            source_version: version,
            source_state: raw.clone(),
            target_type_name: "toy".into(),
            ..Default::default()
        };
        let moved: proto::MoveResponse = driver.call("MoveResourceState", request);
        assert_eq!((moved.state == expected, moved.diagnostics.is_empty()), (fits, fits));
    }
    let upgraded: proto::UpgradeStateResponse =
        driver.call("UpgradeResourceState", proto::UpgradeRequest { type_name: "toy".into(), version: 0, raw });
    assert_eq!(upgraded.state, expected);
}

#[test]
fn values_cross_the_wire_whole() {
    let value =
        Value::List(vec![Value::Unknown, Value::Bytes(vec![1]), json!({"a": [null, true, -3, 0.1, "é"]}).into()]);
    assert_eq!(proto::decode(Some(&proto::encode(&value))), Ok(value));
    let decode =
        |msgpack: &[u8]| proto::decode(Some(&proto::DynamicValue { msgpack: msgpack.to_vec(), json: Vec::new() }));
    assert_eq!(decode(&[0xd4, 12, 0x80]), Ok(Value::Unknown), "a refined unknown");
    assert!(decode(&[0x92, 0xc0]).is_err() && decode(&[0x91; 100_000]).is_err());
}
