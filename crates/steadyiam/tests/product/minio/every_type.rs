//! Every registered type, through its whole life.

use serde_json::Value;
use steadyiam_plugin::proto;
use steadyiam_testkit::{Cli, Minio};

use super::{stack, unconfigured};

pub(crate) const RESOURCES: &str = include_str!("every_type.tf");
const LOOKUPS: &str = r#"
data "minio_iam_user" "it" { name = "bob" }
data "minio_iam_group" "it" { name = "dev" }
data "minio_iam_policy" "it" { name = "named" }
output "found" {
  value = join(" ", [data.minio_iam_group.it.status, data.minio_iam_group.it.policy == data.minio_iam_user.it.policy_names[0],
  data.minio_iam_group.it.members[0], join(",", data.minio_iam_user.it.member_of_groups), jsondecode(data.minio_iam_policy.it.policy).Statement[0].Action[0]])
}
"#;

under_both!(create_update_import_vanish_destroy);

#[test]
fn the_configuration_names_every_type() {
    let schema: proto::SchemaResponse = unconfigured(Vec::new()).call("GetSchema", proto::Empty {});
    assert_eq!((schema.resources.len(), schema.data_sources.len()), (17, 4));
    schema.resources.keys().for_each(|name| assert!(RESOURCES.contains(&format!("resource \"{name}\"")), "{name}"));
}

pub(crate) fn import_id(address: &str, attributes: &Value) -> String {
    let joined = |names: [&str; 2]| names.map(|name| attributes[name].as_str().unwrap()).join("/");
    match address.split('.').next().unwrap() {
        "minio_iam_user_policy_attachment" => joined(["user_name", "policy_name"]),
        "minio_iam_group_policy_attachment" => joined(["group_name", "policy_name"]),
        "minio_iam_group_user_attachment" => joined(["group_name", "user_name"]),
        "minio_iam_group_membership" => joined(["group", "name"]),
        _ => attributes["id"].as_str().unwrap().to_owned(),
    }
}

fn create_update_import_vanish_destroy(cli: Cli) {
    let minio = Minio::start();
    let stack = stack(cli, &minio, RESOURCES);
    stack.apply().success().says("does not attach its policy");
    stack.plan().success();
    assert!(!minio.admin("GET", "group?group=dev", "").contains("terraform-"));

    stack.write("main.tf", &RESOURCES.replace("first", "second").replace("{ second =", "{ first ="));
    stack.apply().success().says("3 added, 16 changed, 3 destroyed");
    stack.write("lookups.tf", LOOKUPS);
    stack.apply().success().says("0 added, 0 changed").says("disabled true bob dev,ops s3:GetObject");
    stack.write("lookups.tf", "");

    let block = |(address, instance): &(String, Value)| {
        format!("import {{\n  to = {address}\n  id = {:?}\n}}\n", import_id(address, &instance["attributes"]))
    };
    let managed: Vec<_> = stack.instances().into_iter().filter(|(address, _)| !address.starts_with("data.")).collect();
    stack.write("imports.tf", &managed.iter().map(block).collect::<String>());
    stack.write("terraform.tfstate", "");
    stack.edit(r#"timeouts { create = "1m" }"#, "");
    stack.apply().success().says(&format!("{} imported, 0 added, 0 changed, 0 destroyed", managed.len()));
    stack.write("imports.tf", "");

    let state = stack.read("terraform.tfstate");
    stack.destroy().success();
    assert!(!minio.by_hand("GET", "/", "").contains("<Bucket>") && !minio.admin("GET", "groups", "").contains('"'));
    stack.write("terraform.tfstate", &state);
    stack.apply().success().says(&format!("{} added, 0 changed, 0 destroyed", managed.len()));
    stack.plan().success();
}
