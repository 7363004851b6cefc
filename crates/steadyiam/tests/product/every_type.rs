//! Every registered type, through its whole life and against stock.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use steadyiam_plugin::proto;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Guarded, Source, Stack};

use crate::support::{cloud, provider, respelling, stack};

pub(crate) const RESOURCES: &str = include_str!("every_type.tf");
/// The type and the argument that stock does not have.
const OURS_ALONE: &str = r#"
resource "aws_iam_user" "cy" {
  name                = "cy"
  managed_policy_arns = [local.managed[local.pick]]
}
resource "aws_iam_user_group_memberships_exclusive" "cy" {
  user_name   = aws_iam_user.cy.name
  group_names = [local.groups[local.pick]]
}
"#;
const LOOKUPS: &str = include_str!("lookups.tf");

under_both!(create_update_import_vanish_destroy, stock_and_we_carry_on_from_each_others_state);

#[test]
fn the_configurations_name_every_type() {
    let schema: proto::SchemaResponse = provider(&cloud(), &[]).call("GetSchema", proto::Empty {});
    assert!(schema.resources.len() >= 21);
    // The types beside IAM are tested in `resource_policies`, which goes by this same list.
    let beside_iam = Guarded::all(&cloud(), "app")
        .into_iter()
        .flat_map(|one| ["", "_statement"].map(|end| one.type_name.to_owned() + end));
    let beside_iam = BTreeSet::from_iter(beside_iam);
    schema
        .resources
        .keys()
        .filter(|name| !beside_iam.contains(*name))
        .for_each(|name| assert!([RESOURCES, OURS_ALONE].concat().contains(&format!("resource \"{name}\"")), "{name}"));
    schema.data_sources.keys().for_each(|name| assert!(LOOKUPS.contains(&format!("data \"{name}\"")), "{name}"));
}

pub(crate) fn import_id(address: &str, attributes: &Value) -> String {
    let text = |name: &str| attributes[name].as_str().unwrap();
    match address.split('.').next().unwrap() {
        "aws_iam_group_policy_attachment" => format!("{}/{}", text("group"), text("policy_arn")),
        "aws_iam_group_membership" => format!("{}/{}", text("group"), text("name")),
        "aws_iam_user_group_membership" => format!("{}/{}", text("user"), attributes["groups"][0].as_str().unwrap()),
        "aws_iam_policy_attachment" => format!("{}/{}", text("name"), text("policy_arn")),
        exclusive if exclusive.ends_with("exclusive") => {
            text(&format!("{}_name", exclusive.split('_').nth(2).unwrap())).to_owned()
        }
        _ => text("id").to_owned(),
    }
}

fn import_all(stack: &Stack, by_identity: bool) {
    let block = |(address, instance): &(String, Value)| match instance.get("identity").filter(|_| by_identity) {
        Some(identity) => format!("import {{\n  to = {address}\n  identity = {identity}\n}}\n"),
        None => format!("import {{\n  to = {address}\n  id = {:?}\n}}\n", import_id(address, &instance["attributes"])),
    };
    let instances = stack.instances();
    assert!(!by_identity || instances.iter().any(|(_, instance)| instance.get("identity").is_some()));
    stack.write("imports.tf", &instances.iter().map(block).collect::<String>());
    std::fs::remove_file(stack.folder().join("terraform.tfstate")).unwrap();
    // An import cannot know that a user's policies are to be owned, so that is a change.
    stack.apply().success().says(&format!("{} imported, 0 added, 1 changed, 0 destroyed", instances.len()));
    stack.write("imports.tf", "");
}

fn create_update_import_vanish_destroy(cli: Cli) {
    let cloud = cloud();
    let config = [RESOURCES, OURS_ALONE].concat();
    let stack = stack(cli, &cloud, Source::Ours, &config);
    stack.apply().success();
    stack.plan().success();

    // These resources count or list attachments that were made after they were created.
    let drift = stack.run(&["plan", "-refresh-only", "-json"]).success();
    let drifted: BTreeSet<String> = (drift.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
        .filter(|event| event["type"] == "resource_drift")
        .map(|event| event["change"]["resource"]["addr"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(Vec::from_iter(drifted), ["aws_iam_policy.audit", "aws_iam_policy.named", "aws_iam_role.app"]);
    stack.apply().success().says("0 added, 0 changed, 0 destroyed");
    stack.run(&["plan", "-refresh-only", "-detailed-exitcode"]).success();

    let generated = |stack: &Stack| {
        ["role.app", "policy.generated", "instance_profile.app", "user_policy.ana", "group_policy.dev"]
            .map(|name| stack.attribute(&format!("aws_iam_{name}"), "name"))
    };
    let names = generated(&stack);
    stack.write("main.tf", &config.replace("first", "second").replace("{ second =", "{ first ="));
    stack.apply().success().says("3 added, 21 changed, 3 destroyed");
    stack.plan().success();
    assert_eq!(generated(&stack), names);
    assert_eq!(cloud.list("GetGroup", &[("GroupName", "dev")], "UserName"), ["bo"]);

    import_all(&stack, false);
    if cli == Cli::Terraform {
        import_all(&stack, true);
    }

    let (state, count) = (stack.read("terraform.tfstate"), stack.instances().len());
    stack.destroy().success();
    assert_eq!(cloud.inventory(), [""; 0]);
    stack.write("terraform.tfstate", &state);
    stack.let_time_pass();
    stack.apply().success().says(&format!("{count} added, 0 changed, 0 destroyed"));
    stack.plan().success();
}

/// Every attribute and identity in state. Stock stores policies in its own layout, so those are compared as JSON.
fn stored(stack: &Stack) -> BTreeMap<String, Value> {
    fn relaid(value: &Value) -> Value {
        match value {
            Value::String(text) if text.starts_with('{') => serde_json::from_str(text).unwrap(),
            Value::Array(items) => items.iter().map(relaid).collect(),
            Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), relaid(member))).collect(),
            other => other.clone(),
        }
    }
    let state: Value = serde_json::from_str(&stack.read("terraform.tfstate")).unwrap();
    let instances = stack
        .instances()
        .into_iter()
        .map(|(address, instance)| (address, [&instance["attributes"], &instance["identity"]].map(relaid).into()));
    instances.chain([("outputs".to_owned(), state["outputs"].clone())]).collect()
}

fn stock_and_we_carry_on_from_each_others_state(cli: Cli) {
    let cloud = Cloud::start(Faults::default());
    let stack = stack(cli, &cloud, Source::Stock, &format!("{RESOURCES}{LOOKUPS}"));
    stack.apply().success();
    let first_apply = stack.read("terraform.tfstate");
    stack.apply().success().says("0 added, 0 changed, 0 destroyed");
    let by_stock = stored(&stack);

    stack.switch(Source::Stock, Source::Ours);
    stack.apply().success().says("0 added, 0 changed, 0 destroyed");
    for (address, mut ours) in stored(&stack) {
        if let Some(attributes) = ours.get_mut(0).and_then(Value::as_object_mut) {
            attributes.retain(|name, value| !(extras().any(|(_, extra)| extra == name) && value.is_null()));
        }
        assert_eq!(ours, by_stock[&address], "{address}");
    }

    cloud.set_faults(respelling(Respelling::AsAws));
    stack.write("terraform.tfstate", &first_apply);
    stack.switch(Source::Stock, Source::Ours);
    stack.plan().success();
    stack.destroy().success();
    stack.apply().success();

    stack.switch(Source::Ours, Source::Stock);
    stack.plan().success();
}

#[test]
fn our_schema_is_stocks() {
    fn shape(block: &Value) -> Value {
        let flags = |attribute: &Value| {
            Value::from(["type", "required", "optional", "computed", "sensitive"].map(|key| attribute[key].clone()))
        };
        let nested = |nested: &Value| Value::from([nested["nesting_mode"].clone(), shape(&nested["block"])]);
        let each = |key: &str, describe: &dyn Fn(&Value) -> Value| -> Value {
            block[key].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), describe(value))).collect()
        };
        [each("attributes", &flags), each("block_types", &nested)].into()
    }
    let cloud = cloud();
    let [mut ours, stock] = [Source::Ours, Source::Stock].map(|source| {
        let dump = stack(Cli::Terraform, &cloud, source, "").run(&["providers", "schema", "-json"]).success().stdout;
        serde_json::from_str::<Value>(&dump).unwrap()["provider_schemas"]
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .clone()
    });
    assert_eq!(shape(&ours["provider"]["block"]), shape(&stock["provider"]["block"]));
    ours["resource_schemas"].as_object_mut().unwrap().remove("aws_iam_user_group_memberships_exclusive").unwrap();
    ours["resource_schemas"].as_object_mut().unwrap().retain(|name, _| !name.ends_with("_statement"));
    for (type_name, extra) in extras() {
        ours["resource_schemas"][type_name]["block"]["attributes"].as_object_mut().unwrap().remove(extra).unwrap();
    }
    for section in ["resource_schemas", "data_source_schemas"] {
        for (name, schema) in ours[section].as_object().unwrap() {
            let theirs = &stock[section][name];
            assert_eq!(
                (&schema["version"], shape(&schema["block"])),
                (&theirs["version"], shape(&theirs["block"])),
                "{name}"
            );
        }
    }
    for name in ours["resource_schemas"].as_object().unwrap().keys() {
        let identity = |schemas: &Value| -> BTreeMap<String, Value> {
            let attributes = schemas["resource_identity_schemas"][name]["attributes"].as_object().into_iter().flatten();
            attributes.map(|(key, attribute)| (key.clone(), attribute["required_for_import"].clone())).collect()
        };
        assert_eq!(identity(&ours), identity(&stock), "{name}");
    }
}

/// The arguments that stock lacks, each with its type.
fn extras() -> impl Iterator<Item = (&'static str, &'static str)> {
    steadyiam_catalog::all()
        .iter()
        .flat_map(|spec| spec.extra_arguments.iter().map(|extra| (spec.name.as_str(), *extra)))
}
